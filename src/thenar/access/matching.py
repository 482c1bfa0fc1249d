"""The second stage: how alike the probes are to the claimed subject, or to anyone. It decides nothing."""

import contextlib
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import sqlalchemy as sa

from thenar.access.answers import Candidate
from thenar.errors import Damaged, GalleryError
from thenar.members import cache, references, subjects
from thenar.members.live_index import Indexes
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.scoring import decision
from thenar.storage.schema import templates
from thenar.storage.store import Store
from thenar.storage.transaction import Transaction

_ENROLLED_FROM = (
    sa.select(templates.c.subject)
    .where(templates.c.trait == sa.bindparam("trait"), templates.c.change >= sa.bindparam("change"))
    .order_by(templates.c.change)
    .limit(1)
)


@dataclass(frozen=True)
class Match:
    """The most alike subject, if there is one, and how many comparisons had the chance to be them."""

    subject: str | None = None
    samples: dict[str, int] = field(default_factory=dict)
    """Their most alike sample of each trait that counts."""
    score: float = 0
    comparisons: int = 0
    candidates: list[Candidate] = field(default_factory=list)
    fault: GalleryError | None = None
    """Why the subject's references could not be used."""
    scores: dict[str, float] = field(default_factory=dict)
    """What each trait scored alone."""
    disputed: bool = False
    """Whether one of several traits shows another subject, and not this one."""


def with_claim(store: Store, method: Method, probes: list[Template], name: str) -> Match:
    """Takes as long for an unknown name, or a damaged record, as for some member."""
    with store.reading() as transaction:
        enrolled, fault = _enrolled(transaction, method, name)
        compared = list(enrolled.values()) or _stand_in(transaction, method, name) or probes[:1]
    scores = method.rated(method.compare(compared, probes)).max(axis=1)
    if not enrolled:
        return Match(name, fault=fault)
    best = int(np.argmax(scores))
    sample, score = list(enrolled)[best], float(scores[best])
    return Match(
        name, {method.trait: sample}, score, len(probes) * len(enrolled), scores={method.trait: score}
    )


def among_all(store: Store, indexes: Indexes, method: Method, probe: Template, top: int, far: float) -> Match:
    with store.reading() as transaction:
        index = indexes.current(transaction, method)
    (hits,), size = index.best([probe], top)
    candidates = [Candidate(hit.subject, hit.score) for hit in hits]
    if not hits:
        return Match(comparisons=size)
    sample, subject, score = hits[0]
    nobody = Match(score=score, comparisons=size, candidates=candidates, scores={method.trait: score})
    if score < decision.threshold(far, size):
        return nobody
    # Only what the database holds now may open a door, whatever the index remembers.
    try:
        with store.reading() as transaction:
            reference = cache.of_sample(transaction, method, subject, sample)
    except Damaged as fault:
        return replace(nobody, subject=subject, fault=fault)
    if reference is None:
        return nobody
    score = float(method.rated(method.compare([reference], [probe])[0])[0])
    return replace(nobody, subject=subject, samples={method.trait: sample}, score=score)


def _enrolled(
    transaction: Transaction, method: Method, name: str
) -> tuple[dict[int, Template], GalleryError | None]:
    """The subject's templates, or why one who should have some has none."""
    held = {row["trait"] for row in references.of_subject(transaction, name)}
    if method.trait not in held:
        lost = not held and subjects.find(transaction, name) and not subjects.is_handless(transaction, name)
        return {}, references.damaged(name) if lost else None
    try:
        enrolled = cache.of_subject(transaction, method, name)
    except Damaged as fault:
        return {}, fault
    return enrolled, None if enrolled else references.none_usable(name)


def _stand_in(transaction: Transaction, method: Method, name: str) -> list[Template]:
    """Some member's templates, always the same for this name."""
    with contextlib.suppress(Damaged, cache.Stale):
        for change in (zlib.crc32(name.encode()) % (transaction.changes + 1), 0):
            if row := transaction.row(_ENROLLED_FROM, trait=method.trait, change=change):
                return list(cache.of_subject(transaction, method, row["subject"]).values())
    return []

"""Verify and identify: from scores to an answer that is logged and counted exactly once."""

import contextlib
import zlib
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from thenar import comparison, images
from thenar.errors import GalleryError, UnusableImage, UsageError
from thenar.gallery import cache, lockout, names, packing, recipes, references, schema, subjects
from thenar.gallery.answers import Candidate, Identification, Reason, Request, Verification
from thenar.gallery.entries import Entry
from thenar.gallery.live_index import Hit, Indexes, LiveIndex
from thenar.gallery.methods import Methods
from thenar.gallery.store import Store, Transaction, logger
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.scoring import decision

MAX_ATTEMPTS = 20
MAX_CANDIDATES = 1000

_TRAITS_OF = (
    sa.select(schema.samples.c.trait).filter_by(subject=sa.bindparam("subject")).distinct().order_by("trait")
)
_ENROLLED_FROM = (
    sa.select(schema.templates.c.subject)
    .where(
        schema.templates.c.trait == sa.bindparam("trait"), schema.templates.c.change >= sa.bindparam("change")
    )
    .order_by(schema.templates.c.change)
    .limit(1)
)
_OWNER = sa.select(schema.subjects).where(
    schema.subjects.c.name == sa.bindparam("name"),
    sa.exists().where(schema.templates.c.id == sa.bindparam("sample")),
)


class Decider:
    """Matching runs outside any transaction. Its outcome is then settled in one, against the latest state."""

    def __init__(self, store: Store, methods: Methods, indexes: Indexes, limits: lockout.Limits) -> None:
        self._store, self._methods, self._indexes, self._limits = store, methods, indexes, limits

    def verify(self, name: str, attempts: Sequence[images.ImageLike], request: Request) -> Verification:
        decision.threshold(request.far)
        if not 0 < len(attempts) <= MAX_ATTEMPTS:
            raise UsageError("bad_attempts", f"A verification takes from 1 to {MAX_ATTEMPTS} images.")
        method, enrolled, fault = cache.retrying(self._store, lambda: self._enrolled(name, request))
        if fault and not request.terminal:
            raise fault
        probes, digests = _probes(method, attempts, request)
        needed = decision.threshold(request.far, len(probes) * len(enrolled))
        score, sample = 0.0, None
        if method is not None:
            compared = list(enrolled.values()) or self._stand_in(method, name) or probes[:1]
            scores = method.rated(method.compare(compared, probes)).max(axis=1)
            if enrolled:
                score = float(scores.max())
                sample = list(enrolled)[int(np.argmax(scores))] if score >= needed else None
        with self._store.writing() as transaction:
            entry = Entry(transaction, "verify", request, method, [name, *digests])
            run = lockout.Failures(transaction, lockout.SUBJECT, name) if request.terminal else None
            wait = run.seconds_left if run else 0
            reason = entry.settle(name, "locked" if wait else _bar(transaction, name, sample), fault)
            if run and not entry.replayed and reason == "no_match":
                run.count(self._limits)
            elif run and not entry.replayed and reason != "locked":
                run.clear()
        if fault:
            logger.error("%s", fault.message)
        return Verification(
            accepted=reason is None,
            reason=reason,
            subject=name,
            score=0.0 if wait else score,
            threshold=needed,
            extrapolated=method is not None and comparison.extrapolated(method, needed),
            retry_after=wait or None,
            replayed=entry.replayed,
            fault=fault,
        )

    def identify(self, image: images.ImageLike, top: int, request: Request) -> Identification:
        decision.threshold(request.far)
        if not 0 < top <= MAX_CANDIDATES:
            raise UsageError("bad_top", f"Ask for from 1 to {MAX_CANDIDATES} candidates, not {top}.")
        index = cache.retrying(self._store, lambda: self._index(request))
        method = index.method if index else None
        probes, digests = _probes(method, [image], request)
        best: list[Hit] = []
        size = 0
        if index is not None:
            (best,), size = index.best(probes, top)
        needed = decision.threshold(request.far, size)
        sample, name = None, None
        if method and best and best[0].score >= needed and self._confirmed(method, best[0], probes, needed):
            sample, name = best[0][:2]
        with self._store.writing() as transaction:
            entry = Entry(transaction, "identify", request, method, digests)
            run = None
            if request.terminal and not entry.replayed:
                run = lockout.Failures(transaction, lockout.TERMINAL, names.clean(request.terminal))
                if run.seconds_left:
                    raise lockout.Slowed(run.seconds_left)
            reason, wait = _bar(transaction, name, sample), 0
            if request.terminal and name and reason is None:
                wait = lockout.Failures(transaction, lockout.SUBJECT, name).seconds_left
            reason = entry.settle(None if reason == "no_match" else name, "locked" if wait else reason)
            if run and reason == "no_match":
                run.count(self._limits)
        return Identification(
            accepted=reason is None,
            reason=reason,
            subject=name if reason is None else None,
            candidates=[Candidate(hit.subject, hit.score) for hit in best],
            threshold=needed,
            extrapolated=method is not None and comparison.extrapolated(method, needed),
            retry_after=wait or None,
            replayed=entry.replayed,
        )

    def _stand_in(self, method: Method, name: str) -> list[Template]:
        """Some member's templates, always the same for this name, so that it takes as long as a member's."""
        with self._store.reading() as transaction, contextlib.suppress(GalleryError, cache.Stale):
            for change in (zlib.crc32(name.encode()) % (transaction.changes + 1), 0):
                if row := transaction.row(_ENROLLED_FROM, trait=method.trait, change=change):
                    return list(cache.of_subject(transaction, method, row["subject"]).values())
        return []

    def _confirmed(self, method: Method, hit: Hit, probes: list[Template], needed: float) -> bool:
        """Only what the database holds now may open a door, whatever the index remembers."""

        def stored() -> Template | None:
            with self._store.reading() as transaction:
                return cache.of_sample(transaction, method, hit.subject, hit.sample)

        reference = cache.retrying(self._store, stored)
        return reference is not None and bool(
            method.rated(method.compare([reference], probes)[0])[0] >= needed
        )

    def _method(self, transaction: Transaction, trait: str | None) -> Method | None:
        """None if the gallery has never held anyone, so that there is no telling the trait."""
        held = recipes.traits(transaction) if trait is None else [trait]
        return self._methods.get(transaction, recipes.only(held)) if held else None

    def _index(self, request: Request) -> LiveIndex | None:
        with self._store.reading() as transaction:
            method = self._method(transaction, request.trait)
            if method is None:
                return None
            if request.trait and (held := recipes.traits(transaction)) and request.trait not in held:
                raise UsageError("wrong_trait", f"The gallery holds {', '.join(held)}, not {request.trait}.")
            return self._indexes.current(transaction, method)

    def _enrolled(
        self, name: str, request: Request
    ) -> tuple[Method | None, dict[int, Template], GalleryError | None]:
        """The method, and the subject's templates or why they have none.

        A terminal must not learn who is enrolled, so nothing that is raised for it may depend on the name.
        """
        with self._store.reading() as transaction:
            held = [row["trait"] for row in transaction.rows(_TRAITS_OF, subject=name)]
            trait = request.trait
            if not request.terminal:
                subjects.require(transaction, name)
                if not held:
                    raise references.damaged(name)
                trait = trait or recipes.only(held)
            method = self._method(transaction, trait)
            if method is None or method.trait not in held:
                if not request.terminal:
                    raise UsageError(
                        "wrong_trait", f"{name!r} is enrolled with {', '.join(held)}, not {trait}."
                    )
                lost = subjects.find(transaction, name) and not held
                return method, {}, references.damaged(name) if lost else None
            try:
                enrolled = cache.of_subject(transaction, method, name)
            except GalleryError as fault:
                return method, {}, fault
        return method, enrolled, None if enrolled else references.none_usable(name)


def _bar(transaction: Transaction, name: str | None, sample: int | None) -> Reason | None:
    """What stands between a matching sample and entry. It may have been removed since it matched."""
    owner = None if sample is None else transaction.row(_OWNER, name=name, sample=sample)
    if owner is None:
        return "no_match"
    return "expired" if subjects.expired(transaction, owner) else None


def _probes(
    method: Method | None, attempts: Sequence[images.ImageLike], request: Request
) -> tuple[list[Template], list[str]]:
    """The usable attempts' templates, and the images' digests. Refuses if none is usable."""
    probes, digests, refusals = [], [], []
    for attempt in attempts:
        try:
            sample = images.load(attempt, request.dpi)
            if request.idempotency_key is not None:
                digests.append(packing.digest(sample, request.idempotency_key))
            if method is not None:
                probes.append(method.extract(sample))
        except UnusableImage as refusal:
            refusals.append(UnusableImage(refusal.code, refusal.message))
    if len(refusals) == len(attempts):
        raise refusals[-1]
    return probes, digests

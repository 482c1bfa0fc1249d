"""Enrolment: make sure that images are whose they are said to be, and store them in one step."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field

import sqlalchemy as sa

from thenar import batch, images, registry
from thenar.errors import GalleryError, ThenarError, UnusableImage, UsageError
from thenar.gallery import cache, log, names, recipes, references, schema, selection, subjects
from thenar.gallery.live_index import Indexes
from thenar.gallery.methods import Methods, recipe
from thenar.gallery.selection import Application, Offer
from thenar.gallery.store import Store, Transaction
from thenar.methods.templates import Template
from thenar.runtime import workers
from thenar.scoring import decision

MAX_REFERENCES = 10
"""Kept for one subject and trait. A further hand may bring as many again."""
_DUPLICATE_FAR = 1e-5
_FALSE_ALARMS_PER_BATCH = 0.01

_OWN: dict[str, object] = {"subject": sa.bindparam("name"), "trait": sa.bindparam("trait")}
_DIGESTS = sa.select(schema.samples.c.digest).filter_by(**_OWN)
_FURTHER_HAND = "If it is another hand of the same person, enrol it as a further hand (--further-hand)."


@dataclass(frozen=True)
class LeftOut:
    """An image that was not kept: its path or place in the list, and why."""

    image: str
    code: str
    message: str


@dataclass(frozen=True)
class Enrolment:
    """`qualities` has one figure for each image added, the most representative first.

    `refusal` is set only by bulk enrolment, which reports a refused subject and goes on.
    """

    subject: str
    trait: str
    qualities: list[int] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    refusal: ThenarError | None = None


@dataclass(frozen=True)
class Options:
    dpi: float | None
    valid_until: str | None
    further_hand: bool
    allow_duplicate: bool
    actor: str | None


class Enroller:
    """Enrols under one trait with one set of options."""

    def __init__(
        self, store: Store, methods: Methods, indexes: Indexes, trait: str | None, options: Options
    ) -> None:
        self._store, self._methods, self._indexes, self._options = store, methods, indexes, options
        with store.reading() as transaction:
            self._trait = recipes.only(recipes.traits(transaction)) if trait is None else trait
            self._method = methods.get(transaction, self._trait)
        # Published methods measure no quality, and miss too many true matches to police an enrolment.
        default = self._method.name == registry.DEFAULT
        self._judge = self._method if default else registry.get_method(self._trait)
        self._prepare = functools.partial(selection.prepare, self._method, self._judge, options.dpi)

    def one(self, name: str, sources: Sequence[images.ImageLike]) -> Enrolment:
        """All or nothing: an image that cannot be used at all stops the enrolment."""
        application = self._prepare(self._task(names.clean(name), sources))
        for label, error in application.unusable:
            named = len(sources) > 1 and isinstance(error, UnusableImage)
            raise UnusableImage(error.code, f"{label}: {error.message}") if named else error
        return self._admit(application, _DUPLICATE_FAR, resuming=False)

    def many(
        self, people: Mapping[str, Sequence[images.ImageLike]], pool: Executor | None
    ) -> Iterator[Enrolment]:
        """Images are prepared in parallel; each subject is then committed alone, in order."""
        named = []
        for name, sources in people.items():
            try:
                named.append((names.clean(name), sources))
            except UsageError as error:
                yield Enrolment(name, self._trait, refusal=error)
        far = min(_DUPLICATE_FAR, _FALSE_ALARMS_PER_BATCH / max(1, len(people)))
        tasks = (self._task(name, _carried(sources, pool)) for name, sources in named)
        for application in workers.in_order(self._prepare, tasks, pool):
            try:
                enrolment = self._admit(application, far, resuming=application.repeats > 0)
            except ThenarError as error:
                if isinstance(error, GalleryError) and error.code not in ("damaged", "duplicate"):
                    raise
                left_out = _listed([*application.unusable, *application.poor])
                enrolment = Enrolment(application.name, self._trait, [], left_out, error)
            yield enrolment

    def _task(
        self, name: str, sources: Sequence[images.ImageLike]
    ) -> tuple[str, Sequence[images.ImageLike], set[str]]:
        with self._store.reading() as transaction:
            return name, sources, self._digests(transaction, name)

    def _digests(self, transaction: Transaction, name: str) -> set[str]:
        return {row["digest"] for row in transaction.rows(_DIGESTS, name=name, trait=self._trait)}

    def _admit(self, application: Application, duplicate_far: float, resuming: bool) -> Enrolment:
        def attempt() -> Enrolment:
            if application.offers and not self._options.allow_duplicate:
                # A first load can take seconds, and must not happen while other writers wait.
                with self._store.reading() as transaction:
                    self._indexes.current(transaction, self._methods.get(transaction, self._trait))
            with self._store.writing() as transaction:
                kept, refused = self._choose(transaction, application)
                if refused and not kept and not resuming:
                    raise refused[0][1]
                if kept and not self._options.allow_duplicate:
                    self._refuse_duplicates(transaction, application.name, kept, duplicate_far)
                self._write(transaction, application.name, kept)
            return Enrolment(
                application.name, self._trait, [o.witness.quality for o in kept], _listed(refused)
            )

        return cache.retrying(self._store, attempt)

    def _choose(
        self, transaction: Transaction, application: Application
    ) -> tuple[list[Offer], list[tuple[str, ThenarError]]]:
        if recipe(self._methods.get(transaction, self._trait)) != recipe(self._method):
            raise GalleryError("unavailable", "The gallery's method was switched meanwhile. Enrol again.")
        name, room = application.name, MAX_REFERENCES
        known = self._digests(transaction, name)
        offers = [offer for offer in application.offers if offer.digest not in known]
        refused = [*application.unusable, *application.poor]
        if not offers:
            if not known and not refused:
                raise UsageError("no_images", f"There is no image to enrol {name!r} with.")
            return [], refused
        mismatch = UsageError("mismatch", f"The image does not match {name!r}. {_FURTHER_HAND}")
        if self._options.further_hand:
            alike, others = selection.ranked(self._judge, offers)
            # The others go ahead of the spares, so that many shots of one hand cannot crowd out the other.
            kept, strangers = [alike[0], *others, *alike[1:]], list[Offer]()
        elif subjects.find(transaction, name):
            witnesses = self._witnesses(transaction, name)
            if known and not witnesses:
                mismatch = UsageError("mismatch", references.none_usable(name).message)
            kept, strangers = selection.matching(self._judge, offers, witnesses)
            room = max(0, room - len(known))
        else:
            kept, strangers = selection.ranked(self._judge, offers)
            if len(kept) <= len(strangers):
                raise UsageError("images_differ", f"The images for {name!r} do not match. {_FURTHER_HAND}")
        full = UsageError("enough_references", f"{name!r} has {MAX_REFERENCES} references, which is enough.")
        passed_over = [*((o.label, mismatch) for o in strangers), *((o.label, full) for o in kept[room:])]
        return kept[:room], [*passed_over, *refused]

    def _witnesses(self, transaction: Transaction, name: str) -> list[Template]:
        if self._judge is self._method:
            return list(cache.of_subject(transaction, self._method, name).values())
        made = []
        for row in transaction.rows(
            sa.select(schema.samples).filter_by(**_OWN), name=name, trait=self._trait
        ):
            packed = transaction.open(schema.samples, row)
            if packed is None:
                raise references.damaged(name)
            made.append(cache.derive(self._judge, packed))
        return [Template.from_bytes(template) for template in made if template]

    def _refuse_duplicates(self, transaction: Transaction, name: str, kept: list[Offer], far: float) -> None:
        """Runs while writing, so that two desks cannot enrol one hand at the same moment."""
        probes = kept if self._options.further_hand else kept[:1]
        index = self._indexes.current(transaction, self._methods.get(transaction, self._trait))
        found, size = index.best([offer.template for offer in probes], 2, thorough=False)
        for hit in itertools.chain(*found):
            if hit.subject != name and hit.score >= decision.threshold(far, size * len(probes)):
                raise GalleryError(
                    "duplicate",
                    f"This is already enrolled as {hit.subject!r}. "
                    f"To enrol it as {name!r} too, allow a duplicate (--allow-duplicate).",
                )

    def _write(self, transaction: Transaction, name: str, kept: list[Offer]) -> None:
        valid_until, actor = self._options.valid_until, self._options.actor
        subject = subjects.find(transaction, name)
        if subject is None:
            subjects.add(transaction, name, valid_until)
        elif valid_until not in (None, subject["valid_until"]):
            subjects.set_valid_until(transaction, subject, valid_until, actor)
        if kept:
            recipes.admit(transaction, self._trait)
            transaction.next_change()
            log.record(transaction, "enroll", actor, name, trait=self._trait)
        for offer in kept:
            identity = {"subject": name, "trait": self._trait, "digest": offer.digest}
            made_by = recipe(self._method)
            references.add(transaction, offer.packed, offer.template.to_bytes(), made_by, **identity)


def _carried(sources: Sequence[images.ImageLike], pool: Executor | None) -> list[images.ImageLike]:
    """Those past the limit will be refused unread."""
    limit = selection.MAX_IMAGES
    return [*(batch.carry(source, pool) for source in sources[:limit]), *sources[limit:]]


def _listed(refused: list[tuple[str, ThenarError]]) -> list[LeftOut]:
    return [LeftOut(label, error.code, error.message) for label, error in refused]

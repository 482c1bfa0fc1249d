"""Enrolment: make sure that images are whose they are said to be, and store them in one step."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import date

from thenar import images
from thenar.comparing import batch, registry
from thenar.errors import (
    AlreadyEnrolled,
    Damaged,
    GalleryError,
    NameTaken,
    ThenarError,
    Unavailable,
    UnusableImage,
    UsageError,
)
from thenar.members import cache, cohort, duplicates, references, selection, self_check, subjects, traits
from thenar.members.live_index import Indexes
from thenar.members.methods import Methods, made_by
from thenar.members.references import MAX_REFERENCES
from thenar.members.selection import Submission, Usable
from thenar.methods.templates import Template
from thenar.runtime import workers
from thenar.storage import events, names, schema
from thenar.storage.store import Store
from thenar.storage.transaction import Row, Transaction

_FALSE_ALARMS = 0.003
"""The chance that a stranger is refused as a duplicate."""
_FALSE_ALARMS_PER_BATCH = 0.35

_SEARCHED_IMAGES = 2
_FURTHER_HAND = "If it is another hand of the same person, enrol it as a further hand (--further-hand)."
_REPLACE = "If it is their enrolled hand, check who they are and replace their images (--replace)."


@dataclass(frozen=True)
class LeftOut:
    """An image that was not kept: its path or place in the list, and why."""

    image: str
    code: str
    message: str


@dataclass(frozen=True)
class Enrolment:
    """`qualities` has one figure for each image added, the most representative first.

    `valid_until` is the subject's last valid day now. `refusal` is set only by bulk enrolment,
    which reports a refused subject and goes on.
    """

    subject: str
    trait: str
    qualities: list[int] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    refusal: ThenarError | None = None
    valid_until: date | None = None
    replaced: int = 0
    """How many references made room for these."""


@dataclass(frozen=True)
class Options:
    dpi: float | None
    valid_until: str | None
    further_hand: bool
    allow_duplicate: bool
    actor: str | None
    consent: str | None = None
    new: bool | None = None
    """Whether the name must be free, or must be taken. By default either will do."""
    replace: bool = False
    """Whether the images take the place of all that the subject has of this trait."""


class Enroller:
    """Enrols under one trait with one set of options."""

    def __init__(
        self, store: Store, methods: Methods, indexes: Indexes, trait: str | None, options: Options
    ) -> None:
        self._store, self._methods, self._indexes, self._options = store, methods, indexes, options
        with store.reading() as transaction:
            self._trait = traits.only(traits.held(transaction)) if trait is None else trait
            self._method = methods.get(transaction, self._trait)
        self._judge = selection.judge_for(self._method)
        self._prepare = functools.partial(selection.prepare, self._method, self._judge, options.dpi)

    def one(self, name: str, sources: Sequence[images.ImageLike]) -> Enrolment:
        """All or nothing: an image that cannot be used at all stops the enrolment."""
        submission = self._prepare(self._task(names.clean(name), sources))
        _refuse_unusable(submission, len(sources))
        enrolment = self._admit(submission, _FALSE_ALARMS, in_bulk=False)
        self._store.database.settle(wipe=enrolment.replaced > 0)
        return enrolment

    def many(
        self, people: Mapping[str, Sequence[images.ImageLike]], pool: Executor | None
    ) -> Iterator[Enrolment]:
        """Images are prepared in parallel; each subject is then committed alone, in order. The caller settles."""
        named = []
        for name, sources in people.items():
            try:
                named.append((names.clean(name), sources))
            except UsageError as error:
                yield Enrolment(name, self._trait, refusal=error)
        far = min(_FALSE_ALARMS, _FALSE_ALARMS_PER_BATCH / max(1, len(people)))
        tasks = (self._task(name, _carried(sources, pool)) for name, sources in named)
        for submission in workers.in_order(self._prepare, tasks, pool):
            try:
                enrolment = self._admit(submission, far, in_bulk=True)
            except ThenarError as error:
                if isinstance(error, GalleryError) and not isinstance(error, Damaged | AlreadyEnrolled):
                    raise
                left_out = _listed([*submission.unusable, *submission.poor])
                enrolment = Enrolment(submission.name, self._trait, [], left_out, error)
            yield enrolment

    def _task(
        self, name: str, sources: Sequence[images.ImageLike]
    ) -> tuple[str, Sequence[images.ImageLike], set[str]]:
        with self._store.reading() as transaction:
            return name, sources, set() if self._options.replace else self._digests(transaction, name)

    def _digests(self, transaction: Transaction, name: str) -> set[str]:
        return {row["digest"] for row in self._references(transaction, name)}

    def _references(self, transaction: Transaction, name: str) -> list[Row]:
        return [row for row in references.of_subject(transaction, name) if row["trait"] == self._trait]

    def _admit(self, submission: Submission, duplicate_far: float, in_bulk: bool) -> Enrolment:
        name, resuming = submission.name, (in_bulk or self._options.new) and submission.repeats > 0

        def attempt() -> Enrolment:
            # What may take long happens first, and not while other writers wait.
            with self._store.reading() as transaction:
                new = not self._digests(transaction, name)
                if submission.usable and not self._options.allow_duplicate:
                    self._indexes.current(transaction, self._methods.get(transaction, self._trait))
            first = [image.template for image in submission.usable[:1] if new]
            strangers = [cohort.scores_of_newcomer(self._store, self._method, each) for each in first]
            with self._store.recording() as transaction:
                self._check_name(transaction, submission)
                kept, refused, replaced = self._choose(transaction, submission)
                if refused and not kept and not resuming:
                    raise refused[0][1]
                if kept and not self._options.allow_duplicate:
                    self._refuse_duplicates(transaction, name, kept, duplicate_far)
                if kept:
                    self._write(transaction, name, kept, replaced, in_bulk)
                    for scores in strangers:
                        cohort.count_newcomer(transaction, self._method, scores)
                last_day = subjects.last_day(transaction, subjects.require(transaction, name))
            qualities = [image.default_template.quality for image in kept]
            return Enrolment(
                name, self._trait, qualities, _listed(refused), valid_until=last_day, replaced=len(replaced)
            )

        return cache.retrying(self._store, attempt)

    def _check_name(self, transaction: Transaction, submission: Submission) -> None:
        if self._options.new is False or self._options.replace:
            subjects.require(transaction, submission.name)
        # With an image that the subject has, this is the same enrolment sent again.
        if self._options.new and not submission.repeats and subjects.find(transaction, submission.name):
            raise NameTaken(f"There is already someone called {submission.name!r}.")

    def _choose(
        self, transaction: Transaction, submission: Submission
    ) -> tuple[list[Usable], list[tuple[str, ThenarError]], list[int]]:
        """The images to keep, those that are refused, and the samples that make room."""
        if made_by(self._methods.get(transaction, self._trait)) != made_by(self._method):
            raise Unavailable("The gallery's method was switched meanwhile. Enrol again.")
        name, room, replaced = submission.name, MAX_REFERENCES, []
        known = self._digests(transaction, name)
        if self._options.replace:
            known, replaced = set(), [row["id"] for row in self._references(transaction, name)]
        usable = [image for image in submission.usable if image.digest not in known]
        refused = [*submission.unusable, *submission.poor]
        if not usable:
            if not known and not refused:
                raise UsageError("no_images", f"There is no image to enrol {name!r} with.")
            return [], refused, []
        ways_out = f"{_REPLACE} {_FURTHER_HAND}" if known else _FURTHER_HAND
        mismatch = UsageError("mismatch", f"The image does not match {name!r}. {ways_out}")
        if self._options.further_hand:
            alike, others = selection.ranked(self._judge, usable)
            # The others go ahead of the spares, so that many shots of one hand cannot crowd out the other.
            kept, strangers = [alike[0], *others, *alike[1:]], list[Usable]()
        elif self._must_match(transaction, name):
            enrolled = self._enrolled_templates(transaction, name)
            if known and not enrolled:
                mismatch = UsageError("mismatch", references.none_usable(name).message)
            kept, strangers = selection.matching(self._judge, usable, list(enrolled.values()))
            room = max(0, room - len(known))
            # Not when images come again, or the spares of each run would replace the last run's.
            if len(kept) > room and not submission.repeats:
                kept_at_most = kept[:MAX_REFERENCES]
                replaced = selection.least_useful(
                    self._judge, enrolled, kept_at_most, len(kept_at_most) - room
                )
                room += len(replaced)
        else:
            kept, strangers = selection.ranked(self._judge, usable)
            if len(kept) <= len(strangers):
                raise UsageError("images_differ", f"The images for {name!r} do not match. {_FURTHER_HAND}")
        full = UsageError("enough_references", f"{name!r} has {MAX_REFERENCES} references, which is enough.")
        passed_over = [*((o.label, mismatch) for o in strangers), *((o.label, full) for o in kept[room:])]
        return kept[:room], [*passed_over, *refused], replaced

    def _must_match(self, transaction: Transaction, name: str) -> bool:
        """Otherwise a slip in the name would let two people in under it."""
        if self._options.replace or not subjects.find(transaction, name):
            return False
        return not subjects.is_handless(transaction, name)

    def _enrolled_templates(self, transaction: Transaction, name: str) -> dict[int, Template]:
        if self._judge is self._method:
            return cache.of_subject(transaction, self._method, name)
        made = {}
        own = schema.samples.c.subject == name, schema.samples.c.trait == self._trait, references.OWNED
        for row in transaction.scan(schema.samples, *own):
            packed = transaction.open(schema.samples, row)
            if packed is None:
                raise references.damaged(name)
            made[row["id"]] = cache.derive(self._judge, packed)
        return {number: Template.from_bytes(template) for number, template in made.items() if template}

    def _refuse_duplicates(self, transaction: Transaction, name: str, kept: list[Usable], far: float) -> None:
        """Runs while writing, so that two desks cannot enrol one hand at the same moment."""
        probes = kept if self._options.further_hand else kept[:_SEARCHED_IMAGES]
        index = self._indexes.current(transaction, self._methods.get(transaction, self._trait))
        found, size = index.best([image.template for image in probes], 3, thorough=False)
        factor = self_check.read(transaction, self._trait).factor
        for hits in found:
            others = [hit for hit in hits if hit.subject != name]
            if other := duplicates.of_newcomer(others, size * len(probes), far, factor):
                raise AlreadyEnrolled(
                    f"This is already enrolled as {other!r}. "
                    f"To enrol it as {name!r} too, allow a duplicate (--allow-duplicate).",
                )

    def _write(
        self, transaction: Transaction, name: str, kept: list[Usable], replaced: list[int], in_bulk: bool
    ) -> None:
        valid_until, actor = self._options.valid_until, self._options.actor
        subject = subjects.find(transaction, name)
        if subject is None:
            subjects.add(transaction, name, valid_until)
        # One day for a whole folder must not undo what was decided about one subject.
        elif not in_bulk and valid_until not in (None, subject["valid_until"]):
            subjects.update(transaction, subject, {"valid_until": valid_until}, actor)
        if subject is None or subjects.is_handless(transaction, name):
            subjects.note(transaction, name, handless=False, enrolled_by=events.who(actor))
        if self._options.consent:
            subjects.update(
                transaction, subjects.require(transaction, name), {"consent": self._options.consent}, actor
            )
        traits.admit(transaction, self._trait)
        transaction.next_change()
        detail = "replaced_all" if self._options.replace else None
        events.record(transaction, "enroll", actor, name, trait=self._trait, detail=detail)
        for number in replaced:
            references.drop(transaction, number)
        for image in kept:
            identity = {"subject": name, "trait": self._trait, "digest": image.digest}
            template = image.template.to_bytes()
            references.add(transaction, image.packed, template, made_by(self._method), **identity)


def check(name: str, sources: Sequence[images.ImageLike], trait: str, dpi: float | None) -> None:
    """Raises what any gallery would say of this name and of each image."""
    judge = registry.get_method(trait)
    submission = selection.prepare(judge, judge, dpi, (names.clean(name), sources, set()))
    _refuse_unusable(submission, len(sources))
    if submission.poor and not submission.usable:
        raise submission.poor[0][1]


def _refuse_unusable(submission: Submission, given: int) -> None:
    for label, error in submission.unusable:
        raise error.about(label) if given > 1 and isinstance(error, UnusableImage) else error


def _carried(sources: Sequence[images.ImageLike], pool: Executor | None) -> list[images.ImageLike]:
    """Those past the limit will be refused unread."""
    limit = selection.MAX_IMAGES
    return [*(batch.carry(source, pool) for source in sources[:limit]), *sources[limit:]]


def _listed(refused: list[tuple[str, ThenarError]]) -> list[LeftOut]:
    return [LeftOut(label, error.code, error.message) for label, error in refused]

"""The side of a gallery that handles images: enrolment, decisions and methods."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from datetime import date
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np

from thenar.access import recording, replays
from thenar.access.answers import Decision
from thenar.access.callers import KEYHOLDER, Caller
from thenar.access.deadlines import DECISION_SECONDS
from thenar.access.limits import Limits
from thenar.access.pipeline import Pipeline
from thenar.access.requests import Request
from thenar.comparing import registry
from thenar.errors import GalleryError, UnusableImage, UsageError, WrongModel
from thenar.gallery import export
from thenar.gallery.records import PathLike, Records
from thenar.images import ImageLike, Sample
from thenar.inputs import datasets
from thenar.members import (
    cache,
    calibrating,
    cohort,
    details,
    duplicates,
    rehearsal,
    samples,
    subjects,
    traits,
)
from thenar.members.duplicates import Duplicate, Progress
from thenar.members.enrolment import Enroller, Enrolment, Options
from thenar.members.live_index import Indexes
from thenar.members.methods import Methods
from thenar.members.samples import StoredSample
from thenar.methods.base import Method, uncalibrated
from thenar.methods.templates import Model
from thenar.scoring.decision import DEFAULT_CANDIDATES, DEFAULT_FALSE_ALARM_RATE, DEFAULT_FAR, check_far
from thenar.storage import events, names
from thenar.storage.store import Create, logger
from thenar.upkeep import repair, restore
from thenar.upkeep.plans import Restored
from thenar.upkeep.saved import Saved

Images: TypeAlias = ImageLike | Sequence[ImageLike]

_OUTDATED = "out of date, and admits nobody until you run `thenar calibrate` or `thenar method default`"


class Gallery(Records):
    """Subjects, their encrypted samples, and the decisions made against them. Thread-safe.

    `location` is an SQLite file or a `postgresql://` URL, and defaults to THENAR_GALLERY or a file in
    the user's data folder. The key lives in `key_file`, THENAR_KEY_FILE or the user's config folder.
    A gallery that does not exist is made, with its key, unless `create` is false. `pool` is the
    executor for batch work and searches.

    A decision without a `trait` uses the one that the gallery has held longest. Calls that store something
    need it if there are several. `actor` is who the log names, by default the local user.
    """

    def __init__(
        self,
        location: PathLike | None = None,
        *,
        key_file: PathLike | None = None,
        create: Create = True,
        limits: Limits | None = None,
        pool: Executor | None = None,
    ) -> None:
        super().__init__(location, key_file=key_file, create=create)
        self._pool = pool
        self._methods = Methods()
        self._indexes = Indexes(self._store, pool)
        self._pipeline = Pipeline(self._store, self._methods, self._indexes, limits or Limits())

    def close(self) -> None:
        self._indexes.release()
        super().close()

    def enroll(
        self,
        name: str,
        images: Images,
        *,
        trait: str | None = None,
        dpi: float | None = None,
        valid_until: date | None = None,
        further_hand: bool = False,
        replace: bool = False,
        allow_duplicate: bool = False,
        consent: str | None = None,
        new: bool | None = None,
        actor: str | None = None,
    ) -> Enrolment:
        """Enrol a new subject, or add to one. Images that are already enrolled change nothing.

        The images must match each other and what the subject has, unless `further_hand`, and must
        not match another subject, unless `allow_duplicate`. `consent` says how the person agreed. With `new`
        true the name must be free, and with false it must be taken.

        With `replace`, they need not match a known subject's images of this trait, and take their place.
        """
        day, agreed = details.stored_day(valid_until), details.stored_consent(consent)
        options = Options(dpi, day, further_hand, allow_duplicate, actor, agreed, new, replace)
        return Enroller(self._store, self._methods, self._indexes, trait, options).one(name, _listed(images))

    def enroll_many(
        self,
        people: Mapping[str, Images],
        *,
        trait: str | None = None,
        dpi: float | None = None,
        valid_until: date | None = None,
        further_hand: bool = False,
        allow_duplicate: bool = False,
        consent: str | None = None,
        progress: Callable[[Iterator[Enrolment]], Iterable[Enrolment]] = iter,
    ) -> list[Enrolment]:
        """Enrol each name with its usable images, in parallel, and report the refused. Run again to resume.

        `valid_until` is for new subjects: the others keep their day. `progress` wraps the results as they come,
        as `tqdm` does.
        """
        day, agreed = details.stored_day(valid_until), details.stored_consent(consent)
        options = Options(dpi, day, further_hand, allow_duplicate, None, agreed)
        enroller = Enroller(self._store, self._methods, self._indexes, trait, options)
        results = enroller.many({name: _listed(images) for name, images in people.items()}, self._pool)
        try:
            return list(progress(results))
        finally:
            self._store.database.settle()

    def samples(self, name: str) -> list[StoredSample]:
        """The id, trait, date and quality of each of a subject's samples, oldest first."""
        with self._store.reading() as transaction:
            return samples.listed(transaction, names.clean(name))

    def sample(self, name: str, sample_id: int) -> Sample:
        """The pixels as they were enrolled."""
        return samples.load(self._store, names.clean(name), sample_id)

    def remove_sample(self, name: str, sample_id: int, *, actor: str | None = None) -> None:
        """Erase one sample. A subject with none left keeps their rights, and waits for a new image."""
        with self._store.writing(wipe=True) as transaction:
            samples.erase(transaction, names.clean(name), sample_id, actor)

    def rename(self, old: str, new: str, *, actor: str | None = None) -> None:
        """Give a subject a name that nobody has, in the log too."""
        samples.rename(self._store, names.clean(old), names.clean(new), actor)

    def export(self, name: str, *, actor: str | None = None) -> bytes:
        """A ZIP file of all that is held on a subject. It is not encrypted."""
        subject, held = self.subject(name), self.samples(name)
        packed = ((each, samples.packed(self._store, subject.name, each.id)) for each in held)
        with self._store.reading() as transaction:
            sketches = replays.kept_for(transaction, [each.id for each in held])
        # Up to a removal, which 0.2.0 logged by name, the name was someone else's.
        own = itertools.takewhile(lambda event: event.action != "remove", self.log(subject=name))
        content = export.zipped(subject, packed, list(own), sketches)
        with self._store.writing() as transaction:
            events.record(transaction, "export", actor, subjects.require(transaction, subject.name)["name"])
        return content

    def verify(
        self,
        name: str,
        images: Images | Mapping[str, Images],
        *,
        trait: str | None = None,
        far: float = DEFAULT_FAR,
        dpi: float | None = None,
        terminal: str | None = None,
        door: str | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Whether any of the images, each one attempt, shows this subject.

        Images by trait, such as `{"vein": ..., "hand": ...}`, are fused into one score.

        `terminal` names a caller who is not trusted to retry freely. Its failures raise its threshold and
        lock the name there, and an unknown name is rejected just as a known one would be. `door` names the
        door whose groups, hours and trait apply.
        """
        claim, (attempts, named) = names.clean(name), _labelled(images, trait)
        request = Request(
            _caller(terminal, door), attempts, claim, named, far, dpi, idempotency_key=idempotency_key
        )
        return self.decide(request)

    def identify(
        self,
        image: ImageLike | Mapping[str, ImageLike],
        *,
        trait: str | None = None,
        far: float = DEFAULT_FAR,
        top: int = DEFAULT_CANDIDATES,
        dpi: float | None = None,
        terminal: str | None = None,
        door: str | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Who the image shows, or one image for each of several traits, if anyone.

        A `terminal` shares one budget of failures with `verify`.
        """
        attempts, named = _labelled(image, trait)
        return self.decide(
            Request(_caller(terminal, door), attempts, None, named, far, dpi, top, idempotency_key)
        )

    def decide(self, request: Request) -> Decision:
        """What `verify`, `identify` and the service all call."""
        for trait in request.traits:
            self.doors.trait(request.caller.door, trait)
        if not request.traits:
            request = dataclasses.replace(request, trait=self.doors.trait(request.caller.door))
        try:
            return self._pipeline.decide(request)
        except UnusableImage as refusal:
            # The person at the sensor must be told what to change, even if the log is out of reach.
            with contextlib.suppress(GalleryError), self._store.recording(DECISION_SECONDS) as transaction:
                recording.record_unusable(transaction, request, refusal)
            raise

    def note_door_failure(self, request: Request, decision: Decision) -> None:
        """Log that the door did not open for this accept, so that a repeat of the request says so too."""
        with self._store.recording(DECISION_SECONDS) as transaction:
            recording.record_door_failure(transaction, request, decision.subject)

    def duplicates(
        self, *, trait: str | None = None, far: float = DEFAULT_FALSE_ALARM_RATE, progress: Progress = iter
    ) -> list[Duplicate]:
        """Pairs of subjects who seem to be one person. `far` is the chance of any false pair at all.

        `progress` wraps the list of each trait's steps, as `tqdm` does.
        """
        check_far(far)
        searched = self.traits() if trait is None else [trait]

        def search() -> list[Duplicate]:
            with self._store.reading() as transaction:
                methods = [self._methods.get(transaction, each) for each in searched]
                indexes = [self._indexes.current(transaction, method) for method in methods]
            found = (
                duplicates.find(self._store, i, far / len(indexes), self._pool, progress) for i in indexes
            )
            return list(itertools.chain(*found))

        return cache.retrying(self._store, search, self._pool)

    def method(self, trait: str | None = None) -> Method:
        """The method that decides for a trait, with its model."""
        with self._store.reading() as transaction:
            return self._methods.get(transaction, trait or traits.only(traits.held(transaction)[:1]))

    def calibrate(
        self,
        dataset: PathLike,
        *,
        trait: str | None = None,
        method: str = registry.DEFAULT,
        dpi: float | None = None,
        pattern: str | None = None,
    ) -> Model:
        """Fit a method to a folder of labelled images, and decide with it from now on."""
        trait = trait or traits.only(self.traits())
        model = calibrating.fit(datasets.read(dataset, pattern), trait, method, dpi, self._pool)
        self.use_method(method, trait=trait, model=model)
        return model

    def use_method(self, name: str, *, trait: str | None = None, model: Model | None = None) -> None:
        """Switch a trait's method, or its model, and rebuild the templates from the samples."""
        method = registry.get_method(trait or traits.only(self.traits()), registry.check_name(name), model)
        if method.calibration is None:
            raise uncalibrated(method)
        with self._store.writing() as transaction:
            traits.choose(transaction, method.trait, name, model.to_bytes() if model else b"")
            events.record(transaction, "use-method", None, outcome=name, trait=method.trait)
        cache.rebuild(self._store, method, pool=self._pool)
        cohort.survey(self._store, method, afresh=True)

    def restore(
        self,
        file: PathLike,
        passphrase: str,
        *,
        replace: bool = False,
        as_saved: bool = False,
        dry_run: bool = False,
    ) -> Restored:
        """Fill an empty gallery from a backup, or with `replace` swap its subjects for the backup's.

        Erasures and earlier last days that the gallery knows of hold, unless `as_saved`.
        """
        saved = Saved(Path(file), passphrase)
        report = restore.restore(
            self._store, saved, replace=replace, as_saved=as_saved, dry_run=dry_run, pool=self._pool
        )
        for what, outcome in ({} if dry_run else self._rebuild()).items():
            logger.warning("%s is %s.", what, outcome)
        return report

    def repair(self) -> dict[str, str]:
        """Mend damaged rows as far as the samples allow. Returns what became of each subject concerned.

        It also names those with a sample that the method refuses. Such a sample is kept.
        """
        done = repair.repair(self._store)
        done |= self._rebuild()
        return cache.unusable(self._store) | done

    def warm(self) -> None:
        """Load the indexes and compile the matchers, so that the first request is as fast as any."""
        rehearsal.searching()
        self._rebuild()
        for trait in self.traits():
            if (method := self.method(trait)).name != registry.DEFAULT:
                rehearsal.of_method(method)
            with self._store.reading() as transaction:
                index = self._indexes.current(transaction, self._methods.get(transaction, trait))
                index.rehearse(transaction)

    def _rebuild(self) -> dict[str, str]:
        """Also says which traits cannot decide, because their model is out of date."""
        outdated = {}
        for trait in self.traits():
            with self._store.reading() as transaction:
                unfitted = registry.get_stored(trait, traits.method_of(transaction, trait), None)
            cache.rebuild(self._store, unfitted, pool=self._pool)
            try:
                cohort.survey(self._store, self.method(trait))
            except WrongModel:
                outdated[f"The calibration of {trait}"] = _OUTDATED
        return outdated


def _caller(terminal: str | None, door: str | None) -> Caller:
    return (KEYHOLDER if terminal is None else Caller.terminal(terminal)).at(door)


def _labelled(
    images: Images | Mapping[str, Images], trait: str | None
) -> tuple[list[ImageLike], list[str] | str | None]:
    """The attempts and their traits, as a `Request` takes them."""
    if not isinstance(images, Mapping):
        return _listed(images), trait
    if trait is not None:
        raise UsageError("usage", "Images that are given by trait take no trait= beside them.")
    pairs = [(image, named) for named, own in images.items() for image in _listed(own)]
    return [image for image, _ in pairs], [named for _, named in pairs]


def _listed(images: Images) -> list[ImageLike]:
    several = isinstance(images, Iterable) and not isinstance(images, str | bytes | np.ndarray)
    return list(cast(Iterable[ImageLike], images)) if several else [cast(ImageLike, images)]

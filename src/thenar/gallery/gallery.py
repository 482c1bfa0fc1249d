"""The one face of a gallery, for Python, the command line and the service alike."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from datetime import date
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np

from thenar import datasets, registry
from thenar.gallery import (
    archive,
    backup,
    cache,
    calibrating,
    duplicates,
    lockout,
    log,
    names,
    recipes,
    subjects,
    upkeep,
)
from thenar.gallery.answers import Identification, Request, Verification
from thenar.gallery.decisions import Decider
from thenar.gallery.duplicates import DEFAULT_FALSE_ALARM_RATE, Duplicate, Progress
from thenar.gallery.enrolment import Enroller, Enrolment, Options
from thenar.gallery.live_index import Indexes
from thenar.gallery.methods import Methods
from thenar.gallery.records import PathLike, Records
from thenar.images import ImageLike
from thenar.methods.base import Method
from thenar.methods.templates import Model
from thenar.scoring.decision import DEFAULT_FAR, threshold

Images: TypeAlias = ImageLike | Sequence[ImageLike]


class Gallery(Records):
    """Subjects, their encrypted samples, and the decisions made against them. Thread-safe.

    `location` is an SQLite file or a `postgresql://` URL, and defaults to THENAR_GALLERY or a file in
    the user's data folder. The key lives in `key_file`, THENAR_KEY_FILE or the user's config folder.
    A gallery that does not exist is made, with its key, unless `create` is false. `pool` is the
    executor for batch work and searches.

    Wherever a `trait` is optional, it may be left out if the gallery holds only one. `actor` is who
    the log names, by default the local user.
    """

    def __init__(
        self,
        location: PathLike | None = None,
        *,
        key_file: PathLike | None = None,
        create: bool = True,
        limits: lockout.Limits | None = None,
        pool: Executor | None = None,
    ) -> None:
        super().__init__(location, key_file=key_file, create=create)
        self._pool = pool
        self._methods = Methods()
        self._indexes = Indexes(self._store, pool)
        self._decider = Decider(self._store, self._methods, self._indexes, limits or lockout.Limits())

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
        allow_duplicate: bool = False,
        actor: str | None = None,
    ) -> Enrolment:
        """Enrol a new subject, or add to one. Images that are already enrolled change nothing.

        The images must match each other and what the subject has, unless `further_hand`, and must
        not match another subject, unless `allow_duplicate`.
        """
        options = Options(dpi, subjects.stored_day(valid_until), further_hand, allow_duplicate, actor)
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
        progress: Callable[[Iterator[Enrolment]], Iterable[Enrolment]] = iter,
    ) -> list[Enrolment]:
        """Enrol each name with its usable images, in parallel, and report the refused. Run again to resume.

        `progress` wraps the results as they come, as `tqdm` does.
        """
        options = Options(dpi, subjects.stored_day(valid_until), further_hand, allow_duplicate, None)
        enroller = Enroller(self._store, self._methods, self._indexes, trait, options)
        results = enroller.many({name: _listed(images) for name, images in people.items()}, self._pool)
        return list(progress(results))

    def verify(
        self,
        name: str,
        images: Images,
        *,
        trait: str | None = None,
        far: float = DEFAULT_FAR,
        dpi: float | None = None,
        terminal: str | None = None,
        idempotency_key: str | None = None,
    ) -> Verification:
        """Whether any of the images, each one attempt, shows this subject.

        `terminal` names a caller who is not trusted to retry freely. Its failures count towards
        locking the subject, and an unknown name is rejected just as a known one would be.
        """
        request = Request(trait, far, dpi, terminal, idempotency_key)
        return self._decider.verify(names.clean(name), _listed(images), request)

    def identify(
        self,
        image: ImageLike,
        *,
        trait: str | None = None,
        far: float = DEFAULT_FAR,
        top: int = 5,
        dpi: float | None = None,
        terminal: str | None = None,
        idempotency_key: str | None = None,
    ) -> Identification:
        """Who the image shows, if anyone. A `terminal` that keeps failing gets `Slowed` for a while."""
        return self._decider.identify(image, top, Request(trait, far, dpi, terminal, idempotency_key))

    def duplicates(
        self, *, trait: str | None = None, far: float = DEFAULT_FALSE_ALARM_RATE, progress: Progress = iter
    ) -> list[Duplicate]:
        """Pairs of subjects who seem to be one person. `far` is the chance of any false pair at all.

        `progress` wraps the list of each trait's steps, as `tqdm` does.
        """
        threshold(far)
        traits = self.traits() if trait is None else [trait]

        def search() -> list[Duplicate]:
            with self._store.reading() as transaction:
                methods = [self._methods.get(transaction, each) for each in traits]
                indexes = [self._indexes.current(transaction, method) for method in methods]
            found = (
                duplicates.find(self._store, i, far / len(indexes), self._pool, progress) for i in indexes
            )
            return list(itertools.chain(*found))

        return cache.retrying(self._store, search, self._pool)

    def method(self, trait: str | None = None) -> Method:
        """The method that decides for a trait, with its model."""
        with self._store.reading() as transaction:
            return self._methods.get(transaction, trait or recipes.only(recipes.traits(transaction)))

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
        trait = trait or recipes.only(self.traits())
        model = calibrating.fit(datasets.read(dataset, pattern), trait, method, dpi, self._pool)
        self.use_method(method, trait=trait, model=model)
        return model

    def use_method(self, name: str, *, trait: str | None = None, model: Model | None = None) -> None:
        """Switch a trait's method, or its model, and rebuild the templates from the samples."""
        method = registry.get_method(trait or recipes.only(self.traits()), name, model)
        if method.calibration is None:
            raise method.uncalibrated()
        with self._store.writing() as transaction:
            recipes.choose(transaction, method.trait, name, model.to_bytes() if model else b"")
            log.record(transaction, "use-method", None, outcome=name, trait=method.trait)
        cache.rebuild(self._store, method, pool=self._pool)

    def restore(self, file: PathLike, passphrase: str, *, replace: bool = False) -> None:
        """Fill an empty gallery from a backup, or with `replace` swap its subjects for the backup's."""
        with self._store.writing() as transaction:
            backup.restore(transaction, archive.read(Path(file), passphrase), replace)
        self._store.database.wipe_journal()
        self._rebuild()

    def repair(self) -> dict[str, str]:
        """Mend damaged rows as far as the samples allow. Returns what became of each subject concerned.

        It also names those with a sample that the method refuses. Such a sample is kept.
        """
        with self._store.writing() as transaction:
            done = upkeep.repair(transaction)
        self._rebuild()
        with self._store.reading() as transaction:
            return cache.unusable(transaction) | done

    def warm(self) -> None:
        """Load the indexes and compile the matchers, so that the first request is as fast as any."""
        self._rebuild()
        for trait in self.traits():
            with self._store.reading() as transaction:
                index = self._indexes.current(transaction, self._methods.get(transaction, trait))
                index.rehearse(transaction)

    def _rebuild(self) -> None:
        for trait in self.traits():
            cache.rebuild(self._store, self.method(trait), pool=self._pool)


def _listed(images: Images) -> list[ImageLike]:
    several = isinstance(images, Iterable) and not isinstance(images, str | bytes | np.ndarray)
    return list(cast(Iterable[ImageLike], images)) if several else [cast(ImageLike, images)]

"""Who is in each image of a data set. Protocols refer to images by their number here."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from thenar import images
from thenar.errors import UsageError, unreadable
from thenar.evaluation import visits
from thenar.evaluation.intervals import Indices, Resampling
from thenar.inputs.datasets import Entry


class Labels:
    """The images by person, subject, visit and path, so that no result depends on an index's order."""

    def __init__(self, entries: Iterable[Entry], title: str | None = None) -> None:
        entries = list(entries)
        named = {entry.visit for entry in entries} - {""}
        self.visit_orders = [order | {"": -1} for order in visits.orders(named)]
        """Each visit's place in time, under each way to read the labels."""
        place = next(iter(self.visit_orders), {visit: n for n, visit in enumerate(sorted({"", *named}))})
        self.entries = sorted(entries, key=lambda e: (e.person, e.subject, place[e.visit], e.path))
        if not self.entries:
            raise UsageError("no_images", "The data set has no images.")
        paths = [Path(os.path.abspath(entry.path)) for entry in self.entries]  # noqa: PTH100 (links stay)
        folder = Path(os.path.commonpath([path.parent for path in paths]))
        self.title = title or folder.name
        self.names = [path.relative_to(folder).as_posix() for path in paths]
        self.images: Indices = np.arange(len(paths))
        self.subject = _numbered([entry.subject for entry in self.entries])
        self.person = _numbered([entry.person for entry in self.entries])
        self.visit = np.array([place[entry.visit] + 1 for entry in self.entries], np.intp)
        self.may_enrol = np.array([entry.role != "probe" for entry in self.entries])
        self.may_probe = np.array([entry.role != "reference" for entry in self.entries])
        self.has_roles = not (self.may_enrol & self.may_probe).all()
        self.people = int(self.person.max()) + 1
        self.shots: Indices = np.bincount(self.subject)
        """How many images each subject has."""
        self.first: Indices = self.shots.cumsum() - self.shots
        """Each subject's first image. The others follow it."""
        self.resampling = Resampling(self.person)

    @property
    def facts(self) -> dict[str, int]:
        return {"images": len(self.entries), "subjects": len(self.shots), "people": self.people}

    def folds(self, count: int, seed: int = 0) -> Indices:
        """The fold of each image, when the people are shuffled and dealt out in turn."""
        return np.asarray(np.random.default_rng(seed).permutation(self.people) % count)[self.person]


def identical(sources: Sequence[images.ImageLike]) -> list[list[int]]:
    """Groups of images that hold the same bytes."""
    alike = defaultdict(list)
    for image, source in enumerate(sources):
        alike[_digest(source)].append(image)
    return [group for group in alike.values() if len(group) > 1]


def _digest(source: images.ImageLike) -> bytes:
    if isinstance(source, Image.Image):
        # Looking would make Pillow decode it, and Pillow misreads some files.
        return str(id(source)).encode()
    if not isinstance(source, str | os.PathLike):
        content = source.pixels if isinstance(source, images.Sample) else source
        return hashlib.sha256(
            content if isinstance(content, bytes) else np.asarray(content).tobytes()
        ).digest()
    try:
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise unreadable(source, error) from error


def _numbered(names: Sequence[str]) -> Indices:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.intp)

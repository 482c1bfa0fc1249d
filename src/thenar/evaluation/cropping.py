"""Aligned regions for a researcher: those of one image, or a whole data set written out as a new one."""

import contextlib
import copy
import csv
import functools
import io
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from thenar import images
from thenar.comparing import batch
from thenar.errors import UnusableImage, UsageError
from thenar.evaluation import arguments, files
from thenar.evaluation.progress import Progress, silently
from thenar.inputs import datasets
from thenar.methods.aligned import Aligned, Cutter
from thenar.runtime import workers
from thenar.text import without_formulas

_CROPS, _MASKS = "crops", "masks"
_COLUMNS = {
    "landmarks.csv": ("path", "landmark", "x", "y", "image_x", "image_y"),
    "refused.csv": ("source", "subject", "error", "message"),
    # Last, because it makes the folder a data set.
    "index.csv": ("path", *datasets.LABELS, "side", "quality", "mask", "source"),
}
_LONGEST_LABEL = 40
"""Characters of a label in a file's name. Even at four bytes each, they fit."""


@dataclass(frozen=True)
class Written:
    """The crops that were written, and why each of the other images has none."""

    crops: list[Path] = field(default_factory=list)
    refused: dict[Path, UnusableImage] = field(default_factory=dict)


@dataclass(frozen=True)
class _Encoded:
    region: Aligned
    crop: bytes
    mask: bytes


def regions(
    image: images.ImageLike,
    *,
    trait: str,
    region: str | None = None,
    size: int | None = None,
    colour: bool = False,
) -> list[Aligned]:
    """The image's upright region: one, or one for each of two feet. Raises `UnusableImage`.

    `region` defaults to the palm, veins or sole. `size` is its longer side in pixels.
    """
    return Cutter(trait, region, size, colour).cut(images.load(image))


def write_regions(
    dataset: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    trait: str,
    region: str | None = None,
    size: int | None = None,
    colour: bool = False,
    pattern: str | None = None,
    pool: Executor | None = None,
    progress: Progress = silently,
) -> Written:
    """Write the `regions` of a labelled data set into a new or empty folder, with an index.csv."""
    arguments.check_kinds(trait=trait, dataset=dataset, pattern=pattern, pool=pool, progress=progress)
    cutter = Cutter(trait, region, size, colour)
    entries = datasets.read(dataset, pattern)
    carried = (batch.carry(entry.path, pool) for entry in entries)
    with _filling(folder, Path(dataset), pattern) as out:
        outcomes = workers.in_order(functools.partial(_encode, cutter), carried, pool)
        writer = _Writer(out, len(entries), by_side=trait == "foot")
        for entry, outcome in zip(entries, progress(outcomes, len(entries), "Cutting"), strict=True):
            writer.add(entry, outcome)
        return writer.finish()


@contextlib.contextmanager
def _filling(folder: str | os.PathLike[str], dataset: Path, pattern: str | None) -> Iterator[Path]:
    """A folder that holds nothing to overwrite. It is emptied again if the work fails."""
    walked = pattern is not None or datasets.index_of(dataset) is None
    if (
        walked
        and isinstance(folder, str | os.PathLike)
        and dataset.resolve() in Path(folder).resolve().parents
    ):
        raise UsageError(
            "bad_option", f"{folder} is inside {dataset}, where the crops would pass for its images."
        )
    out = files.make_folder(folder)
    if any(out.iterdir()):
        raise UsageError("file_exists", f"{out} is not empty. Name a new or empty folder.")
    try:
        yield out
    except BaseException:
        for name in (_CROPS, _MASKS):
            shutil.rmtree(out / name, ignore_errors=True)
        for name in _COLUMNS:
            (out / name).unlink(missing_ok=True)
        raise


class _Writer:
    def __init__(self, out: Path, images: int, *, by_side: bool) -> None:
        self._out, self._by_side, self._digits = out, by_side, len(str(2 * images))
        self._written = Written()
        self._folders: dict[str, str] = {}
        self._rows: dict[str, list[Sequence[object]]] = {name: [] for name in _COLUMNS}

    def add(self, entry: datasets.Entry, outcome: list[_Encoded] | UnusableImage) -> None:
        if isinstance(outcome, UnusableImage):
            self._written.refused[entry.path] = outcome
            self._rows["refused.csv"].append((str(entry.path), entry.subject, outcome.code, outcome.message))
            return
        for one in outcome:
            # A subject is a pair of feet, but a left sole is no match for a right one.
            subject = f"{entry.subject}-{one.region.side}" if self._by_side else entry.subject
            self._add_region(replace(entry, subject=subject), one)

    def finish(self) -> Written:
        if not self._written.crops:
            path, first = next(iter(self._written.refused.items()))
            raise first.about(f"Every image was refused. {path}")
        for name, columns in _COLUMNS.items():
            _write_table(self._out / name, [columns, *self._rows[name]])
        return self._written

    def _add_region(self, entry: datasets.Entry, encoded: _Encoded) -> None:
        folder = self._folders.setdefault(entry.subject, self._numbered(len(self._folders), entry.subject))
        name = f"{folder}/{self._numbered(len(self._written.crops), entry.path.stem)}.png"
        crop, mask, region = f"{_CROPS}/{name}", f"{_MASKS}/{name}", encoded.region
        for path, content in (self._out / crop, encoded.crop), (self._out / mask, encoded.mask):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        self._written.crops.append(self._out / crop)
        labels = (getattr(entry, label) for label in datasets.LABELS)
        self._rows["index.csv"].append(
            (crop, *labels, region.side or "", region.quality, mask, str(entry.path))
        )
        for landmark, point in region.landmarks.items():
            places = np.round([*point, *region.to_image @ (*point, 1)], 2).tolist()
            self._rows["landmarks.csv"].append((crop, landmark, *places))

    def _numbered(self, earlier: int, label: str) -> str:
        """The number keeps apart labels that make the same file name."""
        return f"{earlier + 1:0{self._digits}}-{files.stem(label[:_LONGEST_LABEL])}"


def _encode(cutter: Cutter, source: images.ImageLike) -> list[_Encoded] | UnusableImage:
    try:
        sample = batch.load(source, None)
        found = cutter.cut(sample)
    except UnusableImage as refusal:
        return copy.copy(refusal)  # The traceback would keep the decoded pixels alive.
    depth = sample.pixels.dtype.type if found[0].pixels.ndim == 2 else np.uint8
    return [_Encoded(one, _png(one.pixels, depth), _png(one.mask, np.uint8)) for one in found]


def _png(levels: NDArray[np.float32] | NDArray[np.bool_], depth: type[np.uint8 | np.uint16]) -> bytes:
    file = io.BytesIO()
    Image.fromarray(np.rint(levels * float(np.iinfo(depth).max)).astype(depth)).save(file, "PNG")
    return file.getvalue()


def _write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with files.replacing(path) as file:
        # Quoted, because a spreadsheet may take a semicolon for the start of a cell.
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def _text(cell: str) -> str:
    """A file's name may hold bytes that are no UTF-8, and an index with those could not be read."""
    return without_formulas(cell.encode(errors="backslashreplace").decode())

"""Many images or many pairs, on any executor."""

import functools
import operator
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thenar import images
from thenar.errors import ThenarError, UnusableImage, unreadable
from thenar.methods.base import Method, Scores, Symmetric
from thenar.methods.templates import Template
from thenar.runtime import workers

_TILE = 256
"""Templates along each side of one task: enough to bury the overhead, few enough to stay in cache."""
_BANDS_OF_A_TRIANGLE = 64
"""At least. Each band overshoots the diagonal, so a few would save little."""
_SPOOL_BYTES = 2**22


@dataclass(frozen=True)
class _Carried:
    """A file's bytes, or why there are none. It keeps its name, for messages."""

    name: str
    content: bytes | ThenarError

    def __fspath__(self) -> str:
        return self.name


def carry(source: images.ImageLike, pool: Executor | None) -> images.ImageLike:
    """The image in a form that can be opened on any worker of `pool`, which may not see our files."""
    if not (isinstance(pool, workers.Remote) and isinstance(source, str | os.PathLike)):
        return source
    name = os.fspath(source)
    try:
        if Path(name).stat().st_size > images.MAX_SENT_MB * 2**20:
            return _Carried(name, UnusableImage("too_large", f"The file is over {images.MAX_SENT_MB} MB."))
        return _Carried(name, Path(name).read_bytes())
    except OSError as error:
        return _Carried(name, unreadable(name, error))


def load(source: images.ImageLike, dpi: float | None) -> images.Sample:
    """`images.load` for what `carry` returns."""
    return images.load(delivered(source), dpi)


def delivered(source: images.ImageLike) -> images.ImageLike:
    """What `carry` returned, in a form that `images.load` takes."""
    content = source.content if isinstance(source, _Carried) else source
    if isinstance(content, ThenarError):
        raise content
    return content


def extract_all(
    method: Method,
    sources: Iterable[images.ImageLike],
    dpi: float | None = None,
    pool: Executor | None = None,
) -> Iterator[Template | UnusableImage]:
    """Each image's template, or its refusal, in order."""
    carried = (carry(source, pool) for source in sources)
    return workers.in_order(functools.partial(_extract, method, dpi), carried, pool)


def score_rows(
    method: Method, references: Sequence[Template], probes: Sequence[Template], pool: Executor | None = None
) -> Iterator[Scores]:
    """The score matrix in bands of whole rows, top to bottom, so that it never has to fit in memory."""
    height = min(_TILE, max(1, len(references) // (2 * workers.width(pool))))
    all_pairs = len(references) == len(probes) and all(map(operator.is_, references, probes))
    if not (all_pairs and isinstance(method, Symmetric) and method.symmetric):
        return _bands(method, references, probes, height, pool)
    height = min(height, max(1, len(references) // _BANDS_OF_A_TRIANGLE))
    return _mirrored(_bands(method, references, probes, height, pool, from_diagonal=True))


def _bands(
    method: Method,
    references: Sequence[Template],
    probes: Sequence[Template],
    height: int,
    pool: Executor | None,
    *,
    from_diagonal: bool = False,
) -> Iterator[Scores]:
    lefts = {
        top: range(top if from_diagonal else 0, max(1, len(probes)), _TILE)
        for top in range(0, len(references), height)
    }
    tiles = (
        (references[top : top + height], probes[left : left + _TILE]) for top in lefts for left in lefts[top]
    )
    scored = workers.in_order(functools.partial(_compare, method), tiles, pool)
    for band in lefts.values():
        yield np.hstack([next(scored) for _ in band])


def _mirrored(bands: Iterator[Scores]) -> Iterator[Scores]:
    """Whole rows, from bands that start at the diagonal. What later rows need waits in a temporary file."""
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        heights, unread = list[int](), list[int]()
        for band in bands:
            pieces = [np.empty((len(band), height)) for height in heights]
            for earlier, piece in enumerate(pieces):
                spool.seek(unread[earlier])
                unread[earlier] += spool.readinto(piece.data)
            heights.append(len(band))
            unread.append(spool.seek(0, os.SEEK_END))
            spool.write(np.asarray(band[:, len(band) :].T, np.float64).tobytes())
            yield np.hstack([*pieces, band])


def score_matrix(
    method: Method, references: Sequence[Template], probes: Sequence[Template], pool: Executor | None = None
) -> Scores:
    """Scores of shape (references, probes)."""
    return np.vstack([np.empty((0, len(probes))), *score_rows(method, references, probes, pool)])


def _extract(method: Method, dpi: float | None, source: images.ImageLike) -> Template | UnusableImage:
    try:
        return method.extract(load(source, dpi))
    except UnusableImage as refusal:
        # The traceback would keep the decoded pixels alive.
        return UnusableImage(refusal.code, refusal.message)


def _compare(method: Method, tile: tuple[Sequence[Template], Sequence[Template]]) -> Scores:
    references, probes = tile
    return method.compare(references, probes) if probes else np.empty((len(references), 0))

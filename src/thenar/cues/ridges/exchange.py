"""Between codes, which measure in ridge periods, and files, which measure in pixels and dots per inch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thenar.cues.ridges import codes, layouts
from thenar.cues.ridges.codes import Code
from thenar.cues.ridges.formats import USUAL_DPI, Record
from thenar.cues.ridges.settings import Settings
from thenar.errors import UnusableImage
from thenar.runtime.attempts import each_usable

_USUAL_PERIOD = 0.47 / 25.4
"""Inches between an adult's ridges."""
_BELIEVABLE = 1.55
"""How many times finer or coarser than usual real ridges can be."""
_WIDEST = 400
"""Periods: more than a hand is long."""


def to_record(code: Code, shape: tuple[int, ...], dpi: float | None) -> Record:
    """The resolution is the first of `dpi` and 500 that the ridges bear out, or else their own estimate."""
    estimate = codes.period(code) / _USUAL_PERIOD
    claims = (
        claim for claim in (dpi, USUAL_DPI) if claim and 1 / _BELIEVABLE < claim / estimate < _BELIEVABLE
    )
    return Record(codes.minutiae(code), shape[1], shape[0], next(claims, estimate), codes.quality(code))


def at_usual_dpi(record: Record) -> Record:
    """For formats that cannot state a resolution."""
    zoom = USUAL_DPI / (record.dpi or USUAL_DPI)
    minutiae = replace(record.minutiae, positions=record.minutiae.positions * zoom)
    return Record(
        minutiae, round(record.width * zoom), round(record.height * zoom), USUAL_DPI, record.quality
    )


def from_record(record: Record, settings: Settings) -> Code:
    """A code on the scale of the record's resolution. Compare it with others made by this function."""
    minutiae = record.minutiae.best(settings.max_minutiae)
    if len(minutiae) < settings.min_minutiae:
        raise UnusableImage(
            "too_few_minutiae",
            f"There are {len(minutiae)} minutiae; a comparison needs {settings.min_minutiae}.",
        )
    period = _USUAL_PERIOD * (record.dpi or USUAL_DPI)
    if np.ptp(minutiae.positions, axis=0).max() > _WIDEST * period:
        raise UnusableImage(
            "too_large", "The minutiae lie too far apart for one finger. Check the resolution."
        )
    if flaw := layouts.flaw(minutiae, period):
        raise UnusableImage(
            "not_skin", f"The minutiae {flaw}, as no finger's do. Check the file's columns and resolution."
        )
    return codes.from_minutiae(minutiae, period)


def from_views(views: Sequence[Record], settings: Settings) -> list[Code]:
    """The codes of the usable views. If there is none, the first view's refusal is raised."""
    return each_usable(lambda view: from_record(view, settings), views)

"""A page of titled pictures and bar charts, as `thenar inspect` and `thenar demo` save it."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from thenar.methods.base import Picture

INK, FAINT, GOOD, BAD = "#1d2733", "#66717e", "#17795e", "#b93a32"
PAGE_DPI = 110
TITLE_POINTS, REMARK_POINTS, CAPTION_POINTS = 15, 11, 10
MIN_BARS = 6  # that a chart has room for, so that a lone one does not fill it
# In inches:
MARGIN, GAP, TITLE_HEIGHT, CAPTION_HEIGHT, LINE_HEIGHT = 0.35, 0.16, 0.42, 0.42, 0.24
PANEL_HEIGHT, CHART_WIDTH, LABEL_WIDTH, MIN_PANEL_WIDTH = 3.0, 5.2, 1.8, 1.0
BAND_GAP, REMARK_LIFT = 1.5 * GAP, 0.08
MIN_WIDTH, MAX_WIDTH = 8.0, 16.0
LINE_LENGTH = 95  # characters that fit the narrowest page
CAPTION_PITCH = 14  # characters per inch


@dataclass(frozen=True)
class Band:
    """A titled row of a page: pictures, then a bar chart if there are `shares`."""

    title: str
    remark: str = ""
    pictures: Sequence[Picture] = ()
    shares: Mapping[str, float] = field(default_factory=dict)
    colour: str = INK


def save(bands: Sequence[Band], path: Path) -> None:
    """Write the page, in the format that the file's suffix names."""
    draw(bands).savefig(path, bbox_inches="tight", pad_inches=MARGIN)


def draw(bands: Sequence[Band]) -> Figure:
    """Bands from the top down, their panels flowing like words. `savefig` must fit the page to them."""
    figure = Figure((MIN_WIDTH, 1), PAGE_DPI, facecolor="white")
    top = 0.0
    for band in bands:
        _write(figure, band.title, 0, top, TITLE_POINTS, band.colour, "bold")
        top -= TITLE_HEIGHT
        for line in textwrap.wrap(band.remark, LINE_LENGTH):
            _write(figure, line, 0, top + REMARK_LIFT, REMARK_POINTS, FAINT)
            top -= LINE_HEIGHT
        left = 0.0
        panels: list[Picture | None] = [*band.pictures, *([None] if band.shares else [])]
        for panel in panels:
            width, height = _size(panel) if panel else (CHART_WIDTH, PANEL_HEIGHT)
            if left + width > MAX_WIDTH:
                left, top = 0.0, top - PANEL_HEIGHT - CAPTION_HEIGHT - GAP
            if panel:
                _show(_axes(figure, left, top, width, height), panel, height)
            else:
                _chart(_axes(figure, left + LABEL_WIDTH, top, width - LABEL_WIDTH, height), band.shares)
            left += max(width, MIN_PANEL_WIDTH) + GAP
        top -= (PANEL_HEIGHT + CAPTION_HEIGHT if panels else 0) + BAND_GAP
    return figure


def _write(
    figure: Figure, text: str, left: float, top: float, size: int, colour: str, weight: str = "normal"
) -> None:
    figure.text(
        left / MIN_WIDTH, top, text, size=size, color=colour, weight=weight, va="top", parse_math=False
    )


def _axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    return figure.add_axes((left / MIN_WIDTH, top - height, width / MIN_WIDTH, height))


def _size(picture: Picture) -> tuple[float, float]:
    rows, columns = picture[1].shape[:2]
    scale = min(PANEL_HEIGHT / rows, MAX_WIDTH / 2 / columns)
    return columns * scale, rows * scale


def _show(axes: Axes, picture: Picture, height: float) -> None:
    title, pixels = picture
    # Matplotlib would make several floating-point copies of a full scan.
    scale = 2 * height * PAGE_DPI / len(pixels)
    if scale < 1:
        size = max(1, round(pixels.shape[1] * scale)), max(1, round(len(pixels) * scale))
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    axes.imshow(pixels, cmap="gray", vmin=0, vmax=255, aspect="auto")
    axes.set(xticks=[], yticks=[], frame_on=False)
    room = int(max(_size(picture)[0], MIN_PANEL_WIDTH) * CAPTION_PITCH)
    caption = "\n".join(textwrap.fill(line, room) for line in title.splitlines())
    axes.set_xlabel(caption, size=CAPTION_POINTS, color=FAINT, parse_math=False)


def _chart(axes: Axes, shares: Mapping[str, float]) -> None:
    values = list(shares.values())
    rows = range(len(values))
    bars = axes.barh(rows, values, height=0.62, color=[GOOD if value >= 0 else BAD for value in values])
    axes.bar_label(bars, fmt="%.2f", padding=4, size=CAPTION_POINTS, color=INK)
    axes.axvline(0, color=FAINT, linewidth=0.8)
    axes.set_yticks(rows, list(shares), size=CAPTION_POINTS, color=INK, parse_math=False)
    axes.tick_params(length=0, pad=6)
    axes.margins(x=0.25)
    spare = max(0, MIN_BARS - len(values)) / 2
    axes.set(xticks=[], frame_on=False, ylim=(len(values) - 0.5 + spare, -0.5 - spare))
    axes.set_xlabel("Each cue's share of the score", size=CAPTION_POINTS, color=FAINT)

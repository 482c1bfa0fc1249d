"""The report's figures, as SVG."""

import io
import warnings
from collections.abc import Iterator, Sequence

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from thenar.evaluation.intervals import percent
from thenar.evaluation.results import Result, Section
from thenar.methods.base import Scores

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_STYLES = ("-", "--", ":")
_DET_TICKS = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.05, 0.2, 0.5, 0.8, 0.95)
_INK = "#4a5560"


def charts(section: Section) -> Iterator[tuple[str, bytes]]:
    """Each figure of one protocol, with its caption."""
    curves = [result for result in section.results if result.det]
    if any(result.variant for result in curves):
        for method in dict.fromkeys(result.method for result in curves):
            yield f"Detection error trade-off: {method}", _det([r for r in curves if r.method == method])
    elif curves:
        yield "Detection error trade-off", _det(curves)
        for result in curves:
            yield f"Score distributions: {result.method}", _distributions(result)
    if any(result.cmc is not None for result in section.results):
        yield "Cumulative match characteristic", _cmc(section.results)


def _det(results: Sequence[Result]) -> bytes:
    figure, axes = _blank("Impostors accepted (FMR)", "Genuine rejected (FNMR)")
    # A rate of zero has no place on this scale, so the axes end just below one error.
    floors = [min(0.01, 0.5 / max(list(r.counts.values())[side] for r in results)) for side in (1, 0)]
    for number, result in enumerate(results):
        assert result.det
        x, y = (
            ndtri(rate.clip(floor, 0.999))
            for rate, floor in zip((result.det.fmr, result.det.fnmr), floors, strict=True)
        )
        _line(axes, number, x, y, result.variant or result.method)
    axes.axline((0, 0), slope=1, color="#b8c0c8", linewidth=0.7, zorder=1)
    for axis, floor, limit in (
        (axes.xaxis, floors[0], axes.set_xlim),
        (axes.yaxis, floors[1], axes.set_ylim),
    ):
        ticks = [tick for tick in _DET_TICKS if tick >= floor]
        axis.set_ticks(ndtri(ticks), [percent(tick) for tick in ticks])
        limit(ndtri(floor) - 0.08, ndtri(0.96))
    axes.tick_params(axis="x", labelrotation=35)
    return _svg(figure, axes)


def _distributions(result: Result) -> bytes:
    figure, axes = _blank("Score", "Share of its kind")
    histogram = result.histogram
    assert histogram
    for label, shares, colour in zip(
        ("genuine", "impostor"), (histogram.genuine, histogram.impostor), _COLOURS, strict=False
    ):
        axes.stairs(shares, histogram.edges, fill=True, color=colour, alpha=0.55, label=label)
    axes.set_ylim(0.5 / max(result.counts.values()), 1)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(lambda share, _: percent(share))
    axes.yaxis.set_minor_locator(ticker.NullLocator())
    return _svg(figure, axes)


def _cmc(results: Sequence[Result]) -> bytes:
    figure, axes = _blank("Rank", "Members found")
    for number, result in enumerate(results):
        assert result.cmc is not None
        _line(axes, number, np.arange(1.0, len(result.cmc) + 1), result.cmc, result.method, "steps-post")
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_ylim(top=min(axes.get_ylim()[1], 1 + (1 - axes.get_ylim()[0]) / 20))
    return _svg(figure, axes)


def _line(axes: Axes, number: int, x: Scores, y: Scores, label: str, steps: str = "default") -> None:
    round_, colour = divmod(number, len(_COLOURS))
    # Dollars would start a formula, and a leading underscore would hide the entry.
    text = " " + label.encode(errors="replace").decode().replace("$", r"\$")
    axes.plot(x, y, _STYLES[round_ % len(_STYLES)], color=_COLOURS[colour], label=text, drawstyle=steps)


def _blank(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 3.9), layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(x_label, color=_INK)
    axes.set_ylabel(y_label, color=_INK)
    axes.set_axisbelow(True)
    axes.grid(color="#e8ecef")
    axes.tick_params(colors=_INK, labelsize=8.5, length=0)
    axes.spines[:].set_visible(False)
    return figure, axes


def _svg(figure: Figure, axes: Axes) -> bytes:
    axes.legend(fontsize=8.5, edgecolor="none")
    drawing = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "thenar", "svg.fonttype": "none"}), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return drawing.getvalue()

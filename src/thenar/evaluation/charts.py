"""The figures of a protocol's results."""

import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from thenar.evaluation.intervals import percent
from thenar.evaluation.metrics import Curve
from thenar.evaluation.results import Result, Section
from thenar.methods.base import Scores

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_STYLES = ("-", "--", "-.", ":")  # so that curves also differ in a grey print
_DET_TICKS = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.05, 0.2, 0.5, 0.8, 0.95)
_ZERO_GAP = 0.45
"""In standard deviations. Zero has no place on a DET's scale, so it stands this far below one error."""
_ZERO_MARGIN = 0.1
"""In standard deviations, from zero to the edge of the chart."""
_DET_END = 0.96
_INK = "#4a5560"
_FAINT = "#b8c0c8"
_UNDATED = {"svg": ("Date", "Creator", "Format", "Type"), "pdf": ("CreationDate", "Creator", "Producer")}


@dataclass(frozen=True)
class Chart:
    kind: str
    caption: str
    figure: Figure
    method: str = ""
    """Whose it is, unless it shows all methods."""


def charts(section: Section) -> Iterator[Chart]:
    """Each figure of one protocol."""
    results = [result for result in section.results if result.det_with_refusals]
    if any(result.variant for result in results):
        for method in dict.fromkeys(result.method for result in results):
            yield from _trade_offs([result for result in results if result.method == method], method)
    elif results:
        yield from _trade_offs(results, "")
        for result in results:
            yield Chart(
                "scores", f"Score distributions: {result.method}", _distributions(result), result.method
            )
    if any(result.cmc is not None for result in section.results):
        yield Chart("cmc", "Cumulative match characteristic", _cmc(section.results))


def drawn(figure: Figure, kind: str = "svg") -> bytes:
    """As SVG or PDF, the same bytes each time. Text stays text, in TrueType as publishers ask."""
    settings = matplotlib.rc_context({"svg.hashsalt": "thenar", "svg.fonttype": "none", "pdf.fonttype": 42})
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(drawing := io.BytesIO(), format=kind, metadata=dict.fromkeys(_UNDATED[kind]))
    return drawing.getvalue()


def _trade_offs(results: Sequence[Result], method: str) -> Iterator[Chart]:
    """With refusals as rejections, and also without them if there are any."""
    views = [("", "", ("FAR", "FRR"), [result.det_with_refusals for result in results])]
    if any(result.det is not result.det_with_refusals for result in results):
        views.append(
            ("matching-", ", refusals left out", ("FMR", "FNMR"), [result.det for result in results])
        )
    whose = f": {method}" if method else ""
    for prefix, remark, names, curves in views:
        yield Chart(
            f"{prefix}det", f"Detection error trade-off{remark}{whose}", _det(results, curves, *names), method
        )
        yield Chart(
            f"{prefix}roc",
            f"Receiver operating characteristic{remark}{whose}",
            _roc(results, curves, *names),
            method,
        )


def _det(results: Sequence[Result], curves: Sequence[Curve | None], accepts: str, rejects: str) -> Figure:
    figure, axes = _blank(f"Impostors accepted ({accepts})", f"Genuine rejected ({rejects})")
    least = _least_rates(results)
    zeros = [ndtri(rate) - _ZERO_GAP for rate in least]
    for number, (result, curve) in enumerate(zip(results, curves, strict=True)):
        if curve:
            x, y = (
                ndtri(r.clip(max=0.999)).clip(zero)
                for r, zero in zip((curve.fmr, curve.fnmr), zeros, strict=True)
            )
            _line(axes, number, x, y, result.variant or result.method)
    axes.axline((0, 0), slope=1, color=_FAINT, linewidth=0.7, zorder=1)
    for axis, rate, zero, limit, rule in (
        (axes.xaxis, least[0], zeros[0], axes.set_xlim, axes.axvline),
        (axes.yaxis, least[1], zeros[1], axes.set_ylim, axes.axhline),
    ):
        ticks = [tick for tick in _DET_TICKS if tick >= rate]
        axis.set_ticks([zero, *ndtri(ticks)], [percent(tick) for tick in (0, *ticks)])
        # The scale breaks here.
        rule(zero + _ZERO_GAP / 2, color=_FAINT, linewidth=0.7, linestyle=":", zorder=1)
        limit(zero - _ZERO_MARGIN, ndtri(_DET_END))
    axes.tick_params(axis="x", labelrotation=35)
    return _with_legend(figure, axes)


def _roc(results: Sequence[Result], curves: Sequence[Curve | None], accepts: str, rejects: str) -> Figure:
    figure, axes = _blank(f"Impostors accepted ({accepts})", f"Genuine accepted (1 - {rejects})")
    for number, (result, curve) in enumerate(zip(results, curves, strict=True)):
        if curve:
            _line(axes, number, curve.fmr, 1 - curve.fnmr, result.variant or result.method)
    # Linear below one error, so that zero has a place.
    axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(_least_rates(results)[0])), linscale=0.5)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(lambda rate, _: percent(rate))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    _shares_up(axes)
    return _with_legend(figure, axes)


def _least_rates(results: Sequence[Result]) -> list[float]:
    """One false accept and one false reject, or 1% if that is less."""
    return [
        min(0.01, 1 / max(_trials(result, kind) for result in results)) for kind in ("impostor", "genuine")
    ]


def _trials(result: Result, kind: str) -> int:
    return next(count for name, count in result.counts.items() if name.startswith(kind))


def _distributions(result: Result) -> Figure:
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
    return _with_legend(figure, axes)


def _cmc(results: Sequence[Result]) -> Figure:
    figure, axes = _blank("Rank", "Members found")
    for number, result in enumerate(results):
        assert result.cmc is not None
        _line(axes, number, np.arange(1.0, len(result.cmc) + 1), result.cmc, result.method, "steps-post")
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    _shares_up(axes)
    return _with_legend(figure, axes)


def _shares_up(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.set_ylim(top=min(axes.get_ylim()[1], 1 + (1 - axes.get_ylim()[0]) / 20))


def _line(axes: Axes, number: int, x: Scores, y: Scores, label: str, steps: str = "default") -> None:
    style, colour = _STYLES[number % len(_STYLES)], _COLOURS[number % len(_COLOURS)]
    # Dollars would start a formula, and a leading underscore would hide the entry.
    text = " " + label.encode(errors="replace").decode().replace("$", r"\$")
    axes.plot(x, y, style, color=colour, label=text, drawstyle=steps)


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


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=8.5, edgecolor="none")
    return figure

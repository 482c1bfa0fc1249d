"""Figures and tables for a paper."""

import csv
import io
import os
from pathlib import Path

from thenar.errors import UsageError
from thenar.evaluation import files
from thenar.evaluation.intervals import Rate
from thenar.evaluation.results import Evaluation, Section, Table
from thenar.text import without_formulas

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # A row that starts with one would extend `\\`.
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def write_figures(evaluation: Evaluation, folder: str | os.PathLike[str]) -> list[Path]:
    """Write each protocol's curves as PDF and SVG, and its rates as LaTeX and CSV. Returns the files."""
    from thenar.evaluation.charts import charts, drawn  # Matplotlib is slow to import.

    if not isinstance(evaluation, Evaluation):
        raise UsageError("bad_option", "Pass what `evaluate` returned, and then a folder.")
    folder, contents = files.make_folder(folder), {}
    for section in evaluation.sections:
        tables = {"tex": "\n".join(map(_latex, section.tables())), "csv": _csv(section)}
        for kind, text in tables.items():
            contents[f"{section.protocol}.rates.{kind}"] = text.encode(errors="replace")
        for chart in charts(section):
            stem = ".".join(filter(None, [section.protocol, chart.kind, files.stem(chart.method)]))
            contents |= {f"{stem}.{kind}": drawn(chart.figure, kind) for kind in ("pdf", "svg")}
    for name, content in contents.items():
        with files.replacing(folder / name) as file:
            file.buffer.write(content)
    return [folder / name for name in contents]


def _latex(table: Table) -> str:
    def cell(rate: Rate) -> str:
        interval = rf" {{\scriptsize ({rate.interval.translate(_LATEX)})}}" if rate.interval else ""
        return rate.point.translate(_LATEX) + interval

    headings = " & ".join(["", *(heading.translate(_LATEX) for heading in table.headings)])
    rows = [" & ".join([name.translate(_LATEX), *map(cell, rates)]) + r" \\" for name, rates in table.rows]
    start = rf"\begin{{tabular}}{{{'l' * (1 + len(table.headings))}}}"
    return "\n".join([start, r"\hline", rf"{headings} \\", r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def _csv(section: Section) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["method", "variant", "measure", "value", "low", "high"])
    for result in section.results:
        for measure, rate in result.rates.items():
            writer.writerow(
                [without_formulas(result.method), result.variant, measure, rate.value, rate.low, rate.high]
            )
    return text.getvalue()

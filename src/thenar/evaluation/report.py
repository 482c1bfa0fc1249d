"""One HTML file that needs nothing else."""

import base64
import functools
import importlib.metadata
import io
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TextIO

import jinja2
import numpy as np
from PIL import Image

from thenar import images
from thenar.errors import UsageError
from thenar.evaluation import files
from thenar.evaluation.results import INTERVALS, LEGEND, Evaluation

_THUMBNAIL_SIDE = 160


def write_report(evaluation: Evaluation, path: str | os.PathLike[str], *, pictures: bool = False) -> None:
    """Write the report. Only with `pictures` does it hold anybody's images: those of the worst pairs."""
    if not isinstance(evaluation, Evaluation) or not isinstance(path, str | os.PathLike):
        raise UsageError("bad_option", "Pass what `evaluate` returned, and then a path.")
    with report_file(Path(path)) as file:
        file.write(render(evaluation, pictures))


def report_file(path: Path) -> AbstractContextManager[TextIO]:
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise UsageError(
            "bad_option",
            f"A report is HTML, so name it {path.stem}.html. A browser prints it as PDF, and --figures "
            "writes PDF, SVG, LaTeX and CSV.",
        )
    return files.replacing(path)


def render(evaluation: Evaluation, pictures: bool) -> str:
    from thenar.evaluation.charts import charts, drawn  # Matplotlib is slow to import.

    @functools.cache
    def thumbnail(name: str) -> str:
        picture = Image.fromarray(np.uint8(np.rint(255 * images.load(evaluation.images[name]).grey())))
        picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
        picture.save(encoded := io.BytesIO(), "JPEG", quality=85)
        return _embedded(encoded.getvalue(), "jpeg")

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("thenar.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html").render(
        evaluation=evaluation,
        charts=lambda section: [
            (chart.caption, _embedded(drawn(chart.figure), "svg+xml")) for chart in charts(section)
        ],
        thumbnail=thumbnail if pictures and evaluation.images else None,
        legend=f"{LEGEND} {INTERVALS}",
        version=importlib.metadata.version("thenar"),
    )
    return page.encode(errors="replace").decode()


def _embedded(picture: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"

"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from thenar.comparing.registry import METHODS, TRAITS

_TRAIT_HELP = f"What the images show: {', '.join(TRAITS)}."
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
TraitOption = Annotated[str, typer.Option("--trait", help=_TRAIT_HELP)]
GalleryTraitOption = Annotated[
    str | None, typer.Option("--trait", help=f"{_TRAIT_HELP} Not needed if the gallery holds only one.")
]
DoorTraitOption = Annotated[
    str | None,
    typer.Option("--trait", help=_TRAIT_HELP, show_default="the one that the gallery has held longest"),
]
_METHOD_HELP = f"One of {', '.join(METHODS)}, or your own as `module:Class`."
MethodOption = Annotated[str, typer.Option("--method", help=_METHOD_HELP)]
ModelsMethodOption = Annotated[
    str | None, typer.Option("--method", help=_METHOD_HELP, show_default="the model's, or default")
]
ModelOption = Annotated[Path | None, typer.Option("--model", help="A file from `thenar calibrate --out`.")]
DpiOption = Annotated[float | None, typer.Option("--dpi", help="Overrides the file's resolution tag.")]
FarOption = Annotated[float, typer.Option("--far", help="False accept rate of the whole decision.")]
PatternOption = Annotated[
    str | None, typer.Option("--pattern", help="Take labels from file names, such as `{subject}_{shot}`.")
]
GalleryMethodOption = Annotated[
    str | None,
    typer.Option(
        "--method", help="Refuse unless the gallery decides with this method. Your own may then run."
    ),
]
GalleryOption = Annotated[
    str | None,
    typer.Option(
        "--gallery",
        envvar="THENAR_GALLERY",
        metavar="FILE_OR_URL",
        help="An SQLite file or a PostgreSQL URL.",
        show_default="a file in your data folder",
    ),
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]

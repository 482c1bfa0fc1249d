"""The Typer application, the options that commands share, and how they print."""

import enum
import itertools
import json
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from thenar.comparing.registry import METHODS, TRAITS, get_method, trust_method
from thenar.errors import UnusableImage, UsageError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from thenar.gallery import Gallery, Records
    from thenar.methods.templates import Model

Item = TypeVar("Item")

_MEASURED_ROWS = 1000
_MAX_PIPED_MB = 600
"""An uncompressed colour image of the most pixels allowed."""

app = typer.Typer(
    help="Recognise people from an image of a hand or foot.",
    epilog="Exit status: 0 done or accepted, 1 rejected, 2 any failure, 3 unusable image.",
    add_completion=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print("thenar", metadata.version("thenar"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the release.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Options that come before any command."""


class Status(enum.IntEnum):
    DONE = 0
    REJECTED = 1
    FAILED = 2
    UNUSABLE = 3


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


def example(*commands: str) -> str:
    """The `epilog` of a command."""
    return "Example:\n\n" + "\n\n".join(f"`{command}`" for command in commands)


def read_images(arguments: Sequence[str]) -> list[str | bytes]:
    """Paths as they were given, and the bytes of standard input in place of `-`."""
    if arguments.count("-") > 1:
        raise UsageError("usage", "Only one image can come from standard input.")
    return [_piped_image() if argument == "-" else argument for argument in arguments]


def read_model(path: Path | None) -> "Model | None":
    from thenar.methods.templates import Model

    return Model.from_bytes(path.read_bytes()) if path else None


def read_day(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError as error:
        raise UsageError("bad_date", f"{text!r} is not a day written as YYYY-MM-DD.") from error


def check_destination(out: Path, suffixes: Collection[str] = ()) -> None:
    """Before the work, so that none is lost to a mistyped --out."""
    if suffixes and out.suffix.lower() not in suffixes:
        raise UsageError("usage", f"The name after --out must end in one of {', '.join(suffixes)}.")
    if not out.parent.is_dir():
        raise UsageError("usage", f"There is no folder {out.parent}.")


def open_gallery(location: str | None, *, create: bool = False, pool: "Executor | None" = None) -> "Gallery":
    """Only commands that put something into a gallery pass `create`: to others a wrong path is an error."""
    from thenar.gallery import Gallery

    return Gallery(location, create=create, pool=pool)


def open_records(location: str | None, *, create: bool = False) -> "Records":
    """For commands that handle no image: they start in a fraction of the time."""
    from thenar.gallery import Records

    return Records(location, create=create)


def expect_method(gallery: "Gallery", trait: str | None, name: str | None) -> None:
    from thenar.methods.base import uncalibrated

    if name is not None:
        trust_method(name)
    if name is not None and (used := gallery.method(trait)).name != name:
        wanted = get_method(used.trait, name)
        if wanted.calibration is None:
            raise uncalibrated(wanted)
        raise UsageError("wrong_method", f"The gallery uses {used.name}. Switch with `thenar method {name}`.")


def report(facts: Mapping[str, object], text: str, as_json: bool) -> None:
    """A command's result, on standard output."""
    print(json.dumps(facts, default=_as_text, allow_nan=False) if as_json else _printable(text))


def note(text: str) -> None:
    """A message for the person watching, on standard error."""
    print(_printable(text), file=sys.stderr)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(_table_lines(headings, rows, None))


def report_each(
    name: str, items: Iterable[Any], columns: Mapping[str, Callable[[Any], object]], as_json: bool
) -> None:
    """As `report`, for any number of dataclasses: they are printed as they come, in constant memory."""
    if not as_json:
        rows = ([cell(item) for cell in columns.values()] for item in items)
        for line in _table_lines(list(columns), rows, _MEASURED_ROWS):
            print(_printable(line))
        return
    lines = (json.dumps(vars(item), default=_as_text) for item in items)
    first = next(lines, "")  # Before anything is printed, so that a refusal is the only object.
    sys.stdout.write(f'{{"{name}": [{first}')
    sys.stdout.writelines(f", {line}" for line in lines)
    print("]}")


def _table_lines(
    headings: Sequence[str], rows: Iterable[Sequence[object]], measured: int | None
) -> Iterator[str]:
    """Columns as wide as the first rows need. Nothing is cut or wrapped, so `grep` finds every cell."""
    from rich.cells import cell_len

    lines = (["" if cell is None else str(cell) for cell in row] for row in itertools.chain([headings], rows))
    first = list(itertools.islice(lines, measured))
    widths = [max(map(cell_len, column)) for column in zip(*first, strict=True)]
    for line in itertools.chain(first, lines):
        yield "  ".join(
            c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True)
        ).rstrip()


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Pass `items` through, with a bar on standard error if that is a terminal."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    yield from track(items, label, total, console=console, transient=True, disable=not console.is_terminal)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _piped_image() -> bytes:
    chunks = list(itertools.islice(iter(lambda: sys.stdin.buffer.read(2**20), b""), _MAX_PIPED_MB + 1))
    if len(chunks) > _MAX_PIPED_MB:
        raise UnusableImage("too_large", f"Standard input holds more than {_MAX_PIPED_MB} MB.")
    if not chunks:
        raise UnusableImage("not_an_image", "Standard input is empty: the command before it gave no image.")
    return b"".join(chunks)


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


def _printable(text: str) -> str:
    """File names may hold escape sequences or undecodable bytes; a terminal must not obey them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)

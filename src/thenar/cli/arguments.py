"""From what the user typed to the images, models, days and galleries that it names."""

import contextlib
import itertools
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from thenar.cli.printing import note
from thenar.comparing.registry import get_method, trust_method
from thenar.errors import GalleryError, UnusableImage, UsageError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from thenar.gallery import Gallery, Records
    from thenar.methods.templates import Model

Opened = TypeVar("Opened", bound="Records")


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


def open_records(location: str | None) -> "Records":
    """For commands that handle no image: they start in a fraction of the time."""
    from thenar.gallery import Records

    return Records(location, create=False)


def open_or_make(location: str | None, trial: "Callable[[Records], object]") -> "Records":
    """Makes a missing gallery only once `trial` has passed on an empty one, so that bad input leaves nothing behind."""
    from thenar.gallery import Records

    if existing := _existing(Records, location):
        return existing
    with _stand_in(Records) as empty:
        trial(empty)
    return Records(location)


def open_for_dry_run(kind: type[Opened], location: str | None) -> contextlib.AbstractContextManager[Opened]:
    """For the dry run of a command that would make a missing gallery."""
    if existing := _existing(kind, location):
        return contextlib.closing(existing)
    note("There is no such gallery yet. Without --dry-run, it would be made.")
    return _stand_in(kind)


def is_missing(location: str | None) -> bool:
    from thenar.gallery import Records

    if existing := _existing(Records, location):
        existing.close()
    return existing is None


def _existing(kind: type[Opened], location: str | None) -> Opened | None:
    try:
        return kind(location, create=False)
    except GalleryError as error:
        if error.code != "no_gallery":
            raise
    return None


@contextlib.contextmanager
def _stand_in(kind: type[Opened]) -> Iterator[Opened]:
    """An empty gallery that is thrown away. It is not wiped, so store nobody in it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        kind(Path(folder, "db"), key_file=Path(folder, "key")) as empty,
    ):
        yield empty


def expect_method(gallery: "Gallery", trait: str | None, name: str | None) -> None:
    from thenar.methods.base import uncalibrated

    if name is not None:
        trust_method(name)
    if name is not None and (used := gallery.method(trait)).name != name:
        wanted = get_method(used.trait, name)
        if wanted.calibration is None:
            raise uncalibrated(wanted)
        raise UsageError("wrong_method", f"The gallery uses {used.name}. Switch with `thenar method {name}`.")


def _piped_image() -> bytes:
    from thenar.images import MAX_SENT_MB

    chunks = list(itertools.islice(iter(lambda: sys.stdin.buffer.read(2**20), b""), MAX_SENT_MB + 1))
    if len(chunks) > MAX_SENT_MB:
        raise UnusableImage("too_large", f"Standard input holds more than {MAX_SENT_MB} MB.")
    if not chunks:
        raise UnusableImage("not_an_image", "Standard input is empty: the command before it gave no image.")
    return b"".join(chunks)

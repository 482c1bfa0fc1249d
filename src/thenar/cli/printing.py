"""Results on standard output, and messages on standard error."""

import itertools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from thenar.text import for_json

Item = TypeVar("Item")

_MEASURED_ROWS = 1000


def report(facts: Mapping[str, object], text: str, as_json: bool) -> None:
    """A command's result, on standard output."""
    print(json.dumps(facts, default=for_json, allow_nan=False) if as_json else _printable(text))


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
    lines = (json.dumps(vars(item), default=for_json) for item in items)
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


def _printable(text: str) -> str:
    """File names may hold escape sequences or undecodable bytes; a terminal must not obey them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)

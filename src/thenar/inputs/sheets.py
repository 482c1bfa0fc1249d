"""Tables as spreadsheets save them: any common delimiter, perhaps a title above, and pasted spaces."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from thenar.errors import UsageError, unreadable

MAX_BYTES = 2**30
_HEADER_WITHIN_ROWS = 20
_SPACES = re.compile(r"[ \xa0\u2000-\u200a\u202f\u205f\u3000]+")
_INVISIBLE = re.compile(r"[\xad\u200b\u200e\u200f\u2060\ufeff]")


class Sheet:
    """A CSV file or its bytes. Its faults are raised under `code`.

    The header is the first row that has the `needed` columns. `meaning` says which column a heading stands for.
    """

    def __init__(
        self,
        source: Path | bytes,
        code: str,
        needed: Collection[str],
        optional: Collection[str],
        meaning: Callable[[str], str] = str,
    ) -> None:
        self._code, self._meaning = code, meaning
        self.name = "The file" if isinstance(source, bytes) else str(source)
        try:
            if isinstance(source, Path) and source.stat().st_size > MAX_BYTES:
                raise self.fault(f"is larger than {MAX_BYTES >> 30} GB. Split it.")
            content = source if isinstance(source, bytes) else source.read_bytes()
            self._text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
            self._delimiter, self._header_line, self.header = self._find_header(needed, optional)
        except UnicodeDecodeError as error:
            raise self.fault('is not UTF-8 text. Save it as "CSV UTF-8".') from error
        except OSError as error:
            raise unreadable(self.name, error) from error
        except csv.Error as error:
            raise self.fault(f"is not a CSV file: {error}.") from error

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each filled row below the header, with its line number."""
        reader = csv.reader(
            io.StringIO(self._text), delimiter=self._delimiter, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if (
                    reader.line_num <= self._header_line
                    or not any(cells)
                    or self._names(cells) == self.header
                ):
                    continue
                if any(cells[len(self.header) :]):
                    raise self.fault(
                        "there are more values than columns. "
                        f"Put quotes around a value that contains {self._delimiter!r}.",
                        reader.line_num,
                    )
                yield reader.line_num, dict(zip(self.header, cells, strict=False))
        except csv.Error as error:
            raise self.fault(f"is not a CSV file: {error}.") from error

    def fault(self, message: str, line: int | None = None) -> UsageError:
        return UsageError(self._code, f"{self.name}{'' if line is None else f', line {line}:'} {message}")

    def _find_header(self, needed: Collection[str], optional: Collection[str]) -> tuple[str, int, list[str]]:
        """Spreadsheets choose the delimiter by locale, and people put titles above the table."""
        for number, line in enumerate(self._text.split("\n", _HEADER_WITHIN_ROWS)[:_HEADER_WITHIN_ROWS], 1):
            for delimiter in ",;\t|":
                header = self._names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
                if set(needed) <= set(header):
                    if twice := [name for name in (*needed, *optional) if header.count(name) > 1]:
                        raise self.fault(f"there are two columns called {twice[0]}.", number)
                    return delimiter, number, header
        columns = f"column{'s' * (len(needed) > 1)} {' and '.join(needed)}"
        raise self.fault(f"has no header with the {columns} ({', '.join(optional)} are optional).")

    def _names(self, cells: list[str]) -> list[str]:
        return [self._meaning(as_seen(cell).lower()) for cell in cells]


def as_seen(cell: str) -> str:
    """Labels that look the same in a spreadsheet are the same, whatever spaces were pasted into them."""
    return _SPACES.sub(" ", _INVISIBLE.sub("", cell)).strip()

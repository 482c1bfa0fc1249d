"""Read a roster: a spreadsheet of subjects and their rights."""

import difflib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast, get_args

from thenar.errors import UsageError
from thenar.inputs import days
from thenar.inputs.sheets import Sheet, as_seen
from thenar.members import details
from thenar.members.details import Changes
from thenar.storage import names

MAX_ROWS = 100_000

_FIELDS = ("groups", "valid_from", "valid_until", "card", "suspended", "consent")
_DAYS = ("valid_from", "valid_until")
_HEADINGS = {field.replace("_", ""): field for field in _FIELDS} | {
    "group": "groups",
    "firstvalidday": "valid_from",
    "lastvalidday": "valid_until",
    "cardnumber": "card",
}
_ABOUT_RIGHTS = re.compile(r"valid|expir|until|\bends?\b|\bstart|group|\bcard|suspen")
_ALIKE = 0.8
_FLAGS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0", ""), False
)
_NO_DAY = ("", "never")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!|#+)")


@dataclass(frozen=True)
class Roster:
    """A column that the file lacks changes nothing. An empty cell clears its field."""

    subjects: dict[str, Changes]
    ignored_columns: list[str]


def read(source: Path | bytes, order: days.Order | None = None) -> Roster:
    """`order` is for days such as 01/02/2030, if no other day in the file shows it."""
    sheet = _sheet(source)
    roster = _read(sheet, order)
    if not roster.subjects:
        raise sheet.fault("lists nobody.")
    return roster


def of_index(index: Path, order: days.Order | None = None) -> Roster | None:
    """The rights in a list of images, if it has any."""
    sheet = _sheet(index)
    return _read(sheet, order) if set(_FIELDS) & set(sheet.header) else None


def _sheet(source: Path | bytes) -> Sheet:
    """Passing over a mistyped heading could leave every membership without its end."""
    sheet = Sheet(source, "bad_roster", ["subject"], [field.replace("_", " ") for field in _FIELDS], _meaning)
    lacking = [field for field in _FIELDS if field not in sheet.header]
    for heading in sheet.header:
        if heading in _FIELDS and sheet.header.count(heading) > 1:
            raise sheet.fault(f"has two columns called {heading.replace('_', ' ')}.")
        if heading not in _FIELDS and (
            _ABOUT_RIGHTS.search(heading.replace("_", " "))
            or difflib.get_close_matches(heading, lacking, 1, _ALIKE)
        ):
            known = ", ".join(_FIELDS).replace("_", " ")
            raise sheet.fault(f"has a column {heading!r}. Call it one of {known}, or take it out.")
    return sheet


def _meaning(heading: str) -> str:
    return _HEADINGS.get(re.sub(r"[ _-]", "", heading), heading)


def _read(sheet: Sheet, order: days.Order | None) -> Roster:
    if order not in (None, *get_args(days.Order)):
        raise UsageError("usage", f"Dates are day-first or month-first, not {order!r}.")
    fields, rows = [field for field in _FIELDS if field in sheet.header], []
    for line, cells in sheet.rows():
        if cells.get(""):
            raise sheet.fault(f"{cells['']!r} stands in a column that has no heading.", line)
        rows.append((line, {field: as_seen(cells.get(field, "")) for field in ("subject", *fields)}))
        if len(rows) > MAX_ROWS:
            raise sheet.fault(f"has more than {MAX_ROWS:,} rows. Split it.")
    order = order or days.order_of(cells.get(field, "") for _, cells in rows for field in _DAYS)
    subjects: dict[str, Changes] = {}
    first_line: dict[str, int] = {}
    for line, cells in rows:
        try:
            name, changes = _entry(cells, order)
        except UsageError as error:
            raise sheet.fault(error.message, line) from error
        if subjects.setdefault(name, changes) != changes:
            raise sheet.fault(f"{name!r} is also on line {first_line[name]}, with other values.", line)
        first_line.setdefault(name, line)
    return Roster(subjects, [name for name in sheet.header if name not in ("", "subject", *_FIELDS)])


def _entry(cells: dict[str, str], order: days.Order | None) -> tuple[str, Changes]:
    if failed := next(filter(_SPREADSHEET_ERROR.fullmatch, cells.values()), None):
        raise UsageError("bad_roster", f"{failed} is a spreadsheet's error, not a value.")
    if not cells["subject"]:
        raise UsageError("bad_roster", "the subject is empty. Fill it in, or delete the row.")
    if not any(map(str.isalnum, cells["subject"])):
        raise UsageError("bad_roster", f"{cells['subject']!r} is not a name. Delete the row.")
    values = {field: _value(field, cell, order) for field, cell in cells.items() if field != "subject"}
    details.stored(cast(Changes, values))
    return names.clean(cells["subject"]), cast(Changes, values)


def _value(field: str, cell: str, order: days.Order | None) -> Any:
    if field == "groups":
        return details.stored_groups(filter(str.strip, details.GROUP_SEPARATORS.split(cell)))
    if field in _DAYS:
        return None if cell.lower() in _NO_DAY else days.read(cell, order)
    if field == "suspended":
        return _FLAGS.get(cell.lower(), cell)
    if field == "consent" and _FLAGS.get(cell.lower()) is False:
        return None
    return cell or None

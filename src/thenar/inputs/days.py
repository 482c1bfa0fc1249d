"""Days as spreadsheets write them. One that could be either of two is never guessed."""

import contextlib
import re
from collections.abc import Iterable
from datetime import date
from typing import Literal, TypeAlias

from thenar.errors import UsageError

Order: TypeAlias = Literal["day-first", "month-first"]

_MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_TIME = re.compile(r"(?:,? |T)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?$", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY_THEN_NAME = re.compile(r"(?P<day>\d\d?)[-. ]+(?P<month>[a-z]{3,9})[-., ]+(?P<year>\d{4}|\d\d)")
_NAME_THEN_DAY = re.compile(r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})")
_CENTURY = 2000


def order_of(cells: Iterable[str]) -> Order | None:
    """What a file's own days show: 31/12/2030 can only have its day first. Dots are never month first."""
    shown = set[Order]()
    for found in filter(None, (_YEAR_LAST.fullmatch(_bare(cell)) for cell in cells)):
        if len(found[4]) == 4 and (int(found[1]) > len(_MONTHS) or found[2] == "."):
            shown.add("day-first")
        if len(found[4]) == 4 and int(found[3]) > len(_MONTHS):
            shown.add("month-first")
    return shown.pop() if len(shown) == 1 else None


def read(cell: str, order: Order | None) -> date:
    text = _bare(cell)
    with contextlib.suppress(ValueError):
        if found := _YEAR_FIRST.fullmatch(text):
            return date(*(int(part) for part in found.groups() if part and part.isdecimal()))
        if found := _DAY_THEN_NAME.fullmatch(text) or _NAME_THEN_DAY.fullmatch(text):
            (month,) = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(found["month"]))
            return date(_year(found["year"]), month, int(found["day"]))
        if found := _YEAR_LAST.fullmatch(text):
            day, month = int(found[1]), int(found[3])
            if order is None and (day != month or len(found[4]) < 4):
                raise UsageError(
                    "unclear_date",
                    f"{cell!r} can be read in more than one way. Write days as 2030-12-31, "
                    "or say which comes first (--dates day-first or month-first).",
                )
            return date(_year(found[4]), *((day, month) if order == "month-first" else (month, day)))
    raise UsageError(
        "bad_date", f"{cell!r} is not a day{f' in {order} order' * bool(order)}. Write it as 2030-12-31."
    )


def _bare(cell: str) -> str:
    return _TIME.sub("", cell).lower()


def _year(digits: str) -> int:
    return int(digits) + _CENTURY * (len(digits) == 2)

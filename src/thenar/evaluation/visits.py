"""The order of visits, which people label with numbers, words or dates."""

import re
from collections.abc import Collection
from datetime import date, datetime

from dateutil import parser

_WIDEST_NUMBER = 20
_ONLY_DIGITS = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)\.?")
_YEAR_LAST = re.compile(r"(?<!\w)(\d\d?|[^\W\d]+)[-/., ]+(de )?(\d\d?|[^\W\d]+)[-/., ]+(de )?(\d\d|\d{4})\b")
_YEAR_OR_TWO_NUMBERS = re.compile(r"\d{4}|\d+\D+\d+")
_FIELD_ORDERS = ("dmy", "mdy", "ymd")
_UNLIKE_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 1))
_CENTURY_TURNS = 69  # as in POSIX: 68 is 2068, and 69 is 1969


def orders(visits: Collection[str]) -> list[dict[str, int]]:
    """Each visit's place in time, under every reading that fits all of them.

    01/02/2024 has two readings, unless another visit is on 31/01/2024. Dates that nobody could read have none.
    """
    found = []
    for fields in _FIELD_ORDERS:
        times = {visit: time for visit in visits if (time := _time(visit, fields))}
        if len(times) == len(visits):
            places = {time: place for place, time in enumerate(sorted(set(times.values())))}
            found.append({visit: places[time] for visit, time in times.items()})
    if found or any(map(is_dated_backwards, visits)):
        return found
    return [{visit: place for place, visit in enumerate(sorted(visits, key=by_numbers))}]


def is_dated_backwards(visit: str) -> bool:
    """Whether it holds a date that would sort by its day or month."""
    found = _YEAR_LAST.search(visit)
    if not found or re.search(r"\d{4}", visit[: found.start()]):
        return False
    return len(found[5]) == 4 or bool(_ONLY_DIGITS.search(visit) or _time(visit, "dmy"))


def by_numbers(visit: str) -> tuple[str, str]:
    """Numbers count by their value, so that day 9 comes before day 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(_WIDEST_NUMBER), visit), visit


def _time(visit: str, fields: str) -> datetime | None:
    """When it was, if it names at least a year and a month."""
    try:
        if found := _ONLY_DIGITS.match(visit):
            visit = f"{_day(found, fields)}{visit[found.end() :]}"
        elif re.search(r"\d{5}", visit) or not _YEAR_OR_TWO_NUMBERS.search(visit):  # 240131 sorts as it is.
            return None
        first, second = (parser.parse(visit, default=day, ignoretz=True) for day in _UNLIKE_DEFAULTS)
    except (ValueError, OverflowError):
        return None
    return first if first == second else None


def _day(found: re.Match[str], fields: str) -> date:
    """Here, because the parser would swap day and month for each date by itself."""
    digits = dict(zip(fields, found.group(1, 3, 4), strict=True))
    if len(digits["y"]) == 1 or (found[2] == "." and fields != "dmy"):
        raise ValueError("A year has two digits or four, and where dots are used the day comes first.")
    year = int(digits["y"])
    year += 0 if year >= 100 else 1900 if year >= _CENTURY_TURNS else 2000
    return date(year, int(digits["m"]), int(digits["d"]))

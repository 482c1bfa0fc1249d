"""Weekly opening hours. They follow the clock on the wall, so daylight saving moves them with it."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from thenar.errors import UsageError

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60
_WEEK_MINUTES = len(_DAYS) * _DAY_MINUTES
_SHORTEST_DAY_NAME = 2
_LONGEST_TEXT = 100
_DASH = re.compile(r" ?[-\u2010-\u2015] ?")
_HOURS = re.compile(r"(?:([a-z, -]+) )?(\d\d?):([0-5]\d)-(\d\d?):([0-5]\d)", re.ASCII)


@dataclass(frozen=True)
class Hours:
    """One span on some days of the week. A span that passes midnight belongs to the day on which it begins."""

    days: frozenset[int]
    opens: int
    """In minutes after midnight."""
    minutes: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Such as `Mon-Fri 06:00-22:00` or `Fri,Sat 22:00-02:00`. Without days it means every day."""
        try:
            if len(text) > _LONGEST_TEXT or not (
                found := _HOURS.fullmatch(_DASH.sub("-", tidy(text).lower()))
            ):
                raise ValueError
            opens, closes = (60 * int(found[hour]) + int(found[hour + 1]) for hour in (2, 4))
            if opens >= _DAY_MINUTES or closes > _DAY_MINUTES or opens == closes:
                raise ValueError
            days = _days(found[1] or "daily")
        except ValueError:
            raise UsageError(
                "bad_hours",
                f"Cannot read the hours {text[:_LONGEST_TEXT]!r}. Write them as Mon-Fri 06:00-22:00, "
                "Fri,Sat 22:00-02:00 or Sun 00:00-24:00.",
            ) from None
        return cls(days, opens, (closes - opens) % _DAY_MINUTES or _DAY_MINUTES)

    def __contains__(self, moment: datetime) -> bool:
        """The opening minute is inside, and the closing one is not."""
        minute = moment.weekday() * _DAY_MINUTES + moment.hour * 60 + moment.minute
        return any(
            (minute - day * _DAY_MINUTES - self.opens) % _WEEK_MINUTES < self.minutes for day in self.days
        )


def tidy(text: str) -> str:
    return " ".join(text.split())


def _days(text: str) -> frozenset[int]:
    days = set[int]()
    for span in ("mon-sun" if text == "daily" else text).split(","):
        first, dash, last = span.strip().partition("-")
        start, end = _day(first), _day(last if dash else first)
        days.update((start + step) % len(_DAYS) for step in range((end - start) % len(_DAYS) + 1))
    return frozenset(days)


def _day(name: str) -> int:
    (day,) = (n for n, full in enumerate(_DAYS) if len(name) >= _SHORTEST_DAY_NAME and full.startswith(name))
    return day

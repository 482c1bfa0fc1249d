"""What is sealed into a subject's row: their rights, and how they came to be enrolled."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Self, TypedDict

from thenar.errors import UsageError
from thenar.storage import names

FIRST_YEAR, LAST_YEAR = 1970, 2999
MAX_GROUPS = 50
GROUP_SEPARATORS = re.compile(r"[,;|\r\n]")
_CARD = re.compile(r"[0-9A-Za-z]([0-9A-Za-z:-]{0,38}[0-9A-Za-z])?")
_NO_END_YEAR = 9999
"""What other systems write for a membership without an end."""


class Changes(TypedDict, total=False):
    """What staff may set. A field that is left out stays as it is, and None clears one."""

    groups: Iterable[str]
    valid_from: date | None
    valid_until: date | None
    card: str | None
    suspended: bool
    consent: str | None


@dataclass(frozen=True)
class Details:
    """The defaults are those of a row with nothing sealed into it. Times are in seconds since 1970."""

    groups: tuple[str, ...] = ()
    valid_from: str | None = None
    card: str | None = None
    suspended: bool = False
    changed: float = 0
    """When staff last changed any of this, so that a restore can tell which is newer."""
    consent: str | None = None
    consented: float = 0
    enrolled_by: str | None = None
    handless: bool = False
    """Whether having no sample is as it should be, and not damage."""
    former_names: tuple[str, ...] = ()
    """The `subjects.digest` of the row under each."""
    sample_digests: tuple[str, ...] = ()
    """For each sample that was renamed, the digests that it has had, parted by spaces."""

    def digests_of(self, sample: str) -> list[str]:
        """All that a backup may know the sample with this digest by."""
        return sorted({sample}.union(*(each.split() for each in self.sample_digests if sample in each)))

    def with_past_of(self, other: Self, name: str) -> Self:
        """These details, for the person who is `other` too. `name` is the `subjects.digest` of that row."""
        return replace(
            self,
            former_names=tuple(dict.fromkeys((*self.former_names, *other.former_names, name))),
            sample_digests=tuple(dict.fromkeys((*self.sample_digests, *other.sample_digests))),
        )

    def narrowed_by(self, other: Self) -> Self:
        """These details of a backup, less whatever has been taken away in `other` since."""
        if other.changed <= self.changed:
            return self
        narrowed = replace(
            self,
            groups=among(self.groups, other.groups),
            valid_from=max(self.valid_from or "", other.valid_from or "") or None,
            suspended=self.suspended or other.suspended,
            card=other.card,
            consent=other.consent,
            consented=other.consented,
        )
        return self if narrowed == self else replace(narrowed, changed=other.changed)

    def to_bytes(self) -> bytes:
        stated = {name: value for name, value in vars(self).items() if value}
        return json.dumps(stated).encode() if stated else b""

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        stated: dict[str, Any] = json.loads(content or b"{}")
        stated |= {name: tuple(value) for name, value in stated.items() if isinstance(value, list)}
        return cls(**stated)


def stored(changes: Changes) -> dict[str, Any]:
    """Each value checked, and in the form in which it is kept."""
    checks: dict[str, Any] = {
        "groups": stored_groups,
        "valid_from": stored_day,
        "valid_until": stored_day,
        "card": _stored_card,
        "suspended": _stored_flag,
        "consent": stored_consent,
    }
    if unknown := changes.keys() - checks.keys():
        raise UsageError("usage", f"A subject has no {min(unknown)}. Choose from {', '.join(checks)}.")
    return {field: checks[field](value) for field, value in changes.items()}


def stored_day(day: date | None) -> str | None:
    if day is None:
        return None
    if not isinstance(day, date):
        raise UsageError("bad_date", f"A day is a date, not {type(day).__name__}.")
    if not FIRST_YEAR <= day.year <= LAST_YEAR and day.year != _NO_END_YEAR:
        raise UsageError("bad_date", f"The year {day.year} cannot be meant. Write it in full, such as 2030.")
    return day.isoformat()[:10]


def stored_groups(groups: Iterable[str]) -> tuple[str, ...]:
    """In order, and each once. Case and accents do not tell groups apart."""
    found = {names.folded(group): group for group in map(names.clean, listed(groups))}
    if len(found) > MAX_GROUPS or any(map(GROUP_SEPARATORS.search, found)):
        raise UsageError("bad_group", f"Give at most {MAX_GROUPS} groups, with no , ; or | inside a name.")
    return tuple(found[key] for key in sorted(found))


def stored_consent(consent: str | None) -> str | None:
    try:
        return None if consent is None else names.printable(consent)
    except UsageError:
        raise UsageError(
            "bad_consent", f"Say how consent was given in one line of up to {names.MAX_LENGTH} characters."
        ) from None


def listed(texts: Iterable[str]) -> Iterable[str]:
    """One text is a list of one, and not of its letters."""
    return [texts] if isinstance(texts, str) else texts


def among(groups: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """The groups that are in both."""
    wanted = set(map(names.folded, others))
    return tuple(group for group in groups if names.folded(group) in wanted)


def _stored_card(card: str | None) -> str | None:
    """Text, because leading zeros may count."""
    if card is not None and not (isinstance(card, str) and _CARD.fullmatch(card)):
        raise UsageError("bad_card", f"A card number is text of up to 40 digits or letters, not {card!r}.")
    return card


def _stored_flag(flag: bool) -> bool:
    if not isinstance(flag, bool):
        raise UsageError("usage", f"Suspended is true or false, not {flag!r}.")
    return flag

"""What may name a subject, a door, a group or an API key."""

import hashlib
import re
import unicodedata

from thenar.errors import UsageError

MAX_LENGTH = 200
# Control characters, line breaks, undecodable bytes, and marks that reorder the text around them.
_HIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BLANK_ENDS = re.compile(r"^[\s\ufeff\u200b]*(.*[^\s\ufeff\u200b])?", re.DOTALL)
_ACCENTS = re.compile(r"[\u0300-\u036f]")
# Letters and marks that Unicode does not take apart, as people type them on a keyboard that lacks them.
_AS_TYPED = str.maketrans(
    dict(zip("øłđðħ\u0131", "olddhi", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th", "\xa0": " "}
    | dict.fromkeys("\u2018\u2019\u02bc\xb4`", "'")
    | dict.fromkeys("\u2010\u2011\u2013", "-")
)


def clean(name: str) -> str:
    """The one spelling of a name: accents composed, and no blanks around it."""
    name = printable(name)
    if name in (".", ".."):  # No URL can hold these as a part of its path.
        raise UsageError("bad_name", "A name cannot be only one or two dots.")
    return name


def printable(name: str) -> str:
    """Like `clean`, for text that may be only part of a name."""
    if not isinstance(name, str):
        raise UsageError("bad_name", f"A name is text, not {type(name).__name__}.")
    trimmed = _BLANK_ENDS.findall(name)[0]
    # Checked first, because normalising a very long run of accents is slow.
    name = unicodedata.normalize("NFC", trimmed) if len(trimmed) <= 4 * MAX_LENGTH else trimmed
    if not 0 < len(name) <= MAX_LENGTH:
        raise UsageError("bad_name", f"A name has from 1 to {MAX_LENGTH} characters.")
    if found := _HIDDEN.search(name):
        raise UsageError("bad_name", f"A name must be printable text, but this one holds {found[0]!a}.")
    return name


def digest(name: str) -> str:
    """Recognises a name that is no longer kept."""
    return hashlib.sha256(name.encode()).hexdigest()


def folded(name: str) -> str:
    """The form in which names are sorted and searched: without case or accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", name.casefold()))
    return unicodedata.normalize("NFC", bare.translate(_AS_TYPED))

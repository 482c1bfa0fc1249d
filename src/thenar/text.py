"""Values as text for other programs to read."""

import re
from datetime import date

_FORMULA = r"[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20]"
_AT_THE_START = re.compile(rf"\s|{_FORMULA}")
_AFTER_A_SEMICOLON = re.compile(rf";(?={_FORMULA})")


def without_formulas(cell: str, prefix: str = "'") -> str:
    """A cell of which no spreadsheet runs any part. A European one splits at a semicolon, even inside quotes."""
    return (prefix if _AT_THE_START.match(cell) else "") + _AFTER_A_SEMICOLON.sub(";'", cell)


def for_json(value: object) -> str:
    """What JSON has no type for."""
    return value.isoformat() if isinstance(value, date) else str(value)

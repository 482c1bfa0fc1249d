"""A gallery's time zone. Its days, and the times that it shows, are the same from every machine."""

import contextlib
import logging
import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from thenar.errors import UsageError

_ONLY_HERE = re.compile("localtime|posix|right/|Factory")
"""Files that some systems keep among the zones, and that other machines and browsers do not know."""

_log = logging.getLogger(__name__)


def named(name: str) -> ZoneInfo:
    with contextlib.suppress(KeyError, ValueError, TypeError, OSError):
        if not _ONLY_HERE.match(name):
            return ZoneInfo(name)
    raise UsageError("unknown_zone", f"There is no time zone {name!r}. Write one such as Europe/Berlin.")


def of_this_machine() -> str:
    """The zone that a new gallery starts with."""
    import tzlocal

    offset = timedelta(seconds=time.localtime().tm_gmtoff)
    with contextlib.suppress(KeyError, UsageError):
        zone = named(tzlocal.get_localzone_name())
        # A rule in TZ, such as CET-1, has no name, and is passed over for the system's.
        if datetime.now(zone).utcoffset() == offset:
            return zone.key
    fixed = f"Etc/GMT{-round(offset / timedelta(hours=1)):+d}" if offset else "UTC"
    _log.warning("This machine's time zone has no name, so the gallery takes %s. See `thenar zone`.", fixed)
    return fixed

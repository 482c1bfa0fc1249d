"""Make what was written survive a power cut."""

import contextlib
import os
import sys
from pathlib import Path
from typing import IO


def sync_file(file: IO[bytes]) -> None:
    file.flush()
    _sync(file.fileno())


def sync_folder(folder: Path) -> None:
    """For a new file's name. Only POSIX systems can be asked to."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            _sync(handle)
        finally:
            os.close(handle)


def _sync(handle: int) -> None:
    os.fsync(handle)
    if sys.platform == "darwin":
        import fcntl

        # There `fsync` leaves the data in the drive's own cache. Some network file systems can do no more.
        with contextlib.suppress(OSError):
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)

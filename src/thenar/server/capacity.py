"""How much the service takes on. It needs no extra, so that `thenar serve --help` can show the defaults."""

from dataclasses import dataclass

MEGABYTE = 2**20


@dataclass(frozen=True)
class Capacity:
    upload_bytes: int = 64 * MEGABYTE
    """One request's body. An A4 scan at 600 dpi is 35 MB uncompressed."""
    upload_seconds: float = 30
    pixels: int = 120_000_000
    """All of one request's images together, once decoded: three such scans."""
    requests: int = 128
    """Being read, waiting or running."""
    queue_seconds: float = 10
    """Work that has waited this long for a thread is refused: whoever showed the hand has gone."""

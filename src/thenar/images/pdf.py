"""A scan saved as PDF.

PDFium runs in a process of its own, with limits on time and memory. It cannot be shared between threads, and
no header tells how much work a page is: a small file can ask for millions of shapes.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from thenar.errors import UnusableImage
from thenar.images import stripping
from thenar.images.stored import Stored

_SECONDS = 20
_PIXELS_PER_SECOND = 2_000_000
"""What a slow machine draws. A larger page gets that much more time."""
_BYTES = 512 << 20
_BYTES_PER_PIXEL = 16


def read(data: bytes) -> Stored:
    page = json.loads(_run("measure", data))
    if "refusal" in page:
        raise UnusableImage("not_an_image", page["refusal"])
    height, width, held = page["height"], page["width"], page["held"]

    def decode() -> NDArray[np.uint8]:
        drawn = _run("draw", data, max(held, height * width))
        return np.frombuffer(bytearray(drawn), np.uint8).reshape(height, width, -1)

    embedded = (lambda: stripping.jpeg(_run("extract", data))) if page["one_jpeg"] else None
    padding = max(0, held - height * width)
    return Stored(height, width, decode, (page["dpi"],) * 2, padding=padding, embedded=embedded)


def _run(task: str, data: bytes, pixels: int = 0) -> bytes:
    memory = _BYTES + 2 * len(data) + _BYTES_PER_PIXEL * pixels
    command = [sys.executable, "-P", str(Path(__file__).with_name("pdf_page.py")), task, str(memory)]
    seconds = _SECONDS + pixels / _PIXELS_PER_SECOND
    try:
        return subprocess.run(command, input=data, capture_output=True, timeout=seconds, check=True).stdout
    except subprocess.SubprocessError as error:
        raise UnusableImage(
            "damaged_image", "The PDF is truncated or damaged, or holds far more than a scan."
        ) from error

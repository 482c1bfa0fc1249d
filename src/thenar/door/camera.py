"""Frames with their times, from a video file or from a camera that may drop, freeze and come back."""

import contextlib
import itertools
import logging
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, cast

import cv2
import numpy as np

from thenar.errors import ThenarError, UsageError
from thenar.images import Pixels, Sample
from thenar.inputs.camera import frames as pictures_of

Frames: TypeAlias = Generator[tuple[float, Pixels | None], None, None]
"""Seconds, and the picture then. None stands for a camera that gives none."""

LONGEST_SIDE = 1280  # pixels
USUAL_RATE = 30  # frames a second, for a file that states none
NETWORK_MILLISECONDS = 5000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Patience:
    """In seconds."""

    silent: float = 1.0
    """With no picture for so long, the door says so."""
    frozen: float = 8.0
    """With no new picture for so long, the camera is opened afresh."""
    reopen: float = 1.0
    """Between tries, for a camera that fails outright."""
    repeat: float = 0.25
    """The same picture is passed on no more often. A compressed stream repeats one while nothing moves."""


def is_recording(source: str) -> bool:
    return not source.isdecimal() and Path(source).is_file()


def frames(source: str) -> Frames:
    """From a camera's number, a device file, a video file or an RTSP address."""
    if is_recording(source):
        return _recorded(Path(source))
    if source.startswith(("rtsp://", "rtsps://")):
        return watched(lambda: _streamed(source))
    if source.isdecimal() or source.startswith("/dev/"):
        return watched(lambda: pictures_of(int(source) if source.isdecimal() else Path(source)))
    raise UsageError(
        "no_camera", "The camera must be a number, a file in /dev, a video file or an RTSP address."
    )


def sample_of(pixels: Pixels, *, mirrored: bool = False) -> Sample:
    """The right way round, and no larger than a door needs."""
    picture: cv2.typing.MatLike = cv2.flip(pixels, 1) if mirrored else pixels
    if (scale := LONGEST_SIDE / max(pixels.shape)) < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return Sample(cast(Pixels, picture))


def watched(opened: Callable[[], Iterator[Pixels]], patience: Patience | None = None) -> Frames:
    """The newest frame each time, for ever. A driver may hang in a read, so each opening has a thread of its own."""
    patience = patience or Patience()
    last, changed, passed = None, 0.0, 0.0
    while True:
        newest, abandoned = queue.Queue[Pixels](1), threading.Event()
        reader = threading.Thread(target=_read, args=(opened, newest, abandoned), daemon=True)
        reader.start()
        fresh = time.monotonic()
        try:
            while (reader.is_alive() or not newest.empty()) and time.monotonic() - fresh < patience.frozen:
                try:
                    pixels = newest.get(timeout=patience.silent)
                except queue.Empty:
                    yield time.monotonic(), None
                    continue
                now = time.monotonic()
                if last is None or not np.array_equal(last, pixels):
                    yield now, pixels
                    last = pixels
                    fresh = changed = passed = time.monotonic()
                elif now - passed >= patience.repeat:
                    passed = now
                    yield now, pixels if now - changed < patience.frozen else None
        finally:
            abandoned.set()
            reader.join(patience.silent)
        yield time.monotonic(), None
        time.sleep(patience.reopen)


def _read(
    opened: Callable[[], Iterator[Pixels]], newest: queue.Queue[Pixels], abandoned: threading.Event
) -> None:
    try:
        for pixels in opened():
            if abandoned.is_set():
                return
            with contextlib.suppress(queue.Empty):
                newest.get_nowait()
            newest.put(pixels)
    except (ThenarError, cv2.error) as error:
        _log.debug("The camera failed. %s", error)


def _recorded(file: Path) -> Frames:
    video = cv2.VideoCapture(str(file.absolute()))
    rate = video.get(cv2.CAP_PROP_FPS)
    video.release()
    with contextlib.closing(pictures_of(file)) as pictures:
        yield from zip(itertools.count(0.0, 1 / (rate if rate > 0 else USUAL_RATE)), pictures)


def _streamed(address: str) -> Iterator[Pixels]:
    timeouts = cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, NETWORK_MILLISECONDS, cv2.CAP_PROP_READ_TIMEOUT_MSEC
    stream = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*timeouts, NETWORK_MILLISECONDS])
    try:
        while (read := stream.read())[0]:
            yield np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), np.uint8)
    finally:
        stream.release()

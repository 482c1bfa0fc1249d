"""Take a sample, or a stream of frames, from a camera through OpenCV."""

import contextlib
import itertools
import math
import time
from collections.abc import Generator, Iterator
from pathlib import Path

import cv2
import numpy as np

from thenar.errors import ThenarError
from thenar.images import Pixels, Sample, load

BURST_FRAMES = 30  # about a second, in which the exposure also settles
BURST_SECONDS = 2.0  # from the first frame, for a camera that is slower than that
SLOW_RATE = 15  # frames a second; USB 2 carries about 5 raw frames of CAMERA_SIZE
DEEP_GREY = (b"Y16 ", b"Y12 ", b"Y10 ", b"Y1\0\x10")  # as cameras name it, and as FFmpeg does
CAMERA_SIZE = (1920, 1080)  # pixels asked for; a camera answers with the nearest that it has
JUDGING_SIDE = 640  # pixels
CLIPPED = 0.98  # of white
GLARE_SIDE = 7  # pixels around a clipped one that do not count
DARK_OFFSET = 0.2  # of white; it keeps noise in the dark from counting as detail
DETAIL_SIGMAS = (1, 2)  # pixels


def photograph(camera: int | Path = 0, *, mirrored: bool = False) -> Sample:
    """The best frame of a short burst from a camera's number, its device file or a video file.

    `mirrored` says that the camera flips its picture, which is then flipped back.
    """
    with contextlib.closing(frames(camera)) as stream:
        best, white = next(stream), 0.0
        is_recording = isinstance(camera, Path) and camera.is_file()
        for frame in _burst(stream, math.inf if is_recording else BURST_SECONDS):
            # One white for both, or the noise of a dark 16-bit frame would be stretched into detail.
            white = max(white, Sample(best).white, Sample(frame).white)
            best = frame if _detail(frame, white) > _detail(best, white) else best
    return load(best[:, ::-1] if mirrored else best)


def frames(camera: int | Path) -> Generator[Pixels, None, None]:
    """At least one frame, and more until the camera or video ends: RGB, or grey if it has over 8 bits."""
    stream = _open(camera)
    try:
        deep = _set_up(stream)
        size = int(stream.get(cv2.CAP_PROP_FRAME_HEIGHT)), int(stream.get(cv2.CAP_PROP_FRAME_WIDTH))
        delivered, frame = stream.read()
        if not delivered:
            raise ThenarError(
                "no_camera",
                f"The camera {camera} gives no picture. Check that it is plugged in, that you may use it, "
                "and that no other program is using it.",
            )
        while delivered:
            if deep:  # Some releases of OpenCV hand over the driver's bytes as one row.
                yield frame.reshape(-1).view(np.uint16)[: math.prod(size)].reshape(size)
            else:
                yield np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
            delivered, frame = stream.read()
    finally:
        stream.release()


def _open(camera: int | Path) -> cv2.VideoCapture:
    if not isinstance(camera, Path):
        return cv2.VideoCapture(camera)
    # OpenCV would take any other text for a network address or a pipeline to run.
    if not camera.exists():
        raise ThenarError("no_camera", f"There is no camera or video file {camera}.")
    # Left to choose, it may open a device through FFmpeg, which takes no settings.
    return cv2.VideoCapture(str(camera.absolute()), cv2.CAP_V4L2 if camera.is_char_device() else cv2.CAP_ANY)


def _set_up(stream: cv2.VideoCapture) -> bool:
    """Ask for large frames, raw unless that is slow. Says whether they come as 16-bit grey."""
    _ask_for_size(stream)
    codes = (int(stream.get(name)) for name in (cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_CODEC_PIXEL_FORMAT))
    if any((code % 2**32).to_bytes(4, "little") in DEEP_GREY for code in codes):
        return stream.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    if 0 < stream.get(cv2.CAP_PROP_FPS) < SLOW_RATE:
        stream.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        _ask_for_size(stream)  # Each format has its own sizes and rates.
        stream.set(cv2.CAP_PROP_FPS, 2 * SLOW_RATE)
    return False


def _ask_for_size(stream: cv2.VideoCapture) -> None:
    stream.set(cv2.CAP_PROP_FRAME_WIDTH, CAMERA_SIZE[0])
    stream.set(cv2.CAP_PROP_FRAME_HEIGHT, CAMERA_SIZE[1])


def _burst(stream: Iterator[Pixels], seconds: float) -> Iterator[Pixels]:
    """The frames of a burst that follow its first."""
    end = time.monotonic() + seconds
    for frame in itertools.islice(stream, BURST_FRAMES - 1):
        yield frame
        if time.monotonic() >= end:
            return


def _detail(frame: Pixels, white: float) -> float:
    """How much fine contrast a frame holds. Blur, darkness and glare all lower it."""
    scale = min(1, JUDGING_SIDE / max(frame.shape))
    small = (
        cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32) / white
    )
    # On a log scale mere brightness counts for nothing.
    level = np.log(small + DARK_OFFSET)
    fine, coarse = (cv2.GaussianBlur(level, (0, 0), sigma) for sigma in DETAIL_SIGMAS)
    glare = cv2.dilate(small, np.ones((GLARE_SIDE, GLARE_SIDE), np.uint8)) >= CLIPPED
    return float(np.mean(np.abs(fine - coarse) * ~glare))

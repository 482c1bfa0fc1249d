"""Take a sample from a flatbed scanner, through SANE's `scanimage`, or from a camera, through OpenCV."""

import contextlib
import itertools
import math
import re
import subprocess
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from thenar.errors import ThenarError, UsageError
from thenar.images import Pixels, Sample, load

# Ridges need 500 dpi on fingers and show at 300 on the coarser sole; creases need far less.
SCAN_DPI = {"hand": 500, "finger": 500, "foot": 300, "palm-crop": 150}
SCANNER_TIMEOUT = 180  # seconds, enough for a cold lamp and a slow pass
GREY_MODE = re.compile(r"(true |8.?bit )?gr[ae]y(scale)?", re.IGNORECASE)
COLOUR_MODE = re.compile(r"(24.?bit )?colou?r(\[fast\])?", re.IGNORECASE)
FLATBED = re.compile(r"flatbed|document table", re.IGNORECASE)
UNCOMPRESSED = re.compile(r"none", re.IGNORECASE)

BURST_FRAMES = 30  # about a second, in which the exposure also settles
BURST_SECONDS = 2.0  # from the first frame, for a camera that is slower than that
SLOW_RATE = 15  # frames a second; USB 2 carries about 5 raw frames of CAMERA_SIZE
DEEP_GREY = (b"Y16 ", b"Y12 ", b"Y10 ", b"Y1\0\x10")  # as cameras name it, and as FFmpeg does
CAMERA_SIZE = (1920, 1080)  # pixels asked for; a camera answers with the nearest that it has
JUDGING_SIDE = 640  # pixels
CLIPPED = 0.98  # of white


def scan(trait: str = "hand", device: str | None = None, dpi: float | None = None) -> Sample:
    """The whole glass in grey, at the lowest offered resolution that reaches `dpi` or the trait's need."""
    if trait not in SCAN_DPI:
        raise UsageError("bad_trait", f"A scanner can capture {', '.join(SCAN_DPI)}, but not {trait!r}.")
    if dpi is not None and not 0 < dpi < math.inf:
        raise UsageError("bad_dpi", f"A scanner cannot work at {dpi} dpi.")
    settings = [f"--device-name={device}"] if device else []
    settings += glass_and_mode(_options(settings))
    # What a scanner offers depends on those settings, so ask again with them made.
    settings += resolution_and_area(_options(settings), dpi or SCAN_DPI[trait])
    sample = load(_scanimage([*settings, "--format=tiff"]))
    if sample.pixels.ndim == 2:
        return sample
    return load(cv2.cvtColor(sample.pixels, cv2.COLOR_RGB2GRAY), sample.dpi)


def _options(settings: list[str]) -> dict[str, str]:
    return parse_options(_scanimage([*settings, "--format=tiff", "--all-options"]).decode(errors="replace"))


def parse_options(listing: str) -> dict[str, str]:
    """The values on offer for each option that can be set, from `scanimage --all-options`."""
    # A value may hold brackets itself, as in Brother's `[24bit Color[Fast]]`.
    lines = re.findall(r"^ {4}(-[\w-]+) (.+?) (\[.*\])$", listing, re.MULTILINE)
    return {name: offer for name, offer, state in lines if not re.search("inactive|read-only", state)}


def glass_and_mode(options: dict[str, str]) -> list[str]:
    """Arguments for the glass, from its corner, in grey or else colour. Drivers name these differently."""
    settings = _choice(options, "--source", FLATBED) + _choice(options, "--mode", GREY_MODE, COLOUR_MODE)
    return settings + _extremes(options, ("-l", "-t"), min)


def resolution_and_area(options: dict[str, str], wanted_dpi: float) -> list[str]:
    """Arguments for 8 bits without loss, a resolution on offer, and the whole glass."""
    resolutions = _numbers(options.get("--resolution", ""))
    if not resolutions:
        raise ThenarError("not_a_scanner", "That device has no resolution to set. Name a flatbed scanner.")
    dpi = min((offer for offer in resolutions if offer >= wanted_dpi), default=max(resolutions))
    settings = [f"--resolution={dpi:g}", *_choice(options, "--compression", UNCOMPRESSED)]
    if 8 in _numbers(options.get("--depth", "")):
        settings.append("--depth=8")
    return settings + _extremes(options, ("-x", "-y"), max)


def _choice(options: dict[str, str], name: str, *wishes: re.Pattern[str]) -> list[str]:
    """The argument for the first wish that the driver offers, if any."""
    offered = options.get(name, "").split("|")
    return [f"{name}={value}" for wish in wishes for value in offered if wish.fullmatch(value)][:1]


def _extremes(
    options: dict[str, str], names: Iterable[str], pick: Callable[[list[float]], float]
) -> list[str]:
    offers = {name: _numbers(options.get(name, "")) for name in names}
    return [word for name, offer in offers.items() if offer for word in (name, f"{pick(offer):g}")]


def _numbers(offer: str) -> list[float]:
    """The values in a list such as `75|150|300dpi`, or a range such as `50..1200dpi (in steps of 25)`."""
    numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", offer)]
    if ".." not in offer:
        return numbers
    low, high, step = [*numbers, 1][:3]
    return [*np.arange(low, high, max(step, 1)).tolist(), high]


def _scanimage(arguments: list[str]) -> bytes:
    try:
        done = subprocess.run(
            ["scanimage", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SCANNER_TIMEOUT,
            check=False,
        )
    except FileNotFoundError as error:
        raise ThenarError(
            "no_sane", "Scanning needs SANE's scanimage. On Debian or Ubuntu: apt install sane-utils"
        ) from error
    except subprocess.TimeoutExpired as error:
        raise ThenarError(
            "scanner_failed",
            f"The scanner did not finish in {SCANNER_TIMEOUT} seconds. Switch it off and on.",
        ) from error
    if done.returncode or not done.stdout:  # After a failed read its status is now and then 0.
        raise _scanner_error(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return done.stdout


def _scanner_error(complaint: str) -> ThenarError:
    if "Device busy" in complaint:
        return ThenarError("scanner_busy", "The scanner is busy. Close any other program that uses it.")
    if "denied" in complaint:
        return ThenarError("scanner_denied", "You may not use the scanner. On Linux, join the group scanner.")
    if "no SANE devices" in complaint or "open of device" in complaint:
        return ThenarError(
            "no_scanner", f"No such scanner was found ({complaint}). `scanimage -L` lists those that are on."
        )
    return ThenarError("scanner_failed", f"The scan failed ({complaint}).")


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
    # On a log scale mere brightness counts for nothing; the offset keeps noise in the dark from counting.
    level = np.log(small + 0.2)
    band = np.abs(cv2.GaussianBlur(level, (0, 0), 1) - cv2.GaussianBlur(level, (0, 0), 2))
    glare = cv2.dilate(small, np.ones((7, 7), np.uint8)) >= CLIPPED
    return float(np.mean(band * ~glare))

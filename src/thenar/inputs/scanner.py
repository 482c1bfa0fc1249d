"""Take a sample from a flatbed scanner, through SANE's `scanimage`."""

import math
import re
import subprocess
from collections.abc import Callable, Iterable

import cv2
import numpy as np

from thenar.errors import ThenarError, UsageError
from thenar.images import Sample, load

# Ridges need 500 dpi on fingers and show at 300 on the coarser sole; creases need far less.
SCAN_DPI = {"hand": 500, "finger": 500, "foot": 300, "palm-crop": 150}
SCANNER_TIMEOUT = 180  # seconds, enough for a cold lamp and a slow pass
GREY_MODE = re.compile(r"(true |8.?bit )?gr[ae]y(scale)?", re.IGNORECASE)
COLOUR_MODE = re.compile(r"(24.?bit )?colou?r(\[fast\])?", re.IGNORECASE)
FLATBED = re.compile(r"flatbed|document table", re.IGNORECASE)
UNCOMPRESSED = re.compile(r"none", re.IGNORECASE)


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

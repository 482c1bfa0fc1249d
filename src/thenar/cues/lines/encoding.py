"""From a patch of skin to a line code.

The patch is whitened by its own spectrum, so that what it has plenty of (long parallel veins, a
sensor's stripes) counts for less than what is rare (forks, crossings, faint lines). Oriented band-pass
filters then describe each cell, and only their signs are kept.

The coarse grid, which finds the pose, holds every cell. The fine grid, which gives the similarity, leaves
out the cells that show one plain line. Once two strangers' main creases or veins are laid over each other,
those cells agree all along them, and by how much depends on the sensor and the crop. The rest do not.
"""

import functools
import math
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from thenar.cues.lines.settings import CELL, CHANNELS, REDUNDANCY, VISIBLE, Settings
from thenar.images import Floats, Mask

LineCode: TypeAlias = NDArray[np.uint16]
"""Flat: redundancy and doubt in 256ths, three corners, the coarse grid's cells, then the fine grid's."""

WHOLE_IMAGE = ((0, 0), (1, 0), (0, 1))

_BLACK = 0.015  # added before the logarithm, so that noise in shadows does not explode
_LIGHT_SIGMA = 14.0  # patch pixels; slower changes are lighting
_CONTRAST_SIGMA = 6.0  # patch pixels
_CONTRAST_FLOOR = 0.05  # of the mean energy
_SPECTRUM_SIGMA = 2.0  # frequency bins
_SPECTRUM_TILT = 1.5  # skin's amplitude spectrum falls about this steeply; flatten it before smoothing it
_BANDWIDTH = 0.45  # of a log-Gaussian band, in natural-log units
_HARMONICS = (1, 2, 3)
_MARGIN = 4  # fine cells mirrored around the patch, because the transform wraps round
_SLOPE_SIGMA = 1.2  # patch pixels
_COHERENCE_SIGMA = 0.8  # fine cells
_USUAL_COHERENCE = 0.5  # the mean over a sharp palm
_MIN_COVER = 0.8  # share of a cell that must be skin


def encode(
    pixels: Floats, mask: Mask, settings: Settings, doubt: float = 1, corners: ArrayLike = WHOLE_IMAGE
) -> LineCode:
    """Encode a grey patch of shape `settings.patch`, given where it shows skin.

    `doubt` is how many times more than usual such a patch agrees with a stranger's. `corners` are its top
    left, bottom left and top right, as (y, x) in shares of the image's height and width.
    """
    detail = enhance(pixels, mask)
    spectrum = _whitened_spectrum(detail)
    (coarse, coarse_skin), (fine, skin) = (_responses(spectrum, mask, settings, step) for step in (2, 1))
    signs, telling = fine > 0, skin
    if skin.any():
        coherence = _coherence(detail, settings.cells)
        # By rank, so that neither contrast nor focus changes how many cells are left.
        telling = skin & (coherence <= np.quantile(coherence[skin], 1 - settings.plain_share))
        # Lines are thin and dark, so some channels lean one way in everybody.
        signs = fine > np.median(fine[:, telling], axis=1)[:, None, None]
        doubt *= math.exp(settings.doubt_of_plainness * (coherence[skin].mean() - _USUAL_COHERENCE))
    header = [256 * _autocorrelation_energy(signs, skin), 256 * doubt, *(np.ravel(corners) + 1.5) * 2**14]
    words = [np.rint(header).clip(0, 2**16 - 1), _pack(coarse > 0, coarse_skin), _pack(signs, telling)]
    return np.concatenate(words).astype(np.uint16)


def redundancy(code: LineCode) -> float:
    """How many bits the code spends on one independent fact: about 2 for skin, far more for a regular pattern."""
    return int(code[REDUNDANCY]) / 256


def enhance(pixels: Floats, mask: Mask) -> Floats:
    """The lines alone: free of lighting and of local contrast, and zero off the skin."""
    skin = mask.astype(np.float32)
    detail = np.log(pixels + _BLACK)
    detail = (detail - _skin_mean(detail, skin, _LIGHT_SIGMA)) * skin
    energy = _skin_mean(detail * detail, skin, _CONTRAST_SIGMA)
    return np.asarray(detail / np.sqrt(energy + _CONTRAST_FLOOR * energy.mean() + 1e-12), np.float32)


def _skin_mean(values: Floats, skin: Floats, sigma: float) -> Floats:
    """A local mean that leaves the background out, so that the outline leaves no trace."""
    height, width = values.shape
    small = cv2.resize(
        cv2.merge([values * skin, skin]), (width // 2, height // 2), interpolation=cv2.INTER_AREA
    )
    total, weight = cv2.split(cv2.GaussianBlur(small, (0, 0), sigma / 2))
    return np.asarray(cv2.resize(total / (weight + 1e-6), (width, height)), np.float32)


def _whitened_spectrum(lines: Floats) -> NDArray[np.complex64]:
    # Shading runs on past the edge. A plain mirror would fold it into a line that everybody has.
    padded = np.pad(lines, round(_MARGIN * CELL), "reflect", reflect_type="odd")
    taper, tilt = _taper_and_tilt(*padded.shape)
    spectrum = np.fft.fftshift(
        cv2.dft(padded * taper, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]
    )
    spectrum *= tilt
    power = cv2.GaussianBlur(spectrum.real**2 + spectrum.imag**2, (0, 0), _SPECTRUM_SIGMA)
    return np.asarray(spectrum / np.sqrt(power + 1e-12), np.complex64)


@functools.cache
def _taper_and_tilt(height: int, width: int) -> tuple[Floats, Floats]:
    def fade(length: int) -> NDArray[np.float64]:
        inside = np.minimum(np.arange(length), np.arange(length)[::-1]) / (_MARGIN * CELL)
        return np.sin(np.minimum(inside, 1) * np.pi / 2) ** 2

    radius = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width))
    taper, tilt = np.outer(fade(height), fade(width)), np.fft.fftshift(radius) ** _SPECTRUM_TILT
    return taper.astype(np.float32), tilt.astype(np.float32)


def _coherence(detail: Floats, cells: tuple[int, int]) -> Floats:
    """Per fine cell, from the structure tensor: 1 on a plain line, and 0 where slopes run every way."""
    smooth = cv2.GaussianBlur(detail, (0, 0), _SLOPE_SIGMA)
    across, down = cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)
    products = cv2.merge([across * across, down * down, across * down])
    tensor = cv2.resize(products, cells[::-1], interpolation=cv2.INTER_AREA)
    sideways, upright, mixed = cv2.split(cv2.GaussianBlur(tensor, (0, 0), _COHERENCE_SIGMA))
    return np.asarray(np.hypot(sideways - upright, 2 * mixed) / (sideways + upright + 1e-9), np.float32)


def _responses(
    spectrum: NDArray[np.complex64], mask: Mask, settings: Settings, step: int
) -> tuple[Floats, Mask]:
    """Each channel's response, and the cells of skin, on the grid whose cells span `step` fine ones."""
    rows, columns = (cells // step for cells in settings.cells)
    margin = _MARGIN // step
    shape = rows + 2 * margin, columns + 2 * margin
    bins, filters = _filter_bank(spectrum.shape, shape, settings.wavelengths[step - 1 : step + 1])
    # Inverting only the low frequencies samples the responses on the grid directly.
    responses = np.fft.irfft2(filters * spectrum[bins], shape)[:, margin:-margin, margin:-margin]
    cover = cv2.resize(mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
    return np.asarray(responses, np.float32), cover >= _MIN_COVER


@functools.cache
def _filter_bank(
    source: tuple[int, int], grid: tuple[int, int], wavelengths: tuple[float, ...]
) -> tuple[tuple[NDArray[Any], NDArray[Any]], NDArray[np.complex64]]:
    """The bins of a centred spectrum that a grid can hold, and each channel's gain on them.

    A band's harmonics are orthogonal: 0 sees spots and lines, 1 edges, 2 a line's direction, 3 forks.
    """
    down = np.rint(np.fft.fftfreq(grid[0]) * grid[0]).astype(int)[:, None]
    across = np.arange(grid[1] // 2 + 1)[None, :]
    vertical, horizontal = down / source[0], across / source[1]
    radius, angle = np.hypot(vertical, horizontal) + 1e-9, np.arctan2(vertical, horizontal)
    angular = [np.ones_like(angle)] + [
        1j**n * wave(n * angle) for n in _HARMONICS for wave in (np.cos, np.sin)
    ]
    bands = [np.exp(-0.5 * (np.log(radius * wavelength) / _BANDWIDTH) ** 2) for wavelength in wavelengths]
    to_cell_centres = np.exp(1j * np.pi * (down / grid[0] - vertical + across / grid[1] - horizontal))
    filters = np.array(
        [band * harmonic * to_cell_centres for band in bands for harmonic in angular], np.complex64
    )
    return (down + source[0] // 2, across + source[1] // 2), filters


def _autocorrelation_energy(signs: Mask, visible: Mask) -> float:
    """Chance agreement with any other code varies in proportion to this."""
    centred = (signs.astype(np.float32) * 2 - 1) * visible
    power = (np.abs(np.fft.rfft2(centred)) ** 2).mean(axis=0)
    return float((power**2).mean() / power.mean() ** 2) if visible.any() else np.inf


def _pack(signs: Mask, visible: Mask) -> LineCode:
    weights = (1 << np.arange(CHANNELS, dtype=np.uint16))[:, None, None]
    return np.asarray(((signs * weights).sum(axis=0) | VISIBLE) * visible, np.uint16).ravel()

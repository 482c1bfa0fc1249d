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
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from thenar.cues.lines.settings import CELL, CHANNELS, REDUNDANCY, VISIBLE, Settings
from thenar.images import Floats, Mask
from thenar.images.sample import BLACK

LineCode: TypeAlias = NDArray[np.uint16]
"""Flat: redundancy and doubt in 256ths, three corners, the coarse grid's cells, then the fine grid's."""

WHOLE_IMAGE = ((0, 0), (1, 0), (0, 1))

_CONTRAST_SIGMA = 1.44  # in steps of four patch pixels
_CONTRAST_FLOOR = 0.05  # of the mean energy
_SMOOTHING_SIGMA = 1.2  # patch pixels; takes away what is finer than any band
_SAMPLES = 2  # along a fine cell, once the patch is smoothed
_SPECTRUM_SIGMA = 2.0  # frequency bins
_SPECTRUM_REACH = 6  # frequency bins that this smoothing reads to either side
_SPECTRUM_TILT = 1.5  # skin's amplitude spectrum falls about this steeply; flatten it before smoothing it
_BANDWIDTH = 0.45  # of a log-Gaussian band, in natural-log units
_HARMONICS = (1, 2, 3)
_MARGIN = 4  # fine cells mirrored around the patch, because the transform wraps round
_COHERENCE_SIGMA = 0.8  # fine cells
_DOUBT_OF_PATTERN = 1.4  # the power to which a code's excess of redundancy raises its doubt
_MIN_COVER = 0.8  # share of a cell that must be skin
_BITS = (1 << np.arange(CHANNELS, dtype=np.uint16))[:, None, None]

_Spectrum: TypeAlias = NDArray[np.complex64]


def encode(
    pixels: Floats, mask: Mask, settings: Settings, doubt: float = 1, corners: ArrayLike = WHOLE_IMAGE
) -> LineCode:
    """Encode a grey patch of shape `settings.patch`, given where it shows skin.

    `doubt` is how many times more than usual such a patch agrees with a stranger's. `corners` are its top
    left, bottom left and top right, as (y, x) in shares of the image's height and width.
    """
    detail = enhance(pixels, mask, settings)
    # A mirror would flatten every slope at the edge, and strangers would agree more there.
    smooth = _blurred(detail, _SMOOTHING_SIGMA * settings.cell / CELL, cv2.BORDER_REPLICATE)
    spectrum = _whitened_spectrum(_sampled(smooth, settings))
    coarse, fine = (_responses(spectrum, settings, step) for step in (2, 1))
    cover = _halved(_sampled(mask.astype(np.float32), settings))
    skin = cover >= _MIN_COVER
    signs, telling = fine > 0, skin
    if skin.any():
        coherence = _coherence(smooth, settings)
        on_skin = coherence[skin]
        # By rank, so that neither contrast nor focus changes how many cells are left.
        telling = skin & (coherence <= _quantile(on_skin, 1 - settings.plain_share))
        # Lines are thin and dark, so some channels lean one way in everybody.
        signs = fine > _quantile(fine.reshape(CHANNELS, -1).compress(telling.ravel(), 1), 0.5)[:, None, None]
        doubt *= math.exp(settings.doubt_of_plainness * (_mean(on_skin) - settings.usual_plainness))
    repeats = _autocorrelation_energy(signs, skin)
    # Striped light lines up between any two images, in a way that chance does not.
    doubt *= max(1, repeats / settings.most_redundancy) ** _DOUBT_OF_PATTERN
    header = [256 * repeats, 256 * doubt, *(np.ravel(corners) + 1.5) * 2**14]
    grids = _pack(coarse > 0, _halved(cover) >= _MIN_COVER), _pack(signs, telling)
    return np.concatenate([np.rint(header).clip(0, 2**16 - 1).astype(np.uint16), *grids])


def redundancy(code: LineCode) -> float:
    """How many bits the code spends on one independent fact: about 2 for skin, far more for a regular pattern."""
    return int(code[REDUNDANCY]) / 256


def enhance(pixels: Floats, mask: Mask, settings: Settings) -> Floats:
    """The lines alone: free of lighting and of local contrast, and zero off the skin."""

    def quartered(values: Floats) -> Floats:
        return _halved(values if settings.halved else _halved(values))

    skin = mask.astype(np.float32)
    cover = quartered(skin)

    def skin_mean(values: Floats, sigma: float) -> Floats:
        """Of values that are zero off the skin. It leaves the background out, so the outline leaves no trace."""
        return _blurred(quartered(values), sigma) / (_blurred(cover, sigma) + np.float32(1e-6))

    levels = np.asarray(cv2.log(pixels + BLACK), np.float32) * skin
    detail = (levels - _resized(skin_mean(levels, settings.lighting), skin.shape)) * skin
    energy = skin_mean(detail * detail, _CONTRAST_SIGMA)
    contrast = np.sqrt(energy + _CONTRAST_FLOOR * _mean(energy) + 1e-12)
    return np.asarray(detail / _resized(contrast, skin.shape), np.float32)


def _blurred(image: Floats, sigma: float, border: int = cv2.BORDER_REFLECT_101) -> Floats:
    taps = 2 * round(3 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(image, (taps, taps), sigma, borderType=border), np.float32)


def _resized(image: Floats, shape: tuple[int, ...]) -> Floats:
    """Linearly, which skips no pixel down to half the size, and is far quicker than by area."""
    return np.asarray(cv2.resize(image, shape[::-1]), np.float32)


def _halved(image: Floats) -> Floats:
    return _resized(image, tuple((side + 1) // 2 for side in image.shape))


def _sampled(patch: Floats, settings: Settings) -> Floats:
    return _resized(patch, tuple(_SAMPLES * cells for cells in settings.cells))


def _mean(values: Floats) -> float:
    """NumPy's own takes longer to start than this takes to finish."""
    return cv2.mean(values)[0]


def _quantile(values: Floats, share: float) -> Floats:
    """Along the last axis, without interpolation. NumPy's own is five times as slow."""
    rank = int(share * (values.shape[-1] - 1))
    return np.partition(values, rank)[..., rank]


def _whitened_spectrum(samples: Floats) -> _Spectrum:
    """Centred, and cut down to the frequencies that the fine grid can hold and a few more."""
    # Shading runs on past the edge. A plain mirror would fold it into a line that everybody has.
    margin = _MARGIN * _SAMPLES
    mirrored, held = (
        cv2.copyMakeBorder(samples, margin, margin, margin, margin, border)
        for border in (cv2.BORDER_REFLECT_101, cv2.BORDER_REPLICATE)
    )
    taper, bins, tilt = _window(*held.shape)
    whole = cv2.dft((2 * held - mirrored) * taper, flags=cv2.DFT_COMPLEX_OUTPUT)
    spectrum = whole.view(np.complex64).take(bins) * tilt
    power = _blurred(spectrum.real**2 + spectrum.imag**2, _SPECTRUM_SIGMA)
    return np.asarray(spectrum * (1 / np.sqrt(power + 1e-12)), np.complex64)


@functools.cache
def _window(height: int, width: int) -> tuple[Floats, NDArray[np.intp], Floats]:
    """For padded samples: a taper, the flat places of the frequencies to keep, and a gain that flattens them."""

    def fade(length: int) -> NDArray[np.float64]:
        inside = np.minimum(np.arange(length), np.arange(length)[::-1]) / (_MARGIN * _SAMPLES)
        return np.sin(np.minimum(inside, 1) * np.pi / 2) ** 2

    tall, wide = (side // _SAMPLES // 2 + _SPECTRUM_REACH for side in (height, width))
    down, across = np.ogrid[-tall : tall + 1, -wide : wide + 1]
    radius = np.hypot(down / height, across / width) * _SAMPLES / CELL
    tilt = radius**_SPECTRUM_TILT * np.exp(2 * (np.pi * _SMOOTHING_SIGMA * radius) ** 2)
    taper = np.outer(fade(height), fade(width))
    return taper.astype(np.float32), down % height * width + across % width, tilt.astype(np.float32)


def _coherence(smooth: Floats, settings: Settings) -> Floats:
    """Per fine cell, from the structure tensor: 1 on a plain line, and 0 where slopes run every way."""
    across, down = (
        _sampled(np.asarray(cv2.Sobel(smooth, -1, *order)), settings) for order in ((1, 0), (0, 1))
    )
    sideways, upright, mixed = (
        _blurred(_halved(product), _COHERENCE_SIGMA)
        for product in (across * across, down * down, across * down)
    )
    directed = np.sqrt((sideways - upright) ** 2 + 4 * mixed**2)
    return np.asarray(directed / (sideways + upright + 1e-9), np.float32)


def _responses(spectrum: _Spectrum, settings: Settings, step: int) -> Floats:
    """Each channel's response on the grid whose cells span `step` fine ones."""
    bins, filters = _filter_bank(settings, step)
    # Inverting only the low frequencies samples the responses on the grid directly.
    pairs = filters * spectrum.take(bins)
    _transform(pairs, cv2.DFT_INVERSE)
    inner = pairs[:, _MARGIN // step : -_MARGIN // step, _MARGIN // step : -_MARGIN // step]
    return np.concatenate([inner.real[:, None], inner.imag[:, None]], axis=1).reshape(-1, *inner.shape[1:])


@functools.cache
def _filter_bank(settings: Settings, step: int) -> tuple[NDArray[np.intp], _Spectrum]:
    """The flat places in a whitened spectrum that a grid can hold, and the channels' gains on them.

    A band's harmonics are orthogonal: 0 sees spots and lines, 1 edges, 2 a line's direction, 3 forks.
    Responses are real, so each filter yields two: one as its real part, and the next as its imaginary part.
    """
    height, width = (cells + 2 * _MARGIN for cells in settings.cells)
    down, across = _frequencies(height // step, width // step)
    vertical, horizontal = down / height, across / width
    radius, angle = np.hypot(vertical, horizontal) / CELL + 1e-9, np.arctan2(vertical, horizontal)
    angular = [np.ones_like(angle)] + [
        1j**n * wave(n * angle) for n in _HARMONICS for wave in (np.cos, np.sin)
    ]
    bands = [
        np.exp(-0.5 * (np.log(radius * wavelength) / _BANDWIDTH) ** 2)
        for wavelength in settings.wavelengths[step - 1 : step + 1]
    ]
    to_cell_centres = np.exp(1j * np.pi * (step - 1 / _SAMPLES) * (vertical + horizontal))
    filters = np.array([band * harmonic * to_cell_centres for band in bands for harmonic in angular])
    filters[:, :: len(down) // 2, :: down.shape[1] // 2] = 0  # These are their own opposites.
    tall, wide = height // 2 + _SPECTRUM_REACH, width // 2 + _SPECTRUM_REACH
    bins = (down + tall) * (2 * wide + 1) + across + wide
    return bins, (filters[::2] + 1j * filters[1::2]).astype(np.complex64)


def _frequencies(rows: int, columns: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Down and across, for each bin of a transform. Opposite bins get opposite ones, as a real response needs."""
    down, across = np.fft.ifftshift(np.mgrid[-rows // 2 : rows // 2, -columns // 2 : columns // 2], (1, 2))
    # The highest frequency may be read as positive or as negative.
    down[rows // 2, columns // 2 :] *= -1
    across[: rows // 2, columns // 2] *= -1
    return down, across


def _transform(planes: _Spectrum, flags: int = 0) -> None:
    """Fourier-transform each plane in place."""
    for plane in planes[..., None].view(np.float32):
        cv2.dft(plane, plane, flags)


def _autocorrelation_energy(signs: Mask, visible: Mask) -> float:
    """Chance agreement with any other code varies in proportion to this."""
    if not visible.any():
        return np.inf
    centred = (signs.view(np.int8) * np.int8(2) - np.int8(1)) * visible
    pairs = np.empty((CHANNELS // 2, *visible.shape), np.complex64)
    pairs.real, pairs.imag = centred[::2], centred[1::2]
    _transform(pairs)
    mixed = np.square(np.abs(pairs)).sum(axis=0)
    # Adding the opposite frequency cancels what the two channels of a pair have in common.
    power = np.add(*mixed.take(_opposites(*mixed.shape)))
    return float(power @ power * len(power) / power.sum() ** 2)


@functools.cache
def _opposites(rows: int, columns: int) -> NDArray[np.intp]:
    """Two rows of flat places in a spectrum: those of one half, and those of their opposite frequencies."""
    half = np.indices((rows, columns // 2 + 1)).reshape(2, -1)
    return np.array(
        [np.ravel_multi_index(tuple(bins), (rows, columns), mode="wrap") for bins in (half, -half)]
    )


def _pack(signs: Mask, visible: Mask) -> LineCode:
    return np.asarray(((signs * _BITS).sum(axis=0, dtype=np.uint16) | VISIBLE) * visible).ravel()

"""Ridges as a wave: its local orientation and frequency, and the wave itself with the noise filtered out.

Everything here works on an image resampled to `PERIOD` pixels per ridge, and on cells one period wide.
"""

import functools
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from thenar.images import Floats
from thenar.runtime.jit import kernel

PERIOD = 6

_BAND = (0.6, 1.5)
"""Sigmas, in pixels, of the two blurs whose difference keeps the ridges."""
_STANDS_OUT = 1.4
_CLIP = 1.5
"""Both in multiples of the contrast nearby."""
_STRENGTH_SIGMA = 1.5
"""Pixels over which a detail's strength is taken, to tell whether it stands out."""
_USUAL_SPAN, _USUAL_SIGMA = 5, 1.0
"""Cells: the medians and the blur that give the contrast that it stands out from."""
_LEVEL_SIGMA = 0.8
"""Cells over which what is left is brought to even contrast."""
_BLUR_REACH = 2.5
"""Sigmas at which a blur is cut off. OpenCV's own choice, 4, takes longer."""

_WINDOW, _WINDOW_SIGMA = 30, 5.5
"""Pixels: the side of the square whose spectrum a cell gets, and its taper."""
_PERIODS = (3.7, 10.5)
"""The finest and coarsest local period, in pixels."""
_PERIOD_SPREAD = 0.2
"""How far the logarithm of a local period is expected to lie from the print's. Creases have every period."""
_NEAR, _WIDE = 0.65, 1.0
"""Sigmas over which spectra are pooled: in cells, and in blocks."""
_BLOCK = 3
"""Cells along the side of a block."""
_NORMAL_SIGMA, _FREQUENCY_SIGMA = 0.5, 1.0
"""Cells over which the results are smoothed."""
_GAP_SIGMA, _GAP_WEIGHT = 2.5, 0.1
"""A faint, wider blur of the normals carries them across scars."""
_FLAT = 5e-4
"""Amplitude, of full scale, under which contrast is not stretched any further."""

# The bank of Gabor filters. Its taps along each side and its sigmas are in pixels.
_TAPS = 16
_ORIENTATIONS = 48
_FREQUENCIES = 12
_SIGMA_ALONG = 4.2
_SIGMA_ACROSS = 3.0


@dataclass(frozen=True, eq=False)
class Flow:
    """One value per cell."""

    doubled: Floats
    """Cosine and sine of twice the angle of the ridge normal, so that opposite normals agree."""
    frequency: Floats
    """Cycles per pixel."""
    coherence: Floats
    """0 where the power points every way, 1 for straight clean ridges."""


def blur(values: NDArray[Any], sigma: float) -> Floats:
    side = 2 * round(_BLUR_REACH * sigma) + 1
    return np.asarray(cv2.GaussianBlur(np.asarray(values, np.float32), (side, side), sigma), np.float32)


def to_cells(values: NDArray[Any]) -> Floats:
    size = values.shape[1] // PERIOD, values.shape[0] // PERIOD
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_AREA), np.float32)


def to_pixels(cells: Floats) -> Floats:
    return np.asarray(cv2.resize(cells, None, fx=PERIOD, fy=PERIOD), np.float32)


def normalise(pixels: Floats) -> tuple[Floats, Floats]:
    """The image without shading and at even contrast, and the contrast that each cell had."""
    detail = blur(pixels, _BAND[0]) - blur(pixels, _BAND[1])
    strength = np.abs(detail)
    contrast = to_cells(strength)
    # Creases, dust and edges stand out from the ridges around them, and would pull the flow their way.
    usual = blur(cv2.medianBlur(cv2.medianBlur(contrast, _USUAL_SPAN), _USUAL_SPAN), _USUAL_SIGMA) + _FLAT
    detail /= np.square(np.maximum(blur(strength, _STRENGTH_SIGMA) / to_pixels(usual * _STANDS_OUT), 1))
    level = to_pixels(blur(to_cells(np.abs(detail)), _LEVEL_SIGMA)) + _FLAT
    return np.clip(detail / level, -_CLIP, _CLIP), contrast


def estimate(image: Floats) -> Flow:
    """Find each cell's strongest wave, preferring one of the print's period that its surroundings share."""
    power, waves = _local_spectra(image)
    power /= power.sum(axis=2, keepdims=True) + 1e-3
    near = blur(power, _NEAR)
    rows, columns = power.shape[:2]
    small = cv2.resize(near, (-(-columns // _BLOCK), -(-rows // _BLOCK)), interpolation=cv2.INTER_LINEAR)
    wide = cv2.resize(blur(small, _WIDE), (columns, rows))
    shared, frequency = near * wide, np.abs(waves)
    belief = shared * np.square(shared) * np.exp(-0.5 * (np.log(frequency * PERIOD) / _PERIOD_SPREAD) ** 2)
    turn = (waves / frequency) ** 2
    moments = np.stack([turn.real, turn.imag, frequency, np.ones_like(frequency)], axis=1)
    believed = belief @ moments
    believed /= believed[..., 3:] + 1e-30
    coherence = np.linalg.norm(near @ moments[:, :2], axis=2)
    weight = coherence**2 + 1e-4
    doubled = believed[..., :2] * weight[..., None]
    return Flow(
        blur(doubled, _NORMAL_SIGMA) + _GAP_WEIGHT * blur(doubled, _GAP_SIGMA),
        blur(believed[..., 2] * weight, _FREQUENCY_SIGMA) / blur(weight, _FREQUENCY_SIGMA),
        coherence,
    )


def _local_spectra(image: Floats) -> tuple[Floats, NDArray[np.complex64]]:
    """Power of shape (rows, columns, waves), and each wave's frequency as x + iy.

    Only a ring of the spectrum is wanted, so two matrix products beat a Fourier transform per cell.
    """
    reach = int(_WINDOW / _PERIODS[0])
    steps = np.arange(-reach, reach + 1) / _WINDOW
    offsets = np.arange(_WINDOW) - (_WINDOW - 1) / 2
    taper = np.exp(-0.5 * (offsets / _WINDOW_SIGMA) ** 2)
    basis = (taper[:, None] * np.exp(-2j * np.pi * np.outer(offsets, steps))).astype(np.complex64)
    padded = np.pad(image, (_WINDOW - PERIOD) // 2)
    strips = np.ascontiguousarray(sliding_window_view(padded, _WINDOW, axis=1)[:, ::PERIOD])
    across = (strips @ np.ascontiguousarray(basis[:, reach:]).view(np.float32)).view(np.complex64)
    blocks = sliding_window_view(across.reshape(len(across), -1), _WINDOW, axis=0)[::PERIOD]
    spectra = (blocks @ basis).reshape(len(blocks), strips.shape[1], -1)
    waves = (steps[reach:, None] + 1j * steps).ravel().astype(np.complex64)
    ring = (np.abs(waves) > 1 / _PERIODS[1]) & (np.abs(waves) < 1 / _PERIODS[0])
    ring &= (waves.real > 0) | (waves.imag > 0)
    return np.square(np.abs(spectra.compress(ring, axis=2))), waves[ring]


def normals(flow: Flow) -> Floats:
    """The angle of the ridge normal at every pixel, from 0 to pi."""
    return np.asarray(
        cv2.phase(to_pixels(flow.doubled[..., 0]), to_pixels(flow.doubled[..., 1])) / 2, np.float32
    )


def filtered(
    image: Floats, normal: Floats, frequency: Floats, wanted: NDArray[np.bool_]
) -> NDArray[np.complex64]:
    """The complex ridge wave in the wanted cells. Its phase grows along the normal, and is 0 where bright."""
    low, high = 1 / _PERIODS[1], 1 / _PERIODS[0]
    band = np.rint((frequency - low) / (high - low) * (_FREQUENCIES - 1)).clip(0, _FREQUENCIES - 1)
    wave = np.zeros(image.shape, np.complex64)
    _convolve(np.pad(image, _TAPS // 2).ravel(), normal, band.astype(np.int64), wanted, _gabor_bank(), wave)
    return wave


@functools.cache
def _gabor_bank() -> Floats:
    """Shape (orientations, frequencies, real or imaginary, taps x taps)."""
    y, x = np.mgrid[-_TAPS // 2 : _TAPS // 2, -_TAPS // 2 : _TAPS // 2].reshape(2, -1).astype(np.float32)
    angle = (np.arange(_ORIENTATIONS, dtype=np.float32)[:, None, None] + 0.5) * np.pi / _ORIENTATIONS
    frequency = np.linspace(1 / _PERIODS[1], 1 / _PERIODS[0], _FREQUENCIES, dtype=np.float32)[:, None]
    across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    envelope = np.exp(-0.5 * ((across / _SIGMA_ACROSS) ** 2 + (along / _SIGMA_ALONG) ** 2))
    envelope *= np.hypot(x, y) < _TAPS / 2
    envelope /= envelope.sum(axis=2, keepdims=True)
    phase = 2 * np.pi * frequency * across
    even = np.cos(phase) - (envelope * np.cos(phase)).sum(axis=2, keepdims=True)
    return np.stack([2 * envelope * even, -2 * envelope * np.sin(phase)], axis=2).astype(np.float32)


@kernel
def _convolve(
    padded: Floats,
    normal: Floats,
    band: NDArray[np.int64],
    wanted: NDArray[np.bool_],
    bank: Floats,
    wave: NDArray[np.complex64],
) -> None:
    height, width = wave.shape
    # One column of taps, stored row after row: every pixel's window is then one run of memory.
    column = np.empty((height + _TAPS) * _TAPS, np.float32)
    for x in range(width):
        for y in range(height + _TAPS):
            for tap in range(_TAPS):
                column[np.uint64(y * _TAPS + tap)] = padded[np.uint64(y * (width + _TAPS) + x + tap)]
        for y in range(height):
            if wanted[y // PERIOD, x // PERIOD]:
                turn = np.uint64(min(int(normal[y, x] * (_ORIENTATIONS / np.pi)), _ORIENTATIONS - 1))
                pitch = np.uint64(band[y // PERIOD, x // PERIOD])
                real = imaginary = np.float32(0)
                for tap in range(_TAPS * _TAPS):
                    value = column[np.uint64(y * _TAPS + tap)]
                    real += value * bank[turn, pitch, 0, tap]
                    imaginary += value * bank[turn, pitch, 1, tap]
                wave[y, x] = complex(real, imaginary)

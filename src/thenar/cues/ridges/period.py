"""How far apart the ridges are, or that there are none. This sets the scale of everything else."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thenar.images import Floats, Mask

_WINDOW = 32
_WINDOWS_PER_OCTAVE = 120
_FINEST_PERIOD = 3.0
"""Pixels. Finer ridges alias."""
_OCTAVE = (3.6, 9.0)
"""Periods, in pixels of one pyramid level, that this level may vote for. Neighbouring levels overlap."""
_NOISE_SHARE = 0.22
"""Share of a window's power that its strongest wave seldom passes by chance."""
_MIN_VOTES = 0.25
_FLAT = 1e-3
"""Amplitude under which a window holds only rounding error: a quarter of an 8-bit step."""

_STEPS = np.arange(-_WINDOW // 2, _WINDOW // 2)
_TAPER = np.hanning(_WINDOW + 2)[1:-1]
# At this size, two matrix products are faster than NumPy's Fourier transform.
_FOURIER = (_TAPER * np.exp(-2j * np.pi * np.outer(_STEPS, _STEPS) / _WINDOW)).astype(np.complex64)
_CYCLES = np.hypot(_STEPS[:, None], _STEPS).astype(np.float32)
# Shading has most of its power at low frequencies; weighting by frequency levels it.
_WHITENING = np.where((_CYCLES > 2) & (_CYCLES < 14), _CYCLES, 0).astype(np.float32)


def ridge_period(pixels: Floats, mask: Mask | None) -> float | None:
    """The typical period in pixels, voted for by sample windows at every octave."""
    periods, votes = [np.empty(0)], [np.empty(0)]
    step = 1
    while min(pixels.shape) >= 1.5 * _WINDOW:
        period, share = _strongest_waves(_windows(pixels, None if mask is None else mask[::step, ::step]))
        in_octave = (period >= (_FINEST_PERIOD if step == 1 else _OCTAVE[0])) & (period <= _OCTAVE[1])
        periods.append(np.log(period * step))
        votes.append(np.maximum(share - _NOISE_SHARE, 0) * in_octave)
        pixels, step = np.asarray(cv2.pyrDown(pixels), np.float32), step * 2
    logs, weights = np.concatenate(periods), np.concatenate(votes)
    logs, weights = logs[weights > 0], weights[weights > 0]
    agreement = np.exp(-0.5 * ((logs[:, None] - logs) / 0.2) ** 2) * weights
    if agreement.sum(axis=1).max(initial=0) < _MIN_VOTES:
        return None
    return math.exp(np.average(logs, weights=agreement[agreement.sum(axis=1).argmax()]))


def _windows(pixels: Floats, mask: Mask | None) -> Floats:
    """An even choice of the windows that lie on the mask and are not blank."""
    stride = max(_WINDOW * 3 // 4, math.isqrt(pixels.size // (4 * _WINDOWS_PER_OCTAVE)))
    top, left = ((side - _WINDOW) % stride // 2 for side in pixels.shape)
    grid = sliding_window_view(pixels, (_WINDOW, _WINDOW))[top::stride, left::stride]
    usable = grid.std(axis=(2, 3)) > _FLAT
    if mask is not None:
        centres = mask[top + _WINDOW // 2 :: stride, left + _WINDOW // 2 :: stride]
        usable &= centres[: len(usable), : usable.shape[1]]
    rows, columns = np.nonzero(usable)
    chosen = np.linspace(0, len(rows) - 1, min(len(rows), _WINDOWS_PER_OCTAVE)).astype(int)
    return np.asarray(grid[rows[chosen], columns[chosen]], np.float32)


def _strongest_waves(windows: Floats) -> tuple[Floats, Floats]:
    """The period of each window's strongest wave, and that wave's share of the power."""
    centred = windows - windows.mean(axis=(1, 2), keepdims=True)
    power = np.abs(_FOURIER @ centred @ _FOURIER.T) ** 2 * _WHITENING + 1e-12
    power = power.reshape(len(windows), _WINDOW**2)
    around = (np.arange(-1, 2)[:, None] * _WINDOW + np.arange(-1, 2)).ravel()
    peak = (power.argmax(axis=1)[:, None] + around) % _WINDOW**2
    near = np.take_along_axis(power, peak, axis=1)
    cycles = (near * _CYCLES.ravel()[peak]).sum(axis=1) / near.sum(axis=1)
    # The spectrum is symmetric, so the peak holds half of its wave.
    return _WINDOW / cycles, 2 * near.sum(axis=1) / power.sum(axis=1)

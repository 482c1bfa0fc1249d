"""From a binary vein pattern to Radon profiles (Beukes 4.2), and the distance between two sets (4.3)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thenar.images import Floats, Mask
from thenar.published.binary import bounding_box
from thenar.published.warping import warp_costs
from thenar.runtime.jit import kernel

ANGLES = 64
LENGTH = 128
"""Samples in a profile."""
_BLOCK = 64
"""Feature sets along each side of one matrix product, so that its result stays in cache."""


@kernel
def radon(image: Floats, angles: int) -> Floats:
    """Beam sums of shape (beams, angles) over half a turn, laid out as scikit-image does.

    This is Joseph's projector, driven from the pixels so that the empty ones cost nothing.
    """
    height, width = image.shape
    middle = int(np.hypot(height, width) / 2) + 2
    beams = 2 * middle + 1
    turns = np.arange(angles) * np.pi / angles
    cosines, sines = np.cos(turns).astype(np.float32), np.sin(turns).astype(np.float32)
    # A slanted beam runs further through each row or column, and so reaches less far sideways.
    slants = np.float32(1) / np.maximum(np.abs(cosines), np.abs(sines))
    sums = np.zeros(angles * beams, np.float32)
    slots = np.empty(angles, np.uint32)
    near, far = np.empty(angles, np.float32), np.empty(angles, np.float32)
    zero, one = np.float32(0), np.float32(1)
    for row in range(height):
        for column in range(width):
            value = image[row, column]
            if value == 0:
                continue
            x, y = np.float32(column - width // 2), np.float32(height // 2 - row)
            for angle in range(angles):
                place = x * cosines[angle] + y * sines[angle] + np.float32(middle)
                beam = np.floor(place)
                slant = slants[angle]
                slots[angle] = angle * beams + np.int32(beam)
                near[angle] = value * slant * max(zero, one - (place - beam) * slant)
                far[angle] = value * slant * max(zero, one - (beam + one - place) * slant)
            for angle in range(angles):
                sums[slots[angle]] += near[angle]
                sums[slots[angle] + np.uint32(1)] += far[angle]
    return sums.reshape(angles, beams).T


def feature_set(veins: Mask) -> Floats:
    """Profiles of shape (LENGTH, ANGLES): trimmed of zeros, resampled, and of unit deviation overall."""
    profiles = np.empty((LENGTH, ANGLES), np.float32)
    for angle, beams in enumerate(radon(veins[bounding_box(veins)].astype(np.float32), ANGLES).T):
        # Rounding leaves crumbs in beams that only graze a pixel.
        hit = np.flatnonzero(beams > 1e-3)
        profiles[:, angle] = np.interp(np.linspace(hit[0], hit[-1], LENGTH), np.arange(len(beams)), beams)
    return np.asarray(profiles / profiles.std())


def distances(references: Sequence[Floats], probes: Sequence[Floats], band: int) -> NDArray[np.float64]:
    """The mean distance between profiles at each pair's best rotation. A `band` of 0 is Euclidean."""
    result = np.empty((len(references), len(probes)))
    for left in range(0, len(probes), _BLOCK):
        circles = _full_circle(probes[left : left + _BLOCK])
        spectra = _spectra(circles).transpose(1, 2, 0).copy()
        wrapped = np.concatenate([circles, circles[..., :ANGLES]], axis=-1)
        for top in range(0, len(references), _BLOCK):
            block = references[top : top + _BLOCK]
            # Rotation leaves a set's energy alone, so the least squared distance is the highest correlation.
            products = _spectra(_full_circle(block)).conj().transpose(1, 0, 2) @ spectra
            turns = np.fft.irfft(products.transpose(1, 2, 0)).argmax(axis=-1)
            result[top : top + _BLOCK, left : left + _BLOCK] = _at_turns(
                np.stack(block), wrapped, turns, band
            )
    return result


def _full_circle(sets: Sequence[Floats]) -> Floats:
    """(sets, LENGTH, 2 * ANGLES): past half a turn the same profiles come round flipped (4.3.1)."""
    stacked = np.stack(sets)
    return np.concatenate([stacked, stacked[:, ::-1]], axis=-1)


def _spectra(circles: Floats) -> NDArray[np.complex128]:
    """(sets, frequencies, beams) around the circle. Half of the beams only repeat the others."""
    return np.ascontiguousarray(np.fft.rfft(circles[:, : LENGTH // 2].astype(np.float64)).transpose(0, 2, 1))


@kernel
def _at_turns(references: Floats, wrapped: Floats, turns: NDArray[np.intp], band: int) -> NDArray[np.float64]:
    result = np.empty(turns.shape)
    turned = np.empty((LENGTH, ANGLES), np.float32)
    for probe in range(len(wrapped)):
        for reference in range(len(references)):
            turn = np.uint64(turns[reference, probe])
            for beam in range(LENGTH):
                for angle in range(ANGLES):
                    turned[beam, angle] = wrapped[probe, beam, turn + np.uint64(angle)]
            result[reference, probe] = warp_costs(references[reference], turned, band)[-1].mean()
    return result

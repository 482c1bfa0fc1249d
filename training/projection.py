"""Fit the projection that makes short codes of line codes: `make projection`.

Each generated patch of veins or creases is captured twice, turned, scaled and noisy. Canonical correlation
then finds the components of a square of cells on which the two captures agree best. No real image is used.
"""

from pathlib import Path

import cv2
import numpy as np
import scipy.linalg
from numpy.random import Generator
from numpy.typing import NDArray

from thenar.cues import lines
from thenar.cues.lines import shortening
from thenar.cues.lines.settings import CELL, CHANNELS
from thenar.cues.lines.shortening import COMPONENTS, SIDE
from thenar.images import Floats
from thenar.synthetic import crops, skin
from thenar.synthetic.fields import Points, Sheet, blur, floats, noise, rotation, seeded, transform

SKINS = 600
PAIRS_PER_SKIN = 4
PIECES_PER_PAIR = 32
TURN_SPREAD = 8  # degrees between the two captures
SCALE_SPREAD = 0.11  # natural-log units
SHEAR_SPREAD = 0.02
CONTRAST = 0.36
KEPT = 56
"""Directions of most agreement. A random rotation spreads them evenly over the components."""
RIDGE = 0.05
"""Added to every variance, so that directions which generated skin hardly has are not blown up."""

_SETTINGS = lines.Settings()
_PIXELS, _CELLS = _SETTINGS.patch[0], _SETTINGS.cells[0] // 2


def capture(depth: Sheet, matrix: Points, centre: Points, grain: float, rng: Generator) -> Floats:
    """The coarse grid as signs, where `matrix` takes pixels from the middle to millimetres from `centre`."""
    along = np.arange(_PIXELS, dtype=np.float32)
    x, y = transform(matrix, np.full(2, (_PIXELS - 1) / 2), along[None], along[:, None])
    pixels = 0.7 * np.exp(-CONTRAST * depth.at(floats(x + centre[0]), floats(y + centre[1])))
    speckle = rng.standard_normal(pixels.shape, np.float32)
    pixels += grain * (0.5 * speckle + 3 * blur(speckle, 1.5) + 0.4 * noise(rng, pixels.shape, 10))
    code = lines.encode(floats(pixels.clip(0.01, 1)), np.ones(pixels.shape, bool), _SETTINGS)
    (grid,) = shortening.coarse_grids([code], _SETTINGS)
    return floats(grid[..., None] >> np.arange(CHANNELS) & 1) * 2 - 1


def mated_pieces(depth: Sheet, rng: Generator) -> list[tuple[Floats, Floats]]:
    """Squares of one capture, each with the nearest square of another."""
    millimetres = rng.uniform(50, 82) / _PIXELS
    first = millimetres * rotation(rng.uniform(0, 360))
    change = rotation(rng.normal(0, TURN_SPREAD)) * rng.lognormal(0, SCALE_SPREAD)
    second = first @ (change + rng.normal(0, SHEAR_SPREAD, (2, 2)))
    centre, slip = rng.uniform(-11, 11, 2), rng.uniform(-4, 4, 2) * millimetres
    blurred, grain = depth.blurred(rng.uniform(0.5, 1.2) * millimetres), rng.uniform(0.003, 0.02)
    grids = capture(blurred, first, centre, grain, rng), capture(blurred, second, centre + slip, grain, rng)

    last = _CELLS - SIDE
    corners = rng.integers(0, last + 1, (PIECES_PER_PAIR, 2))
    on_skin = (corners - last / 2) * 2 * CELL @ first.T - slip
    moved = np.rint(on_skin @ np.linalg.inv(second).T / (2 * CELL) + last / 2).astype(int)
    return [
        (grids[0][y : y + SIDE, x : x + SIDE].ravel(), grids[1][v : v + SIDE, u : u + SIDE].ravel())
        for (x, y), (u, v) in zip(corners, moved, strict=True)
        if min(u, v) >= 0 and max(u, v) <= last
    ]


def fit(skins: int = SKINS) -> NDArray[np.int8]:
    pairs = []
    for number in range(skins):
        rng = seeded("projection", number)
        depth = (
            skin.veins(rng, crops.PATCH)
            if number % 3
            else skin.creases(rng, crops.PATCH, skin.palm_folds(rng))
        )
        pairs += [pair for _ in range(PAIRS_PER_SKIN) for pair in mated_pieces(depth, rng)]
    first, second = np.array(pairs).transpose(1, 0, 2) - np.mean(pairs, axis=(0, 1))
    variance, shared = (first.T @ first + second.T @ second) / len(pairs), first.T @ second / len(pairs)
    agreements, directions = scipy.linalg.eigh(shared + shared.T, variance + 2 * RIDGE * np.eye(len(shared)))
    agreements, directions = agreements[-KEPT:], directions[:, -KEPT:]
    spread = np.linalg.qr(seeded("projection").standard_normal((COMPONENTS, COMPONENTS)))[0][:KEPT]
    weights = directions * np.sqrt(agreements / (1 - agreements**2)) @ spread
    # No weight may pass a byte, and no sum of them two.
    scale = min(127 / abs(weights).max(), (2**15 - len(weights)) / abs(weights).sum(axis=0).max())
    return np.rint(weights * scale).astype(np.int8).reshape(SIDE * SIDE, CHANNELS, COMPONENTS)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    np.save(Path(str(shortening.PROJECTION)), fit())

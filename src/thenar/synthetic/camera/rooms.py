"""What lies behind a hand: walls, furniture, cloth, and other people's skin."""

import cv2
import numpy as np
from numpy.random import Generator

from thenar.images import Floats
from thenar.synthetic.fields import Points, blur, floats, noise, rotation, spline
from thenar.synthetic.scenes import FLUSHED, FOREARM

SKIN_SHARE = 0.25
"""Of the things in a room, how many are the colour of skin."""


def room(rng: Generator, side: int, things: int, faces: int = 0) -> Floats:
    """A square of red, green and blue from 0 to 1."""
    scene = _material(rng, side, _paint(rng))
    for size in np.sort(rng.lognormal(-1.9, 0.9, things))[::-1] * side:
        colour = _skin(rng) if rng.random() < SKIN_SHARE else _paint(rng)
        _put(scene, _shape(rng, size) + rng.uniform(0, side, 2), _material(rng, side, colour), rng)
    for _ in range(faces):
        _face(scene, rng)
    return scene.clip(0, 1)


def _paint(rng: Generator) -> Points:
    return np.asarray(rng.uniform(0.03, 0.95) * np.exp(rng.normal(0, rng.choice((0.03, 0.12, 0.4)), 3)))


def _skin(rng: Generator) -> Points:
    light, dark = (FLUSHED, FOREARM)[rng.integers(2)]
    return np.asarray((light + rng.random() * (dark - light)) * rng.uniform(0.6, 1.05))


def _material(rng: Generator, side: int, colour: Points) -> Floats:
    shade = rng.uniform(0, 0.25) * noise(rng, (side, side), side * rng.uniform(0.2, 0.8))
    grain = rng.random()
    if grain < 0.3:
        shade += rng.exponential(0.1) * noise(rng, (side, side), rng.uniform(1, 12))
    elif grain < 0.45:
        across, down = floats(rng.normal(0, 0.4, 2))
        steps = np.arange(side, dtype=np.float32)
        shade += rng.uniform(0, 0.4) * np.sin(across * steps + down * steps[:, None] + 15 * shade)
    elif grain < 0.6:
        # Folds in cloth or paper.
        shade -= rng.uniform(0.1, 0.6) * np.exp(
            -5 * np.abs(noise(rng, (side, side), side * rng.uniform(0.1, 0.3)))
        )
    return floats(np.exp(shade)[..., None] * floats(colour))


def _oval(width: float, height: float, corners: int = 14) -> Points:
    around = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.column_stack([width * np.cos(around), height * np.sin(around)])


def _shape(rng: Generator, size: float) -> Points:
    """A box, a bar, or a blob such as a knee."""
    if rng.random() < 0.55:
        outline = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) + rng.normal(0, 0.08, (4, 2))
    else:
        outline = spline(_oval(1, 1, 7) * rng.uniform(0.6, 1.3, (7, 1)), closed=True, steps=4)
    slim = rng.lognormal(0, 0.7)
    angle = rng.choice((rng.normal(0, 3), rng.uniform(0, 180)))
    return np.asarray(outline * size * (slim, 1 / slim) @ rotation(angle))


def _put(scene: Floats, outline: Points, material: Floats | Points, rng: Generator) -> None:
    drawn = cv2.fillPoly(np.zeros(scene.shape[:2], np.uint8), [outline.astype(np.int32)], 255, cv2.LINE_AA)
    cover = floats(drawn / 255)
    rounded = 1 - rng.uniform(0, 1) * (1 - cv2.blur(cover, (int(rng.integers(3, 25)),) * 2))
    scene += blur(cover, rng.exponential(0.5))[..., None] * (material * rounded[..., None] - scene)


def _face(scene: Floats, rng: Generator) -> None:
    side = len(scene)
    size, centre, turn = (
        side * rng.uniform(0.08, 0.25),
        rng.uniform(0.2, 0.8, 2) * side,
        rotation(rng.normal(0, 10)),
    )
    skin, hair = _skin(rng), _paint(rng) * 0.3
    features = (
        (0, 3.2, 2.4, 1.8, _paint(rng)),
        (0, 1.2, 0.55, 0.7, 0.8 * skin),
        (0, -0.35, 1.08, 1.2, hair),
        (0, 0.1, 0.95, 1.2, skin),
        *((x, -0.15, 0.19, 0.08, hair) for x in (-0.4, 0.4)),
        *((x, -0.38, 0.26, 0.04, 0.5 * skin) for x in (-0.4, 0.4)),
        (0, 0.35, 0.2, 0.07, 0.6 * skin),
        (0, 0.72, 0.35, 0.08, skin * (0.7, 0.5, 0.5)),
    )
    for x, y, width, height, colour in features:
        _put(
            scene,
            np.add(_oval(width, height), (x, y)) * size @ turn + centre,
            _material(rng, side, colour),
            rng,
        )

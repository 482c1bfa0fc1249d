"""Random fields and drawing surfaces, measured in millimetres on the body."""

import zlib
from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from thenar.images import Floats

Points: TypeAlias = NDArray[np.float64]
Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom."""

MM_PER_INCH = 25.4
SUBPIXEL_BITS = 4


def seeded(*key: object) -> Generator:
    """The same stream for the same key in every process, and an unrelated one for any other key."""
    return np.random.default_rng([zlib.crc32(str(part).encode()) for part in key])


def floats(array: Any) -> Floats:
    return np.asarray(array, np.float32)


def blur(image: Floats, sigma: float) -> Floats:
    return floats(cv2.GaussianBlur(image, (0, 0), sigma)) if sigma > 0.3 else image


def ramp(values: Any, low: float, high: float) -> Floats:
    """0 at `low`, 1 at `high`, and a smooth step between."""
    step = np.clip((floats(values) - float(low)) / float(high - low), 0, 1)
    return floats(step * step * (3 - 2 * step))


def noise(rng: Generator, shape: tuple[int, ...], grain: float) -> Floats:
    """Smooth noise of about unit variance, with blobs `grain` pixels across."""
    coarse = rng.standard_normal([int(side / grain) + 3 for side in shape], np.float32)
    return floats(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC) * 1.15)


def heading(degrees: float) -> Points:
    """The unit vector that is turned clockwise from straight up, with y pointing down."""
    return np.array([np.sin(np.radians(degrees)), -np.cos(np.radians(degrees))])


def rotation(degrees: float) -> Points:
    """The matrix that turns a column vector clockwise, with y pointing down."""
    return np.column_stack([heading(degrees + 90), -heading(degrees)])


def transform(matrix: Points, origin: ArrayLike, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The matrix applied to each point's offset from `origin`."""
    (a, b), (c, d) = matrix.tolist()
    left, top = np.asarray(origin).tolist()
    x, y = x - left, y - top
    return a * x + b * y, c * x + d * y


def spline(knots: ArrayLike, *, closed: bool = False, steps: int = 8) -> Points:
    """A Catmull-Rom curve through the knots."""
    knots = np.asarray(knots, float)
    if closed:
        padded = np.vstack([knots[-1], knots, knots[:2]])
    else:
        padded = np.vstack([2 * knots[0] - knots[1], knots, 2 * knots[-1] - knots[-2]])
    basis = np.array([[-1, 3, -3, 1], [2, -5, 4, -1], [-1, 0, 1, 0], [0, 2, 0, 0]]) / 2
    weights = np.vander(np.arange(steps) / steps, 4) @ basis
    spans = np.lib.stride_tricks.sliding_window_view(padded, 4, axis=0)
    return np.vstack([np.einsum("sk,ndk->nsd", weights, spans).reshape(-1, knots.shape[1]), padded[-2]])


@dataclass(frozen=True, eq=False)
class Sheet:
    """Values over a rectangle of the body."""

    box: Box
    density: float
    """Pixels per millimetre."""
    values: Floats

    @classmethod
    def blank(cls, box: Box, density: float) -> "Sheet":
        shape = round((box[3] - box[1]) * density), round((box[2] - box[0]) * density)
        return cls(box, density, np.zeros(shape, np.float32))

    def holding(self, values: Any) -> "Sheet":
        return Sheet(self.box, self.density, floats(values))

    def grid(self) -> tuple[Floats, Floats]:
        """The x of every column and the y of every row, shaped to broadcast."""
        rows, columns = (np.arange(side, dtype=np.float32) / self.density for side in self.values.shape)
        return floats(columns[None] + self.box[0]), floats(rows[:, None] + self.box[1])

    def at(self, x: Floats, y: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
        """The values at these points. Beyond its edges the sheet is mirrored."""
        column, row = floats((x - self.box[0]) * self.density), floats((y - self.box[1]) * self.density)
        return floats(cv2.remap(self.values, column, row, interpolation, borderMode=cv2.BORDER_REFLECT))

    def meets(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        return (x > self.box[0]) & (y > self.box[1]) & (x < self.box[2]) & (y < self.box[3])

    def blurred(self, sigma: float) -> "Sheet":
        return self.holding(blur(self.values, sigma * self.density))

    def thinned(self, density: float) -> "Sheet":
        """With at most so many pixels per millimetre. Blur it first."""
        step = max(1, int(self.density / density))
        return Sheet(self.box, self.density / step, self.values[::step, ::step].copy())

    def noise(self, rng: Generator, grain: float) -> Floats:
        return noise(rng, self.values.shape, grain * self.density)

    def wobbled(self, rng: Generator, reach: float, grain: float) -> "Sheet":
        """Every point moved by about `reach`, in the same way as its neighbours within `grain`."""
        x, y = self.grid()
        return self.holding(self.at(x + reach * self.noise(rng, grain), y + reach * self.noise(rng, grain)))

    def fixed_point(self, points: ArrayLike) -> NDArray[np.int32]:
        pixels = (np.asarray(points) - self.box[:2]) * self.density
        return np.asarray(np.rint(pixels * 2**SUBPIXEL_BITS), np.int32)

    def stroked(self, curves: ArrayLike, widths: ArrayLike, depths: ArrayLike) -> "Sheet":
        """With curves of shape (curves, points, 2) drawn in. Depths run from 0 to 1 and the deepest shows."""
        paths = self.fixed_point(curves)
        thickness = np.broadcast_to(np.maximum(1, np.rint(np.multiply(widths, self.density))), len(paths))
        ink = np.broadcast_to(np.clip(depths, 0, 1) * 255, len(paths))
        drawing = np.zeros(self.values.shape, np.uint8)
        for n in np.argsort(ink, kind="stable"):
            cv2.polylines(drawing, [paths[n]], False, ink[n], int(thickness[n]), cv2.LINE_AA, SUBPIXEL_BITS)
        return self.holding(np.maximum(self.values, floats(drawing) / 255))

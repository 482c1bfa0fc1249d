"""What a camera sees of a solid: for each pixel, how near it is and which piece of skin."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from thenar.images import Floats
from thenar.runtime.jit import inline, kernel
from thenar.synthetic.camera.solids import TRUNK, Solid
from thenar.synthetic.fields import Box, Points, Sheet, floats

TRUNK_MELT, DIGIT_MELT = 7.0, 3.0  # mm over which cones run into each other
SKIN_MELT = 1.5  # mm over which their skins do
STEPS = 24
CLOSE_ENOUGH = 0.06  # mm


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """In degrees: a `roll` of 0 shows the palm and 180 the back. `pitch` tips the fingers away."""

    roll: float = 0
    pitch: float = 0
    distance: float = 450  # mm

    @property
    def turn(self) -> Points:
        return np.asarray(Rotation.from_euler("yx", [self.roll, self.pitch], degrees=True).as_matrix())

    def seen(self, points: Points) -> tuple[Points, Points]:
        """Points as the camera places them, and how much it enlarges each."""
        turned = points @ self.turn.T
        zoom = self.distance / (self.distance - turned[:, 2].clip(max=self.distance / 2))
        return np.column_stack([turned[:, :2] * zoom[:, None], turned[:, 2]]), zoom


@dataclass(frozen=True, eq=False)
class Relief:
    """Each array has the shape of `sheet`."""

    sheet: Sheet
    cover: Floats
    """From 0 to 1, how much of the pixel is hand."""
    height: Floats
    """Millimetres towards the camera."""
    skin: tuple[Floats, Floats, Floats]
    """Where that point lies on the limb at rest. The last is positive on the palm's side."""


def cast(solid: Solid, viewpoint: Viewpoint, box: Box, density: float) -> Relief:
    """Perspective moves and scales the cones, so that all rays can be parallel."""
    sheet = Sheet.blank(box, density)
    ends, zoom = viewpoint.seen(np.array([end for cone in solid.cones for end in (cone.start, cone.end)]))
    radii = np.array([cone.radii for cone in solid.cones]) * zoom.reshape(-1, 2)
    starts, spans = ends[::2], ends[1::2] - ends[::2]
    cones = np.column_stack([starts, spans, 1 / (spans**2).sum(axis=1), radii[:, 0], np.diff(radii)])
    skins = np.array([cone.to_skin for cone in solid.cones])
    skins[..., :3] = skins[..., :3] @ viewpoint.turn.T
    groups = np.array([cone.group for cone in solid.cones])
    order = np.argsort(groups, kind="stable")
    planes = np.zeros((5, *sheet.values.shape), np.float32)
    x, y = (axis.ravel() for axis in sheet.grid())
    _march(floats(cones[order]), groups[order], floats(skins[order]), x, y, viewpoint.distance, planes)
    cover = floats(np.clip(0.5 - planes[0] * density, 0, 1))
    return Relief(sheet, cover, planes[1], (planes[2], planes[3], planes[4]))


@inline
def _melted(first: float, second: float, reach: float) -> float:
    overlap = max(reach - abs(first - second), 0.0)
    return min(first, second) - overlap * overlap / (4 * reach)


@inline
def _outside(cones: Floats, n: int, x: float, y: float, z: float) -> float:
    x, y, z = x - cones[n, 0], y - cones[n, 1], z - cones[n, 2]
    along = min(max((x * cones[n, 3] + y * cones[n, 4] + z * cones[n, 5]) * cones[n, 6], 0.0), 1.0)
    x, y, z = x - along * cones[n, 3], y - along * cones[n, 4], z - along * cones[n, 5]
    return float(math.sqrt(x * x + y * y + z * z) - cones[n, 7] - along * cones[n, 8])


@kernel
def _march(
    cones: Floats, groups: Points, skins: Floats, xs: Floats, ys: Floats, distance: float, planes: Floats
) -> None:
    """Fill the planes: how far each ray misses (negative if it hits), its height, and its skin."""
    flat = cones.copy()
    flat[:, 2], flat[:, 5] = 0, 0
    flat[:, 6] = 1 / (flat[:, 3] ** 2 + flat[:, 4] ** 2 + 1e-3)
    near, gaps = np.empty(len(cones), np.int64), np.empty(len(cones))
    in_row = np.empty(len(cones), np.int64)
    for row, y in enumerate(ys):
        crossing = 0
        for n in range(len(cones)):
            reach = abs(cones[n, 4]) / 2 + cones[n, 7] + max(cones[n, 8], 0) + TRUNK_MELT
            if abs(y - cones[n, 1] - cones[n, 4] / 2) < reach:
                in_row[crossing] = n
                crossing += 1
        for column, x in enumerate(xs):
            count, z, floor, edge = 0, -1e3, 1e3, 1e3
            for n in in_row[:crossing]:
                gap = _outside(flat, n, x, y, 0.0)
                edge = min(edge, gap)
                if gap < TRUNK_MELT:
                    near[count] = n
                    count += 1
                    z = max(z, cones[n, 2] + max(cones[n, 5], 0) + cones[n, 7] + max(cones[n, 8], 0) + 3)
                    floor = min(floor, cones[n, 2] + min(cones[n, 5], 0))
            closest, height = 1e3, z
            for _ in range(STEPS if edge < TRUNK_MELT / 2 else 0):
                trunk, gap = 1e3, 1e3
                for k in range(count):
                    gaps[k] = _outside(cones, near[k], x, y, z)
                    if groups[near[k]] == TRUNK:
                        trunk = _melted(trunk, gaps[k], TRUNK_MELT)
                    else:
                        gap = min(gap, gaps[k])
                gap = _melted(trunk, gap, DIGIT_MELT)
                if gap < closest:
                    closest, height = gap, z - max(gap, 0.0) * (gap < 2 * CLOSE_ENOUGH)
                if gap < CLOSE_ENOUGH or z < floor:
                    break
                z -= max(gap, 2 * CLOSE_ENOUGH)
            planes[0, row, column] = min(edge, closest) if closest < 1 else closest
            planes[1, row, column] = height
            if closest < 2:
                shrink, total = 1 - height / distance, 1e-12
                for n in near[:count]:
                    weight = math.exp(-_outside(cones, n, x, y, height) / SKIN_MELT)
                    total += weight
                    for axis in range(3):
                        across = (skins[n, axis, 0] * x + skins[n, axis, 1] * y) * shrink
                        place = across + skins[n, axis, 2] * height + skins[n, axis, 3]
                        planes[2 + axis, row, column] += weight * place
                for axis in range(3):
                    planes[2 + axis, row, column] /= total

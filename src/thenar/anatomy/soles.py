"""Read a silhouette as one sole or two. All lengths are in the view's pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from thenar.anatomy.body import Points, Region, Side
from thenar.anatomy.masks import View
from thenar.anatomy.morphology import THREAD_RADIUS, blobs, filled, grown, opened, rim
from thenar.anatomy.outlines import behind, long_axis, on_frame, outline_of, right_of, values_at
from thenar.anatomy.toes import find_toes
from thenar.images import Mask

SOLE_EDGE_LEVEL = 0.3
"""Lower than for hands, since the arch and the stems of the toes are off the glass and dim."""
SLENDERNESS = (1.9, 4.2)
"""Length over width, of the broadest and the narrowest sole."""
SURELY_ONE = 2.3
"""A blob more slender than this is not two feet."""
FOREFOOT = 0.68
"""Where the ball begins, as a share of the length from the heel."""
MIN_WIDTH = 16.0
MIN_SOLIDITY = 0.8
"""The share of its convex hull that a sole fills."""
MIN_GAPS_SEEN = 2
MIN_SLANT = 0.15
"""How far the little toe ends behind the big one, at least, as a share of the foot's width."""
TOE_DEPTH = 0.13
"""The usual gap between toes is deeper than this share of the foot's width."""
FLATNESS = 7.0
"""The usual sole's edge is at least this many times as steep as its inside."""
MAX_CUT = 0.4
"""How much of the heel or toes may run along the frame, as a share of the foot's width."""
MAX_HEEL = 0.97
"""The heel's width, as a share of the ball's."""
FOREFOOT_PIXELS = 120
"""The foot's width in the upright copy where toes are looked for."""
MIN_HALF_SLENDERNESS = 2
"""Of each part of a blob that is cut in two."""

# The lines along which two feet may part. Lengths are shares of a blob's size, the root of its area.
PARTING_TURNS = np.radians(np.arange(-12, 12, 0.75))
PARTING_OFFSETS = np.linspace(-0.1, 0.1, 41)
PARTING_STEPS = np.linspace(-0.9, 0.9, 100)

PAD_AREA = (0.003, 0.06)
"""Of a toe's pad that has come loose, as a share of the sole's area."""
PAD_REACH = 0.2
"""From its centre to the sole, at most, as a share of the sole's size."""
MAX_PAD_SLENDERNESS = 2.2
STEM_PIXELS = 3
"""The width of the line that joins it on again."""

BROAD_BAND = (0.14, 0.3)
"""Where heel and ball are compared, as shares of the length from the middle."""
OUTER_TOES = (0.2, 0.8)
"""The big and the little toe lie outside these shares of the forefoot's width."""
ENDS = 0.42
"""Heel and toes lie more than this share of the length from the middle."""


@dataclass(frozen=True, eq=False)
class Sole:
    mask: Mask
    outline: Points
    box: Region
    """From heel to toes, and from edge to edge."""
    side: Side
    tips: Points
    valleys: Points
    is_cut_off: bool
    """Whether the heel or toes leave the image, as does the arm of a fist that has a foot's shape."""
    is_certain: bool
    """Whether it is so plainly a foot that it can be refused as a hand."""


def soles(view: View, silhouette: Mask) -> list[Sole]:
    """At most two soles, the right one first."""
    large = blobs(silhouette, 3)
    crumbs = (
        silhouette & ~np.any([grown(blob, THREAD_RADIUS) for blob in large], axis=0) if large else silhouette
    )
    found = []
    for blob in filter(view.stands_out, large):
        parts = [_read_sole(view, _with_loose_toes(part, crumbs)) for part in _parted(view, filled(blob))]
        # Anything can be cut in two; only feet give a sole on both sides.
        if all(parts):
            found += [sole for sole in parts if sole]
    return sorted(found[:2], key=lambda sole: sole.side, reverse=True)


def _parted(view: View, blob: Mask) -> list[Mask]:
    """Split a blob that is too broad for one foot, along the straight line that crosses the least skin."""
    centroid, axis, slenderness = long_axis(blob)
    if slenderness > SURELY_ONE:
        return [blob]
    size = np.sqrt(blob.sum())
    skin = view.grey * blob
    turns = PARTING_TURNS[:, None, None]
    offsets = size * PARTING_OFFSETS[:, None]
    steps = size * PARTING_STEPS[:, None]
    # Feet that splay are broader together than they are long.
    for along in axis, right_of(axis):
        ways = np.cos(turns) * along + np.sin(turns) * right_of(along)
        middles = centroid + right_of(ways) * offsets
        crossed = values_at(skin, middles[:, :, None] + ways[:, None] * steps).sum(axis=-1)
        turn, offset = np.unravel_index(crossed.argmin(), crossed.shape)
        left = behind(blob.shape, middles[turn, offset], right_of(ways[turn, 0]))
        halves = [part for half in (left, ~left) for part in blobs(blob & half, 1)]
        if len(halves) == 2 and all(
            MIN_HALF_SLENDERNESS < long_axis(half)[2] < SLENDERNESS[1] for half in halves
        ):
            return halves
    return [blob]


def _with_loose_toes(part: Mask, crumbs: Mask) -> Mask:
    """A toe's stem is off the glass and may be too dim to see, which leaves its pad as an island."""
    size = np.sqrt(part.sum())
    count, labels, stats, centres = cv2.connectedComponentsWithStats(
        opened(crumbs, THREAD_RADIUS).view(np.uint8)
    )
    joined = part.astype(np.uint8)
    outline = outline_of(part)
    for label in range(1, count):
        if not PAD_AREA[0] < stats[label, cv2.CC_STAT_AREA] / size**2 < PAD_AREA[1]:
            continue
        distances = np.linalg.norm(outline - centres[label], axis=1)
        if distances.min() < PAD_REACH * size and long_axis(labels == label)[2] < MAX_PAD_SLENDERNESS:
            joined[labels == label] = 1
            ends = np.rint([centres[label], outline[distances.argmin()]]).astype(int).tolist()
            cv2.line(joined, ends[0], ends[1], 1, STEM_PIXELS)
    return joined > 0


def _read_sole(view: View, mask: Mask) -> Sole | None:
    outline = outline_of(mask)
    centroid, up, _ = long_axis(mask)
    frame = np.stack([right_of(up), up], axis=1)
    local = (outline - centroid) @ frame
    low, high = local.min(axis=0), local.max(axis=0)
    width, height = high - low
    solidity = mask.sum() / max(cv2.contourArea(cv2.convexHull(outline.astype(np.float32))), 1)
    if width < MIN_WIDTH or not SLENDERNESS[0] < height / width < SLENDERNESS[1] or solidity < MIN_SOLIDITY:
        return None
    centre = centroid + frame @ (low + high) / 2
    across, along = ((local - low) / (high - low)).T
    # The ball is broader than the heel, and the big toe reaches farther than the little one.
    near, far = BROAD_BAND
    rear, ahead = (
        np.sum(
            mask & behind(mask.shape, centre - near * end, end) & behind(mask.shape, centre - far * end, -end)
        )
        for end in (up * height, -up * height)
    )
    if ahead < rear:
        up, across, along = -up, 1 - across, 1 - along
    if min(rear, ahead) > MAX_HEEL * max(rear, ahead):
        return None
    across = (across - across[along > FOREFOOT].min()) / np.ptp(across[along > FOREFOOT])
    left_toe, right_toe = along[across < OUTER_TOES[0]].max(), along[across > OUTER_TOES[1]].max()
    side: Side = "right" if right_toe > left_toe else "left"

    outwards = right_of(up) * (1 if side == "left" else -1)
    forefoot = (outline[along > FOREFOOT] - centre) @ outwards
    step = np.ptp(forefoot) / FOREFOOT_PIXELS
    margin = FOREFOOT_PIXELS // 10
    axes = step * np.array([outwards, -up])
    origin = centre + outwards * forefoot.min() + up * height / 2 - margin * axes.sum(axis=0)
    grid = origin + np.moveaxis(np.indices((FOREFOOT_PIXELS + 2 * margin,) * 2)[::-1], 0, -1) @ axes
    skin = values_at(np.pad(mask, 1).astype(np.float32), grid + 1)
    toes = find_toes(values_at(view.grey, grid), skin, FOREFOOT_PIXELS)
    slant = (toes.tips[4, 1] - toes.tips[0, 1]) / FOREFOOT_PIXELS
    seams = toes.valleys[:, 1] - np.maximum(toes.tips[1:, 1], toes.tips[:-1, 1])
    # Knuckles pass for toes, but their gaps are shallow, and a fist is rounded where a sole lies flat.
    deep = toes.gaps_seen > MIN_GAPS_SEEN and np.median(seams) > TOE_DEPTH * FOREFOOT_PIXELS
    flat = view.edge_slope(rim(mask)) > FLATNESS * view.usual_slope(mask)
    if toes.gaps_seen < MIN_GAPS_SEEN or slant < MIN_SLANT or not (deep or flat):
        return None
    box = Region(centre, up, float(width), float(height))
    cut = on_frame(outline[np.abs(along - 0.5) > ENDS], view.seen).sum() > MAX_CUT * width
    tips, valleys = origin + toes.tips @ axes, origin + toes.valleys @ axes
    return Sole(mask, outline, box, side, tips, valleys, bool(cut), bool(flat and not cut))

"""Layouts of minutiae that no skin has. The matcher takes positions for chance, so two of a kind would match.

Lengths are in ridge periods and points are complex numbers x + iy. Each limit lies beyond every whole real
print, by Thenar's extractor and by NBIS's.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from thenar.cues.ridges import codes, lookalikes, matching
from thenar.cues.ridges.points import Minutiae
from thenar.cues.ridges.settings import FINGER

_NEIGHBOURS = 4
_HEAPED = 0.8
"""The median distance to the nearest minutia. Two of them cannot be much closer than two ridges."""
_ENOUGH, _SOME, _MANY = 12, 20, 32
"""Fewer minutiae than enough can be in line, or parallel, by chance. Limits are wider until there are many."""
_THIN = (0.98, 0.93)
"""The median elongation of a minutia with its nearest three, by their number: 0 for a square, 1 for a line."""
_SAME_STEP, _REPEATED = 0.7, 0.06
"""How alike two steps to a neighbour must be, and the share of all pairs of steps that may be."""
_FEW_WAYS = 0.93
"""The share of minutiae that may lie along one exact direction, or two if there are many. NBIS knows only 16."""
_ONE_WAY = (0.97, 0.93)
"""The share of neighbours that may head the same way, among some and many minutiae. On skin it is 0.6."""
_MIRROR_MATCH, _MIRROR_MATCH_EACH = 18.0, 1.4
"""The similarity to its own mirror image, in all and per minutia. A real print's is that of a stranger."""


def flaw(minutiae: Minutiae, period: float) -> str | None:
    """What is unnatural about five or more minutiae, as the end of a sentence about them, or None."""
    points = minutiae.positions @ (1, 1j) / period
    nearest = np.abs(points[:, None] - points).argsort(axis=1)[:, : 1 + _NEIGHBOURS]
    steps = points[nearest[:, 1:]] - points[:, None]
    turns = minutiae.directions[nearest[:, 1:]] - minutiae.directions[:, None]
    enough, many = len(points) >= _ENOUGH, len(points) >= _MANY
    if np.median(np.abs(steps[:, 0])) < _HEAPED:
        return "lie on top of each other"
    if enough and _elongation(points[nearest[:, :-1]]) > np.interp(len(points), (_ENOUGH, _SOME), _THIN):
        return "lie along lines"
    if _repeats(steps.ravel()) > _REPEATED:
        return "are evenly spaced"
    if enough and lookalikes.share_along(minutiae.directions, 2 if many else 1) > _FEW_WAYS:
        return "all point the same few ways"
    if (np.cos(turns) > 0).mean() > np.interp(len(points), (_SOME, _MANY), _ONE_WAY, left=1):
        return "all point as their neighbours do"
    if _mirror_similarity(minutiae, period) > min(_MIRROR_MATCH, _MIRROR_MATCH_EACH * len(points)):
        return "form a symmetric pattern"
    return None


def _elongation(groups: NDArray[np.complex128]) -> float:
    squares = np.square(groups - groups.mean(axis=1, keepdims=True))
    return float(np.median(np.abs(squares.sum(axis=1)) / (np.abs(squares).sum(axis=1) + 1e-9)))


def _repeats(steps: NDArray[np.complex128]) -> float:
    return float((np.abs(steps[:, None] - steps) < _SAME_STEP).mean() - 1 / len(steps))


def _mirror_similarity(minutiae: Minutiae, period: float) -> float:
    """A mirror image is another layout of the same kind, so it shows how well that kind matches itself."""
    mirrored = replace(minutiae, positions=minutiae.positions * (1, -1), directions=-minutiae.directions)
    own, other = (codes.from_minutiae(side, period) for side in (minutiae, mirrored))
    return float(matching.compare([own], [other], FINGER)[0, 0])

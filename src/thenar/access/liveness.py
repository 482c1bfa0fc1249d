"""Whether an open hand has moved as no picture can.

However a sheet is waved or bent, it moves as one smooth surface. Fingers move against each other. So the smooth warp
that fits best is taken away, and what is left must be more than tracking errs by, in many windows, twice alike.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from thenar import images
from thenar.access.tracking import VIEW_SIDE, Glimpse, Tracks, Window
from thenar.anatomy.body import FINGERS, Body, Points
from thenar.anatomy.hands import find_hand
from thenar.errors import UnusableImage
from thenar.images import ImageLike

TRAIT = "hand"


@dataclass(frozen=True)
class Settings:
    least_digits: int = 3
    tracked: float = 0.8
    """The correlation from which a window's movement is believed."""
    least_tracked: int = 18
    least_of_palm: float = 0.75
    """The share of the palm that must be tracked, so that both frames show the hand that matched."""
    lost: float = 0.5
    most_lost: float = 0.2
    """With a larger share of windows below `lost`, something has come between the hand and the camera."""
    least_error: float = 0.04  # mm
    bend_error: float = 0.15
    """The share of a sheet's bending that the smooth warp may fail to follow."""
    palm_bend_error: float = 1.5
    """The same, as a multiple of the palm's own. Fingers that fan out beside a flat palm are no bent sheet."""
    degree: int = 3
    """Of the smooth warp, which is a polynomial."""
    rounds: int = 5
    """Of fitting it, each with less weight on the windows that stray."""
    windows: int = 12
    movement: float = 0.9
    """So many windows must stray from the warp by so many times their error. A covering hand moves fewer."""
    usual_jitter: float = 0.6
    """In errors: half the distance between a window's two strays. Under flicker it is more, and so are the errors."""


SETTINGS = Settings()


def is_live(attempts: Sequence[ImageLike], followers: Sequence[ImageLike]) -> bool:
    """Of two frames, each with the one that followed it. With a second hand in view, either might be the live one."""
    if not len(attempts) == len(followers) == 2:
        return False
    try:
        glimpses = [
            Glimpse(sample, find_hand(sample)) for sample in map(images.load, [*attempts, *followers])
        ]
    except UnusableImage:
        return False
    clear = all(each.body.alone and shows_fingers(each.body) for each in glimpses)
    return clear and moved(glimpses[::2], glimpses[1::2])


def shows_fingers(body: Body) -> bool:
    return sum(name in body.regions for name in FINGERS) >= SETTINGS.least_digits


def moved(before: Sequence[Glimpse], after: Sequence[Glimpse]) -> bool:
    return movement(before, after) >= SETTINGS.movement


def movement(before: Sequence[Glimpse], after: Sequence[Glimpse]) -> float:
    """Each is two frames in a row. Noise and flicker differ between those two, and real movement does not."""
    first = _strays(before[0].tracked_to(after[0]))
    if (alone := _shared(first, first)) < SETTINGS.movement:
        return alone
    return _shared(first, _strays(before[1].tracked_to(after[1])))


def _shared(first: dict[Window, Points], second: dict[Window, Points]) -> float:
    """How far enough windows stray in the same direction both times."""
    both = np.array([(first[window], second[window]) for window in first.keys() & second])
    if len(both) < SETTINGS.windows:
        return 0
    product = np.sort(both.prod(axis=1).sum(axis=1))[-SETTINGS.windows]
    jitter = np.median(np.linalg.norm(both[:, 0] - both[:, 1], axis=1)) / 2
    return math.sqrt(max(0, product)) / max(1, float(jitter) / SETTINGS.usual_jitter)


def _strays(tracks: Tracks) -> dict[Window, Points]:
    """How each tracked window has moved apart from the smooth warp, in units of its error."""
    tracked = tracks.likeness > SETTINGS.tracked
    palm = np.array([part == "palm" for part, *_ in tracks.windows])
    if (
        tracked.sum() < SETTINGS.least_tracked
        or tracked[palm].mean() < SETTINGS.least_of_palm
        or (tracks.likeness <= SETTINGS.lost).mean() > SETTINGS.most_lost
    ):
        return {}
    starts, ends = tracks.starts[tracked], tracks.ends[tracked]
    unfollowed = min(
        SETTINGS.bend_error * _bend(starts, ends),
        SETTINGS.palm_bend_error * _bend(starts[palm[tracked]], ends[palm[tracked]]),
    )
    floor = SETTINGS.least_error**2 + unfollowed**2
    in_errors = np.linalg.inv(np.linalg.cholesky(tracks.doubts[tracked] + floor * np.eye(2)))
    x, y = (2 * starts / VIEW_SIDE - 1).T
    powers = [x**i * y**j for i in range(SETTINGS.degree + 1) for j in range(SETTINGS.degree + 1 - i)]
    terms = np.einsum("kw,wab->wakb", powers, in_errors).reshape(len(starts), 2, -1)
    shifts, weights = (in_errors @ (ends - starts)[..., None])[..., 0], np.ones((len(starts), 1))
    for _ in range(SETTINGS.rounds):
        weighted = (terms * weights[..., None]).reshape(shifts.size, -1)
        strays = shifts - terms @ np.linalg.lstsq(weighted, (shifts * weights).ravel())[0]
        weights = np.maximum(np.linalg.norm(strays, axis=1, keepdims=True), 0.3) ** -0.5
    return dict(zip(itertools.compress(tracks.windows, tracked), strays, strict=True))


def _bend(starts: Points, ends: Points) -> float:
    """The usual distance, in millimetres, from where a flat sheet would have gone."""
    flat = cv2.perspectiveTransform(starts[None], cv2.findHomography(starts, ends)[0])[0]
    return float(np.median(np.linalg.norm(flat - ends, axis=1)))

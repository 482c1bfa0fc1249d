"""What `hand` and `vein` share: from the finder's sightings to the readings that are worth matching."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from thenar.anatomy.body import Body, Points, Region
from thenar.anatomy.finder import looks
from thenar.anatomy.finder.network import Pyramid
from thenar.anatomy.finder.search import FIST_SIZE, OPEN_SIZE, SETTINGS, Scene, Sighting
from thenar.anatomy.finder.skin import skin_of, view_for
from thenar.anatomy.masks import view_of
from thenar.anatomy.outlines import length, right_of, unit
from thenar.anatomy.quality import Bounds, not_found, rate, refusal
from thenar.errors import UnusableImage
from thenar.runtime.attempts import each_usable


@dataclass(frozen=True)
class Square:
    """Where the palm, or the back of a fist, is cut. Lengths are in millimetres of a usual hand."""

    side: float
    drop: float
    """From the roots of the fingers to its centre."""
    wrist_say: float
    """The wrist's share in its direction. The rest is the line of the fingers' roots."""
    breadth: float
    """Between the outer fingers' bases."""


OPEN = Square(side=62, drop=41, wrist_say=0.2, breadth=OPEN_SIZE[0])
FIST = Square(side=76, drop=39, wrist_say=0.5, breadth=FIST_SIZE[0])
RIVAL = 0.4
"""Another reading is matched too if its certainty is at least this share of the best one's."""
OTHER_HAND = 0.7
"""The same for another hand."""
MOST_READINGS = 3
"""Of one hand, before its sides."""
CERTAINTY = (0.35, 0.65)
"""At which quality is 0, and at which it loses nothing."""


def readings(scene: Scene, describe: Callable[[Sighting], Sequence[Body]], stored: bool) -> list[Body]:
    """The usable bodies that `describe` makes of the likely sightings, the likeliest first.

    A `stored` sample shows its subject's hand, so the best guess is taken however unsure it is. Of several
    hands only the largest is, because the others must not become references.
    """
    shown = scene.hands[:1] + [
        hand
        for hand in scene.hands[1:]
        if hand[0].certainty >= max(SETTINGS.least_certainty, OTHER_HAND * scene.hands[0][0].certainty)
    ]
    if stored:
        shown.sort(key=lambda hand: -hand[0].aim.scale)
    likely = [sightings for hand in shown if (sightings := _likely(hand, stored))]
    if not likely:
        raise _nothing_in(scene)
    hands = each_usable(lambda hand: [*chain.from_iterable(each_usable(describe, hand))], likely)
    if stored or len(hands) == 1:
        return hands[0]
    return [replace(body, alone=False) for bodies in hands for body in bodies]


def _likely(hand: list[Sighting], stored: bool) -> list[Sighting]:
    least = max(0 if stored else SETTINGS.least_certainty, RIVAL * hand[0].certainty)
    return [one for one in hand if one.certainty >= least][:MOST_READINGS]


def _nothing_in(scene: Scene) -> UnusableImage:
    if scene.shows_a_foot:
        return refusal("wrong_trait", "hand")
    return not_found(view_of(scene.pyramid.sample), "hand")


def _palm(sighting: Sighting) -> Region:
    """The square under the fingers' roots, or under a fist's knuckles. The wrist is often hidden or bent."""
    _, from_wrist, by_area, fist = sighting.aim
    square = FIST if fist else OPEN
    bases, valleys = sighting.landmarks[looks.BASES][1:], sighting.landmarks[looks.VALLEYS][1:]
    across = unit(bases[-1] + valleys[-1] - bases[0] - valleys[0])
    up = unit(square.wrist_say * from_wrist - (1 - square.wrist_say) * right_of(across))
    by_breadth = length(bases[-1] - bases[0]) / square.breadth
    scale = math.sqrt(by_area * by_breadth)
    roots = np.vstack([bases, valleys]).mean(axis=0)
    return Region(roots - up * square.drop * scale, up, square.side * scale, square.side * scale)


def body_of(pyramid: Pyramid, sighting: Sighting, name: str, bounds: Bounds) -> Body:
    """With its skin, its quality and its palm under this name, but no side and no digits."""
    view, region = view_for(pyramid, sighting), _palm(sighting)
    mask, outline = skin_of(sighting, view)
    quality = rate(view, outline, region.scaled(1 / view.scale), "hand", bounds)
    return Body(
        side=None,
        mask=mask,
        mask_scale=view.scale,
        outline=view.to_sample(outline),
        tips=np.empty((0, 2)),
        valleys=np.empty((0, 2)),
        regions={name: region},
        quality=round(quality * float(np.interp(sighting.certainty, CERTAINTY, (0, 1)))),
        dpi=view.dpi,
    )


def from_thumb(sighting: Sighting, thumb_right: bool) -> tuple[Points, Points, Points, Points]:
    """The tips, bases and valleys from the thumb outwards, and the sharpness of each tip."""

    def ordered(group: Points) -> Points:
        return np.concatenate([group[:1], group[:0:-1]]) if thumb_right else group

    tips, bases, valleys = (
        ordered(sighting.landmarks[part]) for part in (looks.TIPS, looks.BASES, looks.VALLEYS)
    )
    return tips, bases, valleys, ordered(sighting.sharpness[looks.TIPS])

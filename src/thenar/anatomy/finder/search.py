"""From one look at a whole sample to upright close-ups of the hands in it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thenar.anatomy.body import Points, Region
from thenar.anatomy.finder import looks
from thenar.anatomy.finder.answers import Look, Place
from thenar.anatomy.finder.network import Pyramid, look_at
from thenar.anatomy.outlines import length, right_of, unit


@dataclass(frozen=True)
class Settings:
    """Presences, chances and certainties run from 0 to 1."""

    worth_a_look: float = 0.1
    """The presence, from afar, at which a place gets a close-up."""
    worth_a_second_look: float = 0.25
    """The same, once one hand has been found for sure."""
    wider: float = 1.45
    narrower: float = 0.6
    """The sides of further overviews, as shares of the image's."""
    shadows: float = 0.25
    """Of the highlights' brightness."""
    most_places: int = 3
    worth_a_turn: float = 0.04
    """The chance at which another direction is tried as well."""
    most_close_ups: int = 4
    """For each start."""
    settled_shift: float = 7.0  # mm
    settled_turn: float = 9.0  # degrees
    settled_zoom: float = 0.1  # log of the ratio
    """Looking stops when a close-up finds the hand this near to where it was aimed."""
    other_views: tuple[tuple[float, float], ...] = ((-6, 1.05), (6, 0.95))
    """For a fist: the turn in degrees and the zoom of each further close-up."""
    same_hand: float = 45.0  # mm between two palms' centres
    same_way: float = 25.0  # degrees between two readings of one hand
    least_certainty: float = 0.42
    """Below this there is no hand."""
    sure: float = 0.68
    """From this on no other start is tried."""
    least_foot: float = 0.4
    sure_foot: float = 0.55
    """The presences at which a sole may be in view, and at which looking stops."""


SETTINGS = Settings()

# Of a usual hand, in millimetres: between the outer fingers' bases, and from the middle ones' to the wrist.
OPEN_SIZE, FIST_SIZE = (63.0, 104.5), (56.0, 100.0)
FINGER_ROOTS = np.r_[looks.BASES.start + 1 : looks.BASES.stop, looks.VALLEYS.start + 1 : looks.VALLEYS.stop]
"""The landmarks along the palm's upper edge, which all else hangs from."""
UP = np.array([0.0, -1.0])


class Aim(NamedTuple):
    """Where a hand is taken to be. `scale` is in sample pixels per millimetre of a usual hand."""

    centre: Points
    up: Points
    scale: float
    fist: bool


@dataclass(frozen=True, eq=False)
class Sighting:
    """One reading of one hand, from its last close-up. Points are in the sample's pixels."""

    aim: Aim
    look: Look
    landmarks: Points
    sharpness: Points
    """For each landmark, from 0 to 1: how much of its heat lies close to it."""
    thumb_right: float
    """The chance that the thumb is on the right when the fingers point up."""
    certainty: float
    """From 0 to 1: that a hand is here, points this way, and has its landmarks where they were put."""


@dataclass(frozen=True, eq=False)
class Scene:
    pyramid: Pyramid
    hands: list[list[Sighting]]
    """The readings of each hand that may be one. The most certain comes first in both."""
    shows_a_foot: bool
    """The network is surer of a sole than of any hand. `hands` is then empty."""


def survey(pyramid: Pyramid) -> Scene:
    hands: list[list[Sighting]] = []
    foot = 0.0
    for region, black in _overviews(*pyramid.sample.pixels.shape[:2]):
        overview = look_at(pyramid, region, black)
        foot = max(foot, overview.foot)
        for place in overview.places(SETTINGS.worth_a_look)[: SETTINGS.most_places]:
            sure = [best for best, *_ in hands if best.certainty >= SETTINGS.sure]
            least = SETTINGS.worth_a_second_look if sure else 0
            if place.presence >= least and not any(_is_at(best, place.centre) for best in sure):
                for sighting in _readings(pyramid, place, black):
                    _file(sighting, hands)
        certainty = hands[0][0].certainty if hands else 0
        foot = max([foot, *(best.look.foot for best, *_ in hands[:1])])
        if certainty >= SETTINGS.sure or foot >= SETTINGS.sure_foot:
            break
    shows_a_foot = foot > max(certainty, SETTINGS.least_foot)
    return Scene(pyramid, [] if shows_a_foot else hands, shows_a_foot)


def glance(pyramid: Pyramid) -> Look:
    """The first look of a survey, which is enough to tell whether the rest is worth it."""
    return look_at(pyramid, *next(_overviews(*pyramid.sample.pixels.shape[:2])))


def _overviews(height: int, width: int) -> Iterator[tuple[Region, float]]:
    """The whole image; then a wider view, for a hand that overfills it; then its parts, for a small one.

    The first two are tried again without their shadows, which leaves what is near the lamp.
    """
    middle, side = np.array([width - 1, height - 1]) / 2, max(height, width)
    for up, span in (UP, side), (unit(np.array([1.0, -1.0])), SETTINGS.wider * side):
        yield from ((Region(middle, up, span, span), black) for black in (0, SETTINGS.shadows))
    if min(height, width) >= 3 * looks.SIDE:
        part = SETTINGS.narrower * side
        across, down = ((-reach, reach) if reach > 0 else (0,) for reach in middle - part / 2)
        yield from ((Region(middle + np.array([x, y]), UP, part, part), 0) for y in down for x in across)


def _readings(pyramid: Pyramid, place: Place, black: float) -> Iterator[Sighting]:
    """The likeliest direction, any other that has a chance, and the opposite while there is still doubt."""
    ups = [up for up, chance in place.ups if chance >= SETTINGS.worth_a_turn]
    certainty = 0.0
    for start, up in enumerate([*ups, -place.ups[0][0]]):
        if start < len(ups) or certainty < SETTINGS.sure:
            sighting = _follow(pyramid, Aim(place.centre, up, place.scale, place.fist > 0.5), black)
            certainty = max(certainty, sighting.certainty)
            yield sighting


def _follow(pyramid: Pyramid, aim: Aim, black: float = 0) -> Sighting:
    """Look where the last look says that the hand is, until two agree."""
    for _ in range(SETTINGS.most_close_ups):
        look = look_at(pyramid, looks.close_up(aim.centre, aim.up, aim.scale, fist=aim.fist), black)
        place = look.place_near(aim.centre)
        landmarks, sharpness = look.landmarks()
        found = _aim_at(landmarks, fist=place.fist > 0.5)
        drift = _drift(aim, found)
        upright = sum(chance for up, chance in place.ups if up @ found.up > math.cos(math.radians(45)))
        certainty = place.presence * upright * float(sharpness[FINGER_ROOTS].mean()) / max(1, drift) ** 0.5
        if drift <= 1 or place.presence < SETTINGS.worth_a_look / 2:
            break
        aim = found if upright > 0.2 else Aim(place.centre, place.ups[0][0], place.scale, found.fist)
    if found.fist and certainty >= SETTINGS.least_certainty:
        landmarks = np.median([landmarks, *_second_opinions(pyramid, found, black)], axis=0)
        found = _aim_at(landmarks, fist=True)
    return Sighting(found, look, landmarks, sharpness, place.thumb_right, certainty)


def _second_opinions(pyramid: Pyramid, aim: Aim, black: float) -> Iterator[Points]:
    """Knuckles are vague, so one look places them less steadily than it does the valleys between fingers."""
    for degrees, zoom in SETTINGS.other_views:
        up = math.cos(math.radians(degrees)) * aim.up + math.sin(math.radians(degrees)) * right_of(aim.up)
        yield look_at(
            pyramid, looks.close_up(aim.centre, up, zoom * aim.scale, fist=True), black
        ).landmarks()[0]


def _aim_at(landmarks: Points, *, fist: bool) -> Aim:
    _, first, second, third, fourth = landmarks[looks.BASES]
    wrist = landmarks[looks.WRIST]
    area = length(fourth - first) * length((second + third) / 2 - wrist)
    scale = math.sqrt(max(area, 1) / math.prod(FIST_SIZE if fist else OPEN_SIZE))
    up = landmarks[FINGER_ROOTS].mean(axis=0) - wrist
    return Aim(landmarks[looks.CENTRE], unit(up) if up.any() else UP, scale, fist)


def _degrees_between(first: Points, second: Points) -> float:
    return math.degrees(math.acos(min(1.0, max(-1.0, float(first @ second)))))


def _drift(aimed: Aim, found: Aim) -> float:
    """At most 1 if the two agree."""
    return max(
        length(found.centre - aimed.centre) / aimed.scale / SETTINGS.settled_shift,
        _degrees_between(aimed.up, found.up) / SETTINGS.settled_turn,
        abs(math.log(found.scale / aimed.scale)) / SETTINGS.settled_zoom,
        2.0 * (aimed.fist != found.fist),
    )


def _is_at(sighting: Sighting, centre: Points) -> bool:
    return length(sighting.aim.centre - centre) < SETTINGS.same_hand * sighting.aim.scale


def _file(sighting: Sighting, hands: list[list[Sighting]]) -> None:
    """With the other readings of its hand, of which each direction keeps only its best."""
    hand = next((hand for hand in hands if _is_at(hand[0], sighting.aim.centre)), None)
    if hand is None:
        hands.append([sighting])
    else:
        ranked = sorted([*hand, sighting], key=lambda one: -one.certainty)
        hand.clear()
        for one in ranked:
            if all(_degrees_between(one.aim.up, kept.aim.up) > SETTINGS.same_way for kept in hand):
                hand.append(one)
    hands.sort(key=lambda hand: -hand[0].certainty)

"""Which traits of one showing may be views of the same skin, and so must not count as two."""

import itertools
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Self, TypeAlias, cast

import cv2
import numpy as np

from thenar.anatomy.finder.network import Pyramid
from thenar.anatomy.finder.search import SETTINGS, survey
from thenar.images import Floats, Pixels, Sample

Marks: TypeAlias = dict[str, set[str]]
"""By trait, whatever it may have in common with another: names of skins and of pictures."""

SKINS = {
    "vein": {"back", "palm"},
    "vein-crop": {"back", "palm"},
    "hand": {"palm", "fingers"},
    "palm-crop": {"palm"},
    "foot": {"sole"},
    "finger": {"fingers"},
}
"""All that each trait may show. Only a fist tells the back of a hand from its palm."""
THUMBNAIL_SIDE = 48  # pixels
DETAIL = (0.8, 2.0)  # pixels; the blurs whose difference is compared
SAME_PICTURE = 0.6
"""The correlation of that detail from which two images are one, saved in two ways."""


@dataclass(frozen=True, eq=False)
class Glance:
    """What is needed of an image to tell whether another shows the same skin."""

    skins: Set[str]
    detail: Floats

    @classmethod
    def at(cls, sample: Sample, trait: str) -> Self:
        small = cv2.resize(sample.pixels, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
        grey = Sample(cast(Pixels, small)).grey()
        detail = np.subtract(*(cv2.GaussianBlur(grey, (0, 0), blur) for blur in DETAIL))
        skins = {"back"} if trait == "vein" and _is_fist(sample) else SKINS[trait]
        return cls(skins, detail / (np.linalg.norm(detail) + 1e-9))

    def likeness(self, other: "Glance") -> float:
        """Also if one is mirrored, inverted or turned by right angles."""
        poses = (np.rot90(face, turns) for face in (other.detail, other.detail.T) for turns in range(4))
        return max(abs(float(np.vdot(self.detail, pose))) for pose in poses)


def marks(glances: Mapping[str, Sequence[Glance]]) -> Marks:
    """From every attempt of each trait."""
    found = {trait: {skin for glance in own for skin in glance.skins} for trait, own in glances.items()}
    for first, second in itertools.combinations(glances, 2):
        if any(a.likeness(b) >= SAME_PICTURE for a in glances[first] for b in glances[second]):
            found[first].add(picture := f"picture of {first} and {second}")
            found[second].add(picture)
    return found


def grouped(marked: Marks) -> tuple[tuple[str, ...], ...]:
    """The traits that share a mark, directly or through a third, in a fixed order."""
    groups: list[list[str]] = []
    for trait, own in marked.items():
        joined = [group for group in groups if any(own & marked[other] for other in group)]
        groups = [*(group for group in groups if group not in joined), [trait, *itertools.chain(*joined)]]
    return tuple(sorted(tuple(sorted(group)) for group in groups))


def _is_fist(sample: Sample) -> bool:
    """Only if the finder is sure, and sees no open hand that might be matched instead."""
    sightings = [sighting for hand in survey(Pyramid(sample)).hands for sighting in hand]
    likely = [sighting for sighting in sightings if sighting.certainty >= SETTINGS.least_certainty]
    return any(one.certainty >= SETTINGS.sure for one in likely) and all(one.aim.fist for one in likely)

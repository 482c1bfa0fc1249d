"""Beukes's system as two methods, which differ only in the distance between profiles."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from thenar.anatomy.body import Region
from thenar.anatomy.morphology import resized
from thenar.anatomy.regions import cut, patch_of
from thenar.anatomy.veins import find_vein_hand
from thenar.cues.lines import clarity
from thenar.errors import UnusableImage
from thenar.images import Floats, Mask, Sample, load
from thenar.methods.base import Method, Picture, Scores
from thenar.methods.checks import check_crop, check_lines
from thenar.methods.templates import Template
from thenar.published import binary
from thenar.published.beukes import profiles, region, veins
from thenar.published.pictures import picture

OUR_REGION = "region by Thenar: neither of Beukes's procedures found one"

_SHAPE = (veins.REGION_SIDE, veins.REGION_SIDE)
_LEAST_VEIN_SHARE = 0.02
_MOST_ASPECT = 3


@dataclass(frozen=True, eq=False)
class _Interest:
    """The region of interest, at the scale that `veins.segment` expects."""

    grey: Floats
    mask: Mask
    quality: int
    notes: tuple[str, ...] = ()


class Radon(Method):
    """Scores are the negated mean squared distance between profiles: 0 for equal ones."""

    name = "radon"
    band: ClassVar[int] = 0

    def __init__(self, trait: str) -> None:
        super().__init__(trait)
        self.version = "2" if trait == "vein" else "1"
        self.model_version = "2" if trait == "vein" or self.band else "1"

    def extract(self, sample: Sample) -> Template:
        interest = self._interest(sample)
        found = veins.segment(interest.grey, interest.mask).veins
        return Template({"profiles": _feature_set(found)}, interest.quality, interest.notes)

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        known, asked = ([template.arrays["profiles"] for template in side] for side in (references, probes))
        return -profiles.distances(known, asked, self.band)

    def stages(self, sample: Sample) -> Iterator[Picture]:
        interest = self._interest(sample)
        yield "region by Thenar" if interest.notes else "region", picture(interest.grey) * interest.mask
        steps = veins.segment(interest.grey, interest.mask)
        yield "black top-hat", picture(steps.dark_and_narrow)
        yield "Laplacian of Gaussian", picture(steps.fast_varying)
        yield "below the moving average", picture(steps.below_average)
        yield "veins", picture(steps.veins)
        yield "Radon profiles", picture(_feature_set(steps.veins))

    def _interest(self, sample: Sample) -> _Interest:
        if self.trait == "vein-crop":
            return _Interest(sample.grey(_SHAPE), np.ones(_SHAPE, np.bool_), check_crop(sample).quality)
        with contextlib.suppress(binary.Unsuited):
            return _as_published(sample)
        body = find_vein_hand(sample)
        grey, skin = cut(sample, body, body.regions["veins"], _SHAPE)
        check_lines(clarity(grey, skin))
        return _Interest(grey, skin, body.quality, (OUR_REGION,))


class RadonDtw(Radon):
    """The same, but each profile may warp within a band that is a tenth of its length wide in all."""

    name = "radon-dtw"
    band = round(0.1 * profiles.LENGTH / 2)


def _as_published(sample: Sample) -> _Interest:
    height, width = sample.pixels.shape[:2]
    if max(height, width) > _MOST_ASPECT * min(height, width):
        raise binary.Unsuited
    zoom = region.IMAGE_SIDE / min(height, width)
    whole = Region(np.array([width - 1, height - 1]) / 2, np.array([0.0, -1.0]), width, height)
    # Not `sample.grey`, which keeps the glints.
    grey = patch_of(sample, whole, (round(height * zoom), round(width * zoom)))
    try:
        grey, mask = region.open_hand(grey)
    except binary.Unsuited:
        grey, mask = region.framed_palm(grey)
    quality = check_crop(load(resized(grey[binary.inner_square(mask)], _SHAPE))).quality
    box = binary.bounding_box(mask)
    rows, columns = np.rint(np.array(mask[box].shape) * veins.REGION_SIDE / np.sqrt(mask.sum())).astype(int)
    grey, share = (resized(image[box], (rows, columns)) for image in (grey, mask.astype(np.float32)))
    return _Interest(grey, share > 0.5, quality)


def _feature_set(found: Mask) -> Floats:
    if found.mean() < _LEAST_VEIN_SHARE:
        raise UnusableImage("no_veins", "No veins are visible. Check the near-infrared light and the focus.")
    return profiles.feature_set(found)

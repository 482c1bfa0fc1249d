"""The real images that calibrate each trait, by the sensor that took them.

Crops of several widths and sharpnesses are cut from the sets of whole hands, so that a crop trait
meets more sensors than there are sets of crops. `vein-palms` and `hand-photos` are kept out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from thenar import images
from thenar.anatomy import regions
from thenar.anatomy.body import Region
from thenar.comparing import batch
from thenar.errors import UnusableImage
from thenar.inputs import datasets
from thenar.methods.default import Default
from thenar.methods.parts import Found
from thenar.methods.templates import Template

CROP = 256  # pixels along a crop that is cut here


@dataclass(frozen=True)
class View:
    """One set, as a trait is shown it."""

    name: str
    subjects: tuple[str, ...] = ("*",)
    """Patterns that part the subjects into groups. Left against right is too easy, so pairs stay in a group."""
    every: int = 1
    """Takes only every so many images."""
    width: float | None = None
    """Of the crop to cut from each whole hand, in radii of the widest disc that fits in the hand."""
    blur: float = 0
    """A Gaussian's sigma, as a share of the image's height."""

    def __str__(self) -> str:
        group = f" {self.subjects[0]}" if len(self.subjects) == 1 and self.subjects[0] != "*" else ""
        width = f", {self.width} radii wide" if self.width else ""
        return f"{self.name}{group}{width}{', blurred' if self.blur else ''}"


class Group(NamedTuple):
    templates: list[Template]
    subjects: list[str]


_A_B, _L_R = ("*-a", "*-b"), ("*-l", "*-r")
_PALM_WIDTHS, _VEIN_WIDTHS = (1.05, 1.5, 1.8), (1.1, 1.4, 1.7)
_SOFT = 0.012

SENSORS: dict[str, dict[str, list[View]]] = {
    "vein-crop": {
        "Javeriana": [
            View("vein-crops", _A_B),
            View("vein-crops", _A_B, every=3, blur=_SOFT),
            *(View("vein-hands", _A_B, every=3, width=width) for width in _VEIN_WIDTHS),
        ],
        "VeinDeep": [View("vein-fists", _L_R, width=width) for width in _VEIN_WIDTHS],
        # A palm shows its creases in near-infrared too.
        "Tongji": [View("palm-crops", _A_B, every=9)],
        "booth": [View("palm-crops-booth")],
    },
    "palm-crop": {
        "Tongji": [View("palm-crops", _A_B, every=3), View("palm-crops", _A_B, every=7, blur=_SOFT)],
        "booth": [
            View("palm-crops-booth"),
            View("palm-crops-booth", blur=_SOFT),
            *(View("hand-booth", width=width) for width in _PALM_WIDTHS),
        ],
        "flatbed": [View("hand-scans", width=width) for width in _PALM_WIDTHS],
    },
    "finger": {
        "Cross Match": [View("fingers")],
        "capacitive": [View("fingers-hard", ("p1*",))],
        "optical": [View("fingers-hard", ("p2*",))],
    },
    "vein": {
        "Javeriana": [View("vein-hands", _A_B)],
        "VeinDeep": [View("vein-fists", _L_R)],
        "booth": [View("hand-booth")],
        "flatbed": [View("hand-scans")],
    },
    "hand": {
        "booth": [View("hand-booth")],
        "flatbed": [View("hand-scans")],
        "Tongji": [View("hand-close")],
    },
    "foot": {"flatbed": [View("foot-scans")]},
}


class Reader:
    """Makes the templates of views. A hand is found once, however many crops are cut from it."""

    def __init__(self, data: Path, trait: str) -> None:
        self.data, self.method = data, Default(trait)
        self._whole = Default({"vein-crop": "vein", "palm-crop": "hand"}.get(trait, trait)).recipe
        self._squares: dict[Path, tuple[Region, bool] | None] = {}

    def groups(self, view: View) -> list[Group]:
        """Refused images are left out: counting their pairs as true rejections would flatter the curve."""
        entries = datasets.read(self.data / view.name)[:: view.every]
        groups = []
        for pattern in view.subjects:
            group = Group([], [])
            for entry in [entry for entry in entries if Path(entry.subject).match(pattern)]:
                for made in batch.extract_all(self.method, self._shown(entry.path, view)):
                    if isinstance(made, Template):
                        group.templates.append(made)
                        group.subjects.append(entry.subject)
            groups.append(group)
        return groups

    def _shown(self, path: Path, view: View) -> Iterator[images.Sample]:
        """The image as the view has it, or nothing if there is no hand to cut from."""
        sample = images.load(path)
        pixels = sample.pixels
        if view.width:
            if path not in self._squares:
                self._squares[path] = self._square(sample)
            if not (found := self._squares[path]):
                return
            square, left = found
            region = Region(square.centre, square.up, square.width * view.width, square.height * view.width)
            patch = regions.patch_of(sample, region, (CROP, CROP))
            pixels = np.rint((patch[:, ::-1] if left else patch) * sample.white).astype(pixels.dtype)
        if view.blur:
            pixels = cv2.GaussianBlur(pixels, (0, 0), view.blur * len(pixels))
        yield images.load(pixels, sample.dpi)

    def _square(self, sample: images.Sample) -> tuple[Region, bool] | None:
        """One radius wide on the main region, and whether it must be mirrored to look like a right hand's."""
        try:
            part = next(iter(self._whole.find(sample)[0].values()))
        except UnusableImage:
            return None
        assert isinstance(part, Found)
        body, region = part.body, part.body.regions[self._whole.sources[0].regions[0]]
        depth = cv2.distanceTransform(np.pad(body.mask, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        radius = float(depth.max()) * body.mask_scale
        return Region(region.centre, region.up, radius, radius), body.side == "left"

"""Upright regions of a hand or foot with their masks and landmarks, for matchers other than ours."""

from dataclasses import dataclass
from numbers import Integral

import cv2
import numpy as np

from thenar.anatomy import regions
from thenar.anatomy.body import FINGERS, Points, Side
from thenar.cues import lines
from thenar.errors import UnusableImage, UsageError
from thenar.images import Floats, Mask, Sample
from thenar.methods import checks
from thenar.methods.parts import Cropped, Found
from thenar.methods.recipes import RECIPES

SIZES = range(32, 2049)
"""Pixels along a region's longer side."""

_SQUARE = (128, 128)
SHAPES: dict[str, dict[str, tuple[int, int]]] = {
    "hand": {
        "palm": _SQUARE,
        **dict.fromkeys(FINGERS, (192, 64)),
        **{f"{finger}-tip": (128, 96) for finger in FINGERS},
    },
    "palm-crop": {"palm": _SQUARE},
    "vein": {"veins": _SQUARE},
    "vein-crop": {"veins": _SQUARE},
    "foot": {"sole": (320, 134), "ball": (112, 128)},
}
"""Each trait's regions, the main one first, with their usual height and width in pixels."""


@dataclass(frozen=True, eq=False)
class Aligned:
    """One region, with the fingers or toes pointing up. It is never mirrored. Points are (x, y)."""

    name: str
    side: Side | None
    """None where the image cannot tell."""
    pixels: Floats
    """From 0 to 1: grey, or RGB if colour was asked for."""
    mask: Mask
    """Which of the pixels are skin."""
    landmarks: dict[str, Points]
    """`tip-1` to `tip-5` and `valley-1` to `valley-4` from the thumb or big toe, in the region's pixels."""
    to_image: Points
    """The affine map, 2 x 3, from the region's pixels to the image's."""
    quality: int
    """From 0 to 100."""


class Cutter:
    """Cuts one region at one size out of the images of one trait."""

    def __init__(
        self, trait: str, region: str | None = None, size: int | None = None, colour: bool = False
    ) -> None:
        if not isinstance(trait, str) or trait not in SHAPES:
            raise UsageError("unknown_trait", f"Regions are cut from {', '.join(SHAPES)}, not {trait!r}.")
        offered = list(SHAPES[trait])
        if region not in (None, *offered):
            raise UsageError(
                "unknown_region", f"{trait} has no region {region!r}. Choose from {', '.join(offered)}."
            )
        if size is not None and not (isinstance(size, Integral) and size in SIZES):
            raise UsageError(
                "bad_option", f"A region's size is {SIZES[0]} to {SIZES[-1]} pixels, not {size!r}."
            )
        self.trait, self.region, self._colour = trait, region or offered[0], colour
        height, width = SHAPES[trait][self.region]
        zoom = size / max(height, width) if size else 1
        self.shape = round(height * zoom), round(width * zoom)

    @property
    def version(self) -> str:
        """Changes whenever other pixels would be cut from the same image."""
        return f"finder={RECIPES[self.trait].finder_version}"

    def cut(self, sample: Sample, stored: bool = False) -> list[Aligned]:
        """The likeliest reading: one region, or one for each of two feet. Raises `UnusableImage`."""
        recipe = RECIPES[self.trait]
        likeliest = ((stored and recipe.find_stored) or recipe.find)(sample)[0]
        return [
            self._of_body(part) if isinstance(part, Found) else self._of_crop(sample, part)
            for part in likeliest.values()
        ]

    def _of_body(self, part: Found) -> Aligned:
        body, sample = part.body, part.sample
        if not body.alone:
            raise UnusableImage("several_hands", "The image shows more than one hand. Show only one.")
        checks.check_lines(lines.clarity(*part.patch(*next(iter(SHAPES[self.trait].items())))))
        if (region := body.regions.get(self.region)) is None:
            raise UnusableImage("cut_off", f"The region {self.region} is not in view. Show the whole hand.")
        pixels, mask = regions.cut(sample, body, region, self.shape)
        if self._colour and sample.pixels.ndim == 3:
            pixels = regions.patch_of(sample, region, self.shape, colour=True)
        to_image = regions.placement(region, self.shape)
        to_region = np.asarray(cv2.invertAffineTransform(to_image), np.float64)
        landmarks = {
            f"{kind}-{number}": to_region @ (*point, 1)
            for kind, points in (("tip", body.tips), ("valley", body.valleys))
            for number, point in enumerate(points, 1)
        }
        return Aligned(
            self.region, body.side, self._as_asked(pixels), mask, landmarks, to_image, body.quality
        )

    def _of_crop(self, sample: Sample, part: Cropped) -> Aligned:
        assert part.checked is not None
        height, width = self.shape
        pixels = sample.grey(self.shape)
        if self._colour and sample.pixels.ndim == 3:
            pixels = np.dstack([Sample(sample.pixels[..., band]).grey(self.shape) for band in range(3)])
        skin = part.checked.skin.view(np.uint8)
        mask = cv2.resize(skin, (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0
        steps = np.divide(sample.pixels.shape[1::-1], (width, height))
        to_image = np.column_stack([np.diag(steps), (steps - 1) / 2])
        return Aligned(self.region, None, self._as_asked(pixels), mask, {}, to_image, part.quality)

    def _as_asked(self, pixels: Floats) -> Floats:
        """All regions of one cutter have one shape, whatever the image."""
        return np.dstack([pixels] * 3) if self._colour and pixels.ndim == 2 else pixels

"""What the cues are shown: a hand or foot found in an image, or a whole image that is already a region."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from thenar.anatomy import regions
from thenar.anatomy.body import Body, Points, Region
from thenar.anatomy.crops import skin_of
from thenar.cues import lines
from thenar.images import Floats, Mask, Sample
from thenar.methods.checks import Crop

Result = TypeVar("Result")


@dataclass(frozen=True)
class Frame:
    """How a cue's view differs from the region that anatomy found, in shares of the region's size."""

    height: float = 1
    width: float = 1
    lift: float = 0
    """Towards the fingers or toes."""

    def around(self, found: Region) -> Region:
        centre = found.centre + found.up * found.height * self.lift
        return Region(centre, found.up, found.width * self.width, found.height * self.height)


AS_FOUND = Frame()


class Examined(NamedTuple):
    """A patch, and how clearly it shows lines. Cues share it, and must not write to it."""

    pixels: Floats
    skin: Mask
    clarity: lines.Clarity


def _examine(pixels: Floats, skin: Mask, settings: lines.Settings) -> Examined:
    return Examined(pixels, skin, lines.clarity(pixels, skin, settings.halved))


@dataclass(frozen=True)
class Found:
    sample: Sample
    body: Body
    done: dict[Hashable, Any] = field(default_factory=dict, compare=False, repr=False)
    """The results of `once`. The readings of a sample share it, as a left and a right hand share their palm."""

    @property
    def quality(self) -> int:
        return self.body.quality

    def size(self, region: str) -> tuple[float, float]:
        """Height and width in the sample's pixels; zero if the region is not in view."""
        found = self.body.regions.get(region)
        return (found.height, found.width) if found else (0, 0)

    def patch(self, region: str, shape: tuple[int, int], frame: Frame = AS_FOUND) -> tuple[Floats, Mask]:
        return regions.cut(self.sample, self.body, frame.around(self.body.regions[region]), shape)

    def examined(self, region: str, settings: lines.Settings, frame: Frame) -> Examined:
        return self.once(
            region, (settings, frame), lambda: _examine(*self.patch(region, settings.patch, frame), settings)
        )

    def once(self, region: str, name: Hashable, work: Callable[[], Result]) -> Result:
        """The result of `work` on a region, unless work of this name has been done on it before."""
        key = self.body.regions.get(region), name
        if key not in self.done:
            self.done[key] = work()
        result: Result = self.done[key]
        return result

    def corners(self, region: str, frame: Frame) -> Points:
        """Where a patch lies in the image, as `lines.encode` takes it."""
        top_left, top_right, _, bottom_left = regions.corners(frame.around(self.body.regions[region]))
        places = np.array([top_left, bottom_left, top_right])[:, ::-1] + 0.5
        return np.asarray(places / self.sample.pixels.shape[:2], np.float64)

    def pigment(self, region: str, shape: tuple[int, int], frame: Frame = AS_FOUND) -> Floats | None:
        return regions.cut_pigment(self.sample, frame.around(self.body.regions[region]), shape)

    def outline(self) -> Points:
        return self.body.outline


@dataclass(frozen=True)
class Cropped:
    sample: Sample
    checked: Crop | None = None
    """A print has none: only its ridges tell its quality."""

    @property
    def quality(self) -> int:
        return self.checked.quality if self.checked else 100

    def size(self, region: str) -> tuple[float, float]:
        return self.sample.pixels.shape[0], self.sample.pixels.shape[1]

    def patch(self, region: str, shape: tuple[int, int], frame: Frame = AS_FOUND) -> tuple[Floats, Mask]:
        if self.checked and self.checked.pixels.shape == shape:
            return self.checked.pixels, self.checked.skin
        pixels = self.sample.grey(shape)
        return pixels, skin_of(pixels)

    def examined(self, region: str, settings: lines.Settings, frame: Frame) -> Examined:
        if self.checked and self.checked.pixels.shape == settings.patch:
            return Examined(self.checked.pixels, self.checked.skin, self.checked.clarity)
        return _examine(*self.patch(region, settings.patch), settings)

    def outline(self) -> Points:
        height, width = self.sample.pixels.shape[:2]
        return np.array([[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]], float)


Part: TypeAlias = Found | Cropped

"""What anatomy finds. Points are (x, y) in the pixels of the original sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.images import Mask

Points: TypeAlias = NDArray[np.float64]
Side: TypeAlias = Literal["left", "right"]
ToeType: TypeAlias = Literal["egyptian", "greek", "square"]

FINGERS = ("thumb", "index", "middle", "ring", "little")


@dataclass(frozen=True, eq=False)
class Region:
    """A rectangle on the body. `up` is a unit vector towards the fingers or toes; sizes are in pixels."""

    centre: Points
    up: Points
    width: float
    height: float

    def scaled(self, factor: float) -> "Region":
        """The same rectangle in a copy of the image that is `factor` times as large."""
        return Region((self.centre + 0.5) * factor - 0.5, self.up, self.width * factor, self.height * factor)


@dataclass(frozen=True, eq=False)
class Body:
    """One hand or foot."""

    side: Side | None
    """None where the image cannot tell, as with a fist."""
    mask: Mask
    """The skin without the arm, on a small copy of the whole image."""
    mask_scale: float
    """Sample pixels per mask pixel."""
    outline: Points
    tips: Points
    """From the thumb or big toe outwards: five, which may lie beyond the image. A fist has none."""
    valleys: Points
    """The four gaps between them, in the same order, or none."""
    regions: Mapping[str, Region]
    quality: int
    """From 0 to 100."""
    dpi: float | None = None
    """What the sample claims."""
    toe_type: ToeType | None = None
    """For a foot: whether the big toe is longer than the second, shorter, or level with it."""
    alone: bool = True
    """False if the image also shows another hand, which may be someone else's."""
    digits: Mapping[str, Region] = field(default_factory=dict)
    """Those of an open hand that are in view, by their names in `FINGERS`."""

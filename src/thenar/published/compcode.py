"""A. Kong and D. Zhang, Competitive coding scheme for palmprint verification, ICPR 2004."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.hands import find_hand
from thenar.anatomy.regions import cut
from thenar.cues.lines import clarity
from thenar.images import Floats, Mask, Sample
from thenar.methods.base import Method, Picture, Scores
from thenar.methods.checks import check_crop, check_lines
from thenar.methods.templates import Template
from thenar.published.pictures import picture

DIRECTIONS = 6
_BITS = DIRECTIONS // 2
_BLOCK = 256
"""Templates along each side of one matrix product."""


@dataclass(frozen=True)
class Settings:
    side: int = 128
    """Pixels across the palm."""
    step: int = 4
    """Pixels between the points that are coded."""
    frequency: float = 0.5
    """Of the filters, in radians a pixel."""
    bandwidth: float = 1.3
    """In octaves."""
    kernel_side: int = 35
    """Pixels."""
    shift: int = 2
    """Points by which a code may be moved in each direction."""
    least_overlap: float = 0.25
    """A smaller share of the points could agree by chance, so the rest of it counts as unrelated."""


SETTINGS = Settings()


class CompCode(Method):
    """Scores are one minus the mean angular distance: 1 for equal codes, and near a half for strangers."""

    name = "compcode"

    def extract(self, sample: Sample) -> Template:
        grey, skin, quality = self._palm(sample)
        points = (slice(SETTINGS.step // 2, None, SETTINGS.step),) * 2
        return Template({"winners": winners(grey)[points].copy(), "skin": skin[points].copy()}, quality)

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        scores = np.empty((len(references), len(probes)))
        for top, left in itertools.product(range(0, len(references), _BLOCK), range(0, len(probes), _BLOCK)):
            rows, columns = slice(top, top + _BLOCK), slice(left, left + _BLOCK)
            scores[rows, columns] = _at_best_shift(_signs(references[rows]), _signs(probes[columns]))
        return scores

    def stages(self, sample: Sample) -> Iterator[Picture]:
        grey, skin, _ = self._palm(sample)
        yield "palm", picture(grey) * skin
        yield "winning directions", picture(winners(grey).astype(np.float32)) * skin

    def _palm(self, sample: Sample) -> tuple[Floats, Mask, int]:
        shape = (SETTINGS.side, SETTINGS.side)
        if self.trait != "hand":
            return sample.grey(shape), np.ones(shape, np.bool_), check_crop(sample).quality
        body = find_hand(sample)
        grey, skin = cut(sample, body, body.regions["palm"], shape)
        check_lines(clarity(grey, skin))
        return grey, skin, body.quality


def winners(grey: Floats) -> NDArray[np.uint8]:
    """At each pixel, the direction of the filter with the lowest response, since lines are dark."""
    responses = [cv2.filter2D(grey, -1, kernel) for kernel in _filters(SETTINGS)]
    return np.asarray(np.argmin(responses, axis=0), np.uint8)


@functools.cache
def _filters(settings: Settings) -> list[Floats]:
    """The real parts of Gabor functions that are twice as long as wide, with no response to plain grey."""
    octaves = 2**settings.bandwidth
    sigma = np.sqrt(2 * np.log(2)) * (octaves + 1) / (octaves - 1) / settings.frequency
    y, x = np.indices((settings.kernel_side,) * 2) - settings.kernel_side // 2
    kernels = []
    for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        bell = np.exp(-(4 * across**2 + along**2) / (8 * sigma**2))
        wave = bell * np.cos(settings.frequency * across)
        kernels.append(np.asarray(wave - bell * wave.sum() / bell.sum(), np.float32))
    return kernels


def _signs(templates: Sequence[Template]) -> Floats:
    """(templates, rows, columns, 3) of 1 or -1, and 0 off the skin. As many differ as directions are apart."""
    directions, skin = (
        np.stack([t.arrays[name] for t in templates])[..., None] for name in ("winners", "skin")
    )
    bits = (directions.astype(np.int8) - np.arange(1, _BITS + 1, dtype=np.int8)) % DIRECTIONS < _BITS
    return np.asarray(np.where(bits, 1, -1) * skin, np.float32)


def _at_best_shift(references: Floats, probes: Floats) -> Scores:
    """The products are sums of small whole numbers, so no score depends on its company."""
    side, reach = references.shape[1], SETTINGS.shift
    padded = np.pad(references, ((0, 0), (reach, reach), (reach, reach), (0, 0)))
    asked, asked_skin = probes.reshape(len(probes), -1), np.abs(probes[..., 0]).reshape(len(probes), -1)
    best = np.zeros((len(references), len(probes)))
    for down, across in itertools.product(range(2 * reach + 1), repeat=2):
        moved = padded[:, down : down + side, across : across + side].reshape(len(references), -1)
        shared = np.maximum(np.abs(moved[:, ::_BITS]) @ asked_skin.T, SETTINGS.least_overlap * side**2)
        best = np.maximum(best, 0.5 + (moved @ asked.T).astype(np.float64) / (2 * _BITS * shared))
    return best

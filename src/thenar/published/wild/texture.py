"""Wild's two texture features: block variances (5.5) and eigenspaces (5.6)."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.body import FINGERS, Region
from thenar.anatomy.regions import patch_of
from thenar.errors import UsageError
from thenar.images import Floats, Mask, Sample
from thenar.methods import fitting
from thenar.methods.base import Picture, Scores, uncalibrated
from thenar.methods.checks import check_crop
from thenar.methods.templates import Arrays, Template
from thenar.published import binary
from thenar.published.pictures import picture
from thenar.published.wild import feet, hands
from thenar.published.wild.limb import UP, Limb, as_sample
from thenar.published.wild.matcher import (
    SIDES,
    FingerMatcher,
    Matcher,
    euclidean,
    manhattan,
    on_side,
    similarity,
    stacked,
)
from thenar.scoring import rules

_PRINT_SIDE = 300
_BLOCK = 30
"""Wild's 24 pixels and 6 of overlap: twelve blocks of 24 cannot overlap and cover 300."""
_BLOCKS_ACROSS = 12
_PALM_FILTER, _SOLE_FILTER = (400, 7), (200, 5)
"""The variance of grey, and the side of the Prewitt kernels."""
_GREATEST_PRINT = {"hand": 55, "palm-crop": 18, "foot": 22}
"""About the distance of the least alike pair."""

_PALM_SHAPE, _FOOT_SHAPE = (256, 256), (256, 128)
_FINGER_ROWS = (256, 384, 384, 384, 256)
_FINGER_COLUMNS = 128
_FINGER_SHARES = (5 / 7, 8 / 9, 8 / 9, 8 / 9, 8 / 9)
_CANVAS_WIDTH = 3.25 / 7.5
"""In mean finger lengths, of about 7.5 cm."""
_CLAHE_WINDOW, _CLAHE_LIMIT = 32, 2.0
_COMPONENTS = {"hand": 25, "palm-crop": 25, "foot": 20}
_MOST_TRAINING_IMAGES = 100
_LEAST_EIGENVALUE = 1e-5
"""As a share of the greatest. Below it lies only rounding."""


class _Texture(Matcher):
    """A matcher that also takes a palm that is already cut out."""

    @abstractmethod
    def crop_features(self, palm: Sample) -> Arrays: ...

    @abstractmethod
    def crop_pictures(self, palm: Sample) -> Iterator[Picture]: ...

    def extract(self, sample: Sample) -> Template:
        if self.trait != "palm-crop":
            return super().extract(sample)
        quality = check_crop(sample).quality
        return Template(
            {f"crop/{name}": array for name, array in self.crop_features(sample).items()}, quality
        )

    def stages(self, sample: Sample) -> Iterator[Picture]:
        if self.trait != "palm-crop":
            yield from super().stages(sample)
        else:
            yield from self.crop_pictures(sample)
            check_crop(sample)


class BlockVariance(_Texture):
    """Wild's Palmprint and Soleprint: how much the edges vary in each block."""

    name = "block-variance"
    version = model_version = "2"

    def features(self, limb: Limb) -> Arrays:
        return {"variances": _block_variances(_limb_edges(limb))}

    def crop_features(self, palm: Sample) -> Arrays:
        return {"variances": _block_variances(_crop_edges(palm))}

    def part_scores(self, references: Sequence[Arrays], probes: Sequence[Arrays]) -> Scores:
        # Wild compares the variances themselves, which lets the one or two strongest blocks decide.
        distances = euclidean(*(np.sqrt(stacked(limbs, "variances")) for limbs in (references, probes)))
        return similarity(distances[..., None], _GREATEST_PRINT[self.trait])

    def pictures(self, limb: Limb) -> Iterator[Picture]:
        yield "edges", picture(_limb_edges(limb))

    def crop_pictures(self, palm: Sample) -> Iterator[Picture]:
        yield "edges", picture(_crop_edges(palm))


class Eigen(_Texture, FingerMatcher):
    """Eigenpalms and Eigenfingers, or Eigenfeet. A template holds the images; `compare` projects them."""

    name = "eigen"

    @property
    def parts(self) -> tuple[str, ...]:
        return {"hand": (*FINGERS, "palm"), "palm-crop": ("palm",), "foot": ("foot",)}[self.trait]

    def features(self, limb: Limb) -> Arrays:
        if self.trait == "foot":
            low, high, height = limb.outline.min(axis=0), limb.outline.max(axis=0), feet.foot_length(limb)
            whole = Region((low + high) / 2, UP, height / 2, height)
            return {"foot": _equalised(patch_of(limb.image, whole, _FOOT_SHAPE))}
        fingers = hands.fingers_of(limb)
        width = _CANVAS_WIDTH * hands.finger_length(fingers)
        images = {}
        for name, finger, rows, share in zip(FINGERS, fingers, _FINGER_ROWS, _FINGER_SHARES, strict=True):
            alone = Sample(limb.image.pixels * binary.inside(finger.edge, limb.image.pixels.shape))
            canvas = patch_of(
                alone, finger.region(width, width * rows / _FINGER_COLUMNS), (rows, _FINGER_COLUMNS)
            )
            canvas[round(share * finger.length * _FINGER_COLUMNS / width) :] = 0
            images[name] = _equalised(canvas)
        return {**images, **self.crop_features(_palm(limb))}

    def crop_features(self, palm: Sample) -> Arrays:
        return {"palm": _equalised(palm.grey(_PALM_SHAPE))}

    def learn(self, templates: Sequence[Template], subjects: Sequence[str] | None) -> Arrays:
        limbs = [limb for side in SIDES for limb in on_side(templates, side).values()]
        limbs = limbs[:: max(1, math.ceil(len(limbs) / _MOST_TRAINING_IMAGES))]
        arrays: dict[str, NDArray[np.floating]] = {}
        for part in self.parts:
            space = _eigenspace([limb[part] for limb in limbs], _COMPONENTS[self.trait])
            points = _projected(limbs, part, space)
            arrays |= {
                f"{part}/space": space,
                f"{part}/greatest": manhattan(points, points).max(keepdims=True),
            }
        return arrays

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        if self.model is None:
            raise uncalibrated(self)
        return super().compare(references, probes)

    def part_scores(self, references: Sequence[Arrays], probes: Sequence[Arrays]) -> Scores:
        scores, learnt = [], fitting.learnt(self)
        for part in self.parts:
            points = (_projected(limbs, part, learnt[f"{part}/space"]) for limbs in (references, probes))
            scores.append(similarity(manhattan(*points), learnt[f"{part}/greatest"]))
        return np.dstack(scores)

    def combined(self, parts: Scores) -> Scores:
        # The root keeps the product's order, and the scale of the other matchers.
        return np.asarray(rules.fuse(parts, "product") ** (1 / len(self.parts)))

    def pictures(self, limb: Limb) -> Iterator[Picture]:
        yield from self.features(limb).items()

    def crop_pictures(self, palm: Sample) -> Iterator[Picture]:
        yield from self.crop_features(palm).items()


def _palm(hand: Limb) -> Sample:
    return as_sample(patch_of(hand.image, hands.palm_region(hand), (_PRINT_SIDE, _PRINT_SIDE)))


def _edges(grey: Floats, skin: Mask, variance: float, side: int) -> Floats:
    """The greatest signed Prewitt response in four directions (5.11), at a fixed variance of grey (5.10)."""
    y, x = np.mgrid[:side, :side] - side // 2
    kernels = (np.sign(slope).astype(np.float32) for slope in (x, x + y, y, y - x))
    strongest = np.max([cv2.filter2D(grey, -1, one / np.abs(one).sum()) for one in kernels], axis=0)
    # Where the region reaches past the skin, the outline would drown every crease.
    clear = ~binary.by_box(cv2.MORPH_DILATE, ~skin, 2 * side, 2 * side)
    spread = grey[clear].std() if clear.any() else 0
    return np.asarray(strongest * clear * np.sqrt(variance) / max(spread, 1e-6), np.float32)


def _crop_edges(palm: Sample) -> Floats:
    grey = palm.grey((_PRINT_SIDE, _PRINT_SIDE))
    return _edges(grey, np.ones(grey.shape, np.bool_), *_PALM_FILTER)


def _limb_edges(limb: Limb) -> Floats:
    if limb.trait == "hand":
        grey = _palm(limb).grey()
        return _edges(grey, grey > 0, *_PALM_FILTER)
    grey = patch_of(limb.image, feet.sole_region(limb), (2 * _PRINT_SIDE, _PRINT_SIDE))
    return _edges(grey, grey > 0, *_SOLE_FILTER)


def _block_variances(edges: Floats) -> Floats:
    blocks = np.lib.stride_tricks.sliding_window_view(edges, (_BLOCK, _BLOCK))
    rows, columns = (
        np.linspace(0, side - _BLOCK, _BLOCKS_ACROSS * side // _PRINT_SIDE).astype(int)
        for side in edges.shape
    )
    return np.asarray(blocks[np.ix_(rows, columns)].var(axis=(2, 3)).ravel())


def _equalised(grey: Floats) -> NDArray[np.uint8]:
    tiles = [side // _CLAHE_WINDOW for side in grey.shape[::-1]]
    return np.asarray(cv2.createCLAHE(_CLAHE_LIMIT, tiles).apply(picture(grey)), np.uint8)


def _eigenspace(images: list[NDArray[np.uint8]], components: int) -> Floats:
    """The leading eigenvectors as rows, found through the small matrix of inner products (5.14)."""
    if len({image.tobytes() for image in images}) < 2:
        raise UsageError(
            "too_few_images", "An eigenspace is learnt from at least two different usable images."
        )
    centred = np.array([image.ravel() for image in images], np.float32)
    centred -= centred.mean(axis=0)
    values, vectors = np.linalg.eigh((centred @ centred.T).astype(np.float64))
    # Centring leaves one direction fewer than there are images, and duplicates fewer still.
    kept = np.flatnonzero(values > _LEAST_EIGENVALUE * values[-1])[::-1][:components]
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T.astype(np.float32) @ centred)


def _projected(limbs: Sequence[Arrays], part: str, space: Floats) -> Scores:
    """The mean image cancels in every distance, so it is not taken off.

    One image at a time, since the rounding of a larger product would depend on the image's company.
    """
    return np.array([space @ limb[part].ravel().astype(np.float32) for limb in limbs], np.float64)

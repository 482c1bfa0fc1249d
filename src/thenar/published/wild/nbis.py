"""NIST's mindtct and bozorth3, as Wild used them on fingertips and the ball of the foot (5.7, 6.2)."""

import functools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from thenar.anatomy.body import FINGERS, Region
from thenar.anatomy.feet import find_feet
from thenar.anatomy.regions import patch_of
from thenar.cues.ridges import formats
from thenar.errors import UnusableImage, missing_extra
from thenar.images import Sample
from thenar.methods import drawing
from thenar.methods.base import Method, Picture, Scores
from thenar.methods.templates import Template
from thenar.published.wild import hands, limb, matcher

_DPI = 500
"""What mindtct is built for."""
_PERIOD = 9
"""Pixels between ridges at that resolution."""
_LEAST_DPI = 200
_MOST_DPI = 2500
"""A higher tag on a print is taken for rubbish."""
_MOST_PIXELS = 2000 * 2000
_FINGER_INCHES, _BALL_INCHES = 2.95, 1.6
"""An adult's mean finger length and ball region, for images without a believable resolution tag."""
_BELIEVABLE = 1.5
"""The factor by which a tag may differ from what the size of the body suggests."""
_LEAST_MINUTIAE = 10
"""With fewer, bozorth3 gives every pair 0."""
_CLAHE_LIMIT = 4.0
_CLAHE_TILE = 64
"""Pixels. Wild gives neither this nor the limit."""
_SATURATED = 0.01
"""The share of pixels that stretching turns black, and white. With none, one speck of dust undoes it."""
_SIDES = ("left", "right")

_library_lock = threading.Lock()
"""NBIS keeps its working tables in global variables."""


class Nbis(Method):
    """bozorth3's scores: of a hand its best finger (table 6.1), and of two feet the better."""

    name = "nbis"

    def __init__(self, trait: str) -> None:
        super().__init__(trait)
        if trait == "hand":
            self.version = self.model_version = "2"

    def extract(self, sample: Sample) -> Template:
        _extractor()
        arrays, reliabilities = {}, []
        for part, patch in self._patches(sample):
            record = _mindtct(patch)
            found = formats.read_iso(record)[0].minutiae
            if len(found) >= _LEAST_MINUTIAE:
                arrays[part] = np.frombuffer(record, np.uint8)
                reliabilities.append(found.qualities.mean())
        if not arrays:
            raise _no_ridges()
        return Template(arrays, round(100 * float(np.mean(reliabilities))))

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        if self.trait == "hand":
            return np.asarray(self.finger_scores(references, probes).max(axis=2))
        parts = [f"{side}/ball" for side in _SIDES] if self.trait == "foot" else ["finger"]
        return np.asarray(np.max([_bozorth3(references, probes, part) for part in parts], axis=0))

    def finger_scores(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        """Scores of shape (references, probes, 5), from the thumb to the little finger."""
        matcher.check_has_fingers(self.trait)
        scores = [[_bozorth3(references, probes, f"{side}/{name}") for name in FINGERS] for side in _SIDES]
        return np.asarray(np.moveaxis(np.max(scores, axis=0), 0, 2))

    def stages(self, sample: Sample) -> Iterator[Picture]:
        for part, patch in self._patches(sample):
            found = formats.read_iso(_mindtct(patch))[0].minutiae
            marked = drawing.dotted(Sample(patch).grey(), found.positions, found.directions, _PERIOD)
            yield f"{part.replace('/', ' ')}: {len(found)} minutiae", marked

    def _patches(self, sample: Sample) -> Iterator[tuple[str, NDArray[np.uint8]]]:
        if self.trait == "finger":
            yield "finger", _whole(sample)
        elif self.trait == "foot":
            for foot in find_feet(sample):
                ball = foot.regions["ball"]
                yield f"{foot.side}/ball", _stretched(_at_500_dpi(sample, ball, ball.height / _BALL_INCHES))
        else:
            yield from _fingertips(sample)


def _fingertips(sample: Sample) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    [hand] = matcher.limbs_of(sample, "hand")
    dpi = hands.finger_length(hands.fingers_of(hand)) * hand.frame.width / limb.SIDE / _FINGER_INCHES
    for name, region in zip(FINGERS, hands.fingertip_regions(hand), strict=True):
        patch = _at_500_dpi(sample, hand.in_sample(region), dpi)
        tiles = [max(1, side // _CLAHE_TILE) for side in patch.shape[::-1]]
        yield f"{hand.side}/{name}", np.asarray(cv2.createCLAHE(_CLAHE_LIMIT, tiles).apply(patch), np.uint8)


def _at_500_dpi(sample: Sample, region: Region, dpi: float) -> NDArray[np.uint8]:
    """`dpi` is a guess from the size of the body. A tag that is near it counts instead."""
    if sample.dpi and 1 / _BELIEVABLE < sample.dpi / dpi < _BELIEVABLE:
        dpi = sample.dpi
    if dpi < _LEAST_DPI:
        raise _no_ridges()
    shape = round(region.height * _DPI / dpi), round(region.width * _DPI / dpi)
    return np.rint(patch_of(sample, region, shape) * 255).astype(np.uint8)


def _stretched(patch: NDArray[np.uint8]) -> NDArray[np.uint8]:
    low, high = np.quantile(patch, (_SATURATED, 1 - _SATURATED))
    return np.interp(patch, (low, high + 1), (0, 255)).astype(np.uint8)


def _whole(sample: Sample) -> NDArray[np.uint8]:
    zoom = _DPI / sample.dpi if sample.dpi and _LEAST_DPI <= sample.dpi <= _MOST_DPI else 1
    height, width = (max(1, round(side * zoom)) for side in sample.pixels.shape[:2])
    if height * width > _MOST_PIXELS or max(height, width) > formats.MAX_COORDINATE:
        raise UnusableImage(
            "too_large", "The image is too large for one fingerprint. Crop it, or give --dpi."
        )
    return np.rint(sample.grey((height, width)) * 255).astype(np.uint8)


@functools.cache
def _extractor() -> Any:
    try:
        import nbis
    except ImportError as error:
        raise missing_extra("The method nbis", "nbis") from error
    settings = nbis.NbisExtractorSettings(
        min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
    )
    return nbis.new_nbis_extractor(settings)


def _mindtct(patch: NDArray[np.uint8]) -> bytes:
    extractor = _extractor()
    from nbis import NbisError

    try:
        with _library_lock:
            return bytes(
                extractor.extract_minutiae(cv2.imencode(".png", patch)[1].tobytes()).to_iso_19794_2_2005()
            )
    except NbisError as error:
        raise _no_ridges() from error


def _bozorth3(references: Sequence[Template], probes: Sequence[Template], part: str) -> Scores:
    """Scores for one part of the body, and 0 where either template lacks it."""
    rows, columns = (
        {
            at: _extractor().load_iso_19794_2_2005(template.arrays[part].tobytes())
            for at, template in enumerate(templates)
            if part in template.arrays
        }
        for templates in (references, probes)
    )
    scores = np.zeros((len(references), len(probes)))
    for row, reference in rows.items():
        with _library_lock:
            scores[row, list(columns)] = [probe.compare(reference) for probe in columns.values()]
    return scores


def _no_ridges() -> UnusableImage:
    return UnusableImage(
        "no_ridges", "No skin ridges are visible. Press a little harder, and scan at 500 dpi."
    )

"""What Wild's matchers share: one preprocessing, features for each limb, one score from its parts."""

import weakref
from abc import abstractmethod
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from thenar.anatomy.body import FINGERS
from thenar.errors import UsageError
from thenar.images import Sample
from thenar.methods.base import Method, Picture, Scores
from thenar.methods.templates import Arrays, Template, under
from thenar.published.wild import feet, hands
from thenar.published.wild.limb import Limb
from thenar.scoring import rules

SIDES = ("left", "right", "crop")

_prepared: weakref.WeakKeyDictionary[Sample, list[Limb]] = weakref.WeakKeyDictionary()
"""So that the members of a fusion preprocess a sample once between them."""


def limbs_of(sample: Sample, trait: str) -> list[Limb]:
    if (limbs := _prepared.get(sample)) is None or limbs[0].trait != trait:
        limbs = _prepared[sample] = hands.prepare(sample) if trait == "hand" else feet.prepare(sample)
    return limbs


class Matcher(Method):
    """Scores are Wild's similarities: 1 for equal features, falling to about 0 for the least alike."""

    def __init__(self, trait: str) -> None:
        super().__init__(trait)
        if trait == "hand":
            self.version = self.model_version = "2"

    @abstractmethod
    def features(self, limb: Limb) -> Arrays:
        """What is kept of one hand or foot."""

    @abstractmethod
    def part_scores(self, references: Sequence[Arrays], probes: Sequence[Arrays]) -> Scores:
        """Similarities of shape (references, probes, parts)."""

    @abstractmethod
    def pictures(self, limb: Limb) -> Iterator[Picture]:
        """The features of one hand or foot, for `stages`."""

    def combined(self, parts: Scores) -> Scores:
        """One score from those of the parts (table 6.1)."""
        return rules.fuse(parts, "sum")

    def extract(self, sample: Sample) -> Template:
        limbs = limbs_of(sample, self.trait)
        arrays = {
            f"{limb.side}/{name}": array for limb in limbs for name, array in self.features(limb).items()
        }
        notes = tuple(dict.fromkeys(note for limb in limbs for note in limb.notes))
        return Template(arrays, min(limb.quality for limb in limbs), notes)

    def compare(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        """A left never matches a right. Of two soles the better counts, so that one alone gains nothing."""
        scores = np.full((len(references), len(probes)), -np.inf)
        for cells, parts in self._by_side(references, probes):
            scores[cells] = np.maximum(scores[cells], self.combined(parts))
        return np.where(np.isneginf(scores), 0, scores)

    def stages(self, sample: Sample) -> Iterator[Picture]:
        for limb in limbs_of(sample, self.trait):
            marked = cv2.cvtColor(limb.image.pixels, cv2.COLOR_GRAY2RGB)
            cv2.polylines(marked, [limb.outline.astype(np.int32)], True, (0, 160, 255), 3)
            for points, colour in (limb.tips, (255, 80, 0)), (limb.valleys, (0, 220, 120)):
                for point in points:
                    cv2.circle(marked, point.astype(int).tolist(), 9, colour, cv2.FILLED)
            whose = "Thenar's" if limb.notes else "Wild's"
            yield f"{limb.side} {self.trait}, {whose} landmarks", np.asarray(marked, np.uint8)
            yield from self.pictures(limb)

    def _by_side(
        self, references: Sequence[Template], probes: Sequence[Template]
    ) -> Iterator[tuple[tuple[np.ndarray, ...], Scores]]:
        for side in SIDES:
            rows, columns = on_side(references, side), on_side(probes, side)
            if rows and columns:
                yield (
                    np.ix_(list(rows), list(columns)),
                    self.part_scores([*rows.values()], [*columns.values()]),
                )


class FingerMatcher(Matcher):
    """A matcher whose first five parts of a hand are its fingers."""

    def finger_scores(self, references: Sequence[Template], probes: Sequence[Template]) -> Scores:
        """Similarities of shape (references, probes, 5), from the thumb to the little finger."""
        check_has_fingers(self.trait)
        scores = np.zeros((len(references), len(probes), len(FINGERS)))
        for cells, parts in self._by_side(references, probes):
            scores[cells] = parts[..., : len(FINGERS)]
        return scores


def check_has_fingers(trait: str) -> None:
    if trait != "hand":
        raise UsageError("no_fingers", f"Only hands are compared finger by finger, not {trait}.")


def on_side(templates: Sequence[Template], side: str) -> dict[int, Arrays]:
    """The features of each template that shows this side, by its position."""
    return {at: found for at, template in enumerate(templates) if (found := under(template.arrays, side))}


def stacked(limbs: Sequence[Arrays], name: str) -> Scores:
    return np.array([limb[name] for limb in limbs], np.float64)


def manhattan(references: Scores, probes: Scores) -> Scores:
    """Distances along the last axis, between every reference and every probe."""
    return np.array([np.abs(probes - reference).sum(axis=-1) for reference in references])


def euclidean(references: Scores, probes: Scores) -> Scores:
    return np.array([np.linalg.norm(probes - reference, axis=-1) for reference in references])


def similarity(distances: Scores, greatest: float | Scores) -> Scores:
    """Min-max normalisation of a distance, whose least value is always 0 (6.4)."""
    return 1 - rules.normalise(distances, 0, greatest)

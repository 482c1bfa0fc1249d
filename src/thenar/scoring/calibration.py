"""Turn a raw similarity into an error rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thenar.errors import UsageError

MIN_SUBJECTS = 20
MIN_IMPOSTOR_PAIRS = 1000
_KNOTS_PER_DECADE = 4
_PAIRS_PAST_LAST_KNOT = 10
"""A rate counts as shown when this many impostor pairs lie beyond it."""
_TRIALS_PER_SUBJECT_PAIR = 20
"""More shots of the same two subjects show nothing new."""
_TAIL_DECADES = 1.5
_TAIL_CAUTION = 0.9
_STANDARD_ERRORS = 1.5
"""How far a site's curve stays on the safe side of what its own people showed."""
_SPREAD_OF_SUBJECTS = 0.35
"""In points of score, per point of score: how much one subject differs from the next in drawing false matches."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """A rising curve from raw similarity to -log10 of the share of impostors who reach it.

    It joins the measured knots, then goes on in a straight line of `slope`. That is an exponential tail,
    heavier than the bell-shaped one of a sum of many small agreements, so it errs towards rejecting.
    """

    raw: NDArray[np.float64]
    scores: NDArray[np.float64]
    slope: float

    @property
    def measured_up_to(self) -> float:
        """The highest score that the data could show. Beyond it, scores are extrapolated."""
        return float(self.scores[-1])

    def score(self, raw: NDArray[np.floating]) -> NDArray[np.float64]:
        raw = np.asarray(raw, np.float64)
        above = np.maximum(raw - self.raw[-1], 0) * self.slope
        # Below the first knot the score falls towards 0 without ties, so that ranks survive.
        below = np.maximum(self.raw[0] - raw, 0) / (self.raw[1] - self.raw[0])
        return np.asarray(np.interp(raw, self.raw, self.scores) / (1 + below) + above, np.float64)

    @classmethod
    def fit(cls, impostors: NDArray[np.floating], subjects: int) -> Self:
        """A curve for other people than those measured: the fewer they were, the less it promises."""
        measured = cls.measure(impostors, subjects)
        by_subjects = (_SPREAD_OF_SUBJECTS * measured.scores) ** 2 / subjects
        by_pairs = 10**measured.scores / _trials(len(impostors), subjects) / np.log(10) ** 2
        return cls._through(
            measured.raw, measured.scores - _STANDARD_ERRORS * np.sqrt(by_subjects + by_pairs)
        )

    @classmethod
    def measure(cls, impostors: NDArray[np.floating], subjects: int) -> Self:
        """The curve that the similarities of distinct pairs among so many subjects show."""
        limit = np.log10(max(_trials(len(impostors), subjects) / _PAIRS_PAST_LAST_KNOT, 4))
        scores = np.linspace(np.log10(2), limit, max(2, round(limit * _KNOTS_PER_DECADE)))
        raw, first = np.unique(np.quantile(impostors.astype(np.float64), 1 - 10**-scores), return_index=True)
        if len(raw) < 2:
            raise UsageError(
                "too_few_people", "The impostor scores are all alike, so they show no error rate."
            )
        return cls._through(raw, scores[first])

    @classmethod
    def most_cautious(cls, curves: Sequence["Calibration"]) -> Self:
        """At each score, the highest similarity that any of the curves asks for.

        Past its data a curve runs parallel to the one measured furthest. Its own tail would say only
        that its set was small.
        """
        longest = max(curves, key=lambda curve: curve.measured_up_to)
        asked = []
        for curve in curves:
            shown = np.minimum(longest.scores, curve.measured_up_to)
            further = longest.raw - np.interp(shown, longest.scores, longest.raw)
            asked.append(np.interp(shown, curve.scores, curve.raw) + further)
        return cls._through(np.max(asked, axis=0), longest.scores)

    @classmethod
    def _through(cls, raw: NDArray[np.float64], scores: NDArray[np.float64]) -> Self:
        start = max(scores[0], scores[-1] - _TAIL_DECADES)
        return cls(
            raw, scores, _TAIL_CAUTION * (scores[-1] - start) / (raw[-1] - np.interp(start, scores, raw))
        )

    def to_arrays(self, name: str) -> dict[str, NDArray[np.float64]]:
        return {
            f"{name}/raw": self.raw,
            f"{name}/scores": self.scores,
            f"{name}/slope": np.array([self.slope]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> Self | None:
        if f"{name}/raw" not in arrays:
            return None
        return cls(arrays[f"{name}/raw"], arrays[f"{name}/scores"], float(arrays[f"{name}/slope"][0]))


def _trials(pairs: int, subjects: int) -> float:
    return min(pairs, _TRIALS_PER_SUBJECT_PAIR * subjects * (subjects - 1) / 2)


def impostor_pairs(subjects: NDArray[Any]) -> NDArray[np.bool_]:
    """In a square matrix of comparisons, each pair of different subjects once."""
    return np.asarray(np.triu(subjects[:, None] != subjects[None, :]))


def check_enough_people(subjects: NDArray[Any]) -> None:
    _, shots = np.unique(subjects, return_counts=True)
    found, pairs = len(shots), (len(subjects) ** 2 - int(shots @ shots)) // 2
    if found < MIN_SUBJECTS or pairs < MIN_IMPOSTOR_PAIRS:
        raise UsageError(
            "too_few_people",
            f"This set is too small to calibrate on: its usable images give {found} subjects and {pairs} pairs of "
            f"different subjects. It takes at least {MIN_SUBJECTS} and {MIN_IMPOSTOR_PAIRS}.",
        )

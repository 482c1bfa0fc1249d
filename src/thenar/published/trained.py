"""Methods that cannot compare until they have learnt something."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from thenar.methods.base import Method
from thenar.methods.templates import Arrays, Template
from thenar.scoring.calibration import Calibration, impostor_pairs

_LEARNING_SUBJECTS = 50


class Trained(Method):
    needs_model = True

    @property
    def learnt(self) -> Arrays:
        if self.model is None:
            raise self.uncalibrated()
        return self.model.arrays

    def _calibrate(self, templates: Sequence[Template], subjects: Sequence[str]) -> Self:
        """Learn from some subjects and measure the error rates on the others.

        An eigenspace spreads its own training images further apart than any new ones, so rates
        measured on those would let too many impostors in.
        """
        labels = np.asarray(subjects)
        names = np.unique(labels)
        learning = np.isin(labels, names[: min(len(names) // 2, _LEARNING_SUBJECTS)])
        seen, unseen = (
            [templates[at] for at in np.flatnonzero(part).tolist()] for part in (learning, ~learning)
        )
        method = self.fitted(seen, labels[learning].tolist())
        impostors = method.compare(unseen, unseen)[impostor_pairs(labels[~learning])]
        calibration = Calibration.fit(impostors, len(np.unique(labels[~learning])))
        return self.with_arrays({**method.learnt, **calibration.to_arrays("calibration")})


def under(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays named `prefix/name`, by their own names."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}

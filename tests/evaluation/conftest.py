from pathlib import Path

import numpy as np
import pytest

from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import Matrix
from thenar.inputs.datasets import Entry


@pytest.fixture(scope="session")
def scored():
    """Makes labels and a matrix with no images behind them. Each two subjects are one person's hands."""

    def make(shots, separation=2.0, refused=(), seed=0, decimals=9):
        labels = Labels(
            Entry(Path(f"{subject:03}/{shot}.png"), f"{subject:03}", f"{subject // 2:03}", str(shot // 2))
            for subject, count in enumerate(shots)
            for shot in range(count)
        )
        mates = labels.subject[:, None] == labels.subject
        scores = (np.random.default_rng(seed).normal(size=mates.shape) + separation * mates).round(decimals)
        usable = ~np.isin(labels.images, refused)
        scores[~usable] = scores[:, ~usable] = -np.inf
        return labels, Matrix("made-up", usable, lambda rows: scores[rows]), scores

    return make

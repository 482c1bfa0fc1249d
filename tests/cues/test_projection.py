"""The script that fits the projection for short codes."""

import numpy as np

from thenar.cues.lines import shortening
from thenar.synthetic import crops, skin
from thenar.synthetic.fields import seeded
from training import projection


def agreement(weights):
    """The share of signs on which two captures of unseen skin agree."""
    rng = seeded("unseen skin")
    pairs = [pair for _ in range(6) for pair in projection.mated_pieces(skin.veins(rng, crops.PATCH), rng)]
    signs = np.array(pairs) @ weights.reshape(-1, shortening.COMPONENTS) > 0
    return (signs[:, 0] == signs[:, 1]).mean()


def test_a_projection_keeps_more_of_a_mate_the_more_skin_it_was_fitted_on():
    with shortening.PROJECTION.open("rb") as file:
        shipped = np.load(file)
    small = projection.fit(skins=30)
    assert (small.shape, small.dtype) == (shipped.shape, shipped.dtype)
    by_chance = agreement(np.random.default_rng(0).standard_normal(shipped.shape))
    assert agreement(shipped) > agreement(small) > by_chance + 0.02

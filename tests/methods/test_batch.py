"""Comparing a set with itself."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.comparing import batch
from thenar.methods.base import Method
from thenar.methods.templates import Template


class LookedUp(Method):
    """Scores from a table, in which a template's quality is its place."""

    def __init__(self, count, symmetric):
        super().__init__("palm-crop")
        table = np.random.default_rng(count).random((count, count))
        self.table, self.symmetric, self.sizes = table + symmetric * table.T, symmetric, []
        self.templates = [Template({}, place) for place in range(count)]

    def extract(self, sample):
        raise NotImplementedError

    def compare(self, references, probes):
        self.sizes.append(len(references) * len(probes))
        return self.table[np.ix_(*([one.quality for one in side] for side in (references, probes)))]


@given(st.integers(0, 110), st.integers(2, 300), st.booleans(), st.sampled_from([64, 2**22]))
def test_every_pair_gets_its_own_score(count, tile, symmetric, spool_bytes):
    method = LookedUp(count, symmetric)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "_TILE", tile + count // 8)
        patch.setattr(batch, "_SPOOL_BYTES", spool_bytes)
        scores = batch.score_matrix(method, method.templates, method.templates.copy())
    assert np.array_equal(scores, method.table)


def test_a_symmetric_method_meets_most_pairs_once():
    method = LookedUp(300, symmetric=True)
    batch.score_matrix(method, method.templates, method.templates)
    assert sum(method.sizes) < 0.52 * 300**2


def test_the_same_templates_in_another_order_are_not_mirrored():
    method = LookedUp(70, symmetric=True)
    scores = batch.score_matrix(method, method.templates, method.templates[::-1])
    assert np.array_equal(scores, method.table[:, ::-1])

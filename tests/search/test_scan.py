import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.cues.short import FARTHEST, Query, shortened
from thenar.search.scan import Slots, prepared


def codes_of(rng, *shape):
    return shortened(rng.normal(0, 3000, shape).astype(np.int16))


def distance(code, query):
    to_variants = (abs(code[:, None].astype(int)) * ((code[:, None] > 0) != query.signs)).sum(axis=-1)
    return np.minimum(to_variants[:, query.groups].min(axis=-1), query.unrelated).sum(axis=0).min()


def closeness(slots, query, count):
    totals = np.full(count, np.nan, np.float32)
    slots.add_closeness(prepared({"": query})[""], totals)
    return totals


def holding(codes):
    slots = Slots(1000, *codes.shape[1:])
    slots.put(np.arange(len(codes)), codes)
    return slots


@given(
    seed=st.integers(0, 1000),
    count=st.sampled_from([1, 63, 64, 65, 130]),
    shape=st.tuples(st.integers(1, 9), st.sampled_from([16, 64, 96])),
    variants=st.integers(1, 40),
    groups=st.tuples(st.integers(1, 6), st.integers(1, 9)),
    unrelated=st.sampled_from([100, FARTHEST]),
)
def test_the_scan_gives_the_defined_distance(seed, count, shape, variants, groups, unrelated):
    rng = np.random.default_rng(seed)
    stored, signs = codes_of(rng, count, *shape), rng.random((shape[0], variants, shape[1])) < 0.5
    query = Query(signs, rng.integers(0, variants, groups), 0, unrelated)
    slots, expected = Slots(1000, *shape), np.array([distance(code, query) for code in stored], float)
    for some in np.array_split(rng.permutation(count), min(count, 3)):
        slots.put(some, stored[some])
    for slot in np.flatnonzero(rng.random(count - 1) < 0.2) + 1:
        slots.wipe(slot)
        expected[slot] = np.nan
    np.testing.assert_allclose(closeness(slots, query, count), np.nanmean(expected) - expected, atol=1e-3)


def test_the_opposite_of_a_code_is_the_farthest_from_it_and_a_blank_one_lies_halfway():
    vector = np.random.default_rng(0).normal(0, 3000, (1, 64)).astype(np.int16)
    slots = holding(shortened(np.array([vector, -vector, 0 * vector])))
    same, opposite, _ = closeness(slots, Query(vector[:, None] > 0, np.zeros((1, 1), int), 0), 3)
    assert same - opposite == pytest.approx(FARTHEST)
    blank = Query(np.zeros((1, 1, 64), bool), np.zeros((1, 1), int), 0)
    assert distance(shortened(0 * vector), blank) == pytest.approx(FARTHEST / 2, abs=1)


@given(st.lists(st.integers(-(2**15), 2**15 - 1), min_size=16, max_size=16))
def test_no_distance_can_overflow_a_byte(values):
    code = shortened(np.array([values], np.int16)).astype(int)
    assert 127 <= abs(code).sum() <= FARTHEST
    assert (code * values >= 0).all()


def test_a_query_of_another_length_is_refused():
    slots = holding(codes_of(np.random.default_rng(0), 1, 2, 16))
    with pytest.raises(ValueError, match="other short codes"):
        closeness(slots, Query(np.zeros((4, 3, 16), bool), np.zeros((1, 1), int), 0), 1)

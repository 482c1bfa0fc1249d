import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from thenar.errors import UsageError
from thenar.scoring import decision, fusion
from thenar.scoring.calibration import Calibration, check_enough_people, impostor_pairs


@pytest.fixture(scope="module")
def calibration():
    return Calibration.measure(np.random.default_rng(0).normal(size=200_000), subjects=500)


@pytest.mark.parametrize("score", [1, 2, 3, 4])
def test_a_score_is_the_rate_that_it_promises(calibration, score):
    assert calibration.score(np.array([stats.norm.isf(10.0**-score)]))[0] == pytest.approx(score, abs=0.15)


@pytest.mark.parametrize("score", [5, 7, 12])
def test_the_tail_promises_less_than_it_keeps(calibration, score):
    assert calibration.measured_up_to < calibration.score(np.array([stats.norm.isf(10.0**-score)]))[0] < score


def test_scores_are_positive_and_never_tie(calibration):
    scores = calibration.score(np.linspace(-50, 500, 10_000))
    assert scores[0] > 0
    assert (np.diff(scores) > 0).all()


def test_many_shots_of_few_subjects_show_no_lower_rate():
    assert Calibration.fit(np.random.default_rng(1).normal(size=10**6), subjects=10).measured_up_to < 2


@pytest.mark.parametrize("subjects", [20, 34, 100])
def test_a_curve_from_few_subjects_keeps_its_promise_to_others(subjects):
    """Some subjects resemble everybody a little, and two subjects stay alike from shot to shot."""
    chance, labels = np.random.default_rng(subjects), np.repeat(np.arange(subjects), 4)
    first, second = (labels[at] for at in np.nonzero(impostor_pairs(labels)))
    rates = []
    for _ in range(100):
        own, shared = chance.normal(0, 0.2, subjects), chance.normal(0, 0.6, (subjects, subjects))
        raw = own[first] + own[second] + shared[first, second] + chance.normal(0, 0.56**0.5, len(first))
        grid = np.linspace(0, 12, 2000)
        needed = np.interp([2, 3, 4], Calibration.fit(raw, subjects).score(grid), grid)
        rates.append(stats.norm.sf(needed) * [1e2, 1e3, 1e4])
    assert np.max(rates) < 2
    assert np.median(rates, axis=0)[0] > 0.3


def test_the_most_cautious_curve_heeds_a_small_hard_set_but_not_its_tail(calibration):
    small = Calibration.measure(np.random.default_rng(3).normal(0.5, size=3000), subjects=50)
    both = Calibration.most_cautious([calibration, small])
    for score in (1, 2, 3, 4):
        assert both.score(np.array([stats.norm.isf(10.0**-score, 0.5)]))[0] == pytest.approx(score, abs=0.25)
    assert both.slope > small.slope


def test_a_huge_set_is_counted_without_listing_its_pairs():
    check_enough_people(np.arange(1_000_000) // 2)
    with pytest.raises(UsageError, match="2 subjects and 250000000000 pairs"):
        check_enough_people(np.arange(1_000_000) % 2)


@pytest.mark.parametrize(("subjects", "shots"), [(19, 50), (30, 1)])
def test_a_small_set_is_refused(subjects, shots):
    with pytest.raises(UsageError, match="too small"):
        check_enough_people(np.repeat(np.arange(subjects), shots))


@given(st.lists(st.floats(0, 200), min_size=1, max_size=12))
def test_independent_cues_of_equal_weight_fuse_as_fisher_says(scores):
    expected = -stats.gamma.logsf(np.log(10) * sum(scores), len(scores)) / np.log(10)
    fused = fusion.fuse(np.array([scores]), np.ones(len(scores)), 0)[0]
    assert fused == pytest.approx(expected, abs=1e-6) if expected < 250 else fused > 249


def test_a_fused_score_is_the_same_to_the_last_bit_in_any_batch():
    chance = np.random.default_rng(5)
    scores, weights = chance.exponential(size=(7, 9, 12)), chance.random(12)
    scores[chance.random(scores.shape) < 0.3] = np.nan
    together = fusion.fuse(scores, weights, 0.2)
    for pair in np.ndindex(7, 9):
        present = ~np.isnan(scores[pair])
        assert fusion.fuse(scores[pair][None, present], weights[present], 0.2)[0] == together[pair]


def test_a_lone_cue_keeps_its_score_and_none_scores_zero():
    fused = fusion.fuse(np.array([[np.nan, 7.5], [np.nan, np.nan]]), np.array([1, 0.3]), 0.2)
    assert fused == pytest.approx([7.5, 0])


@pytest.mark.parametrize("shared", [0, 0.3, 0.7])
def test_fused_scores_keep_their_promise_with_correlated_and_missing_cues(shared):
    chance = np.random.default_rng(2)
    normal = np.sqrt(shared) * chance.normal(size=(200_000, 1)) + np.sqrt(1 - shared) * chance.normal(
        size=(200_000, 6)
    )
    scores = np.where(chance.random(normal.shape) < 0.2, np.nan, -stats.norm.logsf(normal) / np.log(10))
    weights = np.array([1, 1, 0.5, 0.5, 0.5, 0.3])
    fused = fusion.fuse(scores, weights, fusion.fit_correlation(scores, weights))
    assert 0.7 < (fused >= 2).mean() / 1e-2 < 1.4
    assert 0.5 < (fused >= 3).mean() / 1e-3 < 2


def test_the_threshold_rises_with_every_chance_an_impostor_gets():
    assert decision.threshold(1e-4) == pytest.approx(4)
    assert decision.threshold(1e-4, 1000) == pytest.approx(7)


@pytest.mark.parametrize("far", [0, -1, 0.5, 4, float("nan")])
def test_a_senseless_rate_is_refused(far):
    with pytest.raises(UsageError, match="false accept rate"):
        decision.threshold(far)


@pytest.mark.parametrize(
    ("same_skin", "copied"), [([["a"], ["b"]], False), ([["a", "b"]], False), ([["a", "b"]], True)]
)
def test_strangers_keep_the_promise_across_traits(same_skin, copied):
    first, second = -np.log10(np.random.default_rng(0).random((2, 200_000)))
    fused = fusion.across_traits({"a": first, "b": first if copied else second}, same_skin)
    for score in 1, 2, 3:
        assert 0.3 < (fused >= score).mean() * 10**score < 1.2


@pytest.mark.parametrize("same_skin", [[["a"], ["b"]], [["a", "b"]]])
def test_a_missing_trait_costs_nothing(same_skin):
    fused = fusion.across_traits({"a": np.array([5, np.nan]), "b": np.full(2, np.nan)}, same_skin)
    assert fused == pytest.approx([5, 0])

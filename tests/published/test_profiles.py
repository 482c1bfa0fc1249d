import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.transform import radon as reference_radon

from thenar.anatomy.morphology import blur
from thenar.published.beukes import profiles
from thenar.published.warping import warp_costs


def pattern(seed, shape=(65, 65)):
    return blur(np.random.default_rng(seed).standard_normal(shape, np.float32), 3) > 0.03


def plain_dtw(first, second, band):
    costs = np.full((len(first) + 1, len(second) + 1), np.inf)
    costs[0, 0] = 0
    for i, j in np.ndindex(len(first), len(second)):
        if abs(i - j) <= band:
            costs[i + 1, j + 1] = (first[i] - second[j]) ** 2 + min(
                costs[i, j], costs[i, j + 1], costs[i + 1, j]
            )
    return costs[-1, 1:]


@pytest.mark.parametrize("shape", [(64, 64), (65, 65), (50, 81)])
def test_radon_agrees_with_scikit_image(shape):
    image = pattern(1, shape).astype(np.float32)
    theirs = reference_radon(image, np.arange(64) * 180 / 64, circle=False)
    ours = np.pad(profiles.radon(image, 64), ((20, 20), (0, 0)))
    ours = ours[len(ours) // 2 - len(theirs) // 2 :][: len(theirs)]
    assert ours[:, [0, 32]] == pytest.approx(theirs[:, [0, 32]], abs=1e-3)
    assert np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(theirs)


@given(st.integers(1, 14), st.integers(1, 14), st.integers(0, 16), st.integers(1, 20))
def test_warping_agrees_with_the_plain_recurrence(rows, columns, band, series):
    rng = np.random.default_rng([rows, columns, band])
    first, second = rng.random((rows, series), np.float32), rng.random((columns, series), np.float32)
    expected = np.column_stack([plain_dtw(a, b, band) for a, b in zip(first.T, second.T, strict=True)])
    assert warp_costs(first, second, band) == pytest.approx(expected, rel=1e-5)


def test_the_rotation_search_is_that_of_shifting_and_flipping_columns():
    first, second = profiles.feature_set(pattern(1)), profiles.feature_set(pattern(2))
    searched = []
    for _ in range(2 * profiles.ANGLES):
        second = np.column_stack([second[::-1, -1], second[:, :-1]])
        searched.append((np.square(first - second).sum(axis=0).mean(), second))
    least, aligned = min(searched, key=lambda found: found[0])
    assert profiles.distances([first], [second], 0)[0, 0] == pytest.approx(least, rel=1e-4)
    warped = np.mean([plain_dtw(a, b, 3)[-1] for a, b in zip(first.T, aligned.T, strict=True)])
    assert profiles.distances([first], [second], 3)[0, 0] == pytest.approx(warped, rel=1e-4)


def test_profiles_ignore_place_size_and_turn():
    veins = pattern(1)
    changed = [
        np.pad(veins, ((9, 0), (3, 20))),
        np.rot90(veins),
        np.rot90(veins, 2),
        veins.repeat(2, 0).repeat(2, 1),
    ]
    sets = [profiles.feature_set(np.ascontiguousarray(image)) for image in (*changed, pattern(2))]
    *same, other = profiles.distances([profiles.feature_set(veins)], sets, 0)[0]
    assert max(same) < other / 10


def test_a_distance_does_not_depend_on_the_other_sets():
    sets = [profiles.feature_set(pattern(seed, (33, 33))) for seed in range(70)]
    assert profiles.distances(sets, sets, 0)[66, 3] == profiles.distances(sets[66:67], sets[3:4], 0)[0, 0]

import numpy as np
import pytest

from thenar.members.self_check import COHORT, SelfCheck

PEOPLE = 40


def checked(people, inflation=1.0, seed=0, copies=1):
    """A stranger's honest score is exponential. With `copies`, each hand is enrolled so often in a row."""
    rng, check, factors = np.random.default_rng(seed), SelfCheck(), []
    for place in range(people):
        scores = inflation * -np.log10(rng.random(min(place, COHORT)))
        own = place % copies
        scores[:own] = rng.uniform(2, 20, own)
        check.add(scores.tolist() if check.wants_scores() else [])
        factors.append(check.factor)
    assert factors == sorted(factors)
    return check


@pytest.mark.parametrize("copies", [1, 2, 3])
def test_honest_scores_raise_nothing_even_if_every_hand_is_enrolled_again(copies):
    assert {checked(600, seed=seed, copies=copies).factor for seed in range(10)} == {1}


@pytest.mark.parametrize(("inflation", "people"), [(2.2, 70), (1.7, 150), (1.3, 300)])
def test_inflated_scores_are_made_up_for(inflation, people):
    for seed in range(10):
        assert 0.9 * inflation <= checked(people, inflation, seed).factor <= 1.35 * inflation


def test_scores_that_are_too_high_by_a_constant_are_not_overcorrected():
    rng, check = np.random.default_rng(0), SelfCheck()
    for place in range(100):
        check.add((1.5 - np.log10(rng.random(place))).tolist())
    assert 5.5 <= 4 * check.factor <= 6.5


def test_a_large_gallery_measures_only_some_newcomers():
    assert checked(3300).pairs < 600 * COHORT


@pytest.fixture
def bold(location, opened, hand, monkeypatch):
    """A gallery whose scores promise far too much."""
    gallery = opened(location)
    kind = type(gallery.method("vein-crop"))
    monkeypatch.setattr(kind, "rated", lambda _, scores: 2 + scores)
    gallery.enroll_many({f"m{n}": hand(n) for n in range(PEOPLE)}, trait="vein-crop")
    return gallery


def test_a_gallery_raises_its_thresholds_says_so_and_keeps_them(
    bold, opened, hand, tmp_path, cheap_passphrases, monkeypatch
):
    factor = bold.self_check("vein-crop").factor
    assert factor > 1.25
    assert bold.verify("m0", hand(0, 1)).threshold == pytest.approx(4 * factor)
    assert (
        next(each for each in bold.log() if each.action == "raise-thresholds").outcome == f"{factor:g} times"
    )
    bold.backup(tmp_path / "saved", "words")
    restored = opened(tmp_path / "restored.db")
    restored.restore(tmp_path / "saved", "words")
    assert restored.self_check("vein-crop") == bold.self_check("vein-crop")

    kind = type(bold.method())
    monkeypatch.setattr(kind, "rated", lambda _, scores: scores)
    monkeypatch.setattr(kind, "version", "next")
    upgraded = opened(restored.location)
    upgraded.repair()
    assert upgraded.self_check("vein-crop").factor == factor
    upgraded.use_method("default")
    check = upgraded.self_check("vein-crop")
    assert (check.factor, check.pairs) == (1, restored.count() * (restored.count() - 1) / 2)


def test_a_damaged_check_admits_nobody_until_it_is_made_anew(bold, sql, hand, refused):
    sql("UPDATE self_checks SET sealed = substr(sealed, 2)")
    with refused("damaged"):
        bold.verify("m0", hand(0, 1))
    assert bold.repair()
    assert bold.self_check("vein-crop").factor > 1.25

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pytest
from pyeer import cmc_stats

from thenar.errors import UsageError
from thenar.evaluation import protocols
from thenar.evaluation.labels import Labels
from thenar.evaluation.protocols import classifiers
from thenar.evaluation.protocols.base import Options
from thenar.inputs.datasets import Entry

OPTIONS = Options(None, (1, 3), 2)
UNEVEN = [6, 6, 5, 6, 1, 6, 6, 4, 6, 6, 2, 6, 6, 6, 3, 6, 6]


def run(name, labels, matrix, options=OPTIONS):
    return {result.variant: result for result in protocols.named(name, labels, options).run(matrix)}


def plain_beukes(labels, scores, references, hindsight, classifier, personal, criterion):
    """FAR and FRR at two attempts, one claim at a time."""
    images = [np.flatnonzero(labels.subject == subject) for subject in range(len(labels.shots))]
    usable = np.isfinite(scores.diagonal())
    enrolments = []
    for own in (own for own in images if len(own) > references):
        for known in [own] if hindsight else [sorted(np.roll(own, -n)[:references]) for n in range(len(own))]:
            best = max(
                known, key=lambda r: (usable[r], sum(scores[r, k] for k in known if k != r and usable[k]))
            )
            tuning = [] if hindsight else [k for k in known if k != best]
            enrolments.append((best, tuning, [p for p in own if p != best and p not in tuning]))

    def passes(accepted):
        return np.mean([any(two) for two in itertools.combinations(accepted, min(2, len(accepted)))])

    far, frr = [], []
    for seed, tested in itertools.product(range(10), range(4)):
        fold = (labels.folds(4, seed) - tested) % 4
        values = scores
        if classifier == "rank":
            rivals = (scores[:, None, fold == 1] >= scores[:, :, None]).sum(axis=2)
            values = np.where(np.isfinite(scores), -rivals, -np.inf)
        fitting = [(r, probes) for r, _, probes in enrolments if fold[r] > 1]
        shared = (
            np.concatenate([values[r, probes] for r, probes in fitting]),
            np.concatenate(
                [values[r, (fold > 1) & (labels.subject != labels.subject[r])] for r, _ in fitting]
            ),
        )
        for reference, tuning, probes in (e for e in enrolments if fold[e[0]] == 0):
            genuine, impostor = (
                (values[reference, tuning], values[reference, fold > 1]) if personal else shared
            )
            limit = classifiers.thresholds(genuine[None], impostor[None])[criterion, 0]
            accepted = (values[reference] >= (min(limit, 0) if classifier == "rank" else limit)).tolist()
            frr.append(1 - passes([accepted[p] for p in probes]))
            far += [
                passes([accepted[p] for p in own])
                for own in images
                if fold[own[0]] == 0 and reference not in own
            ]
    return np.mean(far), np.mean(frr)


@pytest.mark.parametrize(
    ("name", "variant", "plain"),
    [
        ("k-one", "score, EER", (1, False, "score", False, 0)),
        ("k-one-ideal", "rank, zero FAR", (1, True, "rank", False, 1)),
        ("k-six", "PES0 score, zero FRR", (3, False, "score", False, 2)),
        ("k-six", "PES2 rank, EER", (3, False, "rank", True, 0)),
    ],
)
def test_beukes_protocols_equal_plain_loops(scored, name, variant, plain):
    labels, matrix, scores = scored(UNEVEN, refused=[0, 13, 14], decimals=1)
    rates = run(name, labels, matrix, Options(None, (1, 2), 1))[f"{variant}, 2 attempts"].rates
    far, frr = plain_beukes(labels, scores, *plain)
    expected = [far, frr, (far + frr) / 2, (1 - frr) / (1 - frr + far), 1 - frr]
    assert [rate.value for rate in rates.values()] == pytest.approx(expected)


def test_pes1_makes_up_for_clients_whose_scores_all_run_low(scored):
    labels, matrix, scores = scored([6] * 24, separation=4)
    scores += np.random.default_rng(0).normal(size=24)[labels.subject, None] * 3
    results = run("k-six", labels, matrix)
    plain, normalised = (results[f"PES{n} score, EER, 1 attempt"].rates["AER"].value for n in (0, 1))
    assert normalised < plain / 2


def test_k_six_scales_down_and_says_so(scored):
    few, many = (protocols.named("k-six", scored([n] * 16)[0], Options(None, (6,), 1)) for n in (7, 12))
    assert (few.references, few.attempts, many.references, many.attempts) == (3, [4], 6, [6])
    assert "Scaled down" in few.notes()[0]
    assert not many.notes()


@pytest.mark.parametrize("name", sorted(set(protocols.PROTOCOLS) - {"fingers"}))
def test_results_are_the_same_in_any_size_of_band(scored, monkeypatch, name):
    labels, matrix, _ = scored(UNEVEN, refused=[7])
    whole = run(name, labels, matrix)
    monkeypatch.setattr("thenar.evaluation.matrix.BAND_SCORES", 7 * len(labels.images))
    for variant, result in run(name, labels, matrix).items():
        assert result.worst == whole[variant].worst
        for measure, rate in result.rates.items():
            assert dataclasses.astuple(rate) == pytest.approx(
                dataclasses.astuple(whole[variant].rates[measure])
            )


@pytest.mark.parametrize("name", sorted(set(protocols.PROTOCOLS) - {"fingers"}))
@pytest.mark.parametrize("refused", [[], range(1, 64), range(64)])
def test_ties_and_refusals_never_give_nan(scored, name, refused):
    labels, matrix, _ = scored([4] * 16, refused=refused, decimals=-2)
    for result in run(name, labels, matrix).values():
        numbers = [x for rate in result.rates.values() for x in dataclasses.astuple(rate) if x is not None]
        assert numbers
        assert all(0 <= x <= 1 for x in numbers)


def test_which_pairs_are_compared(scored):
    labels, matrix, scores = scored([3] * 4)
    assert run("all-pairs", labels, matrix)[""].counts == {"genuine pairs": 12, "impostor pairs": 54}
    across = run("cross-visit", labels, matrix)[""]
    assert across.counts == {"genuine pairs": 8, "impostor pairs": 24}
    lowest = min(scores[3 * subject + shot, 3 * subject + 2] for subject in range(4) for shot in (0, 1))
    assert across.worst[0].score == lowest


def visited(*visits):
    pairs = itertools.product("ab", enumerate(visits))
    return Labels(Entry(Path(f"{name}{shot}.png"), name, name, visit) for name, (shot, visit) in pairs)


@pytest.mark.parametrize(
    ("later", "first"),
    [
        ("10", "9"),
        ("day 10", "day 9"),
        ("week 2 day 10", "week 2 day 9"),
        ("2024-1-5", "2023-12-15"),
        ("2024-10-01", "2024-9-30"),
        ("240201", "240131"),
        ("01.02.2024", "31.01.2024"),
        ("01.03.2024", "02.01.2024"),
        ("1. 2. 24", "31. 1. 24"),
        ("01/02/2024", "31/01/2024"),
        ("2/1/24", "1/31/24"),
        ("01/01/2025", "02/03/2024"),
        ("2024-02-01", "31/01/2024"),
        ("2 Feb 2024", "11 Jan 2024"),
        ("Feb 2, 2024", "January 11th, 2024"),
        ("02-Feb-24", "11-Jan-24"),
        ("April 2024", "March 2024"),
        ("01/2025", "12/2024"),
        ("1/31/2024 1:00 PM", "1/31/2024 9:00 AM"),
    ],
)
def test_the_first_visit_is_the_reference(later, first):
    labels = visited(later, first)
    wanted = protocols.named("cross-visit", labels, OPTIONS).wanted(labels.images, None)
    assert {labels.entries[image].visit for image in np.flatnonzero(wanted.any(axis=1))} == {first}


@pytest.mark.parametrize(
    "visits",
    [
        ("01/02/2024", "02/01/2024"),
        ("31/01/2024", "01/30/2024"),
        ("31.02.2024", "01.03.2024"),
        ("11 janv. 2024", "2 févr. 2024"),
        ("lab 31.01.2024", "lab 01.02.2024"),
        ("enrolment", "31.01.2024"),
    ],
)
def test_an_order_that_is_in_doubt_is_refused(visits):
    with pytest.raises(UsageError, match="which visit came first"):
        protocols.usual(visited(*visits), OPTIONS)


def test_one_day_written_in_two_ways_is_one_visit():
    assert visited("31.01.2024", "2024-01-31", "1.2.2024").visit.tolist() == [1, 1, 2] * 2


def test_visits_without_numbers_say_which_came_first():
    assert "'autumn' first" in protocols.named("cross-visit", visited("spring", "autumn"), OPTIONS).notes()[0]


def test_a_missing_visit_is_not_taken_for_the_first(scored):
    first, *others = scored([4] * 4)[0].entries
    with pytest.raises(UsageError, match="a visit for every image"):
        protocols.named("cross-visit", Labels([dataclasses.replace(first, visit=""), *others]), OPTIONS)


def test_identification_in_each_mode(scored):
    labels, matrix, scores = scored([4] * 40, refused=[0, 4, 5, 6, 7, 9])
    enrolled = [1, *range(4, 80, 4)]  # The first usable image, or the first if there is none.
    probes = np.setdiff1d(np.arange(80), enrolled)
    found = scores[enrolled][:, probes]
    mate = found[labels.subject[probes], np.arange(len(probes))]
    rank = np.where(np.isfinite(mate), (found >= mate).sum(axis=0), np.inf)
    above = mate > np.sort(scores[enrolled, 80:].max(axis=0))[-9]
    rates = run("prepaid", labels, matrix)[""].rates
    assert rates["FNIR at FPIR 10%, by best match"].value == np.mean(~above | (rank > 1))
    assert rates["FNIR at FPIR 10%, by threshold"].value == np.mean(~above)
    assert rates["FNIR at FPIR 10%, by threshold and rank 2"].value == np.mean(~above | (rank > 2))
    assert rates["FNIR by rank 2 alone"].value == np.mean(rank > 2)


def test_cmc_equals_pyeers(scored):
    labels, matrix, scores = scored([4] * 40)
    searches = {
        probe: ([probe // 4], sorted(enumerate(scores[:80:4, probe]), key=lambda found: -found[1]))
        for probe in range(80)
        if probe % 4
    }
    assert run("pay-per-entry", labels, matrix)[""].cmc == pytest.approx(
        cmc_stats.get_cmc_curve(searches, 20)
    )


def test_fused_fingers_beat_each_finger_whatever_their_scales(scored):
    labels, matrix, _ = scored([4] * 24)
    fingers = np.stack([scored([4] * 24, seed=n, refused=[3])[2] * 10.0**n - n for n in range(5)], axis=-1)
    results = run("fingers", labels, dataclasses.replace(matrix, rows=lambda rows: fingers[rows]))
    eers = [result.rates["EER"].value for result in results.values()]
    assert list(results)[:6] == ["thumb", "index", "middle", "ring", "little", "sum rule"]
    assert eers[5] < min(eers[:5]) / 2


@pytest.mark.parametrize("name", protocols.PROTOCOLS)
def test_too_small_a_set_is_refused(name):
    labels = Labels(Entry(Path(f"{n}.png"), str(n), str(n)) for n in range(9))
    with pytest.raises(UsageError, match=f"{name} needs"):
        protocols.named(name, labels, OPTIONS)

"""Beukes's classifiers and thresholds (2018, 5.1 and 5.6). Each row of an array belongs to one client."""

import numpy as np

from thenar.evaluation.intervals import Indices
from thenar.evaluation.metrics import REFUSED
from thenar.methods.base import Scores
from thenar.runtime.jit import kernel

CRITERIA = ("EER", "zero FAR", "zero FRR")
FIRST_RANK = 0.0
"""What `ranked` makes of a score that beats every holdout image."""
_PRIOR_SCORES = 4
"""In PES1, how many of a client's own scores the spread of all clients is worth."""


def thresholds(genuine: Scores, impostor: Scores) -> Scores:
    """For each row, the lowest accepted value under each of the `CRITERIA`: (criteria, rows).

    Refusals are left out: they fail at any threshold, so they cannot help to choose one. A row without
    genuine scores gets its zero FAR threshold throughout, and one without impostors accepts nobody.
    """
    if not impostor.shape[1]:
        impostor = np.full((len(genuine), 1), REFUSED)
    genuine = np.sort(np.where(genuine > REFUSED, genuine, np.inf), axis=1)
    impostor = np.sort(impostor, axis=1)[:, ::-1]
    zero_far = np.where(impostor[:, 0] > REFUSED, np.nextafter(impostor[:, 0], np.inf), np.inf)
    chosen = np.stack([zero_far] * len(CRITERIA))
    both = (genuine < np.inf).any(axis=1) & (zero_far < np.inf)
    if both.any():
        chosen[0, both], chosen[2, both] = _equal_error(genuine[both], impostor[both]), genuine[both, 0]
    return chosen


def _equal_error(rising_genuine: Scores, falling_impostor: Scores) -> Scores:
    """The threshold of `Curve.eer`, midway between the last value rejected and the first accepted."""
    genuine, impostor = rising_genuine, falling_impostor
    clients = (genuine < np.inf).sum(axis=1, keepdims=True)
    strangers = (impostor > REFUSED).sum(axis=1, keepdims=True)
    # To lose k genuine scores and accept no greater share of impostors, everything up to here is rejected.
    lost = np.minimum(np.arange(genuine.shape[1] + 1), clients)
    kth_genuine = np.pad(genuine, ((0, 0), (1, 0)), constant_values=REFUSED)
    admitted = lost * strangers // clients
    first_excluded = np.take_along_axis(
        np.pad(impostor, ((0, 0), (0, 1)), constant_values=REFUSED), admitted, 1
    )
    cut = np.maximum(np.take_along_axis(kth_genuine, lost, 1), first_excluded).min(axis=1, keepdims=True)

    def rates(threshold: Scores) -> tuple[Scores, Scores]:
        accepted = (impostor >= threshold).sum(axis=1, keepdims=True)
        return accepted / strangers, (genuine < threshold).sum(axis=1, keepdims=True) / clients

    above = np.nextafter(cut, np.inf)
    (far, frr), lenient = rates(above), np.add(*rates(cut))
    threshold = np.where((far != frr) & (lenient <= far + frr), cut, above)
    values = np.hstack([genuine, impostor])
    rejected = values.max(axis=1, where=values < threshold, initial=-np.inf)
    accepted = values.min(axis=1, where=values >= threshold, initial=np.inf)
    between = np.isfinite(rejected) & np.isfinite(accepted)
    low, high = rejected[between], accepted[between]
    threshold[between, 0] = np.maximum((low + high) / 2, np.nextafter(low, np.inf))
    return np.asarray(threshold[:, 0])


def ranked(scores: Scores, holdout: Indices, columns: Indices) -> Scores:
    """In `columns`, minus the number of holdout images that score at least as well. Refusals stay refused."""
    ranks = np.full(scores.shape, REFUSED)
    _rank_rows(scores, np.sort(scores.take(holdout, axis=1), axis=1), columns, ranks)
    return ranks


@kernel
def _rank_rows(scores: Scores, rivals: Scores, columns: Indices, ranks: Scores) -> None:
    """Bisects for a whole row in step: `np.searchsorted` would mispredict a branch at every halving."""
    beaten = np.empty(len(columns), np.uintp)
    for row in range(len(scores)):
        asked, rising = scores[row][columns], rivals[row]
        beaten[:] = 0
        unsettled = len(rising)
        while unsettled:
            half = (unsettled + 1) // 2
            for n in range(len(asked)):
                beaten[n] += np.uintp(half * (rising[beaten[n] + np.uintp(half - 1)] < asked[n]))
            unsettled -= half
        for n in range(len(asked)):
            if asked[n] > REFUSED:
                ranks[row, columns[n]] = float(beaten[n]) - len(rising)


def z_scales(own: Scores, others: Scores) -> tuple[Scores, Scores]:
    """Each client's mean and spread for PES1, from the scores among its `own` enrolment images.

    Five scores show a spread poorly, so it leans on that of the optimisation clients, `others`.
    """
    seen = others[others > REFUSED]
    usual_mean, usual_variance = (seen.mean(), seen.var() or 1.0) if len(seen) else (0.0, 1.0)
    count = (own > REFUSED).sum(axis=1)
    mean = np.where(count, own.sum(axis=1, where=own > REFUSED) / count.clip(1), usual_mean)
    squares = np.square(own - mean[:, None]).sum(axis=1, where=own > REFUSED)
    return mean, np.sqrt((squares + _PRIOR_SCORES * usual_variance) / ((count - 1).clip(0) + _PRIOR_SCORES))


def all_fail(successes: Indices, images: Indices, attempts: int) -> Scores:
    """The chance that `attempts` of a claimant's `images`, drawn without replacement, are all rejected."""
    chance = np.ones(np.broadcast_shapes(successes.shape, images.shape))
    for drawn in range(attempts):
        left = images - drawn
        chance *= np.where(left > 0, (left - successes).clip(0) / left.clip(1), 1)
    return chance

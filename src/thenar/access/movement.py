"""Tell the movement of fingers from that of a picture. Lengths are millimetres of a usual hand.

However a sheet is waved or bent, it moves as one smooth surface. Two things are asked of a hand instead:

- `straying`: many windows leave the best smooth surface. Something in front of a picture moves only a few.
- `articulation`: they leave it digit by digit. Blur, flicker and a sharp bend have no regard for digits.
"""

import itertools
import math
from collections.abc import Container
from dataclasses import dataclass

import cv2
import numpy as np

from thenar.access.tracking import VIEW_SIDE, Tracks, Window
from thenar.anatomy.body import FINGERS, Points


@dataclass(frozen=True)
class Settings:
    least_error: float = 0.04  # mm

    bend_error: float = 0.15
    """The share of a sheet's bending that the smooth warp may fail to follow."""
    palm_bend_error: float = 1.5
    """The same, as a multiple of the palm's own. Fingers that fan out beside a flat palm are no bent sheet."""
    degree: int = 3
    """Of the smooth warp, which is a polynomial."""
    rounds: int = 5
    """Of fitting it, each with less weight on the windows that stray."""
    windows: int = 12
    """So many must stray, which takes three digits."""
    usual_jitter: float = 0.6
    """In errors: half the distance between a window's two strays. Under flicker it is more, and so are the errors."""

    fold: float = 50.0  # mm
    """The distance over which the points of a bent sheet move alike."""
    knuckle: float = 0.15
    """How far below its root a digit turns, as a share of its length."""
    flesh: float = 0.4
    """How far a hand also gives as a sheet does, as a share of its digits' movement."""
    mistracked: float = 3.0
    most_mistracked: int = 5
    """So many windows are left out, if they lie so many errors from where the others put them."""


SETTINGS = Settings()
_REACHES = np.geomspace(0.01, 30, 24)[:, None, None]  # mm
_NOISES = np.geomspace(0.7, 8, 10)[:, None]  # errors
_FLAT_TERMS = 8


def straying(first: Tracks, second: Tracks) -> float:
    """By how many errors enough windows stray, and in the same direction both times. Noise would not.

    Another hand in front would drag the warp along, so it is also fitted without each two neighbouring digits.
    """
    return min(
        _shared(_strays(first, covered), _strays(second, covered))
        for covered in [(), *itertools.pairwise(FINGERS)]
    )


def articulation(tracks: Tracks) -> float:
    """The log of how much likelier the tracks are if each digit turned about its knuckle than if a sheet bent.

    Each is a Gaussian process on top of a flat sheet's perspective, with the reach and noise that suit it best.
    """
    parts = np.array([part for part, *_ in tracks.windows])
    levers = np.array(
        [0 if part == "palm" else along + SETTINGS.knuckle for part, along, _ in tracks.windows]
    )
    apart = np.linalg.norm(tracks.starts[:, None] - tracks.starts, axis=2)
    sheet = np.exp(-((apart / SETTINGS.fold) ** 2) / 2)
    hand = (parts[:, None] == parts) * np.outer(levers, levers) + SETTINGS.flesh**2 * sheet
    kept = np.arange(len(parts))
    for spare in reversed(range(SETTINGS.most_mistracked + 1)):
        likelihood, surprises = _explained(tracks.only(kept), hand[np.ix_(kept, kept)])
        if not spare or surprises.max() < SETTINGS.mistracked:
            break
        kept = np.delete(kept, surprises.argmax())
    return likelihood - _explained(tracks.only(kept), sheet[np.ix_(kept, kept)])[0]


def _explained(tracks: Tracks, kernel: Points) -> tuple[float, Points]:
    """The log likelihood, and by how many errors each window misses where all the others put it.

    `kernel` is how alike each two windows move. This is restricted maximum likelihood: what a change of
    perspective could account for is projected out.
    """
    count, in_errors = len(kernel), _in_errors(tracks)
    x, y = (2 * tracks.starts / VIEW_SIDE - 1).T
    zero, one = np.zeros(count), np.ones(count)
    flat = np.array(
        [[one, x, y, zero, zero, zero, x * x, x * y], [zero, zero, zero, one, x, y, x * y, y * y]]
    )
    rest = np.linalg.qr((in_errors @ flat.transpose(2, 0, 1)).reshape(2 * count, -1), "complete")[0]
    rest = rest[:, _FLAT_TERMS:]
    covariance = np.einsum("vw,vab,wcb->vawc", kernel, in_errors, in_errors, optimize=True)
    spreads, turn = np.linalg.eigh(rest.T @ covariance.reshape(2 * count, -1) @ rest)
    axes = rest @ turn
    seen = (in_errors @ _unflat(tracks.starts, tracks.ends)[..., None]).ravel() @ axes
    variances = (_REACHES**2 * np.maximum(spreads, 0) + _NOISES**2).reshape(-1, len(spreads))
    likelihoods = -(np.log(variances) + seen**2 / variances).sum(axis=1) / 2
    each, best = axes.reshape(count, 2, -1), variances[likelihoods.argmax()]
    pulls, precisions = each @ (seen / best), each / best @ each.mT
    misses = np.linalg.solve(precisions, pulls[..., None])[..., 0]
    return float(likelihoods.max()), np.sqrt((misses * pulls).sum(axis=1))


def _shared(first: dict[Window, Points], second: dict[Window, Points]) -> float:
    both = np.array([(first[window], second[window]) for window in first.keys() & second])
    if len(both) < SETTINGS.windows:
        return 0
    product = np.sort(both.prod(axis=1).sum(axis=1))[-SETTINGS.windows]
    jitter = np.median(np.linalg.norm(both[:, 0] - both[:, 1], axis=1)) / 2
    return math.sqrt(max(0, product)) / max(1, float(jitter) / SETTINGS.usual_jitter)


def _strays(tracks: Tracks, covered: Container[str]) -> dict[Window, Points]:
    """How each window has moved apart from the smooth warp, in units of its error."""
    starts, ends, palm = tracks.starts, tracks.ends, tracks.on(["palm"])
    unfollowed = min(
        SETTINGS.bend_error * _bend(starts, ends), SETTINGS.palm_bend_error * _bend(starts[palm], ends[palm])
    )
    in_errors = _in_errors(tracks, unfollowed)
    x, y = (2 * starts / VIEW_SIDE - 1).T
    powers = [x**i * y**j for i in range(SETTINGS.degree + 1) for j in range(SETTINGS.degree + 1 - i)]
    terms = np.einsum("kw,wab->wakb", powers, in_errors).reshape(len(starts), 2, -1)
    shifts, weights = (in_errors @ (ends - starts)[..., None])[..., 0], 1.0 * ~tracks.on(covered)[:, None]
    for _ in range(SETTINGS.rounds):
        weighted = (terms * weights[..., None]).reshape(shifts.size, -1)
        strays = shifts - terms @ np.linalg.lstsq(weighted, (shifts * weights).ravel())[0]
        weights = (weights > 0) * np.maximum(np.linalg.norm(strays, axis=1, keepdims=True), 0.3) ** -0.5
    return dict(zip(tracks.windows, strays, strict=True))


def _in_errors(tracks: Tracks, further: float = 0) -> Points:
    """For each window, the matrix from millimetres to its own errors."""
    floor = SETTINGS.least_error**2 + further**2
    return np.asarray(np.linalg.inv(np.linalg.cholesky(tracks.doubts + floor * np.eye(2))), np.float64)


def _bend(starts: Points, ends: Points) -> float:
    return float(np.median(np.linalg.norm(_unflat(starts, ends), axis=1)))


def _unflat(starts: Points, ends: Points) -> Points:
    """From where a flat sheet would have gone to where each window went."""
    return np.asarray(ends - cv2.perspectiveTransform(starts[None], cv2.findHomography(starts, ends)[0])[0])

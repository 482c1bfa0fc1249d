"""Compare two codes: seed a few alignments, grow each, and weigh it against what else overlaps."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.cues.ridges.codes import QUALITY, TRUST, Code, Print, X, Y, unpack
from thenar.cues.ridges.growth import grow
from thenar.cues.ridges.seeds import shortlist, vote
from thenar.cues.ridges.settings import Settings
from thenar.cues.ridges.texture import in_step
from thenar.images import Floats
from thenar.runtime.arrays import empty, highest, zeros
from thenar.runtime.jit import inline, kernel


class _Worth(NamedTuple):
    """What each kind of evidence adds to a similarity.

    Rounded from a logistic regression. The last two then level the strangers of small and large prints.
    """

    gain: float
    pair: float
    support: float
    root_of_unpaired: float
    log_choices: float
    offset: float


_SEEN = _Worth(gain=0.29, pair=0.48, support=0.61, root_of_unpaired=-4.75, log_choices=0.21, offset=2.8)
_IMPORTED = _Worth(gain=0.85, pair=-0.7, support=0.9, root_of_unpaired=-3.2, log_choices=0.35, offset=0.5)
"""For minutiae without their ridges. It is cautious: other extractors leave rows of false minutiae along a
print's edge, which strangers share."""
_IN_STEP, _PAIRS_FOR_HALF = 40.0, 2
"""What ridges in step add, and the pairs that it takes to earn half: a shared pattern alone is no match."""
_HOPELESS = -4.0
"""Under this similarity of the minutiae, the ridges are not compared. That spares most strangers the time."""
_PERIOD_DRIFT = (0.05, 0.35)
"""Differences between the logarithms of two mean periods that matter, and that one sensor can give for one finger."""
_RIVAL_SUPPORT = 0.6
"""A seed is grown only with this share of the best seed's support."""

_MOST_IN_DOUBT = 8.0
"""What a pairing is worth at most when the rest of both prints contradicts it. Then the pairs come from
something on the sensor, such as the print of an earlier finger, and their number proves nothing."""
_UNMOVED, _UNMOVED_ALLOWANCE = 0.6, 0.35
"""Pairs that moved fewer periods than this on the sensor are allowed only this share of the contradiction."""

_STIFFNESS = 20.0
"""Square periods of spread with which the voters' turn enters the fit, for when pairs are few."""


_Limits: TypeAlias = tuple[int, int, float]


def compare(references: Sequence[Code], probes: Sequence[Code], settings: Settings) -> Floats:
    """Similarities of shape (references, probes), the same either way round.

    About 1 stranger in 1,000 reaches 7, whatever the size of the prints.
    """
    return _compare(*_joined(references), *_joined(probes), _limits(settings))


def pairing(reference: Code, probe: Code, settings: Settings) -> NDArray[np.int64]:
    """The pairs behind `compare`, as rows of an index into each code's `minutiae`."""
    _, mates, swapped = _match(unpack(reference.copy()), unpack(probe.copy()), _limits(settings))
    pairs = np.column_stack([np.flatnonzero(mates >= 0), mates[mates >= 0]])
    return pairs[:, ::-1] if swapped else pairs


def _limits(settings: Settings) -> _Limits:
    return settings.shortlist, settings.alignments, settings.spare_unpaired


def _joined(codes: Sequence[Code]) -> tuple[Code, NDArray[np.int64]]:
    return np.concatenate([np.empty(0, np.uint8), *codes]), np.cumsum([0, *map(len, codes)])


@kernel
def _compare(
    references: Code,
    rows: NDArray[np.int64],
    probes: Code,
    columns: NDArray[np.int64],
    limits: _Limits,
) -> Floats:
    scores = empty((len(rows) - 1, len(columns) - 1), np.float32)
    for row in range(len(rows) - 1):
        reference = unpack(references[rows[row] : rows[row + 1]])
        for column in range(len(columns) - 1):
            probe = unpack(probes[columns[column] : columns[column + 1]])
            scores[row, column] = _match(reference, probe, limits)[0]
    return scores


@kernel
def _match(first: Print, second: Print, limits: _Limits) -> tuple[float, NDArray[np.int64], bool]:
    """The score, the mate of each minutia of the smaller print, and whether that is the second."""
    size, alignments, spare_unpaired = limits
    swapped = (first.table.shape[1], first.table[X, 0]) > (second.table.shape[1], second.table[X, 0])
    if swapped:
        first, second = second, first
    pairs, likeness = shortlist(first.bits, second.bits, size)
    votes, scaled, scale = _best_scale(first, second, pairs, likeness)
    mates, trial = empty(first.table.shape[1], np.int64), empty(first.table.shape[1], np.int64)
    seen = first.flow_seen and second.flow_seen
    worth = _SEEN if seen else _IMPORTED
    start = worth.offset + worth.log_choices * np.log(len(mates) * second.table.shape[1])
    best, contradiction, least_support = -1e9, 0.0, _RIVAL_SUPPORT * votes[0, highest(votes[0])]
    for _ in range(alignments):
        seed = highest(votes[0])
        support, cos, sin = votes[0, seed], votes[1, seed], votes[2, seed]
        if support < least_support:
            break
        gain, count = grow(first.table, scaled, (pairs[0, seed], pairs[1, seed]), (cos, sin), trial)
        for other in range(pairs.shape[1]):
            if trial[pairs[0, other]] == pairs[1, other]:
                votes[0, other] = -1
        zoom, shift = _fit(first.table, second.table, trial, complex(cos, sin) / scale)
        unpaired = _unpaired(first, second, trial, zoom, shift)
        score = start + worth.gain * gain + worth.pair * count + worth.support * support
        score += worth.root_of_unpaired * np.sqrt(1 + unpaired)
        if seen and score > _HOPELESS:
            offsets = _offsets(first.table, second.table, trial, zoom, shift)
            score += (
                _IN_STEP
                * count
                / (count + _PAIRS_FOR_HALF)
                * in_step(first.flow, second.flow, offsets, zoom, shift)
            )
        if score > best:
            best, contradiction, mates, trial = score, unpaired, trial, mates
    if best > _MOST_IN_DOUBT:
        allowed = _count_paired(mates) + spare_unpaired
        if seen and _travel(first, second, mates) < _UNMOVED:
            allowed *= _UNMOVED_ALLOWANCE
        doubt = max(contradiction - allowed, 0.0)
        best = _MOST_IN_DOUBT + (best - _MOST_IN_DOUBT) / (1 + doubt * doubt)
    return best, mates, swapped


@kernel
def _best_scale(
    first: Print, second: Print, pairs: NDArray[np.int64], likeness: Floats
) -> tuple[Floats, Floats, float]:
    """The votes, the second print's minutiae on the scale that wins them, and that scale.

    Ridges are wider at the tip than at the joint, so the mean period depends on which part touched.
    If both images may have the same resolution, their pixels can be the better measure.
    """
    votes, scale = vote(first.table, second.table, pairs, likeness), second.period / first.period
    if _PERIOD_DRIFT[0] < abs(np.log(scale)) < _PERIOD_DRIFT[1]:
        scaled = second.table.copy()
        for at in range(scaled.shape[1]):
            scaled[X, at] *= scale
            scaled[Y, at] *= scale
        rivals = vote(first.table, scaled, pairs, likeness)
        if rivals[0, highest(rivals[0])] > votes[0, highest(votes[0])]:
            return rivals, scaled, scale
    return votes, second.table, 1.0


@inline
def _point(table: Floats, at: int | np.intp) -> complex:
    return complex(table[X, at], table[Y, at])


@inline
def _count_paired(mates: NDArray[np.int64]) -> int:
    count = 0
    for mate in mates:
        count += mate >= 0
    return count


@kernel
def _travel(first: Print, second: Print, mates: NDArray[np.int64]) -> float:
    """How far a paired minutia has moved on the sensor, in periods on average."""
    total = 0.0
    for own, mate in enumerate(mates):
        if mate >= 0:
            here = first.origin + first.period * _point(first.table, own)
            total += abs(second.origin + second.period * _point(second.table, mate) - here)
    return float(total / first.period / _count_paired(mates))


@kernel
def _fit(first: Floats, second: Floats, mates: NDArray[np.int64], turn: complex) -> tuple[complex, complex]:
    """The least-squares map from one print to the other: there = zoom * here + shift."""
    here = there = product = square = 0j
    count = 0
    for own, mate in enumerate(mates):
        if mate >= 0:
            start, end = _point(first, own), _point(second, mate)
            here, there, count = here + start, there + end, count + 1
            product, square = product + end * start.conjugate(), square + start * start.conjugate()
    spread = (square - here * here.conjugate() / count).real
    zoom = (product - there * here.conjugate() / count + _STIFFNESS * turn) / (spread + _STIFFNESS)
    return zoom, (there - zoom * here) / count


@kernel
def _offsets(
    first: Floats, second: Floats, mates: NDArray[np.int64], zoom: complex, shift: complex
) -> Floats:
    """A column for each pair: x and y of its minutia in the first print, and of its mate's offset from the map."""
    table, at = empty((4, _count_paired(mates)), np.float32), 0
    for own, mate in enumerate(mates):
        if mate >= 0:
            here = _point(first, own)
            offset = _point(second, mate) - zoom * here - shift
            table[0, at], table[1, at] = here.real, here.imag
            table[2, at], table[3, at] = offset.real, offset.imag
            at += 1
    return table


@kernel
def _unpaired(first: Print, second: Print, mates: NDArray[np.int64], zoom: complex, shift: complex) -> float:
    """Minutiae without a mate, each counted as far as the other print shows that place clearly."""
    total, back = 0.0, 1 / zoom
    here, there, flow_here, flow_there = first.table, second.table, first.flow, second.flow
    # The last place takes the minutiae without a mate. Here, multiplying is quicker than choosing.
    taken = zeros(there.shape[1] + 1, np.bool_)
    for own, mate in enumerate(mates):
        taken[mate] = True
        total += (mate < 0) * here[QUALITY, own] * _trust_at(flow_there, zoom * _point(here, own) + shift)
    for other in range(there.shape[1]):
        trust = _trust_at(flow_here, (_point(there, other) - shift) * back)
        total += (not taken[other]) * there[QUALITY, other] * trust
    return total


@inline
def _trust_at(flow: NDArray[np.uint8], place: complex) -> float:
    inside = (
        (place.real >= 0) & (place.real < flow.shape[1]) & (place.imag >= 0) & (place.imag < flow.shape[0])
    )
    row, column = np.uint64(np.int64(place.imag) * inside), np.uint64(np.int64(place.real) * inside)
    return float(flow[row, column, TRUST] * inside / 255)

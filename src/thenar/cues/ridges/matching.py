"""Compare two codes: seed a few alignments, grow each, and weigh the best against what else overlaps."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from thenar.cues.ridges.codes import (
    FIELDS,
    HEADER_BYTES,
    NORMAL,
    PITCH,
    PITCH_STEPS,
    QUALITY,
    TRUST,
    Code,
    X,
    Y,
)
from thenar.cues.ridges.descriptors import WORDS
from thenar.cues.ridges.growth import grow
from thenar.cues.ridges.seeds import shortlist, vote
from thenar.cues.ridges.settings import Settings
from thenar.images import Floats
from thenar.runtime.jit import inline, kernel

_RIVAL_SUPPORT = 0.7
"""A seed is grown only with this share of the best seed's support."""

# What each kind of evidence is worth beside the pairing's gain. Rounded from a logistic regression.
_SUPPORT = 0.45
_PAIR = -0.22
_ROOT_OF_UNPAIRED = -3.0
_LOG_OVERLAP = 2.8
_SLANT = -0.1
_PITCH = -0.3
_LOG_CHOICES = -0.37
_MOST_CONTEXT = 2.0
"""The most that anything but the pairs can add: a shared pattern alone must never make a match."""
_IMPORTED = 0.8
"""Other extractors leave rows of false minutiae along a print's edge, which strangers share."""
_MOST_IN_DOUBT = 10.0
"""What a pairing is worth at most when the rest of both prints contradicts it. Then the pairs come from
something on the sensor, such as the print of an earlier finger, and their number proves nothing."""
_UNMOVED, _UNMOVED_ALLOWANCE = 0.6, 0.35
"""Pairs that moved fewer periods than this on the sensor are allowed only this share of the contradiction."""

_FLOW_STEP = 3
"""Cells between the places where two flows are compared."""
_WORST_SLANT, _WORST_PITCH = 32, 26
"""In the stored steps: 22 degrees and 20%. One bad place counts for no more."""
_USUAL_ERROR = 10
"""The mean slant and pitch error of a stranger who pairs well, which is evidence for neither side."""
_STIFFNESS = 20.0
"""Square periods of spread with which the voters' turn enters the fit, for when pairs are few."""


_Limits: TypeAlias = tuple[int, int, float]


class _Print(NamedTuple):
    bits: NDArray[np.uint64]
    table: Floats
    flow: NDArray[np.uint8]
    flow_seen: bool
    origin: complex
    """Where the flow's first cell lies in the patch. It and the period are in pixels."""
    period: float


def compare(references: Sequence[Code], probes: Sequence[Code], settings: Settings) -> Floats:
    """Similarities of shape (references, probes), the same either way round.

    They are close to a log-likelihood ratio: about 1 stranger in 1,000 reaches 8.
    """
    return _compare(*_joined(references), *_joined(probes), _limits(settings))


def pairing(reference: Code, probe: Code, settings: Settings) -> NDArray[np.int64]:
    """The pairs behind `compare`, as rows of an index into each code's `minutiae`."""
    _, mates, swapped = _match(_open(reference.copy()), _open(probe.copy()), _limits(settings))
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
    scores = np.empty((len(rows) - 1, len(columns) - 1), np.float32)
    for row in range(len(rows) - 1):
        reference = _open(references[rows[row] : rows[row + 1]])
        for column in range(len(columns) - 1):
            probe = _open(probes[columns[column] : columns[column + 1]])
            scores[row, column] = _match(reference, probe, limits)[0]
    return scores


@kernel
def _open(code: Code) -> _Print:
    count, rows, columns, _ = code[:16].view(np.int32)
    table = HEADER_BYTES + 8 * 3 * WORDS * count
    flow = table + 4 * FIELDS * count
    left, top, period, flow_seen = code[16:HEADER_BYTES].view(np.float32)
    return _Print(
        code[HEADER_BYTES:table].view(np.uint64).reshape(3 * WORDS, count),
        code[table:flow].view(np.float32).reshape(FIELDS, count),
        code[flow : flow + 3 * rows * columns].reshape(rows, columns, 3),
        flow_seen > 0,
        complex(left, top),
        np.float64(period),
    )


@kernel
def _match(first: _Print, second: _Print, limits: _Limits) -> tuple[float, NDArray[np.int64], bool]:
    """The score, the mate of each minutia of the smaller print, and whether that is the second."""
    size, alignments, spare_unpaired = limits
    swapped = (first.table.shape[1], first.table[X, 0]) > (second.table.shape[1], second.table[X, 0])
    if swapped:
        first, second = second, first
    pairs, likeness = shortlist(first.bits, second.bits, size)
    votes = vote(first.table, second.table, pairs, likeness)
    mates, trial = np.empty(first.table.shape[1], np.int64), np.empty(first.table.shape[1], np.int64)
    best, turn, least_support = -1e9, 0j, _RIVAL_SUPPORT * votes[0].max()
    for _ in range(alignments):
        seed = votes[0].argmax()
        if votes[0, seed] < least_support:
            break
        cos, sin = votes[1, seed], votes[2, seed]
        gain, count = grow(first.table, second.table, (pairs[0, seed], pairs[1, seed]), (cos, sin), trial)
        score = gain + _PAIR * count + _SUPPORT * votes[0, seed]
        for other in range(pairs.shape[1]):
            if trial[pairs[0, other]] == pairs[1, other]:
                votes[0, other] = -1
        if score > best:
            best, turn, mates, trial = score, complex(cos, sin), trial, mates
    zoom, shift = _fit(first.table, second.table, mates, turn)
    unpaired = _unpaired(first, second, mates, zoom, shift)
    context = _ROOT_OF_UNPAIRED * np.sqrt(1 + unpaired)
    context += _flow_evidence(first, second, zoom, shift)
    context += _LOG_CHOICES * np.log(len(mates) * second.table.shape[1])
    caution = 1.0 if first.flow_seen and second.flow_seen else _IMPORTED
    score = caution * (best + min(context, _MOST_CONTEXT))
    if score > _MOST_IN_DOUBT:
        allowed = (mates >= 0).sum() + spare_unpaired
        if first.flow_seen and second.flow_seen and _travel(first, second, mates) < _UNMOVED:
            allowed *= _UNMOVED_ALLOWANCE
        doubt = max(unpaired - allowed, 0.0)
        score = _MOST_IN_DOUBT + (score - _MOST_IN_DOUBT) / (1 + doubt * doubt)
    return score, mates, swapped


@inline
def _point(table: Floats, at: int) -> complex:
    return complex(table[X, at], table[Y, at])


@kernel
def _travel(first: _Print, second: _Print, mates: NDArray[np.int64]) -> float:
    """How far a paired minutia has moved on the sensor, in periods on average."""
    total = 0.0
    for own, mate in enumerate(mates):
        if mate >= 0:
            here = first.origin + first.period * _point(first.table, own)
            total += abs(second.origin + second.period * _point(second.table, mate) - here)
    return float(total / first.period / (mates >= 0).sum())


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
def _unpaired(
    first: _Print, second: _Print, mates: NDArray[np.int64], zoom: complex, shift: complex
) -> float:
    """Minutiae without a mate, each counted as far as the other print shows that place clearly."""
    total, back = 0.0, 1 / zoom
    here, there, flow_here, flow_there = first.table, second.table, first.flow, second.flow
    taken = np.zeros(there.shape[1], np.bool_)
    for own, mate in enumerate(mates):
        if mate >= 0:
            taken[mate] = True
        else:
            total += here[QUALITY, own] * _trust_at(flow_there, zoom * _point(here, own) + shift)
    for other in range(len(taken)):
        if not taken[other]:
            total += there[QUALITY, other] * _trust_at(flow_here, (_point(there, other) - shift) * back)
    return total


@inline
def _trust_at(flow: NDArray[np.uint8], place: complex) -> float:
    inside = 0 <= place.real < flow.shape[1] and 0 <= place.imag < flow.shape[0]
    return float(flow[int(place.imag), int(place.real), TRUST] / 255) if inside else 0.0


@kernel
def _flow_evidence(first: _Print, second: _Print, zoom: complex, shift: complex) -> float:
    """How much overlaps, and whether the ridges there run the same way and as far apart."""
    here, there = first.flow, second.flow
    turn = round(np.angle(zoom) * 256 / np.pi)
    growth = round(np.log(abs(zoom)) * PITCH_STEPS)
    overlap = slant = pitch = np.int64(0)
    for row in range(1, here.shape[0], _FLOW_STEP):
        for column in range(1, here.shape[1], _FLOW_STEP):
            place = zoom * complex(column + 0.5, row + 0.5) + shift
            if 0 <= place.real < there.shape[1] and 0 <= place.imag < there.shape[0]:
                down, across = np.uint32(place.imag), np.uint32(place.real)
                weight = np.int64(here[row, column, TRUST]) * np.int64(there[down, across, TRUST])
                slanted = np.int64(here[row, column, NORMAL]) + turn - np.int64(there[down, across, NORMAL])
                pitched = np.int64(here[row, column, PITCH]) + growth - np.int64(there[down, across, PITCH])
                overlap += weight
                slant += weight * np.minimum(abs(((slanted + 128) & 255) - 128), _WORST_SLANT)
                pitch += weight * np.minimum(abs(pitched), _WORST_PITCH)
    whole = 255 * 255
    evidence = _LOG_OVERLAP * np.log1p(overlap / whole)
    if first.flow_seen and second.flow_seen:
        usual = _USUAL_ERROR * overlap
        evidence += (_SLANT * (slant - usual) + _PITCH * (pitch - usual)) / (overlap + whole)
    return float(evidence)

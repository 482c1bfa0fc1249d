"""Where to start aligning two prints: pairs of minutiae that look alike and agree with each other."""

import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from thenar.cues.ridges.codes import COS, SIN, X, Y
from thenar.cues.ridges.descriptors import WORDS
from thenar.cues.ridges.rows import WIDTH, padded, read, write
from thenar.images import Floats
from thenar.runtime import lanes
from thenar.runtime.arrays import empty, zeros
from thenar.runtime.jit import kernel

_LANES = 8
_INDEX_BITS = 10
"""A likeness carries its minutia's index in its low bits, so that one maximum finds both."""
_UNIT = 1 << 16
"""Likeness is an integer. Neighbours that are all shared are worth this much."""
_FLOOR = 4 * _UNIT
"""Added to keep it positive."""
_KNOWN_BIT = round(0.0045 * _UNIT)
_UNLIKE_BIT = round(0.018 * _UNIT)
_SPARSE_BITS = 6
"""Added to a cylinder's own bits, so that two nearly empty ones are not alike."""

_SLACK = single(0.03)
"""Squared error allowed per squared distance between two voters, on top of one square period."""
_TURN_STRICTNESS = single(15)
"""Voters whose turns differ by 30 degrees give each other nothing."""
_LIKENESS_VOTES = single(4)
_HUGE = single(1e12)


@kernel
def shortlist(
    first: NDArray[np.uint64], second: NDArray[np.uint64], size: int
) -> tuple[NDArray[np.int64], Floats]:
    """The best pairs (2, size) of a minutia and its most alike in `second`, and their likeness."""
    keys = _most_alike(first, second)
    size = min(size, len(keys))
    pairs, likeness = empty((2, size), np.int64), empty(size, single)
    for own in range(len(keys)):
        # Counting beats sorting at these sizes, having no branches.
        rank = 0
        for other in range(len(keys)):
            rank += (keys[other] > keys[own]) | ((keys[other] == keys[own]) & (other < own))
        if rank < size:
            pairs[0, rank], pairs[1, rank] = own, keys[own] & ((1 << _INDEX_BITS) - 1)
            likeness[rank] = ((keys[own] >> _INDEX_BITS) - _FLOOR) / _UNIT
    return pairs, likeness


@kernel
def _most_alike(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.int32]:
    count = second.shape[1]
    own_scales, scales = _scales(first), _scales(second)
    # The last lanes of a row read on into the rest of the code; `present` blanks them.
    indices, present = zeros(len(scales), np.uint64), zeros(len(scales), np.uint64)
    for at in range(len(scales)):
        indices[at] = at
    present[:count] = ~np.uint64(0)
    keys = empty(first.shape[1], np.int32)
    for own in range(len(keys)):
        best = lanes.full(np.uint64(0), _LANES)
        for start in range(0, count, _LANES):
            shared = known = unlike = lanes.full(np.uint64(0), _LANES)
            for word in range(WORDS):
                flow, seen = WORDS + word, 2 * WORDS + word
                shared = shared + lanes.popcount(
                    lanes.load(second, word * count + start, _LANES) & first[word, own]
                )
                both = lanes.load(second, seen * count + start, _LANES) & first[seen, own]
                known = known + lanes.popcount(both)
                differing = lanes.load(second, flow * count + start, _LANES) ^ first[flow, own]
                unlike = unlike + lanes.popcount(differing & both)
            # The masks change nothing, but show that narrow multiplications will do.
            cosine = shared * (lanes.load(scales, start, _LANES) & 0xFF) * np.uint8(own_scales[own])
            alike = cosine + known * _KNOWN_BIT - unlike * _UNLIKE_BIT + _FLOOR
            key = (alike << _INDEX_BITS) | lanes.load(indices, start, _LANES)
            best = lanes.maximum(best, key & lanes.load(present, start, _LANES))
        keys[own] = lanes.largest(best)
    return keys


@kernel
def _scales(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The square root of `_UNIT` over each cylinder's number of bits, padded to whole lanes."""
    count = bits.shape[1]
    scales = empty(count + -count % _LANES, np.uint64)
    for start in range(0, count, _LANES):
        ones = lanes.full(np.uint64(_SPARSE_BITS), _LANES)
        for word in range(WORDS):
            ones = ones + lanes.popcount(lanes.load(bits, word * count + start, _LANES))
        lanes.store(scales, start, ones)
    for at in range(len(scales)):
        scales[at] = np.uint64(np.sqrt(single(_UNIT) / single(scales[at])) + single(0.5))
    return scales


@kernel
def vote(first: Floats, second: Floats, pairs: NDArray[np.int64], likeness: Floats) -> Floats:
    """For each pair: its support from the others, and the cosine and sine of the turn that they agree on."""
    size = pairs.shape[1]
    x, y, mate_x, mate_y, cos, sin = 0, 1, 2, 3, 4, 5
    voters, sums = padded(6, size), padded(3, size)
    for at in range(size):
        own, mate = pairs[0, at], pairs[1, at]
        voters[x, at], voters[y, at] = first[X, own], first[Y, own]
        voters[mate_x, at], voters[mate_y, at] = second[X, mate], second[Y, mate]
        voters[cos, at] = second[COS, mate] * first[COS, own] + second[SIN, mate] * first[SIN, own]
        voters[sin, at] = second[SIN, mate] * first[COS, own] - second[COS, mate] * first[SIN, own]
    for start in range(0, size, WIDTH):
        support, sum_cos, sum_sin = (
            lanes.full(single(0), WIDTH),
            read(voters, cos, start),
            read(voters, sin, start),
        )
        for other in range(size):
            dx, dy = read(voters, x, start) - voters[x, other], read(voters, y, start) - voters[y, other]
            mate_dx = read(voters, mate_x, start) - voters[mate_x, other]
            mate_dy = read(voters, mate_y, start) - voters[mate_y, other]
            c = (read(voters, cos, start) + voters[cos, other]) * 0.5
            s = (read(voters, sin, start) + voters[sin, other]) * 0.5
            error_x, error_y = c * dx - s * dy - mate_dx, s * dx + c * dy - mate_dy
            misfit = (error_x * error_x + error_y * error_y) / ((dx * dx + dy * dy) * _SLACK + 1)
            weight = lanes.maximum((c * c + s * s - 1) * _TURN_STRICTNESS - misfit + 1, 0)
            # Pairs with the same mate give each other nothing.
            weight = lanes.minimum(weight, (mate_dx * mate_dx + mate_dy * mate_dy) * _HUGE)
            support = support + weight
            sum_cos, sum_sin = sum_cos + weight * voters[cos, other], sum_sin + weight * voters[sin, other]
        write(sums, 0, start, support)
        write(sums, 1, start, sum_cos)
        write(sums, 2, start, sum_sin)
    results = empty((3, size), single)
    for at in range(size):
        length = np.sqrt(sums[1, at] * sums[1, at] + sums[2, at] * sums[2, at])
        results[0, at] = sums[0, at] + _LIKENESS_VOTES * max(likeness[at], single(0))
        results[1, at], results[2, at] = sums[1, at] / length, sums[2, at] / length
    return results

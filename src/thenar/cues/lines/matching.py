"""Compare line codes: a coarse search for the pose, then elastic refinement."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thenar.cues.lines import cells, elastic, pose, unmoved
from thenar.cues.lines.encoding import LineCode
from thenar.cues.lines.settings import BLOCK, DOUBT, HEADER, REDUNDANCY, Dirt, Settings
from thenar.runtime.arrays import empty, highest, zeros
from thenar.runtime.jit import inline, kernel

_LOOSE_REACH, _TIGHT_REACH = 3, 2  # fine cells that a block may stray, before and after the refit
_LOOSE_STIFFNESS = 6
_CHANCE_GAIN = 0.0306  # what a stranger's blocks gain per bit from being free to move
_SMALL_OVERLAP = 700  # bits; keeps a sliver of overlap from scoring high
_WORTH_REFITTING = 6.25  # spreads of chance agreement; most strangers stop short of it
_CLOSE_SECOND = 0.88  # of the best coarse peak; a lower one is not worth refining
_STILL, _MOVING = np.True_, np.False_  # Python's own would each have `place` compiled again


class _Plan(NamedTuple):
    rows: int
    columns: int
    guesses: int
    dirt: Dirt
    search: pose.Search
    loose: NDArray[np.uint16]
    tight: NDArray[np.uint16]


def compare(
    references: Sequence[LineCode], probes: Sequence[LineCode], settings: Settings
) -> NDArray[np.float32]:
    """Similarities of shape (references, probes): agreement beyond chance, in units of its spread.

    Swapping two codes changes nothing.
    """
    spreads = _compare(np.array(references), np.array(probes), _plan(settings))[0]
    # Makes up for the cells left out. Any more would make the curves that sites have fitted too bold.
    return spreads / np.float32(math.sqrt(1 - settings.plain_share))


def pair_blocks(reference: LineCode, probe: LineCode, settings: Settings) -> NDArray[np.float64]:
    """For each block: its (x, y) in the reference patch and in the probe patch, and its agreement in bits."""
    _, warp, settled = _compare(np.array([reference]), np.array([probe]), _plan(settings))
    centres = np.array([elastic.centre_of(block, *settings.blocks) for block in range(len(settled))])
    moved = (centres + settled[:, :2]) @ warp[:, :2].T + warp[:, 2]
    ends = (centres, moved) if _comes_first(reference, probe) else (moved, centres)
    return np.hstack(
        [*((end * settings.cell + np.divide(settings.patch, 2))[:, ::-1] for end in ends), settled[:, 2:]]
    )


@functools.cache
def _plan(settings: Settings) -> _Plan:
    loose = elastic.penalties(_LOOSE_STIFFNESS, _LOOSE_REACH)
    tight = elastic.penalties(settings.stiffness, _TIGHT_REACH)
    return _Plan(
        *settings.blocks,
        settings.guesses,
        settings.dirt,
        pose.plan(settings),
        loose,
        tight,
    )


@inline
def _chance(code: LineCode) -> float:
    """A code's factor in the spread of a stranger's agreement."""
    return float(np.sqrt(np.sqrt(code[REDUNDANCY] / 256) * code[DOUBT] / 256))


@inline
def _comes_first(code: LineCode, other: LineCode) -> bool:
    """Which code stays still. The more redundant one, the closer view, is the better one to shrink."""
    index = 0
    while index < len(code) - 1 and code[index] == other[index]:
        index += 1
    return bool(code[index] <= other[index])


@kernel
def _compare(
    references: LineCode, probes: LineCode, plan: _Plan
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float64]]:
    """All similarities, and the warp and the settled blocks of the last pair."""
    rows, columns, guesses, dirt, search, loose, tight = plan
    height, width = rows * BLOCK, columns * BLOCK
    if references.shape[1] != HEADER + height * width * 5 // 4 or probes.shape[1] != references.shape[1]:
        raise ValueError("These line codes were made with other settings.")
    coarse_still, coarse_moving = cells.blank(height // 2), cells.blank(height // 2)
    fine_still, fine_moving, warped = cells.blank(height), cells.blank(height), cells.blank(height)
    votes, blocks = pose.blank_votes(rows * columns), elastic.blank_blocks(rows * columns)
    peaks, warp = zeros(len(search.turns), np.int32), zeros((2, 3), np.float64)
    glass, best_warp = zeros((2, 3), np.float64), zeros((2, 3), np.float64)
    best_settled = zeros(blocks.settled.shape, np.float64)
    similarities = empty((len(references), len(probes)), np.float32)

    # A reference is laid out twice: once for all the probes against which it stays still, and once for the rest.
    for sweep in range(2 * len(references)):
        reference, stays, laid_out = sweep // 2, sweep % 2 == 0, False
        for probe in range(len(probes)):
            still, moving = references[reference], probes[probe]
            if _comes_first(still, moving) != stays:
                continue
            if not stays:
                still, moving = moving, still
            if not (laid_out and stays):
                _lay_out(still, height, width, coarse_still, fine_still, _STILL)
            if not laid_out or stays:
                _lay_out(moving, height, width, coarse_moving, fine_moving, _MOVING)
            laid_out = True
            pose.cast_votes(coarse_still, coarse_moving, rows, columns, search, votes)
            pose.tally(votes, search, peaks)
            spread = _chance(still) * _chance(moving)

            unmoved.map_unmoved(still, moving, rows, columns, glass)
            best = -np.inf
            worthwhile = _CLOSE_SECOND * peaks[highest(peaks)]
            for _ in range(guesses):
                if peaks[highest(peaks)] < worthwhile:
                    break
                pose.take_best(peaks, search, warp)
                for reach, costs in ((_LOOSE_REACH, loose), (_TIGHT_REACH, tight)):
                    elastic.resample(fine_moving, height, width, warp, warped)
                    gain, bits = elastic.settle(fine_still, warped, rows, columns, reach, costs, blocks)
                    suspect = unmoved.suspect_gain(
                        still, moving, rows, columns, glass, warp, blocks.settled, dirt
                    )
                    beyond_chance = (gain - suspect) / spread - _CHANCE_GAIN * bits
                    similarity = beyond_chance / np.sqrt(bits + _SMALL_OVERLAP)
                    if similarity > best:
                        best = similarity
                        _copy(warp, best_warp)
                        _copy(blocks.settled, best_settled)
                    if similarity < _WORTH_REFITTING:
                        break
                    elastic.refit(warp, rows, columns, blocks.settled)
            similarities[reference, probe] = best
    return similarities, best_warp, best_settled


@inline
def _lay_out(
    code: LineCode, height: int, width: int, coarse: cells.Cells, fine: cells.Cells, still: np.bool
) -> None:
    cells.place(code, HEADER, height // 2, width // 2, coarse, still)
    cells.place(code, HEADER + height * width // 4, height, width, fine, still)


@inline
def _copy(source: NDArray[np.float64], target: NDArray[np.float64]) -> None:
    # Slice assignment would add seconds of compiling, for its error messages.
    for index in range(source.size):
        target.flat[index] = source.flat[index]

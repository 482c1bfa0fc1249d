"""Dynamic time warping, for Beukes's profiles (4.3.2) and Wild's contours (6.3)."""

import numpy as np

from thenar.images import Floats
from thenar.runtime.jit import kernel


@kernel
def warp_costs(first: Floats, second: Floats, band: int) -> Floats:
    """The least sum of squared differences between all of `first` and each beginning of `second`.

    The arguments are (length, series), and so is the result: its last row holds the whole distances.
    Samples more than `band` places apart are never paired. Each step of one series waits for the step
    before it, so many series run side by side to fill the processor's vector lanes.
    """
    length, series = second.shape
    costs = np.full((length + 1, series), np.inf, np.float32)
    diagonal, left = np.empty(series, np.float32), np.empty(series, np.float32)
    for row in range(len(first)):
        start = min(length, max(0, row - band))
        for lane in range(series):
            diagonal[lane] = costs[start, lane] if row else 0
            left[lane] = costs[start, lane] = np.inf
        for column in range(start, min(length, row + band + 1)):
            for lane in range(series):
                above = costs[column + 1, lane]
                difference = first[row, lane] - second[column, lane]
                cost = difference * difference + min(above, diagonal[lane], left[lane])
                costs[column + 1, lane] = left[lane] = cost
                diagonal[lane] = above
    return costs[1:]

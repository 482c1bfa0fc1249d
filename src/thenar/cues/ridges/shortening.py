"""A print's short code, for the first stage of a search: a vector for each of its surest minutiae.

The search knows no masks. So each neighbourhood is projected on fixed random directions, and the distance
between two pieces then grows with the angle between their neighbourhoods.
"""

import functools
import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thenar.cues import short
from thenar.cues.ridges import codes, descriptors
from thenar.cues.ridges.codes import Code

_PIECES = 24
_VARIANTS = 80
_COMPONENTS = 96
_UNIT = 2**14  # what a vector of length 1 is scaled to
_DEPTH = 0.008
_FLOW_WEIGHT = 0.55
"""Beside the neighbours. Flow survives noise better, but more fingers share it."""


def short_codes(prints: Sequence[Code]) -> short.ShortCodes:
    """A print with fewer minutiae repeats them."""
    return short.shortened(np.array([np.resize(_pieces(code), (_PIECES, _COMPONENTS)) for code in prints]))


def query(code: Code) -> short.Query:
    """Any piece of a reference may match any of the probe's minutiae."""
    signs = _pieces(code)[:_VARIANTS] > 0
    return short.Query(np.tile(signs, (_PIECES, 1, 1)), np.arange(len(signs))[None], _DEPTH)


def _pieces(code: Code) -> short.Vectors:
    """One row per minutia. The sure ones that lie well inside the print come first."""
    neighbours, flow, known = descriptors.unpacked(codes.parts_of(code).bits)
    # Centring over the spots drops what all neighbourhoods share: most neighbours run parallel.
    layout = (neighbours - neighbours.mean(axis=1, keepdims=True)).reshape(len(neighbours), -1)
    slant = ((flow - 0.5) * known).sum(axis=2)
    vectors = np.hstack([_unit(layout), _FLOW_WEIGHT * _unit(slant)])
    order = np.argsort(-codes.minutiae(code).qualities * known.mean(axis=(1, 2)), kind="stable")
    return np.asarray(_UNIT * vectors[order] @ _planes(vectors.shape[1]), np.int16)


def _unit(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-3))


@functools.cache
def _planes(dimensions: int) -> NDArray[np.float64]:
    """Orthogonal, and from a hash, since NumPy's generators may change between its versions."""
    noise = np.frombuffer(hashlib.shake_128(b"ridges").digest(dimensions * _COMPONENTS), np.uint8) - 127.5
    planes, triangle = np.linalg.qr(noise.reshape(dimensions, _COMPONENTS))
    return np.asarray(planes * np.sign(triangle.diagonal()))

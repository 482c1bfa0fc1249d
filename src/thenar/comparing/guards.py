"""Calls into code that is not Thenar's. Nothing that it returns or raises is taken on trust."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from thenar.errors import MethodFault
from thenar.methods.base import Scores

_ONE_AT_A_TIME = threading.RLock()
"""Research code is rarely written for threads, and a race would corrupt its scores silently."""


@contextlib.contextmanager
def running(what: str, *expected: type[Exception]) -> Iterator[None]:
    """Around foreign code. Left alone, its `sys.exit(0)` would end `thenar verify` as an accept does."""
    try:
        with _ONE_AT_A_TIME:
            yield
    except expected:
        raise
    except (Exception, SystemExit) as error:
        raise MethodFault(
            "method_failed",
            f"{what} raised {type(error).__name__}: {str(error).rstrip('.')}. THENAR_DEBUG=1 shows where.",
        ) from error


def number(what: str, answer: Any) -> float:
    try:
        return float(answer)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise MethodFault("bad_score", f"{what} returned {type(answer).__name__}, not one number.") from error


def table(what: str, answer: Any, shape: tuple[int, int]) -> Scores:
    try:
        scores = np.asarray(answer).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError, RuntimeError) as error:
        raise MethodFault("bad_score", f"{what} did not return an array of real numbers: {error}") from error
    if scores.shape != shape:
        raise MethodFault(
            "bad_score", f"{what} returned the shape {scores.shape}, not {shape}: references by probes."
        )
    return scores


def check_finite(what: str, scores: Scores) -> None:
    if not np.isfinite(scores).all():
        raise MethodFault("bad_score", f"{what} returned NaN or infinity.")

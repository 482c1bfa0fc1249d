"""How `make bench` judges its figures."""

import math

import pytest

from benchmarks.__main__ import report
from benchmarks.harness import Figure


@pytest.mark.parametrize(
    ("value", "target", "missed"),
    [
        (2, {}, False),
        (0, {"at_most": 0}, False),
        (1, {"at_most": 0}, True),
        (2, {"at_least": 2, "at_most": 3}, False),
        (1, {"at_least": 2, "at_most": 3}, True),
        (4, {"at_least": 2, "at_most": 3}, True),
        (math.nan, {"at_most": 3}, True),
        (math.nan, {"at_least": 3}, True),
    ],
)
def test_the_exit_status_tells_of_a_missed_target(value, target, missed, capsys):
    assert report({"one": lambda: [Figure("speed", value, "times", **target)]}) == missed
    assert ("MISSED" in capsys.readouterr().out) == missed


def test_a_miss_or_a_failure_stops_no_other_benchmark(capsys):
    def broken():
        yield Figure("too slow", 2, "s", at_most=1)
        raise OSError("no peer")

    assert report({"first": broken, "second": lambda: [Figure("small enough", 1, "MB", at_most=2)]}) == 1
    figures, misses = capsys.readouterr().out.split("Missed or failed: 2")
    assert "small enough" in figures
    assert "first: too slow" in misses
    assert "no peer" in misses
    assert "small enough" not in misses

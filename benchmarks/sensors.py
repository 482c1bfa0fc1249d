"""The promise on a sensor that the calibration never met: fit on all the others, then count its false matches."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure
from thenar.methods import fitting
from thenar.methods.default import Default
from thenar.scoring.calibration import impostor_pairs
from training.calibration import combine, measure
from training.sensors import SENSORS, Group, Reader

TOO_BOLD, TOO_CAUTIOUS = 2, 0.1  # times the promise
SHOWN = 3
"""A bound is judged where the pairs would hold at least this many false matches at its rate."""


def run(data: Path) -> Iterator[Figure]:
    for trait in SENSORS:
        yield from left_out(data, trait)


def left_out(data: Path, trait: str) -> Iterator[Figure]:
    reader, sensors = Reader(data, trait), SENSORS[trait]
    if len(sensors) < 2:
        return
    groups = {view: reader.groups(view) for views in sensors.values() for view in views}
    measured = {view: measure(reader.method, own) for view, own in groups.items()}
    for unseen in sensors.values():
        fitted = fitting.with_arrays(
            reader.method, combine(trait, [one for view, one in measured.items() if view not in unseen])
        )
        for view in unseen:
            scores = np.concatenate([_strangers(fitted, group) for group in groups[view]])
            for score in (2, 3, 4):
                promised = len(scores) / 10**score
                if promised * TOO_BOLD >= SHOWN:
                    false = (scores >= score).sum()
                    least = TOO_CAUTIOUS if score < 4 and promised * TOO_CAUTIOUS >= SHOWN else None
                    name = f"{trait}, {view}: {false} of {len(scores)} at score {score}"
                    yield Figure(name, false / promised, "times", least, TOO_BOLD)


def _strangers(method: Default, group: Group) -> np.ndarray:
    return method.compare(group.templates, group.templates)[impostor_pairs(np.array(group.subjects))]

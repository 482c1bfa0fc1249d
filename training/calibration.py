"""Fit the calibration that the default method ships with.

    make calibration DATA=FOLDER [TRAITS="finger hand"]

DATA holds the real image sets named in `sensors.py`. Only quantiles of impostor similarities are written,
and only for the traits named.
"""

import json
import sys
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thenar.methods.default import Default
from thenar.methods.rating import impostor_similarities
from thenar.methods.templates import Arrays
from thenar.scoring.calibration import Calibration
from training.sensors import SENSORS, Group, Reader

# No real hand shows its ridges, and few feet do, so these also heed the shipped curve of fingerprints.
BORROWED = {"hand": ("finger", "skin-ridges"), "foot": ("finger", "skin-ridges")}
TARGET = Path(str(resources.files("thenar.methods") / "calibration.json"))


class Measured(NamedTuple):
    """What the strangers of one view show."""

    curves: dict[str, Calibration]
    correlation: float | None


def measure(method: Default, groups: Sequence[Group]) -> Measured:
    apart = [impostor_similarities(method.similarities, *group) for group in groups]
    impostors = {key: np.concatenate([one[key] for one in apart]) for key in apart[0]}
    subjects = len({subject for group in groups for subject in group.subjects})
    curves = {
        name: Calibration.measure(raw, subjects) for name, raw in method.rating.by_source(impostors).items()
    }
    return Measured(curves, method.rating.correlation(impostors, _arrays(curves)))


def combine(trait: str, measured: Sequence[Measured]) -> Arrays:
    """The constants that keep the promise on the hardest of these views."""
    curves: dict[str, list[Calibration]] = {}
    for view in measured:
        for name, curve in view.curves.items():
            curves.setdefault(name, []).append(curve)
    if trait in BORROWED:
        lender, name = BORROWED[trait]
        curves.setdefault(name, []).append(Calibration.from_arrays(_stored()[lender], name))
    correlation = max((view.correlation or 0 for view in measured), default=0)
    hardest = {name: Calibration.most_cautious(own) for name, own in curves.items()}
    return {"correlation": np.array([correlation], float), **_arrays(hardest)}


def refit(data: Path, trait: str) -> None:
    reader, measured = Reader(data, trait), []
    for view in [view for views in SENSORS[trait].values() for view in views]:
        groups = reader.groups(view)
        measured.append(measure(reader.method, groups))
        at_two = (f"{name} {np.interp(2, c.scores, c.raw):.2f}" for name, c in measured[-1].curves.items())
        usable = sum(len(group.templates) for group in groups)
        print(f"{trait} on {view}: {usable} images; at score 2:", *at_two, file=sys.stderr)
    _store({**_stored(), trait: combine(trait, measured)})


def _arrays(curves: dict[str, Calibration]) -> Arrays:
    return {key: row for name, curve in curves.items() for key, row in curve.to_arrays(name).items()}


def _stored() -> dict[str, Arrays]:
    stored = json.loads(TARGET.read_text())
    return {trait: {name: np.array(row) for name, row in rows.items()} for trait, rows in stored.items()}


def _store(fitted: dict[str, Arrays]) -> None:
    """One line for each array, so that a change can be read."""
    blocks = [
        f'  "{trait}": {{\n'
        + ",\n".join(f'    "{name}": {row.round(5).tolist()}' for name, row in arrays.items())
        + "\n  }"
        for trait, arrays in fitted.items()
    ]
    TARGET.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    named = sys.argv[2:] or list(SENSORS)
    # In the order of SENSORS, so that a lender is fitted before those that borrow from it.
    for trait in sorted(named, key=list(SENSORS).index):
        refit(Path(sys.argv[1]), trait)

"""Fit the calibration that the default method ships with.

    make calibration DATA=FOLDER [TRAITS="finger hand"]

DATA holds the real image sets named in docs/results.md. Only quantiles of impostor scores are written.
"""

import json
import sys
from importlib import resources
from pathlib import Path

import numpy as np

from thenar.comparing import batch
from thenar.inputs import datasets
from thenar.methods.default import Default
from thenar.methods.templates import Template
from thenar.scoring.calibration import Calibration

SETS = {
    "vein-crop": ["vein-crops"],
    "palm-crop": ["palm-crops"],
    "finger": ["fingers"],
    "hand": ["hand-scans", "hand-photos"],
    "foot": ["foot-scans"],
    "vein": ["vein-fists"],
}
# Where real data is thin or missing, a cue takes the most cautious of these, and of its own if it has one.
BORROWED = {
    # An open palm in near-infrared shows its creases too, and people share more of those than of veins.
    ("vein", "lines"): [("vein-crop", "lines"), ("palm-crop", "lines"), ("hand", "lines")],
    ("hand", "lines"): [("palm-crop", "lines")],
    ("hand", "skin-ridges"): [("finger", "skin-ridges")],
    ("foot", "skin-ridges"): [("finger", "skin-ridges")],
}
MIN_PAIRS = 500
TARGET = Path(str(resources.files("thenar.methods") / "calibration.json"))


def measure(data: Path, trait: str) -> dict[str, np.ndarray]:
    method = Default(trait)
    entries = [(name, entry) for name in SETS[trait] for entry in datasets.read(data / name)]
    extracted = batch.extract_all(method, [entry.path for _, entry in entries])
    usable = [
        (template, f"{name}/{entry.subject}")
        for template, (name, entry) in zip(extracted, entries, strict=True)
        if isinstance(template, Template)
    ]
    print(f"{trait}: {len(usable)} of {len(entries)} images", file=sys.stderr)
    return {
        "correlation": np.zeros(1),
        **method.rating.fit(method.similarities, *zip(*usable, strict=True), MIN_PAIRS),
    }


def most_cautious(calibrations: list[Calibration]) -> Calibration:
    """At each score, the highest similarity that any of them asks for. It is measured as far as the first."""
    scores = calibrations[0].scores
    asked = [
        np.interp(scores, other.scores, other.raw) + np.maximum(scores - other.scores[-1], 0) / other.slope
        for other in calibrations
    ]
    return Calibration(np.max(asked, axis=0), scores, min(other.slope for other in calibrations))


def main(data: Path, traits: list[str]) -> None:
    stored = json.loads(TARGET.read_text())
    fitted = {
        trait: {name: np.array(row) for name, row in arrays.items()} for trait, arrays in stored.items()
    }
    for trait in [trait for trait in SETS if trait in traits]:
        fitted[trait] = measure(data, trait)
        for (borrower, cue), lenders in BORROWED.items():
            if borrower == trait:
                found = [Calibration.from_arrays(fitted[of], name) for of, name in [(trait, cue), *lenders]]
                fitted[trait] |= most_cautious([one for one in found if one]).to_arrays(cue)
    lines = [
        f'  "{trait}": {{\n'
        + ",\n".join(f'    "{name}": {row.round(5).tolist()}' for name, row in arrays.items())
        + "\n  }"
        for trait, arrays in fitted.items()
    ]
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(SETS))

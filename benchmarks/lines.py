"""The line engine on one core: veins beside bob.bio.vein, on the same images and timed in the same way.

The peer for palms is EDCC, which has no package to install. Palms are timed alone.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import Figure, error_curve, run_peer, seconds
from thenar import images, score_matrix, templates
from thenar.comparing.registry import get_method
from thenar.inputs import datasets

BOB = ["bob.bio.vein==5.0.1", "scikit-learn==1.5.*", "setuptools<80"]
TIMED_VEINS, TIMED_PALMS = 20, 100
"""References, and as many probes."""
REPEATS = 3


def run(data: Path, most: int | None = None) -> Iterator[Figure]:
    """`most` limits the subjects taken from each set."""
    cv2.setNumThreads(1)
    references, probes = _one_pair_each(data / "vein-crops", most)
    timed = min(TIMED_VEINS, len(references))
    *theirs, their_scores = run_peer("bob_vein", BOB, timed, REPEATS, *references, *probes)
    ours = _speed("vein-crop", references[:timed], probes[:timed])
    our_scores = score_matrix(
        *(templates(side, trait="vein-crop") for side in (references, probes)), trait="vein-crop"
    )
    for name, speed, scores in ("bob.bio.vein", theirs, their_scores), ("vein-crop", ours, our_scores):
        yield from _figures(name, *speed)
        curve = error_curve(np.nan_to_num(scores, nan=-np.inf), np.eye(len(references), dtype=bool))
        yield Figure(f"{name}: EER on one pair from each of {len(references)} hands", 100 * curve.eer, "%")
    for step, their_time, our_time in zip(("extraction", "comparison"), theirs, ours, strict=True):
        yield Figure(
            f"vein-crop: {step}, as fast as bob.bio.vein", their_time / our_time, "times", at_least=40
        )
    yield from _figures(
        "palm-crop", *_speed("palm-crop", *_one_pair_each(data / "palm-crops", most or TIMED_PALMS))
    )


def _one_pair_each(folder: Path, most: int | None) -> tuple[list[Path], list[Path]]:
    """Each subject's first reference and first probe. All pairs would take bob.bio.vein six minutes."""
    first: dict[str, dict[str, Path]] = {}
    for entry in datasets.read(folder):
        first.setdefault(entry.subject, {}).setdefault(entry.role, entry.path)
    pairs = [roles for roles in first.values() if {"reference", "probe"} <= roles.keys()][:most]
    return [roles["reference"] for roles in pairs], [roles["probe"] for roles in pairs]


def _speed(trait: str, references: list[Path], probes: list[Path]) -> tuple[float, float]:
    """Seconds for an extraction and for a comparison."""
    method, samples = get_method(trait), [images.load(path) for path in references]
    known, asked = ([method.extract(images.load(path)) for path in side] for side in (references, probes))
    return (
        seconds(lambda: [method.extract(sample) for sample in samples], REPEATS) / len(samples),
        seconds(lambda: method.compare(known, asked), REPEATS) / len(known) / len(asked),
    )


def _figures(name: str, extraction: float, comparison: float) -> Iterator[Figure]:
    yield Figure(f"{name}: extraction", 1000 * extraction, "ms")
    yield Figure(f"{name}: comparisons", 1 / comparison, "/s")

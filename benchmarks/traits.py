"""Several traits in one score, on real images: whether the promise holds, and what is gained."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure
from thenar import score_matrix
from thenar.evaluation import evaluate_traits, read_pyeer
from thenar.inputs import datasets
from thenar.scoring import fusion

SAME_SKIN = (
    {"vein": "vein-hands", "vein-crop": "vein-crops"},
    {"hand": "hand-booth", "palm-crop": "palm-crops-booth"},
)
CHIMERIC = (
    {"vein": "vein-hands", "palm-crop": "palm-crops"},
    {"vein-crop": "vein-crops", "palm-crop": "palm-crops"},
)
"""Unrelated people, paired up in the order of their names."""


def run(data: Path) -> Iterator[Figure]:
    for sets in *SAME_SKIN, *CHIMERIC:
        entries = {trait: datasets.read(data / name) for trait, name in sets.items()}
        if sets in CHIMERIC:
            entries = {trait: _numbered(own) for trait, own in entries.items()}
        with tempfile.TemporaryDirectory() as folder:
            protocol = "all-pairs" if "hand" in sets else "cross-visit"
            evaluate_traits(entries, protocols=[protocol], export=folder)
            for name in *sets, "fused":
                files = (next(Path(folder).glob(f"{name}.*{kind}*")) for kind in ("genuine", "impostor"))
                pairs = read_pyeer(*files)
                yield from _rates(f"{' + '.join(sets.values())}, {name}", pairs.scores, pairs.genuine)
    yield from _both_hands(data / "vein-hands", "vein")
    yield from _both_hands(data / "palm-crops", "palm-crop")


def _numbered(entries: list[datasets.Entry]) -> list[datasets.Entry]:
    numbers = {name: f"{place:03}" for place, name in enumerate(sorted({e.subject for e in entries}))}
    return [replace(e, subject=numbers[e.subject], person=numbers[e.subject], visit="") for e in entries]


def _both_hands(folder: Path, trait: str) -> Iterator[Figure]:
    """The only different skins of real people in the sets. Each hand's first reference meets its probes."""
    shots = defaultdict(list)
    for entry in datasets.read(folder):
        shots[entry.subject[-1], entry.role, entry.person].append(entry.path)
    people, scores = sorted({person for *_, person in shots}), {}
    for hand in "ab":
        known = [shots[hand, "reference", person][0] for person in people]
        asked = [path for person in people for path in shots[hand, "probe", person][:3]]
        scores[hand] = score_matrix(known, asked, trait=trait)
    genuine = np.eye(len(people), dtype=bool).repeat(3, axis=1)
    name, strangers = (
        f"both hands of {folder.name}",
        [np.nan_to_num(own[~genuine]) for own in scores.values()],
    )
    yield Figure(f"{name}: correlation", np.corrcoef(*strangers)[0, 1], "", at_most=fusion.ACROSS_SKINS)
    for label, own in {**scores, "fused": fusion.across_traits(scores, ["a", "b"])}.items():
        yield from _rates(f"{name}, {label}", np.nan_to_num(own), genuine)


def _rates(name: str, scores: np.ndarray, genuine: np.ndarray) -> Iterator[Figure]:
    name += f" ({genuine.sum()}, {(~genuine).sum()} pairs)"
    for score in 2, 3, 4:
        share = (scores[~genuine] >= score).mean() * 10**score
        most = 2 if "fused" in name else None
        yield Figure(f"{name}: false accepts at score {score}, of the promise", share, "times", at_most=most)
    for score in 4, 7:
        yield Figure(f"{name}: lost at score {score}", 100 * (scores[genuine] < score).mean(), "%")

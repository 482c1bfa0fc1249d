"""What Beukes's protocols add to the scores that they use, and how `score` and `evaluate` grow."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.harness import Figure
from thenar import evaluation
from thenar.inputs import datasets

GRID = ("k-one", "k-one-ideal", "k-six")
_PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
"""Run from a small process of its own, because a child's peak starts at its parent's."""


def run(data: Path) -> Iterator[Figure]:
    yield from beukes_grid(datasets.read(data / "vein-crops"))
    yield from growth(datasets.read(data / "palm-crops"))


def beukes_grid(entries: Sequence[datasets.Entry]) -> Iterator[Figure]:
    """The thesis's tables hold both distances, so the target is on their sum."""
    scoring = whole = 0.0
    for method in ("radon", "radon-dtw"):
        paths = [entry.path for entry in entries]
        evaluation.score_matrix(paths[:2], paths[:2], trait="vein-crop", method=method)
        start = time.perf_counter()
        made = evaluation.templates(paths, trait="vein-crop", method=method)
        evaluation.score_matrix(made, made, trait="vein-crop", method=method)
        scored = time.perf_counter()
        evaluation.evaluate(entries, trait="vein-crop", methods=[method], protocols=GRID)
        alone, with_grid = scored - start, time.perf_counter() - scored
        yield Figure(f"{method}: all scores of {len(entries)} images", alone, "s")
        yield Figure(f"{method}: those scores and Beukes's whole grid", with_grid, "s")
        scoring, whole = scoring + alone, whole + with_grid
    yield Figure("Beukes's whole grid against its scores alone", whole / scoring, "times", at_most=2)


def growth(entries: Sequence[datasets.Entry]) -> Iterator[Figure]:
    subjects = sorted({entry.subject for entry in entries})
    some = set(subjects[: round(len(subjects) / 10**0.5)])
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        for entry in entries:
            for folder in (small, large) if entry.subject in some else (large,):
                (folder / entry.subject).mkdir(parents=True, exist_ok=True)
                (folder / entry.subject / entry.path.name).symlink_to(entry.path.resolve())
        commands = {
            "score": [("score", folder, folder, "--out", f"{scratch}/out.csv") for folder in (small, large)],
            "evaluate": [("evaluate", folder) for folder in (small, large)],
        }
        for name, (few, many) in commands.items():
            _cost(few)  # Compiles.
            (short, light), (long, heavy) = _cost(few), _cost(many)
            yield Figure(f"{name}, all pairs of {len(entries):,} palms", long, "s")
            yield Figure(f"{name}, its peak memory", heavy, "MB")
            yield Figure(f"{name}, time for ten times the pairs", long / short, "times", at_most=11)
            yield Figure(f"{name}, memory for ten times the pairs", heavy / light, "times", at_most=1.5)


def _cost(arguments: Sequence[str | Path]) -> tuple[float, float]:
    """Seconds and peak megabytes of one command."""
    command = [Path(sys.executable).with_name("thenar"), *arguments, "--trait", "palm-crop"]
    start = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", _PEAK_MEMORY, *command]))
    return time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10)

"""The whole command `thenar score` on all pairs of `palm-crops`, beside release 0.2.0, on every core."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, released
from thenar.inputs import datasets
from thenar.runtime.workers import CORES


def run(data: Path) -> Iterator[Figure]:
    folder = data / "palm-crops"
    paths = datasets.find_images(folder)
    rates = []
    for name, variables in ("release 0.2.0", {"PYTHONPATH": str(released() / "src")}), ("today", {}):
        _score(paths[0].parent, variables)  # Compiles.
        rates.append(len(paths) ** 2 / _score(folder, variables) / CORES)
        yield Figure(f"{name}: pairs written for each core, of {len(paths):,} palms", rates[-1], "/s")
    yield Figure("as fast as release 0.2.0", rates[1] / rates[0], "times", at_least=2)


def _score(folder: Path, variables: dict[str, str]) -> float:
    """Seconds to score a folder against itself."""
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--trait", "palm-crop", "--out", f"{scratch}/scores.csv"]
        command = [sys.executable, "-m", "thenar", "score", str(folder), str(folder), *options]
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        return time.perf_counter() - start

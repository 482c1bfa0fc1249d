"""The first decision after installing, beside that of release 0.2.0."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import thenar
from benchmarks.harness import Figure, released
from thenar import synthetic

TRAITS = ("palm-crop", "finger")
"""One for each engine: lines and ridges."""


def run(data: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for trait in TRAITS:
            for shot in range(2):
                (folder / f"{shot}.png").write_bytes(synthetic.capture(trait, 1, shot).png())
            ours = _compiling(Path(thenar.__file__).parents[1], trait, folder)
            yield Figure(f"{trait}: compiling, for a first enrolment and decision", ours, "s")
            theirs = _compiling(released().resolve() / "src", trait, folder)
            yield Figure(f"{trait}: the same in 0.2.0", theirs, "s")
            yield Figure(f"{trait}: compiling, of 0.2.0's time", ours / theirs, "times", at_most=0.5)


def _compiling(source: Path, trait: str, folder: Path) -> float:
    """The processor time with an empty cache of kernels, less that with a full one. Compiling uses one core."""
    own = Path(tempfile.mkdtemp(dir=folder))
    variables = {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(own), "THENAR_KEY_FILE": str(own / "key")}

    def seconds(gallery: str, *lines: str) -> float:
        start = os.times().children_user
        for line in lines:
            words = [sys.executable, "-m", "thenar", *line.split(), "--gallery", own / gallery]
            subprocess.run(words, cwd=folder, env=os.environ | variables, check=True, capture_output=True)
        return os.times().children_user - start

    subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)  # As installing does.
    lines = f"enroll member 0.png --trait {trait}", "verify member 1.png"
    return seconds("first.db", *lines) - seconds("second.db", *lines)

"""What every benchmark shares: timing, error rates, turned copies, and a way to report."""

import io
import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.peers.timing import seconds as seconds
from thenar.evaluation.metrics import Curve, Errors, Pairs

RELEASED = "098d22a"
"""The commit of release 0.2.0, which some targets are set against."""


@dataclass(frozen=True)
class Figure:
    """One measurement. Its target, if it has one, is `at_least`, `at_most` or both."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        """A value that is not a number meets no target."""
        high_enough = self.at_least is None or self.value >= self.at_least
        low_enough = self.at_most is None or self.value <= self.at_most
        return not (high_enough and low_enough)

    def __str__(self) -> str:
        line = f"{self.name:<78} {self.value:>11,.{0 if self.value >= 1000 else 3}f} {self.unit:<6}"
        bounds = (">=", self.at_least), ("<=", self.at_most)
        target = " and ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        return f"{line} {target} {'MISSED' if self.missed else 'met'}" if target else line.rstrip()


def run_peer(name: str, packages: list[str], *arguments: object) -> Any:
    """What `peers/NAME.py` prints, run on one thread in an environment of its own."""
    here = Path(__file__).parent
    environment = here / f".venv-{name}"
    python = environment / "bin" / "python"
    if not (environment / ".installed").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        (environment / ".installed").touch()
    return _printed(python, name, arguments)


def run_released(name: str, *arguments: object) -> Any:
    """What `peers/NAME.py` prints, run with release 0.2.0 and its benchmarks in place of today's."""
    release = released()
    return _printed(sys.executable, name, arguments, PYTHONPATH=f"{release / 'src'}{os.pathsep}{release}")


def released() -> Path:
    """A folder with the source and the benchmarks of release 0.2.0."""
    here = Path(__file__).parent
    release = here / ".released"
    if not release.exists():
        archive = subprocess.check_output(["git", "archive", RELEASED, "src", "benchmarks"], cwd=here.parent)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(release, filter="data")
    return release


def _printed(python: str | Path, name: str, arguments: tuple[object, ...], **variables: str) -> Any:
    command = [python, "-W", "ignore", Path(__file__).parent / "peers" / f"{name}.py", *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | variables
    return json.loads(subprocess.check_output(command, env=environment))


def error_curve(scores: np.ndarray, same: np.ndarray) -> Curve:
    return Errors.measure(lambda: [Pairs(scores.ravel(), same.ravel())]).curve


def turned(pixels: np.ndarray, degrees: float) -> np.ndarray:
    """The whole image turned, its new corners filled with the usual shade of its border."""
    shade = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    if pixels.ndim == 3:
        picture, fill = Image.fromarray(pixels), tuple(shade.astype(int).tolist())
    else:
        picture, fill = Image.fromarray(pixels.astype(np.float32)), float(shade)
    result = np.asarray(picture.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=fill))
    return result.clip(pixels.min(), pixels.max()).astype(pixels.dtype)

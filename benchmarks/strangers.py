"""Strangers who might match for the wrong reason: real images, all spoilt alike or given as another trait."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy import SETS
from benchmarks.harness import Figure
from thenar import images, score_matrix, templates
from thenar.inputs import datasets
from thenar.methods.templates import Template

MOST_IMAGES = 140
LONGEST_SIDE = 900  # pixels; feet are shrunk to it


def _specks(height: int, width: int) -> np.ndarray:
    chance, layer = np.random.default_rng(0), np.zeros((height, width), np.float32)
    for speck in chance.integers(0, (width, height), (height * width // 300, 2)):
        cv2.circle(layer, speck.tolist(), int(chance.integers(3)), 1, -1)
    return 1 - 0.3 * cv2.GaussianBlur(layer, (0, 0), 0.8)


def _scratches(height: int, width: int) -> np.ndarray:
    chance, layer = np.random.default_rng(0), np.zeros((height, width), np.float32)
    for start in chance.integers(0, (width, height), (height * width // 1500, 2)):
        cv2.line(layer, start.tolist(), (start + chance.integers(-50, 50, 2)).tolist(), 1)
    return 1 - 0.3 * cv2.GaussianBlur(layer, (0, 0), 0.8)


def _sensor_pattern(height: int, width: int) -> np.ndarray:
    chance = np.random.default_rng(0)
    return 1 + 0.03 * chance.normal(size=(height, width)) + 0.02 * chance.normal(size=width)


def _blinds(height: int, width: int) -> np.ndarray:
    down, across = np.indices((height, width))
    return 1 + 0.15 * np.sin((down + 0.3 * across) * 40 / height)


def _mottled_light(height: int, width: int) -> np.ndarray:
    coarse = np.random.default_rng(0).normal(1, 0.04, (12, 12))
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def _half_covered(height: int, width: int) -> np.ndarray:
    down, across = np.indices((height, width))
    return np.where(down + 0.2 * across > 0.72 * height, 0.1, 1)


def _shaded(shade: Callable[[int, int], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda pixels: (pixels.T * shade(*pixels.shape[:2]).T).T


SPOILERS = {
    "dust": _shaded(_specks),
    "scratches": _shaded(_scratches),
    "sensor pattern": _shaded(_sensor_pattern),
    "striped light": _shaded(_blinds),
    "mottled light": _shaded(_mottled_light),
    "partly covered": _shaded(_half_covered),
    "overexposed": lambda pixels: np.minimum(pixels, np.quantile(pixels, 0.8)),
    "blurred": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), len(pixels) / 100),
}


def run(data: Path) -> Iterator[Figure]:
    traits = sorted({trait for trait, _ in SETS.values()})
    for name, (trait, _) in SETS.items():
        entries = datasets.read(data / name)
        entries = entries[:: 1 + len(entries) // MOST_IMAGES]
        subjects = np.array([entry.subject for entry in entries])
        shots = [_shrunk(images.load(entry.path).pixels) for entry in entries]
        for spoiler, spoil in SPOILERS.items():
            spoilt = [spoil(shot).clip(0, np.iinfo(shot.dtype).max).astype(shot.dtype) for shot in shots]
            yield from _accepted(f"{name}, {spoiler}", spoilt, subjects, trait)
        for other in [other for other in traits if other != trait]:
            yield from _accepted(f"{name} as {other}", shots, subjects, other)


def _shrunk(pixels: np.ndarray) -> np.ndarray:
    zoom = min(1, LONGEST_SIDE / max(pixels.shape))
    return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def _accepted(name: str, shots: list[np.ndarray], subjects: np.ndarray, trait: str) -> Iterator[Figure]:
    """Pairs with a refused image are left out, so that refusing most cannot hide what the rest do."""
    made = templates(shots, trait=trait)
    usable = np.flatnonzero([isinstance(template, Template) for template in made])
    strangers = np.triu(subjects[usable, None] != subjects[usable])
    if strangers.any():
        kept = [made[at] for at in usable]
        scores = score_matrix(kept, kept, trait=trait)[strangers]
        title = f"{name}: {len(usable)} of {len(shots)} usable, {len(scores)} pairs"
        yield Figure(f"{title}, FMR at score 2", 100 * (scores >= 2).mean(), "%")
        yield Figure(f"{title}, accepted at 4", (scores >= 4).sum(), "pairs")

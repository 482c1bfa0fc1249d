"""Copies of an image must be known as replays, and second placements of the same hand must not."""

import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.door import percent
from benchmarks.harness import Figure, turned
from thenar import images
from thenar.access.replays import views_of
from thenar.images import Sample
from thenar.inputs import datasets

PLACEMENTS = {
    "palm-crops": "palm-crop",
    "vein-crops": "vein-crop",
    "palm-crops-booth": "palm-crop",
    "fingers": "finger",
    "fingers-hard": "finger",
    "vein-hands": "vein",
    "vein-fists": "vein",
    "vein-palms": "vein",
    "hand-booth": "hand",
    "hand-phone": "hand",
    "hand-photos": "hand",
    "hand-close": "hand",
    "hand-scans": "hand",
    "foot-scans": "foot",
}


def run(data: Path, every: int = 1) -> Iterator[Figure]:
    """Each image is compared with all the earlier ones of its subject, and then a copy of it is."""
    rng, all_caught, all_mistaken = np.random.default_rng(0), [], []
    for name, trait in PLACEMENTS.items():
        subjects, caught, mistaken = defaultdict(list), [], []
        for entry in datasets.read(data / name):
            subjects[entry.subject].append(entry.path)
        for paths in list(subjects.values())[::every]:
            kept = []
            for sample in map(images.load, paths):
                views = views_of(sample, trait)
                mistaken += [any(view.copies_any(kept) for view in views)] if kept else []
                kept += [view.sketch for view in views]
                caught.append(any(view.copies_any(kept) for view in views_of(_copy(sample, rng), trait)))
        yield Figure(f"{name}: copies missed, of {len(caught)}", caught.count(False), "")
        yield Figure(f"{name}: second placements refused, of {len(mistaken)}", sum(mistaken), "")
        all_caught, all_mistaken = all_caught + caught, all_mistaken + mistaken
    yield Figure(f"copies refused, of {len(all_caught)}", percent(all_caught, True), "%", at_least=99)
    yield Figure(
        f"second placements refused, of {len(all_mistaken)}", percent(all_mistaken, True), "%", at_most=0.1
    )


def _copy(sample: Sample, rng: np.random.Generator) -> Sample:
    """Turned, rescaled, recompressed, or all three."""
    pixels, kind = sample.pixels, rng.integers(4)
    if kind in (0, 3):
        pixels = turned(pixels, rng.uniform(-10, 10))
    if kind in (1, 3):
        scale = rng.uniform(0.6, 1.4)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if kind < 2:
        return Sample(pixels)
    if pixels.dtype != np.uint8:  # JPEG holds 8 bits.
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / sample.white)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(60, 96)))
    return images.load(file.getvalue())

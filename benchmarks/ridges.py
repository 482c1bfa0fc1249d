"""The ridge cue beside NBIS: speed, and accuracy on fingers, degraded fingers and turned feet."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.harness import Figure, error_curve, seconds, turned
from thenar import images
from thenar.comparing.registry import get_method
from thenar.errors import UnusableImage
from thenar.evaluation.metrics import Curve
from thenar.images import Floats, Sample
from thenar.methods.base import Method, Scores
from thenar.methods.templates import Template

Chance = np.random.Generator
FINGERS_DPI = 500


def turned_at_random(grey: Floats, chance: Chance) -> Floats:
    return turned(grey, chance.uniform(0, 360))


def rescaled(grey: Floats, chance: Chance) -> Floats:
    zoom = chance.uniform(0.5, 0.8)
    return cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def cropped(grey: Floats, chance: Chance) -> Floats:
    """A sensor of 10 x 11 mm, somewhere near the middle of the print."""
    centre = np.argwhere(grey < 0.5).mean(axis=0)[::-1] + chance.uniform(-1, 1, 2) * (35, 60)
    return cv2.getRectSubPix(grey, (200, 220), centre.tolist())


def faint_and_noisy(grey: Floats, chance: Chance) -> Floats:
    return 0.5 + 0.12 * cv2.GaussianBlur(grey, (0, 0), 1.3) + chance.normal(0, 0.02, grey.shape)


COPIES: dict[str, Callable[[Floats, Chance], Floats]] = {
    "as captured": lambda grey, _: grey,
    "turned": turned_at_random,
    "inverted": lambda grey, _: 1 - grey,
    "rescaled": rescaled,
    "cropped": cropped,
    "faint and noisy": faint_and_noisy,
}


def run(data: Path, most: int | None = None) -> Iterator[Figure]:
    """`most` limits the images taken from each set."""
    cv2.setNumThreads(1)
    paths = sorted((data / "fingers").glob("*/*.png"))[:most]
    samples = [images.load(path) for path in paths]
    yield from _speed(samples[::6])
    yield from _fingers(samples, np.array([path.parent.name for path in paths]))
    yield from _balls(sorted((data / "foot-scans").glob("*/*.jpg"))[:most])


def _speed(samples: Sequence[Sample]) -> Iterator[Figure]:
    times = []
    for name in "ridges", "nbis":
        method = get_method("finger", name)
        templates = [method.extract(sample) for sample in samples]
        extraction = seconds(lambda m=method: [m.extract(sample) for sample in samples], 2) / len(samples)
        comparison = seconds(lambda m=method, t=templates: m.compare(t, t[::-1]), 2) / len(samples) ** 2
        times.append((extraction, comparison))
        yield Figure(f"{name}: extraction", 1000 * extraction, "ms")
        yield Figure(f"{name}: comparisons", 1 / comparison, "/s")
    yield Figure("extraction, as fast as NBIS", times[1][0] / times[0][0], "times", at_least=2)
    yield Figure("comparison, as fast as NBIS", times[1][1] / times[0][1], "times", at_least=80)


def _fingers(samples: Sequence[Sample], subjects: np.ndarray) -> Iterator[Figure]:
    """The first half of each finger's shots, as captured, against copies of the second half."""
    is_reference = np.arange(len(samples)) % 8 < 4
    same = np.equal.outer(subjects[is_reference], subjects[~is_reference])
    methods = get_method("finger", "nbis"), get_method("finger", "ridges")
    references = [[_template(m, samples[at]) for at in np.flatnonzero(is_reference)] for m in methods]
    for kind, copy in COPIES.items():
        chance = np.random.default_rng(0)
        probes = [_copied(samples[at], copy, chance) for at in np.flatnonzero(~is_reference)]
        theirs, ours = (
            _scores(method, known, [_template(method, probe) for probe in probes])
            for method, known in zip(methods, references, strict=True)
        )
        yield from _beside(f"fingers, {kind}", error_curve(ours, same), error_curve(theirs, same))
        for score in 2, 3:
            kept = (ours[~same] >= score).mean() * 10**score
            yield Figure(
                f"fingers, {kind}: FMR at score {score}, of the promise",
                kept,
                "times",
                at_least=0.25,
                at_most=2,
            )


def _balls(paths: Sequence[Path]) -> Iterator[Figure]:
    """Each foot on its own, against that side of every other scan, turned by any angle."""
    methods = get_method("foot", "nbis"), get_method("foot", "ridges")
    chance, found = np.random.default_rng(0), []
    for path in paths:
        scan, file = images.load(path), io.BytesIO()
        Image.fromarray(_as_sample(turned_at_random(scan.grey(), chance)).pixels).save(
            file, "JPEG", quality=95
        )
        views = scan, images.load(file.getvalue(), scan.dpi)
        found.append([[_template(method, view) for view in views] for method in methods])
    others = ~np.eye(len(paths), dtype=bool)
    same = np.equal.outer(*[np.array([path.parent.name for path in paths])] * 2)[others]
    curves = []
    for at, method in enumerate(methods):
        sides = [
            _scores(method, *([_foot(scan[at][view], side) for scan in found] for view in (0, 1)))[others]
            for side in ("left", "right")
        ]
        curves.append(error_curve(np.concatenate(sides), np.tile(same, 2)))
    yield from _beside("balls of turned feet", curves[1], curves[0])


def _copied(sample: Sample, copy: Callable[[Floats, Chance], Floats], chance: Chance) -> Sample:
    """With its true resolution, which NBIS needs."""
    grey = copy(sample.grey(), chance)
    zoom = len(grey) / len(sample.pixels) if copy is rescaled else 1
    return Sample(_as_sample(grey).pixels, FINGERS_DPI * zoom)


def _as_sample(grey: Floats) -> Sample:
    return Sample(np.rint(255 * grey.clip(0, 1)).astype(np.uint8))


def _template(method: Method, sample: Sample) -> Template | None:
    try:
        return method.extract(sample)
    except UnusableImage:
        return None


def _foot(template: Template | None, side: str) -> Template | None:
    arrays = {key: code for key, code in template.arrays.items() if key.startswith(side)} if template else {}
    return Template(arrays) if arrays else None


def _scores(
    method: Method, references: Sequence[Template | None], probes: Sequence[Template | None]
) -> Scores:
    """A pair with a refused image is a rejection."""
    rows, columns = ([at for at, template in enumerate(side) if template] for side in (references, probes))
    scores = np.full((len(references), len(probes)), -np.inf)
    scores[np.ix_(rows, columns)] = method.compare(
        [references[at] for at in rows], [probes[at] for at in columns]
    )
    return scores


def _beside(name: str, ours: Curve, theirs: Curve) -> Iterator[Figure]:
    yield Figure(f"{name}: EER of NBIS", 100 * theirs.eer, "%")
    yield Figure(f"{name}: EER", 100 * ours.eer, "%", at_most=50 * theirs.eer)
    lost = 100 * float(theirs.fnmr_at(1e-4))
    yield Figure(f"{name}: FNMR at FMR 0.01% of NBIS", lost, "%")
    yield Figure(f"{name}: FNMR at FMR 0.01%", 100 * float(ours.fnmr_at(1e-4)), "%", at_most=lost)

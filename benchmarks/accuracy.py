"""The default method on the real sets: error rates, honesty on people left out of the fit, and quality."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Figure, error_curve, turned
from thenar import images, score_matrix, templates
from thenar.anatomy.feet import find_feet
from thenar.comparing import batch
from thenar.inputs import datasets
from thenar.methods import fitting
from thenar.methods.default import Default
from thenar.methods.templates import Template
from thenar.scoring.decision import threshold


class Targets(NamedTuple):
    """In percent. `lost` is of genuine pairs at a score of 4."""

    eer: float | None = None
    lost: float | None = None
    lost_turned: float | None = None
    """If it differs."""
    lost_at_7: float | None = None


SETS = {
    "vein-crops": ("vein-crop", Targets(eer=0.6)),
    "palm-crops": ("palm-crop", Targets(eer=0.005)),
    "palm-crops-booth": ("palm-crop", Targets()),
    "fingers": ("finger", Targets(eer=0.205)),
    "fingers-hard": ("finger", Targets(eer=3, lost=6)),
    "vein-hands": ("vein", Targets(lost=0.5, lost_turned=1, lost_at_7=4)),
    "vein-palms": ("vein", Targets(lost=0.5)),
    "vein-fists": ("vein", Targets(eer=1, lost=5)),
    "hand-booth": ("hand", Targets(lost=0)),
    "hand-close": ("hand", Targets(lost=1.5)),
    "hand-webcam": ("hand", Targets(lost=1.5, lost_at_7=10)),
    "hand-phone": ("hand", Targets(lost=3)),
    "hand-scans": ("hand", Targets(eer=1, lost=1.7)),
    "hand-photos": ("hand", Targets(eer=3, lost=3)),
    "foot-scans": ("foot", Targets(eer=0, lost=0)),
}
WHOLE = ("vein", "hand", "foot")
LARGE = ("vein-crops", "palm-crops")
"""With enough people to calibrate on half of them."""


class Labelled:
    def __init__(self, folder: Path, trait: str) -> None:
        self.trait, self.entries = trait, datasets.read(folder)
        self.templates = templates([entry.path for entry in self.entries], trait=trait)
        self.subjects, self.people, roles = np.array([(e.subject, e.person, e.role) for e in self.entries]).T
        self.known, self.asked = np.flatnonzero(roles != "probe"), np.flatnonzero(roles != "reference")

    def pairs(
        self, known: np.ndarray, asked: np.ndarray, probes: list, method: object = "default"
    ) -> np.ndarray:
        """Scores, with a refusal as the lowest, and NaN for an image against itself."""
        sides = [self.templates[at] for at in known], [probes[at] for at in asked]
        scores = np.nan_to_num(score_matrix(*sides, trait=self.trait, method=method), nan=-np.inf)
        return np.where(known[:, None] == asked, np.nan, scores)

    def same(self, known: np.ndarray, asked: np.ndarray) -> np.ndarray:
        return self.subjects[known, None] == self.subjects[asked]


def run(data: Path) -> Iterator[Figure]:
    for name, (trait, target) in SETS.items():
        images_of = Labelled(data / name, trait)
        yield from _rates(name, images_of, images_of.templates, target)
        if name in LARGE:
            yield from _left_out(name, images_of)
            yield from _several_references(name, images_of)
        elif trait in WHOLE:
            turns = _extracted(trait, (images.load(entry.path) for entry in images_of.entries), turn=True)
            yield from _rates(
                f"{name}, turned", images_of, turns, target._replace(lost=target.lost_turned or target.lost)
            )
    yield from _single_feet(datasets.read(data / "foot-scans"))


def _extracted(trait: str, samples: Iterable[images.Sample], turn: bool) -> list:
    chance = np.random.default_rng(0)
    shown = (images.Sample(turned(s.pixels, chance.uniform(0, 360)), s.dpi) if turn else s for s in samples)
    return list(batch.extract_all(Default(trait), shown))


def _rates(name: str, of: Labelled, probes: list, target: Targets) -> Iterator[Figure]:
    scores, same = of.pairs(of.known, of.asked, probes), of.same(of.known, of.asked)
    real = ~np.isnan(scores)
    if not same.all():
        yield Figure(f"{name}: EER", 100 * error_curve(scores[real], same[real]).eer, "%", at_most=target.eer)
        for score in (2, 3, 4):
            share = (scores[~same] >= score).mean() * 10**score
            yield Figure(f"{name}: false accepts at score {score}, of the promise", share, "times", at_most=2)
    for score, most in (4, target.lost), (7, target.lost_at_7):
        yield Figure(
            f"{name}: lost at score {score}", 100 * (scores[same & real] < score).mean(), "%", at_most=most
        )
    lost = scores < 4
    quality = np.array([getattr(template, "quality", 0) for template in probes])
    good = np.argsort(np.argsort(quality, kind="stable")) >= 0.05 * len(quality)
    kept = same & real & good[of.known, None] & good[of.asked]
    yield Figure(f"{name}: lost at score 4, without the worst 5% by quality", 100 * lost[kept].mean(), "%")


def _left_out(name: str, of: Labelled) -> Iterator[Figure]:
    """Fit on every other person and measure on the rest, then swap."""
    halves = np.unique(of.people, return_inverse=True)[1] % 2
    method, strangers = Default(of.trait), []
    for half in (0, 1):
        fit = [at for at in np.flatnonzero(halves == half) if isinstance(of.templates[at], Template)]
        fitted = fitting.calibrated(method, [of.templates[at] for at in fit], of.subjects[fit])
        known, asked = (side[halves[side] != half] for side in (of.known, of.asked))
        strangers.append(of.pairs(known, asked, of.templates, fitted)[~of.same(known, asked)])
    scores = np.concatenate(strangers)
    for score, least, most in ((2, 0.25, 2), (3, 0.25, 2), (4, None, 3)):
        share = (scores >= score).mean() * 10**score
        yield Figure(
            f"{name}, people left out: FMR at score {score}, of the promise",
            share,
            "times",
            at_least=least,
            at_most=most,
        )


def _several_references(name: str, of: Labelled) -> Iterator[Figure]:
    """Each probe against all the references of each subject, at the default false accept rate."""
    scores, owners = of.pairs(of.known, of.asked, of.templates), of.subjects[of.known]
    names = np.unique(owners)
    accepted = np.array(
        [scores[owners == one].max(axis=0) >= threshold(1e-4, (owners == one).sum()) for one in names]
    )
    same = names[:, None] == of.subjects[of.asked]
    yield Figure(f"{name}, all references: FNMR at far 0.0001", 100 * (~accepted[same]).mean(), "%")
    yield Figure(f"{name}, all references: FMR at far 0.0001", 100 * accepted[~same].mean(), "%")


def _single_feet(entries: list[datasets.Entry]) -> Iterator[Figure]:
    """Each scan cut in two between the feet, so that each foot is found and matched on its own."""
    plain, turns = (_extracted("foot", _halves(entries), turn) for turn in (False, True))
    subjects = np.array([f"{entry.subject}/{half}" for entry in entries for half in (0, 1)])
    others = ~np.eye(len(subjects), dtype=bool)
    for name, probes in (("single feet", plain), ("single feet, turned", turns)):
        scores = np.nan_to_num(score_matrix(plain, probes, trait="foot"), nan=-np.inf)
        curve = error_curve(scores[others], (subjects[:, None] == subjects)[others])
        yield Figure(f"{name}: EER", 100 * curve.eer, "%", at_most=0.2)


def _halves(entries: list[datasets.Entry]) -> Iterator[images.Sample]:
    for entry in entries:
        sample = images.load(entry.path)
        left, right = sorted((foot.outline[:, 0] for foot in find_feet(sample)), key=np.mean)
        for half in np.split(sample.pixels, [round((left.max() + right.min()) / 2)], axis=1):
            yield images.load(half, sample.dpi)

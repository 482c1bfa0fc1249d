"""Show what a method saw in one image, and how it paired up two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from thenar.comparing.pages import BAD, Band
from thenar.errors import UnusableImage
from thenar.images import ImageLike, load
from thenar.methods import fitting
from thenar.methods.base import Analysis, Itemised, Method, Picture, as_reported, uncalibrated


@dataclass(frozen=True)
class Inspection:
    bands: list[Band]
    qualities: list[int]
    refusal: UnusableImage | None = None
    score: float | None = None
    shares: Mapping[str, float] = field(default_factory=dict)


def inspect(method: Method, images: Sequence[ImageLike], dpi: float | None = None) -> Inspection:
    """Follow one image, or a reference and a probe, through the method as far as they get."""
    bands, refusals = [], []
    passed: list[Analysis] = []
    for role, image in zip(("Reference", "Probe") if len(images) > 1 else ("Image",), images, strict=False):
        pictures: list[Picture] = []
        try:
            sample = load(image, dpi)
            analysis = method.analyse(sample)
            try:
                pictures.extend(analysis.pictures())  # keeps those yielded before a refusal
            finally:
                pictures = pictures or [("As captured", np.rint(255 * sample.grey()).astype(np.uint8))]
            template = analysis.template
        except UnusableImage as refusal:
            refusals.append(refusal)
            bands.append(Band(f"{role}: refused ({refusal.code})", refusal.message, pictures, colour=BAD))
        else:
            passed.append(analysis)
            bands.append(Band(f"{role}: quality {template.quality}", ", ".join(template.notes), pictures))
    qualities = [analysis.template.quality for analysis in passed]
    if len(passed) < 2:
        return Inspection(bands, qualities, next(iter(refusals), None))

    if fitting.lacks_model(method):
        raise uncalibrated(method)
    reference, probe = passed
    enrolled, presented = reference.template, probe.template
    scores = method.compare([enrolled], [presented])
    score = float(as_reported(method, scores)[0, 0])
    items = (
        method.shares(enrolled, presented) if isinstance(method, Itemised) else {method.name: scores[0, 0]}
    )
    shares = {cue: float(share) for cue, share in items.items()}
    remark = f"Method {method.name}, trait {method.trait}. Higher is more alike."
    if score != scores[0, 0]:
        remark += " The bars are on the method's own scale."
    bands.append(Band(f"Score {score:.2f}", remark, list(reference.paired_with(probe)), shares))
    return Inspection(bands, qualities, None, score, shares)

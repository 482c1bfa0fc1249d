"""Which of the images handed in for a subject are worth keeping. Needs no database."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from thenar import batch, images
from thenar.errors import ThenarError, UnusableImage, UsageError
from thenar.gallery import packing
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.scoring import decision

MIN_QUALITY = 25
"""A poor probe costs one retry; a poor reference costs one at every visit."""
MAX_IMAGES = 100
_SAME_SITTING_FAR = 1e-3
"""Images handed in together are said to be of one hand, so less evidence will do than at a door."""


@dataclass(frozen=True)
class Offer:
    """One usable image. `label` is its path, or its place in the list."""

    label: str
    digest: str
    packed: bytes
    template: Template
    witness: Template
    """Made by the method that judges quality and likeness."""


@dataclass
class Application:
    """One subject's images, sorted by what can be done with them. `repeats` are enrolled already."""

    name: str
    offers: list[Offer] = field(default_factory=list)
    unusable: list[tuple[str, ThenarError]] = field(default_factory=list)
    poor: list[tuple[str, ThenarError]] = field(default_factory=list)
    repeats: int = 0


def prepare(
    method: Method, judge: Method, dpi: float | None, task: tuple[str, Sequence[images.ImageLike], set[str]]
) -> Application:
    """The slow part of an enrolment, for a name, its images and the digests of those that it has."""
    name, sources, known = task
    application = Application(name)
    for place, source in enumerate(sources, 1):
        label = os.fspath(source) if isinstance(source, str | os.PathLike) else f"image {place}"
        try:
            if place > MAX_IMAGES:
                raise UsageError("too_many_images", f"An enrolment takes at most {MAX_IMAGES} images.")
            sample = batch.load(source, dpi)
            digest = packing.digest(sample, name)
            if digest in known:
                application.repeats += 1
            elif all(digest != offer.digest for offer in application.offers):
                witness = judge.extract(sample)
                if witness.quality < MIN_QUALITY:
                    application.poor.append((label, _poor(witness.quality)))
                    continue
                template = witness if method.name == judge.name else method.extract(sample)
                application.offers.append(Offer(label, digest, packing.pack(sample), template, witness))
        except ThenarError as error:
            # A copy, because the traceback would keep the decoded pixels alive.
            application.unusable.append((label, type(error)(error.code, error.message)))
    return application


def ranked(judge: Method, offers: list[Offer]) -> tuple[list[Offer], list[Offer]]:
    """The offers that show the same hand as the most representative one, that one first; and the rest."""
    if len(offers) == 1:
        return offers, []
    witnesses = [offer.witness for offer in offers]
    scores = judge.rated(judge.compare(witnesses, witnesses))
    np.fill_diagonal(scores, 0)
    scores = (scores + scores.T) / 2
    alike = scores >= decision.threshold(_SAME_SITTING_FAR, len(offers) - 1)
    order = np.lexsort(([-each.quality for each in witnesses], -scores.sum(axis=1), -alike.sum(axis=1)))
    together = np.arange(len(offers)) == order[0]
    for _ in offers:
        together |= alike[together].any(axis=0)
    return [offers[i] for i in order if together[i]], [offers[i] for i in order if not together[i]]


def matching(judge: Method, offers: list[Offer], enrolled: list[Template]) -> tuple[list[Offer], list[Offer]]:
    """The offers that would be accepted as this subject, the most alike first; and the rest."""
    if not enrolled:
        return [], offers
    best = judge.rated(judge.compare(enrolled, [offer.witness for offer in offers])).max(axis=0)
    accepted = best >= decision.threshold(decision.DEFAULT_FAR, len(enrolled))
    order = np.argsort(-best, kind="stable")
    return [offers[i] for i in order if accepted[i]], [offers[i] for i in order if not accepted[i]]


def _poor(quality: int) -> UnusableImage:
    return UnusableImage(
        "low_quality",
        f"The image is too poor to enrol: its quality is {quality} of 100, and {MIN_QUALITY} is needed. "
        "Take it again, sharp and evenly lit.",
    )

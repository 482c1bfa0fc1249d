"""Which of the images handed in for a subject are worth keeping. Needs no database."""

import copy
import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from thenar import images
from thenar.comparing import batch, registry
from thenar.errors import ThenarError, UnusableImage, UsageError
from thenar.members import packing
from thenar.methods.base import Method
from thenar.methods.templates import SEVERAL_HANDS, Template
from thenar.runtime import workers
from thenar.scoring import decision

MIN_QUALITY = 25
"""A poor probe costs one retry; a poor reference costs one at every visit."""
MAX_IMAGES = 100
_SAME_SITTING_FAR = 1e-3
"""Images handed in together are said to be of one hand, so less evidence will do than at a door."""


@dataclass(frozen=True)
class Usable:
    """An image that could be enrolled. `label` is its path, or its place in the list."""

    label: str
    digest: str
    packed: bytes
    template: Template
    default_template: Template
    """The default method judges quality and likeness, whichever method decides at the door."""


@dataclass
class Submission:
    """One subject's images, sorted by what can be done with them. `repeats` are enrolled already."""

    name: str
    usable: list[Usable] = field(default_factory=list)
    unusable: list[tuple[str, ThenarError]] = field(default_factory=list)
    poor: list[tuple[str, ThenarError]] = field(default_factory=list)
    repeats: int = 0


def prepare(
    method: Method, judge: Method, dpi: float | None, task: tuple[str, Sequence[images.ImageLike], set[str]]
) -> Submission:
    """The slow part of an enrolment, for a name, its images and the digests of those that it has."""
    name, sources, known = task
    submission = Submission(name)
    for place, source in enumerate(sources, 1):
        label = os.fspath(source) if isinstance(source, str | os.PathLike) else f"image {place}"
        try:
            if place > MAX_IMAGES:
                raise UsageError("too_many_images", f"An enrolment takes at most {MAX_IMAGES} images.")
            sample, original = images.load_with_original(batch.delivered(source), dpi)
            # The digest and the packing of a large scan take another core while its template is made.
            digest = workers.start(functools.partial(packing.digest, sample), name)
            if known and digest.result() in known:
                submission.repeats += 1
            elif all(digest.result() != image.digest for image in submission.usable):
                packed = workers.start(functools.partial(packing.pack, sample), original)
                judged = judge.extract(sample)
                check_one_hand(judged)
                if poor := too_poor(judged):
                    submission.poor.append((label, poor))
                    continue
                template = judged if method.name == judge.name else method.extract(sample)
                submission.usable.append(Usable(label, digest.result(), packed.result(), template, judged))
        except ThenarError as error:
            # A copy, because the traceback would keep the decoded pixels alive.
            submission.unusable.append((label, copy.copy(error)))
    return submission


def ranked(judge: Method, usable: list[Usable]) -> tuple[list[Usable], list[Usable]]:
    """The images that show the same hand as the most representative one, that one first; and the rest."""
    if len(usable) == 1:
        return usable, []
    templates = [image.default_template for image in usable]
    scores = judge.rated(judge.compare(templates, templates))
    np.fill_diagonal(scores, 0)
    scores = (scores + scores.T) / 2
    alike = scores >= decision.threshold(_SAME_SITTING_FAR, len(usable) - 1)
    order = np.lexsort(([-each.quality for each in templates], -scores.sum(axis=1), -alike.sum(axis=1)))
    together = np.arange(len(usable)) == order[0]
    for _ in usable:
        together |= alike[together].any(axis=0)
    return [usable[i] for i in order if together[i]], [usable[i] for i in order if not together[i]]


def matching(
    judge: Method, usable: list[Usable], enrolled: list[Template]
) -> tuple[list[Usable], list[Usable]]:
    """The images that would be accepted as this subject, the most alike first; and the rest."""
    if not enrolled:
        return [], usable
    best = judge.rated(judge.compare(enrolled, [image.default_template for image in usable])).max(axis=0)
    accepted = best >= decision.threshold(decision.DEFAULT_FAR, len(enrolled))
    order = np.argsort(-best, kind="stable")
    return [usable[i] for i in order if accepted[i]], [usable[i] for i in order if not accepted[i]]


def least_useful(judge: Method, enrolled: dict[int, Template], new: list[Usable], count: int) -> list[int]:
    """Up to `count` samples whose loss matters least: each time, the poorer of the two that are most alike.

    One that matches no other is never chosen, so a further hand keeps a reference.
    """
    numbers, templates = list(enrolled), [*enrolled.values(), *(image.default_template for image in new)]
    scores = judge.rated(judge.compare(templates, templates))
    np.fill_diagonal(scores, 0)
    chosen: list[int] = []
    while len(chosen) < count and scores[: len(numbers)].max() >= decision.threshold(decision.DEFAULT_FAR):
        pair = divmod(int(scores[: len(numbers)].argmax()), len(templates))
        poorer = min((each for each in pair if each < len(numbers)), key=lambda each: templates[each].quality)
        scores[poorer] = scores[:, poorer] = 0
        chosen.append(numbers[poorer])
    return chosen


def judge_for(method: Method) -> Method:
    """Published methods measure no quality, and miss too many true matches to police an enrolment."""
    return method if method.name == registry.DEFAULT else registry.get_method(method.trait)


def check_one_hand(judged: Template) -> None:
    if SEVERAL_HANDS in judged.notes:
        raise UnusableImage(
            "several_hands", "The image shows more than one hand. Enrol from one that shows only one."
        )


def too_poor(judged: Template) -> UnusableImage | None:
    if (quality := judged.quality) >= MIN_QUALITY:
        return None
    return UnusableImage(
        "low_quality",
        f"The image is too poor to enrol: its quality is {quality} of 100, and {MIN_QUALITY} is needed. "
        "Take it again: sharp, evenly lit and in plain view.",
    )

"""The first stage: which methods apply, and whether the images can be used at all."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from thenar import images
from thenar.access.answers import Refused
from thenar.access.requests import Request
from thenar.errors import UnusableImage, UsageError
from thenar.members import packing, references, subjects, traits
from thenar.members.methods import Methods, made_by
from thenar.methods import skins
from thenar.methods.base import Analysis, Method
from thenar.methods.templates import Template
from thenar.storage.transaction import Transaction


@dataclass(frozen=True)
class Probes:
    """The usable attempts, by trait. `digests` are of all that could be read, if the request may be repeated."""

    analyses: dict[str, list[Analysis]]
    digests: list[str]
    refused: list[Refused]
    marks: skins.Marks
    """Only if several traits were shown."""

    @property
    def traits(self) -> list[str]:
        return list(self.analyses)

    def templates(self, trait: str) -> list[Template]:
        return [analysis.template for analysis in self.analyses[trait]]


def methods_for(transaction: Transaction, methods: Methods, request: Request) -> dict[str, Method]:
    """By trait, for those that can count. Empty if the gallery has never held anyone and no trait is named.

    Only a trusted caller may learn who is enrolled, so for others nothing here depends on the claim.
    """
    held, holder = traits.held(transaction), "The gallery holds"
    if request.claim and request.caller.trusted:
        subjects.require(transaction, request.claim)
        own = {row["trait"] for row in references.of_subject(transaction, request.claim)}
        if not own:
            raise subjects.without_samples(transaction, request.claim)
        held = [trait for trait in held if trait in own] or sorted(own)
        holder = f"{request.claim!r} is enrolled with"
    asked = {trait: methods.get(transaction, trait) for trait in request.traits or held[:1]}
    if not held or (request.claim and not request.caller.trusted):
        return asked
    if asked.keys().isdisjoint(held):
        raise UsageError("wrong_trait", f"{holder} {', '.join(held)}, not {' or '.join(asked)}.")
    return {trait: method for trait, method in asked.items() if trait in held}


def screen(methods: Mapping[str, Method], request: Request) -> Probes:
    """Refuses if no attempt is usable."""
    analyses: dict[str, list[Analysis]] = {}
    digests, refusals = list[str](), list[tuple[str, UnusableImage]]()
    for named, attempt in request.labelled:
        trait = named or next(iter(methods), "")
        try:
            sample = attempt.sample if isinstance(attempt, Analysis) else images.load(attempt, request.dpi)
            if request.idempotency_key is not None:
                digests.append(packing.digest(sample, request.idempotency_key))
            if (method := methods.get(trait)) is None:
                continue
            analysed = isinstance(attempt, Analysis) and _extract_alike(attempt.method, method)
            analysis = cast(Analysis, attempt) if analysed else method.analyse(sample)
            if isinstance(analysis.outcome, UnusableImage):
                refusals.append((trait, copy.copy(analysis.outcome)))
            else:
                analyses.setdefault(trait, []).append(analysis)
        except UnusableImage as refusal:
            refusals.append((trait, copy.copy(refusal)))  # The traceback would keep the pixels alive.
    if not analyses and (methods or len(refusals) == len(request.attempts)):
        trait, last = [each for each in refusals if each[0] in methods or not methods][-1]
        raise last.about(trait) if request.several else last
    lost = {trait: refusal for trait, refusal in refusals if trait in methods and trait not in analyses}
    refused = [Refused(trait, refusal.code, refusal.message) for trait, refusal in lost.items()]
    return Probes(analyses, digests, refused, _marks(analyses) if request.several else {})


def _extract_alike(one: Method, other: Method) -> bool:
    """A model does not enter into a template."""
    return (one.trait, made_by(one)) == (other.trait, made_by(other))


def _marks(analyses: Mapping[str, list[Analysis]]) -> skins.Marks:
    return skins.marks(
        {trait: [skins.Glance.at(each.sample, trait) for each in own] for trait, own in analyses.items()}
    )

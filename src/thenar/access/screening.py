"""The first stage: which method applies, and whether the images can be used at all."""

import copy
from dataclasses import dataclass
from typing import cast

from thenar import images
from thenar.access.requests import Request
from thenar.errors import UnusableImage, UsageError
from thenar.members import packing, references, subjects, traits
from thenar.members.methods import Methods
from thenar.methods.base import Analysis, Method
from thenar.methods.templates import Template
from thenar.storage.transaction import Transaction


@dataclass(frozen=True)
class Probes:
    """The usable attempts. `digests` are of all that could be read, if the request may be repeated."""

    analyses: list[Analysis]
    digests: list[str]

    @property
    def templates(self) -> list[Template]:
        return [analysis.template for analysis in self.analyses]


def method_for(transaction: Transaction, methods: Methods, request: Request) -> Method | None:
    """None if the gallery has never held anyone, so that there is no telling the trait.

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
    trait = next(iter(held), None) if request.trait is None else request.trait
    if trait is None:
        return None
    method = methods.get(transaction, trait)
    if held and trait not in held and (request.caller.trusted or not request.claim):
        raise UsageError("wrong_trait", f"{holder} {', '.join(held)}, not {trait}.")
    return method


def screen(method: Method | None, request: Request) -> Probes:
    """Refuses if no attempt is usable."""
    probes, refusals = Probes([], []), []
    for attempt in request.attempts:
        try:
            sample = attempt.sample if isinstance(attempt, Analysis) else images.load(attempt, request.dpi)
            if request.idempotency_key is not None:
                probes.digests.append(packing.digest(sample, request.idempotency_key))
            if method is None:
                continue
            analysed = isinstance(attempt, Analysis) and attempt.method is method
            analysis = cast(Analysis, attempt) if analysed else method.analyse(sample)
            if isinstance(analysis.outcome, UnusableImage):
                refusals.append(copy.copy(analysis.outcome))
            else:
                probes.analyses.append(analysis)
        except UnusableImage as refusal:
            refusals.append(copy.copy(refusal))  # The traceback would keep the pixels alive.
    if len(refusals) == len(request.attempts):
        raise refusals[-1]
    return probes

"""The routes that any key may call. A terminal's key may be stolen with it, so they give little away."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header, Request

from thenar import images
from thenar.gallery import Identification, Verification
from thenar.server import forms, preview
from thenar.server.gate import TerminalRoute, ThisVisit, Visit
from thenar.server.messages import PROBLEMS, Decided, IdentifyForm, Me, Preview, PreviewForm, VerifyForm
from thenar.server.refusals import GALLERY_RETRY_SECONDS, Refusal

router = APIRouter(prefix="/v1", tags=["terminal"], route_class=TerminalRoute, responses=PROBLEMS)

IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat with the same value is logged only once."),
]


@router.post("/verify", response_model_exclude_unset=True, openapi_extra=forms.described(VerifyForm))
async def verify(visit: ThisVisit, request: Request, idempotency_key: IdempotencyKey = None) -> Decided:
    """Whether any of the images, each one attempt, shows this subject."""
    form = await forms.read(request, VerifyForm)
    service, far = visit.service, _far(visit, form.far)
    decision = await service.match(
        form.image,
        lambda: service.gallery.verify(
            form.subject,
            form.image,
            trait=form.trait,
            far=far,
            dpi=form.dpi,
            terminal=visit.actor,
            idempotency_key=idempotency_key,
        ),
    )
    return await _answer(visit, "verify", decision)


@router.post("/identify", response_model_exclude_unset=True, openapi_extra=forms.described(IdentifyForm))
async def identify(visit: ThisVisit, request: Request, idempotency_key: IdempotencyKey = None) -> Decided:
    """Who the image shows, if anyone."""
    form = await forms.read(request, IdentifyForm)
    service, far = visit.service, _far(visit, form.far)
    decision = await service.match(
        form.image,
        lambda: service.gallery.identify(
            form.image[0],
            trait=form.trait,
            far=far,
            top=form.top,
            dpi=form.dpi,
            terminal=visit.actor,
            idempotency_key=idempotency_key,
        ),
    )
    return await _answer(visit, "identify", decision)


@router.post("/preview", openapi_extra=forms.described(PreviewForm))
async def examine(visit: ThisVisit, request: Request) -> Preview:
    """An image's outline and quality, or what to correct. Nothing is matched, logged or counted."""
    form = await forms.read(request, PreviewForm)
    service = visit.service

    def work() -> Preview:
        sample = images.load(form.image[0], form.dpi)
        return preview.examine(service.gallery.method(form.trait), sample, form.enrolling)

    return await service.match(form.image, work)


@router.get("/me")
async def me(visit: ThisVisit) -> Me:
    """The caller's own key."""
    traits = await visit.service.ask(visit.service.gallery.traits)
    return Me(name=visit.key.name, role=visit.key.role, traits=traits)


def _far(visit: Visit, asked: float | None) -> float:
    loosest = visit.service.far
    if asked is not None and asked > loosest and not visit.has("operator"):
        raise Refusal(403, "forbidden", f"A terminal cannot loosen the false accept rate past {loosest:g}.")
    return asked or loosest


async def _answer(visit: Visit, action: str, decision: Verification | Identification) -> Decided:
    fault = decision.fault if isinstance(decision, Verification) else None
    if not decision.replayed:
        outcome = fault.code if fault else decision.reason or "accepted"
        visit.service.metrics.decisions.labels(action, outcome).inc()
    # A terminal would learn from it that the name is enrolled.
    if fault and visit.has("operator"):
        raise Refusal(503, fault.code, fault.message, GALLERY_RETRY_SECONDS)
    reply = Decided(
        accepted=decision.accepted,
        reason=decision.reason,
        subject=decision.subject,
        retry_after=decision.retry_after,
        replayed=decision.replayed,
        door=await _open_door(visit, action, decision),
    )
    # Scores would let someone alter an image step by step until it matched, and the threshold
    # tells how many references a name has.
    if visit.has("operator"):
        reply.threshold, reply.extrapolated = decision.threshold, decision.extrapolated
        if isinstance(decision, Verification):
            reply.score = decision.score
        else:
            reply.candidates = decision.candidates
    return reply


async def _open_door(
    visit: Visit, action: str, decision: Verification | Identification
) -> Literal["opened", "failed"] | None:
    webhook, key = visit.service.webhook, visit.key
    if webhook is None or not decision.accepted or decision.replayed:
        return None
    facts = {"action": action, "subject": decision.subject, "key_id": key.id, "key_name": key.name}
    outcome: Literal["opened", "failed"] = "opened" if await webhook.call(facts) else "failed"
    visit.service.metrics.webhooks.labels(outcome).inc()
    return outcome

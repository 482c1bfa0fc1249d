"""The routes that any key may call. A terminal's key may be stolen with it, so they give little away."""

import logging
import time
from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Request

from thenar import images
from thenar.access import answers, requests
from thenar.access.cameras import NO_TROUBLE, Trouble
from thenar.access.deadlines import Deadline
from thenar.access.tracking import Glimpse
from thenar.door import camera, local
from thenar.door.loop import Loop
from thenar.door.running import REPORT_SECONDS
from thenar.door.visits import Answer
from thenar.errors import GalleryError
from thenar.gallery import Decision
from thenar.images import ImageLike
from thenar.methods.base import Analysis
from thenar.server import forms, preview
from thenar.server.gate import Call, TerminalRoute, ThisCall
from thenar.server.messages import (
    PROBLEMS,
    Decided,
    Heard,
    Heartbeat,
    IdentifyForm,
    Me,
    Preview,
    PreviewForm,
    VerifyForm,
    VisitForm,
    Watched,
    WatchForm,
)
from thenar.server.refusals import GALLERY_RETRY_SECONDS, Refusal

router = APIRouter(prefix="/v1", tags=["terminal"], route_class=TerminalRoute, responses=PROBLEMS)

IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="A repeat with the same value, within a minute, is logged only once.",
    ),
]

_COMMIT_SECONDS = 1.0
"""How far past its deadline an accept may still open the door: recording it takes a moment."""

_log = logging.getLogger(__name__)


@router.post("/verify", response_model_exclude_unset=True, openapi_extra=forms.described(VerifyForm))
async def verify(call: ThisCall, request: Request, idempotency_key: IdempotencyKey = None) -> Decided:
    """Whether any of the images, each one attempt, shows this subject. Several traits are fused."""
    form = await forms.read(request, VerifyForm)
    return await _decide(call, form, idempotency_key, form.image)


@router.post("/identify", response_model_exclude_unset=True, openapi_extra=forms.described(IdentifyForm))
async def identify(call: ThisCall, request: Request, idempotency_key: IdempotencyKey = None) -> Decided:
    """Who the image shows, if anyone. Several traits are fused."""
    form = await forms.read(request, IdentifyForm)
    return await _decide(call, form, idempotency_key, form.image)


@router.post("/visit", response_model_exclude_unset=True, openapi_extra=forms.described(VisitForm))
async def visit(call: ThisCall, request: Request, idempotency_key: IdempotencyKey = None) -> Decided:
    """Who a few frames from a camera door show. An open hand must move between them."""
    form = await forms.read(request, VisitForm)
    if len(form.image) % 2:
        raise Refusal(
            400, "bad_request", "Send each frame with the one that followed it: two or four images."
        )
    half = len(form.image) // 2
    return await _decide(call, form, idempotency_key, form.image[:half], form.image[half:])


@router.post("/watch", response_model_exclude_unset=True, openapi_extra=forms.described(WatchForm))
async def watch(call: ThisCall, request: Request) -> Watched:
    """The next frame of a camera door whose loop runs here. Send one as soon as the last is answered."""
    form, service = await forms.read(request, WatchForm), call.service
    async with service.screens.taken(call.key.id, form.screen) as screen:
        now = time.monotonic()
        stale = screen.reported is None or now - screen.reported > REPORT_SECONDS
        if screen.loop is None or stale or form.trait not in (None, screen.loop.trait):
            trait, screen.reported = await _report(call, form.trait), now
            if screen.loop is None or screen.loop.trait != trait:
                screen.loop = Loop(trait)
        loop = screen.loop
        film = await service.match(
            form.image, lambda: loop.see(camera.sample_of(images.load(form.image[0]).pixels), now)
        )
        if film:
            asked = VisitForm.model_construct(image=[], trait=loop.trait, lingering=film.lingering)
            told = await _decide(call, asked, film.key, film.attempts, film.followers)
            loop.hear(film, Answer(told.accepted, told.reason, told.subject, replayed=told.replayed))
            screen.decided = told
        decision = screen.decided if loop.answer else None
        return Watched(prompt=loop.prompt.code, message=loop.prompt.message, decision=decision)


@router.post("/heartbeat")
async def heartbeat(call: ThisCall, asked: Heartbeat) -> Heard:
    """Say that this is a camera door and how it is, and learn its trait. Its open hands must move from now on."""
    return Heard(trait=await _report(call, asked.trait, Trouble(asked.faults, asked.unopened)))


@router.post("/preview", openapi_extra=forms.described(PreviewForm))
async def examine(call: ThisCall, request: Request) -> Preview:
    """An image's outline and quality, or what to correct. Nothing is matched, logged or counted."""
    form = await forms.read(request, PreviewForm)
    service = call.service

    def work() -> Preview:
        sample = images.load(form.image[0], form.dpi)
        return preview.examine(
            service.gallery.method(service.gallery.doors.trait(call.key.door, form.trait)),
            sample,
            form.enrolling,
        )

    return await service.match(form.image, work)


@router.get("/me")
async def me(call: ThisCall) -> Me:
    """The caller's own key."""
    gallery = call.service.gallery

    def describe() -> Me:
        traits = [own] if (own := gallery.doors.trait(call.key.door)) else gallery.traits()
        factors = {trait: gallery.self_check(trait).factor for trait in traits if call.caller.has("operator")}
        raised = {trait: factor for trait, factor in factors.items() if factor > 1}
        return Me(
            name=call.key.name,
            role=call.key.role,
            traits=traits,
            door=call.key.door,
            zone=gallery.zone().key,
            raised=raised,
        )

    return await call.service.read(describe)


async def _decide(
    call: Call,
    form: VerifyForm | IdentifyForm | VisitForm,
    idempotency_key: str | None,
    attempts: Sequence[ImageLike | Analysis],
    followers: Sequence[ImageLike | Glimpse] | None = None,
) -> Decided:
    """The form holds only the images that are yet to be decoded."""
    service = call.service
    request = requests.Request(
        call.caller,
        attempts,
        claim=form.subject if isinstance(form, VerifyForm) else None,
        trait=form.trait,
        far=_far(call, form.far),
        dpi=form.dpi,
        top=form.top if isinstance(form, IdentifyForm) else 1,
        idempotency_key=idempotency_key,
        shown=call.began,
        deadline=Deadline(service.decision_seconds),
        followers=followers,
        lingering=form.lingering if isinstance(form, VisitForm) else None,
    )
    return await _answer(
        call, request, await service.match(form.image, lambda: service.gallery.decide(request))
    )


async def _report(call: Call, trait: str | None, trouble: Trouble = NO_TROUBLE) -> str:
    gallery = call.service.gallery
    return await call.service.change(lambda: local.report(gallery, call.caller, trait, trouble))


def _far(call: Call, asked: float | None) -> float:
    loosest = call.service.far
    if asked is not None and asked > loosest and not call.caller.has("operator"):
        raise Refusal(403, "forbidden", f"A terminal cannot loosen the false accept rate past {loosest:g}.")
    return asked or loosest


async def _answer(call: Call, request: requests.Request, decision: Decision) -> Decided:
    fault = decision.fault
    if not decision.replayed:
        call.service.metrics.decisions.labels(
            request.action, answers.outcome(decision.reason, fault), call.door
        ).inc()
    # A terminal would learn from it that the name is enrolled.
    if fault and call.caller.has("operator"):
        raise Refusal(503, fault.code, fault.message, GALLERY_RETRY_SECONDS)
    reply = Decided(
        accepted=decision.accepted,
        reason=decision.reason,
        subject=decision.subject,
        retry_after=decision.retry_after,
        replayed=decision.replayed,
        door=await _open_door(call, request, decision),
    )
    if decision.card:
        reply.card = decision.card
    if decision.refused:
        reply.refused = decision.refused
    # Scores would let someone alter an image step by step until it matched, and the threshold
    # tells how many references a name has.
    if call.caller.has("operator"):
        reply.threshold, reply.extrapolated = decision.threshold, decision.extrapolated
        reply.detail = decision.detail
        if request.several:
            reply.scores = decision.scores
        if request.claim:
            reply.score = decision.score
        else:
            reply.candidates = decision.candidates
    return reply


async def _open_door(
    call: Call, request: requests.Request, decision: Decision
) -> Literal["opened", "failed"] | None:
    service, key = call.service, call.key
    if decision.door_failed:
        return "failed"
    if service.webhook is None or not decision.accepted or decision.replayed:
        return None
    facts = {"time": int(request.shown), "action": request.action, "subject": decision.subject}
    facts |= {name: value for name, value in {"door": key.door, "card": decision.card}.items() if value}
    in_time = request.deadline is None or request.deadline.seconds_left > -_COMMIT_SECONDS
    if in_time and await service.webhook.call({**facts, "key_id": key.id, "key_name": key.name}):
        service.metrics.webhooks.labels("opened", call.door).inc()
        return "opened"
    service.metrics.webhooks.labels("failed", call.door).inc()
    try:
        await service.change(lambda: service.gallery.note_door_failure(request, decision))
    except (GalleryError, Refusal) as error:  # The person at the door must be told all the same.
        _log.error("A door failed to open, and that could not be logged. %s", error)
    return "failed"

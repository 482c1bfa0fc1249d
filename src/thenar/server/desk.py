"""The routes of the front desk: subjects and the log."""

import hashlib
import itertools
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from thenar.gallery import Subject, csv_lines
from thenar.server import forms
from thenar.server.gate import OperatorRoute, ThisCall
from thenar.server.messages import (
    PROBLEMS,
    Counts,
    EnrolForm,
    Enrolled,
    Events,
    Expired,
    LogPageQuery,
    LogQuery,
    Removed,
    SubjectChange,
    SubjectQuery,
    Subjects,
)
from thenar.server.refusals import Refusal

_CSV_LINES_AT_ONCE = 1000

router = APIRouter(tags=["operator"], route_class=OperatorRoute, responses=PROBLEMS)


@router.post("/v1/enroll", openapi_extra=forms.described(EnrolForm))
async def enroll(call: ThisCall, request: Request) -> Enrolled:
    """Enrol a new subject, or add images to one."""
    form = await forms.read(request, EnrolForm)
    service = call.service
    enrolment = await service.match(
        form.image,
        lambda: service.gallery.enroll(
            form.subject,
            form.image,
            actor=call.caller.actor,
            **form.model_dump(exclude={"subject", "image"}),
        ),
    )
    return Enrolled.model_validate(enrolment, from_attributes=True)


@router.get("/v1/subjects")
async def subjects(call: ThisCall, query: Annotated[SubjectQuery, Query()]) -> Subjects:
    """Subjects in order of name."""
    gallery = call.service.gallery
    return await call.service.read(
        lambda: Subjects(subjects=gallery.subjects(**query.model_dump()), total=gallery.count(query.search))
    )


@router.get("/v1/subjects/{name:path}")
async def subject(call: ThisCall, name: str) -> Subject:
    """One subject."""
    return await call.service.read(lambda: call.service.gallery.subject(name))


@router.patch("/v1/subjects/{name:path}", status_code=204)
async def update(call: ThisCall, name: str, change: SubjectChange) -> None:
    """Change a subject's rights, card number or consent."""
    changes = change.model_dump(exclude_unset=True)
    if not changes:
        raise Refusal(400, "bad_request", "Say what to change.")
    await call.service.change(lambda: call.service.gallery.update(name, actor=call.caller.actor, **changes))


@router.delete("/v1/subjects/{name:path}", status_code=204)
async def remove(call: ThisCall, name: str) -> None:
    """Erase a subject, and take their name out of the log."""
    await call.service.change(lambda: call.service.gallery.remove(name, actor=call.caller.actor))


@router.delete("/v1/locks/{name:path}", status_code=204)
async def unlock(call: ThisCall, name: str) -> None:
    """End a subject's lock, and forget the failures that led to it."""
    await call.service.change(lambda: call.service.gallery.unlock(name, actor=call.caller.actor))


@router.get("/v1/expired")
async def expired(call: ThisCall) -> Expired:
    """Everyone whose last valid day has passed."""
    names = await call.service.read(call.service.gallery.expired)
    return Expired(expired=names, token=_token(names))


@router.delete("/v1/expired")
async def remove_expired(call: ThisCall, token: str | None = None) -> Removed:
    """Erase everyone whose last valid day has passed. With a `token`, only if they are still just those."""
    gallery = call.service.gallery
    names = await call.service.read(gallery.expired)
    if token not in (None, _token(names)):
        raise Refusal(409, "list_changed", "The list of expired members has changed. Look at it again.")
    return Removed(
        removed=await call.service.change(lambda: gallery.remove_expired(only=names, actor=call.caller.actor))
    )


def _token(names: list[str]) -> str:
    return hashlib.sha256(ascii(names).encode()).hexdigest()


@router.get("/v1/log/counts")
async def log_counts(call: ThisCall, query: Annotated[LogQuery, Query()]) -> Counts:
    """How many of these events had each outcome."""
    return Counts(
        counts=await call.service.read(lambda: call.service.gallery.log_counts(**query.model_dump()))
    )


@router.get("/v1/log")
async def log(call: ThisCall, query: Annotated[LogPageQuery, Query()]) -> Events:
    """Events, newest first. Days are inclusive, and in the gallery's time zone."""
    gallery = call.service.gallery
    return Events(events=await call.service.read(lambda: list(gallery.log(**query.model_dump()))))


@router.get("/v1/log.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
async def log_csv(call: ThisCall, query: Annotated[LogQuery, Query()]) -> StreamingResponse:
    """The log for billing, safe to open in a spreadsheet."""
    lines = csv_lines(await call.service.read(lambda: call.service.gallery.log(**query.model_dump())))

    async def read_on() -> str:
        return await call.service.read(lambda: "".join(itertools.islice(lines, _CSV_LINES_AT_ONCE)))

    async def chunks(chunk: str) -> AsyncIterator[str]:
        while chunk:
            yield chunk
            chunk = await read_on()

    # The first chunk is read now, while a failure can still set the status.
    headers = {"Content-Disposition": 'attachment; filename="thenar-log.csv"'}
    return StreamingResponse(chunks(await read_on()), media_type="text/csv", headers=headers)

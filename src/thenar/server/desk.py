"""The routes of the front desk: subjects and the log."""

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
    EnrolForm,
    Enrolled,
    Events,
    LogPageQuery,
    LogQuery,
    Removed,
    SubjectChange,
    SubjectQuery,
    Subjects,
)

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
async def set_valid_until(call: ThisCall, name: str, change: SubjectChange) -> None:
    """Set or clear the last valid day."""
    gallery = call.service.gallery
    await call.service.change(
        lambda: gallery.set_valid_until(name, change.valid_until, actor=call.caller.actor)
    )


@router.delete("/v1/subjects/{name:path}", status_code=204)
async def remove(call: ThisCall, name: str) -> None:
    """Erase a subject's samples and templates."""
    await call.service.change(lambda: call.service.gallery.remove(name, actor=call.caller.actor))


@router.delete("/v1/locks/{name:path}", status_code=204)
async def unlock(call: ThisCall, name: str) -> None:
    """End a subject's lock, and forget the failures that led to it."""
    await call.service.change(lambda: call.service.gallery.unlock(name, actor=call.caller.actor))


@router.delete("/v1/expired")
async def remove_expired(call: ThisCall) -> Removed:
    """Erase everyone whose last valid day has passed."""
    gallery = call.service.gallery
    return Removed(removed=await call.service.change(lambda: gallery.remove_expired(actor=call.caller.actor)))


@router.get("/v1/log")
async def log(call: ThisCall, query: Annotated[LogPageQuery, Query()]) -> Events:
    """Events, newest first. Days are inclusive, and in the gallery's time zone."""
    gallery = call.service.gallery
    return Events(events=await call.service.read(lambda: list(gallery.log(**query.model_dump()))))


@router.get("/v1/log.csv", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
async def log_csv(call: ThisCall, query: Annotated[LogQuery, Query()]) -> StreamingResponse:
    """The log for billing, safe to open in a spreadsheet."""
    lines = csv_lines(call.service.gallery.log(**query.model_dump()))

    async def read_on() -> str:
        return await call.service.read(lambda: "".join(itertools.islice(lines, _CSV_LINES_AT_ONCE)))

    async def chunks(chunk: str) -> AsyncIterator[str]:
        while chunk:
            yield chunk
            chunk = await read_on()

    # The first chunk is read now, while a failure can still set the status.
    headers = {"Content-Disposition": 'attachment; filename="thenar-log.csv"'}
    return StreamingResponse(chunks(await read_on()), media_type="text/csv", headers=headers)

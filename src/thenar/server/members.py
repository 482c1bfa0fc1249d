"""The routes of one member's page, and of the roster."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from thenar.gallery import Imported
from thenar.server import forms, preview
from thenar.server.gate import OperatorRoute, ThisCall
from thenar.server.messages import PROBLEMS, Doors, Groups, NewName, RosterForm, Samples, ShownSample

_THUMBNAIL_SIDE = 160

router = APIRouter(prefix="/v1", tags=["operator"], route_class=OperatorRoute, responses=PROBLEMS)


@router.get("/samples/{name:path}")
async def samples(call: ThisCall, name: str) -> Samples:
    """A subject's samples, each with a small picture."""
    gallery = call.service.gallery

    def shown() -> Samples:
        return Samples(
            samples=[
                ShownSample(
                    **vars(each), picture=preview.picture(gallery.sample(name, each.id), _THUMBNAIL_SIDE)
                )
                for each in gallery.samples(name)
            ]
        )

    return await call.service.match([], shown)


@router.delete("/samples/{name:path}", status_code=204)
async def remove_sample(call: ThisCall, name: str, number: Annotated[int, Query(alias="id")]) -> None:
    """Erase one sample. The subject stays."""
    await call.service.change(
        lambda: call.service.gallery.remove_sample(name, number, actor=call.caller.actor)
    )


@router.put("/names/{name:path}", status_code=204)
async def rename(call: ThisCall, name: str, new: NewName) -> None:
    """Give a subject another name, in the log too."""
    await call.service.change(lambda: call.service.gallery.rename(name, new.name, actor=call.caller.actor))


@router.post("/roster", openapi_extra=forms.described(RosterForm))
async def import_roster(call: ThisCall, request: Request) -> Imported:
    """Add and update subjects from a CSV file. One bad row changes nothing."""
    form, gallery = await forms.read(request, RosterForm), call.service.gallery
    return await call.service.change(
        lambda: gallery.import_roster(
            form.file,
            dates=form.dates,
            dry_run=form.dry_run,
            add_erased=form.add_erased,
            actor=call.caller.actor,
        )
    )


@router.get("/doors")
async def doors(call: ThisCall) -> Doors:
    """Every door."""
    return Doors(doors=await call.service.read(call.service.gallery.doors.list))


@router.get("/empty-groups")
async def empty_groups(call: ThisCall) -> Groups:
    """The groups that a door asks for and nobody is in."""
    return Groups(groups=await call.service.read(call.service.gallery.empty_groups))

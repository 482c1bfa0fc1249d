"""The routes that only an admin may call: keys, doors, the log's lifetime, and a subject's export."""

from fastapi import APIRouter, Response

from thenar.gallery import Door
from thenar.server.gate import AdminRoute, ThisCall
from thenar.server.messages import PROBLEMS, DoorChange, KeyRequest, Keys, NewDoor, NewKey, Retention

router = APIRouter(prefix="/v1", tags=["admin"], route_class=AdminRoute, responses=PROBLEMS)


@router.get("/keys")
async def keys(call: ThisCall) -> Keys:
    """Every key, without its secret."""
    return Keys(keys=await call.service.read(call.service.gallery.keys.list), own=call.key.id)


@router.post("/keys", status_code=201)
async def create_key(call: ThisCall, asked: KeyRequest) -> NewKey:
    """Make a key."""
    keys = call.service.gallery.keys
    key, secret = await call.service.change(
        lambda: keys.create(asked.role, asked.name, door=asked.door, actor=call.caller.actor)
    )
    return NewKey(key=secret, id=key.id, name=key.name, role=key.role)


@router.delete("/keys/{key_id}", status_code=204)
async def revoke_key(call: ThisCall, key_id: str) -> None:
    """Refuse a key from the next request on."""
    await call.service.change(lambda: call.service.gallery.keys.revoke(key_id, actor=call.caller.actor))


@router.post("/doors", status_code=201)
async def add_door(call: ThisCall, door: NewDoor) -> Door:
    """Add a door."""
    doors = call.service.gallery.doors
    return await call.service.change(lambda: doors.add(actor=call.caller.actor, **door.model_dump()))


@router.patch("/doors/{name:path}")
async def set_door(call: ThisCall, name: str, change: DoorChange) -> Door:
    """Replace a door's groups, hours or trait."""
    doors, settings = call.service.gallery.doors, change.model_dump(exclude_unset=True)
    return await call.service.change(lambda: doors.set(name, actor=call.caller.actor, **settings))


@router.delete("/doors/{name:path}", status_code=204)
async def remove_door(call: ThisCall, name: str) -> None:
    """Remove a door, and revoke its keys."""
    await call.service.change(lambda: call.service.gallery.doors.remove(name, actor=call.caller.actor))


@router.get("/retention")
async def retention(call: ThisCall) -> Retention:
    """How long the log is kept."""
    return Retention(days=await call.service.read(call.service.gallery.log_days))


@router.put("/retention", status_code=204)
async def set_retention(call: ThisCall, asked: Retention) -> None:
    """Delete events once they are this old, beginning now."""
    await call.service.change(lambda: call.service.gallery.set_log_days(asked.days, actor=call.caller.actor))


@router.get(
    "/exports/{name:path}", response_class=Response, responses={200: {"content": {"application/zip": {}}}}
)
async def export(call: ThisCall, name: str) -> Response:
    """All that is held on a subject, their images included."""
    content = await call.service.change(lambda: call.service.gallery.export(name, actor=call.caller.actor))
    headers = {"Content-Disposition": 'attachment; filename="thenar-subject.zip"'}
    return Response(content, media_type="application/zip", headers=headers)

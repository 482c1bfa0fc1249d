"""The routes that hand out keys and take them back."""

from fastapi import APIRouter

from thenar.server.gate import AdminRoute, ThisCall
from thenar.server.messages import PROBLEMS, KeyRequest, Keys, NewKey

router = APIRouter(prefix="/v1", tags=["admin"], route_class=AdminRoute, responses=PROBLEMS)


@router.get("/keys")
async def keys(call: ThisCall) -> Keys:
    """Every key, without its secret."""
    return Keys(keys=await call.service.read(call.service.gallery.keys.list))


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

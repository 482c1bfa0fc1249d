"""The one route of a monitor's key, which can neither name nor change anyone."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from thenar.server.gate import MonitorRoute, ThisCall
from thenar.server.messages import PROBLEMS

router = APIRouter(tags=["monitor"], route_class=MonitorRoute, responses=PROBLEMS)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(call: ThisCall) -> PlainTextResponse:
    """This process's figures, for Prometheus."""
    cameras = await call.service.read(call.service.gallery.cameras.list)
    return PlainTextResponse(call.service.metrics.text(cameras), media_type="text/plain; version=0.0.4")

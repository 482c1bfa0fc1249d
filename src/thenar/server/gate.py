"""Who may ask for what. All of it is settled before a byte of the body is read."""

import time
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from fastapi import Depends
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thenar.access.callers import Caller, Role
from thenar.gallery import ApiKey
from thenar.server.refusals import Refusal, reply_to
from thenar.server.service import Service

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]


@dataclass(frozen=True)
class Call:
    """One request by the holder of a valid key."""

    service: Service
    key: ApiKey
    began: float
    """In seconds since 1970."""

    @property
    def caller(self) -> Caller:
        return self.key.caller

    @property
    def door(self) -> str:
        """As a label of the metrics, where an empty one counts as none."""
        return self.key.door or ""


class Gate:
    """Admits a request, checks its key unless its path is `public`, and answers whatever goes wrong."""

    def __init__(self, app: ASGIApp, service: Service, public: frozenset[str]) -> None:
        self._app, self._service, self._public = app, service, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            await self._admit(scope, receive, send_with_headers)
        except Exception as error:
            if status:  # Breaking the connection is the one way left to say that the reply is not whole.
                raise
            await reply_to(error)(scope, receive, send_with_headers)
            # The frames hold the images, in a cycle that would last until some later collection.
            traceback.clear_frames(error.__traceback__)
        route = scope["route"].path_format if "route" in scope else "none"
        self._service.metrics.requests.labels(
            route, status, scope["call"].door if "call" in scope else ""
        ).inc()
        self._service.metrics.seconds.labels(route).observe(time.perf_counter() - start)
        return None

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, began = Headers(scope=scope), time.time()
        with self._service.admission.place():
            if scope["path"] not in self._public:
                scope["call"] = Call(self._service, await self._authenticate(headers), began)
            with self._service.admission.body(headers, receive) as bounded:
                await self._app(scope, bounded, send)

    async def _authenticate(self, headers: Headers) -> ApiKey:
        """Asks the database every time, so that a revoked key is refused at once on every replica."""
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal(401, "no_key", "Send a key in the header `Authorization: Bearer KEY`.")
        key = await self._service.read(lambda: self._service.gallery.keys.authenticate(secret.strip()))
        if key is None:
            raise Refusal(401, "bad_key", "The key is wrong, or was revoked.")
        return key


class _RoleRoute(APIRoute):
    """A route for keys whose role includes `role`. A dependency would run only after a JSON body."""

    role: ClassVar[Role]

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_if_allowed(request: Request) -> Response:
            if not request.scope["call"].caller.has(self.role):
                raise Refusal(403, "forbidden", f"This needs a key with the role {self.role}.")
            return await handle(request)

        return handle_if_allowed


class TerminalRoute(_RoleRoute):
    role = "terminal"


class OperatorRoute(_RoleRoute):
    role = "operator"


class MonitorRoute(_RoleRoute):
    role = "monitor"


class AdminRoute(_RoleRoute):
    role = "admin"


class _CallByKey(HTTPBearer):
    """Hands a route its call, and tells OpenAPI that the route needs a key."""

    async def __call__(self, request: HTTPConnection) -> Any:
        return request.scope["call"]


ThisCall = Annotated[Call, Depends(_CallByKey(scheme_name="key"))]

"""The ASGI application, and the server that runs it."""

import contextlib
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib import metadata
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from thenar.errors import UsageError
from thenar.server import admin, desk, door, members, monitor
from thenar.server.gate import Gate
from thenar.server.limits import BoundedHeaders
from thenar.server.messages import PROBLEMS
from thenar.server.refusals import reply_to
from thenar.server.service import Service

_CONSOLE = Path(__file__).with_name("console")
# Not `mimetypes`, which on Windows takes the registry's word that a script is plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_SHUTDOWN_SECONDS = 10


def create_app(service: Service) -> FastAPI:
    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await service.close()

    async def refuse(_: Request, error: Exception) -> Response:
        return reply_to(error)

    app = FastAPI(
        title="Thenar",
        version=metadata.version("thenar"),
        summary="Enrol, verify and identify people by an image of a hand or foot.",
        lifespan=lifespan,
        routes=[route for part in (door, desk, members, admin, monitor) for route in part.router.routes],
        exception_handlers={HTTPException: refuse, RequestValidationError: refuse},
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # Both viewers load their scripts from elsewhere.
        docs_url=None,
        redoc_url=None,
    )

    @app.get("/healthz", responses=PROBLEMS)
    async def health() -> dict[str, str]:
        """Whether a decision could be recorded. The service listens only once it is warm."""
        await service.check_health()
        return {"status": "ok"}

    # The console's files are its sign-in page. They hold no data: that all comes from the routes.
    files = {f"/console/{file.name}": file for file in _CONSOLE.iterdir() if file.suffix in _MEDIA_TYPES}
    files["/"] = files.pop("/console/index.html")
    for path, file in files.items():
        app.add_api_route(path, _serving(file), include_in_schema=False)
    app.add_middleware(Gate, service=service, public=frozenset({"/healthz", *files}))
    return app


def create_server(
    service: Service, certificate: Path | None = None, key: Path | None = None
) -> uvicorn.Server:
    """A server to `run` on a socket. With a `certificate` it speaks TLS."""
    config = uvicorn.Config(
        create_app(service),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        http=BoundedHeaders,
        ws="none",
        lifespan="on",
        log_config=None,
        # Addresses hold subjects' names, and the gallery's own log says who did what.
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise UsageError(
            "bad_tls",
            f"The TLS certificate and its key must be readable PEM files that belong together ({error}).",
        ) from error
    return uvicorn.Server(config)


def _serving(file: Path) -> Callable[[], Awaitable[Response]]:
    content = file.read_bytes()

    async def serve() -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix])

    return serve

"""`thenar serve`."""

import contextlib
import importlib
import ipaddress
import logging
import os
import signal
import socket
import sys
from pathlib import Path
from typing import Annotated

import typer

from thenar.access.deadlines import DECISION_SECONDS
from thenar.access.limits import FEWEST_TRIES_PER_HOUR, Limits
from thenar.cli.app import app, example
from thenar.cli.options import GalleryOption, SchedulerOption
from thenar.cli.printing import note
from thenar.errors import UsageError, missing_extra
from thenar.scoring.decision import DEFAULT_FAR, check_far
from thenar.server.capacity import MEGABYTE, Capacity


@app.command(epilog=example("thenar serve --gallery club.db --port 8000"))
def serve(
    location: GalleryOption = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    tls_cert: Annotated[
        Path | None, typer.Option(exists=True, help="Serve HTTPS with this PEM chain.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(exists=True, help="The certificate's private key.")] = None,
    far: Annotated[float, typer.Option(help="False accept rate; a terminal cannot loosen it.")] = DEFAULT_FAR,
    lock_after: Annotated[
        int, typer.Option(min=1, help="Failures that lock a name at a terminal.")
    ] = Limits.failures,
    lock_seconds: Annotated[int, typer.Option(min=1, help="The first lock; each further one doubles.")] = int(
        Limits.lock_seconds
    ),
    tries_per_hour: Annotated[
        int,
        typer.Option(
            min=FEWEST_TRIES_PER_HOUR,
            help="A terminal's chance of a false accept in an hour, in multiples of --far.",
        ),
    ] = Limits.tries_per_hour,
    deadline: Annotated[
        float,
        typer.Option(min=0.1, metavar="SECONDS", help="A later decision is an error, and opens nothing."),
    ] = DECISION_SECONDS,
    allow_replays: Annotated[
        bool,
        typer.Option("--allow-replays", help="Accept the same file again. Only for trials and load tests."),
    ] = False,
    max_upload: Annotated[
        int, typer.Option(min=1, metavar="MB", help="The largest request.")
    ] = Capacity.upload_bytes // MEGABYTE,
    max_requests: Annotated[
        int, typer.Option(min=1, help="Requests at once; more get 503.")
    ] = Capacity.requests,
    webhook: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="THENAR_WEBHOOK",
            help="Called on an accept, signed with THENAR_WEBHOOK_SECRET.",
        ),
    ] = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Run the HTTP service and its web console. The first start prints an admin key."""
    if tls_key and not tls_cert:
        raise UsageError("usage", "--tls-key needs --tls-cert.")
    _require_extra()
    from thenar.gallery import Gallery
    from thenar.server.app import create_server
    from thenar.server.service import Service
    from thenar.server.webhook import Webhook
    from thenar.workers import executor

    logging.basicConfig(format="%(message)s")
    # It quotes the bytes of a form that it cannot read, and the client is told anyway.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    check_far(far)
    door = Webhook(webhook, os.environ.get("THENAR_WEBHOOK_SECRET", "")) if webhook else None
    limits = Limits(
        failures=lock_after,
        lock_seconds=lock_seconds,
        tries_per_hour=tries_per_hour,
        refuse_replays=not allow_replays,
    )
    capacity = Capacity(upload_bytes=max_upload * MEGABYTE, requests=max_requests)
    with (
        executor(scheduler) as pool,
        Gallery(location, create="unless_lost", limits=limits, pool=pool) as opened,
    ):
        service = Service(opened, far, capacity, door, deadline)
        server = create_server(service, tls_cert, tls_key)
        note("Warming up.")
        opened.warm()
        with _listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
            # Only now, so that a start that fails does not use up the one showing of the key.
            if secret := opened.keys.create_first():
                print(f"Admin key, shown only this once: {secret}")
            _announce(listener, secure=tls_cert is not None)
            # Uvicorn raises the signal again once it has stopped, and the gallery is yet to be closed.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            server.run([listener])


def _require_extra() -> None:
    try:
        for module in ("fastapi", "httptools", "httpx", "prometheus_client", "python_multipart", "uvicorn"):
            importlib.import_module(module)
    except ImportError as error:
        raise missing_extra("The service", "server") from error


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(
            "cannot_listen", f"Cannot listen on {host}, port {port}: {error.strerror}."
        ) from error


def _announce(listener: socket.socket, secure: bool) -> None:
    host, port = listener.getsockname()[:2]
    if not secure and not ipaddress.ip_address(host).is_loopback:
        note("Keys and images cross the network in the clear. Use --tls-cert, or a proxy that adds TLS.")
    print(f"Serving on {'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}")
    sys.stdout.flush()

import contextlib
import dataclasses
import functools
import http.server
import socket
import threading

import httpx
import pytest

from thenar import synthetic
from thenar.access.limits import Limits
from thenar.door import loop
from thenar.gallery import Gallery
from thenar.server import screens
from thenar.server.app import create_server
from thenar.server.capacity import Capacity
from thenar.server.service import Service

PATIENT = {"decision_seconds": 300, "capacity": Capacity(upload_seconds=300, queue_seconds=300)}
"""The kernels may be cold, and the machine busy."""


@functools.cache
def generated(person, shot=0, trait="vein-crop"):
    return synthetic.capture(trait, person, shot).png()


class Client(httpx.Client):
    def upload(self, route, *images, headers=None, **fields):
        files = [("image", ("hand.png", image)) for image in images]
        return self.post(f"/v1/{route}", data=fields, files=files, headers=headers)


class Site:
    """A real server on loopback, with a client for each role."""

    def __init__(self, stack, gallery, **settings):
        self._stack = stack
        self.gallery = gallery
        self.service = Service(gallery, **PATIENT | settings)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = listener.getsockname()
        self.url = f"http://127.0.0.1:{self.address[1]}"
        server = create_server(self.service)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        self.keys = {role: gallery.keys.create(role)[1] for role in ("terminal", "operator", "admin")}
        self.terminal, self.operator, self.admin = map(self.client, self.keys.values())
        self.stranger = self.client(None)
        assert self.stranger.get("/healthz").status_code == 200

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # Loading certificates is only slow, and the server may close an idle connection just as it is used again.
        transport = httpx.HTTPTransport(verify=False, limits=httpx.Limits(max_keepalive_connections=0))
        return self._stack.enter_context(
            Client(base_url=self.url, headers=headers, timeout=300, transport=transport)
        )


@pytest.fixture(scope="session")
def hand():
    """`hand(person, shot)` is a generated image's PNG."""
    return generated


@pytest.fixture
def start(tmp_path):
    """Start a service, by default on this test's SQLite gallery. Each start is a replica of the others."""
    with contextlib.ExitStack() as stack:

        def start(location=tmp_path / "club.db", limits=None, refuse_replays=False, **settings):
            # Most tests show the same few images again and again.
            limits = dataclasses.replace(limits or Limits(), refuse_replays=refuse_replays)
            gallery = stack.enter_context(Gallery(location, key_file=tmp_path / "club.key", limits=limits))
            return Site(stack, gallery, **settings)

        yield start


@pytest.fixture
def club(start):
    """As `start`, with person 1 enrolled as member-1."""

    def club(*location, **settings):
        site = start(*location, **settings)
        site.gallery.enroll("member-1", generated(1), trait="vein-crop")
        return site

    return club


@pytest.fixture
def site(club):
    return club()


@pytest.fixture
def no_outage(monkeypatch):
    """However long a busy machine takes between two frames, a screen's visit goes on."""
    patient = dataclasses.replace(loop.SETTINGS, outage=3600)
    for module in loop, screens:
        monkeypatch.setattr(module, "SETTINGS", patient)


@pytest.fixture
def relay():
    """A door's relay on loopback. It records `calls`, and answers `status` once `answering` is set."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.calls.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            server.answering.wait()
            with contextlib.suppress(OSError):
                self.send_response(server.status)
                self.send_header("Location", server.url)
                self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/open"
        server.calls, server.status, server.answering = [], 204, threading.Event()
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.answering.set()
        server.shutdown()

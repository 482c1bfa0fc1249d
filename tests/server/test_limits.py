import contextlib
import http.client
import io
import json
import socket
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from PIL import Image

from thenar.server.capacity import MEGABYTE, Capacity
from thenar.server.limits import MAX_HEADER_BYTES, MAX_IMAGES, Decoding
from thenar.server.refusals import Refusal

PART = b'--cut\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'


@contextlib.contextmanager
def unfinished(site, length, sent=b"", route="identify", key=None):
    """An upload of which only the headers and `sent` have gone out. Without a `length` it is chunked."""
    with contextlib.closing(http.client.HTTPConnection(*site.address, timeout=60)) as connection:
        connection.putrequest("POST", f"/v1/{route}")
        connection.putheader("Authorization", f"Bearer {key or site.keys['terminal']}")
        connection.putheader("Content-Type", "multipart/form-data; boundary=cut")
        connection.putheader(*(("Content-Length", length) if length else ("Transfer-Encoding", "chunked")))
        connection.endheaders(sent if length else b"%x\r\n%b\r\n" % (len(sent), sent))
        yield connection


def answer(connection):
    reply = connection.getresponse()
    return reply.status, json.load(reply)["error"]


def test_refusals_come_before_the_body(start):
    site = start(capacity=Capacity(upload_bytes=10_000))
    with unfinished(site, 10_001) as upload:
        assert answer(upload) == (413, "too_large")
    with unfinished(site, None, PART + bytes(10_000)) as upload:
        assert answer(upload) == (413, "too_large")
    with unfinished(site, 100, key="wrong") as upload:
        assert answer(upload) == (401, "bad_key")
    with unfinished(site, 100, route="enroll") as upload:
        assert answer(upload) == (403, "forbidden")


def test_a_client_that_sends_everything_still_reads_the_refusal(start):
    site = start(capacity=Capacity(upload_bytes=MEGABYTE))
    reply = site.terminal.upload("identify", bytes(8 * MEGABYTE))
    assert reply.json() == {"error": "too_large", "message": "The request is larger than 1 MB."}


def test_headers_without_end_are_refused(start):
    with socket.create_connection(start().address, timeout=60) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(MAX_HEADER_BYTES + 1, b"x"))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize("whole", [0, 1])
def test_a_connection_that_sends_no_whole_request_is_closed(start, monkeypatch, whole):
    site = start()

    def lose_patience():
        monkeypatch.setattr("thenar.server.limits.HEADER_SECONDS", 0.5)

    with contextlib.closing(http.client.HTTPConnection(*site.address, timeout=60)) as connection:
        if whole:
            monkeypatch.setattr(site.gallery, "ping", lose_patience)  # Only once that request is in.
            connection.request("GET", "/healthz")
            assert json.load(connection.getresponse()) == {"status": "ok"}
        else:
            lose_patience()
            connection.connect()
        # If it was closed even before these bytes arrived, they are answered with a reset.
        with contextlib.suppress(ConnectionResetError):
            connection.sock.sendall(b"GET /heal")
            assert connection.sock.recv(100) == b""


def test_a_stalled_upload_is_given_up(start):
    with unfinished(start(capacity=Capacity(upload_seconds=0.05)), 1000, PART) as upload:
        assert answer(upload) == (408, "too_slow")


def test_too_many_requests_get_503_until_there_is_room(start, eventually, caplog):
    site = start(capacity=Capacity(requests=2))
    admission = site.service.admission
    eventually(lambda: admission.requests == 0)
    with unfinished(site, 1000, PART), unfinished(site, 1000, PART):
        eventually(lambda: admission.bytes == 2 * len(PART))
        reply = site.terminal.get("/v1/me")
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    eventually(lambda: (admission.requests, admission.bytes) == (0, 0))
    assert site.terminal.get("/v1/me").status_code == 200
    assert caplog.text == "", "A client that leaves is no fault of the service."


def test_uploads_share_a_bounded_memory(start, eventually):
    site = start(capacity=Capacity(upload_bytes=10_000))
    most = PART.ljust(9_900)
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(unfinished(site, 10_000, most))
        eventually(lambda: site.service.admission.bytes == 8 * len(most))
        assert site.terminal.upload("identify", bytes(5000)).json()["error"] == "overloaded"
    eventually(lambda: site.service.admission.bytes == 0)


def test_work_that_waited_too_long_is_not_done(site, hand, eventually, monkeypatch):
    pool, free = site.service._matching, threading.Event()
    for _ in range(pool._max_workers):
        pool.submit(free.wait, 300)
    with ThreadPoolExecutor(1) as client:
        reply = client.submit(site.terminal.upload, "verify", hand(1, 1), subject="member-1")
        eventually(lambda: not pool._work_queue.empty() and site.service.admission.bytes)
        later = time.monotonic() + site.service.capacity.queue_seconds + 1
        monkeypatch.setattr("thenar.server.service.time", SimpleNamespace(monotonic=lambda: later))
        free.set()
    assert reply.result().json()["error"] == "overloaded"
    assert next(site.gallery.log()).action == "enroll"


def test_pixels_are_counted_before_decoding(club):
    site = club(capacity=Capacity(pixels=1_500_000))
    file = io.BytesIO()
    Image.new("L", (1000, 1000)).save(file, "PNG")
    header = file.getvalue()[:100]
    assert site.terminal.upload("verify", header, subject="member-1").status_code == 422
    assert site.terminal.upload("verify", header, header, subject="member-1").status_code == 413


def test_an_image_reaches_neither_disk_nor_log(site, hand, monkeypatch, caplog):
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    caplog.set_level("DEBUG", "thenar")
    padded = hand(1, 1) + bytes(3 * MEGABYTE)
    assert site.terminal.upload("verify", padded, subject="member-1").json()["accepted"]
    misplaced = site.terminal.post("/v1/verify", files={"subject": hand(1), "image": (None, hand(1)[:900])})
    assert misplaced.status_code == 400
    assert "PNG" not in misplaced.text + caplog.text


@pytest.mark.parametrize(
    ("kind", "body", "status"),
    [
        ("application/json", b"{}", 415),
        ("multipart/form-data", b"x", 400),
        ("multipart/form-data; boundary=cut", b"not a form", 400),
        ("multipart/form-data; boundary=cut", PART + b"\r\n" + PART + b"cut short", 400),
        ("multipart/form-data; boundary=cut", (MAX_IMAGES + 1) * (PART + b"\r\n") + b"--cut--", 400),
    ],
    ids=["json", "no boundary", "garbage", "cut short", "too many images"],
)
def test_a_malformed_form_is_explained(start, kind, body, status):
    reply = start().terminal.post("/v1/identify", content=body, headers={"Content-Type": kind})
    assert (reply.status_code, reply.json()["error"]) == (status, "bad_request")


def test_json_is_bounded_in_size_and_depth(start):
    admin, headers = start().admin, {"Content-Type": "application/json"}
    assert admin.post("/v1/keys", content=b"[" * 4000, headers=headers).status_code == 400
    assert admin.post("/v1/keys", content=b"[" * 5000, headers=headers).status_code == 413


def test_large_images_take_turns():
    file = io.BytesIO()
    Image.new("L", (100, 100)).save(file, "PNG")
    decoding, large = Decoding(Capacity(pixels=10_000, queue_seconds=0)), [file.getvalue()]
    for _ in range(2):
        with decoding.room(large), pytest.raises(Refusal, match="busy"), decoding.room(large):
            pass

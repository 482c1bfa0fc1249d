"""Hold requests to the `Capacity`: how large, how many at once, and how slow."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator, Sequence

from starlette.datastructures import Headers
from starlette.types import Message, Receive
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from thenar import images
from thenar.server.capacity import MEGABYTE, Capacity
from thenar.server.refusals import Refusal, overloaded

FORM = "multipart/form-data"
MAX_IMAGES = 10
MAX_TEXT_BYTES = 4096
MAX_HEADER_BYTES = 65_536
HEADER_SECONDS = 30.0
_FULL_UPLOADS_AT_ONCE = 8
_FULL_DECODINGS_AT_ONCE = 1.5


class Admission:
    """Counts the requests and body bytes in the process. Used from the event loop alone."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self.requests = 0
        self.bytes = 0

    @contextlib.contextmanager
    def place(self) -> Iterator[None]:
        if self.requests >= self._capacity.requests:
            raise overloaded()
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    @contextlib.contextmanager
    def body(self, headers: Headers, receive: Receive) -> Iterator[Receive]:
        """`receive`, held to the limits. Bytes count as they arrive, so a stalled sender holds no room."""
        allowed = self._capacity.upload_bytes if is_form(headers) else MAX_TEXT_BYTES
        if int(headers.get("content-length", 0)) > allowed:
            raise _too_large(allowed)
        deadline = asyncio.get_running_loop().time() + self._capacity.upload_seconds
        received, complete = 0, False

        async def receive_within_limits() -> Message:
            nonlocal received, complete
            if complete:  # A long reply goes on listening, to learn if the client has left.
                return await receive()
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise Refusal(
                    408,
                    "too_slow",
                    f"The request took more than {self._capacity.upload_seconds:g} s to arrive.",
                ) from None
            complete = not message.get("more_body")
            size = len(message.get("body", b""))
            received += size
            self.bytes += size
            if received > allowed:
                raise _too_large(allowed)
            if self.bytes > _FULL_UPLOADS_AT_ONCE * self._capacity.upload_bytes:
                raise overloaded()
            return message

        try:
            yield receive_within_limits
        finally:
            self.bytes -= received


class BoundedHeaders(HttpToolsProtocol):
    """Uvicorn's fast parser gathers headers, and waits for them, without end. No key is known by then."""

    _header_bytes = 0
    _giving_up: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._giving_up = self.loop.call_later(HEADER_SECONDS, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._giving_up.cancel()
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        self._giving_up.cancel()
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        self._giving_up.cancel()
        if not self.pipeline and not self.transport.is_closing():
            self._giving_up = self.loop.call_later(HEADER_SECONDS, self.transport.close)
        super().on_response_complete()

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are too large.")

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()


class Decoding:
    """Counts the pixels that the threads hold: a small file can unpack to gigabytes on every core."""

    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._free = _FULL_DECODINGS_AT_ONCE * capacity.pixels
        self._freed = threading.Condition()

    @contextlib.contextmanager
    def room(self, files: Sequence[bytes]) -> Iterator[None]:
        """Waits until there is room for as many pixels as the files' headers claim."""
        pixels, allowed = sum(map(images.pixel_count, files)), self._capacity.pixels
        if pixels > allowed:
            raise Refusal(
                413,
                "too_large",
                f"The images have more than {allowed / 1e6:g} megapixels together. Lower the resolution.",
            )
        with self._freed:
            if not self._freed.wait_for(lambda: pixels <= self._free, self._capacity.queue_seconds):
                raise overloaded()
            self._free -= pixels
        try:
            yield
        finally:
            with self._freed:
                self._free += pixels
                self._freed.notify_all()


def is_form(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith(FORM)


def _too_large(allowed: int) -> Refusal:
    size = f"{allowed / MEGABYTE:g} MB" if allowed >= MEGABYTE else f"{allowed} bytes"
    return Refusal(413, "too_large", f"The request is larger than {size}.")

"""A door that asks a server."""

import contextlib
import io
import ssl
from dataclasses import fields, replace
from typing import Any

import httpx
from PIL import Image

from thenar.access.cameras import Trouble
from thenar.access.deadlines import DECISION_SECONDS
from thenar.door.visits import Answer, Film
from thenar.errors import ThenarError, Unavailable, UsageError
from thenar.images import Sample

PATIENCE = httpx.Timeout(DECISION_SECONDS + 3, connect=2)
"""The server's own deadline, and its webhook's."""


class Remote:
    def __init__(self, url: str, key: str, trait: str | None = None, far: float | None = None) -> None:
        if not url.startswith(("http://", "https://")):
            raise UsageError(
                "bad_server", "The server must be an address that starts with http:// or https://."
            )
        if not (key.isascii() and key.isprintable() and key.strip()):
            raise UsageError(
                "no_key", "Set THENAR_API_KEY to a key from `thenar keys create --role terminal`."
            )
        # The server is on the local network, so the environment's proxy must not see the hands.
        self._client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key.strip()}"},
            transport=httpx.HTTPTransport(verify=ssl.create_default_context()),
            timeout=PATIENCE,
        )
        self._trait, self._far = trait, far

    def close(self) -> None:
        self._client.close()

    def report(self, trouble: Trouble) -> str:
        return str(self._post("heartbeat", ["trait"], json={"trait": self._trait, **vars(trouble)})["trait"])

    def decide(self, film: Film) -> Answer:
        asked = {"trait": self._trait, "far": self._far, "lingering": film.lingering}
        request = {
            "data": {name: value for name, value in asked.items() if value is not None},
            "files": [("image", ("frame.png", _png(frame))) for frame in film.frames],
            "headers": {"Idempotency-Key": film.key},
        }
        try:
            reply = self._post("visit", ["accepted", "reason", "subject"], **request)
        except _Dropped:  # The decision may have been made, and its key brings it back.
            reply = self._post("visit", ["accepted", "reason", "subject"], **request)
        known = {field.name: reply[field.name] for field in fields(Answer) if field.name in reply}
        return replace(Answer(**known), accepted=reply["accepted"] is True)

    def _post(self, route: str, expected: list[str], **request: Any) -> dict[str, Any]:
        try:
            reply = self._client.post(f"/v1/{route}", **request)
        except httpx.HTTPError as error:
            # Not its text, which may quote an address with a password in it.
            kind = Unavailable if isinstance(error, httpx.TimeoutException) else _Dropped
            raise kind(f"The server cannot be reached: {type(error).__name__}.") from None
        body = None
        with contextlib.suppress(ValueError):
            body = reply.json()
        if isinstance(body, dict) and reply.status_code == httpx.codes.OK and body.keys() >= set(expected):
            return body
        if isinstance(body, dict) and reply.is_client_error and body.keys() >= {"error", "message"}:
            raise ThenarError(str(body["error"]), str(body["message"]))
        raise Unavailable(f"The server gave no answer, with status {reply.status_code}.")


class _Dropped(Unavailable):
    """The connection failed outright, so another try costs no time."""


def _png(frame: Sample) -> bytes:
    """Without loss, so that the server sees the same movement as the door did."""
    file = io.BytesIO()
    Image.fromarray(frame.pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()

"""Tell the door about an accept."""

import asyncio
import hmac
import json
import logging
import uuid
from collections.abc import Mapping

import httpx

from thenar.errors import UsageError

TIMEOUT_SECONDS = 2.0
MIN_SECRET_LENGTH = 16

_log = logging.getLogger(__name__)


class Webhook:
    """One signed POST for each accept, never repeated: a door that opens late opens for someone else."""

    def __init__(self, url: str, secret: str, timeout: float = TIMEOUT_SECONDS) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise UsageError(
                "bad_webhook", "The webhook must be an address that starts with http:// or https://."
            )
        if len(secret) < MIN_SECRET_LENGTH:
            raise UsageError(
                "bad_webhook",
                f"A webhook is signed: set THENAR_WEBHOOK_SECRET to {MIN_SECRET_LENGTH} characters or more.",
            )
        self._secret = secret.encode()
        self._timeout = timeout
        # A door is on the local network, so the environment's proxy must not see the call.
        self._client = httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(), timeout=None)

    async def call(self, facts: Mapping[str, object]) -> bool:
        """Whether the door answered with success in time."""
        body = json.dumps({"id": str(uuid.uuid4()), **facts}).encode()
        signature = hmac.new(self._secret, body, "sha256").hexdigest()
        headers = {"Content-Type": "application/json", "Thenar-Signature": f"sha256={signature}"}
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._client.stream("POST", self._url, content=body, headers=headers) as reply,
            ):
                if reply.is_success:
                    return True
                cause = f"status {reply.status_code}"
        except (httpx.HTTPError, TimeoutError) as error:
            # Not its text, which may quote an address with a password in it.
            cause = type(error).__name__
        _log.warning("The webhook failed: %s.", cause)
        return False

    async def close(self) -> None:
        await self._client.aclose()

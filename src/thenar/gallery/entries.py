"""A decision's line in the log, which is written once however often the request is repeated."""

import hashlib
from typing import get_args

import sqlalchemy as sa

from thenar.errors import GalleryError, UsageError
from thenar.gallery import log, schema
from thenar.gallery.answers import Reason, Request
from thenar.gallery.store import Row, Transaction
from thenar.methods.base import Method

_ACCEPTED = "accepted"
_EARLIER = sa.select(schema.log).filter_by(request=sa.bindparam("request"))


class Entry:
    """`replayed` says that its idempotency key was answered before. `asked` must then be the same."""

    def __init__(
        self, transaction: Transaction, action: str, request: Request, method: Method | None, asked: list[str]
    ) -> None:
        self._transaction, self._action, self._actor = transaction, action, request.terminal
        self._facts = {"trait": method.trait if method else None}
        self._earlier: Row | None = None
        if request.idempotency_key is not None:
            key = _hashed(request.terminal, request.idempotency_key)
            fingerprint = _hashed(action, request.trait, request.far, request.dpi, asked)
            self._facts |= {"request": key, "fingerprint": fingerprint}
            self._earlier = transaction.row(_EARLIER, request=key)
            if self._earlier and self._earlier["fingerprint"] != fingerprint:
                raise UsageError("idempotency_conflict", "That idempotency key was used for another request.")
        self.replayed = self._earlier is not None

    def settle(
        self, name: str | None, reason: Reason | None, fault: GalleryError | None = None
    ) -> Reason | None:
        """A replay is accepted only if the same subject was accepted then, and would be now."""
        if self._earlier is None:
            outcome = fault.code if fault and reason == "no_match" else reason or _ACCEPTED
            log.record(self._transaction, self._action, self._actor, name, outcome, **self._facts)
            return reason
        earlier: Reason = self._earlier["outcome"]
        if self._earlier["outcome"] != _ACCEPTED:
            return earlier if earlier in get_args(Reason) else "no_match"
        return reason if name == self._earlier["subject"] else "no_match"


def _hashed(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()

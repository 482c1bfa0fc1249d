"""The last stage: a decision's line in the log, written once however often the request is repeated."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from thenar.access import answers, repeats
from thenar.access.answers import Reason
from thenar.access.requests import Request
from thenar.access.rules import Verdict
from thenar.errors import IdempotencyConflict, UnusableImage
from thenar.members import subjects
from thenar.storage import events
from thenar.storage.events import OPEN_DOOR
from thenar.storage.schema import log
from thenar.storage.transaction import Row, Transaction

REPEAT_SECONDS = 60
"""An idempotency key is good for one visit. After this long it starts a new decision."""


def record(
    transaction: Transaction, request: Request, traits: Sequence[str], digests: list[str], verdict: Verdict
) -> None:
    keyed = {}
    if request.idempotency_key is not None:
        keyed = {"request": _key(request), "fingerprint": _fingerprint(request, digests)}
    near = verdict.resembles if verdict.subject is None else None
    _line(
        transaction,
        request,
        request.action,
        verdict.subject or near,
        "slowed" if verdict.slowed else answers.outcome(verdict.reason, verdict.fault),
        time=request.shown,
        trait=_label(traits),
        detail="near_miss" if near else verdict.detail,
        score=verdict.score,
        threshold=0 if verdict.locked_seconds else verdict.threshold,
        **keyed,
    )


def record_unusable(transaction: Transaction, request: Request, refusal: UnusableImage) -> None:
    """It is no decision, and leaves the idempotency key free for a better image."""
    key = None if request.idempotency_key is None else _key(request, refusal.code)
    if repeats.line(transaction, request.caller, request.idempotency_key, refusal.code) is None:
        facts = {
            "time": request.shown,
            "trait": _label(request.traits),
            "detail": refusal.code,
            "request": key,
        }
        _line(transaction, request, request.action, request.claim, "unusable", **facts)


def record_door_failure(transaction: Transaction, request: Request, subject: str | None) -> None:
    key = None if request.idempotency_key is None else _key(request, OPEN_DOOR)
    # They may have been erased while the door was being called.
    named = subject if subject and subjects.find(transaction, subject) else None
    _line(transaction, request, OPEN_DOOR, named, "failed", request=key)


def earlier_answer(transaction: Transaction, request: Request, digests: list[str]) -> Row | None:
    """The line of the request that this one repeats, if it does. A key that has expired is freed."""
    row = repeats.line(transaction, request.caller, request.idempotency_key)
    if row is None:
        return None
    if abs(time.time() - row["time"]) >= REPEAT_SECONDS:
        expired = log.update().where(log.c.request.in_([_key(request), _key(request, OPEN_DOOR)]))
        transaction.connection.execute(expired.values(request=None, fingerprint=None))
        return None
    if row["fingerprint"] != _fingerprint(request, digests):
        raise IdempotencyConflict
    return row


def repeated(earlier: Row, verdict: Verdict) -> Verdict:
    """A repeat is accepted only if the same subject was accepted then, and would be now."""
    outcome = earlier["outcome"]
    if outcome != answers.ACCEPTED:
        return replace(verdict, reason=outcome if outcome in get_args(Reason) else "no_match")
    return verdict if verdict.subject == earlier["subject"] else replace(verdict, reason="no_match")


def door_failed(transaction: Transaction, request: Request) -> bool:
    return repeats.line(transaction, request.caller, request.idempotency_key, OPEN_DOOR) is not None


def _line(
    transaction: Transaction,
    asked: Request,
    action: str,
    subject: str | None,
    outcome: str,
    **columns: object,
) -> None:
    events.record(
        transaction, action, asked.caller.actor, subject, outcome, door=asked.caller.door, **columns
    )


def _label(traits: Sequence[str]) -> str | None:
    return "+".join(sorted(traits)) or None


def _key(request: Request, *more: str) -> str:
    return repeats.mark(request.caller, request.idempotency_key, *more)


def _fingerprint(request: Request, digests: list[str]) -> str:
    traits = [trait for trait, _ in request.labelled]
    return repeats.hashed(request.claim, traits, request.far, request.dpi, digests)

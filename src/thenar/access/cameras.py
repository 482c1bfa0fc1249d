"""The terminals that are camera doors, when each was last seen, and which of its outputs did not work.

A terminal that has once said so stays one. Whoever steals its key cannot pass a photo off as a scan.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal, TypeAlias

import sqlalchemy as sa

from thenar.access import repeats
from thenar.access.callers import Caller
from thenar.access.deadlines import DECISION_SECONDS
from thenar.storage import events
from thenar.storage.events import OPEN_DOOR
from thenar.storage.schema import cameras, log
from thenar.storage.store import Store
from thenar.storage.transaction import Transaction

if TYPE_CHECKING:  # They load the image libraries, which `Records` does without.
    from thenar.access.requests import Request
    from thenar.access.rules import Verdict

LINGER_SECONDS = 600
"""The longest that one entry covers a hand that never leaves the camera."""

_OF_CALLER = sa.select(cameras).filter_by(caller=sa.bindparam("caller"))
_LAST_ENTRY = (
    sa.select(log.c.time)
    .filter_by(subject=sa.bindparam("subject"), actor=sa.bindparam("actor"), outcome="accepted")
    .order_by(log.c.id.desc())
    .limit(1)
)


Outlet: TypeAlias = Literal["relay", "mqtt", "osdp"]
"""An output that stands between an accept and the lock."""
MOST_UNOPENED = 100


@dataclass(frozen=True)
class Trouble:
    """What a door tells of its outputs."""

    faults: Sequence[Outlet] = ()
    """Those that do not work now."""
    unopened: Mapping[str, Outlet] = field(default_factory=dict)
    """The idempotency keys of accepts that were not passed on, each with the output that failed."""


NO_TROUBLE = Trouble()


@dataclass(frozen=True)
class Camera:
    name: str
    """As the log shows it."""
    door: str | None
    seen: datetime
    faults: list[Outlet]


class Cameras:
    def __init__(self, store: Store) -> None:
        self._store = store

    def report(self, caller: Caller, trouble: Trouble = NO_TROUBLE) -> None:
        """Note that this caller is a camera door, and has pictures now."""
        state = {"door": caller.door, "seen": time.time(), "faults": " ".join(sorted({*trouble.faults}))}
        with self._store.recording(DECISION_SECONDS) as transaction:
            transaction.delete(cameras, caller=caller.id)
            transaction.insert(cameras, caller=caller.id, actor=caller.actor, **state)
            for key, outlet in trouble.unopened.items():
                _record_unopened(transaction, caller, key, outlet)

    def list(self) -> list[Camera]:
        with self._store.reading() as transaction:
            return [
                Camera(row["actor"], row["door"], transaction.local(row["seen"]), row["faults"].split())
                for row in transaction.rows(sa.select(cameras).order_by(cameras.c.actor))
            ]


def _record_unopened(transaction: Transaction, caller: Caller, key: str, outlet: Outlet) -> None:
    """Once, and only of an accept that this caller was given, so that a terminal cannot write what it likes."""
    decision = repeats.line(transaction, caller, key)
    if (
        decision
        and decision["outcome"] == "accepted"
        and not repeats.line(transaction, caller, key, OPEN_DOOR)
    ):
        facts = {"door": caller.door, "detail": outlet, "request": repeats.mark(caller, key, OPEN_DOOR)}
        events.record(transaction, OPEN_DOOR, caller.actor, decision["subject"], "failed", **facts)


def is_camera(store: Store, caller: Caller) -> bool:
    """Staff may try the Door screen, and still check a single image at the desk."""
    if caller.role != "terminal":
        return False
    with store.reading() as transaction:
        return transaction.row(_OF_CALLER, caller=caller.id) is not None


def lingers(transaction: Transaction, request: "Request", verdict: "Verdict") -> bool:
    """Whether this is still the visit of someone who was let in, which the camera took for a new one."""
    if request.lingering is None or (verdict.reason, verdict.subject) != (None, request.lingering):
        return False
    entry = transaction.row(_LAST_ENTRY, subject=verdict.subject, actor=events.who(request.caller.actor))
    return entry is not None and abs(time.time() - entry["time"]) < LINGER_SECONDS

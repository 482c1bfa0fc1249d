"""The terminals that are camera doors, and when each was last seen working.

A terminal that has once said so stays one. Whoever steals its key cannot pass a photo off as a scan.
"""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa

from thenar.access.callers import Caller
from thenar.access.deadlines import DECISION_SECONDS
from thenar.storage import events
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


@dataclass(frozen=True)
class Camera:
    name: str
    """As the log shows it."""
    door: str | None
    seen: datetime


class Cameras:
    def __init__(self, store: Store) -> None:
        self._store = store

    def report(self, caller: Caller) -> None:
        """Note that this caller is a camera door, and has pictures now."""
        with self._store.recording(DECISION_SECONDS) as transaction:
            transaction.delete(cameras, caller=caller.id)
            transaction.insert(
                cameras, caller=caller.id, actor=caller.actor, door=caller.door, seen=time.time()
            )

    def list(self) -> list[Camera]:
        with self._store.reading() as transaction:
            rows = transaction.rows(sa.select(cameras).order_by(cameras.c.actor))
            return [Camera(row["actor"], row["door"], transaction.local(row["seen"])) for row in rows]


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

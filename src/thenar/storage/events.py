"""Write to the log. It holds no image or template."""

import getpass
import time
from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from thenar.storage import names
from thenar.storage.schema import log
from thenar.storage.transaction import Transaction

OPEN_DOOR = "open-door"
_OF_A_VISIT = ("verify", "identify", OPEN_DOOR)
_DAY_SECONDS = 24 * 3600
_DROPPED_AT_ONCE = 200
_OVERDUE = log.delete().where(
    log.c.id.in_(sa.select(log.c.id).where(log.c.time < sa.bindparam("start")).limit(_DROPPED_AT_ONCE))
)


def record(
    transaction: Transaction,
    action: str,
    actor: str | None,
    subject: str | None = None,
    outcome: str = "done",
    **columns: object,
) -> None:
    """Part of the same transaction as the deed, so that neither happens without the other."""
    record_all(transaction, actor, [{"action": action, "subject": subject, "outcome": outcome} | columns])


def record_all(transaction: Transaction, actor: str | None, lines: Iterable[dict[str, object]]) -> None:
    """Every line names the same columns. New events push out those that are overdue, so no timer is needed."""
    shared = {"time": time.time(), "actor": who(actor)}
    if rows := [shared | line for line in lines]:
        transaction.connection.execute(log.insert(), rows)
    drop_overdue(transaction)


def kept_days(transaction: Transaction) -> int | None:
    days = transaction.state["log_days"]
    return days if isinstance(days, int) and days > 0 else None


def kept_from(transaction: Transaction) -> float | None:
    """The time of the oldest event that may be kept, if the site has set a limit."""
    days = kept_days(transaction)
    return None if days is None else time.time() - days * _DAY_SECONDS


def drop_overdue(transaction: Transaction) -> bool:
    """Delete some of the events that are too old, and say whether there were any."""
    start = kept_from(transaction)
    return start is not None and transaction.connection.execute(_OVERDUE, {"start": start}).rowcount > 0


def rename(transaction: Transaction, subject: str, name: str | None) -> None:
    """Without a name, the subject's events stay as counts of nobody's visits."""
    cleared = {} if name else dict.fromkeys(("score", "threshold", "fingerprint", "request"))
    transaction.connection.execute(log.update().filter_by(subject=subject).values(subject=name, **cleared))


def rename_all(transaction: Transaction, renamed: Mapping[str, str]) -> None:
    """At once, because two subjects may have swapped names."""
    if renamed:
        new = sa.case(dict(renamed), value=log.c.subject)
        transaction.connection.execute(log.update().where(log.c.subject.in_(renamed)).values(subject=new))


def knows_as_subject(transaction: Transaction, name: str) -> bool:
    """Whether the log shows that someone was enrolled under this name. At a terminal, anyone can claim any."""
    proof = log.c.action.not_in(_OF_A_VISIT) | (log.c.outcome == "accepted")
    return transaction.row(sa.select(log.c.id).filter_by(subject=name).where(proof).limit(1)) is not None


def last(transaction: Transaction) -> int:
    return transaction.connection.scalar(sa.select(sa.func.max(log.c.id))) or 0


def only_visits_since(transaction: Transaction, event: int) -> bool:
    """Whether the subjects are as they were then: every change to one is logged."""
    deeds = sa.select(log.c.id).where(log.c.id > event, log.c.action.not_in(_OF_A_VISIT))
    return transaction.row(deeds.limit(1)) is None


def who(actor: str | None) -> str:
    return names.clean(actor) if actor else _local_user()


def _local_user() -> str:
    try:
        return f"user {getpass.getuser()}"
    except (KeyError, OSError):  # Containers often run under a number that has no name.
        return "user"

"""Write to the log. It holds no image, template or score."""

import getpass
import time

from thenar.storage import names, schema
from thenar.storage.transaction import Transaction


def record(
    transaction: Transaction,
    action: str,
    actor: str | None,
    subject: str | None = None,
    outcome: str = "done",
    **columns: object,
) -> None:
    """Part of the same transaction as the deed, so that neither happens without the other."""
    who = names.clean(actor) if actor else _local_user()
    row = {"time": time.time(), "action": action, "subject": subject, "outcome": outcome, "actor": who}
    transaction.insert(schema.log, **row | columns)


def _local_user() -> str:
    try:
        return f"user {getpass.getuser()}"
    except (KeyError, OSError):  # Containers often run under a number that has no name.
        return "user"

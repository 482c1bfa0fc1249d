"""Seal every row under a new key. Until the last is done, both keys open the gallery."""

from pathlib import Path

import sqlalchemy as sa

from thenar.storage import events, schema
from thenar.storage.store import Store, logger
from thenar.storage.transaction import Row, Transaction


def rekey(store: Store) -> Path | None:
    """Returns where the old key went, if it left the key file.

    The file gets the new key before any row does, and loses the old one only after the last.
    """
    with store.writing() as transaction:
        new, earlier = store.key_file.add(), [key.id for key in transaction.keys]
        _set(transaction, key_id=new.id, earlier_key_ids=" ".join(earlier))
    # By name, so a row that a restore moves from `staged` to `templates` meanwhile is met in one of them.
    for table in schema.metadata.sorted_tables:
        if "sealed" in table.c:
            _reseal(store, table)
    with store.writing(wipe=True) as transaction:
        # Another rekey may have begun since, and still need this one's key.
        _set(
            transaction,
            earlier_key_ids=" ".join(key.id for key in transaction.keys[1:] if key.id not in earlier),
        )
        events.record(transaction, "rekey", None)
    keys = store.key_file
    try:
        keys.retire_before(new)
        reason = "a copy of the gallery in another place may need it"
    except OSError as error:
        reason = f"it cannot be moved to {keys.retired}: {error.strerror}"
    if not any(map(keys.holds, earlier)):
        return keys.retired
    logger.warning("The old key stays in %s, because %s.", keys.path, reason)
    return None


def _reseal(store: Store, table: sa.Table) -> None:
    last: Row | None = None
    while True:
        with store.step() as transaction:
            for last in transaction.scan(table, after=last):  # noqa: B020
                if (content := transaction.open(table, last)) is not None:
                    transaction.reseal(table, last, content)
                elif last["sealed"] is not None:
                    logger.warning("A damaged row in %s stays as it is. Run `thenar repair`.", table.name)
                if transaction.has_lasted_a_step():
                    break
            else:
                return


def _set(transaction: Transaction, **columns: str) -> None:
    transaction.connection.execute(schema.gallery.update(), columns)

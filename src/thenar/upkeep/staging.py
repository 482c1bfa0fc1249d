"""Samples are too large to come or go in one transaction, so they wait in `staged`, owned by nobody."""

import sqlalchemy as sa

from thenar.members import references
from thenar.storage.schema import samples, staged, templates
from thenar.storage.store import Store
from thenar.storage.transaction import Row, Transaction

SAMPLES = sa.select(*samples.c["id", "subject", "trait", "digest"], references.OWNED.label("owned"))
"""Every sample without its pixels, and whether it is a subject's or staged."""


def add(transaction: Transaction, sample: Row, packed: bytes, template: bytes, made_by: str) -> None:
    number = transaction.insert(samples, packed, **sample)
    transaction.insert(staged, template, id=number, made_by=made_by, **references.named(sample))


def publish(transaction: Transaction, numbers: list[int]) -> None:
    """Give staged samples to their subjects. The caller has counted the change."""
    chosen = staged.c.id.in_(numbers)
    arriving = sa.select(staged, sa.literal(transaction.changes, sa.BigInteger)).where(chosen)
    transaction.connection.execute(templates.insert().from_select([*staged.c.keys(), "change"], arriving))
    transaction.connection.execute(staged.delete().where(chosen))


def withdraw(transaction: Transaction, numbers: list[int]) -> None:
    """Take samples from their subjects, for `sweep` to delete. The caller has counted the change."""
    references.drop_templates(transaction, templates.c.id.in_(numbers))
    transaction.connection.execute(staged.insert(), [{"id": number} for number in numbers])


def sweep(store: Store) -> None:
    """Delete every staged sample. A restore that is under way then fails, and changes nothing."""
    with store.reading() as transaction:
        numbers = [row["id"] for row in transaction.rows(sa.select(staged.c.id))]
    store.in_steps(numbers, references.discard)

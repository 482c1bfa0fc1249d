"""A reference is a sample and its template: two rows that come and go together."""

import time

import sqlalchemy as sa

from thenar.errors import Damaged, GalleryError
from thenar.storage.schema import care, removals, samples, sketches, staged, templates
from thenar.storage.transaction import Row, Transaction

MAX_REFERENCES = 10
"""Kept for one subject and trait. A further hand may bring as many again."""

OWNED = ~sa.exists().where(staged.c.id == samples.c.id)
"""Every query on samples needs this: the others are on their way in or out, during a restore."""

TEMPLATES = sa.select(*(column for column in templates.c if column is not templates.c.spacer))
TEMPLATES_BY_ID = TEMPLATES.where(templates.c.id.in_(sa.bindparam("ids", expanding=True)))
ORPHANS = sa.select(templates.c.id).where(~sa.exists().where(samples.c.id == templates.c.id))
"""Templates whose sample is gone."""

_OF_SUBJECT = sa.select(samples.c.id, samples.c.trait, samples.c.digest).where(
    samples.c.subject == sa.bindparam("subject"), OWNED
)
_STAGED = sa.select(samples.c.id).where(~OWNED)


def named(sample: Row) -> dict[str, str]:
    """The columns that a sample shares with its template."""
    return {column: sample[column] for column in care(samples).identity}


def of_subject(transaction: Transaction, subject: str) -> list[Row]:
    """The id, trait and digest of each sample."""
    return transaction.rows(_OF_SUBJECT, subject=subject)


def add(transaction: Transaction, packed: bytes, template: bytes, made_by: str, **identity: str) -> None:
    """Store a sample under its subject, trait and digest. The caller has counted the change."""
    for row in transaction.rows(_STAGED.filter_by(**identity)):
        discard(transaction, row["id"])
    number = transaction.insert(samples, packed, added=time.time(), **identity)
    transaction.insert(
        templates, template, id=number, made_by=made_by, change=transaction.changes, **identity
    )


def erase(transaction: Transaction, subject: str) -> None:
    """Delete a subject's references."""
    transaction.next_change()
    drop_templates(transaction, templates.c.subject == subject)
    for row in transaction.rows(_STAGED.filter_by(subject=subject)):
        transaction.delete(staged, id=row["id"])
    transaction.delete(samples, subject=subject)


def drop(transaction: Transaction, sample: int) -> None:
    """Delete one reference. The caller has counted the change."""
    drop_templates(transaction, templates.c.id == sample)
    transaction.delete(samples, id=sample)


def drop_templates(transaction: Transaction, chosen: sa.ColumnElement[bool]) -> None:
    """Also leaves word for other processes' indexes. The caller has counted the change."""
    gone = sa.select(templates.c.id, sa.literal(transaction.changes, sa.BigInteger)).where(chosen)
    transaction.connection.execute(removals.insert().from_select(["id", "change"], gone))
    matched = sketches.c.sample.in_(sa.select(templates.c.id).where(chosen))
    transaction.connection.execute(sketches.delete().where(matched))
    transaction.connection.execute(templates.delete().where(chosen))


def discard(transaction: Transaction, sample: int) -> None:
    """Delete a sample if it is staged."""
    if transaction.connection.execute(staged.delete().filter_by(id=sample)).rowcount:
        transaction.delete(samples, id=sample)


def none_usable(subject: str) -> GalleryError:
    return GalleryError(
        "no_references",
        f"The gallery's method cannot use any sample of {subject!r}. "
        "Check who they are, and replace their images (--replace).",
    )


def damaged(subject: str) -> Damaged:
    return Damaged(f"The record of {subject!r} is damaged or was altered. Run `thenar repair`.")

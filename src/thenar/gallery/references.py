"""A reference is a sample and its template: two rows that come and go together."""

import sqlalchemy as sa

from thenar.errors import GalleryError
from thenar.gallery import schema
from thenar.gallery.schema import samples, templates
from thenar.gallery.store import Transaction


def add(transaction: Transaction, packed: bytes, template: bytes, made_by: str, **identity: str) -> None:
    """Store a sample under its subject, trait and digest. The caller has counted the change."""
    number = transaction.insert(samples, packed, **identity)
    transaction.insert(templates, template, id=number, recipe=made_by, change=transaction.changes, **identity)


def erase(transaction: Transaction, *, subject: str | None) -> None:
    """Delete one subject's references, or everybody's, and leave word for other processes' indexes."""
    equal = {} if subject is None else {"subject": subject}
    change = sa.literal(transaction.next_change(), sa.BigInteger)
    gone = sa.select(templates.c.id, change).filter_by(**equal)
    transaction.connection.execute(schema.removals.insert().from_select(["id", "change"], gone))
    transaction.delete(templates, **equal)
    transaction.delete(samples, **equal)


def none_usable(subject: str) -> GalleryError:
    return GalleryError(
        "no_references",
        f"The gallery's method cannot use any sample of {subject!r}. "
        "Check who they are, and enrol them again as a further hand (--further-hand).",
    )


def damaged(subject: str) -> GalleryError:
    return GalleryError(
        "damaged", f"The record of {subject!r} is damaged or was altered. Run `thenar repair`."
    )

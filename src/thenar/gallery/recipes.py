"""Which method, with which model, a gallery uses for each trait."""

import sqlalchemy as sa

from thenar import registry
from thenar.errors import GalleryError, UsageError
from thenar.gallery import schema
from thenar.gallery.store import Transaction

_TABLE = schema.methods
_CHOSEN = sa.select(_TABLE.c.method).filter_by(trait=sa.bindparam("trait"))
# A minimum is always read from the index. For EXISTS, PostgreSQL may scan the whole table.
_FIRST = sa.select(sa.func.min(schema.templates.c.change)).where(schema.templates.c.trait == _TABLE.c.trait)
_TRAITS = sa.select(_TABLE.c.trait, _FIRST.scalar_subquery().is_not(None).label("held"))


def choose(transaction: Transaction, trait: str, name: str, model: bytes) -> None:
    transaction.delete(_TABLE, trait=trait)
    transaction.insert(_TABLE, model, trait=trait, method=name, change=transaction.next_change())


def admit(transaction: Transaction, trait: str) -> None:
    """Record a trait on its first use."""
    if transaction.row(_CHOSEN, trait=trait) is None:
        choose(transaction, trait, registry.DEFAULT, b"")


def traits(transaction: Transaction) -> list[str]:
    """The traits that have samples or, in an empty gallery, those that were used or calibrated."""
    rows = transaction.rows(_TRAITS)
    return sorted([row["trait"] for row in rows if row["held"]] or [row["trait"] for row in rows])


def only(held: list[str]) -> str:
    """The trait that a caller means by naming none."""
    if len(held) != 1:
        raise UsageError(
            "trait_needed", f"Say which trait the images show: {', '.join(held or registry.TRAITS)}."
        )
    return held[0]


def damaged(trait: str) -> GalleryError:
    return GalleryError(
        "damaged",
        f"The stored method for {trait} is damaged or was altered. "
        "Set it again with `thenar calibrate` or `thenar method`.",
    )

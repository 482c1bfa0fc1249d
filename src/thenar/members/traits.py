"""The traits that a gallery holds, and the method and model that it has chosen for each."""

import sqlalchemy as sa

from thenar.comparing import registry
from thenar.errors import Damaged, UsageError
from thenar.storage.schema import methods, templates
from thenar.storage.transaction import Row, Transaction

_CHOSEN = sa.select(methods.c.arrival).filter_by(trait=sa.bindparam("trait"))
# A minimum is always read from the index. For EXISTS, PostgreSQL may scan the whole table.
_FIRST = sa.select(sa.func.min(templates.c.change)).where(templates.c.trait == methods.c.trait)
_TRAITS = sa.select(methods.c.trait, methods.c.arrival, _FIRST.scalar_subquery().is_not(None).label("held"))


def choose(transaction: Transaction, trait: str, method: str, model: bytes) -> None:
    earlier = transaction.row(_CHOSEN, trait=trait) or {}
    transaction.delete(methods, trait=trait)
    transaction.insert(
        methods, model, trait=trait, method=method, change=transaction.next_change(), **earlier
    )


def method_of(transaction: Transaction, trait: str) -> str:
    """The name of the method that the gallery has chosen."""
    (row,) = transaction.rows(sa.select(methods).filter_by(trait=trait))
    if transaction.open(methods, row) is None:
        raise damaged(trait)
    return str(row["method"])


def admit(transaction: Transaction, trait: str) -> None:
    """Call it before storing a sample. A trait that has none yet comes after those that have."""
    rows = {row["trait"]: row for row in transaction.rows(_TRAITS)}
    if trait not in rows:
        choose(transaction, trait, registry.DEFAULT, b"")
    if trait not in rows or not rows[trait]["held"]:
        set_arrival(transaction, trait, 1 + max(map(_arrival, rows.values()), default=0))


def set_arrival(transaction: Transaction, trait: str, arrival: int | None) -> None:
    transaction.connection.execute(methods.update().filter_by(trait=trait), {"arrival": arrival})


def held(transaction: Transaction) -> list[str]:
    """The traits that have samples or, in an empty gallery, those that were used or calibrated.

    The first has been held longest. It is what a door means by naming none, whatever is enrolled later.
    """
    rows = sorted(transaction.rows(_TRAITS), key=lambda row: (_arrival(row), row["trait"]))
    return [row["trait"] for row in rows if row["held"]] or [row["trait"] for row in rows]


def only(traits: list[str]) -> str:
    """The trait that is meant where a guess would be stored."""
    if len(traits) != 1:
        raise UsageError(
            "trait_needed", f"Say which trait the images show: {', '.join(traits or registry.TRAITS)}."
        )
    return traits[0]


def damaged(trait: str) -> Damaged:
    return Damaged(
        f"The stored method for {trait} is damaged or was altered. "
        "Set it again with `thenar calibrate` or `thenar method`."
    )


def _arrival(row: Row) -> int:
    return row["arrival"] if isinstance(row["arrival"], int) else 0

"""The methods that a gallery decides with, loaded and ready."""

import sqlalchemy as sa

from thenar.comparing import registry
from thenar.members import traits
from thenar.methods.base import Method
from thenar.methods.templates import Model
from thenar.storage.schema import history, methods
from thenar.storage.transaction import Row, Transaction

_CHOICE = (
    sa.select(methods.c.change, history.c.mark)
    .outerjoin_from(methods, history, methods.c.change == history.c.change)
    .where(methods.c.trait == sa.bindparam("trait"))
)


def made_by(method: Method) -> str:
    """Templates are interchangeable exactly when this is the same."""
    return f"{method.name} {method.version}"


class Methods:
    """Loads each method once, and again only when some process has changed it."""

    def __init__(self) -> None:
        self._loaded: dict[str, tuple[Row | None, Method]] = {}

    def get(self, transaction: Transaction, trait: str) -> Method:
        choice = transaction.row(_CHOICE, trait=trait) if trait in registry.TRAITS else None
        loaded = self._loaded.get(trait)
        if loaded is None or loaded[0] != choice:
            method = _load(transaction, trait) if choice else registry.get_method(trait)
            loaded = self._loaded[trait] = choice, method
        return loaded[1]


def _load(transaction: Transaction, trait: str) -> Method:
    (row,) = transaction.rows(sa.select(methods).filter_by(trait=trait))
    model = transaction.open(methods, row)
    if model is None:
        raise traits.damaged(trait)
    return stored(trait, row["method"], model)


def stored(trait: str, name: str, model: bytes) -> Method:
    return registry.get_stored(trait, name, Model.from_bytes(model) if model else None)

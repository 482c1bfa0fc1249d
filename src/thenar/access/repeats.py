"""Find a request's lines in the log again by its idempotency key, of which only a hash is kept."""

import hashlib

import sqlalchemy as sa

from thenar.access.callers import Caller
from thenar.storage.schema import log
from thenar.storage.transaction import Row, Transaction

_MARKED = sa.select(log).filter_by(request=sa.bindparam("request"))


def mark(caller: Caller, key: str | None, *kind: str) -> str:
    """The decision's line has no `kind`."""
    return hashed(caller.id, key, *kind)


def line(transaction: Transaction, caller: Caller, key: str | None, *kind: str) -> Row | None:
    return None if key is None else transaction.row(_MARKED, request=mark(caller, key, *kind))


def hashed(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()

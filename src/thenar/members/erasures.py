"""What was erased on purpose, so that no restore brings it back.

Anyone could guess a name from its plain digest. So a row holds a mark: the digest, keyed with an encrypted salt.
"""

import hmac
import secrets
from collections.abc import Iterable
from typing import Self

import sqlalchemy as sa

from thenar.storage.schema import erasures, salts
from thenar.storage.transaction import Row, Transaction

_SALT_BYTES = 32
_SALTS = sa.select(salts).order_by("id")
_LAST = sa.select(sa.func.max(erasures.c.time)).where(
    erasures.c.digest.in_(sa.bindparam("marks", expanding=True))
)


class Erasures:
    """All that a gallery or a backup knows of, for many questions."""

    def __init__(self, rows: Iterable[Row], own_salts: Iterable[bytes]) -> None:
        self._salts = list(own_salts)
        self._latest = {row["digest"]: row["time"] for row in sorted(rows, key=lambda row: row["time"])}

    @classmethod
    def of(cls, transaction: Transaction) -> Self:
        return cls(transaction.rows(sa.select(erasures)), _salts(transaction))

    def last(self, digest: str) -> float | None:
        marks = _marks(self._salts, digest) if self._latest else ()
        return max((self._latest[mark] for mark in marks if mark in self._latest), default=None)

    def since(self, digest: str, moment: float) -> bool:
        """Whether it was erased then or later."""
        return (last := self.last(digest)) is not None and last >= moment


def last(transaction: Transaction, digest: str) -> float | None:
    marks = _marks(_salts(transaction), digest)
    erased: float | None = transaction.connection.scalar(_LAST, {"marks": marks})
    return erased


def record(transaction: Transaction, digest: str, moment: float) -> None:
    if not (held := _salts(transaction)):
        held = [secrets.token_bytes(_SALT_BYTES)]
        transaction.insert(salts, held[0], id=secrets.token_hex(8))
    mark = _mark(held[0], digest)
    transaction.delete(erasures, digest=digest)  # From 0.2.0. The later erasure covers it.
    transaction.delete(erasures, digest=mark, time=moment)
    transaction.insert(erasures, digest=mark, time=moment)


def undo(transaction: Transaction, returned: Iterable[tuple[str, float]]) -> None:
    """Forget each digest's erasures from that moment on."""
    rows, held = transaction.rows(sa.select(erasures)), _salts(transaction)
    since = {mark: moment for digest, moment in returned for mark in _marks(held, digest)} if rows else {}
    for row in rows:
        if row["digest"] in since and row["time"] >= since[row["digest"]]:
            transaction.delete(erasures, **row)


def _salts(transaction: Transaction) -> list[bytes]:
    """The gallery's own, and those that restores have brought."""
    return [salt for row in transaction.rows(_SALTS) if (salt := transaction.open(salts, row))]


def _marks(held: Iterable[bytes], digest: str) -> list[str]:
    """Those whom 0.2.0 removed have the plain digest: the log still names them anyway."""
    return [digest, *(_mark(salt, digest) for salt in held)]


def _mark(salt: bytes, digest: str) -> str:
    return hmac.digest(salt, digest.encode(), "sha256").hex()

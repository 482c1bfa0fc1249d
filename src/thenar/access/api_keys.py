"""The keys with which callers of the service prove their role. Only hashes are stored."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from datetime import datetime
from typing import cast

import sqlalchemy as sa

from thenar.access import doors
from thenar.access.callers import ROLES, Caller, Role
from thenar.errors import NotFound, UsageError
from thenar.storage import events, names, revoking
from thenar.storage.schema import api_keys
from thenar.storage.store import Store
from thenar.storage.transaction import Row, Transaction

_BY_DIGEST = sa.select(api_keys).filter_by(digest=sa.bindparam("digest"))


@dataclass(frozen=True)
class ApiKey:
    id: str
    name: str
    role: str
    created: datetime
    revoked: bool
    door: str | None = None

    @property
    def caller(self) -> Caller:
        return Caller.with_key(self.id, self.name, cast(Role, self.role)).at(self.door)


class ApiKeys:
    """`Gallery.keys`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def create(
        self, role: str, name: str | None = None, *, door: str | None = None, actor: str | None = None
    ) -> tuple[ApiKey, str]:
        """A new key, and its secret, which can never be shown again."""
        if role not in ROLES:
            raise UsageError("unknown_role", f"There is no role {role!r}. Choose from {', '.join(ROLES)}.")
        if door is not None and role != "terminal":
            raise UsageError("usage", "Only a terminal key belongs to a door.")
        with self._store.writing() as transaction:
            door = None if door is None else doors.require(transaction, door).name
            return _create(transaction, role, names.clean(name or door or role), door, actor)

    def create_first(self) -> str | None:
        """The secret of a new admin key, if this gallery never had any key."""
        with self._store.writing() as transaction:
            if transaction.row(sa.select(api_keys.c.id).limit(1)):
                return None
            return _create(transaction, "admin", "first", None, None)[1]

    def authenticate(self, secret: str) -> ApiKey | None:
        with self._store.reading() as transaction:
            row = transaction.row(_BY_DIGEST, digest=_digest(secret))
            valid = row and not row["revoked"] and transaction.open(api_keys, row) is not None
        return _described(transaction, row) if row and valid else None

    def revoke(self, key_id: str, *, actor: str | None = None) -> None:
        with self._store.writing() as transaction:
            row = transaction.row(sa.select(api_keys).filter_by(id=names.clean(key_id)))
            if row is None:
                raise NotFound("unknown_key", "No key has that id. `thenar keys list` shows them.")
            revoking.revoke(transaction, row)
            _record(transaction, "revoke-key", actor, _described(transaction, row))

    def list(self) -> list[ApiKey]:
        with self._store.reading() as transaction:
            return [
                _described(transaction, row)
                for row in transaction.rows(sa.select(api_keys).order_by("created"))
            ]


def _create(
    transaction: Transaction, role: str, name: str, door: str | None, actor: str | None
) -> tuple[ApiKey, str]:
    secret = f"thenar_{secrets.token_urlsafe(32)}"
    row = {"id": secrets.token_hex(6), "name": name, "role": role, "created": time.time(), "revoked": 0}
    sealed = transaction.seal(api_keys, row | {"digest": _digest(secret)}, (door or "").encode())
    transaction.connection.execute(api_keys.insert(), sealed)
    key = _described(transaction, sealed)
    _record(transaction, "create-key", actor, key)
    return key, secret


def _record(transaction: Transaction, action: str, actor: str | None, key: ApiKey) -> None:
    events.record(transaction, action, actor, door=key.door, detail=f"{key.name} ({key.id})")


def _digest(secret: str) -> str:
    """A fast hash will do: 256 random bits cannot be guessed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _described(transaction: Transaction, row: Row) -> ApiKey:
    door = (transaction.open(api_keys, row) or b"").decode() or None
    return ApiKey(
        row["id"], row["name"], row["role"], transaction.local(row["created"]), bool(row["revoked"]), door
    )

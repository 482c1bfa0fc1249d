"""A gallery's database together with its key: transactions that read and write sealed rows."""

import contextlib
import json
import logging
import os
import re
import secrets
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs
import sqlalchemy as sa

from thenar.errors import GalleryError, UsageError
from thenar.gallery import schema
from thenar.gallery.database import Database
from thenar.gallery.postgres import Postgres
from thenar.gallery.sealing import Key, KeyFile
from thenar.gallery.sqlite import Sqlite

Row: TypeAlias = Mapping[Any, Any]

logger = logging.getLogger("thenar.gallery")

_STATE = sa.select(
    schema.gallery,
    sa.select(sa.column("version_num")).select_from(sa.table(schema.VERSION_TABLE)).label("revision"),
)
_MARK = sa.select(schema.history.c.mark).filter_by(change=sa.bindparam("change"))
_FORGET_FROM = schema.history.delete().where(schema.history.c.change >= sa.bindparam("first"))
# Alembic keeps the running migration in a global.
_MIGRATING = threading.Lock()


class Transaction:
    """One consistent view of the gallery, with the key that is current in it.

    It shows at least what was committed before `began`, a reading of `time.perf_counter`.
    """

    def __init__(self, connection: sa.Connection, key: Key, changes: int, began: float) -> None:
        self.connection = connection
        self.key = key
        self.changes = changes
        self.began = began

    def rows(self, query: sa.Executable, **values: object) -> list[Row]:
        return list(self.connection.execute(query, values).mappings())

    def row(self, query: sa.Executable, **values: object) -> Row | None:
        return self.connection.execute(query, values).mappings().first()

    def scan(self, table: sa.Table, *conditions: sa.ColumnElement[bool], page: int = 1000) -> Iterator[Row]:
        """Rows in the order of their one-column key, a page at a time, so that memory stays bounded."""
        (key,) = table.primary_key
        query = sa.select(table).where(*conditions).order_by(key).limit(page)
        rows = self.rows(query)
        while rows:
            yield from rows
            rows = self.rows(query.where(key > rows[-1][key.name])) if len(rows) == page else []

    def open(self, table: sa.Table, row: Row) -> bytes | None:
        """The row's content, or None if the row was altered."""
        return self.key.open(row["sealed"], context(table, row))

    def insert(self, table: sa.Table, content: bytes = b"", /, **row: object) -> Any:
        """Add a row, sealing `content` into it if it has the column. Returns the row's key."""
        if "sealed" in table.c:
            row["sealed"] = self.key.seal(content, context(table, row))
        inserted = self.connection.execute(table.insert(), row).inserted_primary_key
        assert inserted is not None
        return inserted[0]

    def reseal(self, table: sa.Table, row: Row, content: bytes = b"", /, **changed: object) -> None:
        (key,) = table.primary_key
        sealed = self.key.seal(content, context(table, {**row, **changed}))
        self.connection.execute(table.update().where(key == row[key.name]), {**changed, "sealed": sealed})

    def delete(self, table: sa.Table, **equal: object) -> None:
        self.connection.execute(table.delete().filter_by(**equal))

    def next_change(self) -> int:
        self.changes += 1
        self.connection.execute(schema.gallery.update(), {"changes": self.changes})
        # Only a counter that was damaged meets its own number again.
        self.connection.execute(_FORGET_FROM, {"first": self.changes})
        self.insert(schema.history, change=self.changes, mark=secrets.token_hex(8))
        return self.changes

    def mark(self, change: int) -> str | None:
        """Two views that give a change the same mark have the same past up to it."""
        row = self.row(_MARK, change=change)
        return row["mark"] if row else None


def context(table: sa.Table, row: Row) -> bytes:
    """What a sealed value is bound to."""
    return json.dumps([table.name, *(row[name] for name in table.info["bound"])], default=repr).encode()


class Store:
    """Opens, or makes, a gallery and its key."""

    def __init__(
        self, location: str | os.PathLike[str] | None, key_file: str | os.PathLike[str] | None, create: bool
    ) -> None:
        self.database = _connect(location, create)
        self._named_key_file = key_file
        self._key: Key | None = None
        try:
            with self.database.reading() as connection:
                revision = self._revision(connection)
            if revision is None:
                if not create:
                    raise self.database.missing()
                self.database.prepare()
            if revision != schema.REVISIONS[-1]:
                self._migrate()
            with self.reading():
                pass
        except BaseException:
            self.database.close()
            raise

    @contextlib.contextmanager
    def reading(self) -> Iterator[Transaction]:
        missed = None
        while True:
            began = time.perf_counter()
            with self.database.reading() as connection:
                state = self._state(connection)
                try:
                    transaction = self._transaction(connection, state, began, state["key_id"] == missed)
                except GalleryError:
                    # A `rekey` may have retired this view's key since it began. The next view has the new one.
                    if state["key_id"] == missed:
                        raise
                    missed = state["key_id"]
                    continue
                yield transaction
                return

    @contextlib.contextmanager
    def writing(self) -> Iterator[Transaction]:
        """All or nothing, and alone: no other writer runs until it ends."""
        with self.database.writing() as connection:
            began = time.perf_counter()
            yield self._transaction(connection, self._state(connection), began, latest=True)

    def _transaction(self, connection: sa.Connection, state: Row, began: float, latest: bool) -> Transaction:
        if state["revision"] != schema.REVISIONS[-1]:
            raise self._newer()
        return Transaction(connection, self._unlock(state, latest), state["changes"], began)

    def _unlock(self, state: Row, latest: bool) -> Key:
        """The key changes with `rekey`, here or in another process, and with the database itself.

        Only a state that is known to be the `latest` may bring a retired key back into use.
        """
        key = self._key
        if key is None or key.id != state["key_id"]:
            self.key_file = self._key_file(state["id"])
            key = self._key = self.key_file.find(state["key_id"], retired_too=latest)
        return key

    def _key_file(self, gallery_id: str) -> KeyFile:
        return KeyFile(self._named_key_file, gallery_id, self.database.place)

    def _state(self, connection: sa.Connection) -> Row:
        state = connection.execute(_STATE).mappings().first()
        if state is None:
            raise GalleryError(
                "damaged", f"The gallery {self.database.location} is damaged. Restore a backup."
            )
        return state

    def _revision(self, connection: sa.Connection) -> str | None:
        if not sa.inspect(connection).has_table(schema.VERSION_TABLE):
            return None
        revision: str = connection.scalar(sa.text(f"SELECT version_num FROM {schema.VERSION_TABLE}"))
        if revision not in schema.REVISIONS:
            raise self._newer()
        return revision

    def _migrate(self) -> None:
        from alembic import command, config

        with self.database.writing() as connection, _MIGRATING:
            new = self._revision(connection) is None  # Asked again: another process may have won the race.
            settings = config.Config(attributes={"connection": connection})
            scripts = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", scripts.replace("%", "%%"))
            command.upgrade(settings, "head")
            if new:
                identity = uuid.uuid4().hex
                key = self._key_file(identity).add()
                connection.execute(schema.gallery.insert(), {"id": identity, "key_id": key.id, "changes": 0})
            # Without its key, a gallery is left as it was.
            self._unlock(self._state(connection), latest=True)
        if new and not self._named_key_file:
            logger.warning(
                "Made the gallery %s. Its key is %s. Back up the key: without it the gallery cannot be read.",
                self.database.location,
                self.key_file.path,
            )

    def _newer(self) -> GalleryError:
        return GalleryError(
            "newer_gallery",
            f"The gallery {self.database.location} was made by a newer release. Upgrade Thenar to open it.",
        )


def _connect(location: str | os.PathLike[str] | None, create: bool) -> Database:
    """The database at a path or URL, or the user's default one."""
    if location is None:
        folder = platformdirs.user_data_path("thenar", ensure_exists=create)
        return Sqlite(folder / "gallery.db", create)
    text = os.fspath(location)
    if re.match(r"postgres(ql)?(\+\w+)?:", text):
        return Postgres(text)
    path = text.removeprefix("sqlite:///")
    # Never echoed: what is nearly a URL may hold a password.
    if not path or re.search(r"^[\w+]{2,}:/|password\s*=|\0", path):
        raise UsageError("bad_gallery", "A gallery is a file's path or a URL that starts postgresql://.")
    return Sqlite(Path(path).expanduser(), create)

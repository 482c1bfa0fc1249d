"""A gallery's database together with its key: the source of transactions."""

import contextlib
import itertools
import logging
import os
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

import platformdirs
import sqlalchemy as sa

from thenar.errors import Damaged, GalleryError, UsageError
from thenar.storage import schema, sealing, zones
from thenar.storage.database import PATIENCE_SECONDS, Database
from thenar.storage.postgres import Postgres
from thenar.storage.sealing import Key, KeyFile
from thenar.storage.sqlite import Sqlite
from thenar.storage.transaction import Row, Transaction

Item = TypeVar("Item")
Create: TypeAlias = bool | Literal["unless_lost"]
"""Whether to make a gallery that is missing. One is lost if a key file says that it was there."""

logger = logging.getLogger("thenar.gallery")

_STATE = sa.select(
    schema.gallery,
    sa.select(sa.column("version_num")).select_from(sa.table(schema.VERSION_TABLE)).label("revision"),
)
_STEP_GAP_SECONDS = 0.02
"""Several of the pauses with which another process tries for its turn."""
_HEALTH_BYTES = 8192
"""About what a decision writes."""
# Alembic keeps the running migration in a global.
_MIGRATING = threading.Lock()


class Store:
    """Opens, or makes, a gallery and its key."""

    def __init__(
        self, location: str | os.PathLike[str] | None, key_file: str | os.PathLike[str] | None, create: Create
    ) -> None:
        self.database = _connect(location)
        self._named_key_file = key_file
        self._keys: dict[str, Key] = {}
        try:
            if not self.database.exists():
                self._require_leave_to(create)
                self.database.make()
            with self.database.reading() as connection:
                revision = self._revision(connection)
            if revision is None:
                self._require_leave_to(create)
                self.database.prepare()
            if revision != schema.REVISIONS[-1]:
                self._migrate()
                self.database.settle()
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
                    transaction = self._transaction(connection, state, began, _key_ids(state) == missed)
                except GalleryError:
                    # A `rekey` may have retired this view's key since it began. The next view has the new one.
                    if _key_ids(state) == missed:
                        raise
                    missed = _key_ids(state)
                    continue
                yield transaction
                return

    @contextlib.contextmanager
    def writing(self, *, wipe: bool = False) -> Iterator[Transaction]:
        """All or nothing, and alone: no other writer runs until it ends. See `Database.settle` for `wipe`."""
        with self._alone(PATIENCE_SECONDS) as transaction:
            yield transaction
        self.database.settle(wipe=wipe)

    @contextlib.contextmanager
    def recording(self, patience: float = PATIENCE_SECONDS) -> Iterator[Transaction]:
        """As `writing`, and as safe from a crash, but not settled: for decisions, which must be quick."""
        with self._alone(patience) as transaction:
            yield transaction
        self.database.tidy()

    @contextlib.contextmanager
    def step(self) -> Iterator[Transaction]:
        """One short transaction of a long job, with a gap for doors after it. The job settles when it ends."""
        with self._alone(PATIENCE_SECONDS) as transaction:
            yield transaction
        time.sleep(_STEP_GAP_SECONDS)
        self.database.tidy()

    def in_steps(self, items: Iterable[Item], work: Callable[[Transaction, Item], object]) -> None:
        """Do the work for each item, in as many steps as it takes. Making the items must be quick."""
        waiting = iter(items)
        for first in waiting:
            with self.step() as transaction:
                for item in itertools.chain([first], waiting):
                    work(transaction, item)
                    if transaction.has_lasted_a_step():
                        break

    def scan(
        self, table: sa.Table, *conditions: sa.ColumnElement[bool]
    ) -> Iterator[tuple[Row, bytes | None]]:
        """Each row and its content, or None if it is damaged. No transaction stays open in between."""
        rows: list[Row] = []
        while True:
            with self.reading() as transaction:
                rows = transaction.page(table, rows[-1] if rows else None, *conditions)
            if not rows:
                return
            for row in rows:
                yield row, transaction.open(table, row) if "sealed" in row else b""

    def try_writing(self, patience: float) -> None:
        """Raises if a decision could not be recorded now, as on a full disk."""
        with self.recording(patience) as transaction:
            transaction.delete(schema.health)
            transaction.connection.execute(schema.health.insert(), {"filler": os.urandom(_HEALTH_BYTES)})

    @contextlib.contextmanager
    def _alone(self, patience: float) -> Iterator[Transaction]:
        with self.database.writing(patience) as connection:
            began = time.perf_counter()
            yield self._transaction(connection, self._state(connection), began, latest=True)

    def _require_leave_to(self, create: Create) -> None:
        if not create:
            raise self.database.missing()
        if create == "unless_lost" and sealing.knows_of(self._named_key_file, self.database.place):
            raise GalleryError(
                "no_gallery",
                f"The gallery {self.database.location} is gone: its key is still here. Put the gallery back, or "
                "`thenar restore` a backup. To start an empty one, run `thenar keys create --role admin`.",
            )

    def _transaction(self, connection: sa.Connection, state: Row, began: float, latest: bool) -> Transaction:
        if state["revision"] != schema.REVISIONS[-1]:
            raise self._newer()
        return Transaction(connection, state, self._unlock(state, latest), began)

    def _unlock(self, state: Row, latest: bool) -> list[Key]:
        """The key changes with `rekey`, here or in another process, and with the database itself.

        Only a state that is known to be the `latest` may bring a retired key back into use.
        """
        keys, needed = self._keys, _key_ids(state)
        if list(keys) != needed:
            self.key_file = self._key_file(state["id"])
            keys = self._keys = {each: self.key_file.find(each, retired_too=latest) for each in needed}
        return list(keys.values())

    def _key_file(self, gallery_id: str) -> KeyFile:
        return KeyFile(self._named_key_file, gallery_id, self.database.place)

    def _state(self, connection: sa.Connection) -> Row:
        state = connection.execute(_STATE).mappings().first()
        if state is None:
            raise Damaged(f"The gallery {self.database.location} is damaged. Restore a backup.")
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
                state = {"id": identity, "key_id": key.id, "changes": 0, "zone": zones.of_this_machine()}
                connection.execute(schema.gallery.insert(), state)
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


def _key_ids(state: Row) -> list[str]:
    return [state["key_id"], *str(state["earlier_key_ids"] or "").split()]


def _connect(location: str | os.PathLike[str] | None) -> Database:
    """The database at a path or URL, or the user's default one."""
    if location is None:
        return Sqlite(platformdirs.user_data_path("thenar") / "gallery.db", own_folder=True)
    text = os.fspath(location)
    if re.match(r"postgres(ql)?(\+\w+)?:", text):
        return Postgres(text)
    path = text.removeprefix("sqlite:///")
    # Never echoed: what is nearly a URL may hold a password.
    if not path or re.search(r"^[\w+]{2,}:/|password\s*=|\0", path):
        raise UsageError("bad_gallery", "A gallery is a file's path or a URL that starts postgresql://.")
    return Sqlite(Path(path).expanduser())

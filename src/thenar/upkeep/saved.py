"""What a backup holds, read through once and checked before any of it is used."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from thenar.errors import UsageError
from thenar.members.erasures import Erasures
from thenar.members.subjects import SET_VALID_UNTIL
from thenar.storage import names, schema
from thenar.storage.transaction import Row
from thenar.upkeep import archive

_OLD_REPAIR = ("repair", "lost every sample, and must enrol again")
"""What a repair logged until 0.3.0, after a removal that was no erasure. Later backups list their erasures."""


class Saved:
    """Small tables are held in memory. Samples' pixels and the log are read from the file when needed."""

    def __init__(self, path: Path, passphrase: str) -> None:
        self._path, self._passphrase = path, passphrase
        self.tables: dict[sa.Table, list[tuple[dict[str, Any], bytes]]] = defaultdict(list)
        self.day_set_at: dict[str, float] = {}
        """When each subject's last valid day was last changed."""
        removed: dict[str, float] = {}
        for table, row, content in self.records():
            if table is not schema.log:
                self.tables[table].append((row, b"" if table is schema.samples else content))
            elif row["action"] == SET_VALID_UNTIL:
                self.day_set_at[row["subject"]] = max(row["time"], self.day_set_at.get(row["subject"], 0))
            elif row["action"] == "remove" and row["subject"]:
                removed[row["subject"]] = row["time"]
            elif (row["action"], row["outcome"]) == _OLD_REPAIR:
                removed.pop(row["subject"], None)
        if not self.tables[schema.gallery]:
            self._upgrade(removed)
        erased = Erasures(self.rows(schema.erasures), (salt for _, salt in self.tables[schema.salts]))
        self.subjects = {
            row["name"]: (row, content)
            for row, content in self.tables[schema.subjects]
            if not erased.since(names.digest(row["name"]), row["enrolled"])  # While it was being saved.
        }

    def rows(self, table: sa.Table) -> list[Row]:
        return [row for row, _ in self.tables[table]]

    def records(self) -> Iterator[tuple[sa.Table, dict[str, Any], bytes]]:
        """A column that is newer than the backup gets its default."""
        for name, row, content in archive.read(self._path, self._passphrase):
            table = schema.metadata.tables.get(name)
            columns = schema.care(table).saved if table is not None else ()
            if table is None or not row or not set(row) <= set(columns):
                raise UsageError("bad_backup", "The backup holds records that this release does not know.")
            defaults = {each: getattr(table.c[each].default, "arg", None) for each in columns}
            if table is schema.log and "detail" not in row and row["action"] in ("create-key", "revoke-key"):
                # Until 0.3.0 the outcome was the key's id.
                row |= {"detail": row["outcome"], "outcome": "done"}
            yield table, defaults | row, content

    def _upgrade(self, removed: dict[str, float]) -> None:
        """Until 0.3.0, only the log told of erasures, and only the order of samples of the first trait."""
        enrolled = {row["name"]: row["enrolled"] for row in self.rows(schema.subjects)}
        self.tables[schema.erasures] = [
            ({"digest": names.digest(str(name)), "time": time}, b"")
            for name, time in removed.items()
            if enrolled.get(name, math.inf) > time
        ]
        arrived = list(dict.fromkeys(row["trait"] for row in self.rows(schema.samples)))
        for row, _ in self.tables[schema.methods]:
            row["arrival"] = 1 + arrived.index(row["trait"]) if row["trait"] in arrived else None

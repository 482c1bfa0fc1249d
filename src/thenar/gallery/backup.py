"""What goes into a backup, and how it comes back. Templates do not: they are rebuilt."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from thenar.errors import GalleryError, UsageError
from thenar.gallery import log, recipes, references, schema, subjects
from thenar.gallery.archive import Record
from thenar.gallery.store import Transaction, logger
from thenar.gallery.upkeep import LARGE_ROWS

_KEPT = {
    schema.methods: ("trait", "method"),
    schema.subjects: ("name", "valid_until", "enrolled"),
    schema.samples: ("subject", "trait", "digest"),
    schema.api_keys: ("id", "name", "role", "digest", "created", "revoked"),
    schema.log: ("time", "action", "subject", "trait", "outcome", "actor"),
}


def records(transaction: Transaction, replacing: bool) -> Iterator[Record]:
    """A damaged row is reported and left out, unless that would overwrite what may be its last good copy."""
    for table, columns in _KEPT.items():
        for row in transaction.scan(table, page=LARGE_ROWS if table is schema.samples else 1000):
            facts = {name: row[name] for name in columns}
            content = transaction.open(table, row) if "sealed" in row else b""
            if content is not None:
                yield table.name, facts, content
                continue
            if table is schema.methods:
                # Without this row the trait would fall back, unnoticed, to the shipped calibration.
                raise recipes.damaged(row["trait"])
            damage = f"A row of {row[columns[0]]!r} in {table.name} is damaged"
            if replacing:
                raise GalleryError(
                    "damaged",
                    f"{damage}, so the older backup stays. Use a new file, and run `thenar repair`.",
                )
            logger.warning("%s, and is not in the backup. Run `thenar repair`.", damage)
            if table is schema.subjects:
                yield table.name, facts | {"valid_until": subjects.LONG_AGO}, b""


def restore(transaction: Transaction, saved: Iterable[Record], replace: bool) -> None:
    """The gallery's own log and API keys stay, so that no entry is lost and no revoked key revives."""
    if transaction.row(sa.select(schema.subjects.c.name).limit(1)) and not replace:
        raise GalleryError(
            "not_empty", "The gallery has subjects. Restore into a new one, or replace them (--replace)."
        )
    references.erase(transaction, subject=None)
    for emptied in (schema.subjects, schema.methods):
        transaction.delete(emptied)
    logged = {(row["time"], row["action"], row["subject"]) for row in transaction.scan(schema.log)}
    held = {row["id"]: row for row in transaction.scan(schema.api_keys)}
    for table, row, content in saved:
        if set(row) != set(_KEPT.get(schema.metadata.tables.get(table, schema.gallery), [None])):
            raise UsageError("bad_backup", "The backup holds records that this release does not know.")
        match table:
            case "methods":
                recipes.choose(transaction, row["trait"], row["method"], content)
            case "subjects":
                subjects.add(transaction, **row)
            case "samples":
                references.add(transaction, content, b"", "", **row)
            case "api_keys" if row["id"] not in held:
                transaction.insert(schema.api_keys, **row)
            case "api_keys" if row["revoked"]:
                transaction.reseal(schema.api_keys, held[row["id"]], revoked=1)
            case "log" if (row["time"], row["action"], row["subject"]) not in logged:
                transaction.insert(schema.log, **row)
    log.record(transaction, "restore", None)

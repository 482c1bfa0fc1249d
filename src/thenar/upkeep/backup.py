"""Save a gallery. Templates are left out: they are rebuilt."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from thenar.errors import Damaged, GalleryError, Unavailable, UsageError
from thenar.members import references, subjects, traits
from thenar.members.erasures import Erasures
from thenar.storage import events, schema
from thenar.storage.store import Store, logger
from thenar.storage.transaction import Row, Transaction
from thenar.upkeep import archive
from thenar.upkeep.archive import Record

# Read after the one moment that the other tables show, because a long reader would hold up removals.
_READ_LATER = (schema.samples, schema.log, schema.erasures, schema.salts)
_SAVED_SAMPLES = (
    sa.select(schema.samples.c.id, schema.samples.c.subject).where(references.OWNED).order_by("id")
)


def save(store: Store, path: Path, passphrase: str) -> None:
    if replacing := archive.exists(path):
        _refuse_loss(store, path, passphrase)
    archive.write(path, passphrase, _records(store, replacing))


def _refuse_loss(store: Store, path: Path, passphrase: str) -> None:
    """An older backup gives way only if each of its subjects is in the gallery still, or was erased from it."""
    advice = "It stays as it is. Choose another name, or delete it if you mean to."
    saved = []
    try:
        with contextlib.closing(archive.read(path, passphrase)) as records:
            for table, row, _ in records:
                if table == schema.samples.name:  # The subjects come before them.
                    break
                if table == schema.subjects.name:
                    saved.append(row)
    except UsageError as error:
        raise UsageError(
            error.code, f"The older backup cannot be checked. {error.message} {advice}"
        ) from error
    with store.reading() as transaction:
        held = {row["name"]: row["enrolled"] for row in transaction.scan(schema.subjects)}
        renamed = {
            digest
            for row in transaction.scan(schema.subjects)
            for digest in subjects.known(transaction, row).former_names
        }
        erased = Erasures.of(transaction)
        lost = [
            row["name"]
            for row in saved
            # A time that was damaged reads as 0.
            if held.get(row["name"]) not in (row["enrolled"], 0)
            and subjects.digest(row) not in renamed
            and not (held and subjects.was_erased(erased, row))
        ]
    if lost:
        raise GalleryError(
            "would_lose_backup",
            f"{path} holds subjects that this gallery lacks: {len(lost)}, such as {lost[0]!r}. {advice}",
        )


def _records(store: Store, replacing: bool) -> Iterator[Record]:
    with store.reading() as transaction:
        moment = [
            (table, row, transaction.open(table, row) if "sealed" in row else b"")
            for table in schema.metadata.sorted_tables
            if schema.care(table).saved and table not in _READ_LATER
            for row in transaction.scan(table)
        ]
        samples = transaction.rows(_SAVED_SAMPLES)
        last_event = events.last(transaction)
        kept = schema.log.c.time >= start if (start := events.kept_from(transaction)) else sa.true()
    for table, row, content in moment:
        yield from _record(table, row, content, replacing)
    enrolled = {row["name"]: row for table, row, _ in moment if table is schema.subjects}
    for sample in samples:
        with store.reading() as transaction:
            found = _sample(transaction, sample["id"], enrolled.get(sample["subject"]))
        if found:
            yield from _record(schema.samples, *found, replacing)
    for row, _ in store.scan(schema.log, schema.log.c.id <= last_event, kept):
        yield from _record(schema.log, row, b"", replacing)
    # Last, so that they cover whoever was erased meanwhile.
    for table in (schema.erasures, schema.salts):
        for row, content in store.scan(table):
            yield from _record(table, row, content, replacing)


def _sample(transaction: Transaction, number: int, owner: Row | None) -> tuple[Row, bytes | None] | None:
    row = transaction.row(schema.samples.select().filter_by(id=number))
    if row and (owner is None or row["subject"] == owner["name"]):
        return row, transaction.open(schema.samples, row)
    if owner and not subjects.was_erased(Erasures.of(transaction), owner):
        raise Unavailable("A subject was renamed, or lost a sample, during the backup. Run it again.")
    return None


def _record(table: sa.Table, row: Row, content: bytes | None, replacing: bool) -> Iterator[Record]:
    """A damaged row is reported and made harmless, unless that would overwrite what may be its last good copy."""
    care = schema.care(table)
    facts = {name: row[name] for name in care.saved}
    if content is not None:
        yield table.name, facts, content
        return
    if table is schema.methods:
        # Without this row the trait would fall back, unnoticed, to the shipped calibration.
        raise traits.damaged(row["trait"])
    damage = f"A row of {row[care.saved[0]]!r} in {table.name} is damaged"
    if replacing:
        raise Damaged(f"{damage}, so the older backup stays. Use a new file, and run `thenar repair`.")
    logger.warning("%s, and is not in the backup. Run `thenar repair`.", damage)
    if care.mended:
        yield table.name, {**facts, **care.mended}, b""

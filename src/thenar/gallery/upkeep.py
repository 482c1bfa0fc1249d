"""Work on every row of a gallery: a new key, or mending what is damaged."""

from pathlib import Path

from thenar.gallery import log, schema, subjects
from thenar.gallery.schema import samples, templates
from thenar.gallery.store import Store, Transaction, logger

LARGE_ROWS = 8
"""Samples read at a time: each may be tens of megabytes."""
_UNDATED = "lost the last valid day, and counts as expired until it is set again"


def rekey(store: Store) -> Path | None:
    """Seal everything anew in one transaction. Returns where the old key went, if it left the key file.

    The file gets the new key before that transaction, and loses the old one only after it.
    """
    with store.writing() as old:
        new = Transaction(old.connection, store.key_file.add(), old.changes, old.began)
        for table in schema.metadata.sorted_tables:
            if "sealed" in table.c:
                for row in old.scan(table, page=LARGE_ROWS if table is samples else 1000):
                    content = old.open(table, row)
                    if content is None:
                        logger.warning("A damaged row in %s stays as it is. Run `thenar repair`.", table.name)
                    else:
                        new.reseal(table, row, content)
        old.connection.execute(schema.gallery.update(), {"key_id": new.key.id})
        log.record(new, "rekey", None)
    keys = store.key_file
    try:
        keys.retire_before(new.key)
        reason = "a copy of the gallery in another place may need it"
    except OSError as error:
        reason = f"it cannot be moved to {keys.retired}: {error.strerror}"
    store.database.wipe_journal()
    if not keys.holds(old.key.id):
        return keys.retired
    logger.warning("The old key stays in %s, because %s.", keys.path, reason)
    return None


def repair(transaction: Transaction) -> dict[str, str]:
    """Make every subject's rows open again, and say what each one that was touched has lost.

    Nothing that fails to open is trusted. Templates are left stale, to be rebuilt from their samples.
    """
    done: dict[str, str] = {}
    change = transaction.next_change()
    for row in transaction.scan(samples, page=LARGE_ROWS):
        identity = {name: row[name] for name in samples.info["bound"]}
        if transaction.open(samples, row) is None:
            transaction.delete(samples, id=row["id"])
            done[row["subject"]] = "lost a sample"
            continue
        cached = transaction.row(templates.select().filter_by(id=row["id"], **identity))
        if cached is None or transaction.open(templates, cached) is None:
            transaction.delete(templates, id=row["id"])
            transaction.insert(templates, id=row["id"], recipe="", change=change, **identity)
            done.setdefault(row["subject"], "mended")
        if subjects.find(transaction, row["subject"]) is None:
            subjects.add(transaction, row["subject"], subjects.LONG_AGO)
            done[row["subject"]] = _UNDATED
    for row in transaction.scan(templates, ~samples.select().filter_by(id=templates.c.id).exists()):
        transaction.delete(templates, id=row["id"])
        transaction.insert(schema.removals, id=row["id"], change=change)
        done.setdefault(row["subject"], "lost a sample")
    for row in transaction.scan(schema.subjects):
        if not transaction.row(
            samples.select().with_only_columns(samples.c.id).filter_by(subject=row["name"])
        ):
            subjects.remove(transaction, row["name"], None)
            done[row["name"]] = "lost every sample, and must enrol again"
        elif transaction.open(schema.subjects, row) is None:
            transaction.reseal(schema.subjects, row, valid_until=subjects.LONG_AGO)
            done[row["name"]] = _UNDATED
    for row in transaction.scan(schema.api_keys):
        if transaction.open(schema.api_keys, row) is None:
            transaction.reseal(schema.api_keys, row, revoked=1)
            done[f"API key {row['id']}"] = "revoked"
    for name, outcome in done.items():
        log.record(transaction, "repair", None, name, outcome)
    return done

"""Make every row open again. Nothing that fails to open is trusted."""

import sqlalchemy as sa

from thenar.members import references, subjects
from thenar.storage import events, revoking, schema
from thenar.storage.schema import samples, templates
from thenar.storage.store import Store
from thenar.storage.transaction import Row, Transaction
from thenar.upkeep import staging

_UNDATED = "lost their rights, and counts as expired until the last valid day is set again"
_MENDED = {
    schema.subjects: ("{name}", _UNDATED),
    schema.api_keys: ("API key {id}", "revoked"),
    schema.doors: ("The door {name}", "removed, and admits nobody until it is added again"),
    schema.self_checks: ("The check of {trait} scores", "made anew"),
    schema.salts: ("The record of removals", "lost, so an older backup would bring those subjects back"),
}

_HAS_TEMPLATE = sa.exists().where(
    *(templates.c[name] == samples.c[name] for name in ("id", *schema.care(samples).bound))
)
_HAS_SUBJECT = sa.exists().where(schema.subjects.c.name == samples.c.subject)
_HAS_SAMPLE = sa.exists().where(samples.c.subject == schema.subjects.c.name, references.OWNED)


def repair(store: Store) -> dict[str, str]:
    """Says what each subject that was touched has lost. Templates are left stale, to be rebuilt.

    Reading every row takes long, so suspects are found first, and looked at again while writing.
    """
    staging.sweep(store)
    suspects = {
        row["id"] for table in (samples, templates) for row, content in store.scan(table) if content is None
    }
    with store.reading() as transaction:
        incomplete = sa.select(samples.c.id).where(~(_HAS_TEMPLATE & _HAS_SUBJECT))
        suspects |= {
            row["id"] for query in (incomplete, references.ORPHANS) for row in transaction.rows(query)
        }
    done: dict[str, str] = {}
    store.in_steps(sorted(suspects), lambda transaction, number: _mend_reference(transaction, number, done))

    damaged = [(table, row) for table in _MENDED for row, content in store.scan(table) if content is None]
    with store.writing(wipe=True) as transaction:
        for table, row in damaged:
            _mend_row(transaction, table, row, done)
        for row in transaction.scan(schema.subjects, ~_HAS_SAMPLE):
            if not subjects.is_handless(transaction, row["name"]):
                subjects.drop(transaction, row["name"])
                done[row["name"]] = "lost every sample, and must enrol again"
        for name, outcome in done.items():
            events.record(transaction, "repair", None, name, outcome)
    return done


def _mend_reference(transaction: Transaction, number: int, done: dict[str, str]) -> None:
    change = transaction.next_change()
    sample = transaction.row(samples.select().filter_by(id=number).where(references.OWNED))
    template = transaction.row(templates.select().filter_by(id=number))
    if sample is None or transaction.open(samples, sample) is None:
        if lost := sample or template:
            references.drop(transaction, number)
            done[lost["subject"]] = "lost a sample"
        return
    name, identity = sample["subject"], references.named(sample)
    if not template or identity.items() - template.items() or transaction.open(templates, template) is None:
        transaction.delete(templates, id=number)
        transaction.insert(templates, id=number, made_by="", change=change, **identity)
        done.setdefault(name, "mended")
    if subjects.find(transaction, name) is None:
        subjects.add(transaction, name, schema.LONG_AGO)
        done[name] = _UNDATED


def _mend_row(transaction: Transaction, table: sa.Table, seen: Row, done: dict[str, str]) -> None:
    key = {column.name: seen[column.name] for column in table.primary_key}
    row = transaction.row(table.select().filter_by(**key))
    if row is None or transaction.open(table, row) is not None:
        return
    if table is schema.api_keys:
        revoking.revoke(transaction, row)
    elif mended := schema.care(table).mended:
        transaction.reseal(table, row, **mended)
    else:
        transaction.delete(table, **key)
    who, outcome = _MENDED[table]
    done[who.format(**row)] = outcome

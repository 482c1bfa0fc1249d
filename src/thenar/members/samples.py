"""A subject's samples as staff handle them: look, remove one, or move them all to a new name."""

import time
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from thenar.errors import NameTaken, NotFound, Unavailable
from thenar.images import Sample
from thenar.members import erasures, packing, references, subjects
from thenar.methods.templates import Template
from thenar.storage import events, schema
from thenar.storage.schema import samples, templates
from thenar.storage.store import Store
from thenar.storage.transaction import Row, Transaction

_WITHOUT_PIXELS = sa.select(*samples.c["id", "subject", "trait", "digest", "added"]).where(references.OWNED)


@dataclass(frozen=True)
class StoredSample:
    id: int
    trait: str
    added: datetime | None
    """None if it was enrolled before 0.3.0."""
    quality: int | None
    """Out of 100. None if the gallery's method cannot use the sample."""


def listed(transaction: Transaction, name: str) -> list[StoredSample]:
    subjects.require(transaction, name)
    made = {
        row["id"]: transaction.open(templates, row)
        for row in transaction.rows(templates.select().filter_by(subject=name))
    }
    return [
        StoredSample(
            row["id"],
            row["trait"],
            transaction.local(row["added"]) if row["added"] else None,
            Template.from_bytes(content).quality if (content := made.get(row["id"])) else None,
        )
        for row in transaction.rows(_WITHOUT_PIXELS.filter_by(subject=name).order_by("id"))
    ]


def load(store: Store, name: str, number: int) -> Sample:
    return packing.unpack(packed(store, name, number))


def packed(store: Store, name: str, number: int) -> bytes:
    with store.reading() as transaction:
        return _opened(transaction, samples, _require(transaction, name, number)["id"], name)[1]


def erase(transaction: Transaction, name: str, number: int, actor: str | None) -> None:
    """On purpose, so that a restore does not bring it back. The subject stays, even with no sample left."""
    row = _require(transaction, name, number)
    transaction.next_change()
    references.drop(transaction, number)
    for digest in subjects.known(transaction, subjects.require(transaction, name)).digests_of(row["digest"]):
        erasures.record(transaction, digest, max(time.time(), row["added"]))
    if not references.of_subject(transaction, name):
        subjects.note(transaction, name, handless=True)
    events.record(transaction, "remove-sample", actor, name, trait=row["trait"])


def rename(store: Store, old: str, new: str, actor: str | None) -> None:
    """Digests and seals are bound to the name, so each is made anew. The log follows."""
    with store.reading() as transaction:
        numbers = [row["id"] for row in references.of_subject(transaction, old)]
    digests = {number: packing.digest(load(store, old, number), new) for number in numbers}
    with store.writing(wipe=True) as transaction:
        row = subjects.require(transaction, old)
        if subjects.find(transaction, new):
            raise NameTaken(f"There is already someone called {new!r}.")
        if {each["id"] for each in references.of_subject(transaction, old)} != digests.keys():
            raise Unavailable(f"The samples of {old!r} changed meanwhile. Try again.")
        change, held, chains = transaction.next_change(), subjects.details(transaction, row), []
        for number, digest in digests.items():
            for table, more in ((samples, {}), (templates, {"change": change})):
                stored, content = _opened(transaction, table, number, old)
                transaction.reseal(table, stored, content, subject=new, digest=digest, **more)
            chains.append(" ".join([*held.digests_of(stored["digest"]), digest]))
        former = (*held.former_names, subjects.digest(row))
        held = replace(held, former_names=former, sample_digests=tuple(chains))
        # A restore tells people apart by when they were enrolled, which must follow any erasure of the name.
        moved = subjects.new_row(
            new, row["valid_until"], subjects.last_erased(transaction, new), row["enrolled"]
        )
        transaction.reseal(schema.subjects, row, held.to_bytes(), **moved)
        transaction.delete(schema.locks, subject=new)
        transaction.connection.execute(schema.locks.update().filter_by(subject=old).values(subject=new))
        events.rename(transaction, new, None)  # Those were someone else's.
        events.rename(transaction, old, new)
        events.record(transaction, "rename", actor, new)


def _require(transaction: Transaction, name: str, number: int) -> Row:
    subjects.require(transaction, name)
    for row in transaction.rows(_WITHOUT_PIXELS.filter_by(subject=name)):
        if row["id"] == number:
            return row
    raise NotFound("unknown_sample", f"{name!r} has no sample {number}.")


def _opened(transaction: Transaction, table: sa.Table, number: int, name: str) -> tuple[Row, bytes]:
    row = transaction.row(table.select().filter_by(id=number))
    if row is None or (content := transaction.open(table, row)) is None:
        raise references.damaged(name)
    return row, content

"""Bring a backup into a gallery: all or nothing, while doors keep working.

Samples that the gallery lacks are staged, with their templates. One short transaction then swaps the
subjects. Those who are in both keep the rows that they have, and notice nothing.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from typing import TypeAlias

import sqlalchemy as sa

from thenar.comparing import registry
from thenar.errors import Damaged, GalleryError
from thenar.members import cache, erasures, methods, references, self_check, subjects, traits
from thenar.members.erasures import Erasures
from thenar.members.self_check import SelfCheck
from thenar.methods.base import Method
from thenar.runtime import workers
from thenar.storage import events, names, revoking, schema
from thenar.storage.schema import samples, templates
from thenar.storage.store import Store
from thenar.storage.transaction import PAGE_ROWS, Row, Transaction, identity
from thenar.upkeep import staging
from thenar.upkeep.plans import Plan, Planner, Restored
from thenar.upkeep.saved import Saved
from thenar.upkeep.swapping import Swap

_STAGED_BYTES = 2**22
"""Small samples share a transaction, up to this size."""
_EVENTS_PER_STEP = 5000
_OWN_RULES = (schema.gallery, schema.methods, schema.self_checks, schema.subjects, samples, schema.log)
"""Of any other table, the gallery gains the rows that it lacks."""

_Arrival: TypeAlias = tuple[Row, bytes, bytes]
"""A sample's identity, its packed pixels and its template."""


def restore(
    store: Store, saved: Saved, *, replace: bool, as_saved: bool, dry_run: bool, pool: Executor | None
) -> Restored:
    with store.reading() as transaction:
        planner = Planner(transaction, saved, replace, as_saved)
        plan = planner.plan(transaction)
    if dry_run:
        return plan.report
    staging.sweep(store)
    try:
        _stage(store, saved, plan, pool)
        _merge_log(store, saved, plan)
        # Planned again, because someone may have been erased meanwhile.
        with store.reading() as transaction:
            swap = Swap(transaction, planner.plan(transaction))
        with store.writing() as transaction:
            if not swap.is_current(transaction):
                swap = Swap(transaction, planner.plan(transaction))
            swap.apply(transaction)
            plan = swap.plan
            _merge_methods(transaction, saved, plan)
            _merge_the_rest(transaction, saved, plan)
            events.record(transaction, "restore", None)
    finally:
        with contextlib.suppress(GalleryError):  # The next restore or repair sweeps too.
            staging.sweep(store)
            store.database.settle(wipe=True)
    return plan.report


def _stage(store: Store, saved: Saved, plan: Plan, pool: Executor | None) -> None:
    # Templates need no model, and the backup's may be one that this release no longer decides with.
    chosen = {trait: registry.get_stored(trait, name, None) for trait, (name, _) in plan.methods.items()}
    made = workers.in_order(functools.partial(_derive, chosen), _lacking(store, saved, plan), pool)
    for some in _in_handfuls(made):
        with store.step() as transaction:
            for row, packed, template in some:
                _store(transaction, row, packed, template, methods.made_by(_method(chosen, row)))


def _lacking(store: Store, saved: Saved, plan: Plan) -> Iterator[tuple[Row, bytes]]:
    """The samples that the gallery does not have, or not in a sound state."""
    for table, row, packed in saved.records():
        if table is samples and identity(samples, row) in plan.samples:
            with store.reading() as transaction:
                sound = _opens(transaction, samples, row) and _opens(transaction, templates, row)
            if not sound:
                yield row, packed


def _opens(transaction: Transaction, table: sa.Table, sample: Row) -> bool:
    own = transaction.row(table.select().filter_by(**references.named(sample)))
    return own is not None and transaction.open(table, own) is not None


def _method(chosen: Mapping[str, Method], sample: Row) -> Method:
    return chosen.get(sample["trait"]) or registry.get_method(sample["trait"])


def _derive(chosen: Mapping[str, Method], sample: tuple[Row, bytes]) -> _Arrival:
    row, packed = sample
    return row, packed, cache.derive(_method(chosen, row), packed)


def _in_handfuls(arrivals: Iterator[_Arrival]) -> Iterator[list[_Arrival]]:
    some, size = [], 0
    for arrival in arrivals:
        some.append(arrival)
        if (size := size + len(arrival[1])) > _STAGED_BYTES or len(some) == PAGE_ROWS:
            yield some
            some, size = [], 0
    yield some


def _store(transaction: Transaction, row: Row, packed: bytes, template: bytes, made_by: str) -> None:
    own = transaction.row(staging.SAMPLES.filter_by(**references.named(row)))
    if own is None:
        staging.add(transaction, row, packed, template, made_by)
    elif own["owned"]:  # It is damaged. To mend it is right even if the restore then fails.
        transaction.reseal(samples, own, packed)
        transaction.delete(templates, id=own["id"])
        transaction.insert(
            templates,
            template,
            id=own["id"],
            made_by=made_by,
            change=transaction.next_change(),
            **references.named(row),
        )


def _merge_log(store: Store, saved: Saved, plan: Plan) -> None:
    """The gallery's own events stay. What a failed restore has added is history all the same."""
    logged = {hash(identity(schema.log, row)) for row, _ in store.scan(schema.log)}
    with store.reading() as transaction:
        start = events.kept_from(transaction) or 0
        erased = Erasures.of(transaction)
    kept_erased = set(plan.report.kept_erased)  # Perhaps under a later name.

    def without_erased(row: Row) -> Row:
        name = str(row["subject"])
        gone = name in kept_erased or (
            name not in plan.subjects and erased.since(names.digest(name), row["time"])
        )
        return {**row, "subject": None, "score": None, "threshold": None} if gone else row

    lacking = (
        without_erased(row)
        for table, row, _ in saved.records()
        if table is schema.log and row["time"] >= start and hash(identity(table, row)) not in logged
    )
    while rows := list(itertools.islice(lacking, _EVENTS_PER_STEP)):
        with store.step() as transaction:
            transaction.connection.execute(schema.log.insert(), rows)


def _merge_methods(transaction: Transaction, saved: Saved, plan: Plan) -> None:
    theirs = {row["trait"]: (row["method"], model) for row, model in saved.tables[schema.methods]}
    checks = {
        row["trait"]: SelfCheck.from_bytes(content) for row, content in saved.tables[schema.self_checks]
    }
    for trait, choice in plan.methods.items():
        row = transaction.row(schema.methods.select().filter_by(trait=trait))
        stays = row is not None and (row["method"], transaction.open(schema.methods, row)) == choice
        if not stays:
            traits.choose(transaction, trait, *choice)
        # A check is about one calibration. Of two that are about this one, the stricter holds.
        known = [checks[trait]] if trait in checks and theirs.get(trait) == choice else []
        with contextlib.suppress(Damaged):
            known += [self_check.read(transaction, trait)] if stays else []
        strictest = max(known, key=lambda check: check.factor, default=SelfCheck())
        self_check.write(transaction, trait, strictest, strictest.factor)
    for row in saved.rows(schema.methods):
        traits.set_arrival(transaction, row["trait"], row["arrival"])


def _merge_the_rest(transaction: Transaction, saved: Saved, plan: Plan) -> None:
    for table in set(saved.tables) - set(_OWN_RULES):
        held = {identity(table, row) for row in transaction.scan(table)}
        for row, content in saved.tables[table]:
            if identity(table, row) not in held:
                transaction.insert(table, content, **row)
    revoked = {row["id"] for row in saved.rows(schema.api_keys) if row["revoked"]}
    for own in transaction.scan(schema.api_keys):
        if own["revoked"] or own["id"] in revoked:  # The backup may have brought a revoked key's camera back.
            revoking.revoke(transaction, own)
    # Whoever has come back is no longer erased.
    enrolled = {names.digest(name): row["enrolled"] for name, (row, _) in plan.subjects.items()}
    enrolled |= {subjects.digest(row): 0 for row, _ in plan.subjects.values()}
    enrolled |= {row["digest"]: row["added"] or 0 for row in plan.samples.values()}
    erasures.undo(transaction, enrolled.items())
    if plan.into_empty:
        for settings in saved.rows(schema.gallery):
            kept = {name: value for name, value in settings.items() if value is not None}
            transaction.connection.execute(schema.gallery.update(), kept)

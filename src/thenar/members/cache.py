"""Templates are a cache of the samples: read them, and remake those that are stale."""

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from thenar.errors import UnusableImage
from thenar.members import packing, references
from thenar.members.methods import made_by
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.runtime import workers
from thenar.storage import events, schema
from thenar.storage.schema import samples, templates
from thenar.storage.store import Store, logger
from thenar.storage.transaction import Row, Transaction

Result = TypeVar("Result")

_REBUILT_PER_COMMIT = 200
_TRIES = 3
_OF_SUBJECT = references.TEMPLATES.filter_by(subject=sa.bindparam("subject"), trait=sa.bindparam("trait"))
_OF_SAMPLE = _OF_SUBJECT.filter_by(id=sa.bindparam("id"))
_IDENTITIES = sa.select(*samples.c["id", *schema.care(samples).bound]).where(
    samples.c.id.in_(sa.bindparam("ids", expanding=True))
)


class _OfSample(NamedTuple):
    id: int
    identity: Row
    content: bytes | None
    """Its packed pixels, and later its template. None if it is damaged or gone."""


@dataclass
class Stale(Exception):
    """Templates were made by another method or version. `retrying` deals with it."""

    method: Method
    subject: str | None = None


def of_subject(transaction: Transaction, method: Method, subject: str) -> dict[int, Template]:
    """The subject's templates, by sample."""
    rows = transaction.rows(_OF_SUBJECT, subject=subject, trait=method.trait)
    return {row["id"]: found for row in rows if (found := _opened(transaction, method, row)) is not None}


def of_sample(transaction: Transaction, method: Method, subject: str, sample: int) -> Template | None:
    """The sample's template, if it is that subject's."""
    row = transaction.row(_OF_SAMPLE, id=sample, subject=subject, trait=method.trait)
    return _opened(transaction, method, row) if row else None


def _opened(transaction: Transaction, method: Method, row: Row) -> Template | None:
    if row["made_by"] != made_by(method):
        raise Stale(method, row["subject"])
    content = transaction.open(templates, row)
    if content is None:
        raise references.damaged(row["subject"])
    return Template.from_bytes(content) if content else None


def derive(method: Method, packed: bytes) -> bytes:
    """A stored sample's template, or nothing if this method cannot use it."""
    try:
        return method.extract_stored(packing.unpack(packed)).to_bytes()
    except UnusableImage:
        return b""


def retrying(store: Store, work: Callable[[], Result], pool: Executor | None = None) -> Result:
    """Run `work`, rebuilding whatever templates it finds stale."""
    for _ in range(_TRIES):
        try:
            return work()
        except Stale as stale:
            rebuild(store, stale.method, stale.subject, pool)
    raise store.database.busy()


def rebuild(store: Store, method: Method, subject: str | None = None, pool: Executor | None = None) -> None:
    """Remake stale templates from their samples, in short transactions so that doors keep working."""
    stale = (
        sa.select(templates.c.id).filter_by(trait=method.trait).where(templates.c.made_by != made_by(method))
    )
    with store.reading() as transaction:
        rows = transaction.rows(stale if subject is None else stale.filter_by(subject=subject))
    numbers = [row["id"] for row in rows]
    made = workers.in_order(functools.partial(_remake, method), _stored(store, numbers), pool)
    while some := list(itertools.islice(made, _REBUILT_PER_COMMIT)):
        with store.step() as transaction:
            now = {"made_by": made_by(method), "change": transaction.next_change()}
            some = _still_the_same(transaction, some)
            for number, identity, template in some:
                if template is None:  # Leaves a row that does not open, so the damage stays in view.
                    update = templates.update().filter_by(id=number)
                    transaction.connection.execute(update, {**now, "sealed": b""})
                else:
                    transaction.reseal(templates, {"id": number}, template, **identity, **now)
            for name in sorted({identity["subject"] for _, identity, template in some if template == b""}):
                events.record(transaction, "rebuild", None, name, "unusable_sample", trait=method.trait)
                logger.warning(
                    "The method cannot use a sample of %r, which stays stored. "
                    "`thenar repair` lists who must enrol again.",
                    name,
                )


def _still_the_same(transaction: Transaction, made: list[_OfSample]) -> list[_OfSample]:
    """Leaves out those whose sample was renamed or erased meanwhile: storing them would bring the old name back."""
    rows = transaction.rows(_IDENTITIES, ids=[each.id for each in made])
    now = {row["id"]: references.named(row) for row in rows}
    return [each for each in made if each.identity == now.get(each.id, {})]


def unusable(store: Store) -> dict[str, str]:
    """What to tell of each subject with a sample that the gallery's method refuses."""
    refused, served = set[tuple[str, str]](), set[tuple[str, str]]()
    for row, template in store.scan(templates):
        (served if template else refused).add((row["subject"], row["trait"]))
    some = {name: "has a sample that the method cannot use" for name, _ in sorted(refused & served)}
    return some | {
        name: f"has no {trait} sample that the method can use, and must enrol again with --replace"
        for name, trait in sorted(refused - served)
    }


def _stored(store: Store, numbers: list[int]) -> Iterator[_OfSample]:
    for number in numbers:
        with store.reading() as transaction:
            row = transaction.row(sa.select(samples).filter_by(id=number))
            packed = transaction.open(samples, row) if row else None
        yield _OfSample(number, references.named(row) if row else {}, packed)


def _remake(method: Method, stored: _OfSample) -> _OfSample:
    return stored if stored.content is None else stored._replace(content=derive(method, stored.content))

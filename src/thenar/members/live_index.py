"""A search index that follows the gallery, whichever process changes it."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from thenar import search
from thenar.members import cache, references
from thenar.members.methods import made_by
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.storage.schema import removals, samples, templates
from thenar.storage.store import Store, logger
from thenar.storage.transaction import Row, Transaction

_RESTORES = 2
"""A second worker may die while the first one's shards are reloaded."""
_REMOVED = sa.select(removals.c.id).where(removals.c.change > sa.bindparam("seen"))
_CHANGED = references.TEMPLATES.where(
    templates.c.trait == sa.bindparam("trait"), templates.c.change > sa.bindparam("seen")
)

_Found = list[list[tuple[int, float]]]


class Hit(NamedTuple):
    """A subject's most alike sample, and its rated score."""

    sample: int
    subject: str
    score: float


class _Seen(NamedTuple):
    """The last change that an index has taken in, its mark, and when that was."""

    change: int = 0
    mark: str | None = None
    when: float = 0

    def is_in(self, transaction: Transaction) -> bool:
        return not self.change or transaction.mark(self.change) == self.mark


class LiveIndex:
    """One trait's templates in memory. Searches overlap each other, but never an update."""

    _seen: _Seen

    def __init__(self, store: Store, method: Method, pool: Executor | None) -> None:
        self._store = store
        self.method = method
        self.made_by = made_by(method)
        self._pool = pool
        self._empty()
        self._searching = 0
        self._gate = threading.Lock()
        self._idle = threading.Condition()

    def catch_up(self, transaction: Transaction) -> None:
        """Take in what has changed since the last call. The transaction must have written nothing."""
        seen = self._seen
        if transaction.changes == seen.change and seen.is_in(transaction):
            return
        with self._gate:
            if not self._seen.is_in(transaction):
                if transaction.began <= self._seen.when:  # Merely an older view than the last one.
                    return
                logger.warning("The database was rolled back or replaced. Reloading the search index.")
                self._wait_for_searches()
                self._empty()
            since = self._seen.change
            if transaction.changes <= since:
                return
            self._wait_for_searches()
            if self._subjects:
                self._forget([row["id"] for row in transaction.rows(_REMOVED, seen=since)])
            for rows in transaction.stream(_CHANGED, trait=self.method.trait, seen=since):
                usable = self._opened(transaction, rows)
                self._forget([row["id"] for row in rows])
                self._learn(usable)
            self._seen = _Seen(
                transaction.changes, transaction.mark(transaction.changes), time.perf_counter()
            )

    def best(
        self, probes: Sequence[Template], top: int, *, thorough: bool = True
    ) -> tuple[list[list[Hit]], int]:
        """For each probe up to `top` subjects, best first; and how many templates were searched."""
        return self._searched(
            lambda: [self._index.search(probe, top * self._most, thorough=thorough) for probe in probes], top
        )

    def others(self, members: Sequence[tuple[Row, bytes]], top: int) -> tuple[list[list[Hit]], int]:
        """As `best`, for what `read` gave, leaving out each one's own subject. A pair shows on one side at least."""

        def find() -> _Found:
            owned = [
                (row["id"], Template.from_bytes(template), self._owned.get(row["subject"], ()))
                for row, template in members
            ]
            return self._index.neighbours(owned, top * self._most)

        return self._searched(find, top)

    def release(self) -> None:
        self._index.release()

    def numbers(self) -> list[int]:
        with self._shared():
            return list(self._subjects)

    def read(self, transaction: Transaction, numbers: list[int]) -> list[tuple[Row, bytes]]:
        return self._opened(transaction, transaction.rows(references.TEMPLATES_BY_ID, ids=numbers))

    def rehearse(self, transaction: Transaction) -> None:
        """Take one stored sample through every step of a search, so that all of them are compiled."""
        row = transaction.row(samples.select().filter_by(id=next(iter(self._subjects), 0)))
        packed = transaction.open(samples, row) if row else None
        if packed and (made := cache.derive(self.method, packed)):
            probe = Template.from_bytes(made)
            self.method.compare([probe], [probe])
            self.best([probe], 1)

    def _opened(self, transaction: Transaction, rows: Sequence[Row]) -> list[tuple[Row, bytes]]:
        """The rows that hold a template. A damaged one is reported, and costs only its own subject."""
        usable = []
        for row in rows:
            if row["made_by"] != self.made_by:
                raise cache.Stale(self.method)
            content = transaction.open(templates, row)
            if content is None:
                logger.warning("%s Searches pass over it.", references.damaged(row["subject"]))
            elif content:
                usable.append((row, content))
        return usable

    def _empty(self) -> None:
        self._index = search.Index(self.method, self._pool)
        self._subjects: dict[int, str] = {}
        self._owned: dict[str, tuple[int, ...]] = {}
        self._most = 1
        self._seen = _Seen()

    def _searched(self, find: Callable[[], _Found], top: int) -> tuple[list[list[Hit]], int]:
        """Shards that died with a worker are reloaded from the gallery. Failing that, there is no answer."""

        def attempt() -> tuple[list[list[Hit]], int]:
            with self._shared():
                return [self._by_subject(hits)[:top] for hits in find()], len(self._index)

        for _ in range(_RESTORES):
            try:
                return attempt()
            except search.ShardLost as loss:
                logger.warning("%s Reloading it.", loss.message)
            with self._gate:
                self._wait_for_searches()
                self._index.restore(self._fetch)
        return attempt()

    def _fetch(self, numbers: list[int]) -> dict[int, bytes]:
        with self._store.reading() as transaction:
            return {row["id"]: template for row, template in self.read(transaction, numbers)}

    def _wait_for_searches(self) -> None:
        with self._idle:
            self._idle.wait_for(lambda: not self._searching)

    def _by_subject(self, hits: list[tuple[int, float]]) -> list[Hit]:
        scores = self.method.rated(np.array([score for _, score in hits], np.float64))
        found: dict[str, Hit] = {}
        for (number, _), score in zip(hits, scores, strict=True):
            subject = self._subjects[number]
            found.setdefault(subject, Hit(number, subject, float(score)))
        return list(found.values())

    @contextlib.contextmanager
    def _shared(self) -> Iterator[None]:
        with self._gate, self._idle:
            self._searching += 1
        try:
            yield
        finally:
            with self._idle:
                self._searching -= 1
                self._idle.notify_all()

    def _learn(self, usable: list[tuple[Row, bytes]]) -> None:
        self._index.add([(row["id"], template) for row, template in usable])
        for row, _ in usable:
            subject = self._subjects[row["id"]] = row["subject"]
            self._owned[subject] = (*self._owned.get(subject, ()), row["id"])
            self._most = max(self._most, len(self._owned[subject]))

    def _forget(self, numbers: list[int]) -> None:
        if held := [number for number in numbers if number in self._subjects]:
            self._index.remove(held)
        for number in held:
            subject = self._subjects.pop(number)
            if rest := tuple(other for other in self._owned.pop(subject) if other != number):
                self._owned[subject] = rest


class Indexes:
    """Each trait's index, loaded when a search first needs it."""

    def __init__(self, store: Store, pool: Executor | None) -> None:
        self._store, self._pool = store, pool
        self._by_trait: dict[str, LiveIndex] = {}
        self._lock = threading.Lock()

    def current(self, transaction: Transaction, method: Method) -> LiveIndex:
        with self._lock:
            index = self._by_trait.get(method.trait)
            if index is None or (index.method.model, index.made_by) != (method.model, made_by(method)):
                index = self._by_trait[method.trait] = LiveIndex(self._store, method, self._pool)
        index.catch_up(transaction)
        return index

    def release(self) -> None:
        """Let go of the templates, here and on any workers."""
        with self._lock:
            while self._by_trait:
                self._by_trait.popitem()[1].release()

"""Refuse an image that matches only because it is a stored sample, or was accepted before."""

import functools
import time
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from thenar.access.sketches import View
from thenar.anatomy.body import Region
from thenar.anatomy.outlines import length
from thenar.errors import UnusableImage
from thenar.images import Sample
from thenar.members import packing
from thenar.methods.base import Analysis
from thenar.methods.parts import Found, Part
from thenar.methods.recipes import RECIPES
from thenar.methods.stages import Findings
from thenar.storage.schema import samples, sketches, templates
from thenar.storage.store import Store
from thenar.storage.transaction import Transaction

KEPT_SECONDS = 30 * 24 * 3600
MOST_KEPT = 100
"""Sketches for each subject and trait."""
LATENT = 0.6
"""The correlation, with nothing moved, from which a print is the one that the last finger left on the glass."""
SAME_PLACE = 0.25
"""The share of a region's width within which two readings are of one hand."""
_CACHED_SAMPLES = 4096

_SAMPLE = sa.select(samples).filter_by(id=sa.bindparam("id"))
_DIGEST = sa.select(templates.c.digest).filter_by(id=sa.bindparam("id"))
_REFERENCES = sa.select(templates.c.id).filter_by(
    subject=sa.bindparam("subject"), trait=sa.bindparam("trait")
)
_NEWEST_FIRST = (
    sa.select(sketches)
    .where(sketches.c.sample.in_(_REFERENCES), sketches.c.id > sa.bindparam("after"))
    .order_by(sketches.c.id.desc())
)
_FORGET = sketches.delete().where(
    (sketches.c.time < sa.bindparam("before")) | sketches.c.id.in_(sa.bindparam("ids", expanding=True))
)


class Showing:
    """The images of one request, which matched this sample of this subject."""

    def __init__(self, views: list[View], subject: str, trait: str, sample: int, stored: list[bytes]) -> None:
        self._views, self._sample, self._trait = views, sample, trait
        self._whose = {"subject": subject, "trait": trait}
        self._sketches = [view.sketch for view in views]
        self._copied = any(view.copies_any(stored) for view in views)
        self._compared: list[int] = []
        self._damaged: list[int] = []

    def is_replay(self, transaction: Transaction) -> bool:
        """Asked again in the writer's turn, it compares only what has been accepted meanwhile."""
        rows = transaction.rows(_NEWEST_FIRST, **self._whose, after=max(self._compared, default=0))
        opened = {row["id"]: transaction.open(sketches, row) for row in rows}
        self._compared = [*opened, *self._compared]
        self._damaged += [number for number, sketch in opened.items() if sketch is None]
        recent = [sketch for sketch in opened.values() if sketch]
        self._copied = self._copied or any(
            view.copies_any(recent) or self._is_latent(view, recent) for view in self._views
        )
        return self._copied

    def remember(self, transaction: Transaction) -> None:
        now, surplus = time.time(), self._compared[max(0, MOST_KEPT - len(self._sketches)) :]
        transaction.connection.execute(
            _FORGET, {"before": now - KEPT_SECONDS, "ids": surplus + self._damaged}
        )
        for sketch in self._sketches:
            transaction.insert(sketches, sketch, sample=self._sample, time=now)

    def _is_latent(self, view: View, recent: list[bytes]) -> bool:
        return self._trait == "finger" and bool(recent) and view.lies_on(recent[0]) >= LATENT


class Replays:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._of_stored = functools.lru_cache(_CACHED_SAMPLES)(self._sketch_stored)

    def examine(self, analyses: Sequence[Analysis], subject: str, sample: int) -> Showing:
        """A copy of a stored sample matches that sample best, so no other is read."""
        trait = analyses[0].method.trait
        views = [
            view
            for each in analyses
            for view in views_of(each.sample, trait, each.parts if isinstance(each, Findings) else None)
        ]
        with self._store.reading() as transaction:
            row = transaction.row(_DIGEST, id=sample)
        stored = self._of_stored(sample, row["digest"]) if row else []
        showing = Showing(views, subject, trait, sample, stored)
        with self._store.reading() as transaction:
            showing.is_replay(transaction)
        return showing

    def _sketch_stored(self, sample: int, _digest: str) -> list[bytes]:
        """The digest keeps the cache true when a database is rolled back and uses its numbers again."""
        with self._store.reading() as transaction:
            row = transaction.row(_SAMPLE, id=sample)
            packed = transaction.open(samples, row) if row else None
        if row is None or packed is None:
            return []
        return [view.sketch for view in views_of(packing.unpack(packed), row["trait"])]


def kept_for(transaction: Transaction, references: Sequence[int]) -> dict[int, bytes]:
    """The sketches of the images that matched these samples, by their numbers."""
    rows = transaction.rows(sa.select(sketches).where(sketches.c.sample.in_(references)))
    return {row["id"]: sketch for row in rows if (sketch := transaction.open(sketches, row))}


def views_of(sample: Sample, trait: str, parts: Sequence[Part] | None = None) -> list[View]:
    """One for each hand or foot, or for the whole of a crop or print. A background is the same in every image."""
    recipe, regions = RECIPES[trait], list[Region]()
    if parts is None:
        try:
            parts = [part for reading in recipe.find(sample) for part in reading.values()]
        except UnusableImage:
            parts = []
    for part in parts:
        if isinstance(part, Found):
            region = part.body.regions[recipe.sources[0].regions[0]]
            if all(length(region.centre - other.centre) > SAME_PLACE * region.width for other in regions):
                regions.append(region)
    height, width = sample.pixels.shape[:2]
    whole = Region(np.array([width - 1, height - 1]) / 2, np.array([0.0, -1.0]), width, height)
    return [View(sample, region, trait) for region in regions or [whole]]

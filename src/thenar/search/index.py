"""Templates in memory, in shards that are searched side by side, here or on a cluster."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Executor
from itertools import islice

import numpy as np

from thenar.methods.base import Method, Shortlisting
from thenar.methods.templates import Template
from thenar.runtime import workers
from thenar.scoring.decision import DEFAULT_FAR, threshold
from thenar.search import cascade, scan
from thenar.search.cascade import Probe
from thenar.search.placed import PlacedShard, require_whole
from thenar.search.shard import CAPACITY, Hit, Scans, Shard, ranked

SMALL = 1000
"""Up to this many templates, all are compared."""
FIRST_PASS = 64
"""How many of the closest templates are compared first. Most mates are among them."""
_GROWTH = 16
"""Each further pass looks this many times as far down the shortlist."""
_CROWD = 50_000
"""Among fewer, a thorough shortlist is as long as among this many, since that costs little."""
_HURRY = 4
"""A search that is not thorough looks this many times less far."""
_TEMPLATES_PER_TRIP = 1024


class Index:
    """Templates under whole-number keys. Searches may overlap each other, but not a change.

    If `pool` is a cluster, the shards live on its workers. When one dies, changes still count, but
    searches raise `ShardLost` until `restore`.
    """

    def __init__(self, method: Method, pool: Executor | None = None) -> None:
        self._method, self._pool = method, pool
        self._shards: list[PlacedShard] = []
        self._homes: dict[int, PlacedShard] = {}

    def __len__(self) -> int:
        return len(self._homes)

    def add(self, entries: Iterable[tuple[int, bytes]]) -> None:
        """Templates come as `Template.to_bytes` gives them. A key that is already held gets the new one."""
        entries = iter(entries)
        while arriving := dict(islice(entries, _TEMPLATES_PER_TRIP)):
            self.remove(arriving)
            while arriving:
                shard = self._with_room()
                fitting = list(arriving)[: CAPACITY - shard.size]
                shard.add(fitting, [arriving.pop(key) for key in fitting])
                self._homes.update(dict.fromkeys(fitting, shard))

    def remove(self, keys: Iterable[int]) -> None:
        leaving = defaultdict(list)
        for key in keys:
            if key in self._homes:
                leaving[self._homes.pop(key)].append(key)
        for shard, own in leaving.items():
            shard.remove(own)
            if not shard.size:
                self._shards.remove(shard)

    def release(self) -> None:
        """Free the templates now, wherever they are. All shards then count as lost."""
        for shard in self._shards:
            shard.drop("The index was released.")

    def restore(self, fetch: Callable[[list[int]], dict[int, bytes]]) -> None:
        """Make the lost shards again, from `fetch`: the templates of those keys that still have one."""
        for lost in [shard for shard in self._shards if shard.lost]:
            keys = [key for key, home in self._homes.items() if home is lost]
            shard, found = PlacedShard(self._method, self._pool), list[int]()
            for start in range(0, len(keys), _TEMPLATES_PER_TRIP):
                if not shard.lost:
                    fetched = fetch(keys[start : start + _TEMPLATES_PER_TRIP])
                    shard.add([*fetched], [*fetched.values()])
                    found += fetched
            require_whole([shard])
            self._homes.update(dict.fromkeys(found, shard))
            self._shards.insert(self._shards.index(lost), shard)
            self.remove(set(keys).difference(found))
            self._shards = [each for each in self._shards if each is not lost and each.size]

    def search(self, template: Template, top: int, *, thorough: bool = True) -> list[Hit]:
        """Up to `top` keys with their scores from `Method.compare`, best first.

        It works down the shortlist in ever longer passes, and stops once it has found a match.
        """
        probe = Probe(template, top)
        if not (scans := self._scans(probe, thorough=thorough)):
            return cascade.compare_all(self._shards, [probe])[0]
        (shortlist,) = cascade.shortlists(self._shards, [scans])
        hits, start, stop = list[Hit](), 0, max(FIRST_PASS, top)
        while start < len(shortlist) and not self._is_sure(hits):
            hits = ranked(hits + cascade.best_of(self._shards, [probe], [shortlist[start:stop]])[0], top)
            start, stop = stop, stop * _GROWTH
        return hits

    def neighbours(
        self, members: Sequence[tuple[int, Template, Collection[int]]], top: int
    ) -> list[list[Hit]]:
        """For each key and its template, the `top` best keys other than those listed with it as its own.

        This is for searching everyone among everyone. So a shortlist takes only lower keys, and leaves
        each other pair to the search from its higher key.
        """
        probes = [Probe(template, top + len(own)) for _, template, own in members]
        scans = workers.in_order(lambda probe: self._scans(probe, thorough=False), probes)
        listed = {number: own._replace(below=members[number][0]) for number, own in enumerate(scans) if own}
        shortlists = cascade.shortlists(self._shards, [*listed.values()])
        narrowed = iter(cascade.best_of(self._shards, [probes[number] for number in listed], shortlists))
        rest = [probe for number, probe in enumerate(probes) if number not in listed]
        whole = iter(cascade.compare_all(self._shards, rest))
        return [
            [hit for hit in next(narrowed if number in listed else whole) if hit[0] not in own][:top]
            for number, (_, _, own) in enumerate(members)
        ]

    def _with_room(self) -> PlacedShard:
        if all(shard.size == CAPACITY for shard in self._shards):
            self._shards.append(PlacedShard(self._method, self._pool))
        return next(shard for shard in self._shards if shard.size < CAPACITY)

    def _scans(self, probe: Probe, *, thorough: bool) -> Scans | None:
        """What to ask the first stage for, or None if everything is to be compared."""
        method = self._method
        if len(self) <= SMALL or not isinstance(method, Shortlisting):
            return None
        if not (queries := method.queries(probe.template)):
            return None
        depth = max(query.depth for query in queries.values())
        depth, least = (depth, round(depth * _CROWD)) if thorough else (depth / _HURRY, 0)
        return Scans(scan.prepared(queries), depth, max(least, FIRST_PASS, probe.top))

    def _is_sure(self, hits: list[Hit]) -> bool:
        return bool(
            hits and self._method.rated(np.array([hits[0][1]]))[0] >= threshold(DEFAULT_FAR, len(self))
        )


def rehearse(method: Method, template: Template) -> None:
    """Compile the first stage, which a growing index would otherwise meet in the middle of a search."""
    if isinstance(method, Shortlisting):
        shard = Shard(method)
        shard.extend([0], [template.to_bytes()])
        shard.closeness(scan.prepared(method.queries(template)), 1)

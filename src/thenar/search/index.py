"""Templates in memory, in shards that are searched side by side, here or on a cluster."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Executor
from itertools import count, islice

import numpy as np

from thenar.methods.base import Method, Shortlisting
from thenar.methods.templates import Template
from thenar.runtime import workers
from thenar.scoring.decision import DEFAULT_FAR, threshold
from thenar.search.placed import PlacedShard, ShardLost
from thenar.search.shard import CAPACITY, Hit, Probe, ranked

SMALL = 1000
"""Up to this many templates, all are compared."""
QUICK_SHORTLIST = CAPACITY // 256
DEEP_SHORTLIST = CAPACITY // 32
_TEMPLATES_PER_TRIP = 1024
_PROBES_PER_TASK = 32
_SMALLEST_SHARE = 32
"""Fewer comparisons than this are not worth a core of their own."""


class Index:
    """Templates under whole-number keys. Searches may overlap each other, but not a change.

    If `pool` is a cluster, the shards live on its workers. When one dies, changes still count, but
    searches raise `ShardLost` until `restore`.
    """

    def __init__(self, method: Method, pool: Executor | None = None) -> None:
        self._method, self._pool = method, pool
        self._shards: list[PlacedShard] = []
        self._homes: dict[int, PlacedShard] = {}
        self._tickets = count()

    def __len__(self) -> int:
        return len(self._homes)

    def add(self, entries: Iterable[tuple[int, Template]]) -> None:
        """A key that is already held gets the new template."""
        entries = iter(entries)
        while arriving := dict(islice(entries, _TEMPLATES_PER_TRIP)):
            self.remove(arriving)
            while arriving:
                shard = self._with_room()
                fitting = [(key, arriving.pop(key)) for key in list(arriving)[: CAPACITY - shard.size]]
                shard.add(fitting)
                self._homes.update((key, shard) for key, _ in fitting)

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

    def restore(self, fetch: Callable[[list[int]], list[tuple[int, Template]]]) -> None:
        """Make the lost shards again, from `fetch`: the templates of those keys that still have one."""
        for lost in [shard for shard in self._shards if shard.lost]:
            keys = [key for key, home in self._homes.items() if home is lost]
            shard, found = PlacedShard(self._method, self._pool), list[int]()
            for start in range(0, len(keys), _TEMPLATES_PER_TRIP):
                if not shard.lost:
                    shard.add(entries := fetch(keys[start : start + _TEMPLATES_PER_TRIP]))
                    found += [key for key, _ in entries]
            _require_whole([shard])
            self._homes.update(dict.fromkeys(found, shard))
            self._shards.insert(self._shards.index(lost), shard)
            self.remove(set(keys).difference(found))
            self._shards = [each for each in self._shards if each is not lost and each.size]

    def search(self, probe: Template, top: int, *, thorough: bool = True) -> list[Hit]:
        """Up to `top` keys with their scores from `Method.compare`, best first.

        Most mates are at the very top of the first stage. Only if none is found there, and the search is
        `thorough`, does it look far down the list.
        """
        quick = self._probe(probe, top, QUICK_SHORTLIST)
        (hits,) = self._search([quick])
        if quick.queries and thorough and not self._is_sure(hits):
            (deeper,) = self._search([quick._replace(shortlist=DEEP_SHORTLIST)])
            hits = ranked({*hits, *deeper}, top)
        return hits

    def neighbours(self, members: Sequence[tuple[Template, Collection[int]]], top: int) -> list[list[Hit]]:
        """For each template, the `top` best keys other than those listed with it as its own.

        Nearly all have no mate, so a quick pass would be wasted. The one pass shares a deep shortlist out
        among the shards, so that searching for everyone stays affordable. Each pair is tried from both sides.
        """
        shortlist = max(2 * QUICK_SHORTLIST, DEEP_SHORTLIST * CAPACITY // max(CAPACITY, len(self)))
        probes = workers.in_order(lambda each: self._probe(each[0], top + len(each[1]), shortlist), members)
        return [
            [hit for hit in hits if hit[0] not in own][:top]
            for (_, own), hits in zip(members, self._search(list(probes)), strict=True)
        ]

    def _with_room(self) -> PlacedShard:
        if all(shard.size == CAPACITY for shard in self._shards):
            self._shards.append(PlacedShard(self._method, self._pool))
        return next(shard for shard in self._shards if shard.size < CAPACITY)

    def _probe(self, template: Template, top: int, shortlist: int) -> Probe:
        method = self._method
        queries = method.queries(template) if len(self) > SMALL and isinstance(method, Shortlisting) else {}
        return Probe(template, queries, top, shortlist, next(self._tickets))

    def _search(self, probes: list[Probe]) -> list[list[Hit]]:
        _require_whole(self._shards)
        started = []
        for cascade in (True, False):
            alike = [place for place, probe in enumerate(probes) if bool(probe.queries) == cascade]
            for start in range(0, len(alike), _PROBES_PER_TASK):
                places = alike[start : start + _PROBES_PER_TASK]
                for shard in self._shards:
                    # A cascade ranks a whole shard at once. Comparing all can be split among idle cores.
                    shares = 1 if cascade else self._shares(shard, len(alike))
                    for share in range(shares):
                        wait = shard.search([probes[place] for place in places], slice(share, None, shares))
                        started.append((places, wait))
        found: list[list[Hit]] = [[] for _ in probes]
        for places, wait in started:
            for place, hits in zip(places, wait() or [], strict=False):
                found[place] = ranked([*found[place], *hits], probes[place].top)
        _require_whole(self._shards)
        return found

    def _shares(self, shard: PlacedShard, probes: int) -> int:
        idle = math.ceil(workers.CORES / math.ceil(probes / _PROBES_PER_TASK))
        return max(1, min(idle, shard.size // _SMALLEST_SHARE))

    def _is_sure(self, hits: list[Hit]) -> bool:
        return bool(
            hits and self._method.rated(np.array([hits[0][1]]))[0] >= threshold(DEFAULT_FAR, len(self))
        )


def _require_whole(shards: list[PlacedShard]) -> None:
    for shard in shards:
        if shard.lost:
            raise ShardLost(f"Part of the search index is out of reach. {shard.lost}")

"""Identification among many: real probes and their real mates, among distractors made up from other people.

Only the index is timed: no image is analysed, and no gallery is read.
"""

import multiprocessing
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.harness import Figure, run_released, seconds
from thenar import images
from thenar.comparing import batch
from thenar.cues.lines.settings import HEADER
from thenar.inputs import datasets
from thenar.methods import codes
from thenar.methods.default import Default
from thenar.methods.evidence.lines import Lines
from thenar.methods.templates import Template
from thenar.scoring.decision import DEFAULT_FAR, threshold
from thenar.search import Index, scan
from thenar.search.index import SMALL
from thenar.search.shard import Shard


class Crowd(NamedTuple):
    folder: str
    size: int
    faster: int
    """The target: how many times as fast as comparing all."""
    share_of_released: float | None = None
    """The target for turning a stranger away, as a share of release 0.2.0's time."""


CROWDS = {
    "vein-crop": Crowd("vein-crops", 1_000_000, 50, 0.25),
    "palm-crop": Crowd("palm-crops", 1_000_000, 50, 0.25),
    "vein": Crowd("vein-hands", 100_000, 20, 0.25),
    "hand": Crowd("hand-booth", 100_000, 20, 0.25),
    "finger": Crowd("fingers", 100_000, 20),
    "foot": Crowd("foot-scans", 100_000, 20),
}
PROBES = 400
NON_MEMBERS = 40
DONORS = 300
"""The most images that distractors are made from."""
MOST_SAMPLED = 2000
"""Comparing all is timed on this many templates, and scaled: its time is proportional."""


def run(data: Path) -> Iterator[Figure]:
    for trait, crowd in CROWDS.items():
        # A fresh process, since memory freed by one gallery would hide that of the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            yield from fresh.submit(_figures, trait, data, crowd).result()


def _figures(trait: str, data: Path, crowd: Crowd) -> list[Figure]:
    released = run_released("released_search", trait, data / crowd.folder) * crowd.size
    return list(_gallery(Default(trait), datasets.read(data / crowd.folder), crowd, released))


def _gallery(
    method: Default, entries: list[datasets.Entry], crowd: Crowd, released: float
) -> Iterator[Figure]:
    size, people = crowd.size, sorted({entry.person for entry in entries})
    name = f"{method.trait}, {size:,}"
    mates, probes = _members(method, [entry for entry in entries if entry.person in people[::2]])
    others = [entry.path for entry in entries if entry.person in people[1::2]]
    yield _beyond_shortlist(method, mates, probes, _usable(batch.extract_all(method, others)))
    made_up = distractors(method, others)

    sampled = list(islice(made_up, MOST_SAMPLED))
    index, stored = Index(method), size * np.mean([len(template.to_bytes()) for template in sampled])
    before = psutil.Process().memory_info().rss
    index.add(enumerate(template.to_bytes() for template in islice(made_up, size)))
    strangers = [probe for _, probe in probes[:: max(1, len(probes) // NON_MEMBERS)]]
    index.search(strangers[0], 1)
    start = time.perf_counter()
    best = np.array([index.search(probe, 1)[0][1] for probe in strangers])
    non_member = (time.perf_counter() - start) / len(strangers)
    accepted = 100 * (best >= threshold(0.1, size)).mean()
    yield Figure(f"{name}: of {len(best)} non-members, accepted at far 0.1", accepted, "%", at_most=10)
    memory = (psutil.Process().memory_info().rss - before) / stored
    yield Figure(f"{name}: memory over the templates' size", memory, "times", at_most=1.3)

    index.add(enumerate((mate.to_bytes() for mate in mates), size))
    start = time.perf_counter()
    found = [index.search(probe, 1)[0] for _, probe in probes]
    member = (time.perf_counter() - start) / len(probes)
    everything = seconds(lambda: batch.score_matrix(method, sampled, [probes[0][1]]), 1) * size / len(sampled)
    yield Figure(f"{name}: comparing all", 1000 * everything, "ms")
    for who, taken in (("member", member), ("non-member", non_member)):
        yield Figure(f"{name}: search for a {who}", 1000 * taken, "ms")
        yield Figure(f"{name}: {who}, faster than comparing all", everything / taken, "times", crowd.faster)
    yield Figure(f"{name}: release 0.2.0's search for a non-member", 1000 * released, "ms")
    share = non_member / released
    yield Figure(f"{name}: non-member, over release 0.2.0", share, "times", at_most=crowd.share_of_released)

    # A mate that beats what the search found might have come first. Counting it as lost errs against us.
    missed = [
        (mate, probe, hit) for (mate, probe), hit in zip(probes, found, strict=True) if hit[0] != size + mate
    ]
    lost = sum(method.compare([mates[mate]], [probe])[0, 0] > hit[1] for mate, probe, hit in missed)
    first = len(probes) - len(missed) + lost
    yield Figure(f"{name}: lost, of {first} mates that rank first", 100 * lost / first, "%", at_most=1)
    accepted = [
        hit[0] == size + mate and hit[1] >= threshold(DEFAULT_FAR, size)
        for (mate, _), hit in zip(probes, found, strict=True)
    ]
    yield Figure(
        f"{name}: of {len(probes)} members, accepted at the default far", 100 * np.mean(accepted), "%"
    )


def _members(
    method: Default, entries: list[datasets.Entry]
) -> tuple[list[Template], list[tuple[int, Template]]]:
    """One reference for each subject, and probes with the number of their mate."""
    mates: dict[str, Template] = {}
    probes = []
    for entry, template in zip(
        entries, batch.extract_all(method, [entry.path for entry in entries]), strict=True
    ):
        if not isinstance(template, Template):
            raise template
        if entry.subject not in mates:
            mates[entry.subject] = template
        elif entry.role != "reference":
            probes.append((list(mates).index(entry.subject), template))
    return list(mates.values()), probes[:: -(-len(probes) // PROBES)]


def _mirrored(sources: Sequence[images.ImageLike], trait: str) -> Iterator[images.Sample]:
    for source in sources:
        sample = images.load(source)
        views = [sample.pixels, sample.pixels[:, ::-1]]
        # Anatomy would only turn a whole hand or foot back, and ridges match at any angle.
        for view in views + ([view[::-1] for view in views] if trait.endswith("crop") else []):
            yield images.load(view, sample.dpi)


def distractors(method: Default, sources: Sequence[images.ImageLike]) -> Iterator[Template]:
    """Each line code is quilted from quarters of four real ones. Other codes are reused as they are."""
    chance, donors = np.random.default_rng(0), sources[:: -(-len(sources) // DONORS)]
    real = _usable(batch.extract_all(method, _mirrored(donors, method.trait)))
    keys = {key for template in real for key in template.arrays}
    cues = {key: codes.source_of(key, method.recipe.sources).cue for key in keys}
    stock = {
        key: np.array([template.arrays[key] for template in real if key in template.arrays])
        for key, cue in cues.items()
        if isinstance(cue, Lines)
    }
    seams = {key: [_quarters(cues[key].settings.cells, chance) for _ in range(64)] for key in stock}
    while True:
        arrays = dict(real[chance.integers(len(real))].arrays)
        for key in arrays.keys() & stock.keys():
            donors = stock[key][chance.integers(len(stock[key]), size=4)]
            arrays[key] = donors.ravel()[seams[key][chance.integers(64)]]
        yield Template(arrays)


def _quarters(cells: tuple[int, int], chance: np.random.Generator) -> np.ndarray:
    """Where each entry of a quilted code lies among four codes laid end to end."""
    row, column = (round(length / 2 * chance.uniform(0.3, 0.7)) for length in cells)
    down, across = np.indices((cells[0] // 2, cells[1] // 2))
    coarse = 2 * (down >= row) + (across >= column)
    donors = np.concatenate([[0] * HEADER, coarse.ravel(), coarse.repeat(2, 0).repeat(2, 1).ravel()])
    return donors * len(donors) + np.arange(len(donors))


def _beyond_shortlist(method: Default, mates: list, probes: list, others: list[Template]) -> Figure:
    """Made-up distractors may be easier than people. So this ranks each mate among real impostors alone."""
    everyone, shard = mates + others, Shard(method)
    shard.extend(range(len(everyone)), [template.to_bytes() for template in everyone])
    beyond = []
    for mate, probe in probes:
        if method.compare([mates[mate]], [probe])[0, 0] >= threshold(DEFAULT_FAR, SMALL):
            queries = method.queries(probe)
            closeness = np.nan_to_num(shard.closeness(scan.prepared(queries), len(everyone)), nan=-np.inf)
            ahead = (closeness[len(mates) :] >= closeness[mate]).mean()
            beyond.append(ahead > max(query.depth for query in queries.values()))
    name = (
        f"{method.trait}: of {len(beyond)} acceptable mates, too far down among {len(others)} real impostors"
    )
    return Figure(name, 100 * np.mean(beyond), "%")


def _usable(extracted: Iterator) -> list[Template]:
    return [template for template in extracted if isinstance(template, Template)]

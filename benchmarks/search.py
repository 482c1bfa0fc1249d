"""Identification among many: real probes and their real mates, among distractors made from other people."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Figure, seconds
from thenar import images
from thenar.comparing import batch
from thenar.cues.lines.settings import HEADER
from thenar.cues.short import PIECE_WORDS
from thenar.inputs import datasets
from thenar.methods import codes
from thenar.methods.default import Default
from thenar.methods.evidence.lines import Lines
from thenar.methods.templates import Template
from thenar.runtime import lanes
from thenar.runtime.jit import kernel
from thenar.scoring.decision import DEFAULT_FAR, threshold
from thenar.search import Index
from thenar.search.scan import scan
from thenar.search.shard import Shard

GALLERIES = {  # set, size, and how many times faster than comparing all
    "vein-crop": ("vein-crops", 1_000_000, 50),
    "palm-crop": ("palm-crops", 1_000_000, 50),
    "finger": ("fingers", 100_000, 20),
    "hand": ("hand-scans", 100_000, 20),
    "foot": ("foot-scans", 100_000, 20),
}
PROBES = 400
NON_MEMBERS = 60
MOST_SAMPLED = 10_000
"""Comparing all is timed on this many templates, and scaled: its time is proportional."""


def run(data: Path) -> Iterator[Figure]:
    for trait, (name, size, faster) in GALLERIES.items():
        # A fresh process, since memory freed by one gallery would hide that of the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            yield from fresh.submit(_figures, trait, data / name, size, faster).result()


def _figures(trait: str, folder: Path, size: int, faster: int) -> list[Figure]:
    return list(_gallery(Default(trait), datasets.read(folder), size, faster))


def _gallery(method: Default, entries: list[datasets.Entry], size: int, faster: int) -> Iterator[Figure]:
    trait, people = method.trait, sorted({entry.person for entry in entries})
    mates, probes = _members(method, [entry for entry in entries if entry.person in people[::2]])
    others = [entry.path for entry in entries if entry.person in people[1::2]]
    yield from _first_stage(method, mates, probes, _usable(batch.extract_all(method, others)))
    distractors = _distractors(method, _usable(batch.extract_all(method, _mirrored(others, trait))))

    sampled = list(islice(distractors, MOST_SAMPLED))
    index, stored = Index(method), size * np.mean([len(template.to_bytes()) for template in sampled])
    before = psutil.Process().memory_info().rss
    for count in (10**power for power in range(3, len(str(size)))):
        index.add(enumerate(islice(distractors, count - len(index)), len(index)))
        strangers = [probe for _, probe in probes[:: max(1, len(probes) // NON_MEMBERS)]]
        start = time.perf_counter()
        best = np.array([index.search(probe, 1)[0][1] for probe in strangers])
        non_member = (time.perf_counter() - start) / len(strangers)
        for far in (0.1, DEFAULT_FAR):
            accepted = 100 * (best >= threshold(far, count)).mean()
            yield Figure(
                f"{trait}, {count:,}: of {len(best)} non-members, accepted at far {far}",
                accepted,
                "%",
                at_most=100 * far,
            )
    memory = (psutil.Process().memory_info().rss - before) / stored
    yield Figure(f"{trait}, {size:,}: memory over the templates' size", memory, "times", at_most=1.3)

    index.add(enumerate(mates, size))
    start = time.perf_counter()
    found = [index.search(probe, 1)[0] for _, probe in probes]
    member = (time.perf_counter() - start) / len(probes)
    everything = seconds(lambda: batch.score_matrix(method, sampled, [probes[0][1]]), 1) * size / len(sampled)
    yield Figure(f"{trait}, {size:,}: comparing all", 1000 * everything, "ms")
    yield Figure(f"{trait}, {size:,}: search for a member", 1000 * member, "ms")
    yield Figure(f"{trait}, {size:,}: search for a non-member", 1000 * non_member, "ms")
    yield Figure(
        f"{trait}, {size:,}: member, faster than comparing all", everything / member, "times", faster
    )
    yield Figure(
        f"{trait}, {size:,}: non-member, faster than comparing all", everything / non_member, "times", faster
    )

    # A mate that beats what the search found might have come first. Counting it as lost errs against us.
    missed = [
        (mate, probe, hit) for (mate, probe), hit in zip(probes, found, strict=True) if hit[0] != size + mate
    ]
    lost = sum(method.compare([mates[mate]], [probe])[0, 0] > hit[1] for mate, probe, hit in missed)
    first = len(probes) - len(missed) + lost
    yield Figure(
        f"{trait}, {size:,}: lost, of {first} mates that rank first", 100 * lost / first, "%", at_most=1
    )
    accepted = [
        hit[0] == size + mate and hit[1] >= threshold(DEFAULT_FAR, size)
        for (mate, _), hit in zip(probes, found, strict=True)
    ]
    yield Figure(
        f"{trait}, {size:,}: of {len(probes)} members, accepted at the default far",
        100 * np.mean(accepted),
        "%",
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


def _mirrored(paths: list[Path], trait: str) -> Iterator[images.Sample]:
    for path in paths:
        sample = images.load(path)
        views = [sample.pixels, sample.pixels[:, ::-1]]
        # Anatomy would only turn a whole hand or foot back, and ridges match at any angle.
        for view in views + ([view[::-1] for view in views] if trait.endswith("crop") else []):
            yield images.load(view, sample.dpi)


def _distractors(method: Default, real: list[Template]) -> Iterator[Template]:
    """Each line code is quilted from quarters of four real ones. Other codes are reused as they are."""
    chance = np.random.default_rng(0)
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


def _first_stage(method: Default, mates: list, probes: list, others: list[Template]) -> Iterator[Figure]:
    """Among real impostors alone: the share that outranks the mate at each stage, and the scan's speed."""
    everyone, shard = mates + others, Shard(method)
    for key, template in enumerate(everyone):
        shard.add(key, template)
    stages = {
        "short codes": lambda probe: np.nan_to_num(shard.closeness(method.queries(probe)), nan=-np.inf),
        "coarse search": lambda probe: method.screen(everyone, probe),
        "full comparison": lambda probe: method.compare(everyone, [probe])[:, 0],
    }
    for name, rank in stages.items():
        ranked = [(mate, scores) for mate, probe in probes if (scores := rank(probe)) is not None]
        if shares := [100 * (scores[len(mates) :] >= scores[mate]).mean() for mate, scores in ranked]:
            yield Figure(
                f"{method.trait}, {name}: real impostors ahead of the mate, mean", np.mean(shares), "%"
            )
            yield Figure(f"{method.trait}, {name}: the same, 99th percentile", np.quantile(shares, 0.99), "%")
    if method.trait.endswith("crop"):
        yield from _scan_speed(method, probes[0][1])


def _scan_speed(method: Default, probe: Template) -> Iterator[Figure]:
    import faiss

    (query,) = method.queries(probe).values()
    pieces, variants = query.variants.shape[:2]
    words = np.random.default_rng(0).integers(0, 1 << 32, (8192, pieces, PIECE_WORDS, 32), np.uint32)
    faiss.omp_set_num_threads(1)
    flat = faiss.IndexBinaryFlat(pieces * PIECE_WORDS * 32)
    flat.add(codes := words.view(np.uint8).reshape(-1, flat.code_size))
    ours, bare = seconds(lambda: scan(words, query)), seconds(lambda: _bare(words.ravel().view(np.uint64)))
    yield Figure("bare XOR and popcount, one core", words.nbytes / bare / 1e9, "GB/s")
    yield Figure(
        "FAISS flat binary index, one core, one shift",
        words.nbytes / seconds(lambda: flat.search(codes[:1], 1)) / 1e9,
        "GB/s",
    )
    yield Figure(
        f"{method.trait}: first stage, one core, {variants} shifts", words.nbytes / ours / 1e9, "GB/s"
    )
    yield Figure(f"{method.trait}: first stage over the bare loop", bare / ours, "times", at_least=0.5)


@kernel
def _bare(words: np.ndarray) -> int:
    total = lanes.full(np.uint64(0), 8)
    for start in range(0, len(words), 8):
        total = total + lanes.popcount(lanes.load(words, start, 8) ^ words[0])
    return lanes.largest(total)


def _usable(extracted: Iterator) -> list[Template]:
    return [template for template in extracted if isinstance(template, Template)]

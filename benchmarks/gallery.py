"""How fast `thenar verify` starts, and what the size of a stored gallery costs."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Figure, seconds
from thenar import images
from thenar.comparing import batch, registry
from thenar.gallery import Gallery
from thenar.inputs import datasets
from thenar.members import packing, references, subjects, traits
from thenar.members.methods import made_by
from thenar.methods.templates import Template

SMALL, MEDIUM, LARGE = 100, 10_000, 100_000
DUPLICATES_STEPS = 10


def run(data: Path) -> Iterator[Figure]:
    for name, trait in (("vein-crops", "vein-crop"), ("palm-crops", "palm-crop")):
        with tempfile.TemporaryDirectory() as folder:
            yield from _measure(datasets.read(data / name), trait, Path(folder))


def _measure(entries: list[datasets.Entry], trait: str, folder: Path) -> Iterator[Figure]:
    people: dict[str, list[Path]] = {}
    for entry in entries:
        people.setdefault(entry.subject, []).append(entry.path)
    name, (_, probe, *_) = next(iter(people.items()))
    newcomers = {subject: paths[:1] for subject, paths in people.items()}
    strangers = _strangers(entries, trait)
    rates, verify, identify = {}, {}, {}
    for size in (SMALL, 0, MEDIUM, LARGE):  # The first also warms the kernels.
        with Gallery(folder / f"{size}.db", key_file=folder / "keys") as gallery:
            _fill(gallery, trait, strangers, size)
            start = time.perf_counter()
            gallery.warm()
            loaded = time.perf_counter()
            results = gallery.enroll_many(newcomers, trait=trait)
            rates[size] = len(results) / (time.perf_counter() - loaded)
            verify[size] = seconds(lambda gallery=gallery: gallery.verify(name, probe), repeats=200)
            identify[size] = seconds(lambda gallery=gallery: gallery.identify(probe), repeats=20)
            if size == LARGE:
                yield from _duplicates(gallery, trait)
    yield Figure(f"{trait}: load the index of {LARGE:,}, once a process", loaded - start, "s")
    yield Figure(f"{trait}: bulk enrolment, empty gallery", rates[0], "subjects/s")
    yield Figure(f"{trait}: that rate among {LARGE:,}", rates[LARGE] / rates[0], "times", at_least=0.2)
    yield Figure(f"{trait}: Gallery.verify among {SMALL}", 1000 * verify[SMALL], "ms")
    ratio = identify[MEDIUM] / verify[MEDIUM]
    yield Figure(f"{trait}: identify among {MEDIUM:,}, against verify", ratio, "times", at_most=3)
    # A tenth is allowed for the noise of the disk, which every decision's log entry waits for.
    yield Figure(f"{trait}: that time among {LARGE:,}", verify[LARGE] / verify[SMALL], "times", at_most=1.1)

    environment = {**os.environ, "THENAR_KEY_FILE": str(folder / "keys")}

    def python(*words: object) -> float:
        command = [sys.executable, *map(str, words)]
        return seconds(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))

    ours = python("-m", "thenar", "verify", name, people[name][0], "--gallery", folder / f"{LARGE}.db")
    imports = python("-c", "import numba, cv2, sqlalchemy")
    yield Figure(f"{trait}: thenar verify as a new process", ours, "s")
    yield Figure(f"{trait}: that time against importing its libraries", ours / imports, "times", at_most=3)


def _duplicates(gallery: Gallery, trait: str) -> Iterator[Figure]:
    """The steps are all alike, so a few of them tell the time of the whole."""
    process, shares, memory = psutil.Process(), [], []

    def first(steps: Sequence[object]) -> Iterator[object]:
        shares.append(len(steps[:DUPLICATES_STEPS]) / len(steps))
        for step in steps[:DUPLICATES_STEPS]:
            yield step
            memory.append(process.memory_info().rss / 2**20)

    gallery.duplicates(progress=lambda steps: steps[:1])
    before, start = process.memory_info().rss / 2**20, time.perf_counter()
    gallery.duplicates(progress=first)
    minutes = (time.perf_counter() - start) / shares[0] / 60
    yield Figure(f"{trait}: duplicates among {LARGE:,}, from its first {shares[0]:.1%}", minutes, "min")
    yield Figure(f"{trait}: memory that those steps add", max(memory) - before, "MB", at_most=100)


def _strangers(entries: list[datasets.Entry], trait: str) -> list[bytes]:
    """Real images, turned so that they match nobody."""
    turned = (np.rot90(images.load(entry.path).pixels, turns) for entry in entries for turns in (1, 2, 3))
    made = batch.extract_all(registry.get_method(trait), itertools.islice(turned, LARGE))
    return [template.to_bytes() for template in made if isinstance(template, Template)]


def _fill(gallery: Gallery, trait: str, templates: list[bytes], size: int) -> None:
    """Writes rows directly. Templates repeat, and samples are tiny, since no timed step reads them."""
    sample = packing.pack(images.Sample(np.zeros((32, 32), np.uint8)))
    version = made_by(registry.get_method(trait))
    with gallery._store.writing() as transaction:
        traits.admit(transaction, trait)
        for number, template in zip(range(size), itertools.cycle(templates)):
            name = f"stranger-{number}"
            subjects.add(transaction, name, None)
            references.add(transaction, sample, template, version, subject=name, trait=trait, digest="")

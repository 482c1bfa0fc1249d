"""How fast `thenar verify` starts, and what the size of a stored gallery costs."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Figure, run_released, seconds
from benchmarks.search import distractors
from thenar import images
from thenar.comparing import registry
from thenar.gallery import Gallery
from thenar.inputs import datasets
from thenar.members import packing, references, subjects, traits
from thenar.members.methods import made_by
from thenar.methods.templates import Template

SMALL, MEDIUM, LARGE = 100, 10_000, 100_000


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
    turned = [np.rot90(images.load(entry.path).pixels) for entry in entries]  # They then match nobody.
    strangers = distractors(registry.get_method(trait), turned)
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
    share = (loaded - start) / run_released("released_gallery", trait, probe, LARGE)
    yield Figure(f"{trait}: that time over release 0.2.0's", share, "times", at_most=0.25)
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
    process = psutil.Process()
    before, start = process.memory_info().rss, time.perf_counter()
    gallery.duplicates()
    minutes = (time.perf_counter() - start) / 60
    yield Figure(f"{trait}: duplicates among {LARGE:,}", minutes, "min", at_most=2)
    yield Figure(
        f"{trait}: memory that this adds", (process.memory_info().rss - before) / 2**20, "MB", at_most=100
    )


def _fill(gallery: Gallery, trait: str, templates: Iterator[Template], size: int) -> None:
    """Writes rows directly. Samples are tiny, since no timed step reads them."""
    sample = packing.pack(images.Sample(np.zeros((32, 32), np.uint8)))
    version = made_by(registry.get_method(trait))
    with gallery._store.writing() as transaction:
        traits.admit(transaction, trait)
        for number, template in enumerate(itertools.islice(templates, size)):
            name = f"stranger-{number}"
            subjects.add(transaction, name, None)
            references.add(
                transaction, sample, template.to_bytes(), version, subject=name, trait=trait, digest=""
            )

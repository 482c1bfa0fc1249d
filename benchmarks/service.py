"""The service under load on loopback, beside the same gallery called in this process."""

import asyncio
import contextlib
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import Figure
from thenar.errors import ThenarError
from thenar.gallery import Gallery
from thenar.inputs import datasets
from thenar.runtime import workers

CLIENTS = 32
SUBJECTS = 100
VERIFICATIONS = 1000
ROUNDS = 3
MIXED_REQUESTS = 10_000
PATIENCE_SECONDS = 300

Probe = tuple[str, bytes]
Reply = tuple[int, bytes]


def run(data: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        location, key_file = Path(folder, "club.db"), Path(folder, "club.key")
        with Gallery(location, key_file=key_file) as gallery:
            probes = enrol(gallery, data / "vein-crops")
            terminal, operator = (gallery.keys.create(role)[1] for role in ("terminal", "operator"))
            # The same few images are sent throughout.
            with serving(location, key_file, "--allow-replays") as (server, port):
                yield from throughput(gallery, probes, port, terminal)
                yield from endurance(gallery, probes, port, operator, server)


def enrol(gallery: Gallery, folder: Path) -> list[Probe]:
    """Enrol each subject's first image, and return a later one that is usable."""
    probes = []
    by_subject = itertools.groupby(datasets.read(folder), lambda entry: entry.subject)
    for name, entries in itertools.islice(by_subject, SUBJECTS):
        first, *_, last = entries
        with contextlib.suppress(ThenarError):
            gallery.enroll(name, first.path, trait="vein-crop")
            gallery.verify(name, last.path)
            probes.append((name, last.path.read_bytes()))
    return probes


@contextlib.contextmanager
def serving(location: Path, key_file: Path, *options: str) -> Iterator[tuple[psutil.Process, int]]:
    """Failures are counted as usual but never lock: a locked subject has no score to compare."""
    command = [Path(sys.executable).with_name("thenar"), "serve", "--gallery", location, "--port", "0"]
    command += ["--lock-after", "1000000", *options]
    environment = os.environ | {"THENAR_KEY_FILE": str(key_file), "THENAR_WEBHOOK": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield psutil.Process(process.pid), int(process.stdout.readline().rpartition(":")[2])
        finally:
            process.terminate()


def throughput(gallery: Gallery, probes: list[Probe], port: int, key: str) -> Iterator[Figure]:
    calls = list(itertools.islice(itertools.cycle(probes), VERIFICATIONS))
    encoded = {name: request(key, "POST", "verify", image, subject=name) for name, image in probes}

    def in_process(threads: int) -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda probe: gallery.verify(*probe), calls))

    def over_http() -> None:
        assert {status for status, _ in send(port, [encoded[name] for name, _ in calls])} == {200}

    ways = [lambda: in_process(1), lambda: in_process(workers.CORES), over_http]
    rates = [0.0] * len(ways)
    for _, (index, way) in itertools.product(range(ROUNDS), enumerate(ways)):
        start = time.perf_counter()
        way()
        rates[index] = max(rates[index], len(calls) / (time.perf_counter() - start))
    alone, threaded, served = rates
    yield Figure("Gallery.verify in process, one thread", alone, "/s")
    yield Figure("Gallery.verify in process, a thread for each core", threaded, "/s")
    yield Figure(f"HTTP verify, {CLIENTS} clients on the same cores", served, "/s")
    yield Figure(
        "HTTP verify, as a share of the faster of those", 100 * served / max(alone, threaded), "%", 60
    )


def endurance(
    gallery: Gallery, probes: list[Probe], port: int, key: str, server: psutil.Process
) -> Iterator[Figure]:
    scores = {}
    for (name, image), (other, _) in itertools.pairwise(probes):
        for claim in (name, other):
            scores[request(key, "POST", "verify", image, subject=claim)] = gallery.verify(claim, image).score
    for _, image in probes:
        scores[request(key, "POST", "identify", image)] = gallery.identify(image).candidates[0].score
    name, image = probes[0]
    others = [
        request(key, "POST", "preview", image),
        request(key, "POST", "verify", image, subject="nobody"),
        request(key, "POST", "verify", image[:500], subject=name),
        request(key, "POST", "verify", subject=name),
        request("wrong", "POST", "identify", image),
        # Another trait, so that the gallery keeps changing while the vein scores stay comparable.
        request(key, "POST", "enroll", image, subject="guest", trait="palm-crop"),
        request(key, "DELETE", "subjects/guest"),
        request(key, "GET", "subjects"),
        request(key, "GET", "log"),
    ]
    scored, dice = list(scores), random.Random(0)
    faults = overloads = differing = 0
    memory = []
    for _ in range(10):
        batch = [dice.choice(others if dice.random() < 0.3 else scored) for _ in range(MIXED_REQUESTS // 10)]
        for asked, (status, body) in zip(batch, send(port, batch), strict=True):
            if status == 503 and json.loads(body)["error"] == "overloaded":
                overloads += 1
            elif status >= 500:
                faults += 1
            elif asked in scores:
                told = json.loads(body)
                differing += told.get("candidates", [told])[0].get("score") != scores[asked]
        memory.append(server.memory_info().rss / 2**20)
    yield Figure(
        f"5xx other than a deliberate 503, in {MIXED_REQUESTS:,} mixed requests", faults, "", at_most=0
    )
    yield Figure("deliberate 503s", overloads, "")
    yield Figure("concurrent scores that differ from sequential ones", differing, "", at_most=0)
    yield Figure("server's memory after a fifth of the requests", memory[1], "MB")
    yield Figure("its growth by the end", 100 * (memory[-1] / memory[1] - 1), "%", at_most=5)


def request(key: str, method: str, route: str, image: bytes | None = None, **fields: str) -> bytes:
    """A request as it goes over the wire. Encoding it ahead leaves the cores to the server."""
    built = httpx.Request(
        method,
        f"http://127.0.0.1/v1/{route}",
        headers={"Authorization": f"Bearer {key}"},
        data={"trait": "vein-crop", **fields} if method == "POST" else None,
        files={"image": image} if image else None,
    )
    headers = "".join(f"{name}: {value}\r\n" for name, value in built.headers.items())
    return f"{method} {built.url.path} HTTP/1.1\r\n{headers}\r\n".encode() + built.read()


def send(port: int, requests: list[bytes]) -> list[Reply]:
    """The replies, in order. Each client keeps its connection, and has one request out at a time."""
    waiting, replies = enumerate(requests), {}

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer):
            for index, encoded in waiting:
                writer.write(encoded)
                head = await reader.readuntil(b"\r\n\r\n")
                length = head.partition(b"content-length: ")[2].partition(b"\r\n")[0]
                replies[index] = int(head.split()[1]), await reader.readexactly(int(length or 0))

    async def clients() -> None:
        await asyncio.wait_for(asyncio.gather(*(client() for _ in range(CLIENTS))), PATIENCE_SECONDS)

    asyncio.run(clients())
    return [replies[index] for index in range(len(requests))]

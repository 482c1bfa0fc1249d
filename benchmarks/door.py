"""The camera door: who enters, which fakes and copies do not, what the loop costs, and how it lasts a day."""

import contextlib
import io
import itertools
import sqlite3
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image

from benchmarks.harness import Figure, turned
from benchmarks.service import serving
from thenar import images, synthetic
from thenar.access.replays import MOST_KEPT, views_of
from thenar.anatomy.hands import find_hand
from thenar.door.local import Local
from thenar.door.loop import Loop
from thenar.door.outputs import Output
from thenar.door.remote import Remote
from thenar.door.running import Door
from thenar.gallery import Gallery
from thenar.images import Pixels, Sample
from thenar.inputs import datasets
from thenar.synthetic.camera import fakes, films, webcam

RATE = 30  # frames a second
ATTACKS, ATTACK_FRAMES = 504, 30
GENERATED = 100
PLACEMENTS = {
    "palm-crops": "palm-crop",
    "vein-crops": "vein-crop",
    "palm-crops-booth": "palm-crop",
    "fingers": "finger",
    "fingers-hard": "finger",
    "vein-hands": "vein",
    "vein-fists": "vein",
    "vein-palms": "vein",
    "hand-booth": "hand",
    "hand-phone": "hand",
    "hand-photos": "hand",
    "hand-close": "hand",
    "hand-scans": "hand",
    "foot-scans": "foot",
}
HOUR = 3600  # seconds
IDLE_SECONDS = 10
"""Between the frames of an empty view, in a simulated day."""
SERVER_AWAY = (3, 7, 10)  # hours of the day
CAMERA_AWAY = (2 * HOUR, 600)
"""Every so many seconds, for so many."""


def run(data: Path) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    recordings = recordings_in(data)
    yield from entries(recordings)
    yield from generated(GENERATED)
    yield from attacks(recordings, ATTACKS)
    yield from copies(data)
    yield from speed(recordings)
    yield from days(recordings)


def recordings_in(data: Path) -> list[list[Pixels]]:
    paths = sorted(entry.path for entry in datasets.read(data / "hand-webcam"))
    visits = itertools.groupby(paths, lambda path: path.name.partition("_")[0])
    return [[images.load(path).pixels for path in visit] for _, visit in visits]


def picture_of(pixels: Pixels) -> fakes.Picture:
    mask = find_hand(Sample(pixels)).mask
    return fakes.Picture(pixels, cv2.resize(mask.view(np.uint8), pixels.shape[1::-1]) > 0)


def entries(recordings: list[list[Pixels]]) -> Iterator[Figure]:
    """Every two recordings in turn are enrolled, by their middle frames, and each other one is played."""
    counts = []
    for pair in itertools.combinations(range(len(recordings)), 2):
        others = [frames for number, frames in enumerate(recordings) if number not in pair]
        counts += _entries([recordings[each] for each in pair], others, RATE)
    yield Figure(f"real recordings that enter once, of {len(counts)}", _percent(counts, 1), "%", at_least=75)
    yield Figure("that enter twice", sum(count > 1 for count in counts), "", at_most=0)
    live = [_shows_life(frames, RATE) for frames in recordings]
    yield Figure(f"BPCER with no prompt obeyed, of {len(live)} recordings", _percent(live, False), "%")


def generated(people: int) -> Iterator[Figure]:
    """Each enrols three frames of other visits, and then moves the fingers. A film ends at the entry."""
    entered, times = [], np.arange(2 * RATE) / RATE
    for person in range(people):
        with tempfile.TemporaryDirectory() as folder, _gallery(folder) as gallery:
            photos = [next(films.film(person, visit, "rigid", times)) for visit in (1, 2, 3)]
            gallery.enroll_many({"member": photos}, trait="hand", further_hand=True)
            door = _Entries()
            film = zip(times, films.film(person, 0, ("spread", "wiggle")[person % 2], times), strict=True)
            Door(Local(gallery), [door]).run(itertools.takewhile(lambda _, door=door: not door.count, film))
            entered.append(door.count)
    yield Figure(
        f"generated hands that enter within 2 s, of {people}", _percent(entered, 1), "%", at_least=99
    )


def attacks(recordings: list[list[Pixels]], count: int, seed: int = 11) -> Iterator[Figure]:
    """One that passes for live goes on to a door, at which the hand is enrolled from two other recordings."""
    rng, passed, entered = np.random.default_rng(seed), defaultdict(list), 0
    for medium, handling in itertools.islice(
        itertools.cycle(itertools.product(fakes.MEDIA, fakes.HANDLINGS)), count
    ):
        shuffled = [recordings[number] for number in rng.permutation(len(recordings))]
        photo, holder = (picture_of(frames[rng.integers(len(frames))]) for frames in shuffled[:2])
        rate = rng.choice([RATE, RATE / 3])
        film = list(fakes.film(photo, medium, handling, holder, rng, np.arange(ATTACK_FRAMES) / rate))
        passed[f"{medium}, {handling}"].append(live := _shows_life(film, rate))
        entered += live and _entries(shuffled[2:4], [film], rate) != [0]
    for kind, each in passed.items():
        yield Figure(f"pass for live (APCER): {kind}, of {len(each)}", _percent(each, True), "%")
    yield Figure(f"attacks that enter, of {count}", entered, "", at_most=0)


def copies(data: Path, every: int = 1) -> Iterator[Figure]:
    """Each image is compared with all the earlier ones of its subject, and then a copy of it is."""
    rng, all_caught, all_mistaken = np.random.default_rng(0), [], []
    for name, trait in PLACEMENTS.items():
        subjects, caught, mistaken = defaultdict(list), [], []
        for entry in datasets.read(data / name):
            subjects[entry.subject].append(entry.path)
        for paths in list(subjects.values())[::every]:
            kept = []
            for sample in map(images.load, paths):
                views = views_of(sample, trait)
                mistaken += [any(view.copies_any(kept) for view in views)] if kept else []
                kept += [view.sketch for view in views]
                caught.append(any(view.copies_any(kept) for view in views_of(_copy(sample, rng), trait)))
        yield Figure(f"{name}: copies missed, of {len(caught)}", caught.count(False), "")
        yield Figure(f"{name}: second placements refused, of {len(mistaken)}", sum(mistaken), "")
        all_caught, all_mistaken = all_caught + caught, all_mistaken + mistaken
    yield Figure(f"copies refused, of {len(all_caught)}", _percent(all_caught, True), "%", at_least=99)
    yield Figure(
        f"second placements refused, of {len(all_mistaken)}", _percent(all_mistaken, True), "%", at_most=0.1
    )


def speed(recordings: list[list[Pixels]]) -> Iterator[Figure]:
    """A still picture is the dearest case, since it is tested until the loop gives up."""
    rng = np.random.default_rng(0)
    room = (255 * webcam.backdrop(640 / webcam.FRAME[0], rng)).clip(0, 255).astype(np.uint8)
    busy = _core_share([recordings[1][12]] * 3 * RATE)
    yield Figure("following a hand at 640 x 480", RATE / busy, "fps", at_least=30)
    idle = _core_share([np.roll(room, shift, axis=1) for shift in range(10 * RATE)])
    yield Figure("a moving room with a face and no hand", 100 * idle, "% core", at_most=10)


def days(recordings: list[list[Pixels]]) -> Iterator[Figure]:
    """Generated crops are new each time and fill the replay store. Real recordings are soon refused as replays."""

    def veins(visit: int) -> list[Pixels]:
        return [synthetic.capture("vein-crop", visit % 3, visit).pixels] * 15

    yield from day("vein-crop", {"ann": veins(0)[0], "bo": veins(1)[0]}, veins, every=180)
    yield from day("hand", {"ann": recordings[2][12]}, lambda visit: recordings[visit % 5], every=1200)


def day(
    trait: str, members: dict[str, Pixels], film: Callable[[int], list[Pixels]], every: int
) -> Iterator[Figure]:
    """A door and a real server, with a visit `every` so many seconds. Sizes are compared from noon to midnight."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        with _gallery(folder) as gallery:
            gallery.enroll_many({name: [pixels] for name, pixels in members.items()}, trait=trait)
            key = gallery.keys.create("terminal")[1]
        files, told, sizes, served = (Path(folder, "club.db"), Path(folder, "club.key")), _Entries(), [], 0
        server, port = running.enter_context(serving(*files))

        def frames() -> Iterator[tuple[float, Pixels | None]]:
            nonlocal server, served
            empty = np.zeros_like(film(0)[0])
            for second in range(0, 24 * HOUR + 1, IDLE_SECONDS):
                hour, into = divmod(second, HOUR)
                if not into and hour in SERVER_AWAY:
                    running.close()
                elif not into and hour - 1 in SERVER_AWAY:
                    server, _ = running.enter_context(serving(*files, "--port", str(port)))
                elif not into and hour in (12, 24):
                    memory = [each.memory_info().rss / 1e6 for each in (psutil.Process(), server)]
                    sizes.append([*memory, _sketches_in(files[0])])
                if second % CAMERA_AWAY[0] < CAMERA_AWAY[1]:
                    yield second, None
                elif second % every:
                    yield second, empty
                else:
                    served += hour not in SERVER_AWAY
                    yield from zip(itertools.count(second, 1 / RATE), film(second // every))

        with contextlib.closing(Remote(f"http://127.0.0.1:{port}", key)) as remote:
            Door(remote, [told]).run(frames())
    door, server_growth, _ = np.subtract(*sizes[::-1])
    yield Figure(
        f"a day of {trait}: decisions, of {served} visits with camera and server up",
        told.decided,
        "",
        served,
        served,
    )
    yield Figure("  entries", told.count, "")
    yield Figure(f"  the door's memory grows from {sizes[0][0]:.0f} MB by", door, "MB", at_most=5)
    yield Figure(f"  the server's grows from {sizes[0][1]:.0f} MB by", server_growth, "MB", at_most=10)
    yield Figure(
        f"  replay sketches: {sizes[0][2]} at noon, and at midnight",
        sizes[1][2],
        "",
        at_most=MOST_KEPT * len(members),
    )


def _sketches_in(location: Path) -> int:
    with contextlib.closing(sqlite3.connect(location)) as database:
        return database.execute("SELECT count(*) FROM sketches").fetchone()[0]


class _Entries(Output):
    count = decided = 0

    def act(self, answer) -> bool:
        self.count += answer.accepted
        self.decided += 1
        return False


def _gallery(folder: str) -> Gallery:
    return Gallery(Path(folder, "club.db"), key_file=Path(folder, "club.key"))


def _entries(enrolled: list[list[Pixels]], played: list[list[Pixels]], rate: float) -> list[int]:
    """How often each film enters, at a gallery with the middle frames of these recordings."""
    with tempfile.TemporaryDirectory() as folder, _gallery(folder) as gallery:
        for frames in enrolled:
            gallery.enroll("member", frames[len(frames) // 2], trait="hand", further_hand=True)
        doors = [_Entries() for _ in played]
        for door, frames in zip(doors, played, strict=True):
            Door(Local(gallery), [door]).run(zip(itertools.count(0, 1 / rate), frames))
        return [door.count for door in doors]


def _shows_life(frames: Iterable[Pixels], rate: float) -> bool:
    loop = Loop("hand")
    asked = (loop.see(Sample(frame), number / rate) for number, frame in enumerate(frames))
    return any(film and len(film.attempts) == 2 for film in asked)


def _copy(sample: Sample, rng: np.random.Generator) -> Sample:
    """Turned, rescaled, recompressed, or all three."""
    pixels, kind = sample.pixels, rng.integers(4)
    if kind in (0, 3):
        pixels = turned(pixels, rng.uniform(-10, 10))
    if kind in (1, 3):
        scale = rng.uniform(0.6, 1.4)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if kind < 2:
        return Sample(pixels)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(60, 96)))
    return images.load(file.getvalue())


def _core_share(frames: list[Pixels]) -> float:
    loop, start = Loop("hand"), time.process_time()
    for number, frame in enumerate(frames):
        loop.see(Sample(frame), number / RATE)
    return (time.process_time() - start) * RATE / len(frames)


def _percent(results: list, value: object) -> float:
    return 100 * results.count(value) / len(results)

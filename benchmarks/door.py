"""The camera door: who enters, which fakes and copies do not, and what the loop costs on one core."""

import io
import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.harness import Figure, turned
from thenar import images
from thenar.access.replays import views_of
from thenar.anatomy.hands import find_hand
from thenar.door.local import Local
from thenar.door.loop import Loop
from thenar.door.outputs import Output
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
    "fingers": "finger",
    "fingers-hard": "finger",
    "vein-hands": "vein",
    "hand-booth": "hand",
    "hand-close": "hand",
    "hand-scans": "hand",
    "foot-scans": "foot",
}


def run(data: Path) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    recordings = recordings_in(data)
    yield from entries(recordings)
    yield from generated(GENERATED)
    yield from attacks(recordings, ATTACKS)
    yield from copies(data)
    yield from speed(recordings)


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
        with tempfile.TemporaryDirectory() as folder, _gallery(folder) as gallery:
            for each in pair:
                gallery.enroll("member", recordings[each][12], trait="hand", further_hand=True)
            for number, frames in enumerate(recordings):
                if number not in pair:
                    door = _Entries()
                    Door(Local(gallery), [door]).run(zip(itertools.count(0, 1 / RATE), frames))
                    counts.append(door.count)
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


def attacks(recordings: list[list[Pixels]], count: int, seed: int = 0) -> Iterator[Figure]:
    """An attack counts as soon as it passes for live, as if every picture matched and none were a replay."""
    rng, passed = np.random.default_rng(seed), defaultdict(list)
    for medium, handling in itertools.islice(
        itertools.cycle(itertools.product(fakes.MEDIA, fakes.HANDLINGS)), count
    ):
        photo, holder = (picture_of(rng.choice(recordings[n])) for n in rng.permutation(len(recordings))[:2])
        rate = rng.choice([RATE, RATE / 3])
        film = fakes.film(photo, medium, handling, holder, rng, np.arange(ATTACK_FRAMES) / rate)
        passed[f"{medium}, {handling}"].append(_shows_life(film, rate))
    for kind, each in passed.items():
        yield Figure(f"APCER: {kind}, of {len(each)}", _percent(each, True), "%", at_most=0)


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


class _Entries(Output):
    count = 0

    def act(self, answer) -> bool:
        self.count += answer.accepted
        return False


def _gallery(folder: str) -> Gallery:
    return Gallery(Path(folder, "club.db"), key_file=Path(folder, "club.key"))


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

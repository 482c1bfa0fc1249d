"""The camera door: who enters, what the loop costs, and how it lasts a day."""

import contextlib
import itertools
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.harness import Figure
from benchmarks.service import serving
from thenar import images, synthetic
from thenar.access.replays import MOST_KEPT
from thenar.door import camera
from thenar.door.local import Local
from thenar.door.loop import Loop
from thenar.door.outputs import Output
from thenar.door.remote import Remote
from thenar.door.running import Doorkeeper
from thenar.gallery import Gallery
from thenar.images import Pixels, Sample
from thenar.inputs import datasets
from thenar.inputs.camera import frames as pictures_of
from thenar.synthetic.camera import webcam

RATE = 30  # frames a second
HOUR = 3600  # seconds
IDLE_SECONDS = 60
"""Between the frames of an empty view, in a simulated day."""
SERVER_AWAY = 7  # the hour of the day
CAMERA_AWAY = (2 * HOUR, 600)
"""Every so many seconds, for so many, it drops as soon as it is opened."""


def run(data: Path) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    recordings = recordings_in(data)
    yield from entries(recordings)
    yield from speed(recordings)
    yield from days(recordings)


def recordings_in(data: Path) -> list[list[Pixels]]:
    paths = sorted(entry.path for entry in datasets.read(data / "hand-webcam"))
    visits = itertools.groupby(paths, lambda path: path.name.partition("_")[0])
    return [[images.load(path).pixels for path in visit] for _, visit in visits]


def entries(recordings: list[list[Pixels]]) -> Iterator[Figure]:
    """Every two recordings in turn are enrolled, by their middle frames, and each other one is played."""
    counts = []
    for pair in itertools.combinations(range(len(recordings)), 2):
        others = [frames for number, frames in enumerate(recordings) if number not in pair]
        counts += entries_of([recordings[each] for each in pair], others, RATE)
    yield Figure(f"real recordings that enter once, of {len(counts)}", percent(counts, 1), "%", at_least=75)
    yield Figure("that enter twice", sum(count > 1 for count in counts), "", at_most=0)
    live = [shows_life(frames, RATE) for frames in recordings]
    yield Figure(f"BPCER with no prompt obeyed, of {len(live)} recordings", percent(live, False), "%")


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
        return [synthetic.capture("vein-crop", visit % 3, visit).pixels] * 8

    yield from day("vein-crop", {"ann": veins(0)[0], "bo": veins(1)[0]}, veins, 10, every=240)
    yield from day("hand", {"ann": recordings[2][12]}, lambda visit: recordings[visit % 5], RATE, every=1800)


def day(
    trait: str, members: dict[str, Pixels], film: Callable[[int], list[Pixels]], rate: float, every: int
) -> Iterator[Figure]:
    """A door and a real server, with a visit `every` so many seconds. Sizes are compared from noon to midnight."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        with gallery_in(folder) as gallery:
            gallery.enroll_many({name: [pixels] for name, pixels in members.items()}, trait=trait)
            key = gallery.keys.create("terminal")[1]
        files, told, sizes, served = (Path(folder, "club.db"), Path(folder, "club.key")), Counted(), [], 0
        server, port = running.enter_context(serving(*files))

        def frames() -> camera.Frames:
            nonlocal server, served
            empty, process = np.zeros_like(film(0)[0]), psutil.Process()
            dropping = _dropping_camera(Path(folder, "clip.avi"))
            for second in range(0, 24 * HOUR + 1, IDLE_SECONDS):
                if second == SERVER_AWAY * HOUR:
                    running.close()
                elif second == (SERVER_AWAY + 1) * HOUR:
                    server, _ = running.enter_context(serving(*files, "--port", str(port)))
                elif second in (12 * HOUR, 24 * HOUR):
                    memory = [each.memory_info().rss / 1e6 for each in (process, server)]
                    sizes.append([*memory, process.num_threads() + process.num_fds(), _sketches_in(files[0])])
                if second % CAMERA_AWAY[0] < CAMERA_AWAY[1]:
                    yield second, next(pixels for _, pixels in dropping if pixels is None)
                elif second % every:
                    yield second, empty
                else:
                    served += second // HOUR != SERVER_AWAY
                    yield from zip(itertools.count(second, 1 / rate), film(second // every))
                    yield from zip(itertools.count(second + 1, 1 / 3), [empty] * 12)

        with contextlib.closing(Remote(f"http://127.0.0.1:{port}", key)) as remote:
            Doorkeeper(remote, [told]).run(frames())
    noon, midnight = sizes
    door, server_growth, handles, _ = np.subtract(midnight, noon)
    name = f"a day of {trait}: decisions, of {served} visits with camera and server up"
    yield Figure(name, told.decided, "", served, served)
    yield Figure("  entries", told.count, "")
    yield Figure(f"  the door's memory grows from {noon[0]:.0f} MB by", door, "MB", at_most=5)
    yield Figure(f"  the server's grows from {noon[1]:.0f} MB by", server_growth, "MB", at_most=10)
    yield Figure(f"  the door's threads and open files grow from {noon[2]} by", handles, "", at_most=0)
    name = f"  replay sketches: {noon[3]} at noon, and at midnight"
    yield Figure(name, midnight[3], "", at_most=MOST_KEPT * len(members))


def _dropping_camera(clip: Path) -> camera.Frames:
    """A short video stands in for the device, so that each drop closes and opens a real capture."""
    writer = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"MJPG"), RATE, (640, 480))
    writer.write(np.zeros((480, 640, 3), np.uint8))
    writer.release()
    return camera.watched(lambda: pictures_of(clip), camera.Patience(reopen=0))


def _sketches_in(location: Path) -> int:
    with contextlib.closing(sqlite3.connect(location)) as database:
        return database.execute("SELECT count(*) FROM sketches").fetchone()[0]


class Counted(Output):
    count = decided = 0

    def act(self, answer) -> bool:
        self.count += answer.accepted
        self.decided += 1
        return False


def gallery_in(folder: str) -> Gallery:
    return Gallery(Path(folder, "club.db"), key_file=Path(folder, "club.key"))


def entries_of(enrolled: list[list[Pixels]], played: list[list[Pixels]], rate: float) -> list[int]:
    """How often each film enters, at a gallery with the middle frames of these recordings."""
    with tempfile.TemporaryDirectory() as folder, gallery_in(folder) as gallery:
        for frames in enrolled:
            gallery.enroll("member", frames[len(frames) // 2], trait="hand", further_hand=True)
        doors = [Counted() for _ in played]
        for door, frames in zip(doors, played, strict=True):
            Doorkeeper(Local(gallery), [door]).run(zip(itertools.count(0, 1 / rate), frames))
        return [door.count for door in doors]


def shows_life(frames: Iterable[Pixels], rate: float) -> bool:
    loop = Loop("hand")
    asked = (loop.see(Sample(frame), number / rate) for number, frame in enumerate(frames))
    return any(film and len(film.attempts) == 2 for film in asked)


def _core_share(frames: list[Pixels]) -> float:
    loop, start = Loop("hand"), time.process_time()
    for number, frame in enumerate(frames):
        loop.see(Sample(frame), number / RATE)
    return (time.process_time() - start) * RATE / len(frames)


def percent(results: list, value: object) -> float:
    return 100 * results.count(value) / len(results)

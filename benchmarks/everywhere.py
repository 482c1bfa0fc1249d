"""Every command, Python call and HTTP route, for every trait and method, on small and large generated inputs.

A command's time is that of a new process. Quick work gets the best of a few runs, and slow work one run.
The kernels are compiled already: `starting` times that.
"""

import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path

import cv2
import httpx
import numpy as np

import thenar
from benchmarks.harness import Figure
from benchmarks.service import serving
from thenar import synthetic
from thenar.access.deadlines import DECISION_SECONDS
from thenar.comparing import registry
from thenar.members import rehearsal
from thenar.synthetic.camera.films import film

DPI = {
    "vein": {"small": 60, "large": 250},
    "vein-crop": {"small": 70, "large": 280},
    "hand": {"small": 75, "large": 500},
    "palm-crop": {"small": 47, "large": 370},
    "foot": {"small": 60, "large": 300},
    "finger": {"small": 500, "large": 1000},
}
SUBJECTS = (25, 125)
"""The sizes of the galleries and data sets, which hold two palm crops of each subject."""
MEMBERS = (100, 100_000)
"""The sizes of the rosters."""
FILM_FRAMES, FILM_RATE = 20, 10
REFERENCES = 6
TWO_WORDS = ("keys", "minutiae", "enroll --from", "doors", "log --")
REPEATS = 5
ENOUGH_SECONDS = 0.2
PASSPHRASE = "only for this benchmark"

Work = Callable[[], object]


@dataclass(frozen=True)
class Site:
    """A folder with a gallery and its key."""

    folder: Path

    def open(self) -> thenar.Gallery:
        return thenar.Gallery(self.folder / "club.db", key_file=self.folder / "club.key")

    def command(self, label: str, line: str, statuses: tuple[int, ...] = (0,)) -> Figure:
        variables = {
            "THENAR_GALLERY": "club.db",
            "THENAR_KEY_FILE": "club.key",
            "THENAR_PASSPHRASE": PASSPHRASE,
        }

        def work() -> None:
            words = [sys.executable, "-m", "thenar", *line.split()]
            done = subprocess.run(words, cwd=self.folder, env=os.environ | variables, capture_output=True)
            if done.returncode not in statuses:
                raise RuntimeError(f"thenar {line} exited {done.returncode}: {done.stderr.decode()}")

        name = " ".join(line.split()[: 2 if line.startswith(TWO_WORDS) else 1])
        return timed(f"{label}: thenar {name}", work, repeats=1)


def timed(name: str, work: Work, repeats: int = REPEATS) -> Figure:
    times: list[float] = []
    while len(times) < repeats and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return Figure(name, min(times) * 1000, "ms")


def run(data: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)

        def site(folder: str) -> Site:
            (root / folder).mkdir()
            return Site(root / folder)

        rehearsal.searching()
        demo = site("demo")
        yield demo.command("warm", "demo")
        yield demo.command("warm", "--help")
        for trait, sizes in DPI.items():
            pairs = {}
            for size, dpi in sizes.items():
                here = site(f"{trait} {size}")
                label = write_pair(here.folder, trait, dpi)
                pairs[label] = here.folder
                yield from one_subject(here, trait, label, warmed=size != "small")
            yield from methods(trait, pairs)
        for count in SUBJECTS:
            yield from many_subjects(site(str(count)), count, warmed=count != SUBJECTS[0])
        for count in MEMBERS:
            yield from members(site(f"{count} members"), count)
        yield from camera_door(site("door"))


def write_pair(folder: Path, trait: str, dpi: float) -> str:
    for shot, name in enumerate(("first.png", "today.png")):
        made = synthetic.capture(trait, 1, shot, dpi=dpi)
        (folder / name).write_bytes(made.png())
    return f"{trait}, {made.pixels.shape[1]} x {made.pixels.shape[0]}"


def one_subject(site: Site, trait: str, label: str, *, warmed: bool) -> Iterator[Figure]:
    first, today = site.folder / "first.png", site.folder / "today.png"
    if not warmed:
        thenar.compare(first, today, trait=trait)
    yield site.command(label, f"enroll member first.png --trait {trait}")
    yield site.command(label, "verify member today.png")
    yield site.command(label, "identify today.png")
    yield site.command(label, f"compare first.png today.png --trait {trait}")
    yield site.command(label, "export member --out member.zip")
    yield site.command(label, f"inspect today.png --trait {trait} --out seen.png")
    if trait == "finger":
        yield site.command(label, "minutiae export first.png --out first.iso")
        yield site.command(label, "minutiae compare first.iso today.png")
    yield timed(f"{label}: compare()", partial(thenar.compare, first, today, trait=trait))
    with site.open() as gallery:
        gallery.warm()
        yield timed(f"{label}: verify()", partial(gallery.verify, "member", today))
        yield timed(f"{label}: identify()", partial(gallery.identify, today))
        yield timed(f"{label}: sample()", partial(gallery.sample, "member", gallery.samples("member")[0].id))
        yield timed(f"{label}: rename()", partial(gallery.rename, "member", "former"), repeats=1)
        gallery.remove("former")
        yield timed(f"{label}: enroll()", partial(gallery.enroll, "member", first, trait=trait), repeats=1)
        key = gallery.keys.create("admin")[1]
    if warmed:
        with client(site, key) as send:
            yield from image_routes(send, label, trait, first, today)


def methods(trait: str, pairs: dict[str, Path]) -> Iterator[Figure]:
    """A template at each size, and a matrix of scores, which includes fitting where a method needs it."""
    people = [synthetic.capture(trait, person).png() for person in range(REFERENCES)]
    for name, (_, traits) in registry.METHODS.items():
        if trait not in traits:
            continue
        make = partial(thenar.templates, trait=trait, method=name)
        references = probes = make(people)
        for label, folder in pairs.items():
            start = time.perf_counter()
            made = make([folder / "first.png"])
            spent = time.perf_counter() - start
            # `ridges` and `nbis` refuse a scan that is too coarse, and that time is not a template's.
            if isinstance(made[0], thenar.Template):
                yield Figure(f"{label}: templates(), {name}", spent * 1000, "ms")
                if not isinstance(references[0], thenar.Template):
                    references, probes = made, make([folder / "today.png"])
        matrix = partial(thenar.score_matrix, references, probes, trait=trait, method=name)
        matrix()
        yield timed(f"{trait}, {len(references)} x {len(probes)} templates: score_matrix(), {name}", matrix)


def many_subjects(site: Site, count: int, *, warmed: bool) -> Iterator[Figure]:
    label, trait, people = f"{count} subjects", "palm-crop", site.folder / "people"
    images = {
        f"member-{n}": [people / f"member-{n}" / f"{shot}.png" for shot in (0, 1)] for n in range(count)
    }
    for person, files in enumerate(images.values()):
        files[0].parent.mkdir(parents=True)
        for shot, file in enumerate(files):
            file.write_bytes(synthetic.capture(trait, person, shot).png())
    write_pair(site.folder, trait, DPI[trait]["small"])
    evaluate = f"evaluate people --trait {trait} --report report.html"
    if not warmed:
        yield site.command(f"{label}, first run", evaluate)
        thenar.evaluate(people, trait=trait)
    for line in (
        f"enroll --from people --trait {trait}",
        "identify today.png",
        "duplicates",
        "list",
        "log --csv",
        "expire member-0 2100-01-01",
        "unlock member-0",
        "method",
        "keys create --role terminal",
        "keys list",
        "backup club.backup",
        "restore club.backup --gallery restored.db",
        "rekey",
        "zone",
        "repair",
        "remove member-0",
        f"score people/member-1 people --trait {trait} --out scores.csv",
        f"regions people --trait {trait} --out regions",
        f"calibrate people --trait {trait} --out site.model",
        evaluate,
    ):
        yield site.command(label, line)
    with site.open() as gallery:
        spare, key = gallery.keys.list()[0].id, gallery.keys.create("admin")[1]
    yield site.command(label, f"keys revoke {spare}")
    start = time.perf_counter()
    with client(site, key) as send:
        yield Figure(f"{label}: thenar serve, until it listens", (time.perf_counter() - start) * 1000, "ms")
        yield from image_routes(
            send, label, trait, site.folder / "first.png", site.folder / "today.png", "member-1"
        )
        yield from record_routes(send, label)
    yield from record_calls(site, label, trait, images)


def record_calls(site: Site, label: str, trait: str, images: dict[str, list[Path]]) -> Iterator[Figure]:
    people, backup, found = site.folder / "people", site.folder / "calls.backup", []
    with thenar.Gallery(site.folder / "calls.db", key_file=site.folder / "calls.key") as gallery:
        once: dict[str, Work] = {
            "enroll_many": partial(gallery.enroll_many, images, trait=trait),
            "warm": gallery.warm,
            "duplicates": gallery.duplicates,
            "subjects": gallery.subjects,
            "subject": partial(gallery.subject, "member-0"),
            "count": gallery.count,
            "traits": gallery.traits,
            "method": gallery.method,
            "ping": gallery.ping,
            "log": gallery.log,
            "set_valid_until": partial(gallery.set_valid_until, "member-0", date(2000, 1, 1)),
            "unlock": partial(gallery.unlock, "member-0"),
            "remove_expired": gallery.remove_expired,
            "remove": partial(gallery.remove, "member-1"),
            "backup": partial(gallery.backup, backup, PASSPHRASE),
            "restore": partial(gallery.restore, backup, PASSPHRASE, replace=True),
            "rekey": gallery.rekey,
            "repair": gallery.repair,
            "calibrate": partial(gallery.calibrate, people, trait=trait),
            "use_method": partial(gallery.use_method, registry.DEFAULT),
            "evaluate": lambda: found.append(thenar.evaluate(people, trait=trait)),
            "write_report": lambda: thenar.write_report(found[0], site.folder / "calls.html"),
        }
        for name, work in once.items():
            yield timed(f"{label}: {name}()", work, repeats=1)


def members(site: Site, count: int) -> Iterator[Figure]:
    """A site that is run from a roster. One member has a hand."""
    label = f"{count:,} members"
    rows = (f"member-{n},gym,2100-01-01,{n}" for n in range(count))
    (site.folder / "roster.csv").write_text("\n".join(["subject,groups,valid until,card", *rows]))
    write_pair(site.folder, "palm-crop", DPI["palm-crop"]["small"])
    with site.open() as gallery, ThreadPoolExecutor(1) as desk:
        gallery.enroll("member-1", site.folder / "first.png", trait="palm-crop")
        verify = partial(gallery.verify, "member-1", site.folder / "today.png")
        verify()
        importing, waits = desk.submit(site.command, label, "import roster.csv"), []
        while not importing.done():
            waits.append(timed("", verify, repeats=1).value)
            time.sleep(0.1)
        yield importing.result()
        yield Figure(
            f"{label}: the slowest decision meanwhile", max(waits), "ms", at_most=1000 * DECISION_SECONDS
        )
        key = gallery.keys.create("admin")[1]
    for line in (
        "doors add front --group gym",
        "doors set front --group pool",
        "doors list",
        "doors remove front",
        "cameras",
        "list",
        "show member-1",
        "set member-1 --card 7",
        "rename member-2 other",
        "export member-1 --out member.zip",
        "log --counts",
        "retention 365",
    ):
        yield site.command(label, line)
    with client(site, key) as send:
        yield from site_routes(send, label)
        yield from record_routes(send, label)
    with site.open() as gallery:
        once: dict[str, Work] = {
            "doors.add": partial(gallery.doors.add, "side", groups=["gym"]),
            "doors.set": partial(gallery.doors.set, "side", groups=["pool"]),
            "doors.list": gallery.doors.list,
            "empty_groups": gallery.empty_groups,
            "doors.remove": partial(gallery.doors.remove, "side"),
            "cameras.list": gallery.cameras.list,
            "update": partial(gallery.update, "member-1", suspended=True),
            "export": partial(gallery.export, "member-1"),
            "samples": partial(gallery.samples, "member-1"),
            "remove_sample": partial(gallery.remove_sample, "member-1", gallery.samples("member-1")[0].id),
            "expired": gallery.expired,
            "log_counts": gallery.log_counts,
            "set_log_days": partial(gallery.set_log_days, 30),
            "import_roster, one row": partial(gallery.import_roster, b"subject\nanother"),
        }
        for name, work in once.items():
            yield timed(f"{label}: {name}()", work, repeats=1)


def camera_door(site: Site) -> Iterator[Figure]:
    label = f"{FILM_FRAMES / FILM_RATE:g} s of 640 x 480"
    frames = [frame[..., ::-1] for frame in film(1, 1, "spread", np.arange(FILM_FRAMES) / FILM_RATE)]
    video = cv2.VideoWriter(
        str(site.folder / "visit.avi"), cv2.VideoWriter.fourcc(*"MJPG"), FILM_RATE, (640, 480)
    )
    for frame in frames:
        video.write(frame)
    video.release()
    with site.open() as gallery:
        gallery.enroll("member", list(film(1, 0, "rigid", np.zeros(1))), trait="hand")
        key = gallery.keys.create("terminal")[1]
    yield site.command(label, "door --camera visit.avi")
    shots = [("image", cv2.imencode(".jpg", frames[at])[1].tobytes()) for at in (0, 5, 1, 6)]
    with client(site, key) as send:
        for route, content in {
            "POST /v1/heartbeat": {"json": {}},
            "POST /v1/watch": {"files": shots[:1], "data": {"screen": "desk"}},
            "POST /v1/visit": {"files": shots},
        }.items():
            yield timed(f"640 x 480: {route}", partial(send, route, **content))


Send = Callable[..., httpx.Response]


@contextlib.contextmanager
def client(site: Site, key: str) -> Iterator[Send]:
    with (
        serving(site.folder / "club.db", site.folder / "club.key", "--allow-replays") as (_, port),
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {key}"},
            timeout=None,
            trust_env=False,
        ) as http,
    ):
        yield lambda route, **content: http.request(*route.split(), **content).raise_for_status()


def image_routes(
    send: Send, label: str, trait: str, first: Path, today: Path, name: str = "member"
) -> Iterator[Figure]:
    for route, form in (("verify", {"subject": name}), ("identify", {}), ("preview", {})):
        work = partial(send, f"POST /v1/{route}", data=form, files={"image": today.read_bytes()})
        yield timed(f"{label}: POST /v1/{route}", work)
    for route in "GET /v1/samples", "GET /v1/exports":
        yield timed(f"{label}: {route}/NAME", partial(send, f"{route}/{name}"))
    yield timed(f"{label}: DELETE /v1/subjects/NAME", partial(send, f"DELETE /v1/subjects/{name}"), repeats=1)
    form = {"subject": name, "trait": trait}
    work = partial(send, "POST /v1/enroll", data=form, files={"image": first.read_bytes()})
    yield timed(f"{label}: POST /v1/enroll", work, repeats=1)


def site_routes(send: Send, label: str) -> Iterator[Figure]:
    reads = "/v1/doors /v1/empty-groups /v1/expired /v1/log/counts /v1/retention /v1/subjects?search=member-7"
    for path in reads.split():
        yield timed(f"{label}: GET {path}", partial(send, f"GET {path}"))
    for route, content in {
        "POST /v1/doors": {"json": {"name": "back"}},
        "PATCH /v1/doors/back": {"json": {"groups": ["gym"]}},
        "DELETE /v1/doors/back": {},
        "PUT /v1/names/member-3": {"json": {"name": "renamed"}},
        "PUT /v1/retention": {"json": {"days": 100}},
        "POST /v1/roster": {"files": {"file": b"subject\nnewcomer"}},
    }.items():
        yield timed(f"{label}: {route}", partial(send, route, **content), repeats=1)


def record_routes(send: Send, label: str) -> Iterator[Figure]:
    reads = (
        "/ /healthz /metrics /openapi.json /v1/me /v1/subjects /v1/subjects/NAME /v1/log /v1/log.csv /v1/keys"
    )
    writes = {
        "PATCH /v1/subjects/NAME": {"valid_until": "2100-01-01"},
        "DELETE /v1/locks/NAME": None,
        "DELETE /v1/expired": None,
        "POST /v1/keys": {"role": "terminal"},
    }
    for route, body in itertools.chain(((f"GET {path}", None) for path in reads.split()), writes.items()):
        yield timed(f"{label}: {route}", partial(send, route.replace("NAME", "member-1"), json=body))
    spare = send("POST /v1/keys", json={"role": "terminal"}).json()["id"]
    yield timed(f"{label}: DELETE /v1/keys/ID", partial(send, f"DELETE /v1/keys/{spare}"), repeats=1)

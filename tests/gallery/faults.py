"""Trials that need real processes. test_faults.py runs this as: faults.py TRIAL GALLERY FOLDER.

It forks, so that all its processes share one start-up. THENAR_TEST_KILLS=200 makes a long trial.
"""

import os
import random
import re
import resource
import signal
import sys
import time
import traceback
from pathlib import Path

import pytest

from thenar import synthetic
from thenar.errors import GalleryError
from thenar.gallery import Gallery
from thenar.runtime import workers
from thenar.storage import schema
from thenar.upkeep import archive

KILLS = int(os.environ.get("THENAR_TEST_KILLS", 21))
LISTED = {f"listed-{number}" for number in range(50)}

trial, location, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
hands = [
    [synthetic.capture("vein-crop", person, shot, dpi=35).pixels for shot in range(2)] for person in range(8)
]
archive._SCRYPT_COST = 2


def start(work, *args):
    if pid := os.fork():
        return pid
    try:
        workers.threads.cache_clear()
        work(*args)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def finished(pid):
    """False if it was killed first."""
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status == 0


def fill(where, people):
    with Gallery(where) as gallery:
        for person in people:
            gallery.enroll(f"m{person}", hands[person], trait="vein-crop")


def state():
    """Who is enrolled, having checked that each of them is whole."""
    with Gallery(location, create=False) as gallery:
        assert gallery.repair() == {}
        for subject in gallery.subjects():
            assert subject.samples == (0 if subject.name in LISTED else 2)
            assert not subject.samples or gallery.verify(subject.name, hands[int(subject.name[1:])][0])
        return {subject.name for subject in gallery.subjects()}


def rebuild(gallery):
    with gallery._store.writing() as transaction:
        for row in transaction.scan(schema.templates):
            transaction.reseal(schema.templates, row, b"another version's", made_by="default 0")
    gallery.warm()


def kills():
    fill(location, [0, 1])
    with Gallery(location) as gallery:
        gallery.backup(folder / "saved", "words")
    deeds = {
        "enroll": (lambda g: g.enroll("m2", hands[2]), lambda people: people | {"m2"}),
        "import": (lambda g: g.import_roster("\n".join(["subject", *LISTED]).encode()), LISTED.union),
        "rename": (lambda g: g.count("m0") and g.rename("m0", "n0"), lambda people: people - {"m0"} | {"n0"}),
        "rekey": (Gallery.rekey, set),
        "rebuild": (rebuild, set),
        "remove": (lambda g: g.count("m1") and g.remove("m1"), lambda people: people - {"m1"}),
        "restore": (
            lambda g: g.restore(folder / "saved", "words", replace=True, as_saved=True),
            lambda _: {"m0", "m1"},
        ),
    }
    rng, took, killed, people = random.Random(0), {}, 0, state()
    while killed < KILLS:
        for name, (deed, effect) in deeds.items():
            began = time.monotonic()
            pid = start(lambda deed=deed: deed(Gallery(location)))
            if name in took:
                time.sleep(rng.uniform(0.3, 1.1) * took[name])
                os.kill(pid, signal.SIGKILL)
            if confirmed := finished(pid):
                took[name] = time.monotonic() - began
            killed += not confirmed
            before, people = people, state()
            assert people == effect(before) or (people == before and not confirmed), name


def killed_first_starts():
    began = time.monotonic()
    assert finished(start(Gallery, folder / "timed.db"))
    took, rng = time.monotonic() - began, random.Random(0)
    for number in range(KILLS // 4):
        pid = start(Gallery, folder / f"{number}.db")
        time.sleep(rng.uniform(0, took))
        os.kill(pid, signal.SIGKILL)
        finished(pid)
        fill(folder / f"{number}.db", [0])


def eight_writers():
    """They also race to make the gallery and its key, and two of them to replace it."""

    def write(person):
        fill(location, [person])
        with Gallery(location) as gallery:
            if person < 2:
                gallery.rekey()
            assert gallery.identify(hands[person][0]).subject == f"m{person}"

    assert all([finished(pid) for pid in [start(write, person) for person in range(8)]])  # noqa: C419
    assert state() == {f"m{person}" for person in range(8)}
    with Gallery(location) as gallery:
        keys = re.findall("[0-9a-f]{64}", gallery.key_file.read_text())
    assert len(keys) == 2, "one is this gallery's, and one is warm.db's"


def full_disk():
    def write():
        with Gallery(location) as gallery:
            resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
            for deed in (
                lambda: gallery.enroll("m1", hands[1]),
                lambda: gallery.verify("m0", hands[0]),
                lambda: gallery.remove("m0"),
                lambda: gallery.backup(folder / "saved", "words"),
                gallery.rekey,
                gallery.ping,
            ):
                with pytest.raises(GalleryError, match=r"full|too large"):
                    deed()

    fill(location, [0])
    with Gallery(location) as gallery:
        gallery.backup(folder / "saved", "words")
    assert finished(start(write))
    assert state() == {"m0"}
    archive.check(folder / "saved", "words")
    assert not list(folder.glob("*.part"))


fill(folder / "warm.db", [0, 1])
globals()[trial]()

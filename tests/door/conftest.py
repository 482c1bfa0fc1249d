import functools

import cv2
import numpy as np
import pytest

from thenar import synthetic
from thenar.door.local import Local
from thenar.door.outputs import Output
from thenar.door.running import Doorkeeper
from thenar.gallery import Gallery
from thenar.synthetic.camera import films

RATE = 10


class Clips:
    """Lists of frames, at `RATE` a second."""

    rate = RATE

    @staticmethod
    @functools.cache
    def hand(person, gesture="spread", lamp="room"):
        return list(films.film(person, 0, gesture, np.arange(10) / RATE, lamp))

    @staticmethod
    @functools.cache
    def portrait(person):
        return next(films.film(person, 1, "rigid", np.zeros(1)))

    @staticmethod
    def veins(person, shot, seconds):
        return [synthetic.capture("vein-crop", person, shot).pixels] * round(seconds * RATE)

    @staticmethod
    def empty(like, seconds):
        return [np.zeros_like(like[0])] * round(seconds * RATE)


class Seen(Output):
    def __init__(self):
        self.prompts, self.answers = [], []

    def show(self, prompt):
        self.prompts.append(prompt.code)

    def act(self, answer):
        self.answers.append(answer)
        return False

    @property
    def outcomes(self):
        return [answer.subject or answer.reason for answer in self.answers]


@pytest.fixture(scope="session")
def clips():
    return Clips


@pytest.fixture
def gallery(tmp_path):
    with Gallery(tmp_path / "club.db") as gallery:
        yield gallery


@pytest.fixture
def veins(gallery):
    for person, name in enumerate(["ann", "bo"]):
        gallery.enroll(name, synthetic.capture("vein-crop", person).pixels, trait="vein-crop")
    return gallery


@pytest.fixture
def hands(gallery):
    for person, name in enumerate(["ann", "bo"]):
        gallery.enroll(name, Clips.portrait(person), trait="hand")
    return gallery


@pytest.fixture
def play(gallery):
    """Runs a door on frames, of which None is a camera that gives none, and returns what its output saw."""

    def play(frames, decider=None, *outputs):
        seen = Seen()
        Doorkeeper(decider or Local(gallery), [*outputs, seen]).run(
            (n / RATE, frame) for n, frame in enumerate(frames)
        )
        return seen

    return play


@pytest.fixture
def logged(gallery):
    return lambda: sorted(event.outcome for event in gallery.log() if event.action == "identify")


@pytest.fixture
def video(tmp_path):
    def video(frames):
        file, size = tmp_path / "visit.avi", frames[0].shape[1::-1]
        writer = cv2.VideoWriter(str(file), cv2.VideoWriter.fourcc(*"FFV1"), RATE, size)
        for frame in frames:
            writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR if frame.ndim == 2 else cv2.COLOR_RGB2BGR))
        writer.release()
        return str(file)

    return video

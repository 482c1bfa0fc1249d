"""Generated hands that move their fingers must enter, and pictures of a real hand must not."""

import itertools
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.door import RATE, Counted, entries_of, gallery_in, percent, recordings_in, shows_life
from benchmarks.harness import Figure
from thenar.anatomy.hands import find_hand
from thenar.anatomy.regions import corners
from thenar.door.local import Local
from thenar.door.running import Doorkeeper
from thenar.images import Pixels, Sample
from thenar.synthetic.camera import fakes, films

ATTACKS = range(504)
"""Seeds. Tune on others."""
ATTACK_FRAMES = 30
GENERATED = 100
GENERATED_RATE = 15  # frames a second


def run(data: Path) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    yield from generated(GENERATED)
    yield from attacks(recordings_in(data), ATTACKS)


def picture_of(pixels: Pixels) -> fakes.Picture:
    """The finder's mask may lose a dim finger, which scissors would not."""
    body = find_hand(Sample(pixels))
    hand = cv2.resize(body.mask.view(np.uint8), pixels.shape[1::-1])
    for digit in body.digits.values():
        cv2.fillConvexPoly(hand, np.int32(corners(digit)), 1)
    return fakes.Picture(pixels, hand > 0)


def generated(people: int) -> Iterator[Figure]:
    """Each enrols three frames of other visits, and then moves the fingers. A film ends at the entry."""
    entered, times = [], np.arange(2 * GENERATED_RATE) / GENERATED_RATE
    for person in range(people):
        with tempfile.TemporaryDirectory() as folder, gallery_in(folder) as gallery:
            photos = [next(films.film(person, visit, "rigid", times)) for visit in (1, 2, 3)]
            gallery.enroll_many({"member": photos}, trait="hand", further_hand=True)
            door = Counted()
            film = zip(times, films.film(person, 0, ("spread", "wiggle")[person % 2], times), strict=True)
            Doorkeeper(Local(gallery), [door]).run(
                itertools.takewhile(lambda _, door=door: not door.count, film)
            )
            entered.append(door.count)
    yield Figure(f"generated hands that enter within 2 s, of {people}", percent(entered, 1), "%", at_least=99)


class Attacks:
    """Films of a picture of the recorded hand. The live hand that may cover it is mirrored, and so a stranger's."""

    KINDS = tuple(itertools.product(fakes.MEDIA, fakes.HANDLINGS))

    def __init__(self, recordings: list[list[Pixels]]) -> None:
        self._recordings = recordings
        self._pictures = [list(map(picture_of, frames)) for frames in recordings]

    def numbered(self, number: int) -> tuple[str, list[Pixels], float, list[list[Pixels]]]:
        """Its kind, its frames, their rate, and two other recordings to enrol from."""
        rng, (medium, handling) = np.random.default_rng(number), self.KINDS[number % len(self.KINDS)]
        shown, holding, *others = rng.permutation(len(self._recordings))
        photo = self._pictures[shown][rng.integers(len(self._pictures[shown]))]
        holder = [fakes.Picture(each.pixels[:, ::-1], each.hand[:, ::-1]) for each in self._pictures[holding]]
        rate = rng.choice([RATE, RATE / 3])
        film = fakes.film(photo, medium, handling, holder, rng, np.arange(ATTACK_FRAMES) / rate)
        return f"{medium}, {handling}", list(film), rate, [self._recordings[each] for each in others[:2]]


def attacks(recordings: list[list[Pixels]], numbers: range) -> Iterator[Figure]:
    """One in which anything passes for live, be it the covering hand, goes on to a door with a gallery."""
    passed, entered = defaultdict(list), defaultdict(list)
    for kind, film, rate, enrolled in map(Attacks(recordings).numbered, numbers):
        passed[kind].append(live := shows_life(film, rate))
        entered[kind].append(live and entries_of(enrolled, [film], rate) != [0])
    for kind, each in entered.items():
        name = f"APCER: {kind}, of {len(each)} ({sum(passed[kind])} showed a moving hand)"
        yield Figure(name, percent(each, True), "%")
    yield Figure(f"attacks that enter, of {len(numbers)}", sum(map(sum, entered.values())), "", at_most=0)

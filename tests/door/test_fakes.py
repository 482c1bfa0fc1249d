import io
import itertools

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.door import picture_of
from benchmarks.harness import turned
from thenar import synthetic
from thenar.access import liveness
from thenar.access.callers import Caller
from thenar.access.requests import Request
from thenar.gallery import Gallery
from thenar.images import Sample
from thenar.synthetic.camera import fakes


def recompressed(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=75)
    return file.getvalue()


COPIES = [
    lambda pixels: pixels,
    recompressed,
    lambda pixels: np.asarray(Image.fromarray(pixels).rotate(4, Image.Resampling.BILINEAR)),
    lambda pixels: recompressed(cv2.resize(pixels, None, fx=1.1, fy=1.1)),
]


@pytest.mark.parametrize("trait", ["vein-crop", "palm-crop", "finger", "hand"])
def test_copies_are_refused_and_second_placements_are_not(gallery, trait):
    enrolled, first, second = (synthetic.capture(trait, 1, shot).pixels for shot in range(3))
    gallery.enroll("ann", enrolled, trait=trait)
    assert gallery.verify("ann", first, terminal="front")
    for copy, pixels in itertools.product(COPIES, [enrolled, first]):
        assert gallery.verify("ann", copy(pixels), terminal="back").reason == "replay"
    assert gallery.identify(first, terminal="side").reason == "replay"
    assert gallery.identify(second, terminal="front")
    assert gallery.verify("ann", enrolled)


def test_a_whole_hand_is_known_at_any_angle(gallery):
    scan = synthetic.capture("hand", 1).pixels
    gallery.enroll("ann", scan, trait="hand")
    assert gallery.identify(turned(scan, 130), terminal="front").reason == "replay"


def test_a_faint_print_where_the_last_finger_lay_is_refused(gallery):
    enrolled, touch = (synthetic.capture("finger", 1, shot).pixels for shot in range(2))
    gallery.enroll("ann", enrolled, trait="finger")
    assert gallery.identify(touch, terminal="front")
    rng = np.random.default_rng(0)
    patchy = cv2.resize(rng.uniform(0.3, 0.8, (6, 6)), touch.shape[::-1])
    latent = (230 - patchy * (255 - touch) + rng.normal(0, 25, touch.shape)).clip(0, 255).astype(np.uint8)
    assert gallery.identify(latent)
    assert gallery.identify(latent, terminal="front").reason == "replay"


def test_what_is_kept_outlasts_a_restart_and_a_rekey_but_not_the_member(veins, clips, logged):
    (probe,) = clips.veins(0, 1, 0.1)
    assert veins.identify(probe, terminal="front", idempotency_key="a")
    assert veins.identify(probe, terminal="front", idempotency_key="a").accepted
    veins.rekey()
    with Gallery(veins.location) as other:
        assert other.identify(probe, terminal="front").reason == "replay"
    assert logged() == ["accepted", "replay"]
    veins.remove("ann")
    with veins._store.reading() as transaction:
        assert transaction.connection.exec_driver_sql("SELECT count(*) FROM sketches").scalar() == 0


@pytest.mark.parametrize(("medium", "handling"), list(zip(fakes.MEDIA, itertools.cycle(fakes.HANDLINGS))))
def test_a_picture_of_a_members_hand_does_not_enter(hands, clips, play, medium, handling):
    photo, holder = picture_of(clips.hand(0)[0]), picture_of(clips.portrait(1))
    film = fakes.film(photo, medium, handling, holder, np.random.default_rng(0), np.arange(15) / clips.rate)
    outcomes = play(film).outcomes
    assert "ann" not in outcomes
    assert handling == "covered" or outcomes == ["not_live"]


def test_the_deciding_side_looks_for_itself(hands, clips):
    ann, bo, door = clips.hand(0), clips.hand(1), Caller.terminal("front")

    def reason(attempts, followers):
        return hands.decide(Request(door, attempts, followers=followers)).reason

    assert reason([ann[0], ann[0]], [ann[0], ann[0]]) == "not_live"
    assert reason([ann[0]], [ann[4]]) == "not_live"
    assert reason([ann[0], bo[0]], [ann[1], bo[1]]) == "not_live"
    assert reason([ann[0], ann[0]], [bo[0], bo[4]]) == "not_live"
    hands.cameras.report(door)
    assert hands.identify(ann[0], terminal="front").reason == "not_live"
    assert hands.identify(ann[0], terminal="scanner")


def test_an_empty_frame_is_not_live(clips):
    blank = Sample(np.zeros((480, 640, 3), np.uint8))
    assert not liveness.is_live(clips.hand(0)[:2], [blank, blank])

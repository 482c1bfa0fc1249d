import io
import itertools

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.harness import turned
from benchmarks.liveness import picture_of
from thenar import synthetic
from thenar.access import liveness, movement, tracking
from thenar.access.callers import Caller
from thenar.access.replays import views_of
from thenar.access.requests import Request
from thenar.access.sketches import View
from thenar.anatomy.body import FINGERS, Region
from thenar.gallery import Gallery
from thenar.images import Sample
from thenar.synthetic.camera import fakes, films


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


def test_a_turned_copy_is_known_when_the_region_reaches_beyond_the_image():
    pixels = synthetic.capture("vein-crop", 1).pixels
    side = len(pixels)

    def view(pixels, degrees):
        up = -1j * np.exp(-1j * np.radians(degrees))
        centre = (len(pixels) - 1) / 2 * (1 + 1j) - 0.2 * side * up
        region = Region(np.array([centre.real, centre.imag]), np.array([up.real, up.imag]), side, side)
        return View(Sample(pixels), region, "vein")

    on_black = np.asarray(Image.fromarray(pixels).rotate(8, Image.Resampling.BICUBIC, expand=True))
    assert view(on_black, 8).copies_any([view(pixels, 0).sketch])


def test_a_copy_may_differ_much_in_its_grain_but_little_in_its_broad_shades():
    pixels = synthetic.capture("palm-crop", 1).pixels
    rng = np.random.default_rng(0)
    grain = rng.normal(0, 1, pixels.shape)
    broad = cv2.GaussianBlur(rng.normal(0, 1, pixels.shape), (0, 0), 8)
    kept = [view.sketch for view in views_of(Sample(pixels), "palm-crop")]

    def is_copy(change):
        (view,) = views_of(Sample(np.rint(pixels + change).clip(0, 255).astype(np.uint8)), "palm-crop")
        return view.copies_any(kept)

    assert is_copy(8 * (grain - cv2.GaussianBlur(grain, (0, 0), 3)))
    assert not is_copy(3 * grain + 0.5 * broad / broad.std())


def test_a_copy_is_known_among_frames_of_a_hand_that_barely_moved():
    pixels, rng = synthetic.capture("palm-crop", 1).pixels, np.random.default_rng(0)

    def frame(degrees):
        grain, light = rng.normal(0, [[[2]], [[25]]], (2, *pixels.shape))
        change = grain + cv2.GaussianBlur(light, (0, 0), 8)
        return turned(np.rint(pixels + change).clip(0, 255).astype(np.uint8), degrees)

    def view(pixels):
        region = Region(np.full(2, (len(pixels) - 1) / 2), np.array([0.0, -1.0]), 100, 100)
        return View(Sample(pixels), region, "palm-crop")

    original, others = frame(0), [view(frame(3)).sketch for _ in range(8)]
    copy = view(turned(original, 3))  # Halfway between two poses, and just as the others lie.
    assert not copy.copies_any(others)
    assert copy.copies_any([*others, view(original).sketch])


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
    photo, holder = picture_of(clips.hand(0)[0]), [*map(picture_of, clips.hand(1))]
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


def test_an_empty_frame_is_not_live(hands, clips):
    blank = Sample(np.zeros((480, 640, 3), np.uint8))
    asked = Request(Caller.terminal("front"), clips.hand(0)[:2], followers=[blank, blank])
    assert hands.decide(asked).reason == "not_live"


def test_an_open_hand_must_move_at_a_vein_door_too(gallery, clips, play):
    frames = clips.hand(5, "spread", "infrared")
    gallery.enroll("ann", next(films.film(5, 1, "rigid", np.zeros(1), "infrared")), trait="vein")
    assert play(frames[:1] * 10).outcomes == ["not_live"]
    assert gallery.identify(frames[0], terminal="camera").reason == "not_live"
    assert play(frames).outcomes == ["ann"]


def test_a_fist_need_not_move(gallery, play):
    enrolled, shown = (synthetic.capture("vein", 1, shot, view="fist").pixels for shot in range(2))
    gallery.enroll("ann", enrolled, trait="vein")
    assert play([shown] * 10).outcomes == ["ann"]


@pytest.mark.parametrize(("enrolled", "outcome"), [("open", "not_live"), ("framed", "ann")])
def test_hiding_the_fingers_spares_only_those_who_were_enrolled_so(gallery, play, enrolled, outcome):
    gallery.enroll("ann", synthetic.capture("vein", 1, view=enrolled).pixels, trait="vein")
    seen = play([synthetic.capture("vein", 1, 1, view="framed").pixels] * 15)
    assert seen.outcomes == [outcome]
    assert ("show_fingers" in seen.prompts) == (outcome == "not_live")


def tracks_of(shifts, rng):
    """A flat hand's windows, moved by what `shifts` gives for each, in perspective and with noise."""
    windows = [("palm", y, x) for y in tracking.PALM_GRID for x in tracking.PALM_GRID]
    windows += [(digit, along, 0) for digit in FINGERS for along in tracking.ALONG_DIGIT]
    starts = np.array(
        [
            (112 + x, 152 + y) if part == "palm" else (64 + 24 * FINGERS.index(part), 112 - 80 * y)
            for part, y, x in windows
        ]
    )
    ends = starts + [shifts(window, start) for window, start in zip(windows, starts, strict=True)]
    ends = ends / (1 + ends @ [[2e-4], [1e-4]]) + rng.normal(0, 0.05, starts.shape)
    return tracking.Tracks(windows, starts, ends, np.tile(0.01 * np.eye(2), (36, 1, 1)), np.ones(36))


@pytest.mark.parametrize("seed", range(10))
def test_digits_that_turn_count_as_movement_and_a_bending_sheet_does_not(seed):
    rng = np.random.default_rng(seed)
    wave, push = rng.uniform(-0.025, 0.025, 2), rng.uniform(-5, 5, 2)
    turns = dict(zip(FINGERS, rng.uniform(1, 3, (5, 2)) * [[1], [-1], [1], [-1], [1]], strict=True))

    def passes(shifts):
        first, second = tracks_of(shifts, rng), tracks_of(shifts, rng)
        return liveness.show_life(first, second)

    def turning(digits):
        return lambda window, _: turns[window[0]] * window[1] if window[0] in digits else np.zeros(2)

    assert passes(turning(FINGERS))
    two = turning(FINGERS[seed % 4 :][:2])
    assert movement.straying(tracks_of(two, rng), tracks_of(two, rng)) < 1  # No more than noise gives.
    assert not passes(lambda _, start: push * np.sin(start @ wave + seed))

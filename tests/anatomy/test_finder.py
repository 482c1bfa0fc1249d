"""The finder on generated people whom it was not trained on."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thenar.anatomy.body import FINGERS, Region
from thenar.anatomy.finder.network import VERSION, WEIGHTS, Pyramid
from thenar.anatomy.finder.search import survey
from thenar.anatomy.hands import find_hand, read_hand
from thenar.anatomy.regions import placement, warped
from thenar.anatomy.sighted import readings
from thenar.anatomy.veins import find_vein_hand, read_vein_hand
from thenar.errors import UnusableImage
from thenar.images import Sample
from thenar.synthetic import capture
from thenar.synthetic.camera.rooms import room


def millimetres(found, truth, shot):
    return np.linalg.norm(found - truth, axis=-1) * 25.4 / shot.dpi


@settings(max_examples=12)
@given(st.integers(0, 3), st.integers(0, 99), st.sampled_from(["left", "right"]), st.floats(-40, 40))
def test_a_hand_is_found_before_a_face_and_a_room(person, number, side, angle):
    shot = capture("hand", person, number, side=side, angle=angle, view="webcam")
    hand = find_hand(Sample(shot.pixels))
    assert (hand.side, hand.alone) == (side, True)
    assert millimetres(hand.valleys[1:], shot.valleys[1:], shot).max() < 5
    assert np.median(millimetres(hand.tips, shot.tips, shot)) < 4


@pytest.mark.parametrize("find", [find_hand, find_vein_hand])
@pytest.mark.parametrize("seed", range(8))
def test_a_room_with_a_face_has_no_hand(find, seed):
    pixels = (255 * room(np.random.default_rng(seed), 240, things=14, faces=1)).astype(np.uint8)
    with pytest.raises(UnusableImage) as refused:
        find(Sample(pixels))
    assert refused.value.code == "no_hand"


def test_a_small_hand_in_a_large_image_is_found():
    shot = capture("hand", 1, angle=30, dpi=50)
    pixels = cv2.copyMakeBorder(shot.pixels, 1500, 100, 200, 2000, cv2.BORDER_CONSTANT, value=(20, 20, 20))
    hand = find_hand(Sample(pixels))
    assert millimetres(hand.valleys[1:] - (200, 1500), shot.valleys[1:], shot).max() < 4


def test_a_palm_is_enough_and_the_digits_in_view_are_used():
    shot = capture("hand", 0, angle=0)
    whole, top = find_hand(Sample(shot.pixels)), round(shot.valleys[2, 1]) - 45
    cut = find_hand(Sample(shot.pixels[top:]))
    assert cut.regions.keys() & {*FINGERS} == {"thumb"}
    assert cut.side == "right"
    assert cut.quality > 60
    assert millimetres(cut.regions["palm"].centre - (0, -top), whole.regions["palm"].centre, shot) < 3


def test_a_fist_is_told_to_open():
    with pytest.raises(UnusableImage) as refused:
        find_hand(Sample(capture("vein", 0, view="fist").pixels))
    assert refused.value.code == "closed_hand"


@pytest.mark.parametrize(("trait", "read"), [("hand", read_hand), ("vein", read_vein_hand)])
def test_two_hands_are_both_read_but_only_the_larger_of_a_stored_sample(trait, read):
    large, small = capture(trait, 0, dpi=75).pixels, capture(trait, 1, dpi=60).pixels
    small = cv2.copyMakeBorder(small, len(large) - len(small), 0, 0, 0, cv2.BORDER_REPLICATE)
    both = Sample(np.hstack([large, small]))

    def places(bodies):
        return {(body.outline[:, 0].mean() < large.shape[1], body.alone) for body in bodies}

    assert places(read(both)) == {(True, False), (False, False)}
    assert places(read(both, stored=True)) == {(True, True)}


def test_a_larger_find_that_enrolment_ignored_does_not_replace_a_stored_hand():
    scene = survey(Pyramid(Sample(capture("hand", 0).pixels)))
    enrolled = replace(scene.hands[0][0], certainty=0.55)
    ignored = replace(enrolled, certainty=0.4, aim=enrolled.aim._replace(scale=2 * enrolled.aim.scale))
    doubtful = replace(scene, hands=[[enrolled], [ignored]])
    assert readings(doubtful, lambda sighting: [sighting.certainty], stored=True) == [0.55]


def test_threads_find_the_same_as_one():
    samples = [Sample(capture("hand", person).pixels) for person in range(4)] * 3
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(find_hand, samples))
    for sample, hand in zip(samples, together, strict=True):
        assert (find_hand(sample).valleys == hand.valleys).all()


@given(st.floats(0.5, 40), st.integers(0, 31), st.integers(0, 31))
def test_every_level_of_the_pyramid_keeps_things_in_their_place(step, extra_rows, extra_columns):
    y, x = np.mgrid[: 640 + extra_rows, : 640 + extra_columns]
    pixels, factor = Pyramid(Sample((1000 + 50 * x + 20 * y).astype(np.uint16))).shrunk(step)
    region = Region(np.array([400.0, 300.0]), np.array([0.0, -1.0]), 1, 1).scaled(1 / factor)
    assert factor / 1.2 < max(step, 1) < 2 * factor
    shown = warped(pixels, placement(region, (1, 1)), (1, 1), cv2.INTER_LINEAR)
    assert shown.item() == pytest.approx(1000 + 50 * 400 + 20 * 300, abs=2 * factor + 2)


def test_the_version_in_templates_names_the_shipped_weights():
    assert hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:8] == VERSION

"""Landmarks against the truth of generated images."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thenar.anatomy.body import FINGERS
from thenar.anatomy.feet import find_feet
from thenar.anatomy.hands import find_hand
from thenar.anatomy.regions import cut
from thenar.anatomy.veins import find_vein_hand
from thenar.images import Sample
from thenar.synthetic import capture

captures = st.fixed_dictionaries(
    {
        "person": st.integers(0, 3),
        "shot": st.integers(0, 99),
        "angle": st.floats(0, 360),
        "tone": st.floats(0, 1),
        "background": st.sampled_from(["dark", "bright"]),
        "sleeve": st.booleans(),
        "touching": st.booleans(),
    }
)


def worst_mm(found, truth, shot):
    return np.linalg.norm(found - truth, axis=1).max() * 25.4 / shot.dpi


def degrees_off(region, angle):
    return np.degrees(
        np.arccos(np.clip(region.up @ (np.sin(np.radians(angle)), -np.cos(np.radians(angle))), -1, 1))
    )


@settings(max_examples=16)
@given(captures, st.sampled_from(["left", "right"]))
def test_a_hand_is_found_in_any_pose(options, side):
    shot = capture("hand", side=side, **options)
    hand = find_hand(Sample(shot.pixels))
    assert hand.side == side
    assert worst_mm(hand.tips, shot.tips, shot) < 4
    assert worst_mm(hand.valleys[1:], shot.valleys[1:], shot) < (10 if options["touching"] else 4)
    assert degrees_off(hand.regions["palm"], options["angle"]) < 25
    assert set(hand.regions) == {"palm", *FINGERS, *(f"{name}-tip" for name in FINGERS)}


@pytest.mark.parametrize("background", ["dark", "bright"])
def test_the_palm_is_skin_and_the_arm_is_gone(background):
    shot = capture("hand", 0, angle=0, tone=0.6, background=background)
    sample = Sample(cv2.cvtColor(shot.pixels, cv2.COLOR_RGB2GRAY))
    hand = find_hand(sample)
    assert cut(sample, hand, hand.regions["palm"], (32, 32))[1].mean() > 0.95
    assert (hand.outline[:, 1].max() - shot.valleys[2, 1]) * 25.4 / shot.dpi < 130


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_hand_keeps_its_side_and_palm_when_the_thumb_is_out_of_view(side):
    shot = capture("hand", 1, side=side, angle=0)
    whole = find_hand(Sample(shot.pixels))
    pixels = shot.pixels.copy()
    x, y = shot.valleys[0].astype(int)
    pixels[y - 70 :, slice(x + 10, None) if side == "right" else slice(x - 10)] = pixels[0, 0]
    hand = find_hand(Sample(pixels))
    assert hand.side == side
    assert worst_mm(hand.regions["palm"].centre[None], whole.regions["palm"].centre, shot) < 3


@settings(max_examples=12)
@given(captures, st.sampled_from(["left", "right", "both"]))
def test_feet_are_found_in_any_pose(options, side):
    shot = capture("foot", side=side, **options)
    feet = find_feet(Sample(shot.pixels))
    assert [foot.side for foot in feet] == (["right", "left"] if side == "both" else [side])
    slack = 20 if options["touching"] and side == "both" else 6
    assert worst_mm(np.vstack([foot.tips for foot in feet]), shot.tips, shot) < slack
    misses = np.linalg.norm(np.vstack([foot.valleys for foot in feet]) - shot.valleys, axis=1)
    assert np.median(misses) * 25.4 / shot.dpi < 4
    assert all(degrees_off(foot.regions["sole"], options["angle"]) < 10 for foot in feet)


@pytest.mark.parametrize("toes", ["egyptian", "greek", "square"])
def test_toe_type(toes):
    feet = find_feet(Sample(capture("foot", 2, side="both", toes=toes).pixels))
    assert [foot.toe_type for foot in feet] == [toes, toes]


def test_the_ball_lies_under_the_big_toe():
    shot = capture("foot", 0, side="left", angle=0)
    (foot,) = find_feet(Sample(shot.pixels))
    ball = foot.regions["ball"].centre
    assert shot.tips[0, 0] - 30 < ball[0] < shot.tips[2, 0]
    assert shot.valleys[0, 1] < ball[1] < foot.regions["sole"].centre[1]


@pytest.mark.parametrize("background", ["dark", "bright"])
@pytest.mark.parametrize("view", ["open", "cut-off", "framed"])
def test_the_vein_region_hangs_from_the_valleys(view, background):
    shot = capture("vein", 0, view=view, background=background, angle=0 if view == "framed" else 200)
    hand = find_vein_hand(Sample(shot.pixels))
    region, span = hand.regions["veins"], np.linalg.norm(shot.valleys[3] - shot.valleys[1])
    assert hand.side is None
    assert region.width == region.height == pytest.approx(1.5 * span, rel=0.06)
    assert np.linalg.norm(region.centre + 1.0 * span * region.up - shot.valleys[1:].mean(axis=0)) < 0.1 * span


@pytest.mark.parametrize("view", ["open", "fist"])
def test_a_plate_with_dark_corners_changes_nothing(view):
    pixels = capture("vein", 1, view=view, background="bright").pixels
    y, x = np.mgrid[-1 : 1 : pixels.shape[0] * 1j, -1 : 1 : pixels.shape[1] * 1j]
    dimmed = (pixels * np.clip(1.4 - 0.9 * (x * x + y * y), 0.1, 1)).astype(np.uint8)
    plain, vignetted = (find_vein_hand(Sample(image)).regions["veins"] for image in (pixels, dimmed))
    assert np.linalg.norm(plain.centre - vignetted.centre) < 0.05 * plain.width
    assert plain.up @ vignetted.up > 0.99


@pytest.mark.parametrize("background", ["dark", "bright"])
def test_a_fist_points_at_its_knuckles_at_any_angle(background):
    regions = {
        angle: find_vein_hand(
            Sample(capture("vein", 0, angle, view="fist", background=background, angle=angle).pixels)
        ).regions["veins"]
        for angle in (0, 100, 215)
    }
    assert all(degrees_off(region, angle) < 20 for angle, region in regions.items())
    assert np.ptp(np.log([region.width for region in regions.values()])) < 0.08


def test_a_palm_behind_a_window_is_taken_as_it_lies():
    pixels = np.full((240, 320), 8, np.uint8)
    pixels[30:210, 50:270] = cv2.resize(capture("vein-crop", 0).pixels, (220, 180))
    region = find_vein_hand(Sample(pixels)).regions["veins"]
    assert region.centre == pytest.approx((160, 120), abs=6)
    assert region.up == pytest.approx((0, -1))
    assert 140 < region.width < 180

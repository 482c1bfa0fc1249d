import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thenar.anatomy.feet import find_feet
from thenar.anatomy.hands import find_hand
from thenar.anatomy.masks import skin_mask
from thenar.anatomy.veins import find_vein_hand
from thenar.errors import UnusableImage
from thenar.images import Sample
from thenar.synthetic import capture

FINDERS = {"hand": find_hand, "foot": find_feet, "vein": find_vein_hand}
Y, X = np.mgrid[-1:1:120j, -1:1:150j]
EMPTY = {
    "blank": 128 + 0 * X,
    "stripes": 128 + 100 * np.sin(12 * (X + Y)),
    "bars": 255 * (np.sin(6 * X) > 0),
    "gradient": 128 + 60 * (X + Y),
    "vignette": 230 * np.exp(-3 * (X * X + Y * Y)),
    "disc": 20 + 180 * (X * X + Y * Y < 0.4),
    "ellipse": 20 + 180 * (12 * X * X + Y * Y < 0.8),
}


def sample(pixels):
    return Sample(np.ascontiguousarray(np.clip(pixels, 0, 255), np.uint8))


def code(trait, pixels):
    with pytest.raises(UnusableImage) as refused:
        FINDERS[trait](sample(pixels))
    return refused.value.code


def quality(trait, pixels):
    found = FINDERS[trait](sample(pixels))
    return (found[0] if trait == "foot" else found).quality


@pytest.mark.parametrize("trait", FINDERS)
@pytest.mark.parametrize("name", EMPTY)
def test_nothing_is_found_in_an_empty_image(trait, name):
    assert code(trait, EMPTY[name]) == ("no_foot" if trait == "foot" else "no_hand")


@settings(max_examples=20)
@given(
    st.sampled_from(list(FINDERS)),
    st.integers(32, 200),
    st.integers(32, 200),
    st.floats(0.1, 8),
    st.integers(0, 999),
)
def test_noise_of_any_grain_and_shape_is_refused(trait, height, width, grain, seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), grain)
    assert code(trait, 128 + 50 * (noise - noise.mean()) / noise.std())


@pytest.mark.parametrize(("shown", "trait"), [("hand", "foot"), ("foot", "hand"), ("foot", "vein")])
def test_the_wrong_body_part_is_named(shown, trait):
    assert code(trait, capture(shown, 0, angle=70).pixels) == "wrong_trait"


@pytest.mark.parametrize("trait", FINDERS)
def test_a_fingerprint_is_no_hand_or_foot(trait):
    assert code(trait, capture("finger", 0).pixels)


@pytest.mark.parametrize("trait", FINDERS)
def test_each_fault_lowers_quality_and_then_is_named(trait):
    pixels = capture(trait, 0, tone=0.3).pixels
    good = quality(trait, pixels)
    assert good > 80
    assert quality(trait, pixels * 0.2) < good
    assert quality(trait, cv2.GaussianBlur(pixels, (0, 0), 2.5)) < good
    assert code(trait, pixels * 0.025) == "too_dark"
    assert code(trait, pixels * 3.5) == "too_bright"
    assert code(trait, cv2.GaussianBlur(pixels, (0, 0), 20)) == "too_blurred"
    assert (
        code(trait, cv2.resize(pixels, None, fx=0.11, fy=0.11, interpolation=cv2.INTER_AREA)) == "too_small"
    )


def test_a_hand_without_half_its_palm_is_cut_off():
    shot = capture("hand", 0, angle=0)
    assert code("hand", shot.pixels[: round(shot.valleys[2, 1]) + 130]) == "cut_off"


def test_a_foot_without_its_heel_is_cut_off():
    shot = capture("foot", 0, angle=0)
    heel = find_feet(Sample(shot.pixels))[0].outline[:, 1].max()
    assert code("foot", shot.pixels[: round(heel) - 50]) == "cut_off"


def test_the_first_stage_never_refuses():
    assert not skin_mask(sample(EMPTY["blank"])).any()
    assert skin_mask(sample(EMPTY["disc"])).mean() == pytest.approx(0.1 * np.pi, abs=0.02)

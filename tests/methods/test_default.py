import dataclasses
import functools

import cv2
import numpy as np
import pytest

from thenar import images, synthetic
from thenar.comparing import registry
from thenar.errors import UnusableImage, UsageError
from thenar.methods import fitting
from thenar.methods.rating import Rating, impostor_similarities
from thenar.methods.templates import Model, Template
from thenar.scoring.calibration import impostor_pairs

ACCEPTED = 4


@functools.cache
def template(trait, person, shot=0, **options):
    capture = synthetic.capture(trait, person, shot, **options)
    return registry.get_method(trait).extract(images.load(capture.pixels, capture.dpi))


def score(trait, reference, probe):
    return registry.get_method(trait).compare([reference], [probe])[0, 0]


@pytest.mark.parametrize("trait", registry.TRAITS)
def test_mates_are_accepted_and_strangers_are_not(trait):
    references, probes = ([template(trait, person, shot) for person in range(4)] for shot in (0, 1))
    scores = registry.get_method(trait).compare(references, probes)
    assert np.array_equal(scores >= ACCEPTED, np.eye(4, dtype=bool))
    assert np.array_equal(scores, registry.get_method(trait).compare(probes, references).T)
    assert scores[1, 2] == score(trait, references[1], probes[2])


@pytest.mark.parametrize("trait", ["hand", "foot"])
def test_left_never_matches_right_not_even_in_a_mirror(trait):
    right = synthetic.capture(trait, 0, 0)
    mirrored = registry.get_method(trait).extract(images.load(right.pixels[:, ::-1], right.dpi))
    assert score(trait, template(trait, 0), template(trait, 0, side="left")) == 0
    assert score(trait, template(trait, 0), mirrored) == 0


@pytest.mark.parametrize("side", ["left", "right"])
def test_both_feet_enrolled_verify_with_either(side):
    assert score("foot", template("foot", 2, side="both"), template("foot", 2, 1, side=side)) > ACCEPTED


def test_a_fine_scan_verifies_against_a_coarse_one():
    fine, coarse = template("hand", 1, dpi=500), template("hand", 1, 1, dpi=100)
    assert any(key.endswith("ridges") for key in fine.arrays)
    assert not any(key.endswith("ridges") for key in coarse.arrays)
    assert score("hand", fine, coarse) > ACCEPTED


def test_each_finger_has_a_score_of_its_own():
    scores = registry.get_method("hand").finger_scores(
        [template("hand", 0)], [template("hand", 0, 1), template("hand", 1)]
    )
    assert scores.shape == (1, 2, 5)
    assert (scores[0, 0] > scores[0, 1]).all()


def test_the_shares_of_the_cues_add_up_to_the_score():
    pair = template("hand", 0), template("hand", 0, 1)
    shares = registry.get_method("hand").shares(*pair)
    assert len(shares) == len(pair[0].arrays)
    assert sum(shares.values()) == pytest.approx(score("hand", *pair))


@pytest.mark.parametrize("trait", ["vein-crop", "palm-crop"])
def test_a_crop_is_stored_whole_in_four_kilobytes(trait):
    stored = template(trait, 0).to_bytes()
    assert len(stored) <= 4096
    assert score(trait, Template.from_bytes(stored), template(trait, 0, 1)) == score(
        trait, template(trait, 0), template(trait, 0, 1)
    )


def patterns():
    down, across = np.indices((256, 256))
    noise = np.random.default_rng(0).normal(size=(256, 256))
    return {
        "blank": 128 + 0 * down,
        "black": 0 * down,
        "saturated": 255 + 0 * down,
        "noise": 128 + 30 * noise,
        "gradient": 40 + 0.7 * across,
        "noisy gradient": 40 + 0.7 * across + 2 * noise,
        "vignette": 200 - ((across - 128) ** 2 + (down - 128) ** 2) / 300,
        "stripes": 128 + 40 * np.sin(across / 5 + down / 20) + 3 * noise,
        "grid": 200 - 80 * ((across % 32 < 4) | (down % 32 < 4)),
        "checks": 200 - 80 * ((across // 40 + down // 40) % 2),
        "disc": 200 - 150 * (np.hypot(across - 128, down - 128) > 90),
    }


@pytest.mark.parametrize("trait", registry.TRAITS)
@pytest.mark.parametrize("name", patterns())
def test_what_is_not_skin_is_refused(trait, name):
    with pytest.raises(UnusableImage):
        registry.get_method(trait).extract(images.load(patterns()[name].clip(0, 255).astype(np.uint8)))


def specks(chance, shape, count, radius):
    layer = np.zeros(shape, np.float32)
    for speck in chance.integers(0, shape[::-1], (count, 2)):
        cv2.circle(layer, speck.tolist(), radius, 1, -1)
    return layer


def spoilers():
    chance = np.random.default_rng(3)
    down, across = np.indices((256, 256))
    outside = np.hypot((across - 128) / 120, (down - 128) / 150) > 1
    dust, filth = (specks(chance, (256, 256), count, 3) for count in (20, 150))
    scratches = np.zeros((256, 256), np.float32)
    for start in chance.integers(0, 256, (30, 2)):
        cv2.line(scratches, start.tolist(), (start + chance.integers(-70, 70, 2)).tolist(), 1, 2)
    grain, columns = chance.normal(size=(256, 256)), chance.normal(size=256)
    return {
        "dark corners": lambda pixels: np.where(outside, 12 + grain, pixels),
        "grey corners": lambda pixels: np.where(outside, 0.5 * pixels.mean() + 4 * grain, pixels),
        "pale corners": lambda pixels: np.where(outside, 1.25 * np.median(pixels) + grain, pixels),
        "white corners": lambda pixels: np.where(outside, 255, pixels),
        "thin frame": lambda pixels: np.pad(pixels[4:-4, 4:-4], 4),
        "stamp": lambda pixels: cv2.putText(pixels.astype(np.uint8), "CAM 1", (4, 245), 0, 1.3, 255, 2),
        "dust": lambda pixels: pixels * (1 - 0.2 * cv2.GaussianBlur(dust, (0, 0), 1.5)),
        "filth": lambda pixels: pixels * (1 - 0.2 * cv2.GaussianBlur(filth, (0, 0), 1.5)),
        "scratches": lambda pixels: pixels * (1 - 0.25 * cv2.GaussianBlur(scratches, (0, 0), 2)),
        "sensor pattern": lambda pixels: pixels * (1 + 0.02 * grain + 0.02 * columns),
    }


@pytest.mark.parametrize("name", spoilers())
def test_what_one_camera_adds_to_every_image_makes_no_match(name):
    method, spoil = registry.get_method("vein-crop"), spoilers()[name]

    def spoilt(person, shot):
        pixels = cv2.resize(synthetic.capture("vein-crop", person, shot).pixels, (256, 256))
        return method.extract(images.load(spoil(pixels.astype(float)).clip(0, 255).astype(np.uint8)))

    scores = method.compare(*([spoilt(person, shot) for person in range(6)] for shot in (0, 1)))
    assert np.array_equal(scores >= ACCEPTED, np.eye(6, dtype=bool))


@pytest.mark.parametrize(("trait", "dpi"), [("foot", 75), ("hand", 75), ("vein", None)])
def test_a_filthy_glass_makes_no_match(trait, dpi):
    method = registry.get_method(trait)
    captures = [synthetic.capture(trait, person, 0, dpi=dpi, angle=0) for person in range(6)]
    height, width = captures[0].pixels.shape[:2]
    dirt = specks(np.random.default_rng(6), (height, width), height * width // 150, 2)
    shade = 1 - 0.35 * cv2.GaussianBlur(dirt, (0, 0), 0.7)
    filthy = [
        method.extract(images.load((capture.pixels.T * shade.T).T.astype(np.uint8), capture.dpi))
        for capture in captures
    ]
    assert np.array_equal(method.compare(filthy, filthy) >= ACCEPTED, np.eye(6, dtype=bool))


@pytest.mark.parametrize("trait", ["vein-crop", "palm-crop"])
def test_a_hand_that_has_not_moved_is_not_taken_for_dirt(trait):
    pixels = synthetic.capture(trait, 0, 0).pixels
    again = (pixels + np.random.default_rng(5).normal(0, 5, pixels.shape)).clip(0, 255).astype(np.uint8)
    assert score(trait, template(trait, 0), template(trait, 0)) > 12
    assert score(trait, template(trait, 0), registry.get_method(trait).extract(images.load(again))) > 8


@pytest.mark.parametrize("trait", ["vein-crop", "palm-crop"])
@pytest.mark.parametrize(("shown", "options"), [("hand", {"dpi": 60}), ("foot", {"dpi": 60, "side": "both"})])
def test_a_whole_limb_is_no_crop(trait, shown, options):
    with pytest.raises(UnusableImage, match="whole hand or foot"):
        registry.get_method(trait).extract(images.load(synthetic.capture(shown, 0, 0, **options).pixels))


def test_dark_hair_hides_no_veins():
    method, chance = registry.get_method("vein-crop"), np.random.default_rng(4)
    pixels = cv2.resize(synthetic.capture("vein-crop", 0, 1).pixels, (256, 256))
    for root in chance.integers(0, 256, (150, 2)):
        cv2.line(pixels, root.tolist(), (root + chance.integers(5, 30, 2)).tolist(), 40, 1, cv2.LINE_AA)
    assert score("vein-crop", template("vein-crop", 0), method.extract(images.load(pixels))) > ACCEPTED


def test_blurred_fingers_are_no_evidence():
    capture = synthetic.capture("hand", 0, 1, dpi=100)
    blurred = registry.get_method("hand").extract(images.load(cv2.GaussianBlur(capture.pixels, (0, 0), 5)))
    assert "right/middle/folds" in template("hand", 0, 1, dpi=100).arrays
    assert "right/middle/folds" not in blurred.arrays


def test_a_site_calibration_keeps_its_promise_and_never_has_a_bolder_tail():
    method = registry.get_method("palm-crop")
    templates = [template("palm-crop", person, shot) for person in range(30) for shot in (0, 1)]
    subjects = np.repeat([f"member-{person}" for person in range(30)], 2)
    fitted = fitting.with_model(
        method, Model.from_bytes(fitting.calibrated(method, templates, subjects).model.to_bytes())
    )
    strangers = fitted.compare(templates, templates)[subjects[:, None] != subjects]
    assert 0.05 < (strangers >= 1).mean() < 0.1
    assert fitted.calibration.slope <= method.calibration.slope
    with pytest.raises(UsageError, match="not default"):
        registry.get_method("vein-crop", model=fitted.model)


@pytest.mark.parametrize("trait", ["palm-crop", "a new trait"])
def test_a_cue_with_no_shipped_curve_can_be_calibrated(trait):
    method = registry.get_method("palm-crop")
    sources = (dataclasses.replace(method.recipe.sources[0], name="new"),)

    def compare(references, probes):
        return {"any/palm/new": method.similarities(references, probes)["any/palm/lines"]}

    templates = [template("palm-crop", person, shot) for person in range(30) for shot in (0, 1)]
    site = Rating(trait, sources, {}).learn(compare, templates, np.arange(60) // 2)
    scores = Rating(trait, sources, site).fused(compare(templates[:8:2], templates[1:8:2]), (4, 4))
    assert np.array_equal(scores >= ACCEPTED, np.eye(4, dtype=bool))


def test_fitting_meets_each_pair_of_strangers_once():
    method, subjects = registry.get_method("palm-crop"), np.arange(60) // 2
    templates = [template("palm-crop", person, shot) for person in range(30) for shot in (0, 1)]
    # The last band lacks the key, as a run of left hands lacks those of right ones.
    templates[30:] = [Template({"left/palm/lines": one.arrays["any/palm/lines"]}) for one in templates[30:]]
    banded = impostor_similarities(method.similarities, templates, subjects)
    for key, whole in method.similarities(templates, templates).items():
        assert np.array_equal(banded[key], whole[impostor_pairs(subjects)], equal_nan=True)


def test_a_cue_that_a_site_never_calibrated_still_counts():
    method, pair = registry.get_method("hand"), (template("hand", 0), template("hand", 0, 1))
    older = fitting.with_arrays(method, {"correlation": np.array([0.5])})
    assert older.shares(*pair).keys() == method.shares(*pair).keys()


@pytest.mark.parametrize("data", [b"", b"PK\x03\x04", b"[]\n", b'[{},[["a","|O",[1]]]]\n' + bytes(64)])
def test_a_file_that_is_no_model_is_refused(data):
    with pytest.raises(UsageError, match="not a model"):
        Model.from_bytes(data)

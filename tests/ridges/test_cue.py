import functools

import cv2
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar import synthetic
from thenar.cues import ridges
from thenar.cues.ridges import rows
from thenar.cues.ridges.points import BIFURCATION, ENDING

MATCH = 20
"""Far above any stranger's similarity."""
ACCEPTED = 11
"""A little under the similarity that the shipped calibration accepts by default."""


@functools.cache
def finger(person, shot=0):
    return synthetic.capture("finger", person, shot).pixels.astype(np.float32) / 255


def encode(pixels, mask=None):
    return ridges.encode(pixels.astype(np.float32), mask, ridges.FINGER)


def similarity(a, b):
    return ridges.compare([a], [b], ridges.FINGER)[0, 0]


@pytest.fixture(scope="module")
def codes():
    return [encode(finger(person, shot)) for person in range(5) for shot in range(2)]


def test_mates_score_above_all_strangers(codes):
    scores = ridges.compare(codes, codes, ridges.FINGER)
    same = np.equal.outer(*[np.arange(10) // 2] * 2)
    assert scores.dtype == np.float32
    assert scores[same].min() > MATCH > scores[~same].max()
    assert len(np.unique(scores[~same])) == (~same).sum() / 2


def test_a_score_is_symmetric_and_the_same_in_any_batch(codes):
    scores = ridges.compare(codes, codes, ridges.FINGER)
    assert np.array_equal(scores, scores.T)
    assert similarity(codes[3], codes[6]) == scores[3, 6]
    assert ridges.compare([], codes, ridges.FINGER).shape == (0, 10)


def test_short_codes_put_the_mate_first(codes):
    pieces = ridges.short_codes(codes[::2])[:, :, None].astype(int)
    for person, probe in enumerate(codes[1::2]):
        distances = (abs(pieces) * ((pieces > 0) != ridges.query(probe).signs)).sum(axis=3)
        assert distances.min(axis=2).sum(axis=1).argmin() == person


def turned(pixels, degrees, zoom):
    side = round(1.3 * zoom * max(pixels.shape))
    centre = (np.array(pixels.shape[::-1]) - 1) / 2
    matrix = cv2.getRotationMatrix2D(centre.tolist(), degrees, zoom)
    matrix[:, 2] += side / 2 - centre
    return cv2.warpAffine(pixels, matrix, (side, side), flags=cv2.INTER_CUBIC, borderValue=1), matrix


@given(st.floats(0, 360), st.floats(0.55, 1.6), st.booleans(), st.floats(0.05, 1))
def test_turn_scale_polarity_and_contrast_do_not_matter(codes, degrees, zoom, inverted, contrast):
    pixels, matrix = turned(finger(0), degrees, zoom)
    code = encode(0.5 + (pixels - 0.5) * contrast * (-1 if inverted else 1))
    assert ridges.period(code) / ridges.period(codes[0]) == pytest.approx(zoom, rel=0.04)
    assert similarity(codes[1], code) > MATCH > similarity(codes[2], code)
    here, there = ridges.pairing(codes[0], code, ridges.FINGER).T
    expected = ridges.minutiae(codes[0]).positions[here] @ matrix[:, :2].T + matrix[:, 2]
    errors = np.linalg.norm(expected - ridges.minutiae(code).positions[there], axis=1)
    assert len(errors) > 0.7 * len(ridges.minutiae(codes[0]))
    assert np.median(errors) < 0.25 * ridges.period(code)


def test_part_of_a_noisy_print_matches_and_has_a_lower_quality(codes):
    height, width = finger(0).shape
    part = finger(0)[height // 4 : 3 * height // 4, width // 4 :]
    code = encode(0.4 + 0.2 * part + np.random.default_rng(0).normal(0, 0.04, part.shape))
    assert similarity(codes[1], code) > MATCH
    assert 0 < ridges.quality(code) < ridges.quality(codes[0]) <= 100


def worn(pixels, seed):
    """Dry, creased and dragged over the sensor."""
    chance = np.random.default_rng(seed)
    y, x = np.indices(pixels.shape, np.float32)
    drag = 9 * np.tanh((y - len(y) / 2) / 50)
    ink = 1 - cv2.remap(pixels, x + drag, y + drag / 2, cv2.INTER_LINEAR, borderValue=1)
    ink *= cv2.GaussianBlur(chance.normal(size=ink.shape), (0, 0), 1.5) > 0
    for left, right in chance.integers(len(y), size=(8, 2)).tolist():
        cv2.line(ink, (0, left), (ink.shape[1], right), (0,), 3)
    return 1 - ink


def test_a_dry_creased_and_stretched_print_matches_its_finger_and_no_other(codes):
    probes = [encode(worn(finger(person), person)) for person in range(5)]
    scores = ridges.compare(codes[1::2], probes, ridges.FINGER)
    assert scores.diagonal().min() > MATCH
    assert scores[~np.eye(5, dtype=bool)].max() < ACCEPTED


def test_a_latent_print_beside_the_finger_does_not_make_strangers_match(codes):
    soiled = [encode(np.hstack([finger(person), 0.55 + 0.45 * finger(9)])) for person in range(5)]
    scores = ridges.compare(soiled, soiled, ridges.FINGER)
    assert scores[~np.eye(5, dtype=bool)].max() < ACCEPTED
    assert ridges.compare(soiled, codes[1::2], ridges.FINGER).diagonal().min() > MATCH


def test_a_latent_print_that_outweighs_the_finger_does_not_make_strangers_match():
    width = finger(0).shape[1]
    soiled = [encode(np.hstack([finger(person)[:, : width // 2], finger(9)])) for person in range(5)]
    assert ridges.compare(soiled, soiled, ridges.FINGER)[~np.eye(5, dtype=bool)].max() < ACCEPTED


@pytest.mark.parametrize("contrast", [0.01, 0.03])
def test_a_hand_on_ribbed_cloth_has_no_code(contrast):
    grey = synthetic.capture("hand", 1, dpi=90).pixels.mean(axis=2) / 255
    y, x = np.indices(grey.shape)
    cloth = np.sin(0.32 * (x + y + 6 * np.sin(x / 90) + 8 * np.sin(y / 70)))
    assert encode(grey + contrast * cloth * (grey < 0.2)) is None


def test_a_mirrored_print_is_another_print(codes):
    assert all(similarity(codes[2 * n], encode(finger(n)[:, ::-1])) < ACCEPTED for n in range(5))


PLANTED = np.array([[90, 80], [200, 70], [150, 150], [80, 210], [215, 200], [150, 240]])
WINDINGS = np.array([1, -1, 1, -1, -1, 1])


def planted():
    """A disc of arcs around a centre below the image, with one ridge added at each planted point."""
    y, x = np.mgrid[:300, :300]
    phase = 2 * np.pi * np.hypot(x - 150, y - 420) / 9
    for (across, down), winding in zip(PLANTED, WINDINGS, strict=True):
        phase += winding * np.arctan2(y - down, x - across)
    return np.where(np.hypot(x - 150, y - 150) > 140, 1, 0.5 + 0.4 * np.cos(phase))


def nearest(found):
    return np.linalg.norm(PLANTED[:, None] - found.positions, axis=2).argmin(axis=1)


def test_finds_exactly_the_planted_minutiae_despite_a_border_and_a_crease():
    pixels = planted()
    cv2.line(pixels, (115, 20), (120, 290), (1,), 3)
    found = ridges.minutiae(encode(pixels))
    assert len(found) == len(PLANTED)
    assert np.abs(found.positions[nearest(found)] - PLANTED).max() < 3
    outwards = (PLANTED - (150, 420)) @ (1, 1j)
    towards_extra_ridge = -1j * WINDINGS * outwards
    errors = np.angle(np.exp(1j * found.directions[nearest(found)]) / towards_extra_ridge)
    assert np.degrees(np.abs(errors)).max() < 12


def test_the_same_minutiae_count_for_less_with_other_ridges_between_them():
    y, x = np.indices((300, 300), np.float32)
    # The ridges wander by most of a period, but the planted points stay where they are.
    free = np.tanh(np.hypot(x[..., None] - PLANTED[:, 0], y[..., None] - PLANTED[:, 1]).min(axis=2) / 25)
    wander = (6 * free * np.sin(x / 14)).astype(np.float32)
    own, other = encode(planted()), encode(cv2.remap(planted(), x, y + wander, cv2.INTER_CUBIC))
    assert len(ridges.pairing(own, other, ridges.FINGER)) == len(PLANTED)
    assert similarity(own, other) < similarity(own, encode(1 - planted())) - 10


def test_inverting_swaps_endings_and_forks():
    dark, bright = (ridges.minutiae(encode(pixels)) for pixels in (planted(), 1 - planted()))
    assert (dark.kinds[nearest(dark)] + bright.kinds[nearest(bright)] == ENDING + BIFURCATION).all()


def test_minutiae_stay_on_the_mask():
    mask = np.zeros(finger(0).shape, bool)
    mask[:, : mask.shape[1] // 2] = True
    assert ridges.minutiae(encode(finger(0), mask)).positions[:, 0].max() < mask.shape[1] // 2
    assert encode(finger(0), np.zeros_like(mask)) is None


def featureless(kind, seed):
    chance = np.random.default_rng(seed)
    y, x = np.mgrid[:320, :320] - 160
    place = (x + 1j * y) * np.exp(1j * chance.uniform(0, np.pi)) * 2 * np.pi / chance.uniform(5, 14)
    noise = chance.normal(size=x.shape)
    if kind == "jpeg":
        smooth = np.clip(128 + 200 * cv2.GaussianBlur(noise, (0, 0), 8), 0, 255).astype(np.uint8)
        return cv2.imdecode(cv2.imencode(".jpg", smooth, [cv2.IMWRITE_JPEG_QUALITY, 10])[1], 0) / 255
    if kind == "shading":
        hills = cv2.resize(chance.normal(128, 12, (5, 5)), x.shape, interpolation=cv2.INTER_CUBIC)
        return np.rint(hills) / 255
    pattern = {
        "flat": 0 * noise,
        "noise": noise,
        "blurred noise": 5 * cv2.GaussianBlur(noise, (0, 0), chance.uniform(1, 5)),
        "stripes": np.sin(place.real) + 0.7 * noise,
        "grid": np.sin(place.real) + np.sin(place.imag) + 0.5 * noise,
        "chequers": np.sign(np.sin(place.real) * np.sin(place.imag)),
        "rings": np.sin(np.abs(place)) + 0.3 * noise,
        "disc": 2.0 * (np.hypot(x, y) < 100),
    }[kind]
    return np.clip(0.5 + 0.15 * pattern, 0, 1)


@pytest.mark.parametrize(
    "kind",
    ["flat", "shading", "noise", "blurred noise", "jpeg", "stripes", "grid", "chequers", "rings", "disc"],
)
def test_featureless_images_have_no_code(kind):
    assert all(encode(featureless(kind, seed)) is None for seed in range(8))


@given(st.integers(24, 300), st.integers(0, 400), st.integers(0, 400), st.booleans())
def test_a_fan_has_no_code(spokes, across, down, hard_edged):
    y, x = np.mgrid[:400, :400]
    wave = np.sin(spokes * np.arctan2(y - down, x - across))
    assert encode(0.5 + 0.35 * (np.sign(wave) if hard_edged else wave)) is None


def test_unresolved_ridges_have_no_code():
    assert encode(cv2.resize(finger(0), None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA)) is None


@given(st.integers(1, 300), st.integers(1, 300))
def test_a_patch_of_any_shape_gives_no_code_or_minutiae_inside_it(height, width):
    code = encode(finger(1)[100 : 100 + height, 60 : 60 + width])
    if code is not None:
        positions = ridges.minutiae(code).positions
        assert ((positions > -0.01) & (positions < (width, height))).all()
        assert np.isfinite(similarity(code, code))


@numba.njit
def logarithms(table):
    rows.write(table, 0, 0, rows.log(rows.read(table, 0, 0)))
    return table


@given(st.lists(st.floats(1, 2**30, width=32), min_size=rows.WIDTH, max_size=rows.WIDTH))
def test_logarithms_by_the_vector_are_numpys(values):
    assert logarithms(np.array([values], np.float32))[0] == pytest.approx(np.log(values), abs=2e-5)

import hashlib
import itertools
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thenar import synthetic
from thenar.comparing.registry import TRAITS
from thenar.errors import UsageError
from thenar.images import load


def grey(shot):
    return load(shot.pixels).grey()


def skin_at(shot, points):
    """Whether each point is on the limb, against a dark background."""
    columns, rows = np.rint(points).astype(int).T
    return grey(shot)[rows, columns] > 0.2


@pytest.mark.parametrize("trait", TRAITS)
def test_the_png_holds_the_pixels_and_the_resolution(trait):
    shot = synthetic.capture(trait, 1)
    sample = load(shot.png())
    assert np.array_equal(sample.pixels, shot.pixels)
    assert sample.dpi == pytest.approx(shot.dpi, abs=0.1)


def test_another_process_makes_the_same_images():
    script = (
        "import hashlib; from thenar import synthetic; from thenar.comparing import registry\n"
        "for t in registry.TRAITS: print(hashlib.sha256(synthetic.capture(t, 2, 1).pixels).hexdigest())"
    )
    theirs = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    ours = [hashlib.sha256(synthetic.capture(trait, 2, 1).pixels).hexdigest() for trait in TRAITS]
    assert theirs.stdout.split() == ours


def texture(trait, person, shot=0, side="right"):
    """Fine detail in the middle of the limb, lined up by the known landmarks, as if it were a right one."""
    made = synthetic.capture(trait, person, shot, side=side, angle=0)
    image = grey(made)
    if len(made.valleys):
        span = 80 if trait == "foot" else 64
        target = np.float32([[span + 30, 0], [30, 0]])
        valleys = made.valleys[[0 if trait == "foot" else 1, 3]]
        if side == "left":
            image, valleys = image[:, ::-1], (image.shape[1] - 1, 0) + valleys * (-1, 1)
        matrix, _ = cv2.estimateAffinePartial2D(valleys.astype(np.float32), target * (1.5, 1) - (0, 25))
        image = cv2.warpAffine(image, matrix, (190, 170))[:, 50:150]
    elif side == "left":
        image = image[:, ::-1]
    sigma = 2 if trait in ("finger", "vein", "vein-crop") else 1
    return np.sign(cv2.GaussianBlur(image, (0, 0), sigma) - cv2.GaussianBlur(image, (0, 0), 2 * sigma))


def likeness(first, second):
    row, column = np.array(first.shape) // 2
    reach = min(45, column - 14)
    middle = first[row - reach : row + reach, column - reach : column + reach]
    return cv2.matchTemplate(second, middle, cv2.TM_CCOEFF_NORMED).max()


@pytest.mark.parametrize("trait", ["vein", "vein-crop", "hand", "palm-crop", "foot"])
def test_texture_belongs_to_one_limb_of_one_person(trait):
    limbs = [(1, "right"), (1, "left"), (2, "right"), (3, "right")]
    first = [texture(trait, person, 0, side) for person, side in limbs]
    again = [texture(trait, person, 1, side) for person, side in limbs]
    assert 0.35 < min(map(likeness, first, again)) < 0.99
    assert max(itertools.starmap(likeness, itertools.combinations(first, 2))) < 0.3


@pytest.mark.parametrize("side", ["right", "left"])
def test_nbis_finds_minutiae_that_tell_fingers_apart(side):
    nbis = pytest.importorskip("nbis")
    extractor = nbis.new_nbis_extractor(
        nbis.NbisExtractorSettings(
            min_quality=0.2, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
        )
    )
    first, again, stranger = (
        extractor.extract_minutiae(synthetic.capture("finger", person, shot, side=side).png())
        for person, shot in ((1, 0), (1, 1), (2, 0))
    )
    assert 20 < len(first.get()) < 120
    assert first.compare(again) > 50 > 2 * first.compare(stranger)


@settings(max_examples=20)
@given(
    trait=st.sampled_from(["hand", "vein", "foot"]),
    person=st.integers(0, 4),
    shot=st.integers(0, 99),
    side=st.sampled_from(["left", "right"]),
    angle=st.floats(-180, 180),
)
def test_landmarks_lie_on_the_outline_at_any_angle(trait, person, shot, side, angle):
    made = synthetic.capture(trait, person, shot, side=side, angle=angle, tone=0.2, dpi=100)
    assert (made.tips.shape, made.valleys.shape) == ((5, 2), (4, 2))
    up = np.array([np.sin(np.radians(angle)), -np.cos(np.radians(angle))])
    step = 2.5 * made.dpi / 25.4 * up
    assert skin_at(made, made.tips - step).all()
    assert not skin_at(made, made.tips + step).any()
    assert skin_at(made, made.valleys - step).all()
    assert not skin_at(made, made.valleys[:1] + step).any()
    thumb_is_on_the_right = (made.tips[0] - made.tips[4]) @ (-up[1], up[0]) > 0
    assert thumb_is_on_the_right == (side == "right")


def pieces(mask):
    return cv2.connectedComponents(mask.astype(np.uint8))[0] - 1


@pytest.mark.parametrize("person", [1, 2, 3])
def test_touching_closes_the_gaps(person):
    for touching, apart in ((False, 4), (True, 1)):
        hand = synthetic.capture("hand", person, touching=touching, angle=0, tone=0)
        row = round(hand.tips[4, 1] + 18 * hand.dpi / 25.4)
        assert pieces(grey(hand)[row : row + 1] > 0.2) == apart
    for touching, apart in ((False, 2), (True, 1)):
        assert pieces(grey(synthetic.capture("foot", person, side="both", touching=touching)) > 0.2) == apart


def test_both_feet_stand_with_their_big_toes_together():
    x = synthetic.capture("foot", 1, side="both").tips[:, 0]
    assert x[4] < x[0] < x[5] < x[9]


@pytest.mark.parametrize(
    ("toes", "low", "high"), [("egyptian", -11, -4), ("square", -3, 3), ("greek", 4, 11)]
)
def test_toe_types(toes, low, high):
    for person in (1, 2):
        foot = synthetic.capture("foot", person, toes=toes, angle=0)
        assert low < (foot.tips[0, 1] - foot.tips[1, 1]) * 25.4 / foot.dpi < high


def test_near_infrared_views():
    cut, framed, fist = (synthetic.capture("vein", 1, view=view) for view in ("cut-off", "framed", "fist"))
    assert (cut.tips[1:4, 1] < 0).all()
    assert (cut.valleys > 0).all()
    assert (grey(framed) > 0.2).mean() > 0.55
    assert len(fist.tips) == 0
    assert 0.2 < (grey(fist) > 0.2).mean() < 0.5


def test_tone_background_and_sleeve():
    light, dark = (grey(synthetic.capture("hand", 1, tone=tone)) for tone in (0, 1))
    assert dark[light > 0.2].mean() < 0.65 * light[light > 0.2].mean()
    assert light[0, 0] < 0.15 < 0.85 < grey(synthetic.capture("hand", 1, background="bright"))[0, 0]
    assert (grey(synthetic.capture("hand", 1, sleeve=True))[-1] > 0.2).sum() > (light[-1] > 0.2).sum() + 20


def ridge_period(shot, centre):
    """The wavelength in millimetres of the strongest fine pattern, and its contrast."""
    patch = cv2.getRectSubPix(shot.pixels[..., 1], (96, 96), centre.tolist()).astype(np.float32)
    spectrum = np.abs(np.fft.fft2((patch - patch.mean()) * cv2.createHanningWindow((96, 96), cv2.CV_32F)))
    cycles_per_mm = np.hypot(*np.meshgrid(*[np.fft.fftfreq(96, 25.4 / shot.dpi)] * 2))
    spectrum[cycles_per_mm < 1] = 0
    return 1 / cycles_per_mm.flat[spectrum.argmax()], spectrum.max() / np.median(spectrum)


def test_a_full_scan_has_ridges_on_every_fingertip():
    hand = synthetic.capture("hand", 1, dpi=500)
    assert hand.pixels.shape == (5850, 4250, 3)
    for tip, base in zip(hand.tips, hand.valleys[[0, 1, 2, 2, 3]], strict=True):
        period, contrast = ridge_period(hand, tip + 160 * (base - tip) / np.linalg.norm(base - tip))
        assert 0.38 < period < 0.6
        assert contrast > 30


def test_the_ball_has_ridges_at_300_dpi():
    foot = synthetic.capture("foot", 1, dpi=300, angle=0)
    period, contrast = ridge_period(foot, foot.valleys[1] + (0, 300))
    assert 0.45 < period < 0.7
    assert contrast > 30


@pytest.mark.parametrize(
    ("trait", "options"),
    [("ear", {}), ("hand", {"side": "both"}), ("hand", {"view": "fist"}), ("foot", {"toes": "roman"})],
)
def test_a_wrong_option_is_refused(trait, options):
    with pytest.raises(UsageError, match="must be one of"):
        synthetic.capture(trait, 1, **options)

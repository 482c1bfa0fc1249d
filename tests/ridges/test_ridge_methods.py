"""The methods ridges and nbis, from whole images to scores."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from thenar import images, synthetic
from thenar.anatomy.body import FINGERS
from thenar.anatomy.hands import find_hand
from thenar.comparing.registry import get_method
from thenar.errors import UnusableImage

ACCEPTED = {"ridges": 4, "nbis": 50}  # mindtct finds false minutiae along the outline of any finger.


def generated(trait, person, shot, **how):
    capture = synthetic.capture(trait, person, shot, **how)
    return images.Sample(capture.pixels, capture.dpi)


@pytest.mark.parametrize(("trait", "dpi"), [("finger", 500), ("hand", 400), ("foot", 300)])
def test_generated_mates_match_and_strangers_do_not(trait, dpi):
    samples = [generated(trait, person, shot, dpi=dpi) for person, shot in ((1, 0), (1, 1), (2, 0))]
    for name, accepted in ACCEPTED.items():
        method = get_method(trait, name)
        reference, *probes = map(method.extract, samples)
        mate, stranger = method.compare([reference], probes)[0]
        assert mate > accepted > stranger, name
    assert all(picture.ndim == 3 for _, picture in method.stages(samples[0]))
    if trait == "hand":
        fingers = method.finger_scores([reference], probes)
        assert fingers.shape == (1, 2, 5)
        assert fingers[0, 0].max() == mate


@pytest.mark.parametrize("name", ACCEPTED)
@pytest.mark.parametrize("trait", ["hand", "foot"])
def test_a_coarse_scan_is_refused(trait, name):
    with pytest.raises(UnusableImage) as refusal:
        get_method(trait, name).extract(generated(trait, 1, 0, dpi=75))
    assert refusal.value.code == "no_ridges"


def test_without_the_extra_the_error_names_the_install_command(tmp_path):
    (tmp_path / "a.png").write_bytes(synthetic.capture("finger", 1).png())
    program = "import sys; sys.modules['nbis'] = None; from thenar.cli import main; sys.exit(main())"
    words = ["compare", "a.png", "a.png", "--trait", "finger", "--method", "nbis"]
    done = subprocess.run(
        [sys.executable, "-c", program, *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "pip install '.[nbis]'" in done.stderr


def hand_carrying(prints, shot):
    """One generated hand at 500 dpi, with a real print on each fingertip at a flatbed's contrast."""
    coarse = generated("hand", 1, shot, dpi=100)
    grey = cv2.resize(coarse.grey(), None, fx=5, fy=5)
    hand = find_hand(coarse)
    for finger, path in zip(FINGERS, prints, strict=False):
        ink, tip = 1 - images.load(path).grey(), hand.regions[f"{finger}-tip"]
        axes = np.array([[-tip.up[1], -tip.up[0]], [tip.up[0], -tip.up[1]]])
        placement = np.column_stack([axes, 5 * tip.centre - axes @ ink.shape[::-1] / 2])
        grey *= 1 - 0.06 * cv2.warpAffine(ink, placement, grey.shape[::-1])
    grey += 0.006 * np.random.default_rng(shot).standard_normal(grey.shape, np.float32)
    return images.Sample(np.rint(255 * grey.clip(0, 1)).astype(np.uint8), 500)


def test_real_prints_on_a_hand_match_even_with_a_finger_smudged(real_data):
    fingers = [sorted(folder.glob("*.png")) for folder in sorted((real_data / "fingers").glob("p*"))]
    method = get_method("hand", "ridges")
    reference = method.extract(hand_carrying([shots[0] for shots in fingers[:5]], 0))
    smudged = method.extract(hand_carrying([shots[5] for shots in fingers[:4]], 1))
    stranger = method.extract(hand_carrying([shots[5] for shots in fingers[6:11]], 1))
    assert (len(reference.arrays), len(smudged.arrays)) == (5, 4)
    scores = method.compare([reference], [smudged, stranger])[0]
    assert scores[0] > 8
    assert scores[1] < 3


def test_real_fingers_are_told_apart(real_data):
    paths = sorted((real_data / "fingers").glob("*/*.png"))[::2]
    method = get_method("finger")
    templates = [method.extract(images.load(path)) for path in paths]
    pairs = np.triu_indices(len(paths), 1)
    scores = method.compare(templates, templates)[pairs]
    same = np.equal.outer(*[np.array([path.parent.name for path in paths])] * 2)[pairs]
    assert (scores[same] <= scores[~same].max()).mean() < 0.0069


@pytest.mark.parametrize("sensor", ["p1", "p2"])
def test_wet_dry_and_distorted_fingers_are_all_read_and_seldom_lost(real_data, sensor):
    paths = sorted((real_data / "fingers-hard").glob(f"{sensor}*/*.png"))
    method = get_method("finger")
    templates = [method.extract(images.load(path)) for path in paths]
    pairs = np.triu_indices(len(paths), 1)
    accepted = method.compare(templates, templates)[pairs] >= 4
    same = np.equal.outer(*[np.array([path.parent.name for path in paths])] * 2)[pairs]
    assert accepted[same].mean() > 0.94
    assert not accepted[~same].any()


def test_a_whole_real_hand_is_no_finger(real_data):
    paths = sorted(real_data.glob("hand-*/*/*.jpg"))
    assert paths
    for path in paths:
        with pytest.raises(UnusableImage, match="no skin ridges"):
            get_method("finger").extract(images.load(path))

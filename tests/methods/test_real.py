"""Accuracy on real images must not slip. The bounds leave room for one more hard image."""

import cv2
import numpy as np
import pytest

import thenar
from thenar.inputs import datasets


@pytest.mark.parametrize(
    ("name", "trait", "protocol", "most"),
    [
        ("vein-crops", "vein-crop", "cross-visit", 0.006),
        ("palm-crops", "palm-crop", "cross-visit", 0.00005),
        ("vein-fists", "vein", "all-pairs", 0.01),
        ("hand-scans", "hand", "all-pairs", 0.035),
        ("hand-photos", "hand", "all-pairs", 0.03),
        ("foot-scans", "foot", "all-pairs", 0),
        ("fingers", "finger", "all-pairs", 0.002),
    ],
)
def test_error_rates(real_data, name, trait, protocol, most):
    evaluation = thenar.evaluate(real_data / name, trait=trait, protocols=[protocol])
    assert evaluation.result("default", protocol).rates["EER"].value <= most


def test_the_shipped_calibration_fits_the_engine(real_data):
    entries = datasets.read(real_data / "vein-crops")[::3]
    subjects = np.array([entry.subject for entry in entries])
    paths = [entry.path for entry in entries]
    strangers = thenar.score_matrix(paths, paths, trait="vein-crop")[subjects[:, None] != subjects]
    assert 0.5 < (strangers >= 2).mean() / 1e-2 < 2
    assert 0.25 < (strangers >= 3).mean() / 1e-3 < 2


def strangers_accepted(pictures, subjects, trait, score):
    """The share of pairs of different subjects that reach a score. A refused image reaches none."""
    scores = thenar.score_matrix(pictures, pictures, trait=trait)
    return (scores[np.not_equal.outer(subjects, subjects)] >= score).mean()


@pytest.mark.parametrize(("name", "step"), [("palm-crops", 24), ("vein-fists", 1), ("foot-scans", 2)])
def test_other_images_passed_as_vein_crops_keep_the_promise(real_data, name, step):
    entries = datasets.read(real_data / name)[::step]
    paths, subjects = zip(*((entry.path, entry.subject) for entry in entries), strict=True)
    assert strangers_accepted(paths, subjects, "vein-crop", 2) < 2e-2
    assert strangers_accepted(paths, subjects, "vein-crop", 4) < 3e-4


def test_blurred_feet_keep_the_promise(real_data):
    entries = datasets.read(real_data / "foot-scans")[::2]
    small = [cv2.imread(str(entry.path), cv2.IMREAD_REDUCED_GRAYSCALE_4) for entry in entries]
    blurred = [cv2.GaussianBlur(pixels, (0, 0), 5) for pixels in small]
    assert strangers_accepted(blurred, [entry.subject for entry in entries], "foot", 2) < 3e-2

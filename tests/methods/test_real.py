"""Accuracy on real images must not slip. The bounds leave room for one more hard image."""

import cv2
import numpy as np
import pytest

import thenar
from benchmarks import sensors, strangers
from thenar import images
from thenar.comparing import registry
from thenar.inputs import datasets
from thenar.methods.rating import impostor_similarities


@pytest.mark.parametrize(
    ("name", "trait", "protocol", "most"),
    [
        ("vein-crops", "vein-crop", "cross-visit", 0.006),
        ("palm-crops", "palm-crop", "cross-visit", 0.0002),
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


@pytest.mark.parametrize(
    ("name", "trait", "step", "most"),
    [
        ("vein-hands", "vein", 1, 0.005),
        ("vein-palms", "vein", 3, 0.005),
        ("hand-close", "hand", 2, 0.015),
        ("hand-phone", "hand", 2, 0.03),
        ("hand-webcam", "hand", 5, 0.22),
        ("vein-fists", "vein", 1, 0.05),
    ],
)
def test_whole_hands_are_found_and_matched_in_real_scenes(real_data, name, trait, step, most):
    entries = datasets.read(real_data / name)[::step][:210]
    templates = thenar.templates([entry.path for entry in entries], trait=trait)
    genuine = []
    for subject in {entry.subject for entry in entries}:
        own = [made for made, entry in zip(templates, entries, strict=True) if entry.subject == subject]
        genuine += thenar.score_matrix(own, own, trait=trait)[np.triu_indices(len(own), 1)].tolist()
    assert 1 - np.greater_equal(genuine, 4).mean() <= most


@pytest.mark.parametrize("trait", ["vein", "hand"])
def test_false_accepts_on_a_sensor_left_out_of_the_fit_do_not_grow(real_data, trait):
    """The target is twice the promise. The benchmark holds it, and `docs/results.md` lists the misses."""
    figures = [one for one in sensors.left_out(real_data, trait) if not one.name.endswith("score 4")]
    assert 0.5 < max(one.value for one in figures) < 3


@pytest.mark.parametrize(
    ("name", "trait", "raw"), [("vein-crops", "vein-crop", 11.33), ("palm-crops", "palm-crop", 12.94)]
)
def test_a_curve_that_a_site_fitted_with_an_earlier_release_is_not_too_bold(real_data, name, trait, raw):
    """`raw` is the similarity that 1% of the set's strangers reached in 0.2.0."""
    method, entries = registry.get_method(trait), datasets.read(real_data / name)[::8]
    templates = thenar.templates([entry.path for entry in entries], trait=trait)
    (similarities,) = impostor_similarities(
        method.similarities, templates, [e.subject for e in entries]
    ).values()
    assert (similarities >= raw).mean() < 0.01


def strangers_accepted(pictures, subjects, trait, score):
    """The share of pairs of different subjects that reach a score. A refused image reaches none."""
    scores = thenar.score_matrix(pictures, pictures, trait=trait)
    return (scores[np.not_equal.outer(subjects, subjects)] >= score).mean()


@pytest.mark.parametrize(("name", "trait"), [("palm-crops-booth", "palm-crop"), ("vein-crops", "vein-crop")])
def test_the_shipped_curves_were_fitted_to_this_engine(real_data, name, trait):
    entries = datasets.read(real_data / name)[::2]
    paths, subjects = zip(*((entry.path, entry.subject) for entry in entries), strict=True)
    assert 1e-3 < strangers_accepted(paths, subjects, trait, 2) < 2e-2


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


@pytest.mark.parametrize(
    ("name", "trait", "step", "spoiler"),
    [
        ("vein-hands", "vein", 14, "striped light"),
        ("vein-hands", "vein", 14, "partly covered"),
        ("hand-booth", "hand", 4, "striped light"),
        ("hand-booth", "hand", 4, "overexposed"),
    ],
)
def test_bad_light_does_not_make_strangers_alike(real_data, name, trait, step, spoiler):
    entries = datasets.read(real_data / name)[::step]
    spoilt = [strangers.SPOILERS[spoiler](images.load(entry.path).pixels) for entry in entries]
    pictures = [pixels.clip(0, 255).astype(np.uint8) for pixels in spoilt]
    assert strangers_accepted(pictures, [entry.subject for entry in entries], trait, 2) < 2e-2

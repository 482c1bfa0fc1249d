import functools
import pickle

import cv2
import numpy as np
import pytest

from thenar import evaluate, synthetic
from thenar.anatomy.body import Region
from thenar.anatomy.regions import patch_of
from thenar.comparing.registry import get_method
from thenar.errors import UnusableImage, UsageError
from thenar.images import Sample, load
from thenar.inputs import datasets
from thenar.methods import fitting
from thenar.methods.templates import Model, Template
from thenar.published.wild import hands
from thenar.published.wild.limb import OUR_LANDMARKS

MATCHERS = ["silhouette", "shape", "lengths", "block-variance", "eigen"]
PEOPLE = 4


@functools.cache
def shot(trait, person, number=0, **options):
    return Sample(synthetic.capture(trait, person, number, **options).pixels)


@functools.cache
def enrolled(trait, name):
    method = get_method(trait, name)
    references = [method.extract(shot(trait, person)) for person in range(PEOPLE)]
    return fitting.fitted(method, references), references


@pytest.mark.parametrize(
    ("trait", "name"),
    [(trait, name) for trait in ("hand", "foot") for name in [*MATCHERS, "wild-sum", "wild-vote"]]
    + [("palm-crop", "block-variance"), ("palm-crop", "eigen")],
)
def test_the_same_person_is_more_alike_than_others(trait, name):
    method, references = enrolled(trait, name)
    probes = [method.extract(shot(trait, person, 1)) for person in range(PEOPLE)]
    scores = method.compare(references, probes)
    assert np.diag(scores).mean() > np.quantile(scores[~np.eye(PEOPLE, dtype=bool)], 0.75)

    stored = pickle.loads(pickle.dumps(get_method(trait, name, Model.from_bytes(method.model.to_bytes()))))
    alone = stored.compare([Template.from_bytes(references[2].to_bytes())], probes[1:2])
    assert alone[0, 0] == pytest.approx(scores[2, 1], abs=1e-6)

    pictures = [picture for _, picture in method.stages(shot(trait, 0))]
    assert pictures
    assert all(picture.dtype == np.uint8 and picture.std() > 0 for picture in pictures)


@pytest.mark.parametrize("trait", ["hand", "foot"])
@pytest.mark.parametrize("name", MATCHERS)
def test_turning_and_rescaling_change_little_but_mirroring_never_matches(trait, name):
    method, references = enrolled(trait, name)
    pixels = shot(trait, 0).pixels
    changed = [np.rot90(pixels), pixels.repeat(2, 0).repeat(2, 1), pixels[:, ::-1]]
    scores = method.compare(references, [method.extract(Sample(image.copy())) for image in changed])
    assert scores[:, :2].argmax(axis=0).tolist() == [0, 0]
    assert not scores[:, 2].any()


def test_one_sole_is_found_in_a_scan_of_both():
    method, references = enrolled("foot", "shape")
    both = method.extract(shot("foot", 2, 1, side="both"))
    assert {name.split("/")[0] for name in both.arrays} == {"left", "right"}
    assert method.compare(references, [both]).argmax() == 2


def test_significance_is_the_sum_of_the_thesis():
    radial = np.random.default_rng(0).random(60)
    expected = [
        sum((radial[i - j] - radial[i]) / j - (radial[i] - radial[(i + j) % 60]) / j for j in range(1, 5))
        for i in range(60)
    ]
    assert hands.significance(radial) == pytest.approx(expected)


def test_our_landmarks_stand_in_only_where_his_fail():
    bright = shot("hand", 0, background="bright")
    samples = shot("hand", 0), bright, Sample(bright.pixels[..., 1].copy()), shot("hand", 0, touching=True)
    notes = [get_method("hand", "shape").extract(sample).notes for sample in samples]
    assert notes == [(), (), (OUR_LANDMARKS,), (OUR_LANDMARKS,)]


@pytest.mark.parametrize("name", ["silhouette", "shape", "lengths", "eigen"])
def test_each_finger_has_a_score(name):
    method, references = enrolled("hand", name)
    scores = method.finger_scores(references, references[:2])
    assert scores.shape == (PEOPLE, 2, 5)
    assert scores[0, 0] == pytest.approx(1)
    assert (scores[1, 0] < 1).all()


@pytest.mark.parametrize("trait", ["hand", "foot", "palm-crop"])
@pytest.mark.parametrize("name", ["block-variance", "eigen"])
def test_featureless_images_are_refused(trait, name):
    noise = np.random.default_rng(0).integers(0, 256, (300, 200), np.uint8)
    for pixels in np.zeros_like(noise), np.full_like(noise, 128), noise:
        with pytest.raises(UnusableImage):
            get_method(trait, name).extract(Sample(pixels))


def test_eigen_asks_for_a_model_and_for_images_to_learn_it_from():
    method, references = get_method("palm-crop", "eigen"), enrolled("palm-crop", "eigen")[1]
    with pytest.raises(UsageError, match="thenar calibrate"):
        method.compare(references, references)
    for few in [], references[:1], references[:1] * 3:
        with pytest.raises(UsageError, match="two different"):
            fitting.fitted(method, few)


def test_the_eigenspace_is_that_of_a_singular_value_decomposition():
    method, references = enrolled("palm-crop", "eigen")
    images = np.array([template.arrays["crop/palm"].ravel() for template in references], float)
    expected = np.linalg.svd(images - images.mean(axis=0), full_matrices=False).Vh[: PEOPLE - 1]
    assert np.abs(method.model.arrays["palm/space"] @ expected.T) == pytest.approx(np.eye(3), abs=1e-3)


def test_a_calibrated_eigenspace_keeps_its_error_rate_on_new_people():
    method = get_method("palm-crop", "eigen")
    templates = [method.extract(shot("palm-crop", person)) for person in range(80)]
    method = fitting.calibrated(method, templates[:50], [f"member-{person}" for person in range(50)])
    scores = method.rated(method.compare(templates[50:], templates[50:]))[np.triu_indices(30, 1)]
    assert (scores >= 1).mean() < 0.25


def test_without_ridges_the_fusion_uses_the_other_two_and_says_so():
    method, references = enrolled("hand", "wild-sum")
    assert any("without nbis" in note for note in references[0].notes)
    assert list(method.shares(*references[:2])) == ["block-variance", "eigen"]
    assert method.model.arrays["weights"].tolist() == [0.18, 0.20]


def test_the_weights_for_identification_outlast_labels():
    _, references = enrolled("hand", "wild-sum")
    method = fitting.fitted(get_method("hand", "wild-search"), references, ["a", "a", "b", "b"])
    assert method.model.arrays["weights"].tolist() == [0.01, 0.07]


def test_coloured_pegs_stay_out_of_the_outline():
    skin = np.rint(shot("hand", 0).grey()[..., None] * (255, 190, 170)).astype(np.uint8)
    [bare] = hands.prepare(Sample(skin))
    pegged = skin.copy()
    for finger, colour in zip(hands.fingers_of(bare)[1:], [(230, 230, 40), (60, 220, 120)] * 2, strict=True):
        peg = bare.in_sample(Region(finger.edge[len(finger.edge) // 8], finger.up, 18, 18))
        cv2.circle(pegged, peg.centre.astype(int).tolist(), round(peg.width), colour, cv2.FILLED)
    [hand] = hands.prepare(Sample(np.where(skin[..., :1] > skin[..., 0].max() / 3, skin, pegged)))
    assert hand.notes == ()
    widths = [get_method("hand", "shape").features(one)["widths"] for one in (bare, hand)]
    assert widths[1] == pytest.approx(widths[0], abs=0.01)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_fingertip_is_a_third_of_its_own_finger_and_half_of_the_thumb(side):
    sample = shot("hand", 0, side=side, angle=40)
    [hand] = hands.prepare(sample)
    regions, fingers = hands.fingertip_regions(hand), hands.fingers_of(hand)
    assert [f.length / r.height for f, r in zip(fingers, regions, strict=True)] == pytest.approx(
        [2, 3, 3, 3, 3]
    )
    for region in regions:
        working, original = (
            patch_of(hand.image, region, (30, 20)),
            patch_of(sample, hand.in_sample(region), (30, 20)),
        )
        assert np.corrcoef(working.ravel(), original[:, :: -1 if side == "right" else 1].ravel())[0, 1] > 0.98


def test_real_hands_between_pegs_come_within_twice_the_thesis(real_data):
    entries = datasets.read(real_data / "hand-booth")[-80:]
    samples = [load(entry.path) for entry in entries]  # so that the methods share their preprocessing
    thesis = {"silhouette": 0.0877, "shape": 0.0471, "lengths": 0.0812}
    subjects = [entry.subject for entry in entries]
    found = evaluate(samples, subjects, trait="hand", methods=list(thesis), protocols=["all-pairs"])
    assert all(result.rates["MinHTER"].value <= 2 * thesis[result.method] for result in found.results)

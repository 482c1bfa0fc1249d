import itertools

import numpy as np
import pytest

from thenar import UnusableImage, evaluate, synthetic
from thenar.comparing.registry import get_method
from thenar.images import Sample
from thenar.inputs import datasets
from thenar.methods.templates import Template
from thenar.published.compcode import winners

METHOD = get_method("palm-crop", "compcode")


@pytest.mark.parametrize("direction", range(6))
def test_a_dark_line_wins_its_direction_in_any_light(direction):
    y, x = np.indices((65, 65)) - 32
    across = x * np.cos(direction * np.pi / 6) + y * np.sin(direction * np.pi / 6)
    line = np.exp(-(across**2) / 8).astype(np.float32)
    assert [winners(grey)[32, 32] for grey in (0.5 - 0.3 * line, 0.9 - 0.01 * line)] == [direction] * 2


def test_the_score_is_the_papers_angular_distance_at_the_best_shift():
    chance = np.random.default_rng(0)
    codes, skins = chance.integers(6, size=(2, 32, 32), dtype=np.uint8), chance.random((2, 32, 32)) < 0.9
    distances = []
    for shift in itertools.product(range(-2, 3), repeat=2):
        moved, skin = (np.roll(np.pad(one[0], 2), shift, (0, 1))[2:-2, 2:-2] for one in (codes, skins))
        apart = np.abs(moved.astype(int) - codes[1])[skin & skins[1]]
        distances.append(np.minimum(apart, 6 - apart).mean() / 3)
    pair = [Template({"winners": code, "skin": skin}) for code, skin in zip(codes, skins, strict=True)]
    assert METHOD.compare(pair[:1], pair)[0] == pytest.approx([1, 1 - min(distances)])


@pytest.mark.parametrize("trait", ["palm-crop", "vein-crop", "hand"])
def test_each_probe_is_closest_to_its_own_hand(trait):
    method = get_method(trait, "compcode")
    shots = [[Sample(synthetic.capture(trait, person, n).pixels) for person in range(4)] for n in (0, 1)]
    scores = method.compare(*([method.extract(sample) for sample in side] for side in shots))
    assert scores.argmax(axis=0).tolist() == [0, 1, 2, 3]
    assert all(picture.dtype == np.uint8 and picture.std() > 0 for _, picture in method.stages(shots[0][0]))
    with pytest.raises(UnusableImage):
        method.extract(Sample(np.full((128, 128), 128, np.uint8)))


def test_real_palms_two_months_apart(real_data):
    entries = datasets.read(real_data / "palm-crops")[-400:]
    found = evaluate(entries, trait="palm-crop", methods=["compcode"], protocols=["cross-visit"])
    assert found.result().rates["EER"].value < 0.02

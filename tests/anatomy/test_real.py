"""On real images: none is refused, and turning an image moves nothing on the body."""

import numpy as np
import pytest
from PIL import Image

from benchmarks.harness import turned
from thenar.anatomy.feet import find_feet
from thenar.anatomy.hands import find_hand
from thenar.anatomy.veins import find_vein_hand
from thenar.images import Sample

SETS = {
    "hand-scans": (lambda sample: [find_hand(sample)], "palm", ["right"]),
    "hand-photos": (lambda sample: [find_hand(sample)], "palm", ["left"]),
    "foot-scans": (find_feet, "sole", ["right", "left"]),
    "vein-fists": (lambda sample: [find_vein_hand(sample)], "veins", [None]),
}


def small(path):
    with Image.open(path) as image:
        image.draft(None, (600, 600))
        return np.array(image)


def middle(pixels):
    return (np.array(pixels.shape[1::-1]) - 1) / 2


@pytest.mark.parametrize("name", SETS)
def test_regions_stay_on_the_same_skin_when_the_image_turns(real_data, name):
    find, main, sides = SETS[name]
    # These fists are 55 pixels wide, and their knuckles are vague. The matcher's search must make up the rest.
    slip, zoom, degrees = (0.25, 0.27, 20) if name == "vein-fists" else (0.08, 0.08, 12)
    rng = np.random.default_rng(0)
    paths = sorted((real_data / name).glob("*/*"))[::2]
    assert paths
    for path in paths:
        pixels, angle = small(path), rng.uniform(0, 2 * np.pi)
        other = turned(pixels, np.degrees(angle))
        back = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        before, after = find(Sample(pixels)), find(Sample(other))
        assert [body.side for body in before] == [body.side for body in after] == sides, path
        for first, second in zip(before, after, strict=True):
            one, two = first.regions[main], second.regions[main]
            shift = back @ (two.centre - middle(other)) - (one.centre - middle(pixels))
            assert np.linalg.norm(shift) < slip * one.width, path
            assert (back @ two.up) @ one.up > np.cos(np.radians(degrees)), path
            assert two.height == pytest.approx(one.height, rel=zoom), path

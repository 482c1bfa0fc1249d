"""On real images, turning an image moves nothing on the body."""

import numpy as np
import pytest
from PIL import Image

from benchmarks.harness import turned
from thenar.anatomy.feet import find_feet
from thenar.anatomy.hands import find_hand
from thenar.anatomy.veins import find_vein_hand
from thenar.errors import UnusableImage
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


def stays(name, pixels, angle, slack):
    """Whether every region is found on the same skin, within `slack` of its size. A slack of 0.08 allows 12 degrees."""
    find, main, sides = SETS[name]
    other = turned(pixels, np.degrees(angle))
    back = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    try:
        before, after = find(Sample(pixels)), find(Sample(other))
    except UnusableImage:
        return False
    assert [body.side for body in before] == [body.side for body in after] == sides
    return all(
        np.linalg.norm(back @ (two.centre - middle(other)) - (one.centre - middle(pixels)))
        < slack * one.width
        and (back @ two.up) @ one.up > np.cos(np.radians(150 * slack))
        and two.height == pytest.approx(one.height, rel=slack)
        for one, two in ((a.regions[main], b.regions[main]) for a, b in zip(before, after, strict=True))
    )


@pytest.mark.parametrize(
    ("name", "slack", "unsteady"),
    [
        ("hand-scans", 0.08, 0),
        ("hand-photos", 0.08, 0),
        ("foot-scans", 0.08, 0),
        # These fists are 55 pixels wide, and their knuckles are vague. The matcher's search makes up the rest.
        ("vein-fists", 0.16, 0.1),
    ],
)
def test_regions_stay_on_the_same_skin_when_the_image_turns(real_data, name, slack, unsteady):
    rng = np.random.default_rng(0)
    paths = sorted((real_data / name).glob("*/*"))[::2]
    moved = [path for path in paths if not stays(name, small(path), rng.uniform(0, 2 * np.pi), slack)]
    assert len(moved) / len(paths) <= unsteady, moved

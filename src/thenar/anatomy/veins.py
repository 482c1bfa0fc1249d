"""Find the vein region in a near-infrared image: an open hand, a fist, or a palm behind a window."""

from dataclasses import replace

from thenar.anatomy.body import Body
from thenar.anatomy.finder.network import Pyramid
from thenar.anatomy.finder.search import SETTINGS, Sighting, survey
from thenar.anatomy.hands import with_digits
from thenar.anatomy.quality import Bounds
from thenar.anatomy.sighted import body_of, readings
from thenar.anatomy.windows import behind_a_window
from thenar.images import Sample

BOUNDS = Bounds(pixels=(20, 100), softness=(0.115, 0.03), brightness=(0.02, 0.2))


def read_vein_hand(sample: Sample, stored: bool = False) -> list[Body]:
    """Each way to read the image, the likeliest first, with the region "veins".

    The side stays unknown: a left back looks like a right palm.
    """
    scene = survey(Pyramid(sample))
    unsure = not scene.hands or scene.hands[0][0].certainty < SETTINGS.least_certainty
    if unsure and not scene.shows_a_foot and (window := behind_a_window(sample)):
        return [window]
    return readings(scene, lambda sighting: [_body(scene.pyramid, sighting)], stored)


def find_vein_hand(sample: Sample) -> Body:
    return read_vein_hand(sample)[0]


def _body(pyramid: Pyramid, sighting: Sighting) -> Body:
    body = body_of(pyramid, sighting, "veins", BOUNDS)
    if sighting.aim.fist:
        return body
    opened = with_digits(body, sighting, sighting.thumb_right > 0.5, pyramid.sample)
    return replace(opened, side=None, regions=body.regions)

"""Find one sole or two in a scan."""

from thenar.anatomy.body import Body, Region, ToeType
from thenar.anatomy.finder.network import Pyramid
from thenar.anatomy.finder.search import SETTINGS, survey
from thenar.anatomy.masks import View, silhouettes, view_of
from thenar.anatomy.outlines import right_of
from thenar.anatomy.quality import Bounds, not_found, rate, refusal
from thenar.anatomy.soles import SOLE_EDGE_LEVEL, Sole, soles
from thenar.images import Sample
from thenar.runtime.attempts import each_usable

BOUNDS = Bounds(pixels=(45, 200))
SOLE_WIDTH = 0.42
"""As a share of the length, which changes less under load than the foot's own width."""
LEVEL_TOES = 0.01
"""Toes that differ by less than this share of the foot's length are equally long."""


def find_feet(sample: Sample) -> list[Body]:
    """One or two feet, the right first, with the regions "sole" and "ball". One usable foot is enough."""
    view = view_of(sample)
    for silhouette in silhouettes(view, SOLE_EDGE_LEVEL):
        if found := soles(view, silhouette):
            break
    else:
        found = []
    if len(found) < 2 and not any(sole.is_certain for sole in found) and _shows_an_open_hand(sample):
        raise refusal("wrong_trait", "foot")
    if not found:
        raise not_found(view, "foot")
    return each_usable(lambda sole: _body(view, sole), found)


def _shows_an_open_hand(sample: Sample) -> bool:
    hands = survey(Pyramid(sample)).hands
    return any(best.certainty >= SETTINGS.sure and not best.aim.fist for best, *_ in hands)


def _body(view: View, sole: Sole) -> Body:
    box = sole.box
    if sole.is_cut_off:
        raise refusal("cut_off", "foot")
    inwards = right_of(box.up) * (1 if sole.side == "right" else -1)
    # Wild, section 5.7: half the width by a sixth of the length, a quarter in from the toes and inner edge.
    ball = box.centre + inwards * box.width / 4 + box.up * box.height / 4
    regions = {
        "sole": Region(box.centre, box.up, SOLE_WIDTH * box.height, box.height).scaled(view.scale),
        "ball": Region(ball, box.up, box.width / 2, box.height / 6).scaled(view.scale),
    }
    middle = Region(box.centre, box.up, 0.6 * box.width, 0.8 * box.height)
    return Body(
        side=sole.side,
        mask=sole.mask,
        mask_scale=view.scale,
        outline=view.to_sample(sole.outline),
        tips=view.to_sample(sole.tips),
        valleys=view.to_sample(sole.valleys),
        regions=regions,
        quality=rate(view, sole.outline, middle, "foot", BOUNDS),
        dpi=view.dpi,
        toe_type=_toe_type(sole),
    )


def _toe_type(sole: Sole) -> ToeType:
    lead = (sole.tips[0] - sole.tips[1]) @ sole.box.up / sole.box.height
    return "egyptian" if lead > LEVEL_TOES else "greek" if lead < -LEVEL_TOES else "square"

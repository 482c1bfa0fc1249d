"""A palm behind a sensor's window, which shows neither fingers nor wrist. Its rest fixes which way is up."""

import numpy as np

from thenar.anatomy.body import Body, Region
from thenar.anatomy.masks import View, view_of
from thenar.anatomy.morphology import blobs, blur, filled, hull_of, otsu
from thenar.anatomy.outlines import long_axis, outline_of, values_at, widest_discs
from thenar.anatomy.quality import Bounds, rate
from thenar.anatomy.regions import grid_over
from thenar.images import Mask, Sample

BOUNDS = Bounds(pixels=(20, 100), softness=None, brightness=(0.02, 0.2))
VIEW_PIXELS = 100_000
LEAST_SHARE = 0.4
"""Of the image, that the window covers."""
MOST_AREA = 7.5
"""In squared radii of the widest disc in it. A longer patch is no window."""
LEAST_SOLIDITY = 0.88
REGION_SIDE = 0.8
"""As a share of the root of its area."""
DETAIL = (0.003, 0.025)
"""The spread of log brightness at the scale of veins: the least, and that of clear ones."""


def behind_a_window(sample: Sample) -> Body | None:
    view = view_of(sample, VIEW_PIXELS)
    smooth = blur(view.grey, 2)
    for blob in blobs((smooth > otsu(smooth[view.seen])) & view.seen, 1):
        mask = hull_of(blob)
        broad = LEAST_SHARE * view.seen.sum() < mask.sum() < MOST_AREA * widest_discs(mask, 1)[0][1] ** 2
        if broad and view.stands_out(blob) and filled(blob).sum() > LEAST_SOLIDITY * mask.sum():
            return _body(view, blob, mask)
    return None


def _body(view: View, bright: Mask, mask: Mask) -> Body | None:
    side = REGION_SIDE * float(np.sqrt(mask.sum()))
    region = Region(long_axis(mask)[0], np.array([0.0, -1.0]), side, side)
    core = grid_over(Region(region.centre, region.up, side / 2, side / 2), 48)
    skin = np.log(values_at(view.grey, core) + 0.01)
    detail = float(np.std((blur(skin, 1.5) - blur(skin, 4))[6:-6, 6:-6]))
    # A bright plate is such a patch too, but what lies on it is dark. A plain shape has no veins.
    if values_at(bright.astype(np.float32), core).mean() < 0.9 or detail < DETAIL[0]:
        return None
    outline, nowhere = outline_of(mask), np.empty((0, 2))
    quality = rate(view, outline, region, "hand", BOUNDS) * min(1, detail / DETAIL[1]) ** 0.5
    regions = {"veins": region.scaled(view.scale)}
    return Body(None, mask, view.scale, view.to_sample(outline), nowhere, nowhere, regions, round(quality))

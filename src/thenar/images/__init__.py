"""Turn whatever the user hands over into a sample: upright, square pixels and a resolution."""

from thenar.images.loading import MAX_SENT_MB, ImageLike, load, load_with_original, pixel_count
from thenar.images.originals import Original
from thenar.images.sample import MAX_PIXELS, MIN_SIDE, Floats, Mask, Pixels, Sample

__all__ = [
    "MAX_PIXELS",
    "MAX_SENT_MB",
    "MIN_SIDE",
    "Floats",
    "ImageLike",
    "Mask",
    "Original",
    "Pixels",
    "Sample",
    "load",
    "load_with_original",
    "pixel_count",
]

"""What a method makes of one image, for the person who is taking it. Nobody is compared."""

import base64

import cv2
import numpy as np

from thenar.errors import UnusableImage
from thenar.images import Sample
from thenar.members import selection
from thenar.methods.base import Method
from thenar.server.messages import Preview

_PICTURE_SIDE = 720


def examine(method: Method, sample: Sample, enrolling: bool) -> Preview:
    quality = code = message = None
    analysis = (selection.judge_for(method) if enrolling else method).analyse(sample)
    try:
        quality = analysis.template.quality
        if enrolling:
            selection.check_one_hand(analysis.template)
            if poor := selection.too_poor(analysis.template):
                raise poor
        if analysis.method is not method:
            method.extract(sample)  # It may refuse what the judge has passed.
    except UnusableImage as refusal:
        code, message = refusal.code, refusal.message
    return Preview(
        usable=code is None,
        quality=quality,
        error=code,
        message=message,
        width=sample.pixels.shape[1],
        height=sample.pixels.shape[0],
        outlines=[np.round(outline.astype(float), 1).tolist() for outline in analysis.outlines()],
        picture=picture(sample),
    )


def picture(sample: Sample, side: int = _PICTURE_SIDE) -> str:
    """Browsers cannot show a TIFF or a PGM, and show 12 bits inside 16 as black."""
    height, width = sample.pixels.shape[:2]
    scale = min(1, side / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    small = cv2.convertScaleAbs(
        cv2.resize(sample.pixels, size, interpolation=cv2.INTER_AREA), alpha=255 / sample.white
    )
    _, jpeg = cv2.imencode(".jpg", small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2BGR))
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"

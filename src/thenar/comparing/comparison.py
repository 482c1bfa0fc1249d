"""Compare two images, with no gallery."""

from dataclasses import dataclass

from thenar import images
from thenar.comparing import registry
from thenar.errors import UnusableImage
from thenar.methods import fitting
from thenar.methods.base import Method, uncalibrated
from thenar.methods.templates import Model, Template
from thenar.scoring import decision


@dataclass(frozen=True)
class Comparison:
    """`score` is -log10 of the chance that two different people look this alike. True if accepted.

    A method with no calibration scores on its own scale, has no threshold, and accepts nobody.
    `extrapolated` says that the threshold lies beyond what the calibration's data could show.
    """

    score: float
    accepted: bool
    threshold: float | None
    extrapolated: bool

    def __bool__(self) -> bool:
        return self.accepted


def compare(
    a: images.ImageLike,
    b: images.ImageLike,
    *,
    trait: str,
    method: "registry.MethodLike | None" = None,
    model: Model | None = None,
    far: float = decision.DEFAULT_FAR,
    dpi: float | None = None,
) -> Comparison:
    """Whether the reference `a` and the probe `b` show the same hand, foot or finger.

    `method` defaults to the one that `model` was fitted for, or else to Thenar's own.
    """
    needed = decision.threshold(far)
    matcher = registry.get_method(trait, method, model)
    if fitting.lacks_model(matcher):
        raise uncalibrated(matcher)
    reference, probe = _template(matcher, a, dpi, "First"), _template(matcher, b, dpi, "Second")
    scores = matcher.compare([reference], [probe])[0]
    if matcher.calibration is None:
        return Comparison(float(scores[0]), False, None, False)
    score = float(matcher.rated(scores)[0])
    return Comparison(score, score >= needed, needed, extrapolated(matcher, needed))


def extrapolated(method: Method, threshold: float) -> bool:
    """Whether a decision at `threshold` rests on the calibration's tail and not on its data."""
    return method.calibration is None or threshold > method.calibration.measured_up_to


def _template(method: Method, image: images.ImageLike, dpi: float | None, place: str) -> Template:
    try:
        return method.extract(images.load(image, dpi))
    except UnusableImage as refusal:
        raise refusal.about(f"{place} image") from refusal

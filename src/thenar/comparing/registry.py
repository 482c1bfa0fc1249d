"""The one list of traits and methods. A method's code is imported only when it is asked for."""

import pkgutil
from typing import TYPE_CHECKING

from thenar.errors import UsageError

if TYPE_CHECKING:
    from thenar.methods.base import Method
    from thenar.methods.templates import Model

DEFAULT = "default"
TRAITS = ("vein", "vein-crop", "hand", "palm-crop", "foot", "finger")

_VEINS = ("vein", "vein-crop")
_SCANS = ("hand", "foot")
METHODS: dict[str, tuple[str, tuple[str, ...]]] = {
    DEFAULT: ("methods.default:Default", TRAITS),
    "ridges": ("methods.default:RidgesOnly", (*_SCANS, "finger")),
    "nbis": ("published.nbis:Nbis", (*_SCANS, "finger")),
    "compcode": ("published.compcode:CompCode", ("palm-crop", "vein-crop", "hand")),
    "radon": ("published.beukes:Radon", _VEINS),
    "radon-dtw": ("published.beukes:RadonDtw", _VEINS),
    "silhouette": ("published.wild:Silhouette", _SCANS),
    "shape": ("published.wild:Shape", _SCANS),
    "lengths": ("published.wild:Lengths", _SCANS),
    "block-variance": ("published.wild:BlockVariance", (*_SCANS, "palm-crop")),
    "eigen": ("published.wild:Eigen", (*_SCANS, "palm-crop")),
    "wild-sum": ("published.wild:WildSum", _SCANS),
    "wild-search": ("published.wild:WildSearch", _SCANS),
    "wild-vote": ("published.wild:WildVote", _SCANS),
}


def get_method(trait: str, name: str | None = None, model: "Model | None" = None) -> "Method":
    """The method called `name` for `trait`, with `model` in place of anything it ships with.

    Without a name it is the one that `model` was fitted for, or else Thenar's own.
    """
    from thenar.methods import fitting

    if name is None:
        name = model.method if model else DEFAULT
    if trait not in TRAITS:
        raise UsageError("unknown_trait", f"There is no trait {trait!r}. Choose from {', '.join(TRAITS)}.")
    method = _fusion(trait, name) if ":" in name else _single(trait, name)
    return fitting.with_model(method, model) if model else method


def _fusion(trait: str, name: str) -> "Method":
    """A name such as `sum:shape+eigen`."""
    from thenar.published.fusion import Fused

    rule, _, members = name.partition(":")
    return Fused(trait, [_single(trait, member) for member in members.split("+")], rule)


def _single(trait: str, name: str) -> "Method":
    offered = [known for known, (_, traits) in METHODS.items() if trait in traits]
    if name not in offered:
        raise UsageError(
            "unknown_method", f"{trait} has no method {name!r}. Choose from {', '.join(offered)}."
        )
    method: Method = pkgutil.resolve_name(f"thenar.{METHODS[name][0]}")(trait)
    return method

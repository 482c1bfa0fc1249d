"""The one list of traits and methods. A method's code is imported only when it is asked for."""

import os
import pkgutil
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from thenar.errors import MethodFault, UsageError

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
    "nbis": ("published.wild:Nbis", (*_SCANS, "finger")),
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
_trusted: set[str] = set()
"""Each `module:Class` that the user has named in this process."""


class OwnMethod(Protocol):
    """A researcher's method. docs/own-method.md has its optional parts."""

    def extract(self, sample: Any, /) -> Any:
        """Any object as the template. Raise `UnusableImage` to refuse the sample."""


MethodLike: TypeAlias = "str | Method | OwnMethod"


def get_method(trait: str, method: "MethodLike | None" = None, model: "Model | None" = None) -> "Method":
    """The method that the user asks for, with `model` in place of anything it ships with.

    If they ask for none, it is the one that `model` was fitted for, or else Thenar's own. A name that was read
    from a file or a request must go to `get_stored`, because this imports whatever it is told to.
    """
    from thenar.methods import fitting

    if method is None:
        return get_stored(trait, model.method if model else DEFAULT, model)
    check_trait(trait)
    found = _by_name(trait, method) if isinstance(method, str) else _given(trait, method)
    return fitting.with_model(found, model) if model else found


def get_stored(trait: str, name: str, model: "Model | None") -> "Method":
    """The method that a gallery, backup or model names, unless that would run code that the user did not ask for."""
    listed = (each.strip() for each in os.environ.get("THENAR_METHODS", "").split(","))
    trusted = _trusted.union(*(_split(each)[1] for each in listed))
    for member in _split(name)[1]:
        if ":" in member and member not in trusted:
            raise MethodFault(
                "untrusted_method",
                f"The gallery or file asks for the code {member!r}, which runs only if you name it. "
                "If you trust it, list it in THENAR_METHODS.",
            )
    return get_method(trait, name, model)


def trust_method(name: str) -> None:
    """Let galleries, backups and models in this process run the `module:Class` in this name."""
    _trusted.update(_split(check_name(name))[1])


def check_trait(trait: str) -> None:
    if trait not in TRAITS:
        raise UsageError("unknown_trait", f"There is no trait {trait!r}. Choose from {', '.join(TRAITS)}.")


def check_name(method: object) -> str:
    """For whatever keeps a method beyond this process."""
    if not isinstance(method, str):
        raise UsageError("bad_method", "Here a method is a name, such as radon or module:Class.")
    return method


def _split(name: str) -> tuple[str | None, list[str]]:
    """The rule and the members of a name such as `sum:shape+mine:Mine`, or no rule and the name itself."""
    from thenar.scoring.rules import RULES

    rule, colon, members = name.partition(":")
    return (rule, members.split("+")) if colon and ("+" in members or rule in RULES) else (None, [name])


def _by_name(trait: str, name: str) -> "Method":
    trust_method(name)
    rule, members = _split(name)
    if rule is None:
        return _single(trait, name)
    from thenar.published.fusion import Fused

    return Fused(trait, [_single(trait, member) for member in members], rule)


def _single(trait: str, name: str) -> "Method":
    offered = [known for known, (_, traits) in METHODS.items() if trait in traits]
    if name in offered:
        method: Method = pkgutil.resolve_name(f"thenar.{METHODS[name][0]}")(trait)
        return method
    from thenar.comparing import plugins

    offered += sorted(plugins.installed().keys() - METHODS.keys())
    if ":" not in name and name not in offered:
        raise UsageError(
            "unknown_method",
            f"{trait} has no method {name!r}. Choose from {', '.join(offered)}, or name your own as module:Class.",
        )
    return plugins.get(trait, name)


def _given(trait: str, method: object) -> "Method":
    from thenar.comparing import own
    from thenar.methods.base import Method

    if isinstance(method, Method):
        if method.trait != trait:
            raise UsageError("wrong_trait", f"The method {method.name} is for {method.trait}, not {trait}.")
        return method
    if isinstance(method, type) or not own.has_operations(method):
        raise UsageError(
            "bad_method",
            "A method is a name, or an instance with extract(sample) and compare(reference, probe).",
        )
    return own.adopt(own.Given(method), trait, str(getattr(method, "name", type(method).__name__)))

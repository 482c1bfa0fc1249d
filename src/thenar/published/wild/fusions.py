"""Wild's fusions of his three best matchers (7.2 and 7.3)."""

from collections.abc import Callable, Sequence

from thenar.methods.base import Method
from thenar.published.fusion import Fused
from thenar.published.wild.geometry import Shape
from thenar.published.wild.nbis import Nbis
from thenar.published.wild.texture import BlockVariance, Eigen

_BEST_THREE: dict[str, tuple[Callable[[str], Method], ...]] = {
    "hand": (BlockVariance, Eigen, Nbis),
    "foot": (Shape, Eigen, Nbis),
}
_FOR_VERIFICATION = {"hand": (0.18, 0.20, 0.62), "foot": (0.05, 0.35, 0.60)}
_FOR_IDENTIFICATION = {"hand": (0.01, 0.07, 0.92), "foot": (0.15, 0.19, 0.66)}


class _BestThree(Fused):
    def __init__(
        self, trait: str, name: str, rule: str, weights: Sequence[float], fixed: bool = False
    ) -> None:
        methods = [method(trait) for method in _BEST_THREE[trait]]
        super().__init__(trait, methods, rule, weights=weights, fixed=fixed, optional=["nbis"])
        self.name = name


class WildSum(_BestThree):
    def __init__(self, trait: str) -> None:
        super().__init__(trait, "wild-sum", "weighted-sum", _FOR_VERIFICATION[trait])


class WildSearch(_BestThree):
    """Fitting aims at verification, and would undo these weights."""

    def __init__(self, trait: str) -> None:
        super().__init__(trait, "wild-search", "weighted-sum", _FOR_IDENTIFICATION[trait], fixed=True)


class WildVote(_BestThree):
    def __init__(self, trait: str) -> None:
        super().__init__(trait, "wild-vote", "vote", _FOR_VERIFICATION[trait])

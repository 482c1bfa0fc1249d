"""P. Wild, Single-sensor hand and footprint-based multimodal biometric recognition (2008)."""

from thenar.published.wild.fusions import WildSearch, WildSum, WildVote
from thenar.published.wild.geometry import Lengths, Shape, Silhouette
from thenar.published.wild.nbis import Nbis
from thenar.published.wild.texture import BlockVariance, Eigen

__all__ = [
    "BlockVariance",
    "Eigen",
    "Lengths",
    "Nbis",
    "Shape",
    "Silhouette",
    "WildSearch",
    "WildSum",
    "WildVote",
]

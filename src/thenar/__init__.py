"""Recognise people from an image of a hand or foot."""

from typing import TYPE_CHECKING

from thenar.errors import GalleryError, ThenarError, UnusableImage, UsageError
from thenar.runtime import lazy

if TYPE_CHECKING:
    from thenar.comparing.comparison import compare
    from thenar.comparing.registry import trust_method
    from thenar.evaluation import (
        evaluate,
        evaluate_matrix,
        regions,
        score_matrix,
        templates,
        write_figures,
        write_regions,
        write_report,
    )
    from thenar.gallery import Gallery
    from thenar.images import Sample
    from thenar.methods.templates import Model, Template

__all__ = [
    "Gallery",
    "GalleryError",
    "Model",
    "Sample",
    "Template",
    "ThenarError",
    "UnusableImage",
    "UsageError",
    "compare",
    "evaluate",
    "evaluate_matrix",
    "regions",
    "score_matrix",
    "templates",
    "trust_method",
    "write_figures",
    "write_regions",
    "write_report",
]

_HOMES = {
    "Gallery": "gallery",
    "Model": "methods.templates",
    "Sample": "images",
    "Template": "methods.templates",
    "compare": "comparing.comparison",
    "trust_method": "comparing.registry",
    **dict.fromkeys(("evaluate", "evaluate_matrix", "regions", "score_matrix", "templates"), "evaluation"),
    **dict.fromkeys(("write_figures", "write_regions", "write_report"), "evaluation"),
}

if not TYPE_CHECKING:
    __getattr__ = lazy.exports(__name__, _HOMES)

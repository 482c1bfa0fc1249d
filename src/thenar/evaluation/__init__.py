"""Measure methods on labelled images: protocols, metrics, reports and score files."""

from thenar.evaluation.cropping import regions, write_regions
from thenar.evaluation.files import read_bob, read_pyeer
from thenar.evaluation.matching import score_matrix, templates
from thenar.evaluation.paper import write_figures
from thenar.evaluation.report import write_report
from thenar.evaluation.results import Evaluation
from thenar.evaluation.run import evaluate, evaluate_matrix, evaluate_scores, evaluate_traits

__all__ = [
    "Evaluation",
    "evaluate",
    "evaluate_matrix",
    "evaluate_scores",
    "evaluate_traits",
    "read_bob",
    "read_pyeer",
    "regions",
    "score_matrix",
    "templates",
    "write_figures",
    "write_regions",
    "write_report",
]

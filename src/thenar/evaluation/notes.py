"""What a reader must know, beside the rates, to judge them."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np

from thenar.errors import UnusableImage
from thenar.evaluation import matching
from thenar.evaluation.intervals import MIN_PEOPLE
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import FITTING_FOLDS
from thenar.evaluation.results import Extraction, Result
from thenar.methods import fitting
from thenar.methods.base import Method

_CHANCE_EER = 0.4


def on_extraction(method: Method, extracted: Sequence[matching.Extracted], labels: Labels) -> Extraction:
    named = zip(labels.names, extracted, strict=True)
    refused = {name: item.message for name, item in named if isinstance(item, UnusableImage)}
    failed = np.array([name in refused for name in labels.names])
    noted = collections.Counter(note for template in matching.usable(extracted) for note in template.notes)
    notes = []
    if fitting.lacks_model(method):
        notes.append(
            f"Fitted here: the people form {FITTING_FOLDS} folds, and each pair is scored by a model "
            f"fitted on two folds that hold neither person, so on about {labels.people // 2} people. "
            "Models from few people differ in scale, which raises the error rates."
        )
    elif method.model is not None:
        notes.append("Uses the given model. The rates are too good if that was fitted on these people.")
    elif method.calibration is not None:
        notes.append(
            "Nothing was fitted here. The shipped settings and calibration come from Thenar's development "
            "sets, so rates on those sets are not from unseen people."
        )
    failures = labels.resampling.share(failed, labels.images)
    return Extraction(method.name, method.version, failures, refused, dict(noted.most_common()), notes)


def on_dataset(labels: Labels, copies: Sequence[list[int]] = ()) -> Iterator[str]:
    if copies:
        mixed = sum(len(set(labels.subject[group])) > 1 for group in copies)
        yield (
            f"{sum(map(len, copies))} images are byte-identical to another, and are all counted. Copies "
            f"within a subject flatter the rates. Groups that span subjects, and so are mislabelled: {mixed}."
        )
    if labels.people < MIN_PEOPLE:
        yield f"With fewer than {MIN_PEOPLE} people there are no intervals but the rule of 3."


def on_weak_results(results: Sequence[Result], question: str = "Are the labels right?") -> list[str]:
    pairwise = [result for result in results if "genuine pairs" in result.counts and not result.variant]
    weak = [result.method for result in pairwise if (result.rates["matching EER"].value or 0) > _CHANCE_EER]
    return [
        f"The rates of {method} are little better than chance. {question}" for method in dict.fromkeys(weak)
    ]

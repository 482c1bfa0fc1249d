"""Give a method a model: one from a file, what it learns, or what its scores mean."""

import copy
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from thenar.errors import UsageError, WrongModel
from thenar.methods.base import Learning, Method, SelfCalibrating, uncalibrated
from thenar.methods.templates import Arrays, Model, Template
from thenar.scoring.calibration import Calibration, check_enough_people, impostor_pairs

AnyMethod = TypeVar("AnyMethod", bound=Method)

_LEARNING_SUBJECTS = 50


def lacks_model(method: Method) -> bool:
    """Whether it cannot compare yet."""
    return method.model is None and isinstance(method, Learning)


def learnt(method: Method) -> Arrays:
    if method.model is None:
        raise uncalibrated(method)
    return method.model.arrays


def with_model(method: AnyMethod, model: Model) -> AnyMethod:
    if (model.method, model.trait, model.version) != (method.name, method.trait, method.model_version):
        raise WrongModel(
            f"The model is for {model.method} {model.version} on {model.trait}, "
            f"not {method.name} {method.model_version} on {method.trait}. Run `thenar calibrate` again."
        )
    bound = copy.copy(method)
    bound.model = model
    return bound


def with_arrays(method: AnyMethod, arrays: Arrays) -> AnyMethod:
    """A copy whose model holds these arrays."""
    return with_model(method, Model(method.name, method.trait, method.model_version, arrays))


def fitted(
    method: AnyMethod, templates: Sequence[Template], subjects: Sequence[str] | None = None
) -> AnyMethod:
    """A copy that can `compare`, having learnt from these templates."""
    return with_arrays(method, method.learn(templates, subjects) if isinstance(method, Learning) else {})


def calibrated(method: AnyMethod, templates: Sequence[Template], subjects: Sequence[str]) -> AnyMethod:
    """A copy that can also decide. Refuses a set too small to show an error rate.

    A method that learns does so from some subjects, and is measured on the others. An eigenspace spreads its
    own training images further apart than any new ones, so rates measured on those would let impostors in.
    """
    labels = np.asarray(subjects)
    check_enough_people(labels)
    if isinstance(method, SelfCalibrating):
        return with_arrays(method, method.calibrate(templates, subjects))
    names = np.unique(labels)
    teachers = min(len(names) // 2, _LEARNING_SUBJECTS) if isinstance(method, Learning) else 0
    learning = np.isin(labels, names[:teachers])
    seen, unseen = ([templates[at] for at in np.flatnonzero(part).tolist()] for part in (learning, ~learning))
    taught = fitted(method, seen, labels[learning].tolist())
    scores, tested = taught.compare(unseen, unseen), labels[~learning]
    impostors, genuine = scores[impostor_pairs(tested)], scores[np.triu(tested[:, None] == tested, 1)]
    if len(genuine) and np.median(genuine) < np.median(impostors):
        raise UsageError(
            "bad_score",
            f"{method.name} scores strangers higher than two images of one subject. Higher must be more alike, "
            "so negate a distance. Or are the labels wrong?",
        )
    calibration = Calibration.fit(impostors, len(names) - teachers)
    return with_arrays(method, {**learnt(taught), **calibration.to_arrays("calibration")})

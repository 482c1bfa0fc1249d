"""Fit a method to a site's own labelled images."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from thenar.comparing import batch, registry
from thenar.errors import UnusableImage
from thenar.inputs.datasets import Entry
from thenar.methods import fitting
from thenar.methods.templates import Model
from thenar.scoring.calibration import check_enough_people
from thenar.storage.store import logger

MAX_IMAGES = 5000
"""Fitting holds every pair's score in memory. This many show rates down to one in a million."""


def fit(entries: Sequence[Entry], trait: str, method: str, dpi: float | None, pool: Executor | None) -> Model:
    """A model that can decide. Unusable images are reported and passed over."""
    matcher = registry.get_method(trait, registry.check_name(method))
    check_enough_people(np.array([entry.subject for entry in entries]))
    if len(entries) > MAX_IMAGES:
        logger.warning("Fitting on %d of the %d images, evenly spread.", MAX_IMAGES, len(entries))
        entries = [entries[i * len(entries) // MAX_IMAGES] for i in range(MAX_IMAGES)]
    templates, labels = [], []
    made = batch.extract_all(matcher, [entry.path for entry in entries], dpi, pool)
    for entry, template in zip(entries, made, strict=True):
        if isinstance(template, UnusableImage):
            logger.warning("Passed over %s: %s", entry.path, template)
        else:
            template.to_bytes()  # One that no gallery could store is refused now.
            templates.append(template)
            labels.append(entry.subject)
    model = fitting.calibrated(matcher, templates, labels).model
    assert model is not None
    return Model.from_bytes(model.to_bytes())

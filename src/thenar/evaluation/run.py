"""Extract once, compare once, and run every protocol on those scores."""

import collections
import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path

import numpy as np

from thenar import batch, datasets, registry
from thenar.errors import UnusableImage, UsageError
from thenar.evaluation import files, matching
from thenar.evaluation import protocols as known
from thenar.evaluation.intervals import MIN_PEOPLE, Rate
from thenar.evaluation.labels import Labels
from thenar.evaluation.matrix import FITTING_FOLDS, Progress, Scorer
from thenar.evaluation.metrics import REFUSED, Outcomes, Pairs
from thenar.evaluation.protocols.base import Options, Protocol
from thenar.evaluation.protocols.verification import Verification, verification_result
from thenar.evaluation.results import Evaluation, Extraction, Result, Section
from thenar.methods.base import Method


def evaluate(
    dataset: str | os.PathLike[str] | Iterable[datasets.Entry],
    *,
    trait: str,
    methods: Sequence[matching.MethodLike] = (registry.DEFAULT,),
    protocols: Sequence[str] = (),
    pattern: str | None = None,
    references: int | None = None,
    attempts: Sequence[int] = (1, 3, 6),
    rank: int = 5,
    dpi: float | None = None,
    export: str | os.PathLike[str] | None = None,
    pool: Executor | None = None,
    progress: Progress = lambda items, total, label: items,
) -> Evaluation:
    """Measure each method under each protocol. docs/evaluation.md describes them and the options.

    A method is a name, or any object with `extract(sample)` and `compare(reference, probe)`. Without
    `protocols`, the usual ones that the data set allows are run. `export` names a folder for score files.
    """
    if isinstance(methods, str) or isinstance(protocols, str) or not isinstance(methods, Sequence):
        raise UsageError("bad_option", "Pass methods and protocols as lists, even if there is only one.")
    matchers = [matching.resolve(method, trait) for method in methods]
    if not matchers or len({_file_stem(matcher) for matcher in matchers}) < len(matchers):
        raise UsageError("bad_method", "Pass at least one method, and give each a name of its own.")
    entries = datasets.read(dataset, pattern) if isinstance(dataset, str | os.PathLike) else list(dataset)
    labels, options = Labels(entries), Options(references, attempts, rank)
    chosen = [known.named(name, labels, options) for name in dict.fromkeys(protocols)]
    chosen = chosen or known.usual(labels, options)
    _check(matchers, chosen, export)
    identical = labels.identical()
    left_out = [
        f"{method.name} has no score for each finger, so it is not in the protocol {protocol.name}."
        for protocol in chosen
        for method in matchers
        if protocol.by_finger and not _has_fingers(method)
    ]
    extractions: list[Extraction] = []
    results: list[Result] = []
    for method in matchers:
        extracting = batch.extract_all(method, [entry.path for entry in labels.entries], dpi, pool)
        extracted = list(progress(extracting, len(entries), f"Extracting for {method.name}"))
        extractions.append(_extraction(method, extracted, labels))
        results += _run(method, Scorer(method, extracted, labels, pool, progress), chosen, export)
    return Evaluation(
        labels.title,
        {"images": len(entries), "subjects": len(labels.shots), "people": labels.people},
        trait,
        [Section(p.name, p.summary, p.notes(), [r for r in results if r.protocol == p.name]) for p in chosen],
        extractions,
        [[labels.names[image] for image in group] for group in identical],
        [*_dataset_notes(labels, identical), *left_out],
        {name: entry.path for name, entry in zip(labels.names, labels.entries, strict=True)},
    )


def evaluate_scores(systems: dict[str, Pairs]) -> Evaluation:
    """Measure named sets of scores from `read_bob` or `read_pyeer`."""
    results, notes = (
        [],
        ["Score files get no intervals but the rule of 3. Failure to acquire is a share of their pairs."],
    )
    for name, pairs in systems.items():
        if pairs.genuine.all() or not pairs.genuine.any():
            kind = "impostor" if pairs.genuine.any() else "genuine"
            raise UsageError("too_little_data", f"There are no {kind} scores in {name}.")
        outcomes = Outcomes.measure(functools.partial(list, [pairs]))
        unscored = Rate.of(float((pairs.scores == REFUSED).mean()), None, len(pairs.scores))
        results.append(verification_result(name, "score-files", outcomes, unscored))
        if np.median(pairs.scores[pairs.genuine]) < np.median(pairs.scores[~pairs.genuine]):
            notes.append(f"In {name}, impostors score higher than genuine pairs. Are these distances?")
    section = Section("score-files", "Scores computed elsewhere. Higher is more alike.", [], results)
    total = sum(len(pairs.scores) for pairs in systems.values())
    return Evaluation("Score files", {"scores": total}, None, [section], notes=notes)


def _check(
    methods: Sequence[Method], protocols: Sequence[Protocol], export: str | os.PathLike[str] | None
) -> None:
    """Fail before the long work starts."""
    if any(protocol.by_finger for protocol in protocols) and not any(map(_has_fingers, methods)):
        raise UsageError(
            "no_fingers",
            "The protocol fingers needs a method that scores each finger of a hand, such as nbis.",
        )
    if export is not None:
        if not any(isinstance(protocol, Verification) and not protocol.by_finger for protocol in protocols):
            raise UsageError("bad_option", "Score files come from the protocols all-pairs and cross-visit.")
        Path(export).mkdir(parents=True, exist_ok=True)


def _has_fingers(method: Method) -> bool:
    return method.trait == "hand" and hasattr(method, "finger_scores")


def _file_stem(method: Method) -> str:
    return re.sub(r"[^\w+-]", "_", method.name).lower()


def _run(
    method: Method, scorer: Scorer, protocols: Sequence[Protocol], export: str | os.PathLike[str] | None
) -> Iterator[Result]:
    for by_finger in (False, True) if _has_fingers(method) else (False,):
        if sharing := [protocol for protocol in protocols if protocol.by_finger == by_finger]:
            wanted = [functools.partial(protocol.wanted, usable=scorer.usable) for protocol in sharing]
            with scorer.matrix(wanted, by_finger) as matrix:
                for protocol in sharing:
                    yield from protocol.run(matrix)
                    if export is not None and isinstance(protocol, Verification) and not by_finger:
                        files.export(
                            protocol.source(matrix), Path(export, f"{_file_stem(method)}.{protocol.name}")
                        )


def _extraction(method: Method, extracted: Sequence[matching.Extracted], labels: Labels) -> Extraction:
    named = zip(labels.names, extracted, strict=True)
    refused = {name: item.message for name, item in named if isinstance(item, UnusableImage)}
    failed = np.array([name in refused for name in labels.names])
    noted = collections.Counter(note for template in matching.usable(extracted) for note in template.notes)
    notes = []
    if matching.lacks_model(method):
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


def _dataset_notes(labels: Labels, identical: list[list[int]]) -> Iterator[str]:
    if identical:
        mixed = sum(len(set(labels.subject[group])) > 1 for group in identical)
        yield (
            f"{sum(map(len, identical))} images are byte-identical to another, and are all counted. Copies "
            f"within a subject flatter the rates. Groups that span subjects, and so are mislabelled: {mixed}."
        )
    if labels.people < MIN_PEOPLE:
        yield f"With fewer than {MIN_PEOPLE} people there are no intervals but the rule of 3."

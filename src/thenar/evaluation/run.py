"""Extract once, compare once, and run every protocol on those scores."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from thenar.comparing import batch, registry
from thenar.errors import UsageError
from thenar.evaluation import arguments, arrays, files, notes, showings
from thenar.evaluation import protocols as known
from thenar.evaluation.intervals import Rate
from thenar.evaluation.labels import identical
from thenar.evaluation.matrix import Matrix, Scorer
from thenar.evaluation.metrics import REFUSED, Outcomes, Pairs
from thenar.evaluation.progress import Progress, silently
from thenar.evaluation.protocols.base import DEFAULT_ATTEMPTS, DEFAULT_RANK, Options, Protocol
from thenar.evaluation.protocols.verification import Verification, verification_result
from thenar.evaluation.results import Evaluation, Extraction, Result, Section
from thenar.images import ImageLike
from thenar.inputs import datasets
from thenar.methods.base import FingerWise, Method


def evaluate(
    dataset: str | os.PathLike[str] | Iterable[datasets.Entry] | Iterable[ImageLike],
    labels: arrays.LabelsLike | None = None,
    *,
    trait: str = "",
    methods: Sequence[registry.MethodLike] = (registry.DEFAULT,),
    protocols: Sequence[str] = (),
    pattern: str | None = None,
    references: int | None = None,
    attempts: Sequence[int] = DEFAULT_ATTEMPTS,
    rank: int = DEFAULT_RANK,
    dpi: float | None = None,
    export: str | os.PathLike[str] | None = None,
    pool: Executor | None = None,
    progress: Progress = silently,
) -> Evaluation:
    """Measure each method under each protocol. docs/evaluation.md describes them and the options.

    `dataset` is a folder or an index, or images in any form with their `labels`. A method is a name, or any
    object with `extract(sample)` and `compare(reference, probe)`. Without `protocols`, the usual ones that the
    data set allows are run. `export` names a folder for score files.
    """
    arguments.check_kinds(
        trait=trait, methods=methods, pattern=pattern, dpi=dpi, pool=pool, progress=progress
    )
    matchers = [registry.get_method(trait, method) for method in methods]
    if not matchers or len({files.stem(matcher.name) for matcher in matchers}) < len(matchers):
        raise UsageError("bad_method", "Pass at least one method, and give each a name of its own.")
    ordered, sources = arguments.labelled(dataset, labels, pattern)
    chosen = known.chosen(protocols, ordered, Options(references, attempts, rank))
    _check(matchers, chosen, export)
    copies = identical(sources)
    left_out = [
        f"{method.name} has no score for each finger, so it is not in the protocol {protocol.name}."
        for protocol in chosen
        for method in matchers
        if protocol.by_finger and not _has_fingers(method)
    ]
    extractions: list[Extraction] = []
    results: list[Result] = []
    for method in matchers:
        extracting = batch.extract_all(method, sources, dpi, pool)
        extracted = list(progress(extracting, len(sources), f"Extracting for {method.name}"))
        extractions.append(notes.on_extraction(method, extracted, ordered))
        results += _run(method, Scorer(method, extracted, ordered, pool, progress), chosen, export)
    return Evaluation(
        ordered.title,
        ordered.facts,
        trait,
        _sections(chosen, results),
        extractions,
        [[ordered.names[image] for image in group] for group in copies],
        [*notes.on_dataset(ordered, copies), *left_out, *notes.on_weak_results(results)],
        dict(zip(ordered.names, sources, strict=True)),
    )


def evaluate_traits(
    datasets: Mapping[str, showings.Dataset],
    *,
    protocols: Sequence[str] = (),
    pattern: str | None = None,
    references: int | None = None,
    attempts: Sequence[int] = DEFAULT_ATTEMPTS,
    rank: int = DEFAULT_RANK,
    dpi: float | None = None,
    export: str | os.PathLike[str] | None = None,
    pool: Executor | None = None,
    progress: Progress = silently,
) -> Evaluation:
    """As `evaluate`, on a data set for each trait of the same subjects: each trait alone, then all `fused`."""
    arguments.check_kinds(pattern=pattern, dpi=dpi, pool=pool, progress=progress)
    shown, options = showings.Showings(datasets, pattern), Options(references, attempts, rank)
    methods = {trait: registry.get_method(trait) for trait in datasets}
    chosen = {trait: known.chosen(protocols, labels, options) for trait, labels in shown.labels.items()}
    ordered, shared = next(iter(shown.labels.values())), next(iter(chosen.values()))
    if any(protocol.by_finger for protocol in shared):
        raise UsageError("no_fingers", "The protocol fingers takes one trait.")
    _check([], shared, export)
    copies = [(trait, group) for trait, paths in shown.paths.items() for group in identical(paths)]
    scorers, extractions, results = dict[str, Scorer](), list[Extraction](), list[Result]()
    for trait, method in methods.items():
        extracting = batch.extract_all(method, shown.paths[trait], dpi, pool)
        extracted = list(progress(extracting, len(ordered.images), f"Extracting {trait}"))
        extractions.append(
            dataclasses.replace(notes.on_extraction(method, extracted, shown.labels[trait]), method=trait)
        )
        scorers[trait] = Scorer(method, extracted, ordered, pool, progress)
    usable = {trait: scorer.usable for trait, scorer in scorers.items()}
    chosen[showings.FUSED] = known.chosen(protocols, shown.fused_labels(usable), options)
    same_skin, any_usable = shown.same_skin(dpi, pool), np.any([*usable.values()], axis=0)
    with contextlib.ExitStack() as stack:
        matrices = {}
        for trait, scorer in scorers.items():
            wanted = [
                functools.partial(protocol.wanted, usable=mask)
                for protocol in shared
                for mask in (scorer.usable, any_usable)
            ]
            matrices[trait] = dataclasses.replace(stack.enter_context(scorer.matrix(wanted)), method=trait)
        for matrix in *matrices.values(), showings.fused(matrices, same_skin):
            for protocol in chosen[matrix.method]:
                results += _measure(protocol, matrix, export)
    return Evaluation(
        ordered.title,
        ordered.facts,
        "+".join(methods),
        _sections(shared, results),
        extractions,
        [[shown.labels[trait].names[image] for image in group] for trait, group in copies],
        [
            *shown.notes(same_skin),
            *notes.on_dataset(ordered, [group for _, group in copies]),
            *notes.on_weak_results(results),
        ],
        shown.images,
    )


def evaluate_matrix(
    scores: ArrayLike,
    labels: arrays.LabelsLike,
    probe_labels: arrays.LabelsLike | None = None,
    *,
    name: str = "scores",
    distances: bool = False,
    protocols: Sequence[str] = (),
    references: int | None = None,
    attempts: Sequence[int] = DEFAULT_ATTEMPTS,
    rank: int = DEFAULT_RANK,
) -> Evaluation:
    """Measure scores of shape (references, probes) that were computed elsewhere. NaN is a refusal.

    `labels` are those of the rows, and of the columns too unless `probe_labels` are given.
    """
    ordered, matrix = arrays.read_matrix(str(name), scores, labels, probe_labels, distances)
    chosen = known.chosen(protocols, ordered, Options(references, attempts, rank))
    for protocol in chosen:
        if protocol.by_finger or (probe_labels is not None and not protocol.keeps_to_roles):
            raise UsageError(
                "too_little_data", f"The protocol {protocol.name} needs scores that the matrix lacks."
            )
    results = [result for protocol in chosen for result in protocol.run(matrix)]
    remarks = [
        *notes.on_dataset(ordered),
        *notes.on_weak_results(results, "Are these distances, or the labels wrong?"),
    ]
    return Evaluation(ordered.title, ordered.facts, None, _sections(chosen, results), notes=remarks)


def evaluate_scores(systems: dict[str, Pairs]) -> Evaluation:
    """Measure named sets of scores from `read_bob` or `read_pyeer`."""
    if (
        not isinstance(systems, Mapping)
        or not all(isinstance(pairs, Pairs) for pairs in systems.values())
        or not systems
    ):
        raise UsageError("bad_option", "Pass a dict of names and results of read_bob or read_pyeer.")
    results = []
    remarks = [
        "Score files get no intervals but the rule of 3. Failure to acquire is a share of their pairs."
    ]
    for name, pairs in systems.items():
        if pairs.genuine.all() or not pairs.genuine.any():
            kind = "impostor" if pairs.genuine.any() else "genuine"
            raise UsageError("too_little_data", f"There are no {kind} scores in {name}.")
        outcomes = Outcomes.measure(functools.partial(list, [pairs]))
        unscored = Rate.of(float((pairs.scores == REFUSED).mean()), None, len(pairs.scores))
        results.append(verification_result(name, "score-files", outcomes, unscored))
        if np.median(pairs.scores[pairs.genuine]) < np.median(pairs.scores[~pairs.genuine]):
            remarks.append(f"In {name}, impostors score higher than genuine pairs. Are these distances?")
    section = Section("score-files", "Scores computed elsewhere. Higher is more alike.", [], results)
    total = sum(len(pairs.scores) for pairs in systems.values())
    return Evaluation("Score files", {"scores": total}, None, [section], notes=remarks)


def _sections(protocols: Sequence[Protocol], results: Sequence[Result]) -> list[Section]:
    return [
        Section(p.name, p.summary, p.notes(), [r for r in results if r.protocol == p.name]) for p in protocols
    ]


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
        if not any(map(_exports, protocols)):
            raise UsageError("bad_option", "Score files come from the protocols all-pairs and cross-visit.")
        files.make_folder(export)


def _exports(protocol: Protocol) -> TypeGuard[Verification]:
    return isinstance(protocol, Verification) and not protocol.by_finger


def _has_fingers(method: Method) -> bool:
    return method.trait == "hand" and isinstance(method, FingerWise)


def _run(
    method: Method, scorer: Scorer, protocols: Sequence[Protocol], export: str | os.PathLike[str] | None
) -> Iterator[Result]:
    for by_finger in (False, True) if _has_fingers(method) else (False,):
        if sharing := [protocol for protocol in protocols if protocol.by_finger == by_finger]:
            wanted = [functools.partial(protocol.wanted, usable=scorer.usable) for protocol in sharing]
            with scorer.matrix(wanted, by_finger) as matrix:
                for protocol in sharing:
                    yield from _measure(protocol, matrix, export)


def _measure(protocol: Protocol, matrix: Matrix, export: str | os.PathLike[str] | None) -> Iterator[Result]:
    yield from protocol.run(matrix)
    if export is not None and _exports(protocol):
        files.export(protocol.source(matrix), Path(export, f"{files.stem(matrix.method)}.{protocol.name}"))

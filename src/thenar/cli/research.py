"""`thenar score`, `thenar evaluate` and `thenar regions`."""

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thenar.cli.app import app, example
from thenar.cli.arguments import read_model
from thenar.cli.options import (
    DpiOption,
    JsonOption,
    MethodOption,
    ModelOption,
    PatternOption,
    SchedulerOption,
    TraitOption,
)
from thenar.cli.printing import counted, note, progress, report
from thenar.comparing import registry
from thenar.errors import UnusableImage, UsageError
from thenar.workers import executor

if TYPE_CHECKING:
    from thenar.evaluation import Evaluation
    from thenar.evaluation.metrics import Pairs
    from thenar.methods.base import Method

_REFUSALS_LISTED = 10


@app.command(epilog=example("thenar score enrolled/ presented/ --trait vein --out scores.csv"))
def score(
    references: Annotated[Path, typer.Argument(help="A folder of images, searched at every depth.")],
    probes: Annotated[Path, typer.Argument(help="Another such folder, or the same one.")],
    trait: TraitOption,
    out: Annotated[Path, typer.Option(help="The CSV file to write: reference, probe, score.")],
    method: MethodOption = registry.DEFAULT,
    model: ModelOption = None,
    dpi: DpiOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare every reference with every probe. Higher is more alike; an unusable image has no scores."""
    from thenar.comparing import batch
    from thenar.evaluation import files, matching
    from thenar.inputs import datasets
    from thenar.methods import fitting

    _spare_inputs(out, [model])
    matcher = registry.get_method(trait, method, read_model(model))
    found = {folder: datasets.find_images(folder) for folder in (references, probes)}
    for folder, paths in found.items():
        if not paths:
            raise UsageError("no_images", f"There are no images in {folder}.")
    images = list(dict.fromkeys(found[references] + found[probes]))
    with files.replacing(out) as file, executor(scheduler) as pool:
        extracting = progress(batch.extract_all(matcher, images, dpi, pool), len(images), "Extracting")
        extracted = dict(zip(images, extracting, strict=True))
        refused = {path: item for path, item in extracted.items() if isinstance(item, UnusableImage)}
        unusable = _noted(refused, "No scores")
        known, asked = ([extracted[path] for path in found[folder]] for folder in (references, probes))
        if fitting.lacks_model(matcher):
            note(
                f"Without --model, {matcher.name} is fitted on the references, with no labels; "
                "any weights are the published ones. The scores depend on that fit."
            )
        rows = matching.score_each(matching.fitted_without_labels(matcher, known), known, asked, pool)
        names = {folder: [p.relative_to(folder).as_posix() for p in paths] for folder, paths in found.items()}
        files.write_csv(file, names[references], names[probes], progress(rows, len(known), "Comparing"))
    pairs = len(known) * len(asked)
    if as_json:
        report({"out": out, "pairs": pairs, "refused": unusable}, "", as_json)
    else:
        note(f"Wrote {pairs:,} pairs to {out}. Unusable images: {len(refused):,} of {len(images):,}.")


@app.command(
    epilog=example(
        "thenar evaluate hands/ --trait vein --method default --method radon --report report.html",
        "thenar evaluate --trait hand hands/ --trait foot feet/",
        "thenar evaluate --genuine genuine.txt --impostor impostor.txt",
    )
)
def evaluate(
    dataset: Annotated[
        list[Path] | None, typer.Argument(help="One folder per subject, or a folder with an index.csv.")
    ] = None,
    trait: Annotated[
        list[str] | None,
        typer.Option(
            help=f"One of {', '.join(registry.TRAITS)}. To fuse several, give each with its DATASET."
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="A method, your own as `module:Class`, or a fusion such as `sum:shape+eigen`. "
            "Repeat it to compare several."
        ),
    ] = None,
    protocol: Annotated[
        list[str] | None,
        typer.Option(
            help="all-pairs, cross-visit, prepaid, pay-per-entry, k-one, k-one-ideal, k-six or fingers. "
            "May be repeated.",
            show_default="cross-visit or all-pairs, prepaid, pay-per-entry",
        ),
    ] = None,
    page: Annotated[Path | None, typer.Option("--report", help="Write a self-contained HTML file.")] = None,
    figures: Annotated[
        Path | None,
        typer.Option(help="Write curves as PDF and SVG, and tables as LaTeX and CSV, into this folder."),
    ] = None,
    pictures: Annotated[
        bool, typer.Option("--pictures", help="Put the images of the worst pairs into the report.")
    ] = False,
    pattern: PatternOption = None,
    references: Annotated[
        int | None, typer.Option(help="Enrolment images in k-six.", show_default="6, or half of the images")
    ] = None,
    attempts: Annotated[
        list[int] | None,
        typer.Option(
            help="Attempts in k-one, k-one-ideal and k-six. May be repeated.", show_default="1, 3, 6"
        ),
    ] = None,
    rank: Annotated[
        int | None, typer.Option(help="Length of the candidate list in identification.", show_default="5")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(help="Write score files for bob.measure and pyeer into this folder.")
    ] = None,
    scores: Annotated[
        list[Path] | None, typer.Option(help="Measure one of bob's score files instead.")
    ] = None,
    genuine: Annotated[list[Path] | None, typer.Option(help="Measure pyeer's files instead.")] = None,
    impostor: Annotated[list[Path] | None, typer.Option(help="One for each `--genuine`.")] = None,
    distances: Annotated[
        bool, typer.Option("--distances", help="In the score files, lower is more alike.")
    ] = False,
    model: ModelOption = None,
    dpi: DpiOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure error rates on labelled images, or from score files."""
    from thenar import evaluation
    from thenar.evaluation.files import make_folder
    from thenar.evaluation.protocols.base import DEFAULT_ATTEMPTS, DEFAULT_RANK
    from thenar.evaluation.report import render, report_file

    from_files = scores or genuine or impostor
    if from_files and (dataset or method or protocol or pattern or export or model):
        raise UsageError("usage", "Score files take no DATASET, method, protocol, pattern, model or export.")
    if (distances and not from_files) or (pictures and not page):
        raise UsageError("usage", "--distances goes with score files, and --pictures with --report.")
    _spare_inputs(page, [*(dataset or []), model, *(scores or []), *(genuine or []), *(impostor or [])])
    with contextlib.ExitStack() as stack:
        # Opened first, so that a wrong path does not show only after hours of comparing.
        file = stack.enter_context(report_file(page)) if page else None
        if figures:
            make_folder(figures)
        if from_files:
            found = evaluation.evaluate_scores(
                _score_files(scores or [], genuine or [], impostor or [], distances)
            )
        elif dataset and trait:
            found = _evaluator(dataset, trait, method, model)(
                protocols=protocol or (),
                pattern=pattern,
                references=references,
                attempts=attempts or DEFAULT_ATTEMPTS,
                rank=DEFAULT_RANK if rank is None else rank,
                dpi=dpi,
                export=export,
                pool=stack.enter_context(executor(scheduler)),
                progress=progress,
            )
        else:
            raise UsageError("usage", "Give a DATASET and its --trait, or score files. See --help.")
        if file:
            file.write(render(found, pictures))
    if figures:
        evaluation.write_figures(found, figures)
    report(found.to_dict(), str(found), as_json)


@app.command(epilog=example("thenar regions hands/ --trait hand --out palms/"))
def regions(
    dataset: Annotated[Path, typer.Argument(help="One folder per subject, or a folder with an index.csv.")],
    trait: TraitOption,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    region: Annotated[
        str | None,
        typer.Option(
            help="Of a hand also a finger such as `index`, or `index-tip`. Of a foot also `ball`.",
            show_default="palm, veins or sole",
        ),
    ] = None,
    size: Annotated[
        int | None, typer.Option(help="Pixels along the longer side.", show_default="128 for palm and veins")
    ] = None,
    colour: Annotated[bool, typer.Option("--colour", help="Write RGB, not grey.")] = False,
    pattern: PatternOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut an upright region out of every image, with its mask and landmarks, as a new data set."""
    from thenar.evaluation import write_regions

    with executor(scheduler) as pool:
        written = write_regions(
            dataset,
            out,
            trait=trait,
            region=region,
            size=size,
            colour=colour,
            pattern=pattern,
            pool=pool,
            progress=progress,
        )
    unusable = _noted(written.refused, "No region")
    text = f"Wrote {counted(len(written.crops), 'region')} to {out}. Unusable images: {len(unusable):,}"
    text += f", listed in {out / 'refused.csv'}. Rates on the crops leave them out." if unusable else "."
    report({"out": out, "regions": len(written.crops), "refused": unusable}, text, as_json)


def _noted(refused: dict[Path, UnusableImage], lack: str) -> list[dict[str, object]]:
    """Tells of the first few, and returns all for `--json`."""
    for path in list(refused)[:_REFUSALS_LISTED]:
        note(f"{lack} for {path}: {refused[path].message}")
    return [{"path": path, "error": error.code, "message": error.message} for path, error in refused.items()]


def _evaluator(
    folders: list[Path], traits: list[str], names: list[str] | None, model: Path | None
) -> "Callable[..., Evaluation]":
    from thenar import evaluation

    if not len(folders) == len(traits) == len(set(traits)):
        raise UsageError("usage", "Give each DATASET a --trait of its own.")
    if len(traits) == 1:
        methods = _methods(traits[0], names or [registry.DEFAULT], model)
        return functools.partial(evaluation.evaluate, folders[0], trait=traits[0], methods=methods)
    if model or set(names or []) - {registry.DEFAULT}:
        raise UsageError(
            "usage", "Several traits are fused with the default method and its shipped calibration."
        )
    return functools.partial(evaluation.evaluate_traits, dict(zip(traits, folders, strict=True)))


def _spare_inputs(out: Path | None, inputs: list[Path | None]) -> None:
    from thenar.inputs.datasets import may_be_data

    if out and out.is_file():
        is_input = any(path and path.exists() and path.samefile(out) for path in inputs)
        if is_input or may_be_data(out):
            raise UsageError(
                "file_exists", f"The result would overwrite the data in {out}. Name another file."
            )


def _methods(trait: str, names: list[str], model_file: Path | None) -> "list[Method]":
    """The model goes to the method that it was fitted for."""
    from thenar.methods import fitting

    model = read_model(model_file)
    methods = [registry.get_method(trait, name) for name in dict.fromkeys(names)]
    if model:
        place = next((n for n, method in enumerate(methods) if method.name == model.method), 0)
        methods[place] = fitting.with_model(methods[place], model)
    return methods


def _score_files(
    bob: list[Path], genuine: list[Path], impostor: list[Path], distances: bool
) -> "dict[str, Pairs]":
    from thenar.evaluation import read_bob, read_pyeer

    if len(genuine) != len(impostor):
        raise UsageError("usage", "Give one --impostor file for each --genuine file.")
    systems = {str(path): read_bob(path, distances) for path in bob}
    for own, others in zip(genuine, impostor, strict=True):
        systems[f"{own}, {others}"] = read_pyeer(own, others, distances)
    return systems

"""Commands that fit a method, and choose the one that a gallery decides with."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thenar.cli.app import UPKEEP, app, example
from thenar.cli.arguments import check_destination, open_gallery, read_model
from thenar.cli.options import (
    DpiOption,
    GalleryOption,
    GalleryTraitOption,
    JsonOption,
    MethodOption,
    ModelOption,
    PatternOption,
    SchedulerOption,
    TraitOption,
)
from thenar.cli.printing import counted, report
from thenar.comparing.registry import DEFAULT, get_method
from thenar.errors import UsageError
from thenar.workers import executor

if TYPE_CHECKING:
    from thenar.members.self_check import SelfCheck
    from thenar.methods.base import Method


_IN_USE = "The gallery uses"


@app.command(
    epilog=example(
        "thenar calibrate site-images --trait vein",
        "thenar calibrate scans --trait hand --method eigen --out eigen.model",
    ),
    rich_help_panel=UPKEEP,
)
def calibrate(
    dataset: Annotated[
        Path, typer.Argument(metavar="DATASET", help="One folder per subject, or an index.csv.")
    ],
    trait: TraitOption,
    method: MethodOption = DEFAULT,
    out: Annotated[
        Path | None, typer.Option(help="Write the model here, and leave the gallery alone.")
    ] = None,
    pattern: PatternOption = None,
    dpi: DpiOption = None,
    scheduler: SchedulerOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a method to labelled images, for the gallery to decide with or into a file."""
    from thenar.inputs import datasets
    from thenar.members import calibrating

    if out:
        check_destination(out)
    if out and out.is_file() and out.stat().st_size:
        try:
            read_model(out)
        except UsageError as error:
            raise UsageError(
                "file_exists", f"{out} exists and is not a model. Choose another name."
            ) from error
    with executor(scheduler) as pool:
        model = calibrating.fit(datasets.read(dataset, pattern), trait, method, dpi, pool)
        if out:
            out.write_bytes(model.to_bytes())
            _describe(get_method(trait, method, model), f"Wrote {out}:", None, as_json)
        else:
            with open_gallery(location, create=True, pool=pool) as gallery:
                gallery.use_method(method, trait=trait, model=model)
                _describe(gallery.method(trait), _IN_USE, gallery.self_check(trait), as_json)


@app.command(
    "method",
    epilog=example("thenar method radon --model radon.model", "thenar method default"),
    rich_help_panel=UPKEEP,
)
def switch_method(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Leave out to see the current one.")
    ] = None,
    trait: GalleryTraitOption = None,
    model: ModelOption = None,
    scheduler: SchedulerOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or switch the gallery's method. Nobody has to enrol again."""
    fitted = read_model(model)
    with executor(scheduler) as pool, open_gallery(location, pool=pool) as gallery:
        if fitted:
            trait = trait or fitted.trait
            gallery.use_method(name or get_method(trait, model=fitted).name, trait=trait, model=fitted)
        elif name:
            gallery.use_method(name, trait=trait)
        used = gallery.method(trait)
        _describe(used, _IN_USE, gallery.self_check(used.trait), as_json)


def _describe(method: "Method", lead: str, check: "SelfCheck | None", as_json: bool) -> None:
    assert method.calibration is not None
    lowest = 10**-method.calibration.measured_up_to
    facts = {"method": method.name, "trait": method.trait, "lowest_measured_far": lowest}
    text = (
        f"{lead} the method {method.name} for {method.trait}. False accept rates are measured "
        f"down to {lowest:.2g}, and extrapolated below."
    )
    if check:
        facts |= {"checked_pairs": check.pairs, "threshold_factor": check.factor}
        text += f"\nIt has checked {counted(check.pairs, 'pair')} of its own subjects"
        text += (
            f". They look too alike, so it has raised its thresholds {check.factor:g} times. "
            "`thenar calibrate` fits the scores to your sensor."
            if check.factor > 1
            else ", and found no reason to raise its thresholds."
        )
    report(facts, text, as_json)

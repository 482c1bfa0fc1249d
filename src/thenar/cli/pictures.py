"""The commands that draw: `thenar inspect` and `thenar demo`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from thenar.cli.app import app, example
from thenar.cli.arguments import check_destination, read_images, read_model
from thenar.cli.options import DpiOption, JsonOption, ModelOption, ModelsMethodOption, TraitOption
from thenar.cli.printing import note, progress, report, table
from thenar.comparing.registry import get_method
from thenar.errors import UsageError

_PANEL = "See it work"
_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")

OutOption = Annotated[
    Path, typer.Option("--out", dir_okay=False, help=f"The picture to write: {', '.join(_SUFFIXES)}.")
]


@app.command(
    epilog=example("thenar inspect first.png today.png --trait hand --out why.png"), rich_help_panel=_PANEL
)
def inspect(
    image: Annotated[str, typer.Argument(help="An image, or - for standard input.")],
    trait: TraitOption,
    out: OutOption,
    other: Annotated[str | None, typer.Argument(help="A second image, to compare with the first.")] = None,
    method: ModelsMethodOption = None,
    model: ModelOption = None,
    dpi: DpiOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw what was seen in an image, or how two were matched. Shows how far a refused image got."""
    check_destination(out, _SUFFIXES)
    names = [image] if other is None else [image, other]
    if out.exists() and any(name != "-" and out.samefile(name) for name in names):
        raise UsageError("usage", f"The picture would overwrite the image {out}. Give --out another name.")

    from thenar.comparing import inspection, pages

    matcher = get_method(trait, method, read_model(model))
    seen = inspection.inspect(matcher, read_images(names), dpi)
    pages.save(seen.bands, out)
    if seen.refusal:
        note(f"Saved {out}, which shows how far it got.")
        raise seen.refusal
    facts = {"picture": out, "quality": seen.qualities, "score": seen.score, "shares": seen.shares}
    report(facts, "\n".join([*(band.title for band in seen.bands), f"Saved {out}."]), as_json)


@app.command(epilog=example("thenar demo --out demo.png"), rich_help_panel=_PANEL)
def demo(out: OutOption = Path("thenar-demo.png"), as_json: JsonOption = False) -> None:
    """Enrol a few generated people in a temporary gallery, then verify and identify them."""
    check_destination(out, _SUFFIXES)
    note("Generating people and enrolling them.")

    from thenar.comparing import pages
    from thenar.demo import SCENES, demonstrate

    shown = [demonstrate(scene) for scene in progress(SCENES, len(SCENES), "Matching")]
    pages.save([band for band, _ in shown], out)
    trials = [trial for _, trials in shown for trial in trials]
    rows = [(t.trait, t.question, f"{t.score:.1f}", f"{t.threshold:.1f}", t.answer) for t in trials]
    text = (
        f"{table(('trait', 'at the door', 'score', 'needs', 'answer'), rows)}\n\n"
        "A score of 4 means that 1 stranger in 10,000 looks this alike. Generated images are easier than\n"
        f"real ones, so these scores say nothing of accuracy. Saved {out}."
    )
    report({"picture": out, "trials": [dataclasses.asdict(trial) for trial in trials]}, text, as_json)

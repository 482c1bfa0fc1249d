"""compare, verify and identify: the commands whose exit status is a decision."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from thenar.cli.app import (
    DoorTraitOption,
    DpiOption,
    FarOption,
    GalleryMethodOption,
    GalleryOption,
    JsonOption,
    ModelOption,
    ModelsMethodOption,
    Status,
    TraitOption,
    app,
    example,
    expect_method,
    open_gallery,
    read_images,
    read_model,
    report,
    table,
)
from thenar.scoring.decision import DEFAULT_FAR

if TYPE_CHECKING:
    from thenar.comparing.comparison import Comparison
    from thenar.gallery import Decision

_PANEL = "Recognise"
_IMAGE_HELP = "An image file, or - for standard input."
_REASONS = {
    "no_match": "no match",
    "expired": "the last valid day has passed",
    "locked": "locked",
    "suspended": "suspended",
    "not_yet_valid": "the first valid day has not come",
    "wrong_group": "in none of the door's groups",
    "outside_hours": "outside the door's hours",
}
DoorOption = Annotated[str | None, typer.Option("--door", help="Apply this door's groups, hours and trait.")]


@app.command(epilog=example("thenar compare first.png today.png --trait vein"), rich_help_panel=_PANEL)
def compare(
    a: Annotated[str, typer.Argument(metavar="A", help=_IMAGE_HELP)],
    b: Annotated[str, typer.Argument(metavar="B", help=_IMAGE_HELP)],
    trait: TraitOption,
    method: ModelsMethodOption = None,
    model: ModelOption = None,
    far: FarOption = DEFAULT_FAR,
    dpi: DpiOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether two images show the same hand, foot or finger."""
    from thenar.comparing import comparison

    reference, probe = read_images([a, b])
    result = comparison.compare(
        reference, probe, trait=trait, method=method, model=read_model(model), far=far, dpi=dpi
    )
    if result.threshold is None:
        text = (
            f"Score {result.score:.6g}. The method accepts nobody without a --model from `thenar calibrate`."
        )
    else:
        text = f"{'Accepted' if result else 'Rejected'}. {_evidence(result.score, result)}"
    _conclude(result, (), text, as_json)


@app.command(epilog=example("thenar verify member-17 today.png --far 0.001"), rich_help_panel=_PANEL)
def verify(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who the person says they are.")],
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help=f"{_IMAGE_HELP} Each is an attempt.")
    ],
    trait: DoorTraitOption = None,
    far: FarOption = DEFAULT_FAR,
    dpi: DpiOption = None,
    door: DoorOption = None,
    method: GalleryMethodOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check that a person is who they say they are."""
    with open_gallery(location) as gallery:
        expect_method(gallery, gallery.doors.trait(door, trait), method)
        result = gallery.verify(name, read_images(images), trait=trait, far=far, dpi=dpi, door=door)
    _conclude(
        result,
        ("subject", "reason", "card"),
        f"{_verdict(result)} {_evidence(result.score, result)}",
        as_json,
    )


@app.command(epilog=example("thenar capture --scanner | thenar identify -"), rich_help_panel=_PANEL)
def identify(
    image: Annotated[str, typer.Argument(metavar="IMAGE", help=_IMAGE_HELP)],
    trait: DoorTraitOption = None,
    far: FarOption = DEFAULT_FAR,
    top: Annotated[int, typer.Option(help="How many candidates to list.")] = 5,
    dpi: DpiOption = None,
    door: DoorOption = None,
    method: GalleryMethodOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find out who an image shows, if anyone."""
    with open_gallery(location) as gallery:
        expect_method(gallery, gallery.doors.trait(door, trait), method)
        result = gallery.identify(read_images([image])[0], trait=trait, far=far, top=top, dpi=dpi, door=door)
    text = _verdict(result)
    if result.candidates:
        listed = table(["candidate", "score"], [(c.subject, f"{c.score:.2f}") for c in result.candidates])
        text += f" {_evidence(result.candidates[0].score, result)}\n\n{listed}"
    _conclude(result, ("subject", "reason", "card", "candidates"), text, as_json)


def _verdict(result: "Decision") -> str:
    return (
        f"Rejected: {_REASONS[result.detail or result.reason]}."
        if result.reason
        else f"Accepted: {result.subject}."
    )


def _evidence(score: float, result: "Comparison | Decision") -> str:
    return f"Score {score:.2f}, threshold {result.threshold:.2f}{' (extrapolated)' * result.extrapolated}."


def _conclude(result: "Comparison | Decision", more: tuple[str, ...], text: str, as_json: bool) -> None:
    facts = asdict(result)
    report(
        {key: facts[key] for key in ("accepted", "score", "threshold", "extrapolated", *more)}, text, as_json
    )
    if not result.accepted:
        raise typer.Exit(Status.REJECTED)

"""compare, verify and identify: the commands whose exit status is a decision."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from thenar.access.callers import KEYHOLDER
from thenar.cli.app import RECOGNISE, Status, app, example
from thenar.cli.arguments import expect_method, open_gallery, read_images, read_model
from thenar.cli.options import (
    DpiOption,
    FarOption,
    GalleryMethodOption,
    GalleryOption,
    JsonOption,
    ModelOption,
    ModelsMethodOption,
    TraitOption,
)
from thenar.cli.printing import report, table
from thenar.comparing.registry import TRAITS
from thenar.scoring.decision import DEFAULT_CANDIDATES, DEFAULT_FAR

if TYPE_CHECKING:
    from thenar.access.requests import Request
    from thenar.comparing.comparison import Comparison
    from thenar.gallery import Decision


_IMAGE_HELP = "An image file, or - for standard input."
_REASONS = {
    "no_match": "no match",
    "expired": "the last valid day has passed",
    "locked": "locked",
    "suspended": "suspended",
    "not_yet_valid": "the first valid day has not come",
    "wrong_group": "in none of the door's groups",
    "outside_hours": "outside the door's hours",
    "traits_disagree": "the images show two different subjects",
}
TraitsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--trait",
        help=f"What the images show: {', '.join(TRAITS)}. To fuse several traits, give one for each image.",
        show_default="the one that the gallery has held longest",
    ),
]
DoorOption = Annotated[str | None, typer.Option("--door", help="Apply this door's groups, hours and trait.")]


@app.command(epilog=example("thenar compare first.png today.png --trait vein"), rich_help_panel=RECOGNISE)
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
    conclude_comparison(result, as_json)


def conclude_comparison(result: "Comparison", as_json: bool) -> None:
    if result.threshold is None:
        text = (
            f"Score {result.score:.6g}. The method accepts nobody without a --model from `thenar calibrate`."
        )
    else:
        text = f"{'Accepted' if result else 'Rejected'}. {_evidence(result)}"
    _conclude(result, (), text, as_json)


@app.command(
    epilog=example(
        "thenar verify member-17 today.png --far 0.001",
        "thenar verify member-17 --trait hand hand.png --trait foot foot.png",
    ),
    rich_help_panel=RECOGNISE,
)
def verify(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who the person says they are.")],
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help=f"{_IMAGE_HELP} Each is an attempt.")
    ],
    traits: TraitsOption = None,
    far: FarOption = DEFAULT_FAR,
    dpi: DpiOption = None,
    door: DoorOption = None,
    method: GalleryMethodOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check that a person is who they say they are."""
    from thenar.access.requests import Request

    request = Request(KEYHOLDER.at(door), read_images(images), name, traits, far, dpi)
    _decide(request, method, location, as_json)


@app.command(epilog=example("thenar capture --scanner | thenar identify -"), rich_help_panel=RECOGNISE)
def identify(
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help=f"{_IMAGE_HELP} Give one for each trait.")
    ],
    traits: TraitsOption = None,
    far: FarOption = DEFAULT_FAR,
    top: Annotated[int, typer.Option(help="How many candidates to list.")] = DEFAULT_CANDIDATES,
    dpi: DpiOption = None,
    door: DoorOption = None,
    method: GalleryMethodOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find out who an image shows, if anyone."""
    from thenar.access.requests import Request

    request = Request(KEYHOLDER.at(door), read_images(images), None, traits, far, dpi, top)
    _decide(request, method, location, as_json)


def _decide(request: "Request", method: str | None, location: str | None, as_json: bool) -> None:
    with open_gallery(location) as gallery:
        for trait in {trait for trait, _ in request.labelled}:
            expect_method(gallery, gallery.doors.trait(request.caller.door, trait), method)
        result = gallery.decide(request)
    text, more = _verdict(result), ["subject", "reason", "card"]
    if request.claim or result.candidates:
        text += f" {_evidence(result)}"
    if request.several:
        more += ["scores", "refused", "detail"]
        text += "".join(f"\n{trait}: {score:.2f} alone." for trait, score in result.scores.items())
        text += "".join(f"\n{each.trait}: left out. {each.message}" for each in result.refused)
    if not request.claim:
        more.append("candidates")
    if result.candidates:
        rows = [(candidate.subject, f"{candidate.score:.2f}") for candidate in result.candidates]
        text += f"\n\n{table(['candidate', 'score'], rows)}"
    _conclude(result, more, text, as_json)


def _verdict(result: "Decision") -> str:
    return (
        f"Rejected: {_REASONS[result.detail or result.reason]}."
        if result.reason
        else f"Accepted: {result.subject}."
    )


def _evidence(result: "Comparison | Decision") -> str:
    return f"Score {result.score:.2f}, threshold {result.threshold:.2f}{' (extrapolated)' * result.extrapolated}."


def _conclude(result: "Comparison | Decision", more: Sequence[str], text: str, as_json: bool) -> None:
    facts = asdict(result)
    report(
        {key: facts[key] for key in ("accepted", "score", "threshold", "extrapolated", *more)}, text, as_json
    )
    if not result.accepted:
        raise typer.Exit(Status.REJECTED)

"""`thenar minutiae`: exchange fingerprints with other software as .xyt and ISO/IEC 19794-2 files."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thenar.cli.app import Status, app, example
from thenar.cli.arguments import read_images
from thenar.cli.options import DpiOption, FarOption, JsonOption
from thenar.cli.printing import note, report
from thenar.comparing.registry import get_method
from thenar.errors import ThenarError, UnusableImage, UsageError
from thenar.scoring.decision import DEFAULT_FAR

if TYPE_CHECKING:
    from thenar.cues.ridges.formats import Record

_ISO_SUFFIXES = (".iso", ".ist", ".fmr")
_SUFFIXES = (".xyt", *_ISO_SUFFIXES)
_MAX_BYTES = 1 << 20

commands = typer.Typer(help="Export and compare fingerprint minutiae as .xyt or ISO/IEC 19794-2:2005.")
app.add_typer(commands, name="minutiae")


@commands.command(epilog=example("thenar minutiae export thumb.png --out thumb.iso"))
def export(
    image: Annotated[str, typer.Argument(help="A fingerprint image, or - for standard input.")],
    out: Annotated[Path, typer.Option("--out", dir_okay=False, help=f"Ends in {', '.join(_SUFFIXES)}.")],
    for_nbis_py: Annotated[
        bool, typer.Option("--for-nbis-py", help="Write nbis-py's own variant of the ISO record.")
    ] = False,
    dpi: DpiOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the minutiae of one fingerprint to a file. The file is not encrypted."""
    allowed = _ISO_SUFFIXES if for_nbis_py else _SUFFIXES
    if out.suffix.lower() not in allowed:
        raise UsageError("usage", f"The name after --out must end in one of {', '.join(allowed)}.")

    from thenar.cues.ridges import exchange, formats

    record = _from_image(read_images([image])[0], dpi)
    if out.suffix.lower() in _ISO_SUFFIXES:
        data = formats.write_iso(record, for_nbis_py=for_nbis_py)
    else:
        if record.dpi != formats.USUAL_DPI:
            note(f"Positions are scaled from {record.dpi:.0f} dpi to the 500 that readers of .xyt assume.")
        record = exchange.at_usual_dpi(record)
        data = formats.write_xyt(record)
    out.touch(0o600)
    out.write_bytes(data)
    facts = {"file": out, "minutiae": len(record.minutiae), "quality": record.quality, "dpi": record.dpi}
    report(facts, f"Saved {len(record.minutiae)} minutiae to {out}.", as_json)


@commands.command(epilog=example("thenar minutiae compare enrolled.iso today.png"))
def compare(
    a: Annotated[str, typer.Argument(help="A minutiae file or a fingerprint image.")],
    b: Annotated[str, typer.Argument(help="Another. One image may be - for standard input.")],
    far: FarOption = DEFAULT_FAR,
    dpi: DpiOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether two minutiae files or images show the same finger, in any of a record's views."""
    from thenar.comparing import comparison
    from thenar.cues import ridges
    from thenar.cues.ridges import exchange
    from thenar.scoring import decision

    sources = read_images([a, b])
    if not any(map(_is_minutiae_file, sources)):
        result = comparison.compare(*sources, trait="finger", far=far, dpi=dpi)
    else:
        method, codes = get_method("finger"), []
        for name, source in zip((a, b), sources, strict=True):
            with _named(name):
                views = _from_file(name, dpi) if _is_minutiae_file(source) else [_from_image(source, dpi)]
                codes.append(exchange.from_views(views, ridges.FINGER))
        assert method.calibration is not None
        scores = method.calibration.score(ridges.compare(codes[0], codes[1], ridges.FINGER))
        score, needed = float(scores.max()), decision.threshold(far, scores.size)
        result = comparison.Comparison(
            score, score >= needed, needed, comparison.extrapolated(method, needed)
        )
    evidence = f"Score {result.score:.2f}, threshold {result.threshold:.2f}"
    text = f"{'Accepted' if result else 'Rejected'}. {evidence}{' (extrapolated)' * result.extrapolated}."
    report(dataclasses.asdict(result), text, as_json)
    if not result:
        raise typer.Exit(Status.REJECTED)


def _is_minutiae_file(source: str | bytes) -> bool:
    return isinstance(source, str) and Path(source).suffix.lower() in _SUFFIXES


def _from_file(name: str, dpi: float | None) -> list["Record"]:
    from thenar.cues.ridges import formats

    if dpi is not None and not 100 <= dpi <= 5000:
        raise UsageError("bad_dpi", f"Minutiae have a resolution between 100 and 5,000 dpi, not {dpi}.")
    with Path(name).open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise UsageError("bad_minutiae", "The file is over 1 MB, far too large for minutiae.")
    views = formats.read_iso(data) if name.lower().endswith(_ISO_SUFFIXES) else [formats.read_xyt(data)]
    return [dataclasses.replace(view, dpi=dpi or view.dpi) for view in views]


def _from_image(source: str | bytes, dpi: float | None) -> "Record":
    from thenar import images
    from thenar.cues import ridges
    from thenar.cues.ridges import exchange

    sample = images.load(source, dpi)
    code = ridges.encode(sample.grey(), None, ridges.FINGER)
    if code is None:
        raise UnusableImage("no_ridges", "The image shows no fingerprint ridges. Capture at 300 dpi or more.")
    return exchange.to_record(code, sample.pixels.shape, sample.dpi)


@contextlib.contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except ThenarError as error:
        raise error.about(name) from error

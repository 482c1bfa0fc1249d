"""`thenar minutiae`: exchange fingerprints with other software as .xyt and ISO/IEC 19794-2 files."""

from pathlib import Path
from typing import Annotated

import typer

from thenar.cli.app import app, example
from thenar.cli.arguments import check_destination, read_images
from thenar.cli.decisions import conclude_comparison
from thenar.cli.options import DpiOption, FarOption, JsonOption
from thenar.cli.printing import note, report
from thenar.scoring.decision import DEFAULT_FAR

commands = typer.Typer(help="Export and compare fingerprint minutiae as .xyt or ISO/IEC 19794-2:2005.")
app.add_typer(commands, name="minutiae")


@commands.command(epilog=example("thenar minutiae export thumb.png --out thumb.iso"))
def export(
    image: Annotated[str, typer.Argument(help="A fingerprint image, or - for standard input.")],
    out: Annotated[Path, typer.Option("--out", dir_okay=False, help="Ends in .xyt, .iso, .ist or .fmr.")],
    for_nbis_py: Annotated[
        bool, typer.Option("--for-nbis-py", help="Write nbis-py's own variant of the ISO record.")
    ] = False,
    dpi: DpiOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the minutiae of one fingerprint to a file. The file is not encrypted."""
    from thenar.comparing import minutiae
    from thenar.cues.ridges import exchange, formats

    check_destination(out, minutiae.ISO_SUFFIXES if for_nbis_py else minutiae.SUFFIXES)
    record = minutiae.from_image(read_images([image])[0], dpi)
    if out.suffix.lower() in minutiae.ISO_SUFFIXES:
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
    from thenar.comparing import minutiae

    conclude_comparison(minutiae.compare(*read_images([a, b]), far=far, dpi=dpi), as_json)

"""`thenar capture`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from thenar.cli.app import RECOGNISE, app, example
from thenar.cli.arguments import check_destination
from thenar.cli.options import JsonOption
from thenar.cli.printing import note, report
from thenar.errors import UsageError

# These lose nothing and keep the resolution tag.
_FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF"}


@app.command(
    epilog=example(
        "thenar capture --scanner | thenar identify -", "thenar capture --camera 1 --mirrored --out hand.png"
    ),
    rich_help_panel=RECOGNISE,
)
def capture(
    device: Annotated[
        str | None,
        typer.Argument(
            help="A name from `scanimage -L`, or a camera's number, device file or video file.",
            show_default="the first",
        ),
    ] = None,
    scanner: Annotated[bool, typer.Option("--scanner", help="Scan the whole glass in grey.")] = False,
    camera: Annotated[bool, typer.Option("--camera", help="Keep the best frame of a short burst.")] = False,
    trait: Annotated[str, typer.Option(help="What is on the glass, which sets the resolution.")] = "hand",
    dpi: Annotated[float | None, typer.Option(help="Scan at this resolution, or the next above.")] = None,
    mirrored: Annotated[bool, typer.Option("--mirrored", help="The camera mirrors: undo that.")] = False,
    out: Annotated[
        Path, typer.Option(help="A PNG or TIFF file.", show_default="PNG on standard output", dir_okay=False)
    ] = Path("-"),
    as_json: JsonOption = False,
) -> None:
    """Take an image from a scanner or a camera."""
    piped = out == Path("-")
    if scanner == camera:
        raise UsageError("usage", "Give either --scanner or --camera.")
    if (scanner and mirrored) or (camera and dpi is not None):
        raise UsageError("usage", "--mirrored is for cameras, and --dpi is for scanners.")
    if piped and (as_json or sys.stdout.isatty()):
        raise UsageError("usage", "Name a file with --out, or pipe the image (without --json) to a command.")
    if not piped:
        check_destination(out, _FORMATS)

    from PIL import Image

    from thenar.inputs.camera import photograph
    from thenar.inputs.scanner import scan

    if scanner:
        sample = scan(trait, device, dpi)
    else:
        device = device or "0"
        sample = photograph(int(device) if device.isdecimal() else Path(device), mirrored=mirrored)
    file = io.BytesIO()
    tag = {"dpi": (sample.dpi, sample.dpi)} if sample.dpi else {}
    Image.fromarray(sample.pixels).save(
        file, _FORMATS.get(out.suffix.lower(), "PNG"), compress_level=1, **tag
    )

    height, width = sample.pixels.shape[:2]
    size = f"{width} x {height} pixels" + (f" at {sample.dpi:g} dpi" if sample.dpi else "")
    if piped:
        sys.stdout.buffer.write(file.getvalue())
        note(f"Captured {size}.")
    else:
        out.write_bytes(file.getvalue())
        facts = {"file": out, "width": width, "height": height, "dpi": sample.dpi}
        report(facts, f"Saved {size} as {out}.", as_json)

"""The Typer application, which every command joins."""

import enum
from typing import Annotated

import typer

# The groups of commands in --help.
RECOGNISE, SUBJECTS, UPKEEP = "Recognise", "Manage subjects", "Look after a gallery"

app = typer.Typer(
    help="Recognise people from an image of a hand or foot.",
    epilog="Exit status: 0 done or accepted, 1 rejected, 2 any failure, 3 unusable image.",
    add_completion=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print("thenar", metadata.version("thenar"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the release.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Options that come before any command."""


class Status(enum.IntEnum):
    DONE = 0
    REJECTED = 1
    FAILED = 2
    UNUSABLE = 3


def example(*commands: str) -> str:
    """The `epilog` of a command."""
    return "Example:\n\n" + "\n\n".join(f"`{command}`" for command in commands)

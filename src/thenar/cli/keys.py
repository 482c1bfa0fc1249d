"""`thenar keys`."""

import dataclasses
from typing import Annotated

import typer

from thenar.cli.app import app, example
from thenar.cli.arguments import open_or_make, open_records
from thenar.cli.options import GalleryOption, JsonOption
from thenar.cli.printing import note, report, table

keys = typer.Typer(help="Make, list and revoke the keys of the service.")
app.add_typer(keys, name="keys")


@keys.command(epilog=example("thenar keys create --role terminal --door front"))
def create(
    role: Annotated[
        str,
        typer.Option(
            help="terminal (verify, identify), operator (also members, log), admin or monitor (metrics)."
        ),
    ],
    name: Annotated[
        str | None, typer.Option(help="What the log calls it.", show_default="its door or role")
    ] = None,
    door: Annotated[str | None, typer.Option(help="The door whose rules apply to this terminal.")] = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a key and print it. Only its hash is kept."""
    # A new gallery has no doors, so with one a wrong path is surely a mistake.
    opened = (
        open_or_make(location, lambda empty: empty.keys.create(role, name))
        if door is None
        else open_records(location)
    )
    with opened as gallery:
        key, secret = gallery.keys.create(role, name, door=door)
    note(f"Made the {key.role} key {key.id}. It is shown only this once.")
    report({"key": secret, "id": key.id, "name": key.name, "role": key.role}, secret, as_json)


@keys.command("list", epilog=example("thenar keys list"))
def list_keys(location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """Show every key, without its secret."""
    with open_records(location) as gallery:
        found = gallery.keys.list()
    rows = [
        (k.id, k.name, k.role, k.door, f"{k.created:%Y-%m-%d}", "revoked" if k.revoked else "valid")
        for k in found
    ]
    facts = [dataclasses.asdict(key) for key in found]
    report({"keys": facts}, table(("id", "name", "role", "door", "created", "state"), rows), as_json)


@keys.command(epilog=example("thenar keys revoke 3f9a1c27b04e"))
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="From `thenar keys list`.")],
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Refuse a key from the next request on, at every server."""
    with open_records(location) as gallery:
        gallery.keys.revoke(key_id)
    report({"revoked": key_id}, f"Revoked the key {key_id}.", as_json)

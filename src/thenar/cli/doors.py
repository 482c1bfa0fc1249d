"""`thenar doors`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from thenar.cli.app import app, example
from thenar.cli.arguments import open_or_make, open_records
from thenar.cli.options import GalleryOption, JsonOption
from thenar.cli.printing import counted, note, report, table
from thenar.errors import UsageError

if TYPE_CHECKING:
    from thenar.access.doors import Door, Settings
    from thenar.gallery import Records

doors = typer.Typer(help="Say who may pass each door, and when.")
app.add_typer(doors, name="doors")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The door.")]
Groups = Annotated[
    list[str] | None, typer.Option("--group", help="A group that may pass. Repeat it for more.")
]
Hours = Annotated[
    list[str] | None, typer.Option("--hours", help="Such as 'Mon-Fri 06:00-22:00'. Repeat it for more.")
]
Trait = Annotated[str | None, typer.Option("--trait", help="What the door's sensor shows.")]


@doors.command(epilog=example("thenar doors add pool --group swimmers --hours 'Mon-Fri 06:00-22:00'"))
def add(
    name: Name,
    groups: Groups = None,
    hours: Hours = None,
    trait: Trait = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a door. Without groups it admits every subject, and without hours at any time."""
    settings: Settings = {"groups": groups or (), "hours": hours or (), "trait": trait}
    with open_or_make(location, lambda empty: empty.doors.add(name, **settings)) as gallery:
        door = gallery.doors.add(name, **settings)
        _note_empty_groups(gallery)
    report(asdict(door), _table([door]), as_json)


@doors.command("set", epilog=example("thenar doors set pool --hours 'Sat,Sun 08:00-18:00'"))
def set_door(
    name: Name,
    groups: Groups = None,
    hours: Hours = None,
    trait: Trait = None,
    everyone: Annotated[bool, typer.Option("--everyone", help="Admit every subject.")] = False,
    always: Annotated[bool, typer.Option("--always", help="Open at any time.")] = False,
    any_trait: Annotated[bool, typer.Option("--any-trait", help="Let the terminal choose.")] = False,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replace a door's groups, hours or trait. What you leave out stays."""
    if (groups and everyone) or (hours and always) or (trait and any_trait):
        raise UsageError("usage", "Give a setting or the option that clears it, not both.")
    settings: Settings = {}
    if groups or everyone:
        settings["groups"] = groups or ()
    if hours or always:
        settings["hours"] = hours or ()
    if trait is not None or any_trait:
        settings["trait"] = trait
    if not settings:
        raise UsageError("usage", "Say what to change. See --help.")
    with open_records(location) as gallery:
        door = gallery.doors.set(name, **settings)
        _note_empty_groups(gallery)
    report(asdict(door), _table([door]), as_json)


@doors.command("list", epilog=example("thenar doors list"))
def list_doors(location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """Show every door. Hours are in the gallery's time zone."""
    with open_records(location) as gallery:
        found = gallery.doors.list()
        _note_empty_groups(gallery)
    report({"doors": [asdict(door) for door in found]}, _table(found) if found else "No doors.", as_json)


@doors.command(epilog=example("thenar doors remove pool"))
def remove(name: Name, location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """Remove a door, and revoke its keys."""
    with open_records(location) as gallery:
        revoked = gallery.doors.remove(name)
    text = f"Removed the door {name}, and revoked {counted(len(revoked), 'key')}."
    report({"removed": name, "revoked": revoked}, text, as_json)


def _note_empty_groups(gallery: "Records") -> None:
    for group in gallery.empty_groups():
        note(f"Nobody is in the group {group!r} yet. Check its spelling.")


def _table(found: "list[Door]") -> str:
    rows = [
        (
            each.name,
            ", ".join(each.groups) or "everyone",
            "; ".join(each.hours) or "always",
            each.trait or "any",
        )
        for each in found
    ]
    return table(("door", "groups", "hours", "trait"), rows)

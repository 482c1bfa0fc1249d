"""Commands about one subject's record, and the roster that sets many at once."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thenar.cli.app import SUBJECTS, app, example
from thenar.cli.arguments import (
    check_destination,
    open_for_dry_run,
    open_gallery,
    open_or_make,
    open_records,
    read_day,
)
from thenar.cli.members import DatesOption, Name, state
from thenar.cli.options import GalleryOption, JsonOption
from thenar.cli.printing import counted, note, report, table
from thenar.errors import UsageError

if TYPE_CHECKING:
    from thenar.members.details import Changes

_RECENT_EVENTS = 20


@app.command(epilog=example("thenar show member-17"), rich_help_panel=SUBJECTS)
def show(name: Name, location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """Show a subject's rights, samples and recent events."""
    with open_gallery(location) as gallery:
        subject, samples = gallery.subject(name), gallery.samples(name)
        events = list(gallery.log(subject=name, limit=_RECENT_EVENTS))
    facts = {
        "state": state(subject) or "active",
        "groups": subject.groups,
        "valid from": subject.valid_from,
        "valid until": subject.valid_until,
        "card": subject.card,
        "enrolled": f"{subject.enrolled:%Y-%m-%d %H:%M}"
        + f" by {subject.enrolled_by}" * bool(subject.enrolled_by),
        "consent": subject.consented and f"{subject.consent} (recorded {subject.consented:%Y-%m-%d})",
    }
    tables = [
        table(("name", subject.name), [(label, _shown(value)) for label, value in facts.items()]),
        table(
            ("sample", "trait", "added", "quality"),
            [(each.id, each.trait, each.added and each.added.date(), each.quality) for each in samples],
        ),
        table(
            ("time", "action", "door", "outcome", "detail", "score"),
            [
                (
                    f"{e.time:%Y-%m-%d %H:%M:%S}",
                    e.action,
                    e.door,
                    e.outcome,
                    e.detail,
                    e.threshold and f"{e.score:.2f}, needed {e.threshold:.2f}",
                )
                for e in events
            ],
        ),
    ]
    listed = {"samples": list(map(asdict, samples)), "events": list(map(asdict, events))}
    report(asdict(subject) | listed, "\n\n".join(tables), as_json)


@app.command(
    "set",
    epilog=example("thenar set member-17 --group gym --card 00417", "thenar set member-17 --suspend"),
    rich_help_panel=SUBJECTS,
)
def set_rights(
    name: Name,
    groups: Annotated[
        list[str] | None, typer.Option("--group", help="Replaces the groups. Repeat it for more.")
    ] = None,
    valid_from: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The first valid day.")] = None,
    valid_until: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last valid day.")] = None,
    card: Annotated[str | None, typer.Option(help="The number that a door passes on.")] = None,
    suspended: Annotated[bool | None, typer.Option("--suspend/--resume", help="Bar from every door.")] = None,
    consent: Annotated[str | None, typer.Option(help="How they agreed, such as 'signed form 12'.")] = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change a subject's rights. What you leave out stays, and an empty value ('') clears."""
    changes: Changes = {}
    if groups is not None:
        changes["groups"] = list(filter(None, groups))
    if valid_from is not None:
        changes["valid_from"] = read_day(valid_from or None)
    if valid_until is not None:
        changes["valid_until"] = read_day(valid_until or None)
    if card is not None:
        changes["card"] = card or None
    if suspended is not None:
        changes["suspended"] = suspended
    if consent is not None:
        changes["consent"] = consent or None
    if not changes:
        raise UsageError("usage", "Say what to change. See --help.")
    with open_records(location) as gallery:
        gallery.update(name, **changes)
        report(asdict(gallery.subject(name)), f"Changed {name}.", as_json)


@app.command(epilog=example("thenar rename member-17 member-71"), rich_help_panel=SUBJECTS)
def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The subject.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="A name that nobody has.")],
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a subject another name, in the log too."""
    with open_gallery(location) as gallery:
        gallery.rename(old, new)
    report({"subject": new}, f"{old} is now {new}.", as_json)


@app.command(epilog=example("thenar export member-17 --out member-17.zip"), rich_help_panel=SUBJECTS)
def export(
    name: Name,
    out: Annotated[Path, typer.Option(help="A new ZIP file. It is not encrypted.")],
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write all that is held on one person: their record, images and log."""
    check_destination(out, [".zip"])
    if out.exists():
        raise UsageError("file_exists", f"{out} exists. Choose another name.")
    with open_gallery(location) as gallery:
        content = gallery.export(name)
    out.touch(0o600, exist_ok=False)
    out.write_bytes(content)
    report({"subject": name, "file": out}, f"Wrote {out}. It holds their images, unencrypted.", as_json)


@app.command("import", epilog=example("thenar import roster.csv --dry-run"), rich_help_panel=SUBJECTS)
def import_roster(
    file: Annotated[
        Path,
        typer.Argument(metavar="ROSTER", help="CSV with subject, groups, valid from, valid until and card."),
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the changes.")] = False,
    add_erased: Annotated[
        bool, typer.Option("--add-erased", help="Also add names that were erased.")
    ] = False,
    dates: DatesOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add and update subjects from a spreadsheet. One bad row changes nothing, and nobody is removed."""
    from thenar.gallery import Records
    from thenar.upkeep import roster

    read = roster.read(file, dates)
    with (
        open_for_dry_run(Records, location)
        if dry_run
        else open_or_make(location, lambda empty: empty.import_roster(read, dry_run=True)) as gallery
    ):
        result = gallery.import_roster(read, dry_run=dry_run, add_erased=add_erased)
    if result.ignored_columns:
        note(f"These columns are not used: {', '.join(result.ignored_columns)}.")
    lines = [f"New: {name}" for name in result.added]
    lines += [
        f"{each.subject}: {each.field.replace('_', ' ')} {_shown(each.old)} -> {_shown(each.new)}"
        for each in result.changes
    ]
    lines += [f"Erased earlier, so not added: {name}" for name in result.kept_erased]
    if result.kept_erased:
        lines.append("Take erased names off the roster. If they have joined again, give --add-erased.")
    lines.append(
        f"{counted(len(result.added), 'new subject')}, {len(result.updated)} updated, "
        f"{len(result.unchanged)} unchanged." + " This was a dry run: nothing has changed." * dry_run
    )
    report(asdict(result), "\n".join(lines), as_json)


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"

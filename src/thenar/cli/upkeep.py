"""Commands that look after a gallery as a whole."""

import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from thenar.cli.app import UPKEEP, app, example
from thenar.cli.arguments import open_for_dry_run, open_gallery, open_or_make, open_records, read_day
from thenar.cli.options import GalleryOption, JsonOption
from thenar.cli.printing import counted, report, report_each, table
from thenar.errors import UsageError

_RESTORED = {
    "added": "Comes",
    "dropped": "Goes, not in the backup",
    "day_changed": "Gets the backup's last valid day",
    "kept_erased": "Stays erased",
    "kept_day": "Keeps an earlier last valid day",
    "kept_rights": "Keeps narrower rights",
}
_LOG_COLUMNS: dict[str, Callable[[Any], object]] = {
    "time": lambda event: f"{event.time:%Y-%m-%d %H:%M:%S}",
    **{name: attrgetter(name) for name in ("action", "subject", "door", "outcome", "detail")},
    "by": attrgetter("actor"),
}
File = Annotated[Path, typer.Argument(metavar="FILE", help="The backup.")]


@app.command(epilog=example("thenar backup club.backup"), rich_help_panel=UPKEEP)
def backup(file: File, location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """Save the gallery to one encrypted file. Asks for a passphrase, or reads THENAR_PASSPHRASE."""
    with open_records(location) as gallery:
        gallery.backup(file, _passphrase(twice=True))
        count = gallery.count()
    report({"file": file, "subjects": count}, f"Saved {counted(count, 'subject')} to {file}.", as_json)


@app.command(epilog=example("thenar restore club.backup --gallery new.db"), rich_help_panel=UPKEEP)
def restore(
    file: File,
    replace: Annotated[
        bool, typer.Option("--replace", help="Swap the gallery's subjects for the backup's.")
    ] = False,
    as_saved: Annotated[
        bool,
        typer.Option("--as-saved", help="Also bring back who was erased or given an earlier last day since."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list who would come and go.")] = False,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fill a new or empty gallery from a backup. Asks for its passphrase, or reads THENAR_PASSPHRASE."""
    from thenar.gallery import Gallery
    from thenar.upkeep import archive

    passphrase = _passphrase(twice=False)
    archive.check(file, passphrase)  # First, so that a wrong passphrase leaves no new gallery behind.
    with open_for_dry_run(Gallery, location) if dry_run else open_gallery(location, create=True) as gallery:
        restored = asdict(
            gallery.restore(file, passphrase, replace=replace, as_saved=as_saved, dry_run=dry_run)
        )
        count = gallery.count()
    lines = [f"{_RESTORED[change]}: {name}" for change, names in restored.items() for name in names]
    if restored["kept_erased"] or restored["kept_day"] or restored["kept_rights"]:
        lines.append("--as-saved undoes erasures, earlier last days and narrower rights too.")
    lines.append(
        "This was a dry run: nothing has changed."
        if dry_run
        else f"Restored {counted(count, 'subject')} to {gallery.location}."
    )
    report({"subjects": count, **restored}, "\n".join(lines), as_json)


@app.command(epilog=example("thenar rekey"), rich_help_panel=UPKEEP)
def rekey(location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """Encrypt the gallery under a new key, and move the old one out of the key file."""
    with open_records(location) as gallery:
        retired = gallery.rekey()
    text = f"The new key is in {gallery.key_file}. Back it up: earlier copies no longer open the gallery."
    if retired:
        text += (
            f"\nThe old key is in {retired}. Earlier copies and snapshots of the database need that file: "
            "back it up too, or delete it to make them unreadable for good."
        )
    report({"key_file": gallery.key_file, "retired_file": retired}, text, as_json)


@app.command(epilog=example("thenar repair"), rich_help_panel=UPKEEP)
def repair(location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """Check every subject's record, rebuild what is damaged, and drop what cannot be trusted."""
    with open_gallery(location) as gallery:
        done = gallery.repair()
    text = "\n".join(f"{name}: {outcome}." for name, outcome in done.items()) or "Nothing is damaged."
    report({"repaired": done}, text, as_json)


@app.command(epilog=example("thenar zone", "thenar zone Europe/Berlin"), rich_help_panel=UPKEEP)
def zone(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Leave out to see the current one.")
    ] = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set the time zone in which the gallery's days begin and end."""
    opened = (
        open_records(location) if name is None else open_or_make(location, lambda empty: empty.set_zone(name))
    )
    with opened as gallery:
        if name is not None:
            gallery.set_zone(name)
        current = gallery.zone().key
    report({"zone": current}, f"The gallery's time zone is {current}.", as_json)


@app.command(
    epilog=example("thenar log --since 2030-01-01 --until 2030-01-31 --csv > january.csv"),
    rich_help_panel=UPKEEP,
)
def log(
    subject: Annotated[str | None, typer.Option(help="Only this subject.")] = None,
    search: Annotated[str | None, typer.Option(help="Any part of a subject's name.")] = None,
    door: Annotated[str | None, typer.Option(help="Only this door.")] = None,
    outcome: Annotated[str | None, typer.Option(help="Such as accepted, no_match or not_allowed.")] = None,
    since: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The first day.")] = None,
    until: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day.")] = None,
    limit: Annotated[int | None, typer.Option(min=0, max=sys.maxsize, help="At most this many.")] = None,
    counts: Annotated[bool, typer.Option("--counts", help="Only count the events of each outcome.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet.")] = False,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """List enrolments, removals and decisions, newest first."""
    from thenar.gallery import csv_lines

    if as_csv and (as_json or counts):
        raise UsageError("usage", "--csv goes with neither --json nor --counts.")
    wanted: dict[str, Any] = {"subject": subject, "search": search, "door": door, "outcome": outcome}
    wanted |= {"since": read_day(since), "until": read_day(until)}
    with open_records(location) as gallery:
        if counts:
            found = gallery.log_counts(**wanted)
            report({"counts": found}, table(("outcome", "events"), found.items()), as_json)
        elif as_csv:
            sys.stdout.buffer.writelines(
                line.encode() for line in csv_lines(gallery.log(limit=limit, **wanted))
            )
        else:
            report_each("events", gallery.log(limit=limit, **wanted), _LOG_COLUMNS, as_json)


@app.command(epilog=example("thenar retention 90", "thenar retention forever"), rich_help_panel=UPKEEP)
def retention(
    days: Annotated[
        str | None, typer.Argument(metavar="DAYS", help="Or forever. Leave out to see the current setting.")
    ] = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set how long the log is kept. Older events are deleted at once."""
    if days is not None and days != "forever" and not days.isdecimal():
        raise UsageError("bad_days", f"Give a number of days, or forever, not {days!r}.")
    with open_records(location) as gallery:
        if days is not None:
            gallery.set_log_days(None if days == "forever" else int(days))
        kept = gallery.log_days()
    span = f"for {counted(kept, 'day')}" if kept else "forever"
    report({"days": kept}, f"The log is kept {span}.", as_json)


def _passphrase(*, twice: bool) -> str:
    """Never an option: other users of a machine can read a command's arguments."""
    if given := os.environ.get("THENAR_PASSPHRASE"):
        return given
    if sys.stdin.isatty():
        return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice, err=True))
    # Windows adds a byte order mark and a carriage return to the text that it pipes.
    if piped := sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n"):
        return piped
    raise UsageError(
        "no_passphrase", "Type the passphrase at a terminal, pipe it in, or set THENAR_PASSPHRASE."
    )

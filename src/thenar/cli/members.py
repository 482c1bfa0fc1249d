"""Commands that manage who is enrolled."""

import functools
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thenar.cli.app import SUBJECTS, Status, app, example
from thenar.cli.arguments import expect_method, is_missing, open_gallery, open_records, read_day, read_images
from thenar.cli.options import (
    DpiOption,
    GalleryMethodOption,
    GalleryOption,
    GalleryTraitOption,
    JsonOption,
    PatternOption,
    SchedulerOption,
)
from thenar.cli.printing import counted, note, progress, report, table
from thenar.comparing.registry import get_method
from thenar.errors import UnusableImage, UsageError
from thenar.inputs.days import Order
from thenar.scoring.decision import DEFAULT_FALSE_ALARM_RATE
from thenar.workers import executor

if TYPE_CHECKING:
    from thenar.gallery import Records, Subject
    from thenar.members.enrolment import Enrolment
    from thenar.upkeep.roster import Roster


Name = Annotated[str, typer.Argument(metavar="NAME", help="The subject.")]
DatesOption = Annotated[Order | None, typer.Option("--dates", help="How to read a day such as 01/02/2030.")]
OptionalName = Annotated[str | None, typer.Argument(metavar="NAME", help="The subject.")]


@app.command(
    epilog=example(
        "thenar enroll member-17 first.png --trait vein", "thenar enroll --from scans --trait hand"
    ),
    rich_help_panel=SUBJECTS,
)
def enroll(
    name: OptionalName = None,
    images: Annotated[
        list[str] | None, typer.Argument(metavar="IMAGE...", help="Image files, or - for standard input.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--from", help="One folder per subject, or an index.csv. Run it again to resume."),
    ] = None,
    trait: GalleryTraitOption = None,
    valid_until: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM-DD", help="The last valid day. With --from, of new subjects only."),
    ] = None,
    further_hand: Annotated[
        bool, typer.Option("--further-hand", help="Add images that do not match the subject or each other.")
    ] = False,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Erase their earlier images of this trait, which need not match."),
    ] = False,
    allow_duplicate: Annotated[
        bool, typer.Option("--allow-duplicate", help="Enrol a hand that another name already has.")
    ] = False,
    consent: Annotated[str | None, typer.Option(help="How they agreed, such as 'signed form 12'.")] = None,
    dates: DatesOption = None,
    pattern: PatternOption = None,
    dpi: DpiOption = None,
    method: GalleryMethodOption = None,
    scheduler: SchedulerOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol a subject, add images to one, or enrol a whole folder."""
    from thenar.inputs import datasets
    from thenar.members import enrolment
    from thenar.upkeep import roster

    if (folder and name is not None) or not (folder or images):
        raise UsageError("usage", "Give either a NAME and at least one IMAGE, or --from FOLDER.")
    if folder and replace:
        raise UsageError("usage", "--replace is for one subject at a time, and does not go with --from.")
    if trait is not None:
        get_method(trait)  # A mistyped trait must leave no new gallery behind.
    day = read_day(valid_until)
    people: dict[str, list[Path]] = {}
    for entry in datasets.read(folder, pattern) if folder else []:
        people.setdefault(entry.subject, []).append(entry.path)
    index = datasets.index_of(folder) if folder else None
    rights = roster.of_index(index, dates) if index else None
    sources = read_images(images or [])
    if name is not None and trait is not None and is_missing(location):
        enrolment.check(name, sources, trait, dpi)  # So that a bad image leaves no new gallery behind.
    # A new gallery cannot tell the trait, so without one a wrong path is surely a mistake.
    with (
        executor(scheduler) as pool,
        open_gallery(location, create=trait is not None and not replace, pool=pool) as gallery,
    ):
        expect_method(gallery, trait, method)
        options: dict[str, Any] = {
            "trait": trait,
            "dpi": dpi,
            "valid_until": day,
            "further_hand": further_hand,
            "allow_duplicate": allow_duplicate,
            "consent": consent,
        }
        if rights:
            _grant(gallery, rights, day)
        if name is not None:
            result = gallery.enroll(name, sources, replace=replace, **options)
            _report_one(result, day, as_json)
        else:
            bar = functools.partial(progress, total=len(people), label="Enrolling")
            _report_many(gallery.enroll_many(people, progress=bar, **options), day, as_json)


def _grant(gallery: "Records", rights: "Roster", day: date | None) -> None:
    """Before any image, so that nobody is ever enrolled without their rights."""
    for changes in rights.subjects.values():
        if day and not changes.get("valid_until"):
            changes["valid_until"] = day
    gallery.import_roster(rights, only_new=True, add_erased=True)
    for name in gallery.import_roster(rights, dry_run=True).updated:
        note(f"{name} keeps rights that differ from the index's. `thenar import` changes them.")


def _report_one(result: "Enrolment", day: date | None, as_json: bool) -> None:
    for image in result.left_out:
        note(f"Left out {image.image}: {image.message}")
    facts = {key: value for key, value in asdict(result).items() if key != "refusal"}
    text = f"{result.subject} already has these images."
    if result.qualities:
        qualities = ", ".join(map(str, result.qualities))
        text = f"Enrolled {result.subject}: {counted(len(result.qualities), 'image')} of quality {qualities}."
    if result.replaced:
        note(f"Replaced {counted(result.replaced, 'earlier image')}.")
    if day and day != result.valid_until:
        note(_kept_day(result))
    report(facts, text, as_json)


def _kept_day(result: "Enrolment") -> str:
    return f"{result.subject} keeps the last valid day {result.valid_until or 'never'}. `thenar expire` changes it."


def _report_many(results: "list[Enrolment]", day: date | None, as_json: bool) -> None:
    """A subject who is not enrolled makes the command fail. An image that was left out does not."""
    enrolled = [result.subject for result in results if result.qualities]
    unchanged = [result.subject for result in results if not result.qualities and not result.refusal]
    refused = [(result.subject, result.refusal) for result in results if result.refusal]
    left_out = [(result.subject, image) for result in results for image in result.left_out]
    kept_day = [result for result in results if day and not result.refusal and result.valid_until != day]
    summary = (
        f"Enrolled {counted(len(enrolled), 'subject')}; {len(unchanged)} already there, "
        f"{len(refused)} refused, {counted(len(left_out), 'image')} left out."
    )
    facts: dict[str, object] = {
        "enrolled": enrolled,
        "unchanged": unchanged,
        "kept_day": [result.subject for result in kept_day],
        "refused": [
            {"subject": name, "error": error.code, "message": error.message} for name, error in refused
        ],
        "left_out": [{"subject": name, **asdict(image)} for name, image in left_out],
    }
    lines = [f"Left out {image.image}: {image.message}" for _, image in left_out]
    lines += map(_kept_day, kept_day)
    lines += [f"Refused {name}: {error}" for name, error in refused]
    if refused:
        facts |= {"error": "some_refused", "message": summary}
    report(facts, "\n".join([*lines, summary]), as_json)
    if refused:
        unusable = all(isinstance(error, UnusableImage) for _, error in refused)
        raise typer.Exit(Status.UNUSABLE if unusable else Status.FAILED)


@app.command("list", epilog=example("thenar list --search member-1"), rich_help_panel=SUBJECTS)
def list_subjects(
    search: Annotated[str | None, typer.Option(help="Any part of a name.")] = None,
    limit: Annotated[int | None, typer.Option(min=0, help="At most this many.")] = None,
    offset: Annotated[int, typer.Option(min=0, help="Pass over this many first.")] = 0,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the enrolled subjects."""
    with open_records(location) as gallery:
        subjects = gallery.subjects(search, limit=limit, offset=offset)
    rows = [
        (
            each.name,
            ", ".join(each.traits),
            each.samples,
            each.enrolled.date(),
            each.valid_until,
            ", ".join(each.groups),
            state(each),
        )
        for each in subjects
    ]
    text = table(["name", "traits", "samples", "enrolled", "valid until", "groups", "state"], rows)
    report({"subjects": [vars(each) for each in subjects]}, text if rows else "No subjects.", as_json)


def state(subject: "Subject") -> str:
    states = {
        "expired": subject.expired,
        "suspended": subject.suspended,
        "no image": not subject.samples,
        f"locked for {subject.locked_for} s": subject.locked_for,
    }
    return ", ".join(name for name, holds in states.items() if holds)


@app.command(epilog=example("thenar remove member-17", "thenar remove --expired"), rich_help_panel=SUBJECTS)
def remove(
    name: OptionalName = None,
    expired: Annotated[bool, typer.Option("--expired", help="Everyone past their last valid day.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list who would go.")] = False,
    sample: Annotated[
        int | None, typer.Option(metavar="ID", help="Only this sample, from `thenar show`.")
    ] = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase a subject's record, samples and templates for good, and take their name out of the log."""
    if expired == (name is not None):
        raise UsageError("usage", "Give either a NAME or --expired.")
    if (dry_run and not expired) or (sample is not None and expired):
        raise UsageError("usage", "--dry-run goes with --expired, and --sample with a NAME.")
    if name is not None and sample is not None:
        with open_gallery(location) as whole:
            whole.remove_sample(name, sample)
        return report({"subject": name, "sample": sample}, f"Removed sample {sample} of {name}.", as_json)
    with open_records(location) as gallery:
        if name is not None:
            gallery.remove(name)
        removed = [name] if name is not None else gallery.expired() if dry_run else gallery.remove_expired()
    return report(
        {"removed": removed},
        "\n".join(f"{'Would remove' if dry_run else 'Removed'} {each}." for each in removed)
        or "Nobody has expired.",
        as_json,
    )


@app.command(epilog=example("thenar expire member-17 2030-12-31"), rich_help_panel=SUBJECTS)
def expire(
    name: Name,
    day: Annotated[str, typer.Argument(metavar="DAY", help="The last valid day as YYYY-MM-DD, or never.")],
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set the last day on which a subject is accepted."""
    last: date | None = None if day.lower() == "never" else read_day(day)
    with open_records(location) as gallery:
        gallery.set_valid_until(name, last)
    text = f"{name} is valid until the end of {last}." if last else f"{name} never expires."
    report({"subject": name, "valid_until": last}, text, as_json)


@app.command(epilog=example("thenar unlock member-17"), rich_help_panel=SUBJECTS)
def unlock(name: Name, location: GalleryOption = None, as_json: JsonOption = False) -> None:
    """End the locks that failures at terminals put on a subject."""
    with open_records(location) as gallery:
        gallery.unlock(name)
    report({"subject": name}, f"Unlocked {name}.", as_json)


@app.command(epilog=example("thenar duplicates --far 0.001"), rich_help_panel=SUBJECTS)
def duplicates(
    trait: Annotated[str | None, typer.Option(help="Only this trait.")] = None,
    far: Annotated[
        float, typer.Option(help="The chance of even one false pair in the list.")
    ] = DEFAULT_FALSE_ALARM_RATE,
    scheduler: SchedulerOption = None,
    location: GalleryOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the subjects who seem to be enrolled twice."""
    with executor(scheduler) as pool, open_gallery(location, pool=pool) as gallery:
        pairs = gallery.duplicates(
            trait=trait, far=far, progress=lambda steps: progress(steps, len(steps), "Searching")
        )
    text = f"Found {counted(len(pairs), 'pair')}, with a chance of at most {far:g} of any false alarm."
    if pairs:
        text += "\n\n" + table(
            ["first", "second", "score"], [(p.first, p.second, f"{p.score:.2f}") for p in pairs]
        )
    report({"duplicates": [asdict(pair) for pair in pairs], "far": far}, text, as_json)

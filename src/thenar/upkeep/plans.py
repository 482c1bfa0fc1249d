"""What a restore will do: who comes, who goes, and what the gallery has decided since and keeps."""

import re
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from thenar.comparing import registry
from thenar.errors import GalleryError
from thenar.members import subjects
from thenar.members.details import Details
from thenar.members.erasures import Erasures
from thenar.storage import schema
from thenar.storage.transaction import Row, Transaction, identity
from thenar.upkeep.saved import Saved

_DAYS_SET = sa.select(schema.log).filter_by(action=subjects.SET_VALID_UNTIL).order_by("time")
_DAY = r"\d{4}-\d\d-\d\d"
_NO_END = "9999-99-99"


@dataclass(frozen=True)
class Restored:
    """Subjects, by what a restore does to them."""

    added: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """In the gallery, but not in the backup."""
    day_changed: list[str] = field(default_factory=list)
    kept_erased: list[str] = field(default_factory=list)
    kept_day: list[str] = field(default_factory=list)
    """The gallery has given them an earlier last valid day than the backup has."""
    kept_rights: list[str] = field(default_factory=list)
    """The gallery has since suspended them, taken a group away, put off their first day or changed their card."""


@dataclass(frozen=True)
class Plan:
    report: Restored
    subjects: dict[str, tuple[Row, bytes]]
    """Each row that the gallery will have, with its content."""
    methods: dict[str, tuple[str, bytes]]
    """For each trait, the method and the model."""
    into_empty: bool
    samples: dict[tuple[str, ...], Row] = field(default_factory=dict)
    """By identity."""
    renamed: dict[str, str] = field(default_factory=dict)
    """From a subject's name in the gallery to their name in the backup."""


class Planner:
    """With `as_saved`, erasures and narrower rights that the gallery knows of do not hold."""

    def __init__(self, transaction: Transaction, saved: Saved, replace: bool, as_saved: bool) -> None:
        self._saved, self._replace, self._as_saved = saved, replace, as_saved
        # Read once, before the backup's own events join the log.
        self._days_set = {row["subject"]: row for row in transaction.rows(_DAYS_SET)}
        self._log_begins = transaction.connection.scalar(sa.select(sa.func.min(schema.log.c.time))) or 0

    def plan(self, transaction: Transaction) -> Plan:
        held = {row["name"]: row for row in transaction.scan(schema.subjects)}
        if held and not self._replace:
            raise GalleryError(
                "not_empty", "The gallery has subjects. Restore into a new one, or replace them (--replace)."
            )
        if held and not self._saved.subjects:
            raise GalleryError("empty_backup", "The backup holds nobody, and would only empty the gallery.")
        erased = Erasures([], []) if self._as_saved else Erasures.of(transaction)
        plan = Plan(Restored(), {}, self._methods(transaction, not held), not held)
        sound = {
            name: Details.from_bytes(content)
            for name, row in held.items()
            if (content := transaction.open(schema.subjects, row)) is not None
        }
        called = {digest: name for name, own in sound.items() for digest in own.former_names}
        called |= {subjects.digest(row): name for name, row in held.items()}
        for name, (row, content) in self._saved.subjects.items():
            digest = subjects.digest(row)
            if subjects.was_erased(erased, row):
                plan.report.kept_erased.append(name)
                continue
            own = held.get(name)
            now_called = called.get(digest, name)
            day = self._last_day(transaction, row, held.get(now_called))
            if now_called != name:
                plan.renamed[now_called] = name
                since = sound[now_called], subjects.digest(held[now_called])
                content = Details.from_bytes(content).with_past_of(*since).to_bytes()
            if not self._as_saved and called.get(digest) in sound:
                saved = Details.from_bytes(content)
                if (narrowed := saved.narrowed_by(sound[called[digest]])) != saved:
                    content = narrowed.to_bytes()
                    plan.report.kept_rights.append(name)
            plan.subjects[name] = {**row, "valid_until": day}, content
            if day != row["valid_until"]:
                plan.report.kept_day.append(name)
            if own is None or own["enrolled"] != row["enrolled"]:
                plan.report.added.append(name)
            elif day != own["valid_until"]:
                plan.report.day_changed.append(name)
        staying = set(plan.subjects) - set(plan.report.added)
        plan.report.dropped.extend(name for name in held if name not in staying)
        self._choose_samples(plan, erased)
        return plan

    def _choose_samples(self, plan: Plan, erased: Erasures) -> None:
        bereft = set()
        for row in self._saved.rows(schema.samples):
            if erased.since(row["digest"], row["added"] or 0):
                bereft.add(row["subject"])
            elif row["subject"] in plan.subjects:
                plan.samples[identity(schema.samples, row)] = row
        for name in bereft.intersection(plan.subjects) - {row["subject"] for row in plan.samples.values()}:
            row, content = plan.subjects[name]
            plan.subjects[name] = row, replace(Details.from_bytes(content), handless=True).to_bytes()

    def _last_day(self, transaction: Transaction, saved: Row, own: Row | None) -> str | None:
        """The earlier of the two, unless the backup's was set later than the gallery's."""
        name: str = saved["name"]
        day: str | None = saved["valid_until"]
        event = self._days_set.get(own["name"] if own else name)
        if (
            own
            and own["valid_until"] != schema.LONG_AGO
            and transaction.open(schema.subjects, own) is not None
        ):
            known = own["valid_until"]
        elif event and event["time"] >= saved["enrolled"] and re.fullmatch(_DAY, str(event["outcome"])):
            known = event["outcome"]  # Their row is damaged, or an earlier restore dropped it.
        else:
            return day
        # Without an event, the day may have been set at any time that the log no longer covers.
        set_at = event["time"] if event else self._log_begins
        if self._as_saved or self._saved.day_set_at.get(name, 0) > set_at:
            return day
        return str(known) if known and known < (day or _NO_END) else day

    def _methods(self, transaction: Transaction, into_empty: bool) -> dict[str, tuple[str, bytes]]:
        """A calibration is never lost to a backup that has none, and one made for a new gallery stays."""
        chosen = {row["trait"]: (row["method"], model) for row, model in self._saved.tables[schema.methods]}
        for row in transaction.scan(schema.methods):
            trait, model = row["trait"], transaction.open(schema.methods, row)
            if trait not in chosen or (model and (into_empty or not chosen[trait][1])):
                chosen[trait] = (registry.DEFAULT, b"") if model is None else (row["method"], model)
        return chosen

import contextlib
import io
import json
import os
import shutil
import sqlite3
import time
import unicodedata
import zipfile
from datetime import date
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from thenar import synthetic
from thenar.access import cameras
from thenar.access.callers import Caller
from thenar.access.requests import Request
from thenar.errors import GalleryError, UsageError
from thenar.gallery import Door
from thenar.members import packing, subjects, traits
from thenar.methods.templates import Model
from thenar.storage import events, schema, zones
from thenar.storage.store import Store
from thenar.upkeep import archive, restore
from thenar.upkeep.swapping import Swap

RELEASED = sorted((Path(__file__).parent / "released").glob("[0-9]*"))


def test_a_backup_moves_a_gallery_to_another_machine_and_database(
    club, location, opened, hand, tmp_path, sql, cheap_passphrases
):
    club.set_valid_until("member-2", date(2999, 1, 1))
    club.set_zone("Asia/Kathmandu")
    secret, file = club.keys.create_first(), tmp_path / "club.backup"
    listed, events = club.subjects(), [(e.time, e.action, e.actor) for e in club.log()]
    club.backup(file, "Zoë's words")
    assert b"member" not in file.read_bytes()
    moved = opened(tmp_path / "moved.db", key_file=tmp_path / "other.key")
    moved.restore(file, unicodedata.normalize("NFD", "Zoë's words"))
    assert moved.subjects() == listed
    assert [(e.time, e.action, e.actor) for e in moved.log()][1:] == events
    assert moved.zone() == club.zone()
    assert moved.keys.authenticate(secret)
    moved.enroll("new", hand(7))
    moved.backup(file, "Zoë's words")
    club.restore(file, "Zoë's words", replace=True)
    assert club.identify(hand(7, 1)).subject == "new"
    assert club.verify("member-0", hand(0, 1)).score == moved.verify("member-0", hand(0, 1)).score


def test_restore_replaces_only_on_request_and_undoes_no_revocation(
    club, hand, tmp_path, refused, cheap_passphrases
):
    key, secret = club.keys.create("admin")
    club.backup(tmp_path / "saved", "words")
    club.enroll("later", hand(7))
    club.keys.revoke(key.id)
    with refused("not_empty"):
        club.restore(tmp_path / "saved", "words")
    with refused("wrong_passphrase"):
        club.restore(tmp_path / "saved", "other", replace=True)
    (tmp_path / "cut").write_bytes((tmp_path / "saved").read_bytes()[:-1])
    with refused("bad_backup"):
        club.restore(tmp_path / "cut", "words", replace=True)
    assert club.identify(hand(7, 1))
    logged = len(list(club.log()))
    club.restore(tmp_path / "saved", "words", replace=True)
    assert not club.identify(hand(7, 1))
    assert club.keys.authenticate(secret) is None
    assert len(list(club.log())) == logged + 2


def test_a_backup_overwrites_only_a_backup(opened, tmp_path, refused, cheap_passphrases):
    gallery = opened(tmp_path / "club.db")
    for precious in (tmp_path / "club.db", tmp_path / "club.db-wal", gallery.key_file, tmp_path):
        with refused("file_exists"):
            gallery.backup(precious, "words")
    with refused("no_passphrase"):
        gallery.backup(tmp_path / "saved", "")
    with refused("unwritable"):
        gallery.backup(tmp_path / "no" / "folder", "words")


def test_a_damaged_sample_costs_nobody_else_their_backup(
    club, opened, sql, tmp_path, hand, caplog, cheap_passphrases
):
    sql("UPDATE samples SET sealed = substr(sealed, 2) WHERE subject = 'member-0'")
    club.backup(tmp_path / "saved", "words")
    assert "member-0" in caplog.text
    with pytest.raises(GalleryError, match="older backup"):
        club.backup(tmp_path / "saved", "words")
    restored = opened(tmp_path / "restored.db")
    restored.restore(tmp_path / "saved", "words")
    assert restored.identify(hand(1, 1)).subject == "member-1"


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 400), st.integers(0, 60), st.binary(max_size=8))
def test_any_change_to_a_backup_is_noticed(tmp_path, cheap_passphrases, start, length, inserted):
    file, records = tmp_path / "saved", [("samples", {"n": n}, bytes(20)) for n in range(4)]
    file.unlink(missing_ok=True)
    archive.write(file, "words", records)
    good = file.read_bytes()
    assert list(archive.read(file, "words")) == records
    file.write_bytes(good[:start] + inserted + good[start + length :])
    if file.read_bytes() != good:
        with pytest.raises(UsageError):
            archive.check(file, "words")


def test_whole_records_cannot_be_dropped_or_reordered(tmp_path, cheap_passphrases, refused):
    file = tmp_path / "saved"
    archive.write(file, "words", [])
    ending = len(file.read_bytes()) - 32
    archive.write(file, "words", [("log", {}, b"")] * 3)
    good = file.read_bytes()
    head, a, b, c, end = good[:32], *(good[32 + n * ending :][:ending] for n in range(4))
    assert head + a + b + c + end == good
    for parts in ([a, b, c], [a, b, end], [a, c, b, end]):
        file.write_bytes(b"".join([head, *parts]))
        with refused("bad_backup"):
            archive.check(file, "words")


@pytest.fixture
def stored_by(opened, location, tmp_path):
    """Gives a release's folder, and its gallery both as it was and restored from its backup."""

    def both(release):
        folder = shutil.copytree(RELEASED[0].with_name(release), tmp_path / release)
        restored = opened(location)
        restored.restore(folder / "club.backup", "generated people")
        return folder, [opened(folder / "club.db", key_file=folder / "club.keys", create=False), restored]

    return both


@pytest.mark.parametrize("release", [folder.name for folder in RELEASED])
def test_what_a_release_stored_still_opens(release, stored_by):
    folder, galleries = stored_by(release)
    for gallery in galleries:
        assert [(each.name, each.valid_until) for each in gallery.subjects(limit=2)] == [
            ("member-0", None),
            ("mëmber-1", date(2999, 12, 31)),
        ]
        assert gallery.verify("member-0", folder / "member-0.png")
        assert gallery.identify(folder / "member-0.png", trait="vein-crop").subject == "member-0"
        assert not gallery.verify("mëmber-1", folder / "member-0.png", trait="vein-crop")
        assert [key.role for key in gallery.keys.list()] == ["terminal"]
        assert not gallery.identify(synthetic.capture("vein-crop", 2).png(), terminal="door")
        assert gallery.repair() == {}
        assert gallery.zone().key == (
            zones.of_this_machine() if release in ("0.1.0", "0.2.0") else "Asia/Kathmandu"
        )
        with gallery._store.reading() as transaction:
            for row in transaction.scan(schema.samples):
                sample = packing.unpack(transaction.open(schema.samples, row))
                assert packing.digest(sample, row["subject"]) == row["digest"], "every pixel is as enrolled"


@pytest.mark.parametrize("release", [folder.name for folder in RELEASED[2:]])
def test_a_site_that_a_release_stored_is_whole(release, stored_by):
    folder, galleries = stored_by(release)
    for gallery in galleries:
        assert [
            (each.name, each.samples, each.groups, each.valid_from, each.card, each.suspended, each.consent)
            for each in gallery.subjects()
        ] == [
            ("member-0", 1, ("gym", "swimmers"), date(2020, 1, 1), "00417", False, None),
            ("mëmber-1", 2, (), None, None, False, None),
            ("member-3", 1, (), None, None, False, "form 12"),
            ("member-5", 0, ("gym",), date(2999, 1, 1), None, True, None),
        ]
        assert gallery.doors.list() == [Door("pool", ("swimmers",), ("Mon-Fri 06:00-22:00",), "vein-crop")]
        assert [key.door for key in gallery.keys.list()] == ["pool"]
        assert [camera.name for camera in gallery.cameras.list()] == ["camera"]
        assert (gallery.zone().key, gallery.log_days()) == ("Asia/Kathmandu", 36_500)
        (accept,) = gallery.log(outcome="accepted")
        assert (accept.subject, accept.score > accept.threshold) == ("member-0", True)
        assert [event.subject for event in gallery.log() if event.action == "remove"] == [None]
        assert gallery.verify("member-3", folder / "member-3.png")
        assert gallery.verify("member-3", folder / "member-3.png", door="pool").reason == "not_allowed"
        with gallery._store.reading() as transaction:
            assert subjects.last_erased(transaction, "member-4")
            assert (
                len(subjects.details(transaction, subjects.require(transaction, "member-3")).former_names)
                == 1
            )
            (jpeg,) = transaction.scan(schema.samples, schema.samples.c.subject == "member-3")
            assert b"JFIF" in transaction.open(schema.samples, jpeg)


@pytest.fixture
def saved(club, tmp_path, cheap_passphrases):
    """The file and passphrase of a backup of the club."""
    club.backup(tmp_path / "saved", "words")
    return tmp_path / "saved", "words"


def names(gallery):
    return [subject.name for subject in gallery.subjects()]


def test_a_backup_is_replaced_only_if_nobody_is_lost_with_it(club, saved, opened, tmp_path, hand, refused):
    good, other = saved[0].read_bytes(), opened(tmp_path / "other.db")
    with refused("would_lose_backup"):
        other.backup(*saved)
    other.enroll_many({f"member-{n}": hand(4 + n) for n in range(3)}, trait="vein-crop")
    with refused("would_lose_backup"):
        other.backup(*saved)
    with refused("wrong_passphrase"):
        club.backup(saved[0], "wrods")
    assert saved[0].read_bytes() == good
    club.remove("member-0")
    club.backup(*saved)
    assert saved[0].read_bytes() != good
    for name in names(club):
        club.remove(name)
    with refused("would_lose_backup"):
        club.backup(*saved)
    club.backup(tmp_path / "empty", "words")
    with refused("empty_backup"):
        other.restore(tmp_path / "empty", "words", replace=True)


def test_erasures_and_bans_outlast_a_restore_unless_the_user_asks(club, saved, hand, sql):
    club.remove("member-0")
    club.set_valid_until("member-1", date(2020, 1, 1))
    club.enroll("later", hand(7))
    listed, planned = club.subjects(), club.restore(*saved, replace=True, dry_run=True)
    assert club.subjects() == listed
    assert club.restore(*saved, replace=True) == planned
    assert (planned.added, planned.dropped) == ([], ["later"])
    assert (planned.kept_erased, planned.kept_day) == (["member-0"], ["member-1"])
    assert [club.identify(hand(n, 1)).reason for n in (0, 1, 2, 7)] == [
        "no_match",
        "expired",
        None,
        "no_match",
    ]
    assert sql("SELECT count(*) FROM samples") == [(2,)]
    undone = club.restore(*saved, replace=True, as_saved=True)
    assert (undone.added, undone.day_changed) == (["member-0"], ["member-1"])
    assert all(club.identify(hand(n, 1)) for n in range(3))
    assert club.restore(*saved, replace=True).kept_erased == []


def test_a_newer_backup_carries_its_renewals_and_erasures(club, saved, opened, tmp_path):
    newer, standby = (tmp_path / "newer", "words"), opened(tmp_path / "standby.db")
    club.set_valid_until("member-1", date(2020, 1, 1))
    club.backup(*newer)
    standby.restore(*newer)
    club.set_valid_until("member-1", date(2999, 1, 1))
    club.remove("member-0")
    club.backup(*newer)
    assert standby.restore(*newer, replace=True).day_changed == ["member-1"]
    assert standby.restore(*saved, replace=True).kept_erased == ["member-0"]


def test_a_restore_cures_damage_and_brings_back_whom_repair_lost(club, saved, sql, hand):
    sql("UPDATE samples SET sealed = substr(sealed, 2) WHERE subject = 'member-0'")
    club.repair()
    sql("UPDATE samples SET sealed = substr(sealed, 2) WHERE subject = 'member-1'")
    sql("UPDATE subjects SET valid_until = '1999-01-01' WHERE name = 'member-2'")
    assert club.restore(*saved, replace=True).added == ["member-0"]
    assert club.repair() == {}
    assert all(club.identify(hand(n, 1)) for n in range(3))


@pytest.mark.parametrize("job", ["restore", "rekey", "repair"])
def test_doors_decide_between_any_two_steps_of_upkeep(club, location, opened, hand, saved, monkeypatch, job):
    club.remove("member-1")
    club.enroll("later", hand(7))
    door, step, seen = opened(location), Store.step, []

    @contextlib.contextmanager
    def watched(store):
        with step(store) as transaction:
            yield transaction
        assert door.identify(hand(0, 1), terminal="door").subject == "member-0"
        seen.append([(subject.name, subject.samples) for subject in door.subjects()])
        assert bool(door.identify(hand(1, 1))) == (("member-1", 1) in seen[-1])

    monkeypatch.setattr(Store, "step", watched)
    monkeypatch.setattr("thenar.storage.transaction.STEP_SECONDS", 0)
    before = [(name, 1) for name in names(club)]
    if job == "repair":
        with club._store.writing() as transaction:
            transaction.delete(schema.templates, subject="later")
    club.restore(*saved, replace=True, as_saved=True) if job == "restore" else getattr(club, job)()
    assert len(seen) > 1
    assert all(state in (before, [(name, 1) for name in names(club)]) for state in seen)


def test_who_is_erased_during_a_backup_or_a_restore_stays_erased(
    club, saved, opened, tmp_path, monkeypatch, caplog
):
    write, merge = archive.write, restore._merge_log

    def overtaken(records):
        for record in records:
            yield record
            if record[0] == "samples" and club.count("member-2"):
                club.remove("member-2")

    monkeypatch.setattr(archive, "write", lambda *where: write(*where[:2], overtaken(where[2])))
    club.backup(*saved)
    assert "long reader" not in caplog.text
    monkeypatch.setattr(
        restore, "_merge_log", lambda *arguments: (club.remove("member-1"), merge(*arguments))
    )
    club.restore(*saved, replace=True)
    assert names(club) == ["member-0"]
    monkeypatch.setattr(restore, "_merge_log", merge)
    assert opened(tmp_path / "new.db").restore(*saved).added == ["member-0", "member-1"]


def test_a_ban_at_the_last_moment_of_a_restore_holds(club, saved, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.setattr(restore, "Swap", Swap)
        swap = Swap(*arguments)
        club.set_valid_until("member-1", date(2020, 1, 1))
        return swap

    monkeypatch.setattr("thenar.storage.sqlite.SETTLE_SECONDS", 0)
    monkeypatch.setattr(restore, "Swap", overtaken)
    club.set_valid_until("member-1", date(2999, 1, 1))
    club.backup(*saved)
    club.set_valid_until("member-1", None)
    assert club.restore(*saved, replace=True).kept_day == ["member-1"]
    assert club.subject("member-1").expired


def test_a_restore_that_fails_late_leaves_nothing(saved, opened, tmp_path, monkeypatch, refused):
    new = opened(tmp_path / "new.db")
    monkeypatch.setattr(restore, "_merge_log", lambda *_: new.repair())
    with refused("unavailable"):
        new.restore(*saved)
    with new._store.reading() as transaction:
        assert (names(new), list(transaction.scan(schema.samples))) == ([], [])


def test_a_backup_may_lack_a_column_but_not_hold_an_unknown_one(saved, opened, tmp_path, refused):
    records = list(archive.read(*saved))
    archive.write(*saved, [(table, {**row, "novel": 1}, content) for table, row, content in records])
    with refused("bad_backup"):
        opened(tmp_path / "new.db").restore(*saved)
    for _, row, _ in records:
        row.pop("valid_until", None)
    archive.write(*saved, records)
    assert len(opened(tmp_path / "new.db").restore(*saved).added) == 3


def test_what_was_erased_under_an_earlier_release_stays_erased(opened, tmp_path):
    folder = shutil.copytree(RELEASED[0].with_name("0.2.0"), tmp_path / "old")
    with contextlib.closing(sqlite3.connect(folder / "club.db")) as old, old:
        old.execute("DELETE FROM subjects WHERE name = 'member-0'")
        old.execute(
            "INSERT INTO log (time, action, subject, outcome, actor) VALUES (4e9, 'remove', 'member-0', '', '')"
        )
    gallery = opened(folder / "club.db", key_file=folder / "club.keys")
    assert gallery.restore(folder / "club.backup", "generated people", replace=True).kept_erased == [
        "member-0"
    ]
    gallery.backup(folder / "club.backup", "generated people")


def test_a_key_that_a_backup_knows_as_revoked_is_revoked(club, sql, tmp_path, cheap_passphrases):
    key, secret = club.keys.create("admin")
    ((sealed,),) = sql("SELECT sealed FROM api_keys")
    club.keys.revoke(key.id)
    club.backup(tmp_path / "saved", "words")
    sql("UPDATE api_keys SET revoked = 0, sealed = :sealed", sealed=sealed)
    assert club.keys.authenticate(secret)
    club.restore(tmp_path / "saved", "words", replace=True)
    assert club.keys.authenticate(secret) is None


def test_an_outdated_calibration_stops_only_its_own_decisions(club, saved, opened, hand, tmp_path, refused):
    club.enroll("palm", synthetic.capture("palm-crop", 0).png(), trait="palm-crop")
    with club._store.writing() as transaction:
        traits.choose(transaction, "vein-crop", "radon", Model("radon", "vein-crop", "0", {}).to_bytes())
    club.backup(*saved)
    restored = opened(tmp_path / "restored.db")
    restored.restore(*saved)
    for gallery in (club, restored):
        assert list(gallery.repair()) == ["The calibration of vein-crop"]
        assert gallery.verify("palm", synthetic.capture("palm-crop", 0, 1).png(), trait="palm-crop")
        with refused("wrong_model"):
            gallery.verify("member-0", hand(0, 1))
        gallery.use_method("default", trait="vein-crop")
        assert gallery.verify("member-0", hand(0, 1))


def test_a_lock_from_an_earlier_release_holds_at_every_terminal(opened, tmp_path, wait):
    folder = shutil.copytree(RELEASED[0].with_name("0.2.0"), tmp_path / "old")
    with contextlib.closing(sqlite3.connect(folder / "club.db")) as old, old:
        old.execute("INSERT INTO failures VALUES ('subject', 'member-0', 10, ?, NULL)", [time.time() + 120])
    gallery = opened(folder / "club.db", key_file=folder / "club.keys")
    assert gallery.verify("member-0", folder / "member-0.png", terminal="any").retry_after == 120
    wait(120)
    assert gallery.verify("member-0", folder / "member-0.png", terminal="any")


def test_a_backup_clears_away_the_drafts_of_killed_ones(tmp_path, cheap_passphrases):
    for name in ("killed", "running"):
        (tmp_path / f".thenar-{name}.part").mkdir()
        (tmp_path / f".thenar-{name}.part/backup").touch()
    os.utime(tmp_path / ".thenar-killed.part/backup", (0, 0))
    archive.write(tmp_path / "saved", "words", [])
    assert {path.name for path in tmp_path.iterdir()} == {".thenar-running.part", "saved"}


def test_a_camera_door_is_still_one_after_a_restore(opened, location, tmp_path, cheap_passphrases):
    old, new = opened(tmp_path / "old.db"), opened(location)
    old.cameras.report(door := Caller.terminal("front"))
    old.backup(tmp_path / "saved", "words")
    for _ in range(2):
        new.restore(tmp_path / "saved", "words")
        assert cameras.is_camera(new._store, door)
        assert new.cameras.list() == old.cameras.list()


def test_a_key_that_a_restore_or_a_repair_revokes_takes_its_camera(
    opened, location, tmp_path, sql, cheap_passphrases
):
    here, there = opened(location), opened(tmp_path / "there.db")
    keys = {name: there.keys.create("terminal", name)[0] for name in ("here", "there", "damaged")}
    for key in keys.values():
        there.cameras.report(key.caller)
    there.backup(tmp_path / "first", "words")
    here.restore(tmp_path / "first", "words")
    here.keys.revoke(keys["here"].id)
    there.keys.revoke(keys["there"].id)
    there.backup(tmp_path / "second", "words")
    here.restore(tmp_path / "second", "words")
    assert [camera.name for camera in here.cameras.list()] == [keys["damaged"].caller.actor]
    sql("UPDATE api_keys SET role = 'admin' WHERE name = 'damaged'")
    here.repair()
    assert here.cameras.list() == []


def test_a_door_that_fails_changes_no_subject_and_names_nobody_erased(club, hand):
    request = Request(Caller.terminal("front"), [hand(0, 1)], claim="member-0")
    accept = club.decide(request)
    with club._store.reading() as transaction:
        before = events.last(transaction)
    club.note_door_failure(request, accept)
    with club._store.reading() as transaction:
        assert events.only_visits_since(transaction, before)
    club.remove("member-0")
    club.note_door_failure(request, accept)
    assert [event.subject for event in club.log(outcome="failed")] == [None, None]


def test_an_export_holds_nothing_of_a_names_earlier_holder(club, hand, sql):
    """0.2.0 left the names of those whom it removed in the log."""
    for name in ("enrolled", "renamed"):
        for action in ("verify", "remove"):
            line = "INSERT INTO log (time, action, subject, outcome, actor) VALUES (1, :action, :name, '', 'old')"
            sql(line, action=action, name=name)
    club.enroll("enrolled", hand(7))
    club.rename("member-0", "renamed")
    for name, actions in {"enrolled": ["enroll"], "renamed": ["rename", "enroll"]}.items():
        with zipfile.ZipFile(io.BytesIO(club.export(name))) as file:
            assert [event["action"] for event in json.loads(file.read("subject.json"))["events"]] == actions

import fcntl
import os
import re
import shutil
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

from thenar.gallery import Gallery, Records
from thenar.storage import disk, schema
from thenar.storage.sealing import KeyFile
from thenar.upkeep import rekey


def secrets(gallery):
    return set(re.findall("[0-9a-f]{64}", gallery.key_file.read_text()))


def test_the_key_is_private_and_announced(location, opened, caplog, private_home):
    gallery = opened(location)
    opened(location)
    assert gallery.key_file.is_relative_to(private_home)
    assert stat.S_IMODE(gallery.key_file.stat().st_mode) == 0o600
    assert [str(gallery.key_file) in message for message in caplog.messages] == [True]


def test_a_missing_or_wrong_key_changes_nothing(club, location, opened, tmp_path, hand, refused):
    club.key_file.rename(tmp_path / "kept")
    with refused("missing_key"):
        Gallery(location)
    assert not club.key_file.exists()
    with refused("wrong_key"):
        Gallery(location, key_file=opened(tmp_path / "other.db").key_file)
    assert opened(location, key_file=tmp_path / "kept").verify("member-0", hand(0, 1))


def test_some_other_file_is_never_taken_for_a_key_file(tmp_path, refused):
    (tmp_path / "notes").write_text("somebody's work")
    with refused("wrong_key"):
        Gallery(tmp_path / "club.db", key_file=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "somebody's work"


@pytest.mark.parametrize("one_key_file", [False, True])
def test_galleries_keep_their_keys_when_moved_copied_and_rekeyed(tmp_path, hand, monkeypatch, one_key_file):
    if one_key_file:
        monkeypatch.setenv("THENAR_KEY_FILE", str(tmp_path / "keys"))
    for name in ("first #1?%41.db", "second.db"):
        with Gallery(tmp_path / "club.db") as gallery:
            gallery.enroll("member-0", hand(0), trait="vein-crop")
        (tmp_path / "club.db").rename(tmp_path / name)
    shutil.copy(tmp_path / "second.db", tmp_path / "copy.db")
    for path in [*tmp_path.glob("*.db")] * 2:
        with Gallery(path, create=False) as gallery:
            assert gallery.verify("member-0", hand(0, 1))
            gallery.rekey()


def test_rekey_shuts_out_the_old_key_but_not_a_running_replica(
    club, location, opened, tmp_path, hand, sql, refused
):
    replica, secret = opened(location), club.keys.create_first()
    shutil.copy(club.key_file, tmp_path / "leaked")
    before = sql("SELECT sealed FROM samples")
    club.rekey()
    with refused("wrong_key"):
        Gallery(location, key_file=tmp_path / "leaked")
    assert not set(before) & set(sql("SELECT sealed FROM samples"))
    assert replica.identify(hand(0, 1)).subject == "member-0"
    assert replica.keys.authenticate(secret)
    assert replica.repair() == {}


def test_rekey_retires_the_old_key_and_no_other(location, opened, tmp_path, hand):
    club, other = (opened(where, key_file=tmp_path / "keys") for where in (location, tmp_path / "other.db"))
    club.enroll("member-0", hand(0), trait="vein-crop")
    before = secrets(club)
    club._store.key_file.add()  # As left by a rekey that was killed.
    assert club.rekey()
    assert (len(secrets(club)), len(secrets(club) & before)) == (2, 1)
    assert opened(location, key_file=club.key_file).verify("member-0", hand(0, 1))
    opened(other.location, key_file=other.key_file).ping()


def test_a_copy_from_before_a_rekey_is_lost_only_with_the_retired_file(tmp_path, refused, opened, caplog):
    Records(tmp_path / "club.db").close()
    shutil.copy(tmp_path / "club.db", tmp_path / "copy.db")
    with Records(tmp_path / "club.db") as club:
        assert club.rekey()
        retired = club.rekey()
    assert stat.S_IMODE(retired.stat().st_mode) == 0o600
    retired.rename(tmp_path / "away")
    with refused("wrong_key"):
        Records(tmp_path / "copy.db")
    (tmp_path / "away").rename(retired)
    opened(tmp_path / "copy.db").ping()
    assert "Rekey it again" in caplog.text
    retired.unlink()
    opened(tmp_path / "copy.db").ping()


def test_a_snapshot_from_before_a_rekey_can_be_put_back(tmp_path, hand):
    with Gallery(tmp_path / "club.db") as club:
        club.enroll("member-0", hand(0), trait="vein-crop")
    snapshot = (tmp_path / "club.db").read_bytes()
    with Records(tmp_path / "club.db") as club:
        club.rekey()
    (tmp_path / "club.db").write_bytes(snapshot)
    with Gallery(tmp_path / "club.db") as club:
        assert club.verify("member-0", hand(0, 1))
        assert club.rekey()
    assert len(secrets(club)) == 1


def test_a_key_whose_line_names_no_gallery_is_retired_too(tmp_path, opened):
    with Records(tmp_path / "club.db") as club:
        (old,) = secrets(club)
    club.key_file.write_text(f"thenar-key-1 {old}\n")
    assert old in opened(club.location).rekey().read_text()
    assert old not in secrets(club)


@pytest.mark.parametrize("obstacle", [Path.mkdir, lambda path: path.write_text("somebody's work")])
def test_a_key_that_cannot_be_retired_stays(tmp_path, opened, caplog, obstacle):
    club = opened(tmp_path / "club.db", key_file=tmp_path / "keys")
    obstacle(tmp_path / "keys.retired")
    assert club.rekey() is None
    assert "cannot be moved" in caplog.text
    assert len(secrets(club)) == 2


@pytest.mark.parametrize("order", [("club.db", "copy.db"), ("copy.db", "club.db")])
def test_a_key_stays_until_every_copy_in_use_has_left_it(tmp_path, opened, order, caplog):
    Records(tmp_path / "club.db").close()
    shutil.copy(tmp_path / "club.db", tmp_path / "copy.db")
    first, second = (opened(tmp_path / name) for name in order)
    shared = secrets(first)
    assert not first.rekey()
    assert "The old key stays" in caplog.text
    opened(second.location).ping()
    assert second.rekey()
    assert not shared & secrets(second)
    opened(first.location).ping()


def test_an_unfinished_rekey_costs_nobody_their_entry(club, location, opened, hand, monkeypatch):
    def interrupted(store, table):
        if table is schema.subjects:
            raise KeyboardInterrupt
        reseal(store, table)

    reseal = rekey._reseal
    with monkeypatch.context() as patch:
        patch.setattr(rekey, "_reseal", interrupted)
        with pytest.raises(KeyboardInterrupt):
            club.rekey()
    assert opened(location).identify(hand(0, 1)).subject == "member-0"
    club.enroll("new", hand(7))
    assert club.rekey()
    assert len(secrets(club)) == 1
    assert opened(location).repair() == {}


def test_a_mac_is_told_to_empty_its_drives_cache(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda handle, command: asked.append((os.fstat(handle).st_ino, command))
    )
    KeyFile(tmp_path / "keys", "id", "place").add()
    assert asked == [(path.stat().st_ino, 51) for path in (tmp_path / "keys", tmp_path)]


def test_a_reader_that_began_just_before_a_rekey_finds_the_new_key(location, opened, monkeypatch):
    club, find = opened(location), KeyFile.find

    def overtaken(*arguments, **options):
        monkeypatch.setattr(KeyFile, "find", find)
        club.rekey()
        return find(*arguments, **options)

    monkeypatch.setattr(KeyFile, "find", overtaken)
    assert opened(location).count() == 0
    assert len(secrets(club)) == 1


@pytest.mark.parametrize("ending", ["\r\n", "", " "])
def test_a_key_file_is_read_however_it_was_saved(tmp_path, opened, ending):
    places = tmp_path / "other.db", tmp_path / 'Zoë "a" \\.db'
    for place in places:
        Records(place, key_file=tmp_path / "keys").close()
    lines = (tmp_path / "keys").read_text().splitlines()
    (tmp_path / "keys").write_bytes(ending.join(lines).encode("utf-8-sig"))
    assert all(opened(place, key_file=tmp_path / "keys").rekey() for place in places)

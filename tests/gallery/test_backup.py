import shutil
import unicodedata
from datetime import date
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from thenar import synthetic
from thenar.errors import GalleryError, UsageError
from thenar.gallery import archive, packing, schema

RELEASED = sorted((Path(__file__).parent / "released").glob("[0-9]*"))


def test_a_backup_moves_a_gallery_to_another_machine_and_database(
    club, location, opened, hand, tmp_path, sql, cheap_passphrases
):
    club.set_valid_until("member-2", date(2999, 1, 1))
    secret, file = club.keys.create_first(), tmp_path / "club.backup"
    listed, events = club.subjects(), [(e.time, e.action, e.actor) for e in club.log()]
    club.backup(file, "Zoë's words")
    assert b"member" not in file.read_bytes()
    moved = opened(tmp_path / "moved.db", key_file=tmp_path / "other.key")
    moved.restore(file, unicodedata.normalize("NFD", "Zoë's words"))
    assert moved.subjects() == listed
    assert [(e.time, e.action, e.actor) for e in moved.log()][1:] == events
    assert moved.keys.authenticate(secret)
    moved.enroll("new", hand(7))
    moved.backup(file, "back")
    club.restore(file, "back", replace=True)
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
        club.backup(tmp_path / "saved", "other words")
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


@pytest.mark.parametrize("release", [folder.name for folder in RELEASED])
def test_what_a_release_stored_still_opens(release, opened, tmp_path):
    folder = shutil.copytree(RELEASED[0].with_name(release), tmp_path / release)
    restored = opened(tmp_path / "restored.db")
    restored.restore(folder / "club.backup", "generated people")
    for gallery in (opened(folder / "club.db", key_file=folder / "club.keys", create=False), restored):
        assert [(each.name, each.valid_until) for each in gallery.subjects()] == [
            ("member-0", None),
            ("mëmber-1", date(2999, 12, 31)),
        ]
        assert gallery.verify("member-0", folder / "member-0.png")
        assert gallery.identify(folder / "member-0.png", trait="vein-crop").subject == "member-0"
        assert not gallery.verify("mëmber-1", folder / "member-0.png", trait="vein-crop")
        assert [key.role for key in gallery.keys.list()] == ["terminal"]
        assert not gallery.identify(synthetic.capture("vein-crop", 2).png(), terminal="door")
        assert gallery.repair() == {}
        with gallery._store.reading() as transaction:
            for row in transaction.scan(schema.samples):
                sample = packing.unpack(transaction.open(schema.samples, row))
                assert packing.digest(sample, row["subject"]) == row["digest"], "every pixel is as enrolled"


def test_a_key_that_a_backup_knows_as_revoked_is_revoked(club, sql, tmp_path, cheap_passphrases):
    key, secret = club.keys.create("admin")
    ((sealed,),) = sql("SELECT sealed FROM api_keys")
    club.keys.revoke(key.id)
    club.backup(tmp_path / "saved", "words")
    sql("UPDATE api_keys SET revoked = 0, sealed = :sealed", sealed=sealed)
    assert club.keys.authenticate(secret)
    club.restore(tmp_path / "saved", "words", replace=True)
    assert club.keys.authenticate(secret) is None

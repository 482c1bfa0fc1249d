import random
import sqlite3
import stat
import subprocess
import traceback
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from thenar import images
from thenar.errors import ThenarError
from thenar.gallery import Gallery
from thenar.members import cohort, references, subjects
from thenar.members.methods import made_by
from thenar.storage import events, schema, sqlite

sqlite_only = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def on_disk(location):
    """Copied by another process: closing a file of its own would cost this one its SQLite locks."""
    return subprocess.run(
        ["cat", *Path(location).parent.glob("club.db*")], capture_output=True, check=True
    ).stdout


def test_the_migrations_build_the_schema(location, opened):
    scripts = ScriptDirectory(str(Path(schema.__file__).with_name("migrations")))
    assert [script.revision for script in scripts.walk_revisions()][::-1] == list(schema.REVISIONS)
    with opened(location)._store.reading() as transaction:
        context = MigrationContext.configure(
            transaction.connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert compare_metadata(context, schema.metadata) == []


def test_a_missing_gallery_is_not_made_by_a_reader(location, private_home, tmp_path, refused):
    with refused("no_gallery"):
        Gallery(location, create=False)
    assert not [*private_home.rglob("*.key"), *tmp_path.iterdir()]


@pytest.mark.parametrize("foreign", ["text", "database"])
def test_another_kind_of_file_is_left_alone(tmp_path, foreign, refused):
    path = tmp_path / "notes"
    if foreign == "text":
        path.write_text("not a database, but somebody's work")
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("CREATE TABLE invoices (total)")
    before = path.read_bytes()
    with refused("not_a_gallery"):
        Gallery(path)
    assert path.read_bytes() == before


def test_a_newer_gallery_is_refused_untouched(club, location, sql, hand, refused):
    sql("UPDATE thenar_version SET version_num = '9999'")
    with refused("newer_gallery"):
        club.verify("member-0", hand(0))
    with refused("newer_gallery"):
        Gallery(location)
    assert sql("SELECT version_num FROM thenar_version") == [("9999",)]


@sqlite_only
def test_nothing_biometric_is_readable_on_disk(club, location, hand):
    template = club.method().extract(images.load(hand(0))).to_bytes()
    assert not [part for part in (b"IHDR", hand(0)[99].tobytes(), template[:32]) if part in on_disk(location)]
    assert stat.S_IMODE(Path(location).stat().st_mode) == 0o600


@sqlite_only
def test_removal_leaves_nothing_in_the_file_or_its_journal(club, location, sql):
    # Many rows of many sizes, so that SQLite moves them between pages as their neighbours go.
    rng = random.Random(0)
    with club._store.writing() as transaction:
        for number in range(1500):
            subjects.add(transaction, f"s{number}", None)
            identity = {"subject": f"s{number}", "trait": "vein-crop", "digest": ""}
            references.add(
                transaction, bytes(rng.randrange(200, 1500)), bytes(rng.randrange(100, 900)), "", **identity
            )
    stored = sql("SELECT subject, sealed FROM samples UNION ALL SELECT subject, sealed FROM templates")
    assert sql("PRAGMA page_size") == [(schema.SQLITE_PAGE_BYTES,)]
    gone = rng.sample(sorted({subject for subject, _ in stored}), 1000)
    with club._store.writing() as transaction:
        for name in gone[1:]:
            subjects.erase(transaction, name, None)
    club.remove(gone[0])
    content = on_disk(location)
    windows = {content[start : start + 16] for start in range(0, len(content), 16)}
    found = {
        subject
        for subject, sealed in stored
        if any(sealed[start : start + 16] in windows for start in range(len(sealed) - 15))
    }
    assert found == {subject for subject, _ in stored} - set(gone)


@sqlite_only
def test_a_removal_succeeds_beside_a_long_reader_and_is_wiped_after_it(
    club, location, opened, sql, hand, monkeypatch, caplog, eventually
):
    monkeypatch.setattr(sqlite, "SETTLE_SECONDS", 0.1)
    ((sealed,),) = sql("SELECT sealed FROM templates WHERE subject = 'member-0'")
    door = opened(location)
    with door._store.reading():
        club.remove("member-0")
        assert "The change is made" in caplog.text
        assert not door.verify("member-0", hand(0, 1), terminal="door")
    eventually(lambda: sealed[-400:-380] not in on_disk(location))


@sqlite_only
def test_the_file_alone_holds_every_confirmed_member_and_key(club, location, opened, hand, tmp_path):
    def copied():
        copy = tmp_path / f"copy-{len(list(tmp_path.iterdir()))}.db"
        subprocess.run(["cp", location, copy], check=True)
        return opened(copy, create=False)

    opened(location).verify("member-0", hand(0, 1), terminal="door")
    key, secret = club.keys.create("terminal")
    assert copied().keys.authenticate(secret)
    club.keys.revoke(key.id)
    assert copied().keys.authenticate(secret) is None
    for change in (
        lambda: club.enroll("one", hand(6)),
        lambda: club.enroll_many({"many": hand(7)}),
        lambda: club.set_valid_until("one", date(2020, 1, 1)),
        club.remove_expired,
        lambda: club.remove("member-0"),
    ):
        change()
        assert copied().subjects() == club.subjects()


@sqlite_only
def test_checkpoints_keep_the_journal_short_and_never_overlap_a_writer(club, location, monkeypatch):
    monkeypatch.setattr(sqlite, "_JOURNAL_BYTES", 50_000)
    club.close()
    shut_out = []

    @sa.event.listens_for(club._store.database._engine, "before_cursor_execute")
    def try_to_write(connection, cursor, statement, *_):
        if "wal_checkpoint" in statement:
            assert cursor.connection.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
            with closing(sqlite3.connect(location, timeout=0)) as other:
                with pytest.raises(sqlite3.OperationalError, match="locked"):
                    other.execute("BEGIN IMMEDIATE")
                shut_out.append(statement)

    for _ in range(40):
        club.ping()
        assert Path(f"{location}-wal").stat().st_size < 100_000
    club.remove("member-0")
    assert len(shut_out) > 2


def test_a_lost_gallery_is_told_from_a_first_start(tmp_path, refused):
    for key_file in (None, tmp_path / "keys"):
        path = tmp_path / f"{key_file is None}.db"
        for _ in range(2):
            Gallery(path, key_file=key_file, create="unless_lost").close()
        path.unlink()
        with refused("no_gallery"):
            Gallery(path, key_file=key_file, create="unless_lost")
        assert not path.exists()
        path.touch()
        with refused("no_gallery"):
            Gallery(path, key_file=key_file, create="unless_lost")


@sqlite_only
def test_the_database_does_no_more_for_a_request_in_a_larger_gallery(club, hand, monkeypatch):
    monkeypatch.setattr(cohort, "COHORT", 1)
    monkeypatch.setattr(references, "MAX_REFERENCES", 3)
    steps = []

    @sa.event.listens_for(club._store.database._engine, "checkout")
    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    def work(person):
        club.warm()
        steps.clear()
        club.enroll(f"new-{person}", hand(person))
        club.verify("member-0", hand(0, 1), terminal="door", idempotency_key=str(person))
        club.identify(hand(0, 1), terminal="door")
        club.subjects(limit=2)
        club.remove(f"new-{person}")
        return len(steps)

    small, version = work(7), made_by(club.method())
    with club._store.writing() as transaction:
        for name in (f"s{number}" for number in range(500)):
            subjects.add(transaction, name, None)
            references.add(transaction, b"", b"", version, subject=name, trait="vein-crop", digest="")
            events.record(transaction, "enroll", "desk", name)
    assert work(8) < small + 100


DAMAGE = {
    "swapped": "UPDATE templates SET sealed = (SELECT sealed FROM templates WHERE subject = 'member-1')",
    "relabelled": "UPDATE templates SET digest = 'other'",
    "cut": "UPDATE templates SET sealed = substr(sealed, 1, 5)",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_template_costs_only_its_subject_and_is_mended(
    club, location, opened, sql, hand, damage, refused
):
    sql(f"{DAMAGE[damage]} WHERE subject = 'member-0'")
    gallery = opened(location)
    with refused("damaged"):
        gallery.verify("member-0", hand(1, 1))
    assert gallery.identify(hand(1, 1)).subject == "member-1"
    gallery.enroll("new", hand(7))
    gallery.rekey()
    assert gallery.repair() == {"member-0": "mended"}
    assert gallery.identify(hand(0, 1)).subject == "member-0"


def test_a_sample_moved_to_another_subject_is_never_trusted(club, sql, hand, refused, caplog):
    club.warm()
    sql("UPDATE samples SET subject = 'member-0' WHERE subject = 'member-1'")
    sql("UPDATE templates SET subject = 'member-0', made_by = 'old' WHERE subject = 'member-1'")
    with refused("damaged"):
        club.verify("member-0", hand(1, 1))
    assert not club.identify(hand(1, 1))
    assert "damaged" in caplog.text
    assert set(club.repair()) == {"member-0", "member-1"}
    assert club.verify("member-0", hand(0, 1))
    assert not club.verify("member-0", hand(1, 1))


def test_an_altered_last_day_admits_nobody_and_erases_nobody(club, sql, hand, refused):
    sql("UPDATE subjects SET valid_until = '2999-01-01' WHERE name = 'member-0'")
    sql("UPDATE subjects SET valid_until = '1999-oops' WHERE name = 'member-1'")
    with refused("damaged"):
        club.verify("member-0", hand(0, 1))
    assert [subject.expired for subject in club.subjects()] == [True, True, False]
    assert club.remove_expired() == []
    club.repair()
    assert club.verify("member-0", hand(0, 1)).reason == "expired"
    assert club.remove_expired() == []


def test_requests_fail_closed_while_postgres_is_away_and_then_recover(
    postgres, reachable, opened, hand, refused
):
    gallery = opened(postgres)
    gallery.enroll("member-0", hand(0), trait="vein-crop")
    reachable(False)
    for ask in (gallery.ping, lambda: gallery.identify(hand(0)), lambda: gallery.verify("member-0", hand(0))):
        with refused("unavailable"):
            ask()
    reachable(True)
    assert gallery.identify(hand(0, 1))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:s3cret@/db?host={nowhere}",
        "postgres://u@/db?host={nowhere}&password=s3cret",
        "postgresql://u:a@s3cret@/db?host={nowhere}",
        "postgresql://u:s3cret/db?host={nowhere}",
        "postgresql:/u:s3cret@/db",
        "mysql://u:s3cret@/db",
        "dbname=db password=s3cret",
    ],
)
def test_no_message_holds_a_password(url, tmp_path):
    with pytest.raises(ThenarError) as caught:
        Gallery(url.format(nowhere=tmp_path))
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


@sqlite_only
@pytest.mark.parametrize("junk", ["junk", b"\xff", 1e300])
def test_damage_outside_the_seals_stops_no_list_or_backup(
    club, sql, opened, hand, tmp_path, cheap_passphrases, junk
):
    club.keys.create("terminal")
    club.verify("member-0", hand(7), terminal="door")
    for table, columns in {
        "subjects": ["enrolled", "folded"],
        "api_keys": ["name", "created"],
        "locks": ["failures", "time", "seconds"],
        "budgets": ["failures", "time"],
        "methods": ["arrival"],
        "log": ["time", "action", "subject", "trait", "outcome", "actor"],
    }.items():
        sql(
            f"UPDATE {table} SET {', '.join(f'{name} = :junk' for name in columns)} WHERE rowid = 1",
            junk=junk,
        )
    assert club.verify("member-0", hand(7), terminal="door").reason == "no_match"
    assert (len(club.subjects()), len(club.keys.list()), len(list(club.log()))) == (3, 1, 6)
    club.backup(tmp_path / "saved", "words")
    restored = opened(tmp_path / "restored.db")
    restored.restore(tmp_path / "saved", "words")
    assert restored.verify("member-0", hand(0, 1))


@sqlite_only
@pytest.mark.parametrize("newcomers", [0, 1, 2, 3])
def test_searches_follow_a_rollback_however_far_the_gallery_has_come_since(
    club, location, opened, hand, newcomers
):
    with closing(sqlite3.connect(location)) as live, closing(sqlite3.connect(":memory:")) as earlier:
        live.backup(earlier)
        club.enroll("member-3", hand(3))
        club.remove("member-0")
        assert club.identify(hand(3, 1)).subject == "member-3"
        earlier.backup(live)
    people = {"member-0": 0} | {f"member-{3 + n}": 4 + n for n in range(newcomers)}
    for name, person in people.items():
        opened(location).enroll(name, hand(person))
    assert [club.identify(hand(person, 1)).subject for person in people.values()] == list(people)
    assert not club.identify(hand(3, 1))


def test_an_older_view_is_not_taken_for_a_rollback(club, hand, caplog):
    with club._store.reading() as older:
        club.enroll("new", hand(7))
        club.warm()
        assert len(club._indexes.current(older, club.method()).numbers()) == 4
    assert "rolled back" not in caplog.text


@sqlite_only
def test_a_running_process_follows_a_gallery_that_was_made_anew(club, location, opened, hand, refused):
    club.warm()
    for file in Path(location).parent.glob("club.db*"):
        file.unlink()
    with refused("no_gallery"):
        club.verify("member-0", hand(0, 1))
    anew = opened(location)
    anew.enroll("new", hand(7), trait="vein-crop")
    assert club.identify(hand(7, 1)).subject == "new"
    assert not club.identify(hand(0, 1))
    assert club.key_file == anew.key_file
    assert len(list(anew.log())) == 3


@sqlite_only
def test_a_file_swapped_under_its_journal_is_refused_untouched(club, location, tmp_path, hand, refused):
    Gallery(tmp_path / "other").close()
    content = (tmp_path / "other").read_bytes()
    (tmp_path / "other").replace(location)
    with refused("unavailable"):
        club.verify("member-0", hand(0, 1))
    club.close()
    assert Path(location).read_bytes() == content


def test_a_damaged_change_counter_stops_no_enrolment(club, sql, hand):
    sql("UPDATE gallery SET changes = 1")
    club.enroll("new", hand(7))
    assert club.identify(hand(7, 1)).subject == "new"

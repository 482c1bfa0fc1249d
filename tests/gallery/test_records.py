import io
import json
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from thenar import images
from thenar.access import log
from thenar.gallery import Gallery, Limits, csv_lines
from thenar.members import enrolment
from thenar.storage import names, schema

DAY = 24 * 3600


@pytest.fixture
def saved(club, tmp_path, cheap_passphrases):
    club.update("member-0", groups=["gym", "pool"])
    club.backup(tmp_path / "saved", "words")
    return tmp_path / "saved", "words"


def test_a_rename_reaches_the_index_the_log_and_later_backups(club, saved, location, opened, hand, refused):
    other = opened(location)
    assert other.identify(hand(0, 1)).subject == "member-0"
    with refused("name_taken"):
        club.rename("member-0", "member-1")
    club.rename("member-0", "Zoë")
    assert other.identify(hand(0, 1)).subject == "Zoë"
    assert club.enroll("Zoë", hand(0)).qualities == []
    assert (club.subject("Zoë").groups, club.repair()) == (("gym", "pool"), {})
    assert {event.subject for event in club.log()} == {"Zoë", "member-1", "member-2"}
    earlier = saved[0].read_bytes()
    club.backup(*saved)
    saved[0].write_bytes(earlier)
    club.remove("Zoë")
    assert club.restore(*saved, replace=True).kept_erased == ["member-0"]


def test_a_rename_hides_no_ban_or_removal_from_a_restore(club, saved, hand, tmp_path):
    club.set_valid_until("member-0", date(2999, 1, 1))
    club.enroll("member-0", hand(7), further_hand=True)
    club.backup(*saved)
    club.rename("member-0", "Zoe")
    club.rename("Zoe", "Zoë")
    club.backup(later := tmp_path / "later", "words")
    club.set_valid_until("Zoë", date(2020, 1, 1))
    club.remove_sample("Zoë", club.samples("Zoë")[1].id)
    for file, name in ((saved[0], "member-0"), (later, "Zoë"), (saved[0], "member-0")):
        assert club.restore(file, "words", replace=True).kept_day == [name]
        assert (club.subject(name).valid_until, club.subject(name).samples) == (date(2020, 1, 1), 1)
        assert {event.subject for event in club.log()} == {None, name, "member-1", "member-2"}
    club.remove("member-0")
    assert club.restore(later, "words", replace=True).kept_erased == ["Zoë"]
    assert {event.subject for event in club.log()} == {None, "member-1", "member-2"}


def test_a_ban_outlasts_its_line_in_the_log(club, saved, wait):
    club.set_valid_until("member-0", date(2999, 1, 1))
    club.backup(*saved)
    wait(DAY)
    club.set_valid_until("member-0", date(2020, 1, 1))
    wait(40 * DAY)
    club.set_log_days(30)
    assert club.restore(*saved, replace=True).kept_day == ["member-0"]


def test_someone_whom_a_restore_dropped_can_still_be_erased(club, saved, hand, tmp_path, refused):
    club.enroll("later", hand(7))
    club.backup(tmp_path / "later", "words")
    club.restore(*saved, replace=True)
    club.remove("later")
    assert club.restore(tmp_path / "later", "words", replace=True).kept_erased == ["later"]
    assert not list(club.log(subject="later"))
    club.verify("mistyped", hand(0, 1), terminal="door")
    for name in ("later", "mistyped"):
        with refused("unknown_subject"):
            club.remove(name)


def test_erasing_a_names_former_holder_costs_its_new_holder_nothing(club, saved):
    club.rename("member-1", "leaver")
    club.rename("member-0", "member-1")
    club.remove("leaver")
    club.backup(*saved)
    club.restore(*saved, replace=True)
    assert [each.name for each in club.subjects()] == ["member-1", "member-2"]


def test_a_removed_sample_stays_removed_and_its_subject_stays(club, saved, hand, refused):
    (sample,) = club.samples("member-0")
    assert club.subject("member-0").enrolled <= sample.added <= datetime.now(UTC)
    assert sample.quality == club.method().extract(images.load(hand(0))).quality
    with refused("unknown_sample"):
        club.remove_sample("member-1", sample.id)
    club.remove_sample("member-0", sample.id)
    assert not club.identify(hand(0, 1))
    club.restore(*saved, replace=True)
    assert (club.repair(), club.samples("member-0")) == ({}, [])
    club.restore(*saved, replace=True, as_saved=True)
    assert [each.added for each in club.samples("member-0")] == [sample.added]


def test_a_restore_gives_back_no_right_that_was_taken_away(club, saved):
    club.update("member-0", groups=["gym", "sauna"], suspended=True)
    assert club.restore(*saved, replace=True).kept_rights == ["member-0"]
    assert (club.subject("member-0").groups, club.subject("member-0").suspended) == (("gym",), True)
    club.restore(*saved, replace=True, as_saved=True)
    assert (club.subject("member-0").groups, club.subject("member-0").suspended) == (("gym", "pool"), False)


def test_a_new_image_replaces_the_least_useful_and_never_a_further_hand(club, hand, monkeypatch):
    monkeypatch.setattr(enrolment, "MAX_REFERENCES", 3)
    club.enroll("member-0", hand(7), further_hand=True)
    replaced = [club.enroll("member-0", hand(0, shot)).replaced for shot in (1, 2, 3)]
    assert (replaced, club.subject("member-0").samples) == ([0, 1, 1], 3)
    assert club.identify(hand(7, 1)).subject == "member-0"
    assert np.array_equal(club.sample("member-0", club.samples("member-0")[-1].id).pixels, hand(0, 3))


def test_an_enrolment_can_insist_on_a_new_name_or_a_known_one(club, hand, refused):
    with refused("name_taken"):
        club.enroll("member-0", hand(7), new=True, further_hand=True)
    with refused("unknown_subject"):
        club.enroll("member-o", hand(7), new=False, further_hand=True)
    assert [len(club.enroll("new", hand(7), new=True).qualities) for _ in range(2)] == [1, 0]


def test_an_export_holds_one_person_whole(club, hand):
    club.enroll("new", hand(7), consent="form 12", actor="desk")
    score = club.verify("new", hand(7, 1)).score
    with zipfile.ZipFile(io.BytesIO(club.export("new"))) as file:
        facts = json.loads(file.read("subject.json"))
        assert np.array_equal(images.load(file.read(facts["samples"][0]["file"])).pixels, hand(7))
        assert b"member" not in file.read("log.csv") + file.read("subject.json")
    assert (facts["enrolled_by"], facts["consent"], facts["events"][0]["score"]) == ("desk", "form 12", score)


def test_a_jpeg_stays_one_through_a_rename_a_backup_and_an_export(club, hand, tmp_path, cheap_passphrases):
    Image.fromarray(hand(7)).save(scan := tmp_path / "scan.jpg", quality=90, comment="Ann", dpi=(70, 70))
    club.enroll("new", scan)
    club.rename("new", "other")
    club.backup(tmp_path / "saved", "words")
    with Gallery(tmp_path / "restored.db") as restored:
        restored.restore(tmp_path / "saved", "words")
        assert restored.verify("other", hand(7, 1))
        assert not restored.enroll("other", images.load(scan).pixels).qualities, "it is known by its pixels"
        with zipfile.ZipFile(io.BytesIO(restored.export("other"))) as file:
            (listed,) = json.loads(file.read("subject.json"))["samples"]
            exported = file.read(listed["file"])
    assert (Path(listed["file"]).suffix, listed["dpi"]) == (".jpg", 70)
    assert len(exported) < scan.stat().st_size
    assert Image.open(io.BytesIO(exported)).info.keys() == {
        "jfif",
        "jfif_version",
        "jfif_unit",
        "jfif_density",
    }
    assert np.array_equal(images.load(exported).pixels, images.load(scan).pixels)


def test_an_export_holds_the_sketches_of_that_persons_visits_only(club, location, hand):
    with Gallery(location) as refusing_replays:
        assert refusing_replays.verify("member-0", hand(0, 1), terminal="front")
    exports = [zipfile.ZipFile(io.BytesIO(club.export(name))) for name in ("member-0", "member-1")]
    assert [sum(name.startswith("sketches/") for name in each.namelist()) for each in exports] == [1, 0]


def test_removal_takes_the_name_out_of_the_log_for_good(club, saved, location, sql, hand):
    club.identify(hand(0, 1), terminal="door")
    club.remove("member-0")
    sql("DELETE FROM log WHERE action = 'enroll'")
    club.restore(*saved, replace=True)
    assert "member-0" not in str(sql("SELECT * FROM log"))
    assert club.log_counts()["accepted"] == 1
    club.close()
    assert "://" in location or b"member-0" not in Path(location).read_bytes()


def test_the_log_is_kept_for_as_long_as_the_site_says(wait, club, sql):
    wait(10 * DAY)
    club.unlock("member-0")
    assert len(list(club.log())) == 4
    club.set_log_days(7)
    assert sql("SELECT action FROM log ORDER BY id") == [("unlock",), ("set-retention",)]
    wait(8 * DAY)
    assert (list(club.log()), club.log_counts()) == ([], {})
    club.unlock("member-1")
    assert sql("SELECT subject FROM log") == [("member-1",)]


@pytest.mark.parametrize("few_names", [1, 500])
def test_the_log_says_who_came_through_a_door_and_who_failed(
    club, location, opened, hand, refused, monkeypatch, few_names
):
    monkeypatch.setattr(log, "_FEW_NAMES", few_names)
    gallery = opened(location, limits=Limits(slow_after=1))
    club.doors.add("front")
    club.update("member-1", suspended=True)
    for person in (0, 1, 7):
        gallery.identify(hand(person, 1), door="front", terminal="front")
    for code, image in {"slowed": hand(8), "not_an_image": b"text"}.items():
        with refused(code):
            gallery.identify(image, door="front", terminal="front")
    assert not gallery.identify(hand(2, 1), far=1e-300)
    outcomes = ["done", "accepted", "not_allowed", "no_match", "slowed", "unusable"]
    assert club.log_counts(door="front") == dict.fromkeys(outcomes, 1)
    (barred,) = club.log(door="front", search="BER-1")
    assert (barred.detail, barred.score > barred.threshold) == ("suspended", True)
    (near,) = club.log(search="member", outcome="no_match")
    assert (near.subject, near.detail) == ("member-2", "near_miss")


def test_filter_and_csv_agree_on_the_gallerys_day(club, sql):
    club.set_zone("Pacific/Auckland")
    sql("UPDATE log SET time = :time WHERE id = 2", time=datetime(2020, 6, 1, 12, 30, tzinfo=UTC).timestamp())
    day = date(2020, 6, 2)
    assert (
        "".join(csv_lines(club.log(since=day, until=day)))
        .splitlines()[1]
        .startswith("2,2020-06-02 00:30:00,")
    )
    assert club.log_counts(since=day, until=day) == {"done": 1}
    assert list(club.log(until=date(2020, 6, 1))) == []


def test_names_are_found_sorted_and_paged_as_people_type_them(club):
    club.import_roster("subject\nZoë\nÅsa\nGarcía\nO\u2019Neill\nSøren".encode())
    found = [club.subjects(search)[0].name for search in ("garcia", "o'neill", "soren")]
    assert found == ["García", "O\u2019Neill", "Søren"]
    assert [each.name for each in club.subjects(limit=2)] == ["Åsa", "García"]
    club.remove("García")
    assert club.subjects(after="García")[0].name == "member-0"


def test_the_database_alone_does_not_tell_who_was_erased(club, saved, sql, opened, tmp_path):
    club.remove("member-0")
    other = opened(tmp_path / "other.db")
    other.import_roster(b"subject\nmember-0")
    other.remove("member-0")
    with other._store.reading() as transaction:
        (elsewhere,) = transaction.scan(schema.erasures)
    ((mark,),) = sql("SELECT digest FROM erasures")
    assert len({mark, elsewhere["digest"], names.digest("member-0")}) == 3
    club.rekey()
    club.backup(tmp_path / "later", "words")
    (moved := opened(tmp_path / "moved.db")).restore(tmp_path / "later", "words")
    for gallery in (club, moved):
        assert gallery.restore(*saved, replace=True).kept_erased == ["member-0"]

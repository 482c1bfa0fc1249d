import stat
import zipfile

import pytest

from thenar.cli import main


def test_a_site_is_run_from_the_command_line(club, crops, ask, tmp_path):
    roster, probe = tmp_path / "roster.csv", crops / "member-0/1.png"
    roster.write_text("subject;groups;valid until;card\nmember-0;gym;01/02/2099;007\nnew;;;\n")
    assert ask("doors", "add", "gym", "--group", "gym", "--hours", "Mon-Sun 00:00-24:00")[0] == 0
    assert ask("keys", "create", "--role", "terminal", "--door", "pool")[1]["error"] == "unknown_door"
    assert ask("import", roster)[1]["error"] == "bad_roster"
    assert ask("import", roster, "--dates", "day-first", "--dry-run")[1]["added"] == ["new"]
    assert ask("identify", probe, "--door", "gym")[1]["reason"] == "not_allowed"
    assert ask("import", roster, "--dates", "day-first")[1]["updated"] == ["member-0"]
    assert ask("identify", probe, "--door", "gym")[1]["card"] == "007"
    assert ask("log", "--door", "gym", "--search", "ber", "--counts")[1]["counts"] == {
        "accepted": 1,
        "not_allowed": 1,
    }

    assert ask("rename", "member-0", "Ann")[0] == ask("set", "Ann", "--suspend", "--card", "")[0] == 0
    shown = ask("show", "Ann")[1]
    assert (shown["valid_until"], shown["suspended"], shown["card"]) == ("2099-02-01", True, None)
    assert ask("export", "Ann", "--out", tmp_path / "ann.zip")[0] == 0
    assert zipfile.is_zipfile(tmp_path / "ann.zip")
    assert stat.S_IMODE((tmp_path / "ann.zip").stat().st_mode) == 0o600
    assert ask("remove", "Ann", "--sample", shown["samples"][0]["id"])[0] == 0
    assert ask("show", "Ann")[1]["samples"] == []
    assert ask("retention", "30") == (0, {"days": 30})
    assert ask("doors", "set", "gym", "--always")[1] == {
        "name": "gym",
        "groups": ["gym"],
        "hours": [],
        "trait": None,
    }


def test_an_index_gives_new_subjects_their_rights(crops, ask, tmp_path):
    index = tmp_path / "index.csv"
    rows = f"{crops}/member-0/0.png,Ann,2001-01-01,gym\n{crops}/member-1/0.png,Bo,,\n"
    index.write_text(f"path,subject,expires,groups\n{rows}")
    assert ask("enroll", "--from", index, "--trait", "vein-crop")[1]["error"] == "bad_roster"
    index.write_text(f"path,subject,valid until,groups\n{rows}")
    assert ask("enroll", "--from", index, "--trait", "vein-crop", "--valid-until", "2099-01-01")[0] == 0
    assert [
        (each["valid_until"], each["groups"], each["samples"]) for each in ask("list")[1]["subjects"]
    ] == [
        ("2001-01-01", ["gym"], 1),
        ("2099-01-01", [], 1),
    ]
    assert ask("remove", "--expired", "--dry-run")[1] == {"removed": ["Ann"]}
    assert len(ask("list")[1]["subjects"]) == 2


def test_a_member_is_enrolled_afresh_but_never_a_whole_folder(club, crops, ask):
    assert ask("enroll", "member-0", crops / "member-0/1.png", "--replace")[1]["replaced"] == 1
    assert ask("enroll", "--from", crops, "--replace")[1]["error"] == "usage"


def test_an_erased_name_returns_only_on_purpose_and_then_with_its_rights(club, crops, ask, tmp_path):
    index = tmp_path / "index.csv"
    index.write_text(f"path,subject,groups\n{crops}/member-0/0.png,member-0,gym\n")
    for way_back in (("import", index, "--add-erased"), ("enroll", "--from", index)):
        assert ask("remove", "member-0")[0] == 0
        assert ask("import", index)[1]["kept_erased"] == ["member-0"]
        assert ask(*way_back)[0] == 0
        assert ask("show", "member-0")[1]["groups"] == ["gym"]


@pytest.mark.parametrize(
    ("command", "status", "made"),
    [
        ("doors add pool --hours never", 2, False),
        ("doors add pool --trait nose", 2, False),
        ("keys create --role king", 2, False),
        ("zone Mars/Olympus", 2, False),
        ("zone", 2, False),
        ("enroll Ann absent.png --trait vein-crop", 2, False),
        ("enroll Ann good.csv --trait vein-crop", 3, False),
        ("import backwards.csv", 2, False),
        ("import good.csv --dry-run", 0, False),
        ("import good.csv", 0, True),
        ("zone Europe/Berlin", 0, True),
        ("doors add pool", 0, True),
        ("keys create --role admin", 0, True),
    ],
)
def test_a_first_command_makes_the_gallery_only_if_it_stores_something(
    ask, tmp_path, monkeypatch, command, status, made
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.csv").write_text("subject\nAnn")
    (tmp_path / "backwards.csv").write_text("subject,valid from,valid until\nAnn,2031-01-01,2030-01-01")
    assert ask(*command.split(), "--gallery", "new.db")[0] == status
    assert (tmp_path / "new.db").exists() == made


def test_a_restore_is_tried_without_making_its_gallery(club, ask, tmp_path, monkeypatch):
    monkeypatch.setenv("THENAR_PASSPHRASE", "a long enough passphrase")
    backup, new = tmp_path / "club.backup", tmp_path / "new.db"
    assert ask("backup", backup)[0] == 0
    assert ask("restore", backup, "--dry-run", "--gallery", new)[1]["added"] == ["member-0", "member-1"]
    assert not new.exists()


def test_a_door_says_which_of_its_groups_nobody_is_in(club, ask, capsys):
    assert ask("set", "member-1", "--group", "Swimmers")[0] == 0
    assert main(["doors", "add", "pool", "--group", "swimmers", "--group", "staf"]) == 0
    assert capsys.readouterr().err == "Nobody is in the group 'staf' yet. Check its spelling.\n"

import stat
import zipfile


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

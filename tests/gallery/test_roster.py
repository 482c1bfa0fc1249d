import itertools
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.errors import UsageError
from thenar.inputs import days
from thenar.upkeep import importing, roster

PLAIN = 'subject,groups,valid from,valid until,card\nÅsa,"gym, pool",2030-01-02,2030-12-31,00417\nBo,,,,\n'
FORMS = [
    "\ufeffMembers 2030;;;;\r\n;;;;\r\nSubject;Groups;Valid_From;Valid Until;Card Number\r\n"
    "Åsa ;pool, gym;02.01.2030;31.12.2030;00417\r\n;;;;\r\nBo\r\n",
    "card\tsubject\tgroup\tvalid-from\tvalid-until\n"
    "00417\tA\u030asa\tgym;pool\t1/2/2030\t12/31/2030 0:00\n\tBo\t\t\tnever",
    PLAIN.replace("2030-01-02", "2-Jan-30").replace("2030-12-31", '"December 31, 2030"'),
]


@pytest.mark.parametrize("text", [PLAIN, *FORMS])
def test_a_roster_is_read_as_spreadsheets_save_it(text):
    assert roster.read(text.encode()).subjects == {
        "Åsa": {
            "groups": ("gym", "pool"),
            "valid_from": date(2030, 1, 2),
            "valid_until": date(2030, 12, 31),
            "card": "00417",
        },
        "Bo": {"groups": (), "valid_from": None, "valid_until": None, "card": None},
    }


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("subject,valid until\nBo,01/02/2030", "line 2: '01/02/2030' can be read in more than one way"),
        ("subject,valid until\nBo,0027-01-01", "year 27"),
        ("subject,valid until\nBo,47848", "not a day"),
        ("subject,valid untill\nBo,2030-01-01", "column 'valid untill'"),
        ("subject,Expiry\nBo,2030-01-01", "column 'expiry'"),
        ("subject,card\nBo,1.23E+15", "card number"),
        ("subject,groups\nBo,#N/A", "spreadsheet's error"),
        ("subject,card\nBo,1\nBo,2", "line 3: 'Bo' is also on line 2"),
        ("subject,card\n-----,", "not a name"),
        ("subject,card\n,1", "subject is empty"),
        ("subject,card\n", "lists nobody"),
    ],
)
def test_a_doubtful_roster_is_refused_with_its_cause(text, told):
    with pytest.raises(UsageError, match=told):
        roster.read(text.encode())


@given(
    st.dates(date(2000, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y"]),
)
def test_a_day_is_read_rightly_or_not_at_all(day, form):
    text = day.strftime(form)
    assert days.read(text, "month-first" if form.startswith("%m") else "day-first") == day
    try:
        found = days.read(text, days.order_of([text]))
    except UsageError:
        return
    assert found == day


def test_an_import_adds_and_updates_all_or_nothing(club, hand, refused):
    club.update("member-0", card="1", suspended=True)
    text = b"subject,groups,phone\nmember-0,gym,5\nmember-1,,6\nnew,pool,7\n"
    before, planned = club.subjects(), club.import_roster(text, dry_run=True)
    with refused("bad_roster"):
        club.import_roster(text + b"MEMBER-2,gym,8\n")
    assert club.subjects() == before
    assert club.import_roster(text) == planned
    assert (planned.added, planned.updated, planned.unchanged) == (["new"], ["member-0"], ["member-1"])
    assert planned.ignored_columns == ["phone"]
    kept = club.subject("member-0")
    assert (kept.groups, kept.card, kept.suspended) == (("gym",), "1", True)
    assert club.import_roster(text).changes == []

    assert club.repair() == {}
    waiting = club.verify("new", hand(7), terminal="door")
    assert (waiting.reason, waiting.fault) == ("no_match", None)
    with refused("not_enrolled"):
        club.verify("new", hand(7))
    club.enroll("new", hand(7), actor="desk")
    club.doors.add("pool", groups=["pool"])
    assert club.identify(hand(7, 1), door="pool").subject == "new"
    assert club.subject("new").enrolled_by == "desk"


def test_a_long_import_lets_others_in_between_its_steps_and_can_be_resumed(club, hand, monkeypatch, caplog):
    monkeypatch.setattr(importing, "SUBJECTS_PER_STEP", 2)
    roster = b"subject,groups\nAnn,gym\nBo,gym\nmember-0,gym\nCy,gym\nDi,gym"
    step, steps = club._store.step, itertools.count()

    def interrupted():
        if (number := next(steps)) == 1:
            club.update("member-0", suspended=True)
            club.enroll("Cy", hand(7))
        elif number == 2:
            raise KeyboardInterrupt
        return step()

    with monkeypatch.context() as patch:
        patch.setattr(club._store, "step", interrupted)
        with pytest.raises(KeyboardInterrupt):
            club.import_roster(roster)
    assert "after 4 of 5" in caplog.text
    assert club.import_roster(roster).added == ["Di"]
    assert all(list(club.subject(name).groups) == ["gym"] for name in ("Ann", "Bo", "member-0", "Cy", "Di"))
    assert club.subject("member-0").suspended
    assert club.verify("Cy", hand(7, 1))


def test_a_mistake_in_the_last_step_stops_the_first(club, monkeypatch, refused):
    monkeypatch.setattr(importing, "SUBJECTS_PER_STEP", 1)
    club.update("member-0", valid_until=date(2040, 1, 1))
    with refused("bad_date"):
        club.import_roster(b"subject,valid from\nAnn,2041-01-01\nmember-0,2041-01-01")
    assert club.count() == 3


@pytest.mark.parametrize(("card", "mangled"), [("00417", "417"), ("12345678901234567", "12345678901234500")])
def test_a_card_number_that_a_spreadsheet_mangled_is_refused(card, mangled, opened, tmp_path):
    gallery = opened(tmp_path / "club.db")
    gallery.import_roster(f"subject,card\nBo,{card}".encode())
    with pytest.raises(UsageError, match="as text"):
        gallery.import_roster(f"subject,card\nBo,{mangled}".encode())
    assert gallery.subject("Bo").card == card
    assert gallery.import_roster(b"subject,card\nBo,418").updated == ["Bo"]


def test_an_old_roster_brings_back_nobody_who_was_erased(club):
    text = b"subject,card\nmember-0,7\nnew,8"
    club.remove("member-0")
    done = club.import_roster(text)
    assert (done.added, done.kept_erased) == (["new"], ["member-0"])
    assert [change.subject for change in done.changes] == ["new"]
    assert club.count("member-0") == 0
    assert list(club.log(subject="member-0")) == []
    assert club.import_roster(text, add_erased=True).added == ["member-0"]
    assert club.import_roster(text).unchanged == ["member-0", "new"]

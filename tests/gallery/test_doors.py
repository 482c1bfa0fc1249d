import time
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.access.hours import Hours

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
MONDAY = datetime(2030, 1, 7)


def test_a_door_admits_its_groups_and_tells_others_only_after_a_match(club, hand, refused):
    club.doors.add("pool", groups=["Swimmers", "staff"])
    club.update("member-0", groups="swimmers", card="00417")
    ask = {"door": "pool", "terminal": "pool"}
    assert club.identify(hand(0, 1), **ask).card == "00417"
    barred = club.identify(hand(1, 1), **ask)
    assert (barred.reason, barred.detail, barred.subject) == ("not_allowed", "wrong_group", None)
    assert club.verify("member-1", hand(7), **ask).reason == "no_match"
    assert club.verify("member-0", hand(7), **ask).card is None
    assert club.identify(hand(1, 2), terminal="no door")
    club.doors.set("pool", groups=[])
    assert club.identify(hand(1, 3), **ask)
    with refused("unknown_door"):
        club.identify(hand(0, 2), door="sauna")


def test_suspension_and_the_first_day_hold_without_a_door(club, hand):
    club.update("member-0", suspended=True, card="1")
    club.set_valid_until("member-0", date(2999, 1, 1))
    club.update("member-1", valid_from=date(2999, 1, 1))
    club.update("member-2", valid_from=datetime.now(club.zone()).date())
    decisions = [club.identify(hand(person, 1)) for person in range(3)]
    assert [(each.reason, each.detail, each.card) for each in decisions] == [
        ("not_allowed", "suspended", None),
        ("not_allowed", "not_yet_valid", None),
        (None, None, None),
    ]


def test_hours_follow_the_wall_clock_through_daylight_saving(club, hand, monkeypatch):
    club.set_zone("Europe/Berlin")
    club.doors.add("bar", hours="Sat 22:00-04:00")
    # The clocks go forward on 31 March 2030, and back on 27 October.
    expected = {"03-30 20:59": False, "03-30 21:00": True, "03-31 01:59": True, "03-31 02:00": False}
    expected |= {"10-26 20:00": True, "10-27 02:59": True, "10-27 03:00": False, "10-27 21:30": False}
    for moment, is_open in expected.items():
        now = datetime.fromisoformat(f"2030-{moment}").replace(tzinfo=UTC).timestamp()
        monkeypatch.setattr(time, "time", lambda now=now: now)
        assert club.verify("member-0", hand(0, 1), door="bar").accepted == is_open, moment


@given(st.integers(0, 6), st.integers(0, 6), st.integers(0, 23), st.integers(1, 23))
def test_hours_cover_what_they_say(first, more, opens, length):
    hours = Hours.parse(f"{DAYS[first]} - {DAYS[(first + more) % 7]}  {opens}:00-{(opens + length) % 24}:00")
    expected = {
        (24 * (first + day) + opens + hour) % 168 for day in range(more + 1) for hour in range(length)
    }
    assert {hour for hour in range(168) if MONDAY + timedelta(hours=hour) in hours} == expected


@pytest.mark.parametrize(
    "text", ["", "Mon", "Mon 6-22", "M 06:00-07:00", "Mon- 06:00-07:00", "08:00-08:00", "Mon 06:00-24:01"]
)
def test_unclear_hours_are_refused(text, refused):
    with refused("bad_hours"):
        Hours.parse(text)


def test_a_door_sets_the_trait(club, hand, refused):
    club.doors.add("gym", trait="palm-crop")
    for trait in (None, "vein-crop"):
        with refused("wrong_trait"):
            club.identify(hand(0, 1), door="gym", trait=trait)


def test_doors_keys_and_rights_survive_upkeep(club, opened, hand, tmp_path, cheap_passphrases):
    door = club.doors.add("pool", groups=["swimmers"], hours=["00:00-24:00"], trait="vein-crop")
    _, secret = club.keys.create("terminal", door="pool")
    club.update("member-0", groups=["swimmers"], card="7", valid_from=date(2020, 1, 1), consent="form 12")
    listed = club.subjects()
    club.rekey()
    assert club.repair() == {}
    club.backup(tmp_path / "saved", "words")
    moved = opened(tmp_path / "moved.db")
    moved.restore(tmp_path / "saved", "words")
    for gallery in (club, moved):
        assert (gallery.doors.list(), gallery.subjects()) == ([door], listed)
        assert gallery.keys.authenticate(secret).door == "pool"
        assert gallery.identify(hand(0, 1), door="pool").card == "7"
    club.doors.remove("pool")
    assert club.keys.authenticate(secret) is None


def test_an_altered_door_admits_nobody(club, sql, hand, refused):
    club.doors.add("open")
    club.doors.add("vault", groups=["staff"])
    sql("UPDATE doors SET sealed = (SELECT sealed FROM doors WHERE name = 'open')")
    with refused("damaged"):
        club.identify(hand(0, 1), door="vault", terminal="vault")
    assert list(club.repair()) == ["The door vault"]
    with refused("unknown_door"):
        club.identify(hand(0, 1), door="vault", terminal="vault")


def test_absurd_values_are_refused(club, refused):
    for code, changes in [
        ("bad_date", {"valid_until": date(27, 1, 1)}),
        ("bad_date", {"valid_from": date(2031, 1, 1), "valid_until": date(2030, 1, 1)}),
        ("bad_card", {"card": "1.23E+15"}),
        ("bad_group", {"groups": ["gym, pool"]}),
        ("usage", {"group": "gym"}),
    ]:
        with refused(code):
            club.update("member-0", **changes)

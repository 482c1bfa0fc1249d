import csv
import dataclasses
import io
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.gallery import Event, Limits, Slowed, csv_lines, lockout, log


@pytest.fixture
def wait(monkeypatch):
    """Stops the clock; `wait(seconds)` moves it on."""
    now = [float(int(time.time()))]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def fail(gallery, name, image, times=5):
    return [gallery.verify(name, image, terminal="door") for _ in range(times)]


def test_five_failures_lock_a_subject_for_longer_each_time(club, location, opened, hand, wait):
    replica = opened(location)
    for seconds in (60, 120):
        assert {result.reason for result in fail(club, "member-0", hand(7))} == {"no_match"}
        locked = replica.verify("member-0", hand(0, 1), terminal="gate")
        assert (locked.accepted, locked.reason, locked.retry_after, locked.score) == (
            False,
            "locked",
            seconds,
            0,
        )
        wait(seconds)
    fail(club, "member-0", hand(7))
    assert club.subject("member-0").locked_for == 240
    assert club.identify(hand(0, 1), terminal="door").reason == "locked"
    assert club.verify("member-1", hand(1, 1), terminal="door")
    assert club.verify("member-0", hand(0, 1)), "only terminals are locked out"
    club.unlock("member-0")
    assert replica.verify("member-0", hand(0, 1), terminal="gate")


def test_an_accept_ends_the_run_of_failures(club, hand):
    for _ in range(2):
        fail(club, "member-0", hand(7), 4)
        assert club.verify("member-0", hand(0, 1), terminal="door")


def test_simultaneous_attempts_get_five_answers_and_no_more(club, location, opened, hand, wait):
    replicas = [club, opened(location)]
    with ThreadPoolExecutor(12) as pool:
        results = pool.map(lambda n: replicas[n % 2].verify("member-0", hand(7), terminal="door"), range(12))
    assert sorted(result.reason for result in results) == ["locked"] * 7 + ["no_match"] * 5


def test_unknown_and_known_names_fail_alike(club, hand, wait, refused):
    known, unknown = (
        [dataclasses.replace(result, subject="", score=0) for result in fail(club, name, hand(7), 6)]
        for name in ("member-0", "stranger")
    )
    assert known == unknown
    for name in ("member-1", "other"):
        with refused("not_an_image"):
            club.verify(name, b"text", terminal="door")
    club.enroll("stranger", hand(7))
    assert club.verify("stranger", hand(7, 1), terminal="door")


def test_failed_identifications_slow_that_terminal_alone(club, location, opened, hand, wait):
    for _ in range(4):
        club.identify(hand(7), terminal="door")
    for seconds in (1, 2):
        club.identify(hand(7), terminal="door")
        with pytest.raises(Slowed, check=lambda error, seconds=seconds: error.retry_after == seconds):
            opened(location).identify(hand(0, 1), terminal="door")
        assert club.identify(hand(0, 1), terminal="gate")
        wait(seconds)
    assert club.identify(hand(0, 1), terminal="door")


@given(st.integers(1, 10**6))
def test_waits_are_bounded(failures):
    assert 0 <= Limits().lock(failures) <= 24 * 3600
    assert 0 <= Limits().slowing(failures) <= 30
    assert Limits(lock_seconds=10**6).lock(5 * failures) == 10**6


def test_api_keys(location, opened, sql, refused):
    keys, elsewhere = opened(location).keys, opened(location).keys
    first = keys.create_first()
    assert (elsewhere.authenticate(first).role, elsewhere.create_first()) == ("admin", None)
    key, secret = keys.create("terminal", "front door")
    assert elsewhere.authenticate(secret) == key
    assert secret not in repr(sql("SELECT * FROM api_keys"))
    assert [elsewhere.authenticate(wrong) for wrong in ("", secret[:-1], "\0\udcff")] == [None] * 3
    keys.revoke(key.id)
    assert elsewhere.authenticate(secret) is None
    assert [each.revoked for each in keys.list()] == [False, True]
    sql("UPDATE api_keys SET revoked = 0")
    assert elsewhere.authenticate(secret) is None
    assert opened(location).repair() == {f"API key {key.id}": "revoked"}
    with refused("unknown_role"):
        keys.create("owner")
    with refused("unknown_key"):
        keys.revoke("none")


def test_the_log_is_filtered_and_paged(club, hand, monkeypatch):
    monkeypatch.setattr(log, "_PAGE", 2)
    club.verify("member-0", hand(7), terminal="door")
    club.remove("member-0", actor="desk")
    events = list(club.log())
    assert [event.action for event in events] == ["remove", "verify", "enroll", "enroll", "enroll"]
    assert [(event.outcome, event.actor) for event in events[:2]] == [("done", "desk"), ("no_match", "door")]
    assert list(club.log(before=events[1].id, limit=2)) == events[2:4]
    assert len(list(club.log(subject="member-0"))) == 3
    assert list(club.log(since=events[-1].time.date(), until=events[0].time.date())) == events
    assert list(club.log(since=date.min, until=date.max)) == events
    assert list(club.log(since=date.today() + timedelta(1))) == []


@given(st.text('=+-@;," a1é', min_size=1), st.sampled_from(",;"))
def test_no_cell_of_the_csv_is_a_formula(name, delimiter):
    text = "".join(csv_lines([Event(1, datetime.now(), "verify", name, None, "accepted", name)]))
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert list(csv.reader(io.StringIO(text)))[1][3].replace("'", "") == name


def test_a_hand_that_is_shut_out_buys_the_terminal_no_more_tries(club, hand, wait):
    club.set_valid_until("member-0", date(2020, 1, 1))
    for _ in range(4):
        club.identify(hand(7), terminal="door")
    assert club.identify(hand(0, 1), terminal="door").reason == "expired"
    club.identify(hand(7), terminal="door")
    with pytest.raises(Slowed):
        club.identify(hand(7), terminal="door")


def test_a_stranger_between_members_is_slowed_all_the_same(club, hand, wait):
    for _ in range(5):
        assert club.identify(hand(0, 1), terminal="door")
        assert not club.identify(hand(7), terminal="door")
    with pytest.raises(Slowed):
        club.identify(hand(7), terminal="door")


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("gaps", "slowed"), [([5, 5, 85], False), ([20], True)])
def test_only_a_terminal_that_fails_faster_than_it_is_forgiven_must_wait(club, wait, gaps, slowed):
    waits = []
    for gap in [*gaps * 40, 3600]:
        with club._store.writing() as transaction:
            lockout.Failures(transaction, lockout.TERMINAL, "door").count(Limits())
            waits.append(lockout.Failures(transaction, lockout.TERMINAL, "door").seconds_left)
        wait(max(gap, waits[-1]))
    assert waits[-1] == max(waits) == (30 if slowed else 0)
    with club._store.writing() as transaction:
        failures = lockout.Failures(transaction, lockout.TERMINAL, "door")
        failures.count(Limits())
    assert failures.in_a_row == 1


@pytest.mark.parametrize("damage", ["UPDATE templates SET digest = ''", "DELETE FROM samples"])
def test_a_damaged_record_is_an_unknown_name_to_a_terminal_but_not_to_staff(
    club, sql, hand, wait, refused, caplog, damage
):
    sql(f"{damage} WHERE subject = 'member-0'")
    damaged, unknown = (fail(club, name, hand(0, 1), 6) for name in ("member-0", "stranger"))
    assert [dataclasses.replace(result, subject="stranger", fault=None) for result in damaged] == unknown
    assert {result.fault.code for result in damaged} == {"damaged"}
    assert [event.outcome for event in club.log(subject="member-0", limit=6)] == ["locked"] + ["damaged"] * 5
    assert "'member-0' is damaged" in caplog.text
    club.unlock("member-0")
    for _ in range(2):
        assert club.verify("member-0", hand(0), terminal="door", idempotency_key="k").reason == "no_match"
    with refused("damaged"):
        club.verify("member-0", hand(0, 1))


def test_a_terminal_without_a_name_is_not_taken_for_a_trusted_caller(club, hand, refused):
    with refused("bad_name"):
        club.verify("member-0", hand(7), terminal="")


def test_an_unknown_name_costs_the_work_of_a_member_and_never_passes_for_them(
    location, opened, hand, monkeypatch
):
    gallery = opened(location)
    gallery.enroll("only", [hand(0, shot) for shot in range(3)], trait="vein-crop")
    kind, sizes = type(gallery.method()), []
    compare = kind.compare
    monkeypatch.setattr(kind, "compare", lambda *args: (sizes.append(len(args[1])), compare(*args))[1])
    results = [gallery.verify(name, hand(0), terminal="door") for name in ("only", *"abcdef")]
    assert sizes == [3] * 7
    assert [(result.accepted, result.score) for result in results[1:]] == [(False, 0)] * 6

import csv
import io
import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from thenar import errors
from thenar.access import budgets, locks, log
from thenar.gallery import Event, Limits, Slowed, csv_lines

sqlite_only = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def seen_at_a_terminal(decision):
    return decision.accepted, decision.reason, decision.retry_after, decision.replayed


def fail(gallery, name, image, times=5):
    return [gallery.verify(name, image, terminal="door") for _ in range(times)]


def test_five_failures_lock_a_name_at_that_terminal_for_longer_each_time(club, location, opened, hand, wait):
    replica = opened(location)
    for seconds in (60, 120):
        assert {result.reason for result in fail(club, "member-0", hand(7))} == {"no_match"}
        locked = replica.verify("member-0", hand(0, 1), terminal="door")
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
    assert club.verify("member-0", hand(7), terminal="gate").reason == "no_match"
    club.unlock("member-0")
    assert replica.verify("member-0", hand(0, 1), terminal="door")


@sqlite_only
def test_any_accept_ends_the_failures_everywhere(club, hand):
    for accept in (
        lambda: club.verify("member-0", hand(0, 1), terminal="gate"),
        lambda: club.identify(hand(0, 1), terminal="gate"),
        lambda: club.verify("member-0", hand(0, 1)),
    ):
        assert fail(club, "member-0", hand(7), 6)[-2].reason == "no_match"
        assert accept()
        assert club.subject("member-0").locked_for == 0


@sqlite_only
def test_failures_against_a_name_fade_and_leave_no_row(club, hand, wait, sql):
    fail(club, "member-0", hand(7), 4)
    wait(3600)
    assert [result.reason for result in fail(club, "member-0", hand(7), 6)] == 5 * ["no_match"] + ["locked"]
    wait(30 * 86400)
    fail(club, "other", hand(7), 1)
    assert sql("SELECT subject FROM locks") == [("other",)]


@sqlite_only
@pytest.mark.parametrize("back", [30, 365 * 86400])
def test_setting_the_clock_back_lengthens_no_lock_and_freezes_no_budget(club, hand, wait, back):
    fail(club, "member-0", hand(7))
    wait(-back)
    assert club.subject("member-0").locked_for <= 60
    assert fail(club, "member-1", hand(7), 1)[0].threshold > 4
    wait(3600)
    assert club.verify("member-0", hand(0, 1), terminal="door").threshold == 4


def test_simultaneous_attempts_get_five_answers_and_no_more(club, location, opened, hand, wait):
    replicas = [club, opened(location)]
    with ThreadPoolExecutor(12) as pool:
        results = pool.map(lambda n: replicas[n % 2].verify("member-0", hand(7), terminal="door"), range(12))
    assert sorted(result.reason for result in results) == ["locked"] * 7 + ["no_match"] * 5


def test_unknown_and_known_names_fail_alike(club, hand, wait, refused):
    known, unknown = (
        [*map(seen_at_a_terminal, fail(club, name, hand(7), 6))] for name in ("member-0", "stranger")
    )
    assert known == unknown
    for name in ("member-1", "other"):
        with refused("not_an_image"):
            club.verify(name, b"text", terminal="door")
    club.enroll("stranger", hand(7))
    assert club.verify("stranger", hand(7, 1), terminal="door")


def test_verify_and_identify_spend_one_budget_and_a_clear_match_still_gets_in(
    club, location, opened, hand, wait
):
    spent = 0
    for number in range(30):
        spent += 10 ** -club.verify(f"name-{number}", hand(7), terminal="door").threshold
        spent += 3 * 10 ** -club.identify(hand(7), terminal="door").threshold
    assert spent < 15e-4
    member = opened(location).identify(hand(0, 1), terminal="door")
    assert member.accepted
    assert member.threshold > 1 + club.identify(hand(0, 1), terminal="gate").threshold
    assert club.verify("member-0", hand(0, 1), terminal="door").threshold > 5, "an accept buys no tries"
    wait(3600)
    assert club.verify("member-0", hand(0, 1), terminal="door").threshold == 4


@sqlite_only
def test_a_match_that_would_do_is_not_enough_after_many_failures(club, hand, wait):
    far = 10 ** (0.5 - club.verify("member-0", hand(0, 1)).score)
    assert club.verify("member-0", hand(0, 1), terminal="door", far=far)
    for number in range(20):
        club.verify(f"name-{number}", hand(7), terminal="door")
    assert club.verify("member-0", hand(0, 1), terminal="door", far=far).reason == "no_match"


@given(
    st.lists(st.tuples(st.integers(1, 300), st.floats(0, 200)), min_size=1, max_size=6),
    st.integers(10, 500),
    st.floats(60, 7200),
)
@example([(1, 100), (5000, 0)], 30, 900)
def test_no_pace_of_tries_exceeds_the_hourly_budget(spells, tries_per_hour, fade_seconds):
    limits = Limits(tries_per_hour=tries_per_hour, fade_seconds=fade_seconds)
    for last_burst in (0, 5000):
        gaps = [gap for count, gap in spells for _ in range(count)] + 200 * [spells[0][1]]
        gaps = [gap for gap, end in zip(gaps, itertools.accumulate(gaps), strict=True) if end <= 3600]
        failures = spent = 0
        for gap in gaps + last_burst * [0]:
            failures *= math.exp(-gap / fade_seconds)
            spent += budgets.share_of_far(failures, limits)
            failures += 1
        assert spent <= tries_per_hour


def test_a_flood_is_told_to_pause_but_no_member_is(location, opened, hand, wait):
    gallery = opened(location, limits=Limits(slow_after=2))
    gallery.enroll("member-0", hand(0), trait="vein-crop")
    for _ in range(2):
        gallery.identify(hand(7), terminal="door")
    with pytest.raises(Slowed, check=lambda error: error.retry_after == 5):
        gallery.identify(hand(7), terminal="door")
    assert gallery.identify(hand(0, 1), terminal="door")
    assert gallery.identify(hand(7), terminal="gate").reason == "no_match"


@pytest.mark.parametrize(
    "error",
    [Slowed(7), errors.Damaged("text"), errors.IdempotencyConflict(), errors.NotFound("code", "text")],
)
def test_errors_keep_their_class_between_processes_and_under_a_label(error):
    arrived = pickle.loads(pickle.dumps(error))
    assert (type(arrived), vars(arrived), arrived.args) == (type(error), vars(error), error.args)
    named = error.about("a.png")
    assert (type(named), named.code, str(named)) == (type(error), error.code, f"a.png: {error}")


@given(st.integers(1, 10**6))
def test_locks_are_bounded(failures):
    assert 0 <= locks.lock_seconds(failures, Limits()) <= 24 * 3600
    assert locks.lock_seconds(5 * failures, Limits(lock_seconds=10**6)) == 10**6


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
    assert len(list(club.log(subject="member-1"))) == 1
    assert list(club.log(subject="member-0")) == []
    assert list(club.log(since=events[-1].time.date(), until=events[0].time.date())) == events
    assert list(club.log(since=date.min, until=date.max)) == events
    assert list(club.log(since=date.today() + timedelta(1))) == []


@given(st.text('=+-@;," a1é', min_size=1), st.sampled_from(",;"))
def test_no_cell_of_the_csv_is_a_formula(name, delimiter):
    text = "".join(csv_lines([Event(1, datetime.now(), "verify", name, None, "accepted", name)]))
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert list(csv.reader(io.StringIO(text)))[1][3].replace("'", "") == name


@pytest.mark.parametrize(
    "damage", ["UPDATE templates SET digest = ''", "UPDATE subjects SET valid_until = '2999-01-01'"]
)
def test_damage_that_shows_only_after_a_match_is_logged_and_not_raised(club, sql, hand, damage):
    club.warm()
    sql(damage)
    for result in (
        club.identify(hand(0, 1), terminal="door"),
        club.verify("member-0", hand(0, 1), terminal="door"),
    ):
        assert (result.reason, result.fault.code) == ("no_match", "damaged")
    assert [(event.subject, event.outcome) for event in club.log(limit=2)] == 2 * [("member-0", "damaged")]


@pytest.mark.parametrize("damage", ["UPDATE templates SET digest = ''", "DELETE FROM samples"])
def test_a_damaged_record_is_an_unknown_name_to_a_terminal_but_not_to_staff(
    club, sql, hand, wait, refused, caplog, damage
):
    sql(f"{damage} WHERE subject = 'member-0'")
    damaged, unknown = (fail(club, name, hand(0, 1), 6) for name in ("member-0", "stranger"))
    assert [*map(seen_at_a_terminal, damaged)] == [*map(seen_at_a_terminal, unknown)]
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

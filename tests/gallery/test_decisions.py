import math
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from thenar import images, search
from thenar.access.callers import Caller
from thenar.access.deadlines import Deadline
from thenar.access.requests import Request
from thenar.comparing import comparison
from thenar.errors import UnusableImage

BLANK = np.full((256, 256), 128, np.uint8)


def test_verify_identify_and_compare_agree(club, hand):
    score = comparison.compare(hand(1), hand(1, 1), trait="vein-crop").score
    assert club.verify("member-1", [hand(1, 1)]).score == pytest.approx(score)
    found = club.identify(hand(1, 1), top=2)
    assert (found.subject, len(found.candidates)) == ("member-1", 2)
    assert found.candidates[0].score == pytest.approx(score)
    for rejected in (club.verify("member-0", hand(1, 1)), club.identify(hand(7))):
        assert (bool(rejected), rejected.accepted, rejected.reason) == (False, False, "no_match")
    assert club.identify(hand(7)).subject is None


def test_the_threshold_rises_with_every_chance_that_an_impostor_gets(club, hand):
    assert club.verify("member-0", hand(7)).threshold == pytest.approx(4)
    club.enroll("member-0", hand(0, 1))
    attempts = [hand(7), hand(8), hand(0, 2)]
    result = club.verify("member-0", attempts, far=0.001)
    assert (result.accepted, result.threshold) == (True, pytest.approx(3 + math.log10(6)))
    found = club.identify(hand(0, 2))
    assert found.threshold == pytest.approx(4 + math.log10(4))
    assert sorted(each.subject for each in found.candidates) == ["member-0", "member-1", "member-2"]
    assert [club.verify("member-0", hand(0), far=far).extrapolated for far in (0.1, 1e-12)] == [False, True]


def test_a_bad_request_is_neither_a_match_nor_a_mismatch(club, hand, refused):
    with pytest.raises(UnusableImage):
        club.verify("member-0", BLANK)
    with refused("unknown_subject"):
        club.verify("nobody", hand(0))
    for attempts in ([], [hand(0)] * 21):
        with refused("bad_attempts"):
            club.verify("member-0", attempts)
    for far in (0, 1, math.nan):
        with refused("bad_far"):
            club.identify(hand(0), far=far)
    assert club.log_counts() == {"done": 3, "unusable": 1}
    assert club.verify("member-0", [BLANK, hand(0, 1)])


def test_an_empty_gallery_knows_nobody(location, opened, hand):
    gallery = opened(location)
    gallery.warm()
    assert not gallery.identify(hand(0))
    assert not gallery.verify("anyone", hand(0), terminal="door")
    gallery.enroll("only", hand(0), trait="vein-crop")
    gallery.warm()
    gallery.remove("only")
    assert gallery.identify(hand(0)).candidates == []


def test_changes_count_everywhere_from_the_next_request_without_a_reload(
    club, location, opened, hand, monkeypatch
):
    replica = opened(location)
    replica.warm()
    club.enroll("new", hand(7))
    club.remove("member-0")
    added, add = [], search.Index.add
    monkeypatch.setattr(
        search.Index, "add", lambda self, entries: (added.extend(entries), add(self, entries))
    )
    assert replica.identify(hand(7, 1)).subject == "new"
    assert "member-0" not in [each.subject for each in replica.identify(hand(0)).candidates]
    assert len(added) == 1
    assert opened(location).verify("new", hand(7, 1))
    assert len(added) == 1


def test_a_subject_removed_in_mid_verification_is_rejected(club, hand, monkeypatch):
    kind = type(club.method())
    compare = kind.compare
    monkeypatch.setattr(kind, "compare", lambda *args: (club.remove("member-0"), compare(*args))[1])
    assert not club.verify("member-0", hand(0, 1))


def test_threads_get_the_same_answers_while_the_gallery_changes(club, hand):
    def churn():
        for _ in range(3):
            club.enroll("visitor", hand(7))
            club.remove("visitor")

    expected = [club.identify(hand(person, 1), top=1).candidates for person in range(3)]
    with ThreadPoolExecutor(6) as pool:
        churning = pool.submit(churn)
        found = list(pool.map(lambda n: club.identify(hand(n % 3, 1), top=1).candidates, range(18)))
        churning.result()
    assert found == expected * 6


def test_expiry_is_told_only_after_a_match(club, hand, wait):
    today = datetime.fromtimestamp(time.time(), club.zone()).date()
    yesterday = today - timedelta(1)
    club.set_valid_until("member-0", yesterday)
    club.set_valid_until("member-1", today)
    assert club.verify("member-0", hand(0, 1)).reason == "expired"
    assert club.verify("member-0", hand(7)).reason == "no_match"
    found = club.identify(hand(0, 1))
    assert (found.accepted, found.subject, found.reason) == (False, None, "expired")
    assert club.verify("member-1", hand(1, 1))
    assert [subject.expired for subject in club.subjects()] == [True, False, False]
    club.enroll("member-2", hand(2, 1), valid_until=yesterday)
    club.set_valid_until("member-0", None)
    assert club.verify("member-0", hand(0, 1))
    assert club.remove_expired() == ["member-2"]
    assert club.count() == 2


def test_a_repeated_request_is_logged_once(club, hand):
    def ask(_):
        return club.verify("member-0", hand(0, 1), terminal="door", idempotency_key="entry-1")

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ask, range(4)))
    assert all(answers)
    assert sorted(answer.replayed for answer in answers) == [False, True, True, True]
    assert [event.outcome for event in club.log() if event.actor == "door"] == ["accepted"]


def test_an_idempotency_key_lasts_less_than_a_minute(club, hand, wait):
    def repeats_after(seconds):
        wait(seconds)
        return club.verify("member-0", hand(0, 1), terminal="door", idempotency_key="k").replayed

    assert [repeats_after(seconds) for seconds in (0, 59, 1, 30, -86400)] == [False, True, False, True, False]
    assert len([event for event in club.log() if event.actor == "door"]) == 3


def test_a_decision_that_must_wait_too_long_is_an_error_and_leaves_no_trace(
    club, location, opened, hand, refused
):
    club.warm()
    with opened(location)._store.writing(), refused("unavailable"):
        club.decide(Request(Caller.terminal("door"), [hand(0, 1)], deadline=Deadline(0.3)))
    with refused("unavailable"):
        club.decide(Request(Caller.terminal("door"), [hand(0, 1)], deadline=Deadline(-1)))
    assert len(list(club.log())) == 3


def test_a_decision_carries_the_time_of_the_hand(club, hand):
    decision = club.decide(Request(Caller.terminal("door"), [hand(0, 1)], shown=1_900_000_000))
    assert decision.time.timestamp() == next(club.log()).time.timestamp() == 1_900_000_000


def test_an_image_that_was_previewed_is_not_analysed_again(club, hand, monkeypatch):
    analysis = club.method().analyse(images.load(hand(0, 1)))
    monkeypatch.delattr(type(club.method()), "analyse")
    assert club.decide(Request(Caller.terminal("door"), [analysis])).subject == "member-0"


def test_days_are_the_gallerys_whatever_the_zone_of_the_process(club, hand, wait, refused):
    wait(datetime(2230, 6, 1, 11, tzinfo=UTC).timestamp() - time.time())
    club.set_valid_until("member-0", date(2230, 5, 31))
    club.set_zone("Etc/GMT+12")
    assert club.verify("member-0", hand(0, 1)).time.isoformat() == "2230-05-31T23:00:00-12:00"
    assert (club.subject("member-0").expired, club.remove_expired()) == (False, [])
    assert next(club.log(since=date(2230, 5, 31), until=date(2230, 5, 31))).outcome == "accepted"
    club.set_zone("Pacific/Kiritimati")
    assert len(list(club.log(since=date(2230, 6, 2)))) == 4
    assert club.verify("member-0", hand(0, 1)).reason == "expired"
    assert club.remove_expired() == ["member-0"]
    for name in ("Mars/Olympus", "Europe", "", "../etc/passwd", "localtime"):
        with refused("unknown_zone"):
            club.set_zone(name)


@pytest.mark.parametrize(("setting", "zone"), [("Asia/Kolkata", "Asia/Kolkata"), ("ABC-13", "Etc/GMT-13")])
def test_a_gallery_takes_the_zone_of_the_machine_that_makes_it(tmp_path, opened, setting, zone):
    code = "import thenar.gallery; thenar.gallery.Records('club.db')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"TZ": setting}, check=True)
    assert opened(tmp_path / "club.db").zone().key == zone


def test_an_idempotency_key_never_makes_an_accept(club, hand, refused):
    door = {"terminal": "door", "idempotency_key": "k"}
    assert club.verify("member-0", hand(0, 1), **door)
    for name, image in [("member-1", hand(0, 1)), ("member-0", hand(7))]:
        with refused("idempotency_conflict"):
            club.verify(name, image, **door)
    with refused("idempotency_conflict"):
        club.identify(hand(0, 1), **door)
    assert not club.verify("member-0", hand(7), terminal="other door", idempotency_key="k").replayed
    club.remove("member-0")
    assert not club.verify("member-0", hand(0, 1), **door)

    assert not club.identify(hand(7), idempotency_key="early")
    club.enroll("late", hand(7))
    assert not club.identify(hand(7), idempotency_key="early")

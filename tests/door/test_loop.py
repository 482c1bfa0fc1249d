import itertools
import json

import pytest

from thenar.access import movement
from thenar.anatomy import hands as anatomy
from thenar.cli import main
from thenar.door.local import Local
from thenar.door.loop import Loop
from thenar.door.outputs import Output
from thenar.errors import Unavailable


class Unreliable(Local):
    """Loses so many requests, and then so many replies."""

    def __init__(self, gallery, requests=0, replies=0):
        super().__init__(gallery)
        self.requests, self.replies = requests, replies

    def decide(self, film):
        self.requests -= 1
        if self.requests < 0:
            answer = super().decide(film)
            self.replies -= 1
            if self.replies < 0:
                return answer
        raise Unavailable("The line is down.")


def test_a_moving_hand_enters_once_however_long_it_stays(hands, clips, play, logged):
    seen = play(clips.hand(0) + clips.hand(0)[::-1] + clips.hand(0))
    assert (seen.outcomes, logged()) == (["ann"], ["accepted"])
    assert (seen.prompts[0], seen.prompts[-1]) == ("hold_still", "take_away")


def test_a_hand_that_is_too_still_is_asked_to_move_and_then_enters(hands, clips, play):
    seen = play(clips.hand(0)[:1] * 45 + clips.hand(0))
    assert "move_fingers" in seen.prompts
    assert seen.outcomes == ["not_live", "ann"]


@pytest.mark.parametrize(("lucky", "outcome"), [(2, "ann"), (18, "not_live")])
def test_slight_movement_counts_only_early_in_a_visit(hands, clips, play, monkeypatch, lucky, outcome):
    tests = itertools.count(1)
    monkeypatch.setattr(movement, "articulation", lambda _: 4)
    monkeypatch.setattr(movement, "straying", lambda *_: 0.7 * (next(tests) >= lucky))
    assert play(clips.hand(0)[:1] * 46).outcomes == [outcome]
    assert next(tests) > lucky


def test_the_next_hand_is_checked_though_the_view_is_never_empty(hands, clips, play):
    assert play(clips.hand(0) + clips.hand(1) + clips.hand(1)[::-1]).outcomes == ["ann", "bo"]


@pytest.mark.parametrize("gap", ["dip", "blip"])
@pytest.mark.parametrize(("person", "outcome"), [(0, "accepted"), (7, "no_match")])
def test_a_short_gap_makes_no_second_visit(veins, clips, play, logged, gap, person, outcome):
    first = clips.veins(person, 1, 1)
    between = clips.empty(first, 1) if gap == "dip" else [None] * 50
    assert len(play(first + between + clips.veins(person, 2, 2)).answers) == 1
    assert logged() == [outcome]


def test_someone_who_comes_back_later_enters_again(veins, clips, play):
    first = clips.veins(0, 1, 1)
    assert play(first + clips.empty(first, 4) + clips.veins(0, 2, 1)).outcomes == ["ann", "ann"]


def test_a_hand_that_is_taken_for_the_next_ones_does_not_enter_twice(veins, clips, play, logged, monkeypatch):
    monkeypatch.setattr(Loop, "_is_same", lambda *_: False)
    assert play(clips.veins(0, 1, 1) + clips.veins(0, 2, 3)).outcomes == ["ann"]
    assert logged() == ["accepted"]


@pytest.mark.parametrize("lost", [{"requests": 2}, {"replies": 2}])
def test_a_lost_message_is_made_good_while_the_hand_is_there(veins, clips, play, logged, lost):
    seen = play(clips.veins(0, 1, 4), Unreliable(veins, **lost))
    assert "unavailable" in seen.prompts
    assert (seen.outcomes, logged()) == (["ann"], ["accepted"])


def test_a_lost_reply_opens_nothing_for_the_next_person(veins, clips, play):
    assert play(clips.veins(0, 1, 1) + clips.veins(7, 1, 3), Unreliable(veins, replies=1)).outcomes == [
        "no_match"
    ]


def test_an_empty_view_decides_nothing_but_reports(hands, clips, play, logged):
    seen = play(clips.empty(clips.hand(0), 3))
    assert (seen.prompts, logged()) == (["show_hand"], [])
    assert [each.name for each in hands.cameras.list()] == ["camera"]


def test_each_frames_hand_is_looked_for_once(hands, clips, play, monkeypatch):
    surveyed, survey = [], anatomy.survey
    monkeypatch.setattr(anatomy, "survey", lambda pyramid: surveyed.append(pyramid.sample) or survey(pyramid))
    assert play(clips.hand(0)).outcomes == ["ann"]
    assert len(surveyed) == len(clips.hand(0)) + 1  # And in the enrolled image, which a replay would copy.


class Jammed(Output):
    outlet, works = "osdp", False

    def act(self, answer):
        raise Unavailable("The controller is away.")


class Cut(Local):
    """Hears no report for a while after a decision."""

    deaf = 0

    def decide(self, film):
        self.deaf = 2
        return super().decide(film)

    def report(self, trouble):
        self.deaf -= 1
        if self.deaf >= 0:
            raise Unavailable("The line is down.")
        return super().report(trouble)


@pytest.mark.parametrize("decider", [Local, Cut])
def test_an_accept_that_opens_nothing_is_logged_and_the_fault_is_listed(veins, clips, play, capsys, decider):
    seen = play(clips.veins(0, 1, 7), decider(veins), Jammed())
    assert [answer.door for answer in seen.answers] == ["failed"]
    failures = [event for event in veins.log() if event.action == "open-door"]
    assert [(each.subject, each.outcome, each.detail) for each in failures] == [("ann", "failed", "osdp")]
    assert main(["cameras", "--gallery", veins.location]) == 0
    assert "osdp" in capsys.readouterr().out
    play(clips.veins(0, 1, 0.1))
    assert [each.faults for each in veins.cameras.list()] == [[]]


def test_the_command_prints_a_line_for_each_visit_and_obeys_its_door(veins, clips, video, capsys):
    film = video(clips.veins(0, 1, 1) + clips.veins(7, 1, 2))
    words = ["door", "--camera", film, "--gallery", veins.location, "--json"]
    assert main(words) == 0
    out, err = capsys.readouterr()
    told = [(line["accepted"], line["subject"], line["reason"]) for line in map(json.loads, out.splitlines())]
    assert told == [(True, "ann", None), (False, None, "no_match")]
    assert "no liveness check" in err
    assert "no visit" not in err

    video(clips.veins(0, 2, 1)[:1])
    assert main(words) == 0
    out, err = capsys.readouterr()
    assert not out
    assert "ended with no visit" in err

    veins.doors.add("spa", groups=["spa"])
    video(clips.veins(0, 2, 1))
    assert main([*words, "--door", "spa"]) == 0
    assert json.loads(capsys.readouterr().out)["reason"] == "not_allowed"
    assert main(["cameras", "--gallery", veins.location]) == 0
    assert "camera at spa" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["--camera", "missing.mp4"], "no_camera"),
        (["--door", "nowhere"], "unknown_door"),
        (["--mqtt", "broker"], "bad_mqtt"),
        (["--osdp", "line"], "bad_osdp"),
        (["--server", "http://127.0.0.1"], "usage"),
    ],
)
def test_a_wrong_setting_is_named(veins, clips, video, capsys, words, code):
    film = video(clips.veins(0, 1, 1))
    assert main(["door", "--camera", film, "--gallery", veins.location, "--json", *words]) == 2
    assert json.loads(capsys.readouterr().out)["error"] == code

"""Several traits in one decision. Palms and fingers are different skin; a vein crop may be of the palm."""

import functools
import json
import math

import numpy as np
import pytest

from thenar import synthetic
from thenar.access.callers import Caller
from thenar.access.requests import Request
from thenar.cli import main
from thenar.gallery import Gallery
from thenar.images import Sample
from thenar.members import self_check
from thenar.methods import skins
from thenar.scoring import fusion

PALM, FINGER, VEINS = "palm-crop", "finger", "vein-crop"
BLANK = np.full((128, 128), 90, np.uint8)


@functools.cache
def image(trait, person, shot=0, **how):
    return synthetic.capture(trait, person, shot, **how).png()


def shown(person, shot=1, traits=(PALM, FINGER)):
    return {trait: image(trait, person, shot) for trait in traits}


def enrol(gallery, name, images):
    for trait, own in images.items():
        gallery.enroll(name, own, trait=trait, further_hand=True)


def added_up(**scores):
    paid = {trait: np.array(max(0.0, score)) for trait, score in scores.items()}
    return float(fusion.across_traits(paid, [[trait] for trait in scores]))


@pytest.fixture
def location(tmp_path):
    return str(tmp_path / "club.db")


@pytest.fixture
def club(location):
    """member-0 and member-1 have a palm and a finger, and member-2 only a palm. Replays are refused."""
    with Gallery(location) as gallery:
        for person, traits in enumerate([(PALM, FINGER), (PALM, FINGER), (PALM,)]):
            enrol(gallery, f"member-{person}", shown(person, 0, traits))
        yield gallery


def test_different_skins_add_up_and_the_log_has_one_line(club):
    alone = {trait: club.verify("member-0", own, trait=trait).score for trait, own in shown(0).items()}
    result = club.verify("member-0", shown(0))
    assert result.accepted
    assert (result.scores, result.threshold, result.refused) == (alone, 4, [])
    assert max(alone.values()) < result.score < sum(alone.values())
    assert result.score == club.verify("member-0", shown(0, traits=(FINGER, PALM))).score
    event = next(club.log())
    assert (event.trait, event.score) == ("finger+palm-crop", pytest.approx(result.score))
    assert club.verify("member-0", shown(5)).reason == "no_match"


def test_one_trait_in_a_mapping_is_an_ordinary_decision(club):
    probe = image(PALM, 0, 1)
    assert club.verify("member-0", {PALM: probe, FINGER: []}) == club.verify("member-0", probe, trait=PALM)
    assert club.identify({PALM: probe}) == club.identify(probe, trait=PALM)


def test_every_reference_attempt_and_raised_threshold_is_paid_for(club):
    club.enroll("member-0", image(PALM, 0, 3), trait=PALM)
    attempts = {PALM: [image(PALM, 0, shot) for shot in (1, 2, 4)], FINGER: image(FINGER, 0, 1)}
    result = club.verify("member-0", attempts)
    palm, finger = result.scores[PALM], result.scores[FINGER]
    assert result.score == pytest.approx(added_up(palm=palm - math.log10(6), finger=finger))
    with club._store.writing() as transaction:
        self_check.write(transaction, PALM, self_check.SelfCheck(2), 1)
    raised = club.verify("member-0", attempts)
    assert raised.score == pytest.approx(added_up(palm=palm / 2 - math.log10(6), finger=finger))


def test_identify_pays_for_every_member_however_short_the_list(club):
    verified, found = club.verify("member-1", shown(1)), club.identify(shown(1))
    assert (found.subject, found.threshold, found.scores) == ("member-1", 4, verified.scores)
    assert found.score == pytest.approx(verified.score - math.log10(5 / 2))  # Two of the five references.
    assert len(found.candidates) == 3
    assert club.identify(shown(1), top=1).candidates == found.candidates[:1]
    stranger = club.identify(shown(5))
    assert (stranger.reason, stranger.subject, stranger.detail) == ("no_match", None, None)


def test_together_they_pass_where_neither_does_alone(club):
    far = 10 ** -(max(club.verify("member-0", shown(0)).scores.values()) + 0.5)
    assert not any(club.verify("member-0", own, trait=trait, far=far) for trait, own in shown(0).items())
    assert club.verify("member-0", shown(0), far=far)
    assert club.identify(shown(0), far=far).subject == "member-0"


@pytest.mark.parametrize(
    ("first", "second", "how", "adds_up"),
    [
        (VEINS, PALM, {}, False),
        ("hand", PALM, {}, False),
        ("hand", FINGER, {}, False),
        ("vein", VEINS, {"view": "fist"}, False),
        ("vein", "hand", {"view": "open"}, False),
        ("vein", PALM, {"view": "framed"}, False),
        ("vein", "hand", {"view": "fist"}, True),
        ("hand", "foot", {}, True),
    ],
)
def test_two_views_of_one_skin_never_count_as_two(location, opened, first, second, how, adds_up):
    gallery = opened(location)
    enrol(gallery, "member", {first: image(first, 1, **how), second: image(second, 1)})
    result = gallery.verify("member", {first: image(first, 1, 1, **how), second: image(second, 1, 1)})
    assert min(result.scores.values()) > 4
    best = max(result.scores.values()) - math.log10(2)
    assert result.score == pytest.approx(added_up(**result.scores) if adds_up else best)


@pytest.mark.parametrize(("enrolled", "probed"), [((0, 1), (2, 2)), ((0, 0), (1, 2))])
def test_one_image_under_two_traits_counts_once(location, opened, enrolled, probed):
    def pixels(shot):
        close_up = synthetic.capture("vein", 1, shot, view="fist").pixels[56:-112, 67:-67]
        assert skins.Glance.at(Sample(close_up), "vein").skins == {"back"}  # Or it would count once anyway.
        return close_up

    gallery = opened(location)
    enrol(gallery, "member", {"vein": pixels(enrolled[0]), PALM: pixels(enrolled[1])})
    result = gallery.verify("member", {"vein": pixels(probed[0]), PALM: pixels(probed[1])[::2, ::2]})
    assert result.score == pytest.approx(max(result.scores.values()) - math.log10(2))


def test_a_trait_that_the_subject_lacks_is_left_out(club, refused):
    alone = club.verify("member-2", image(PALM, 2, 1), trait=PALM)
    for terminal in None, "gate":
        result = club.verify("member-2", shown(2), terminal=terminal)
        assert (result.accepted, result.score, result.scores) == (
            True,
            pytest.approx(alone.score),
            alone.scores,
        )
    assert club.identify(shown(2, traits=(PALM, FINGER, VEINS))).subject == "member-2"
    others = shown(2, traits=(FINGER, VEINS))
    with refused("wrong_trait"):
        club.verify("member-2", others)
    for name in "member-2", "nobody":
        assert club.verify(name, others, terminal="gate").reason == "no_match"


def test_a_refused_trait_is_reported_and_buys_no_free_try(club, refused):
    result = club.verify("member-0", {**shown(0), FINGER: b"no image"})
    assert (result.accepted, list(result.scores)) == (True, [PALM])
    assert [(each.trait, each.code) for each in result.refused] == [(FINGER, "not_an_image")]
    tries = [club.verify("member-0", {**shown(5), FINGER: BLANK}, terminal="gate") for _ in range(6)]
    assert [each.reason for each in tries] == ["no_match"] * 5 + ["locked"]
    assert tries[-1].threshold > tries[0].threshold
    assert (tries[-1].score, tries[-1].scores) == (0, {})
    with refused("not_an_image") as error:
        club.identify({PALM: BLANK, FINGER: b"no image"})
    assert error.value.message.startswith("finger: ")
    event = next(club.log())
    assert (event.outcome, event.trait) == ("unusable", "finger+palm-crop")


@pytest.mark.parametrize("other", [1, 2])
def test_traits_of_two_members_identify_nobody(club, other):
    result = club.identify({FINGER: image(FINGER, 0, 1), PALM: image(PALM, other, 1)}, top=1)
    assert (result.reason, result.detail, result.subject) == ("no_match", "traits_disagree", None)
    event = next(club.log())
    assert (event.outcome, event.detail, event.subject) == ("no_match", "traits_disagree", None)
    assert club.identify({FINGER: image(FINGER, 0, 1), PALM: image(PALM, 5, 1)}).subject == "member-0"


def test_someone_enrolled_twice_is_still_found(club):
    club.enroll("again", image(PALM, 0, 2), trait=PALM, allow_duplicate=True)
    assert club.identify(shown(0)).subject == "member-0"


@pytest.mark.parametrize("trait", [PALM, FINGER])
def test_a_copy_in_any_trait_is_a_replay(club, trait):
    assert club.verify("member-0", shown(0), terminal="gate")
    for used in 0, 1:
        assert (
            club.identify({**shown(0, 2), trait: image(trait, 0, used)}, terminal="gate").reason == "replay"
        )
    assert club.identify(shown(0, 2), terminal="gate")


def test_a_camera_door_cannot_pass_a_still_hand_beside_another_trait(club, refused):
    enrol(club, "member-0", shown(0, 0, ["hand"]))
    club.cameras.report(Caller.terminal("camera"))
    both = shown(0, traits=(PALM, "hand"))
    assert club.verify("member-0", both, terminal="camera").reason == "not_live"
    assert club.verify("member-0", both, terminal="scanner")
    with refused("bad_attempts"):
        Request(Caller.terminal("camera"), [*both.values()], trait=[*both], followers=[*both.values()])


def test_a_repeat_must_show_the_same_images_as_the_same_traits(club, refused):
    ask = functools.partial(club.verify, "member-0", terminal="gate", idempotency_key="visit")
    assert [(each.accepted, each.replayed) for each in (ask(shown(0)), ask(shown(0)))] == [
        (True, False),
        (True, True),
    ]
    relabelled = dict(zip((PALM, VEINS), shown(0).values(), strict=True))
    for other in relabelled, {**shown(0), FINGER: image(FINGER, 0, 2)}:
        with refused("idempotency_conflict"):
            ask(other)


def test_damage_in_one_trait_lets_nobody_in(club, sql, refused):
    club.warm()
    sql("UPDATE templates SET sealed = :junk WHERE subject = 'member-0' AND trait = 'finger'", junk=b"junk")
    for result in (
        club.verify("member-0", shown(0), terminal="gate"),
        club.identify(shown(0), terminal="gate"),
    ):
        assert (result.reason, result.fault.code) == ("no_match", "damaged")
    assert club.identify(shown(1)).subject == "member-1"


def test_stale_templates_of_every_trait_are_rebuilt(club, sql):
    enrol(club, "member-0", shown(0, 0, [VEINS]))
    sql("UPDATE templates SET made_by = 'an earlier release'")
    assert club.identify(shown(0, traits=(PALM, FINGER, VEINS))).subject == "member-0"


def test_doors_and_rights_apply(club, refused):
    club.doors.add("palms", trait=PALM)
    club.doors.add("pool", groups=["swimmers"])
    with refused("wrong_trait"):
        club.identify(shown(0), door="palms")
    assert club.identify(shown(0), door="pool").detail == "wrong_group"


def test_wrong_calls_are_named(club, refused):
    for code, call in {
        "usage": lambda: club.verify("member-0", shown(0), trait=PALM),
        "unknown_trait": lambda: club.verify("member-0", {**shown(0), "elbow": BLANK}),
        "bad_attempts": lambda: club.identify({**shown(0), PALM: [BLANK, BLANK]}),
    }.items():
        with refused(code):
            call()
    with refused("bad_attempts"):
        club.verify("member-0", {})


def test_the_command_line_pairs_each_trait_with_an_image(club, location, tmp_path, capsys):
    words = ["--gallery", location]
    for trait, content in shown(0).items():
        (tmp_path / trait).write_bytes(content)
        words += ["--trait", trait, str(tmp_path / trait)]
    assert main(["verify", "member-0", *words, "--json"]) == 0
    answer, expected = json.loads(capsys.readouterr().out), club.verify("member-0", shown(0))
    assert (answer["score"], answer["scores"]) == (expected.score, expected.scores)
    assert main(["identify", *words]) == 0
    assert f"finger: {expected.scores[FINGER]:.2f} alone" in capsys.readouterr().out
    assert main(["verify", "member-0", *words, words[-1]]) == 2
    assert "one for each image" in capsys.readouterr().err

import csv
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar import images, synthetic
from thenar.comparing import registry
from thenar.errors import ThenarError, UnusableImage, UsageError
from thenar.members import duplicates, enrolment, packing, selection
from thenar.members.live_index import Hit
from thenar.storage import names

BLANK = np.full((256, 256), 128, np.uint8)


def test_more_images_are_added_only_if_they_match(club, hand, refused):
    assert len(club.enroll("member-0", hand(0, 1)).qualities) == 1
    with refused("mismatch"):
        club.enroll("member-0", hand(7))
    assert not club.verify("member-0", hand(7, 1))
    club.enroll("member-0", hand(7), further_hand=True)
    assert club.verify("member-0", hand(7, 1))
    assert club.subject("member-0").samples == 3


def test_replacing_leaves_one_hand_under_the_name_and_keeps_the_rights(club, hand, refused):
    club.update("member-0", card="7")
    club.enroll("member-0", hand(0, 1))
    with refused("mismatch") as caught:
        club.enroll("member-0", hand(7))
    assert "--replace" in caught.value.message
    shots = [hand(7), hand(7, 1), hand(8)]
    for _ in range(2):  # Sent again, as after a lost reply, it ends the same.
        done = club.enroll("member-0", shots, replace=True)
        assert (len(done.qualities), done.replaced, len(done.left_out)) == (2, 2, 1)
    assert next(club.log(subject="member-0")).detail == "replaced_all"
    assert club.identify(hand(7, 2)).card == "7"
    assert not club.identify(hand(0, 2))
    assert not club.verify("member-0", [hand(0, 2), hand(8, 1)])


def test_a_refused_replacement_erases_nothing(club, hand, refused):
    before = club.samples("member-0")
    for code, name, shots in [
        ("duplicate", "member-0", hand(1, 1)),
        ("images_differ", "member-0", [hand(7), hand(8)]),
        ("unknown_subject", "member-o", hand(7)),
    ]:
        with refused(code):
            club.enroll(name, shots, replace=True)
    with pytest.raises(UnusableImage):
        club.enroll("member-0", BLANK, replace=True)
    assert club.samples("member-0") == before


def test_an_image_that_is_already_there_changes_nothing(club, hand):
    assert club.enroll("member-0", [hand(0), hand(0)]).qualities == []
    assert len(list(club.log())) == 3


def test_a_hand_has_one_name_unless_a_duplicate_is_allowed(club, hand, refused):
    assert club.duplicates() == []
    with refused("duplicate") as caught:
        club.enroll("again", hand(1, 1))
    assert "member-1" in caught.value.message
    with refused("duplicate"):
        club.enroll("member-0", [hand(7), hand(1, 1)], further_hand=True)
    club.enroll("again", hand(1, 1), allow_duplicate=True)
    assert [(pair.first, pair.second) for pair in club.duplicates()] == [("again", "member-1")]


@pytest.mark.parametrize(
    ("scores", "size", "duplicate"),
    [
        ([], 0, None),
        ([3.9], 1, None),
        ([4.1], 1, "0"),
        ([5.4, 2.3], 136, "0"),
        ([5.4, 4.9], 136, None),
        ([9, 9], 136, "0"),
    ],
)
def test_a_weak_duplicate_is_caught_if_it_stands_out(scores, size, duplicate):
    hits = [Hit(number, str(number), score) for number, score in enumerate(scores)]
    assert duplicates.of_newcomer(hits, size, 0.001, 1) == duplicate


def test_no_second_visit_that_verify_accepts_is_enrolled_under_a_new_name(real_data, tmp_path, opened):
    visits = {}
    with (real_data / "vein-crops/index.csv").open() as index:
        for row in csv.DictReader(index):
            visits.setdefault(row["visit"], {}).setdefault(
                row["subject"], real_data / "vein-crops" / row["path"]
            )
    first, second = visits.values()
    gallery = opened(tmp_path / "club.db")
    assert not [each.subject for each in gallery.enroll_many(first, trait="vein-crop") if each.refusal]
    assert gallery.self_check("vein-crop").factor == 1
    again = gallery.enroll_many({f"{name} again": path for name, path in second.items()})
    missed = [name for name, each in zip(second, again, strict=True) if not each.refusal]
    assert not [name for name in missed if gallery.verify(name, second[name])]


def test_two_desks_cannot_enrol_one_hand_at_once(location, opened, hand):
    def enrol(desk, shot):
        try:
            return bool(desk.enroll(f"name-{shot}", hand(5, shot), trait="vein-crop"))
        except ThenarError as error:
            return error.code

    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(enrol, [opened(location) for _ in range(3)], range(3)))
    assert sorted(outcomes, key=str) == [True, "duplicate", "duplicate"]


def test_one_unusable_image_stops_the_whole_enrolment(club, hand):
    with pytest.raises(UnusableImage, match="image 2"):
        club.enroll("new", [hand(7), BLANK])
    assert club.count() == 3


def test_an_odd_image_out_is_left_out_and_a_tie_is_refused(club, hand, refused):
    with refused("images_differ"):
        club.enroll("new", [hand(8), hand(7)])
    result = club.enroll("new", [hand(8), hand(7), hand(7, 1)])
    assert [(each.image, each.code) for each in result.left_out] == [("image 1", "mismatch")]
    assert not club.verify("new", hand(8))


def test_the_most_representative_images_are_the_ones_kept(club, hand, monkeypatch):
    monkeypatch.setattr(enrolment, "MAX_REFERENCES", 2)
    half_other = np.hstack([hand(7, 2)[:, :96], hand(8)[:, 96:]])
    result = club.enroll("new", [half_other, hand(7), hand(7, 1)])
    assert [each.image for each in result.left_out] == ["image 1"]


def test_enrolment_is_stricter_than_verification(club, hand, monkeypatch, refused):
    poor = cv2.GaussianBlur(hand(0, 1), (0, 0), 1.5)
    quality = registry.get_method("vein-crop").extract(images.load(poor)).quality
    monkeypatch.setattr(selection, "MIN_QUALITY", quality + 1)
    assert club.verify("member-0", poor)
    with refused("low_quality"):
        club.enroll("member-0", poor)


def test_bulk_enrolment_lists_its_refusals_and_resumes(location, opened, hand):
    people = {
        "tab\tbed": [hand(9)],
        "a": [hand(0), BLANK],
        "b": [hand(1), hand(1, 1), hand(8)],
        "blank": [BLANK],
        "a again": [hand(0, 1)],
        "c": [hand(2)],
    }
    gallery = opened(location)
    gallery.enroll_many(people, trait="vein-crop", progress=lambda results: [next(results), next(results)])
    assert gallery.count() == 1
    for added in ([0, 0, 2, 0, 0, 1], [0] * 6):
        results = gallery.enroll_many(people)
        assert [len(result.qualities) for result in results] == added
        assert [result.subject for result in results if result.refusal] == ["tab\tbed", "blank", "a again"]
        assert [len(result.left_out) for result in results] == [0, 1, 1, 1, 0, 0]
    assert [event.subject for event in gallery.log()] == ["c", "b", "a"]


def test_enrolling_again_lifts_no_ban(club, hand):
    ban, season = date(2020, 1, 1), date(2999, 1, 1)
    for name in ("member-0", "member-1"):
        club.set_valid_until(name, ban)
    folder = {"member-0": hand(0), "member-1": hand(1, 1), "member-2": hand(2), "new": hand(7)}
    results = club.enroll_many(folder, valid_until=season)
    assert [result.valid_until for result in results] == [ban, ban, None, season]
    assert club.enroll("member-0", hand(0), valid_until=season).valid_until == ban
    assert [subject.valid_until for subject in club.subjects()] == [ban, ban, None, season]


def test_names_are_text(location, opened, hand):
    gallery = opened(location)
    odd = ["a b", "o'x\"; --", "../a/b\\c", "[red]<b>", "=1+1", "100%_", "Zoë", "手"]
    for person, name in enumerate(odd):
        gallery.enroll(name, hand(person), trait="vein-crop")
    assert [subject.name for subject in gallery.subjects()] == sorted(odd, key=str.casefold)
    assert gallery.verify(unicodedata.normalize("NFD", " Zoë "), hand(6, 1)).subject == "Zoë"
    for search, found in [("%", "100%_"), ("ZOË", "Zoë"), ("\\", "../a/b\\c"), (".", "../a/b\\c")]:
        assert [subject.name for subject in gallery.subjects(search)] == [found]
        assert gallery.count(search) == 1
    assert gallery.subjects(limit=3, offset=2) == gallery.subjects()[2:5]
    assert gallery.subjects(offset=10**30) == []


@pytest.mark.parametrize(
    "name", ["", " ", "..", "a\0", "a\nb", "\x1b[2J", "\udcff", "a\u202eb", "x" * 201, 17]
)
def test_unprintable_names_are_refused(name):
    with pytest.raises(UsageError):
        names.clean(name)


@given(st.text(st.characters(categories=["L", "M", "N", "Zs"]), max_size=20))
def test_a_name_has_one_spelling(text):
    name = names.clean(f" x{text}")
    assert names.clean(name) == name == names.clean(unicodedata.normalize("NFD", f"x{text}"))


@given(
    st.sampled_from([(np.uint8, ()), (np.uint8, (3,)), (np.uint16, ())]),
    st.sampled_from([(33, 47), (901, 700), (32, 200_000)]),
    st.none() | st.floats(1, 5000),
)
def test_samples_are_stored_without_loss(kind, size, dpi):
    dtype, channels = kind
    pixels = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(*size, *channels), dtype=dtype)[
        :, ::-1
    ]
    stored = packing.unpack(packing.pack(images.Sample(pixels, dpi)))
    np.testing.assert_array_equal(stored.pixels, pixels, strict=True)
    assert stored.dpi == dpi


def test_a_door_that_names_no_trait_keeps_the_first_one(club, hand, refused):
    palm = [synthetic.capture("palm-crop", 0, shot).pixels for shot in range(2)]
    with refused("wrong_trait"):
        club.identify(palm[0], trait="palm-crop")
    with refused("mismatch"):
        club.enroll("member-0", palm[0], trait="palm-crop")
    club.enroll("palm", palm[0], trait="palm-crop")
    with refused("trait_needed"):
        club.enroll("new", hand(7))
    assert club.traits() == ["vein-crop", "palm-crop"]
    assert club.identify(hand(0, 1), terminal="door").subject == "member-0"
    assert club.verify("member-0", hand(0, 1), terminal="door")
    with refused("wrong_trait"):
        club.verify("member-0", palm[1], trait="palm-crop")
    assert club.verify("palm", palm[1])
    assert club.identify(palm[1], trait="palm-crop").subject == "palm"


def test_a_sample_built_by_hand_is_stored_as_it_was_matched(club, sql, hand):
    club.enroll("new", images.Sample(hand(7) / 255))
    sql("DELETE FROM templates WHERE subject = 'new'")
    assert club.repair() == {"new": "mended"}
    assert club.verify("new", hand(7, 1))

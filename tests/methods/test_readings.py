"""Images that can be read in several ways."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar import Gallery, images
from thenar.anatomy import hands
from thenar.comparing.registry import get_method
from thenar.errors import UnusableImage
from thenar.methods import readings
from thenar.methods.templates import Template
from thenar.runtime.attempts import each_usable
from thenar.search import Index
from thenar.search import index as index_module
from thenar.synthetic import capture


def template(trait, person, shot=0, **options):
    return get_method(trait).extract(images.load(capture(trait, person, shot, **options).pixels))


def side_by_side(*people):
    return np.hstack([capture("hand", person, shot=1).pixels for person in people])


@given(st.integers(0, 3), st.integers(0, 3))
def test_further_readings_bring_no_further_false_accepts(of_reference, of_probe):
    rng = np.random.default_rng(0)

    def strangers(references, probes):
        return -np.log10(rng.random((len(references), len(probes))))

    known, asked = ([Template({}, alternatives=({},) * more)] * 300 for more in (of_reference, of_probe))
    scores = readings.best_of(strangers, known, asked)
    assert 0.9 < (scores >= 2).mean() / 0.01 < 1.1
    assert scores.min() >= 0


def test_alternatives_are_stored():
    first, second = {"a": np.arange(3, dtype=np.uint8)}, {"a": np.ones((2, 2)), "b": np.arange(5)}
    stored = Template.from_bytes(Template(first, 70, ("note",), (second,)).to_bytes())
    np.testing.assert_equal(stored.readings, (first, second))
    assert (stored.quality, stored.notes) == (70, ("note",))


def test_the_right_reading_counts_even_if_it_comes_second_and_costs_its_share():
    method = get_method("hand")
    reference, right, wrong = template("hand", 0), template("hand", 0, 1), template("hand", 1, side="left")
    unsure = Template(wrong.arrays, alternatives=(right.arrays,))
    alone, charged = method.compare([reference], [right, unsure])[0]
    assert charged == pytest.approx(alone + np.log10(0.3))
    assert method.compare([unsure], [reference])[0, 0] == charged
    assert sum(method.shares(reference, unsure).values()) == pytest.approx(charged)


def test_a_hand_of_doubtful_side_has_its_palm_encoded_once(monkeypatch):
    sure = template("hand", 0)
    monkeypatch.setattr(hands, "SURE_OF_SIDE", 2)
    right, left = template("hand", 0).readings
    np.testing.assert_equal(right, sure.arrays)
    assert left["left/palm/lines"] is right["right/palm/lines"]
    assert not np.array_equal(left["left/index/folds"], right["right/index/folds"])


@given(st.lists(st.integers(0, 9)))
def test_refused_views_are_dropped_unless_all_are_refused(numbers):
    def halve(number):
        if number % 2:
            raise UnusableImage("odd", str(number))
        return number // 2

    if numbers and all(number % 2 for number in numbers):
        with pytest.raises(UnusableImage, match=str(numbers[0])):
            each_usable(halve, numbers)
    else:
        assert each_usable(halve, numbers) == [number // 2 for number in numbers if number % 2 == 0]


def test_a_large_search_follows_the_second_reading(monkeypatch):
    monkeypatch.setattr(index_module, "SMALL", 0)
    monkeypatch.setattr(index_module, "FIRST_PASS", 4)
    index = Index(get_method("vein-crop"))
    index.add((person, template("vein-crop", person).to_bytes()) for person in range(30))
    unsure = Template(template("vein-crop", 99).arrays, alternatives=(template("vein-crop", 7, 1).arrays,))
    assert index.search(unsure, 1, thorough=False)[0][0] == 7


def test_with_two_hands_in_view_a_member_gets_in_but_nobody_is_enrolled(tmp_path):
    with Gallery(tmp_path / "club.db") as gallery:
        gallery.enroll("member-1", [capture("hand", 1).pixels], trait="hand")
        assert gallery.verify("member-1", [side_by_side(1, 2)]).accepted
        assert gallery.verify("member-1", [side_by_side(2, 1)]).accepted
        assert not gallery.verify("member-1", [side_by_side(2, 3)]).accepted
        with pytest.raises(UnusableImage) as refused:
            gallery.enroll("member-2", [side_by_side(2, 3)], trait="hand")
        assert refused.value.code == "several_hands"

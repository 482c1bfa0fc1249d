import numpy as np
import pytest

from thenar.errors import UnusableImage, UsageError
from thenar.images import Sample
from thenar.methods import fitting
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.published.fusion import Fused
from thenar.scoring.rules import RULES


class Row(Method):
    """One row of pixels, by Euclidean distance on a scale of its own."""

    def __init__(self, row, scale=1):
        super().__init__("hand")
        self.name, self.row, self.scale = f"row{row}", row, scale

    def extract(self, sample):
        if not sample.pixels[self.row].any():
            raise UnusableImage("empty_row", "The row is black.")
        return Template({"row": sample.pixels[self.row] * 1.0})

    def compare(self, references, probes):
        return -self.scale * np.array(
            [
                [np.linalg.norm(one.arrays["row"] - other.arrays["row"]) for other in probes]
                for one in references
            ]
        )


def sample(person, shot, without=()):
    """Rows 0 and 1 tell people apart. Row 2 is noise."""
    pixels = np.random.default_rng(person).integers(50, 200, (3, 16))
    noise = np.random.default_rng([person, shot, 1])
    pixels += noise.integers(-25, 25, pixels.shape)
    pixels[2] = noise.integers(1, 255, 16)
    pixels[list(without)] = 0
    return Sample(pixels.astype(np.uint8))


def trained(method, labelled=True):
    templates = [method.extract(sample(person, shot)) for person in range(12) for shot in range(3)]
    return fitting.fitted(method, templates, [f"member-{at // 3}" for at in range(36)] if labelled else None)


def on_new_people(method):
    sides = ([method.extract(sample(person, shot)) for person in range(20, 26)] for shot in (0, 1))
    return method.compare(*sides)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("rule", RULES)
def test_every_rule_identifies_new_people_whatever_the_methods_scales(rule, labelled):
    scores, rescaled = (
        on_new_people(trained(Fused("hand", [Row(0), Row(1, scale)], rule), labelled)) for scale in (1, 1024)
    )
    assert scores.argmax(axis=0).tolist() == list(range(6))
    assert rescaled == pytest.approx(scores)


def test_labels_replace_the_given_weights():
    method = Fused("hand", [Row(0), Row(2)], "weighted-sum", weights=[0.1, 0.9])
    assert trained(method, labelled=False).model.arrays["weights"].tolist() == [0.1, 0.9]
    assert trained(method).model.arrays["weights"][0] > 0.5


def test_a_vote_is_positive_for_the_same_person_only():
    scores = on_new_people(trained(Fused("hand", [Row(0), Row(1), Row(2)], "vote")))
    assert ((scores >= 0) == np.eye(6, dtype=bool)).all()


@pytest.mark.parametrize("rule", RULES)
def test_hiding_an_optional_cue_never_helps(rule):
    method = trained(Fused("hand", [Row(0), Row(1)], rule, optional=["row1"]))
    whole, hidden = (method.extract(sample(1, 0, without)) for without in ((), (1,)))
    assert hidden.notes == ("fused without row1 (empty_row)",)
    scores = method.compare([method.extract(sample(person, 1)) for person in range(12)], [whole, hidden])
    assert (scores[:, 1] <= scores[:, 0]).all()
    with pytest.raises(UnusableImage):
        method.extract(sample(1, 0, without=(0,)))


def test_a_stored_sample_is_read_as_leniently_as_each_method_alone_reads_it():
    class Lenient(Row):
        def extract_stored(self, sample):
            return Template({"row": sample.pixels[self.row] * 1.0})

    method, black = Fused("hand", [Lenient(0), Row(1)], "sum"), sample(1, 0, without=(0,))
    with pytest.raises(UnusableImage):
        method.extract(black)
    assert set(method.extract_stored(black).arrays) == {"row0/row", "row1/row"}


def test_a_fusion_is_named_after_its_rule_and_methods_and_needs_a_model():
    method = Fused("hand", [Row(0), Row(1)], "max")
    assert method.name == "max:row0+row1"
    with pytest.raises(UsageError, match="thenar calibrate"):
        on_new_people(method)


@pytest.mark.parametrize(
    ("rows", "rule", "weights"),
    [
        ([0], "sum", None),
        ([0, 0], "sum", None),
        ([0, 1], "best", None),
        ([0, 1], "sum", [1]),
        ([0, 1], "sum", [1, -1]),
    ],
)
def test_a_senseless_fusion_is_refused(rows, rule, weights):
    with pytest.raises(UsageError):
        Fused("hand", [Row(row) for row in rows], rule, weights=weights)

"""Images and scores in memory give the rates that the same data on disk gives."""

import numpy as np
import pytest
from PIL import Image

import thenar
from thenar import UsageError

PROTOCOLS = ["all-pairs", "prepaid", "pay-per-entry", "k-one"]
SUBJECTS = list("cabbcadd")
MATES = np.equal.outer(SUBJECTS, SUBJECTS)
SCORES = np.where(MATES, 5.0, 1.0)


def rates(found):
    return [(result.protocol, result.variant, result.rates, result.counts) for result in found.results]


def test_files_arrays_and_a_matrix_agree(crops, tmp_path):
    paths = sorted(crops.glob("*/*.png"), key=lambda path: path.name)  # The subjects are interleaved.
    stack, subjects = np.stack([Image.open(path) for path in paths]), [path.parent.name for path in paths]
    options = {"trait": "vein-crop", "methods": ["radon"], "protocols": PROTOCOLS}
    on_disk, in_memory = thenar.evaluate(crops, **options), thenar.evaluate(stack, subjects, **options)
    scores = thenar.score_matrix(stack, stack, trait="vein-crop", method="radon")
    from_matrix = thenar.evaluate_matrix(-scores, subjects, distances=True, protocols=PROTOCOLS)
    assert rates(on_disk) == rates(in_memory) == rates(from_matrix)
    worst = in_memory.result().worst[0]
    assert worst.score == scores[int(worst.reference[-2:]), int(worst.probe[-2:])]
    thenar.write_report(in_memory, tmp_path / "report.html", pictures=True)
    assert "data:image/jpeg" in (tmp_path / "report.html").read_text()


def test_columns_name_people_and_visits():
    labels = {
        "subject": SUBJECTS,
        "person": [1, 1, 2, 2, 1, 1, 2, 2],
        "visit": np.array([1, 1, 1, 2, 2, 2, 1, 2]),
    }
    found = thenar.evaluate_matrix(SCORES, labels)
    assert found.facts == {"images": 8, "subjects": 4, "people": 2}
    assert found.result(protocol="cross-visit").counts == {"genuine pairs": 4, "impostor pairs": 12}


@pytest.mark.parametrize("empty", [0, np.nan])
@pytest.mark.parametrize("half", [np.triu, np.tril])
def test_one_triangle_is_enough(half, empty):
    scores = np.where(half(np.ones_like(MATES)), SCORES, empty)
    assert rates(thenar.evaluate_matrix(scores, SUBJECTS)) == rates(thenar.evaluate_matrix(SCORES, SUBJECTS))


def test_references_in_rows_and_probes_in_columns():
    scores = np.array([[np.nan, 9, 1, 2], [np.nan, 3, 8, 4]])
    result = thenar.evaluate_matrix(scores, ["b", "a"], ["a", "b", "a", "stranger"]).result()
    assert result.counts == {"genuine pairs": 3, "impostor pairs": 5}
    found = [result.rates[name].value for name in ("ZeroFAR", "ZeroFMR", "failure to acquire")]
    assert found == [1 / 3, 0, 1 / 6]
    assert np.isnan(scores[0, 0])


def test_rates_like_chance_ask_for_the_cause():
    assert "Are these distances" in str(thenar.evaluate_matrix(-SCORES, SUBJECTS))
    assert "Are these distances" not in str(thenar.evaluate_matrix(SCORES, SUBJECTS))


class Returns:
    def __init__(self, score=0.0):
        self.extract, self.compare = (lambda sample: None), (lambda reference, probe: score)


@pytest.mark.parametrize(
    "wrong",
    [
        *(
            {"dataset": value}
            for value in (5, None, np.zeros((40, 40)), [None] * 8, [np.zeros(3)] * 8, "folder")
        ),
        *({"labels": value} for value in (None, 5, "cabbcadd", SUBJECTS[1:], {"name": SUBJECTS}, [None] * 8)),
        *(
            {"methods": value}
            for value in (None, "default", Returns(), [5], [Returns(None)], [Returns([1, 2])])
        ),
        *({"protocols": value} for value in (None, "prepaid", [["prepaid"]])),
        *({"attempts": value} for value in (3, None, ["3"])),
        *({name: "5"} for name in ("rank", "references", "dpi", "pool", "progress")),
        *({name: 5} for name in ("trait", "pattern", "export")),
        {"trait": None},
    ],
)
def test_a_wrong_argument_is_a_usage_error(wrong):
    right = {
        "dataset": np.zeros((8, 40, 40), np.uint8),
        "labels": SUBJECTS,
        "trait": "hand",
        "methods": [Returns()],
    }
    assert thenar.evaluate(**right).results
    with pytest.raises(UsageError):
        thenar.evaluate(**right | wrong)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((SCORES[0], SUBJECTS), {}, "shape"),
        (([[1, 2], [3]], "ab"), {}, "not a table"),
        ((SCORES[:4], SUBJECTS[:4]), {}, "probe_labels"),
        ((SCORES, SUBJECTS[:4]), {}, "8 labels"),
        ((SCORES * np.inf, SUBJECTS), {}, "must lie between"),
        ((SCORES, SUBJECTS, SUBJECTS), {"protocols": ["all-pairs"]}, "matrix lacks"),
    ],
)
def test_a_wrong_matrix_names_its_cause(arguments, options, cause):
    with pytest.raises(UsageError, match=cause):
        thenar.evaluate_matrix(*arguments, **options)

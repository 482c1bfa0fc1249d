import collections
import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import thenar
from thenar import evaluation
from thenar.cli import main
from thenar.errors import UnusableImage, UsageError
from thenar.evaluation.protocols import PROTOCOLS
from thenar.methods.base import Method
from thenar.methods.templates import Template


class Spy(Method):
    """Reads the person and shot from the pixels, and records what it is asked to do."""

    name = "spy"

    def __init__(self):
        super().__init__("hand")
        self.calls = collections.Counter()

    def extract(self, sample):
        person, shot = sample.pixels[0, :2].tolist()
        self.calls[person, shot] += 1
        if (person, shot) == (2, 1):
            raise UnusableImage("blank", "The image is blank.")
        return Template({"who": np.array([person, shot])}, notes=("stand-in",) * (shot == 0))

    def learn(self, templates, subjects):
        return {"met": np.array([template.arrays["who"][0] for template in templates])}

    def compare(self, references, probes):
        self.calls.update((*a.arrays["who"], *b.arrays["who"]) for a in references for b in probes)
        return self.finger_scores(references, probes).mean(axis=-1)

    def finger_scores(self, references, probes):
        known, asked = (np.array([t.arrays["who"][0] for t in side]) for side in (references, probes))
        assert not np.isin([*known, *asked], self.model.arrays["met"]).any()
        return np.dstack([known[:, None] == asked] * 5).astype(float)


def test_nothing_is_computed_twice_and_no_model_meets_its_own_people(tmp_path):
    for person, shot in np.ndindex(12, 4):
        pixels = np.zeros((32, 32), np.uint8)
        pixels[0, :2] = person, shot
        Image.fromarray(pixels).save(tmp_path / f"{person}_{shot // 2}_{shot}.png")
    spy = Spy()
    found = evaluation.evaluate(
        tmp_path, trait="hand", methods=[spy], protocols=list(PROTOCOLS), pattern="{subject}_{visit}_{shot}"
    )
    assert set(spy.calls.values()) == {1}
    for result in found.result(protocol="all-pairs"), found.result(protocol="fingers", variant="max rule"):
        rates = [result.rates[name].value for name in ("ZeroFAR", "ZeroFMR", "failure to acquire")]
        assert rates == [3 / 72, 0, 1 / 48]
    [extraction] = found.extractions
    assert extraction.refused == {"2_0_1.png": "The image is blank."}
    assert (extraction.failure_to_acquire.value, extraction.template_notes) == (1 / 48, {"stand-in": 12})
    json.dumps(found.to_dict(), allow_nan=False)
    evaluation.write_report(found, tmp_path / "report.html")
    assert all(f'id="{name}"' in (tmp_path / "report.html").read_text() for name in PROTOCOLS)


def test_the_documented_example_runs(crops, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs/evaluation.md").read_text()
    monkeypatch.chdir(tmp_path)
    Path("hands").symlink_to(crops)
    exec("\n".join(re.findall("```python\n(.*?)```", manual, re.DOTALL)), {})
    assert re.search(r"default +Pixels", capsys.readouterr().out)
    assert Path("report.html").exists()
    assert Path("paper/all-pairs.det.pdf").exists()


def test_an_own_method_must_give_numbers(crops):
    class Broken:
        def extract(self, sample):
            return None

        def compare(self, reference, probe):
            return float("nan")

    for method, cause in ((Broken(), "NaN"), (Broken, "instance")):
        with pytest.raises(UsageError, match=cause):
            evaluation.evaluate(crops, trait="vein-crop", methods=[method])


def test_score_gives_the_numbers_of_compare_and_none_for_an_unusable_image(crops, tmp_path, capsys):
    probes, out = shutil.copytree(crops / "member-0", tmp_path / "probes/手"), tmp_path / "scores.csv"
    (probes.parent / "=1+1.PNG").write_text("not an image")
    assert main(["score", str(crops), str(probes.parent), "--trait", "vein-crop", "--out", str(out)]) == 0
    assert "=1+1.PNG" in capsys.readouterr().err
    rows = csv.DictReader(out.read_text(encoding="utf-8").splitlines())
    scores = {(row["reference"], row["probe"]): row["score"] for row in rows}
    assert len(scores) == 24 * 4
    assert all((score == "") == (probe == "./=1+1.PNG") for (_, probe), score in scores.items())
    first, second = crops / "member-0/1.png", probes / "2.png"
    expected = thenar.compare(first, second, trait="vein-crop").score
    assert float(scores["member-0/1.png", "手/2.png"]) == expected
    known = evaluation.templates([first, b"not an image"], trait="vein-crop")
    matrix = evaluation.score_matrix(known, [second], trait="vein-crop")
    np.testing.assert_array_equal(matrix, [[expected], [np.nan]])


@pytest.mark.parametrize("method", ["default", "radon"])
def test_templates_that_do_not_fit_are_refused(crops, method):
    image = crops / "member-0/1.png"
    (made,) = evaluation.templates([image], trait="vein-crop")
    earlier = thenar.Template({key: code[1:] for key, code in made.arrays.items()})
    renamed = thenar.Template({f"{key}-of-old": code for key, code in made.arrays.items()})
    for reference, probe in [(earlier, image), (renamed, renamed)]:
        with pytest.raises(UsageError, match="Make them again"):
            evaluation.score_matrix([reference], [probe], trait="vein-crop", method=method)


def test_score_fits_a_method_that_needs_it_and_says_so(crops, tmp_path, capsys):
    command = ["score", str(crops), str(crops), "--trait", "palm-crop", "--method", "eigen"]
    assert main([*command, "--out", str(tmp_path / "scores.csv")]) == 0
    assert "fitted on the references" in capsys.readouterr().err
    assert np.isfinite(np.loadtxt(tmp_path / "scores.csv", delimiter=",", skiprows=1, usecols=2)).all()


@pytest.mark.parametrize("pictures", [[], ["--pictures"]])
def test_evaluate_reports_copies_and_keeps_names_as_text(crops, tmp_path, capsys, pictures):
    folder, page = shutil.copytree(crops, tmp_path / "set"), tmp_path / "report.html"
    shutil.copy(folder / "member-0/0.png", folder / "member-1/<script>.png")
    command = ["evaluate", str(folder), "--trait", "vein-crop", "--export", str(tmp_path), "--json"]
    assert main([*command, "--report", str(page), *pictures]) == 0
    found, html = json.loads(capsys.readouterr().out), page.read_text()
    assert found["identical"] == [["member-0/0.png", "member-1/<script>.png"]]
    assert [result["protocol"] for result in found["results"]] == ["all-pairs", "prepaid", "pay-per-entry"]
    assert "&lt;script&gt;" in html
    assert "<script" not in html
    assert "development sets" in html
    assert set(re.findall(r'src="([^;"]*)', html)) == {
        "data:image/svg+xml",
        *["data:image/jpeg"] * len(pictures),
    }
    assert main(["evaluate", "--scores", str(tmp_path / "default.all-pairs.bob.txt"), "--json"]) == 0
    [again] = json.loads(capsys.readouterr().out)["results"]
    assert again["rates"]["EER"]["value"] == found["results"][0]["rates"]["EER"]["value"] > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--protocol", "k-two"], "Choose from"),
        (["--protocol", "cross-visit"], "two visits"),
        (["--protocol", "fingers"], "each finger"),
        (["--protocol", "k-six", "--references", "3"], "leave no probe"),
        (["--attempts", "0"], "at least 1"),
        (["--report", "no/such/folder/report.html"], "Cannot write"),
        (["--report", "paper.pdf"], "A report is HTML"),
        (["--figures", __file__], "Cannot make the folder"),
    ],
)
def test_wrong_use_names_its_cause(crops, capsys, options, cause):
    assert main(["evaluate", str(crops), "--trait", "vein-crop", *options]) == 2
    assert cause in capsys.readouterr().err


def test_an_empty_score_file_and_a_dead_link_are_named(crops, tmp_path, capsys):
    (tmp_path / "empty.txt").touch()
    assert main(["evaluate", "--scores", str(tmp_path / "empty.txt")]) == 2
    assert "empty.txt" in capsys.readouterr().err
    folder = shutil.copytree(crops, tmp_path / "set")
    (folder / "member-0/gone.png").symlink_to("nowhere")
    with pytest.raises(UsageError, match=r"gone\.png"):
        evaluation.evaluate(folder, trait="vein-crop")


def test_no_result_is_written_over_data(crops, tmp_path):
    folder = shutil.copytree(crops, tmp_path / "set")
    image, scores = folder / "member-0/0.png", tmp_path / "scores.txt"
    scores.write_text("1 0.9\n-1 0.1\n")
    assert main(["score", str(folder), str(folder), "--trait", "vein-crop", "--out", str(image)]) == 2
    assert main(["evaluate", "--scores", str(scores), "--report", str(scores)]) == 2
    assert image.read_bytes() == (crops / "member-0/0.png").read_bytes()
    assert scores.read_text() == "1 0.9\n-1 0.1\n"

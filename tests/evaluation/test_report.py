"""The report as it comes out of a printer, and the files for a paper."""

import csv
import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pypdfium2 as pdfium
import pytest
from playwright.sync_api import sync_playwright

from thenar import evaluation
from thenar.cli import main
from thenar.evaluation import charts
from thenar.evaluation.metrics import Pairs


class Pixels:
    def __init__(self, name, side):
        self.name, self.side = name, side

    def extract(self, sample):
        return sample.grey((self.side, self.side))

    def compare(self, reference, probe):
        return -abs(reference - probe).mean()


def printed(chromium, page):
    """The text that lies on the paper, without its spaces."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        tab = browser.new_page()
        tab.goto(page.as_uri())
        paper = pdfium.PdfDocument(tab.pdf(format="A4", path=page.with_suffix(".pdf")))
    return re.sub(r"\s", "", "".join(sheet.get_textpage().get_text_bounded() for sheet in paper))


def test_every_rate_and_every_worst_pair_is_on_the_printed_page(chromium, crops, tmp_path):
    folder = shutil.copytree(crops, tmp_path / "set")
    (folder / "member-3/broken.png").write_text("no image")
    methods = [Pixels(f"a-method-with-a-rather-long-name-{side}", side) for side in (4, 8, 32)]
    found = evaluation.evaluate(
        folder, trait="vein-crop", methods=methods, protocols=["all-pairs", "prepaid", "k-one"]
    )
    evaluation.write_report(found, tmp_path / "report.html")
    text = printed(chromium, tmp_path / "report.html")
    rows = [row for section in found.sections for table in section.tables() for row in table.rows]
    lines = [name + "".join(rate.point + rate.interval for rate in rates) for name, rates in rows]
    lines += [
        f"{pair.reference}{pair.probe}{pair.score:.4g}" for result in found.results for pair in result.worst
    ]
    assert len(lines) > 100
    assert [line for line in [*lines, "member-3/broken.png"] if line.replace(" ", "") not in text] == []


@pytest.mark.parametrize("pairs", [4, 50, 100, 5000])
def test_a_det_draws_no_errors_at_a_tick_that_says_so(pairs):
    perfect = Pairs(np.arange(2.0 * pairs), np.arange(2 * pairs) >= pairs)
    [section] = evaluation.evaluate_scores({"perfect": perfect}).sections
    [axes] = next(charts.charts(section)).figure.axes
    for axis, drawn in zip((axes.xaxis, axes.yaxis), axes.lines[0].get_data(), strict=True):
        ticks = {
            label.get_text(): place
            for label, place in zip(axis.get_ticklabels(), axis.get_ticklocs(), strict=True)
        }
        assert drawn.min() == ticks.pop("0%") < min(ticks.values()) - 0.3


def test_refusals_count_in_far_and_frr_but_not_in_fmr_and_fnmr():
    genuine, impostor = [-np.inf, 0.5, 9, 9], [-np.inf] * 300 + [1] * 6 + [0] * 294
    found = evaluation.evaluate_scores({"x": Pairs(np.r_[genuine, impostor], np.arange(604) < 4)})
    rates = {name: rate.value for name, rate in found.result().rates.items()}
    assert (rates["FRR at FAR 1%"], rates["FNMR at FMR 1%"]) == (1 / 4, 1 / 3)
    assert (rates["ZeroFAR"], rates["ZeroFMR"]) == (2 / 4, 1 / 3)
    assert (rates["ZeroFRR"], rates["ZeroFNMR"]) == (None, 6 / 300)
    assert rates["failure to acquire"] == 301 / 604
    labels = [
        chart.figure.axes[0].get_xlabel() for chart in charts.charts(found.sections[0]) if "det" in chart.kind
    ]
    assert labels == ["Impostors accepted (FAR)", "Impostors accepted (FMR)"]


def test_a_method_that_refuses_everything_has_no_matching_rates(tmp_path):
    found = evaluation.evaluate_scores({"x": Pairs(np.full(4, -np.inf), np.arange(4) < 2)})
    assert (found.result().rates["ZeroFAR"].value, found.result().rates["ZeroFMR"].value) == (1, None)
    evaluation.write_report(found, tmp_path / "report.html")


def test_figures_and_tables_for_a_paper(crops, tmp_path, capsys):
    command = ["evaluate", str(crops), "--trait", "vein-crop", "--method", "radon", "--json"]
    assert main([*command, "--figures", str(tmp_path / "new/paper")]) == 0
    rates = json.loads(capsys.readouterr().out)["results"][0]["rates"]
    for stem, words in [
        ("all-pairs.det", "(FRR)"),
        ("all-pairs.roc", "(1 - FRR)"),
        ("pay-per-entry.cmc", "Rank"),
    ]:
        [sheet] = pdfium.PdfDocument((tmp_path / f"new/paper/{stem}.pdf").read_bytes())
        drawing = ElementTree.parse(tmp_path / f"new/paper/{stem}.svg").getroot()
        for text in sheet.get_textpage().get_text_bounded(), "".join(drawing.itertext()):
            assert words in text
            assert "radon" in text
    rows = csv.DictReader((tmp_path / "new/paper/all-pairs.rates.csv").read_text().splitlines())
    assert {row["measure"]: float(row["value"]) if row["value"] else None for row in rows} == {
        name: rate["value"] for name, rate in rates.items()
    }


def test_a_methods_name_stays_text_in_every_table(tmp_path):
    found = evaluation.evaluate_matrix(
        np.kron(np.eye(2), np.ones((2, 2))), list("aabb"), name=r"=../5%_$\input{x}"
    )
    assert {path.parent for path in evaluation.write_figures(found, tmp_path)} == {tmp_path}
    latex = (tmp_path / "all-pairs.rates.tex").read_text()
    assert r" & =../5\%\_\$\textbackslash{}input\{x\} \\" in latex
    assert r"EER & 0\% {\scriptsize (0\% to 100\%)} \\" in latex
    assert (tmp_path / "all-pairs.rates.csv").read_text().splitlines()[1].startswith("'=")

"""The report as it comes out of a printer."""

import re
import shutil

import numpy as np
import pypdfium2 as pdfium
import pytest
from playwright.sync_api import sync_playwright

from thenar import evaluation
from thenar.evaluation import charts
from thenar.evaluation.metrics import Pairs


class Pixels:
    def __init__(self, name, side):
        self.name, self.side = name, side

    def extract(self, sample):
        return sample.grey((self.side, self.side))

    def compare(self, reference, probe):
        return -abs(reference - probe).mean()


def printed(page):
    """The text that lies on the paper, without its spaces."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        tab = browser.new_page()
        tab.goto(page.as_uri())
        paper = pdfium.PdfDocument(tab.pdf(format="A4", path=page.with_suffix(".pdf")))
    return re.sub(r"\s", "", "".join(sheet.get_textpage().get_text_bounded() for sheet in paper))


def test_every_rate_and_every_worst_pair_is_on_the_printed_page(crops, tmp_path):
    folder = shutil.copytree(crops, tmp_path / "set")
    (folder / "member-3/broken.png").write_text("no image")
    methods = [Pixels(f"a-method-with-a-rather-long-name-{side}", side) for side in (4, 8, 32)]
    found = evaluation.evaluate(
        folder, trait="vein-crop", methods=methods, protocols=["all-pairs", "prepaid", "k-one"]
    )
    evaluation.write_report(found, tmp_path / "report.html")
    text = printed(tmp_path / "report.html")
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

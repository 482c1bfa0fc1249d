import io

import cv2
import numpy as np
import pytest

from thenar import synthetic
from thenar.comparing import inspection, pages
from thenar.comparing.registry import TRAITS, get_method
from thenar.errors import UnusableImage
from thenar.images import load
from thenar.methods import fitting
from thenar.methods.base import Method
from thenar.methods.templates import Template
from thenar.scoring.calibration import Calibration

GREEN = (0, 255, 0)


@pytest.fixture
def saved(tmp_path):
    def save(trait, person, shot=0, **options):
        path = tmp_path / f"{trait}-{person}-{shot}.png"
        path.write_bytes(synthetic.capture(trait, person, shot, **options).png())
        return str(path)

    return save


class Brightness(Method):
    """A method that draws nothing."""

    name = "brightness"

    def extract(self, sample):
        return Template({"mean": sample.grey().mean(keepdims=True)}, quality=70)

    def compare(self, references, probes):
        return np.array(
            [[-abs(r.arrays["mean"] - p.arrays["mean"]).item() for p in probes] for r in references]
        )


class Fussy(Brightness):
    def stages(self, sample):
        yield "Reached $\\notmath$", np.full((900, 700, 3), GREEN, np.uint8)
        raise UnusableImage("too_dark", "Add $\\light$.")


def test_a_method_without_pictures_still_shows_the_images_and_score():
    seen = inspection.inspect(Brightness("hand"), [np.full((40, 40), level, np.uint8) for level in (51, 102)])
    assert seen.qualities == [70, 70]
    assert seen.score == pytest.approx(-0.2)
    assert seen.shares == {"brightness": seen.score}
    assert [band.pictures[0][1].max() for band in seen.bands[:2]] == [51, 102]
    assert [bar.get_width() for bar in pages.draw(seen.bands).axes[-1].patches] == [seen.score]


def test_a_refusal_keeps_the_stages_before_it(tmp_path):
    seen = inspection.inspect(Fussy("hand"), [np.zeros((40, 40), np.uint8)])
    assert seen.refusal.code == "too_dark"
    assert seen.bands[0].remark == "Add $\\light$."
    pages.save(seen.bands, tmp_path / "seen.png")
    assert (cv2.imread(str(tmp_path / "seen.png")) == GREEN).all(axis=2).mean() > 0.2


def test_many_panels_wrap_and_never_overlap():
    shapes = [(300, 60), (200, 200), (10, 4000), (500, 400), (4000, 1)] * 3
    pictures = [("panel", np.zeros(shape, np.uint8)) for shape in shapes]
    figure = pages.draw([pages.Band("many", pictures=pictures, shares={"lines": 2.0})] * 2)
    boxes = [axes.bbox for axes in figure.axes]
    assert len(boxes) == 32
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert max(box.x1 for box in boxes) <= pages.MAX_WIDTH * figure.dpi


@pytest.mark.parametrize(
    ("trait", "method"), [*((trait, "default") for trait in TRAITS), ("hand", "lengths")]
)
def test_two_images_get_the_score_of_compare(saved, tmp_path, ask, trait, method):
    words = saved(trait, 1), saved(trait, 1, 1), "--trait", trait, "--method", method
    status, seen = ask("inspect", *words, "--out", tmp_path / "why.png")
    assert status == 0
    assert seen["score"] == ask("compare", *words)[1]["score"]
    assert len(seen["quality"]) == 2
    assert seen["shares"]
    assert len(cv2.imread(str(tmp_path / "why.png"))) > 3 * pages.PANEL_HEIGHT * pages.PAGE_DPI


def test_one_image_from_standard_input(tmp_path, ask, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(synthetic.capture("palm-crop", 1).png())))
    status, seen = ask("inspect", "-", "--trait", "palm-crop", "--out", tmp_path / "SEEN.PDF")
    assert (status, seen["score"], len(seen["quality"])) == (0, None, 1)
    assert (tmp_path / "SEEN.PDF").read_bytes().startswith(b"%PDF")


def test_a_refused_image_is_drawn_and_exits_3(saved, tmp_path, ask):
    (tmp_path / "notes.png").write_text("no picture")
    for image, code in ((saved("foot", 1), "wrong_trait"), (tmp_path / "notes.png", "not_an_image")):
        out = tmp_path / f"{code}.png"
        status, seen = ask("inspect", saved("hand", 1), image, "--trait", "hand", "--out", out)
        assert (status, seen["error"]) == (3, code)
        assert len(cv2.imread(str(out))) > pages.PANEL_HEIGHT * pages.PAGE_DPI


def test_a_method_that_needs_a_model_asks_for_it_and_uses_it(saved, tmp_path, ask):
    images = saved("palm-crop", 1), saved("palm-crop", 2)
    words = "--trait", "palm-crop", "--method", "eigen", "--out", tmp_path / "why.png"
    status, seen = ask("inspect", *images, *words)
    assert (status, seen["error"]) == (2, "needs_model")

    eigen = get_method("palm-crop", "eigen")
    templates = [eigen.extract(load(synthetic.capture("palm-crop", person).pixels)) for person in range(6)]
    calibration = Calibration.fit(np.random.default_rng(0).normal(size=5000), 100).to_arrays("calibration")
    model = fitting.with_arrays(eigen, {**eigen.learn(templates, None), **calibration}).model
    (tmp_path / "eigen.model").write_bytes(model.to_bytes())
    words = *images, "--trait", "palm-crop", "--model", tmp_path / "eigen.model"
    status, seen = ask("inspect", *words, "--out", tmp_path / "why.png")
    assert (status, seen["score"]) == (0, ask("compare", *words)[1]["score"])


@pytest.mark.parametrize("out", ["palm-crop-1-0.png", "seen.txt", "seen", "nowhere/seen.png"])
def test_a_bad_destination_changes_nothing(saved, tmp_path, ask, out):
    status, seen = ask("inspect", saved("palm-crop", 1), "--trait", "palm-crop", "--out", tmp_path / out)
    assert (status, seen["error"]) == (2, "usage")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [synthetic.capture("palm-crop", 1).png()]

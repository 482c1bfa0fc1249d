import csv
import json

import numpy as np
import pytest
from PIL import Image

import thenar
from thenar import synthetic
from thenar.cli import main
from thenar.inputs import datasets
from thenar.methods.aligned import SHAPES


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def data_set(folder, pictures):
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
    return folder


@pytest.mark.parametrize(("trait", "as_crop"), [("hand", "palm-crop"), ("vein", "vein-crop")])
def test_crops_of_turned_hands_read_back_as_a_data_set(trait, as_crop, tmp_path, capsys):
    pictures = {
        f"{subject}/{shot}.png": synthetic.capture(trait, person, shot, angle=130 * shot).pixels
        for person, subject in enumerate(["a;b", "a b", "=1+1"])
        for shot in range(2)
    }
    hands = data_set(tmp_path / "hands", {**pictures, "a b/blank.png": np.zeros((200, 200), np.uint8)})
    out = tmp_path / "new/palms"
    assert main(["regions", str(hands), "--trait", trait, "--out", str(out), "--json"]) == 0
    printed = capsys.readouterr()
    assert (json.loads(printed.out)["regions"], "blank.png" in printed.err) == (6, True)
    assert [row["source"] for row in rows(out / "refused.csv")] == [str(hands / "a b/blank.png")]

    index = rows(out / "index.csv")
    assert {row["subject"] for row in index} == {"a;b", "a b", "'=1+1"}
    assert len(list((out / "crops").iterdir())) == 3
    assert all(np.asarray(Image.open(out / row["mask"])).mean() > 0.9 * 255 for row in index)
    assert len(rows(out / "landmarks.csv")) == 6 * 9
    found = thenar.evaluate(out, trait=as_crop, protocols=["all-pairs"])
    assert found.result("default", "all-pairs").rates["EER"].value == 0


def test_landmarks_lie_where_the_generator_put_them():
    capture = synthetic.capture("hand", 3, angle=70)
    for name, shape in list(SHAPES["hand"].items())[::3]:
        (region,) = thenar.regions(capture.pixels, trait="hand", region=name, colour=True)
        assert (region.pixels.shape, region.mask.shape, region.side) == ((*shape, 3), shape, "right")
        tips = np.array([region.to_image @ (*region.landmarks[f"tip-{n}"], 1) for n in range(1, 6)])
        assert np.abs(tips - capture.tips).max() < 0.15 * capture.dpi
        if name == "middle":
            assert region.landmarks["tip-3"] == pytest.approx((31.5, -0.5), abs=0.01)


def test_each_sole_is_a_subject_and_16_bits_are_kept(tmp_path):
    grey = synthetic.capture("foot", 0, side="both").pixels[..., 1].astype(np.uint16) * 257
    feet = data_set(tmp_path / "feet", {"member/0.png": grey})
    written = thenar.write_regions(feet, tmp_path / "soles", trait="foot", size=100)
    labels = {(entry.subject, entry.person) for entry in datasets.read(tmp_path / "soles")}
    assert labels == {("member-left", "member"), ("member-right", "member")}
    assert all(np.asarray(Image.open(crop)).dtype == np.uint16 for crop in written.crops)
    assert {np.asarray(Image.open(crop)).shape for crop in written.crops} == {(100, 42)}


def test_a_crop_is_its_own_region(crops):
    image = crops / "member-0/0.png"
    (region,) = thenar.regions(image, trait="vein-crop", size=64)
    side = len(np.asarray(Image.open(image)))
    assert region.to_image @ (63.5, 63.5, 1) == pytest.approx((side - 0.5, side - 0.5))
    assert region.pixels.mean() == pytest.approx(np.asarray(Image.open(image)).mean() / 255, abs=0.01)


def test_of_two_hands_neither_is_taken_for_the_subject():
    both = np.hstack([synthetic.capture("hand", person, angle=0).pixels for person in (0, 1)])
    with pytest.raises(thenar.UnusableImage, match="more than one hand"):
        thenar.regions(both, trait="hand")


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(tmp_path):
    source = data_set(tmp_path / "set", {"a/0.png": synthetic.capture("palm-crop", 0).pixels})
    (tmp_path / "link").symlink_to(source)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.png")}
    for out in ("set", "link", "set/a", "set/a/0.png", "set/new", "link/new", "."):
        with pytest.raises(thenar.UsageError):
            thenar.write_regions(source, tmp_path / out, trait="palm-crop")

    def interrupted(items, total, label):
        yield from items
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        thenar.write_regions(source, tmp_path / "out", trait="palm-crop", progress=interrupted)
    with pytest.raises(thenar.UnusableImage, match="Every image was refused"):
        thenar.write_regions(source, tmp_path / "out", trait="foot")
    assert not list((tmp_path / "out").iterdir())
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.png")} == before


@pytest.mark.parametrize(
    "options",
    [
        {"trait": "finger"},
        {"trait": []},
        {"region": "sole"},
        {"size": 10**6},
        {"size": 64.0},
        {"size": (8, 8)},
    ],
)
def test_wrong_options_are_refused_before_any_work(options, crops, tmp_path):
    with pytest.raises(thenar.UsageError):
        thenar.write_regions(crops, tmp_path / "out", **{"trait": "hand", **options})
    assert not (tmp_path / "out").exists()

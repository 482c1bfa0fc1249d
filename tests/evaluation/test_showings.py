import json
import shutil

import pytest

from thenar import synthetic
from thenar.cli import main
from thenar.errors import UsageError
from thenar.evaluation import evaluate, evaluate_traits, read_pyeer
from thenar.gallery import Gallery

TRAITS = ("palm-crop", "finger", "vein-crop")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Four people with two shots of each trait. One of member-0's fingers is no image."""
    root = tmp_path_factory.mktemp("traits")
    for trait in TRAITS:
        for person in range(4):
            (root / trait / f"member-{person}").mkdir(parents=True)
            for shot in range(2):
                content = synthetic.capture(trait, person, shot).png()
                (root / trait / f"member-{person}" / f"{trait}-{shot}.png").write_bytes(content)
    (root / "finger/member-0/finger-1.png").write_bytes(b"no image")
    return {trait: root / trait for trait in TRAITS}


def test_the_fused_scores_are_those_of_a_gallery(folders, tmp_path):
    found = evaluate_traits(folders, protocols=["all-pairs"], export=tmp_path / "scores")
    assert [result.method for result in found.results] == [*TRAITS, "fused"]
    assert "palm-crop and vein-crop may show the same skin in 8 of 8" in found.notes[0]
    assert list(found.extractions[1].refused) == ["finger/member-0/finger-1.png"]
    assert found.result("fused").rates["failure to acquire"].value == 0
    alone = evaluate(folders["finger"], trait="finger", protocols=["all-pairs"])
    assert found.result("finger").rates == alone.result().rates
    expected = []
    with Gallery(tmp_path / "club.db") as gallery:
        for name in (f"member-{person}" for person in range(4)):
            for trait, folder in folders.items():
                gallery.enroll(name, folder / name / f"{trait}-0.png", trait=trait, further_hand=True)
            probes = {trait: folder / name / f"{trait}-1.png" for trait, folder in folders.items()}
            expected.append(gallery.verify(name, probes).score)
    pairs = read_pyeer(
        *(next((tmp_path / "scores").glob(f"fused*{kind}*")) for kind in ("genuine", "impostor"))
    )
    assert list(pairs.scores[pairs.genuine]) == pytest.approx(expected, rel=1e-4)


def test_images_without_a_partner_are_left_out_and_counted(folders, tmp_path, capsys):
    palms = shutil.copytree(folders["palm-crop"], tmp_path / "palms")
    shutil.rmtree(palms / "member-1")
    words = ["evaluate", "--trait", "finger", str(folders["finger"]), "--trait", "palm-crop", str(palms)]
    assert main([*words, "--json", "--report", str(tmp_path / "report.html"), "--pictures"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["dataset"]["trait"], found["dataset"]["subjects"]) == ("finger+palm-crop", 3)
    assert found["notes"][0] == "Images of finger left out for want of a partner: 2."
    for wrong in words[:-1], [*words, "--method", "compcode"]:
        assert main(wrong) == 2


def test_copies_of_an_image_are_reported_as_for_one_trait(folders, tmp_path):
    palms = shutil.copytree(folders["palm-crop"], tmp_path / "palms")
    shutil.copy(palms / "member-1/palm-crop-0.png", palms / "member-1/palm-crop-1.png")
    found = evaluate_traits({"vein-crop": folders["vein-crop"], "palm-crop": palms}, protocols=["all-pairs"])
    assert found.identical == [[f"palm-crop/member-1/palm-crop-{shot}.png" for shot in range(2)]]
    assert "2 images are byte-identical" in str(found)


def test_data_sets_of_other_subjects_are_refused(folders, tmp_path):
    shutil.copytree(folders["palm-crop"] / "member-1", tmp_path / "someone")
    for datasets in {"finger": folders["finger"], "palm-crop": tmp_path}, {"finger": folders["finger"]}, []:
        with pytest.raises(UsageError, check=lambda error: error.code == "bad_dataset"):
            evaluate_traits(datasets)

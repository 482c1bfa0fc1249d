import json
import tempfile

import cv2

from thenar.cli import main


def test_the_demo_decides_rightly_and_leaves_only_its_picture(tmp_path, private_home, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("THENAR_GALLERY", str(tmp_path / "club.db"))
    monkeypatch.setenv("THENAR_KEY_FILE", str(tmp_path / "club.key"))

    assert main(["demo", "--json"]) == 0

    trials = json.loads(capsys.readouterr().out)["trials"]
    assert [(trial["trait"], trial["answer"]) for trial in trials] == [
        (trait, answer)
        for trait in ("hand", "vein", "hand", "foot")
        for answer in ("accepted", "rejected", "identified as member-3")
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["thenar-demo.png"]
    assert min(cv2.imread("thenar-demo.png").shape[:2]) > 800
    assert not list(private_home.rglob("*thenar*"))

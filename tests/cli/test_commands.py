import csv
import io
import shutil
import subprocess
import sys
import tracemalloc

import pytest
import typer

from thenar import synthetic
from thenar.cli import main
from thenar.cli.app import app
from thenar.gallery import Records
from thenar.storage import schema

VEINS = ("--trait", "vein-crop")


def test_compare(crops, ask):
    first = crops / "member-0/0.png"
    same, other = (ask("compare", first, crops / name / "1.png", *VEINS) for name in ("member-0", "member-1"))
    assert (same[0], same[1]["accepted"], other[0], other[1]["accepted"]) == (0, True, 1, False)
    assert same[1]["score"] > same[1]["threshold"] == 4 > other[1]["score"]


def test_a_subjects_life(club, crops, ask):
    probe = crops / "member-0/1.png"
    assert [each["name"] for each in ask("list")[1]["subjects"]] == ["member-0", "member-1"]
    status, verified = ask("verify", "member-0", probe, "--far", "0.001")
    assert (status, verified["accepted"], verified["threshold"]) == (0, True, 3)
    assert ask("verify", "member-1", probe)[0] == 1
    status, found = ask("identify", probe, "--top", "1")
    assert (status, found["subject"]) == (0, "member-0")
    assert found["candidates"] == [{"subject": "member-0", "score": verified["score"]}]
    assert ask("unlock", "member-0")[0] == ask("expire", "member-0", "2001-01-01")[0] == 0
    status, verified = ask("verify", "member-0", probe)
    assert (status, verified["reason"]) == (1, "expired")
    assert ask("remove", "--expired") == (0, {"removed": ["member-0"]})
    status, found = ask("identify", probe)
    assert (status, found["subject"]) == (1, None)
    assert [event["action"] for event in ask("log", "--subject", "member-1")[1]["events"]] == [
        "verify",
        "enroll",
    ]
    assert ask("remove", "member-1") == (0, {"removed": ["member-1"]})
    assert ask("log", "--subject", "member-1")[1]["events"] == []


def test_verify_reads_standard_input_and_starts_lean(club, crops):
    script = "import sys, thenar.cli; print(thenar.cli.main(['verify', 'member-0', '-']), *sys.modules)"
    image = (crops / "member-0/1.png").read_bytes()
    output = subprocess.run([sys.executable, "-c", script], input=image, capture_output=True).stdout.decode()
    verdict, modules = output.splitlines()
    assert verdict.startswith("Accepted: member-0.")
    assert modules.startswith("0 ")
    assert not {"alembic", "matplotlib", "skimage", "scipy.ndimage", "fastapi"} & set(modules.split())


def test_a_folder_is_enrolled_resumed_and_its_refusals_listed(crops, ask, tmp_path):
    folder = shutil.copytree(crops, tmp_path / "people")
    (folder / "member-0/broken.png").write_text("text")
    (folder / "member-0/Thumbs.db").write_text("text")
    status, result = ask("enroll", "--from", folder, *VEINS)
    assert (status, len(result["enrolled"])) == (0, 8)
    assert [each["image"] for each in result["left_out"]] == [str(folder / "member-0/broken.png")]
    shutil.copytree(folder / "member-1", folder / "twin")
    status, result = ask("enroll", "--from", folder)
    assert (status, result["enrolled"], len(result["unchanged"])) == (2, [], 8)
    assert [(each["subject"], each["error"]) for each in result["refused"]] == [("twin", "duplicate")]
    assert ask("enroll", "--from", folder, "--allow-duplicate")[1]["enrolled"] == ["twin"]
    assert [(pair["first"], pair["second"]) for pair in ask("duplicates")[1]["duplicates"]] == [
        ("member-1", "twin")
    ]


def test_a_backup_is_restored_under_another_home(club, crops, ask, tmp_path, monkeypatch):
    assert ask("rekey")[0] == ask("repair")[0] == 0
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    assert ask("backup", tmp_path / "saved")[1]["error"] == "no_passphrase"
    monkeypatch.setattr(sys, "stdin", io.StringIO("\ufeffsome words\r\n"))
    assert ask("backup", tmp_path / "saved")[1]["subjects"] == 2
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("THENAR_PASSPHRASE", "other words")
    assert ask("restore", tmp_path / "saved")[1]["error"] == "wrong_passphrase"
    assert not (tmp_path / "home").exists()
    monkeypatch.setenv("THENAR_PASSPHRASE", "some words")
    status, restored = ask("restore", tmp_path / "saved")
    assert (status, restored["subjects"], restored["added"]) == (0, 2, ["member-0", "member-1"])
    assert ask("verify", "member-0", crops / "member-0/1.png")[0] == 0


def test_a_model_serves_compare_and_a_gallery(club, crops, ask, tmp_path):
    for person in range(10, 56):
        (tmp_path / f"{person}_0.png").write_bytes(synthetic.capture("vein-crop", person, dpi=35).png())
    fit = ("calibrate", tmp_path, "--pattern", "{subject}_{shot}", *VEINS, "--method", "radon")
    model, pair = tmp_path / "radon.model", [crops / f"member-0/{shot}.png" for shot in range(2)]
    assert ask(*fit, "--out", tmp_path / "10_0.png")[1]["error"] == "file_exists"
    assert ask(*fit, "--out", model)[0] == 0
    assert ask("verify", "member-0", pair[1], "--method", "radon")[1]["error"] == "needs_model"
    score = ask("compare", *pair, *VEINS, "--model", model)[1]["score"]
    for switch in (fit, ("method", "--model", model)):
        assert ask("method", "default")[1]["method"] == "default"
        assert ask(*switch)[0] == 0
        assert ask("verify", "member-0", pair[1], "--method", "radon")[1]["score"] == pytest.approx(score)


def test_the_zone_and_the_self_check_are_shown(club, ask):
    assert ask("zone", "Asia/Tokyo") == ask("zone") == (0, {"zone": "Asia/Tokyo"})
    assert ask("log", "--limit", "1")[1]["events"][0]["time"].endswith("+09:00")
    assert ask("log", "--limit", "0") == (0, {"events": []})
    assert {"checked_pairs": 1, "threshold_factor": 1}.items() <= ask("method")[1].items()


@pytest.mark.parametrize("form", [[], ["--json"], ["--csv"]])
def test_a_long_log_is_printed_in_bounded_memory(club, monkeypatch, tmp_path, form):
    event = {"time": 1.9e9, "action": "verify", "subject": "member-0", "outcome": "accepted", "actor": "door"}
    peaks = []
    with Records() as gallery, (tmp_path / "out").open("w") as out:
        monkeypatch.setattr(sys, "stdout", out)
        for count in (2500, 7500):
            with gallery._store.writing() as transaction:
                transaction.connection.execute(schema.log.insert(), count * [event])
            tracemalloc.start()
            assert main(["log", *form]) == 0
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert (tmp_path / "out").read_text().count("accepted") == 12_500
    assert peaks[1] < 1.5 * peaks[0]


def test_names_are_printed_as_they_are(crops, capsys):
    name, image = "=[/red] :smile: [b]", str(crops / "member-0/0.png")
    assert main(["enroll", name, image, *VEINS]) == 0
    assert "Back up the key" in capsys.readouterr().err
    for words in (["list"], ["log"], ["identify", image], ["verify", name, image]):
        assert main(words) == 0
        assert name in capsys.readouterr().out
    assert main(["log", "--csv"]) == 0
    assert {row["subject"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))} == {f"'{name}"}


def test_every_command_has_an_example(capsys):
    main(["--help"])
    for name, command in typer.main.get_command(app).commands.items():
        for words in [[name, inner] for inner in getattr(command, "commands", ())] or [[name]]:
            capsys.readouterr()
            assert main([*words, "--help"]) == 0
            assert f"thenar {name}" in capsys.readouterr().out.partition("Example")[2], words


def test_commands_that_handle_no_image_load_no_image_library(club, tmp_path, monkeypatch):
    monkeypatch.setenv("THENAR_PASSPHRASE", "words")
    code = """import sys, thenar.cli
assert not any([thenar.cli.main(command.split()) for command in sys.argv[1:]])
assert not {"numba", "cv2", "numpy", "PIL", "alembic"} & set(sys.modules), sys.modules"""
    commands = ["list", "log", "keys create --role admin", "keys list", "unlock member-0", "rekey", "zone"]
    commands += ["expire member-0 never", "backup saved", "remove member-0"]
    subprocess.run([sys.executable, "-c", code, *commands], cwd=tmp_path, check=True)

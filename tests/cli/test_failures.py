import os
import re
import signal
import subprocess
import sys

import pytest

from thenar.cli import main
from thenar.comparing import comparison

THENAR = [sys.executable, "-m", "thenar"]


@pytest.mark.parametrize(
    ("words", "status", "code"),
    [
        ("verfy", 2, "usage"),
        ("verify member-0", 2, "usage"),
        ("verify member-0 GOOD --far often", 2, "usage"),
        ("verify member-0 GOOD --far 5", 2, "bad_far"),
        ("verify member-0 GOOD --dpi 0", 2, "bad_dpi"),
        ("verify member-0 GOOD --trait nose", 2, "unknown_trait"),
        ("verify member-0 - -", 2, "usage"),
        ("verify nobody GOOD", 2, "unknown_subject"),
        ("verify member-0 absent.png", 2, "unreadable_file"),
        ("verify member-0 TEXT", 3, "not_an_image"),
        ("identify GOOD --top 0", 2, "bad_top"),
        ("identify GOOD --gallery typo.db", 2, "no_gallery"),
        ("list --gallery TEXT", 2, "not_a_gallery"),
        ("enroll new GOOD --gallery typo.db", 2, "no_gallery"),
        ("enroll new GOOD --gallery typo.db --trait nose", 2, "unknown_trait"),
        ("enroll new TEXT", 3, "not_an_image"),
        ("enroll new GOOD --from .", 2, "usage"),
        ("expire member-0 31/12/2030", 2, "bad_date"),
        ("remove", 2, "usage"),
        ("remove member-0 --expired", 2, "usage"),
        ("compare GOOD GOOD --trait vein-crop --model TEXT", 2, "bad_model"),
        ("compare GOOD GOOD --trait vein-crop --model absent", 2, "system"),
    ],
)
def test_a_refusal_has_a_code_and_leaves_nothing(
    club, crops, ask, tmp_path, monkeypatch, words, status, code
):
    monkeypatch.chdir(tmp_path)
    files = {"GOOD": crops / "member-0/1.png", "TEXT": __file__}
    got, reply = ask(*(files.get(word, word) for word in words.split()))
    assert (got, reply["error"], set(reply)) == (status, code, {"error", "message"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "fault", [ZeroDivisionError, MemoryError, EOFError, SystemExit(1), KeyboardInterrupt]
)
def test_no_fault_passes_for_a_decision(monkeypatch, capsys, fault):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr(comparison, "compare", fail)
    assert main(["compare", "a", "b", "--trait", "vein"]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_a_file_name_cannot_drive_the_terminal(capsys):
    assert main(["compare", "\x1b[2J\udcff", "b", "--trait", "vein-crop"]) == 2
    assert "\x1b" not in capsys.readouterr().err


def test_a_closed_pipe_is_a_failure(club):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*THENAR, "list", "--json"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert result.returncode == 2
    assert b"Traceback" not in result.stderr


def test_ctrl_c_is_a_failure(club, tmp_path):
    os.mkfifo(tmp_path / "camera")
    # Opening a pipe waits for its reader, so the command is well under way by the time of the signal.
    with (
        subprocess.Popen(
            [*THENAR, "identify", tmp_path / "camera"],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process,
        (tmp_path / "camera").open("wb"),
    ):
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"Error: Interrupted.\n", 2)


@pytest.mark.parametrize("words", ["verify --help hand.png", "verify -h hand.png", "verify member-0 -h"])
def test_a_name_that_asks_for_help_opens_no_door(words):
    assert main(words.split()) == 2
    assert main(["verify", "--help"]) == main(["keys", "create", "-h"]) == main(["--help"]) == 0


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-"])
def test_a_closed_stream_is_no_rejection(closed):
    result = subprocess.run(["sh", "-c", f'"$@" {closed}', "sh", *THENAR, "verfy"], capture_output=True)
    assert (result.returncode, result.stdout, b"Traceback" in result.stderr) == (2, b"", False)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise KeyboardInterrupt", b"Interrupted."),
        ("raise ImportError('gone')", b"Thenar cannot start: ImportError('gone')"),
    ],
)
def test_a_start_that_is_cut_short_is_a_failure(tmp_path, fault, message):
    (tmp_path / "typer.py").write_text(fault)
    result = subprocess.run([*THENAR, "list"], capture_output=True, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (2, b"Error: %s\n" % message)


def test_a_name_that_the_terminal_cannot_show_is_no_failure(crops, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    words = ["enroll", "会員-1", crops / "member-0/0.png", "--trait", "vein-crop"]
    assert subprocess.run([*THENAR, *words], capture_output=True).returncode == 0


SWALLOWING = """
import signal, sys, threading
from thenar.cli import main, running

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def command(_):
    {}
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
running.run = command
sys.exit(main())
"""


@pytest.mark.parametrize("place", ["Finalised()", "import careless"])
def test_ctrl_c_is_not_lost_in_a_finaliser_or_an_import(tmp_path, place):
    (tmp_path / "careless.py").write_text("import signal\ntry: signal.raise_signal(2)\nexcept: pass")
    result = subprocess.run(
        [sys.executable, "-c", SWALLOWING.format(place)], capture_output=True, cwd=tmp_path, timeout=60
    )
    assert (result.returncode, result.stderr) == (2, b"Error: Interrupted.\n")


def test_the_version_is_no_verdict(capsys):
    assert main(["--version"]) == 0
    assert re.fullmatch(r"thenar \d+\.\d+\.\d+\n", capsys.readouterr().out)
    assert main(["--version", "verify", "member-0", "hand.png"]) == 2

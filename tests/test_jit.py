"""Whatever state the cache of compiled kernels is in, a kernel gives the right answer."""

import os
import subprocess
import sys

import pytest

STEP = "from thenar.runtime.jit import inline\n\n@inline\ndef step(x):\n    return x + {}\n"
LOOP = "from step import step\nfrom thenar.runtime.jit import kernel\n\n@kernel\ndef loop(x):\n    return step(x)\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The kernel's answer in a new process, and whether its code came from the cache."""
    (tmp_path / "step.py").write_text(STEP.format(1))
    (tmp_path / "loop.py").write_text(LOOP)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)

    def run(first="", **variables):
        code = f"{first}\nfrom loop import loop\nprint(loop(1), len(loop.stats.cache_hits))"
        command = [sys.executable, "-B", "-c", code]
        answer, hits = subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables).split()
        return int(answer), hits == b"1"

    return run


def test_the_cache_is_used_until_a_called_file_changes(run, tmp_path):
    assert [run(), run()] == [(2, False), (2, True)]
    (tmp_path / "step.py").write_text(STEP.format(5))
    assert run() == (6, False)


def test_a_process_says_why_it_is_slow_only_when_it_compiles(tmp_path):
    (tmp_path / "step.py").write_text(STEP.format(1))
    (tmp_path / "loop.py").write_text(LOOP)
    code = "import thenar.cli.running as r; r._invoke = lambda _: __import__('loop').loop(1); r.cli.main()"
    said = [subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True) for _ in range(2)]
    assert [b"once after installing" in each.stderr for each in said] == [True, False]


def test_a_cut_off_cache_is_replaced(run, tmp_path):
    run()
    for file in tmp_path.glob("__pycache__/*"):
        os.truncate(file, 20)
    assert [run(), run()] == [(2, False), (2, True)]


def test_no_folder_for_the_cache(run, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (2, False)


def test_no_room_for_the_cache(run):
    assert run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))") == (2, False)

import json

import pytest

from thenar.cli import main


@pytest.fixture
def ask(capsys):
    """Runs a command with --json, and gives its exit status and the one object that it printed."""

    def run(*words):
        capsys.readouterr()
        status = main([*map(str, words), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def club(crops, ask):
    """The default gallery, holding member-0 and member-1."""
    for name in ("member-0", "member-1"):
        assert ask("enroll", name, crops / name / "0.png", "--trait", "vein-crop")[0] == 0

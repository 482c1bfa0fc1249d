import itertools
import sys
import textwrap

import pytest

from thenar import synthetic
from thenar.comparing import registry

MATCHER = """
import pathlib, sys
import numpy as np
import thenar

pathlib.Path(__file__).with_suffix(".imported").touch()


class Mine:
    def extract(self, sample):
        small = sample.grey((16, 16)).ravel()
        return (small - small.mean()) / small.std()

    def compare(self, reference, probe):
        return reference @ probe
"""
_numbers = itertools.count()


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """A current folder of its own, in a process where the user has named nothing."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    monkeypatch.setattr(registry, "_trusted", set())
    monkeypatch.delenv("THENAR_METHODS", raising=False)
    return tmp_path


@pytest.fixture
def module(desk):
    """Writes the class Mine and more code into a new module, and returns its name."""

    def write(more="", folder=desk):
        name = f"matcher_{next(_numbers)}"
        (folder / f"{name}.py").write_text(MATCHER + "\n" + textwrap.dedent(more))
        return name

    return write


@pytest.fixture
def forget(desk):
    """Leaves a module as a new process would find it."""

    def drop(name):
        del sys.modules[name]
        next(desk.rglob(f"{name}.imported")).unlink()
        registry._trusted.clear()

    return drop


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Enough people to calibrate on."""
    folder = tmp_path_factory.mktemp("site")
    for person, shot in itertools.product(range(24), range(2)):
        (folder / str(person)).mkdir(exist_ok=True)
        (folder / f"{person}/{shot}.png").write_bytes(synthetic.capture("vein-crop", 10 + person, shot).png())
    return folder

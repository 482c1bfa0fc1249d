import os
import time
from pathlib import Path

import pytest
from hypothesis import settings

from thenar import synthetic

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real image sets."""
    if "THENAR_DATA" not in os.environ:
        pytest.skip("THENAR_DATA does not name the folder of real images")
    return Path(os.environ["THENAR_DATA"])


@pytest.fixture(scope="session")
def crops(tmp_path_factory):
    """Generated vein crops of eight people, three shots each, one folder per subject."""
    folder = tmp_path_factory.mktemp("crops")
    for person in range(8):
        (folder / f"member-{person}").mkdir()
        for shot in range(3):
            (folder / f"member-{person}/{shot}.png").write_bytes(
                synthetic.capture("vein-crop", person, shot).png()
            )
    return folder


@pytest.fixture(scope="session")
def as_wsq():
    """Gives grey pixels as a WSQ file, which Pillow 13 cannot write."""
    return lambda pixels: pytest.importorskip("_wsq").compress(pixels.tobytes(), *pixels.shape, 12)


@pytest.fixture(scope="session")
def eventually():
    """Waits for a condition to hold, and fails after a minute."""

    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test may touch the developer's own gallery or keys."""
    home = tmp_path_factory.mktemp("home")
    for name in ("THENAR_GALLERY", "THENAR_KEY_FILE", "THENAR_PASSPHRASE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    return home


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skip would hide a test that stopped running."""
    report = yield
    if report.skipped and "THENAR_TEST_NO_SKIPS" in os.environ:
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report

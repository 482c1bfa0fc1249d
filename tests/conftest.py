import json
import os
import shutil
import time
import uuid
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import settings

from thenar import synthetic
from thenar.cli import main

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


@pytest.fixture
def ask(capsys):
    """Runs a command with --json, and gives its exit status and the one object that it printed."""

    def run(*words):
        capsys.readouterr()
        status = main([*map(str, words), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def postgres_admin():
    if "THENAR_TEST_POSTGRES" not in os.environ:
        pytest.skip("THENAR_TEST_POSTGRES does not name a PostgreSQL server")
    url = sa.make_url(os.environ["THENAR_TEST_POSTGRES"]).set(drivername="postgresql+psycopg")
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        yield connection


@pytest.fixture
def postgres(postgres_admin):
    """The URL of a fresh database."""
    name = f"thenar_{uuid.uuid4().hex}"
    postgres_admin.exec_driver_sql(f"CREATE DATABASE {name}")
    url = postgres_admin.engine.url.set(drivername="postgresql", database=name)
    yield url.render_as_string(hide_password=False)
    postgres_admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def reachable(postgres, postgres_admin):
    """`reachable(False)` cuts every connection to that database and shuts new ones out, until `reachable(True)`."""
    name, run = sa.make_url(postgres).database, postgres_admin.exec_driver_sql

    def allow(allowed):
        run(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")
        run(f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{name}'")

    return allow


@pytest.fixture(scope="session")
def chromium():
    """The path of the browser."""
    return (
        shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("chromium is not on PATH")
    )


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

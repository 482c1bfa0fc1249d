import contextlib
import dataclasses
import functools
import time

import pytest
import sqlalchemy as sa

from thenar import synthetic
from thenar.access.limits import Limits
from thenar.errors import ThenarError
from thenar.gallery import Gallery
from thenar.upkeep import archive


@pytest.fixture(scope="session")
def hand():
    """`hand(person, shot)` is a generated vein crop."""
    return functools.cache(lambda person, shot=0: synthetic.capture("vein-crop", person, shot).pixels)


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    return str(tmp_path / "club.db") if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture
def opened():
    """Opens galleries, and closes them after the test. They take the same image twice, as these tests show it."""

    def opened(*args, limits=None, **options):
        limits = dataclasses.replace(limits or Limits(), refuse_replays=False)
        return stack.enter_context(Gallery(*args, limits=limits, **options))

    with contextlib.ExitStack() as stack:
        yield opened


@pytest.fixture
def club(location, opened, hand):
    """A gallery of member-0, member-1 and member-2."""
    gallery = opened(location)
    for person in range(3):
        gallery.enroll(f"member-{person}", [hand(person)], trait="vein-crop")
    return gallery


@pytest.fixture
def sql(location):
    """Runs a statement behind the gallery's back."""
    url = (
        location.replace("postgresql:", "postgresql+psycopg:")
        if "://" in location
        else f"sqlite:///{location}"
    )
    engine = sa.create_engine(url, poolclass=sa.NullPool)

    def run(statement, **values):
        with engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else None

    return run


@pytest.fixture(scope="session")
def refused():
    """`with refused(code):` expects a ThenarError with that code."""
    return lambda code: pytest.raises(ThenarError, check=lambda error: error.code == code)


@pytest.fixture
def wait(monkeypatch):
    """Stops the clock; `wait(seconds)` moves it on."""
    now = [float(int(time.time()) + 1)]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


@pytest.fixture
def cheap_passphrases(monkeypatch):
    monkeypatch.setattr(archive, "_SCRYPT_COST", 2)

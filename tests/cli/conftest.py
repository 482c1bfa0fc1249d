import pytest


@pytest.fixture
def club(crops, ask):
    """The default gallery, holding member-0 and member-1."""
    for name in ("member-0", "member-1"):
        assert ask("enroll", name, crops / name / "0.png", "--trait", "vein-crop")[0] == 0

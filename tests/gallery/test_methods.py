import numpy as np
import pytest
from PIL import Image

from thenar import UnusableImage
from thenar.comparing import comparison
from thenar.members import cache


@pytest.fixture(scope="module")
def site(tmp_path_factory, hand):
    """Labelled images of people who are not in the club."""
    folder = tmp_path_factory.mktemp("site")
    for person in range(10, 34):
        (folder / str(person)).mkdir()
        for shot in range(2):
            Image.fromarray(hand(person, shot)).save(folder / str(person) / f"{shot}.bmp")
    return folder


def test_a_new_version_rebuilds_templates_from_samples(club, location, opened, hand, sql, monkeypatch):
    score = club.verify("member-0", hand(0, 1)).score
    monkeypatch.setattr(type(club.method()), "version", "next")
    upgraded = opened(location)
    assert upgraded.verify("member-0", hand(0, 1)).score == score
    assert sql("SELECT subject FROM templates WHERE made_by = 'default next'") == [("member-0",)]
    assert upgraded.identify(hand(2, 1)).subject == "member-2"
    assert sql("SELECT DISTINCT made_by FROM templates") == [("default next",)]


def test_a_rename_during_a_rebuild_holds(club, location, opened, hand, monkeypatch):
    stored = cache._stored

    def overtaken(*arguments):
        monkeypatch.setattr(cache, "_stored", stored)
        read = list(stored(*arguments))
        club.rename("member-0", "renamed")
        return read

    monkeypatch.setattr(type(club.method()), "version", "next")
    monkeypatch.setattr(cache, "_stored", overtaken)
    assert opened(location).identify(hand(0, 1)).subject == "renamed"


def test_a_sample_that_a_new_version_refuses_is_kept_and_reported(
    club, location, opened, hand, monkeypatch, refused, caplog
):
    club.enroll("member-1", hand(1, 1))
    kind, extract = type(club.method()), type(club.method()).extract

    def stricter(method, sample):
        if any(np.array_equal(sample.pixels, hand(person)) for person in (0, 1)):
            raise UnusableImage("too_blurred", "The image is too blurred.")
        return extract(method, sample)

    with monkeypatch.context() as release:
        release.setattr(kind, "version", "next")
        release.setattr(kind, "extract", stricter)
        release.setattr(kind, "extract_stored", stricter)
        upgraded = opened(location)
        assert upgraded.identify(hand(1, 2)).subject == "member-1"
        assert "'member-0'" in caplog.text
        logged = {event.subject for event in upgraded.log() if event.outcome == "unusable_sample"}
        assert logged == {"member-0", "member-1"}
        told = {name: "must enrol again" in text for name, text in upgraded.repair().items()}
        assert told == {"member-0": True, "member-1": False}
        with refused("no_references"):
            upgraded.verify("member-0", hand(0, 1))
        assert not upgraded.verify("member-0", hand(0, 1), terminal="door")
        assert "cannot use any" in upgraded.enroll_many({"member-0": hand(0, 2)})[0].refusal.message
        upgraded.enroll("member-0", hand(0, 2), further_hand=True)
        assert upgraded.verify("member-0", hand(0, 1))
    assert opened(location).repair() == {}
    assert club.subject("member-0").samples == 2


def test_a_published_method_decides_only_once_calibrated(club, location, opened, hand, site, sql, refused):
    replica = opened(location)
    replica.warm()
    with refused("needs_model"):
        club.use_method("radon")
    model = club.calibrate(site, method="radon")
    assert sql("SELECT DISTINCT made_by FROM templates") == [(f"radon {club.method().version}",)]
    expected = comparison.compare(hand(1), hand(1, 1), trait="vein-crop", model=model).score
    assert replica.verify("member-1", hand(1, 1)).score == pytest.approx(expected)
    assert replica.identify(hand(1), far=0.1).subject == "member-1"
    assert len(club.enroll("member-1", [hand(1, 1), hand(7)]).qualities) == 1
    club.use_method("default")
    assert replica.identify(hand(1, 2)).subject == "member-1"


def test_a_sites_calibration_replaces_the_shipped_one_and_is_backed_up(
    club, opened, hand, site, tmp_path, sql, refused, cheap_passphrases, monkeypatch
):
    shipped = club.verify("member-0", hand(0, 1))
    club.calibrate(site)
    own = club.verify("member-0", hand(0, 1))
    assert own.extrapolated
    assert own.score != shipped.score
    club.backup(tmp_path / "saved", "words")
    restored = opened(tmp_path / "restored.db")
    restored.restore(tmp_path / "saved", "words")
    assert restored.verify("member-0", hand(0, 1)) == own
    monkeypatch.setattr(type(club.method()), "version", "next")
    assert opened(restored.location).verify("member-0", hand(0, 1)) == own, "it outlives the templates"
    sql("UPDATE methods SET sealed = substr(sealed, 1, 40), change = change + 1")
    with refused("damaged"):
        club.verify("member-0", hand(0, 1))


def test_a_restore_keeps_the_calibration_of_a_new_gallery(club, opened, site, tmp_path, cheap_passphrases):
    club.backup(tmp_path / "saved", "words")
    new = opened(tmp_path / "new.db")
    model = new.calibrate(site, trait="vein-crop")
    new.restore(tmp_path / "saved", "words")
    assert (new.count(), new.method().model.to_bytes()) == (3, model.to_bytes())


def test_calibration_refuses_a_small_set(club, site, refused):
    with refused("too_few_people"):
        club.calibrate(site, pattern="{subject=10}/{shot}")
    assert club.method().model is None


def test_compare_accepts_nobody_without_a_calibration(hand, refused):
    result = comparison.compare(hand(0), hand(0), trait="vein-crop", method="radon")
    assert (result.accepted, result.threshold) == (False, None)
    with refused("needs_model"):
        comparison.compare(hand(0), hand(0), trait="palm-crop", method="eigen")

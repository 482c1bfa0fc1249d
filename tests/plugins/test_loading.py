"""Whose code runs, and where."""

import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import thenar
from thenar.comparing import registry

TRAIT = ("--trait", "vein-crop")


def install(folder, name, reference, package="lab"):
    record = folder / f"{package}-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(f"[thenar.methods]\n{name} = {reference}\n")
    sys.path.append(str(folder))


def test_a_module_in_the_current_folder_is_evaluated_alone_and_in_a_fusion(module, ask, crops):
    name = f"{module()}:Mine"
    status, found = ask("evaluate", crops, *TRAIT, "--method", name, "--method", f"sum:compcode+{name}")
    assert status == 0
    assert f'"{name}"' in json.dumps(found)
    assert f'"sum:compcode+{name}"' in json.dumps(found)


def test_worker_processes_import_it_themselves_and_notice_another_version(module, crops, desk, monkeypatch):
    name = module("""
        import threading

        class Locked(Mine):
            def __init__(self):
                self.lock = threading.Lock()  # Cannot be pickled.
    """)
    files, path = sorted(crops.glob("member-[01]/*")), sys.path.copy()
    method = registry.get_method("vein-crop", f"{name}:Locked")
    here = thenar.score_matrix(files, files, trait="vein-crop", method=method)
    monkeypatch.chdir(crops)
    monkeypatch.setattr(sys, "path", path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = thenar.score_matrix(files, files, trait="vein-crop", method=method, pool=pool)
        np.testing.assert_array_equal(here, there)

        (desk / f"{name}.py").write_text((desk / f"{name}.py").read_text() + "# Edited.\n")
        del sys.modules[name]
        monkeypatch.chdir(desk)
        with pytest.raises(thenar.UsageError, match="Two versions"):
            thenar.templates(files, trait="vein-crop", method=f"{name}:Locked", pool=pool)


@pytest.mark.parametrize("form", ["{}:Mine", "sum:compcode+{}:Mine", "sum:{}:Mine", "sum:sum:{}+radon"])
def test_a_model_file_loads_no_code(form, module, ask, crops, desk):
    name, image = module(), crops / "member-0/0.png"
    sys.path.append(str(desk))
    (desk / "sent.model").write_bytes(thenar.Model(form.format(name), "vein-crop", "1", {}).to_bytes())
    assert ask("enroll", "member-0", image, *TRAIT)[0] == 0
    for command, code in [
        (("compare", image, image, *TRAIT), "untrusted_method"),
        (("inspect", image, *TRAIT, "--out", "seen.png"), "untrusted_method"),
        (("method",), "untrusted_method"),
        (("score", crops, crops, *TRAIT, "--out", "scores.csv"), "wrong_model"),
        (("evaluate", crops, *TRAIT), "wrong_model"),
    ]:
        status, answer = ask(*command, "--model", "sent.model")
        assert (status, answer["error"]) == (2, code)
    assert not list(desk.glob("*.imported"))


def test_a_gallery_or_backup_runs_it_only_once_it_is_named_again(
    module, forget, ask, site, crops, desk, monkeypatch
):
    name, image = module(), crops / "member-0/0.png"
    monkeypatch.setenv("THENAR_PASSPHRASE", "a long enough passphrase")
    assert ask("enroll", "member-0", image, *TRAIT)[0] == 0
    assert ask("calibrate", site, *TRAIT, "--method", f"{name}:Mine")[0] == 0
    assert ask("backup", "club.backup")[0] == 0
    forget(name)
    restore = ("restore", "club.backup", "--gallery", "other.db")
    for command in [
        ("verify", "member-0", image),
        ("verify", "member-0", image, "--method", "other:Mine"),
        ("identify", image),
        ("enroll", "member-1", crops / "member-1/0.png"),
        ("duplicates",),
        ("repair",),
        ("method",),
        restore,
    ]:
        status, answer = ask(*command)
        assert (status, answer["error"]) == (2, "untrusted_method")
    assert ask("list")[0] == 0
    assert not list(desk.glob("*.imported"))

    assert ask("verify", "member-0", image, "--method", f"{name}:Mine")[0] == 0
    forget(name)
    monkeypatch.setenv("THENAR_METHODS", f"other:Mine, {name}:Mine")
    assert ask(*restore)[0] == 0
    assert ask("identify", image, "--gallery", "other.db")[1]["subject"] == "member-0"
    assert ask("verify", "member-0", crops / "member-1/0.png")[0] == 1


def test_editing_the_code_stops_its_gallery_unless_it_has_a_version(module, forget, site, crops, desk):
    name, image = module("class Versioned(Mine):\n    version = '1'\n"), crops / "member-0/0.png"
    for kind in ("Mine", "Versioned"):
        with thenar.Gallery(f"{kind}.db") as gallery:
            gallery.calibrate(site, trait="vein-crop", method=f"{name}:{kind}")
            gallery.enroll("member-0", image)
    forget(name)
    (desk / f"{name}.py").write_text((desk / f"{name}.py").read_text() + "# Edited.\n")
    thenar.trust_method(f"sum:{name}:Mine+{name}:Versioned")
    with thenar.Gallery("Versioned.db") as gallery:
        assert gallery.verify("member-0", image)
    with thenar.Gallery("Mine.db") as gallery:
        with pytest.raises(thenar.UsageError, match="calibrate` again"):
            gallery.verify("member-0", image)
        gallery.calibrate(site, method=f"{name}:Mine")
        assert gallery.verify("member-0", image)


def test_an_installed_method_needs_no_naming_and_is_imported_only_when_used(
    module, forget, ask, site, crops, desk
):
    packages, image = desk / "packages", crops / "member-0/0.png"
    packages.mkdir()
    name = module(folder=packages)
    install(packages, "lab-matcher", f"{name}:Mine")
    install(packages, "radon", f"{name}:Mine", "impostor")
    assert "lab-matcher" in ask("compare", image, image, *TRAIT, "--method", "typo")[1]["message"]
    assert ask("compare", image, image, *TRAIT, "--method", "radon")[1]["score"] == pytest.approx(0, abs=1e-3)
    assert not list(packages.glob("*.imported"))

    assert ask("calibrate", site, *TRAIT, "--method", "lab-matcher", "--out", "lab.model")[0] == 0
    forget(name)
    assert ask("compare", image, image, *TRAIT, "--model", "lab.model")[0] == 0
    install(packages, "lab-matcher", "elsewhere:Mine", "rival")
    assert "Both" in ask("compare", image, image, *TRAIT, "--model", "lab.model")[1]["message"]


def test_an_entry_point_is_not_looked_for_in_the_current_folder(module, desk):
    install(desk / "packages", "lab-matcher", f"{module()}:Mine")
    with pytest.raises(thenar.UsageError, match="no module"):
        registry.get_stored("vein-crop", "lab-matcher", None)
    assert not list(desk.glob("*.imported"))


@pytest.mark.parametrize(
    ("more", "name", "cause"),
    [
        ("", "absent:Mine", "no module absent"),
        ("", "{}:Absent", "has no Absent"),
        ("", "{}.py:Mine", "write mine:Mine"),
        ("", "./{}.py:Mine", "write mine:Mine"),
        ("", "{}:np", "not a plain class"),
        ("", "json:Mine", "json.*has no Mine"),
        ("import absent", "{}:Mine", "ModuleNotFoundError: No module named 'absent'"),
        ("def broken(:", "{}:Mine", "SyntaxError"),
        ("sys.exit(0)", "{}:Mine", "SystemExit"),
        ("Mine.__init__ = lambda self, size: None", "{}:Mine", r"Mine\(\) raised TypeError.*size"),
        ("Mine.takes_region = 'palm'", "{}:Mine", "vein-crop has no region 'palm'"),
    ],
)
def test_a_method_that_cannot_be_loaded_says_why(more, name, cause, module):
    with pytest.raises(thenar.UsageError, match=cause):
        registry.get_method("vein-crop", name.format(module(more)))


def test_an_object_that_the_module_made_serves_as_well_as_a_class(module, crops):
    name = module("doubled = Mine()\ndoubled.compare = lambda a, b: 2 * (a @ b)")
    pair = crops / "member-0/0.png", crops / "member-0/1.png"
    once, twice = (
        thenar.compare(*pair, trait="vein-crop", method=f"{name}:{x}") for x in ("Mine", "doubled")
    )
    assert twice.score == 2 * once.score
    assert not twice

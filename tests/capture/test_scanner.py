import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thenar.cli import main
from thenar.errors import ThenarError
from thenar.images import load
from thenar.inputs import scanner

GLASS = 40  # mm


@pytest.fixture
def sane(tmp_path, monkeypatch):
    """Sets up SANE with its `test` backend alone, so that nothing searches USB or the network."""
    if not shutil.which("scanimage"):
        pytest.skip("scanimage is not installed (Debian: sane-utils)")
    folder = tmp_path / "sane"
    folder.mkdir()
    (folder / "dll.d").mkdir()
    (folder / "dll.conf").write_text("test\n")
    monkeypatch.setenv("SANE_CONFIG_DIR", str(folder))
    monkeypatch.delenv("SANE_DEFAULT_DEVICE", raising=False)

    def configure(*lines):
        # The defaults are wrong for us on purpose: colour, 16 bits and a corner of the glass.
        defaults = ["mode Color", "depth 16", "resolution 50.0", 'test-picture "Grid"']
        area = [f"geometry_max {GLASS}.0", "tl_x 5.0", "tl_y 5.0", "br_x 20.0", "br_y 20.0"]
        (folder / "test.conf").write_text("\n".join([*defaults, *area, *lines, ""]))

    configure()
    return configure


@pytest.mark.parametrize(("trait", "dpi"), [("hand", 500), ("foot", 300), ("palm-crop", 150)])
def test_scans_the_whole_glass_in_grey_at_the_traits_resolution(sane, trait, dpi):
    sample = scanner.scan(trait)
    assert sample.dpi == dpi
    assert sample.pixels.shape == (int(GLASS / 25.4 * dpi),) * 2
    assert sample.pixels.dtype == "uint8"
    assert (sample.pixels.min(), sample.pixels.max()) == (0, 255)


@pytest.mark.parametrize(
    ("offer", "dpi"),
    [(["resolution_min 200.0", "resolution_quant 200.0"], 600), (["resolution_max 240.0"], 240)],
)
def test_takes_a_resolution_that_the_scanner_has(sane, offer, dpi):
    sane(*offer)
    assert scanner.scan("hand", "test:1").dpi == dpi


@pytest.mark.parametrize("name", ["hand.png", "HAND.TIF"])
def test_the_file_keeps_the_tag(sane, tmp_path, capsys, name):
    assert (
        main(["capture", "--scanner", "test:0", "--dpi", "120", "--out", str(tmp_path / name), "--json"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["dpi"] == load(tmp_path / name).dpi == 120


def test_standard_output_holds_the_image_alone(sane, capsysbinary):
    assert main(["capture", "--scanner", "--trait", "foot"]) == 0
    piped = capsysbinary.readouterr().out
    assert piped.endswith(b"IEND\xaeB`\x82")
    assert load(piped).dpi == 300


@pytest.mark.parametrize(
    ("setting", "device", "code"),
    [
        ('read-status-code "SANE_STATUS_DEVICE_BUSY"', "test:0", "scanner_busy"),
        ('read-status-code "SANE_STATUS_ACCESS_DENIED"', "test:0", "scanner_denied"),
        ('read-status-code "SANE_STATUS_JAMMED"', "test:0", "scanner_failed"),
        ("number_of_devices 1", "test:5", "no_scanner"),
    ],
)
def test_a_failure_is_named_and_spares_the_old_file(sane, tmp_path, capsys, setting, device, code):
    sane(setting)
    out = tmp_path / "hand.png"
    out.write_bytes(b"yesterday")
    assert main(["capture", "--scanner", device, "--out", str(out), "--json"]) == 2
    assert json.loads(capsys.readouterr().out)["error"] == code
    assert out.read_bytes() == b"yesterday"


def test_no_scanner_at_all(sane, tmp_path):
    (tmp_path / "sane" / "dll.conf").write_text("")
    with pytest.raises(ThenarError, match="scanimage -L"):
        scanner.scan()


def test_without_sane_the_error_names_the_package(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ThenarError, match="sane-utils"):
        scanner.scan()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "either"),
        (["--scanner", "--camera"], "either"),
        (["--scanner", "--mirrored"], "for cameras"),
        (["--scanner", "--json"], "--out"),
        (["--scanner", "--out", "hand.jpg"], ".png"),
        (["--scanner", "--out", "nowhere/hand.png"], "no folder"),
        (["--scanner", "--trait", "vein"], "not 'vein'"),
        (["--scanner", "--dpi", "0"], "0.0 dpi"),
    ],
)
def test_wrong_use_is_refused_before_any_scan(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["capture", *words]) == 2
    assert cause in capsys.readouterr().err


def test_reads_the_ways_in_which_drivers_list_options():
    options = scanner.parse_options(
        "  Scan mode:\n"
        "    --resolution auto||75|150|300|600|1200dpi [75]\n"
        "        Sets the resolution of the scanned image.\n"
        "    --mode Black & White|Gray[Error Diffusion]|True Gray|24bit Color [24bit Color]\n"
        "    --source Automatic Document Feeder|FlatBed [Automatic Document Feeder] [advanced]\n"
        "    --depth 8|16 [inactive]\n"
        "    -x auto|0..216.069mm [216.069]\n"
        "    -y 0..297.011mm (in steps of 0.0999908) [100]\n"
    )
    assert scanner.glass_and_mode(options) == ["--source=FlatBed", "--mode=True Gray"]
    assert scanner.resolution_and_area(options, 500) == ["--resolution=600", "-x", "216.069", "-y", "297.011"]
    assert scanner.glass_and_mode({"--mode": "Lineart|Color"}) == ["--mode=Color"]


@pytest.mark.parametrize(
    ("modes", "chosen"),
    [
        ("Black & White|Gray[Error Diffusion]|True Gray|", "True Gray"),
        ("Black & White|", "24bit Color[Fast]"),
    ],
)
def test_brothers_brackets(modes, chosen):
    options = scanner.parse_options(f"    --mode {modes}24bit Color[Fast] [24bit Color[Fast]]\n")
    assert scanner.glass_and_mode(options) == [f"--mode={chosen}"]


@pytest.mark.parametrize(("offer", "chosen"), [("None|JPEG", ["--compression=None"]), ("JPEG", [])])
def test_hps_compression_is_switched_off_where_it_can_be(offer, chosen):
    options = scanner.parse_options(f"    --resolution 75|600dpi [75]\n    --compression {offer} [JPEG]\n")
    assert scanner.resolution_and_area(options, 500) == ["--resolution=600", *chosen]


@given(st.lists(st.integers(25, 9600), min_size=1), st.integers(50, 1200))
def test_the_resolution_is_the_least_that_suffices(offered, wanted):
    [setting] = scanner.resolution_and_area({"--resolution": "|".join(map(str, offered)) + "dpi"}, wanted)
    chosen = int(setting.removeprefix("--resolution="))
    assert chosen in offered
    assert chosen >= min(wanted, max(offered))
    assert not any(wanted <= other < chosen for other in offered)

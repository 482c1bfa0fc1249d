import contextlib
import json
import struct

import nbis
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from thenar import images, synthetic
from thenar.cli import main
from thenar.comparing.registry import get_method
from thenar.cues import ridges
from thenar.cues.ridges import exchange, formats, layouts
from thenar.errors import ThenarError, UnusableImage, UsageError

rows = st.lists(
    st.tuples(
        st.integers(0, 499), st.integers(0, 599), st.floats(0, 6.28), st.integers(0, 2), st.integers(1, 100)
    ),
    min_size=1,
    max_size=40,
)


def record_of(rows):
    table = np.array(rows, float)
    found = ridges.Minutiae(table[:, :2], table[:, 2], table[:, 3].astype(int), table[:, 4] / 100)
    return formats.Record(found.best(len(found)), 500, 600, 500, 80)


def degrees_apart(a, b):
    return np.degrees(np.abs(np.angle(np.exp(1j * (a - b)))))


ONE = record_of([(300, 20, np.radians(270), 2, 60)])
"""A fork whose branches open upwards."""


def test_iso_bytes_are_the_standards():
    header = b"FMR\0 20\0" + struct.pack(">IHHHHHBB", 36, 0, 500, 600, 197, 197, 1, 0)
    assert formats.write_iso(ONE) == header + bytes([0, 0, 80, 1, 0x81, 0x2C, 0, 20, 64, 60, 0, 0])


def test_xyt_has_y_upwards_and_points_the_other_way():
    assert formats.write_xyt(ONE) == b"300 580 270 60\n"


@given(rows, st.booleans(), st.sampled_from([b"\0", b"\xff"]), st.integers(0, 600))
def test_iso_round_trip_also_from_a_padded_buffer(rows, for_nbis_py, filler, padding):
    record = record_of(rows)
    [read] = formats.read_iso(formats.write_iso(record, for_nbis_py=for_nbis_py) + filler * padding)
    assert (read.width, read.height, round(read.dpi), read.quality) == (500, 600, 500, 80)
    assert np.array_equal(read.minutiae.positions, record.minutiae.positions)
    assert np.array_equal(read.minutiae.kinds, record.minutiae.kinds)
    assert degrees_apart(read.minutiae.directions, record.minutiae.directions).max() < 0.71
    assert read.minutiae.qualities == pytest.approx(record.minutiae.qualities, abs=0.01)


def joined(files, extended=b"", counted_padding=0):
    """One record with the view of each of these."""
    views = b"".join(file[24:-2] + struct.pack(">H", len(extended)) + extended for file in files)
    rest = files[0][12:22] + bytes([len(files), 0]) + views + bytes(counted_padding)
    return files[0][:8] + struct.pack(">I", 12 + len(rest)) + rest


@given(st.lists(rows, min_size=1, max_size=4), st.binary(max_size=20), st.integers(0, 50))
def test_every_view_of_a_record_is_read(views, extended, counted_padding):
    records = [record_of(rows) for rows in views]
    read = formats.read_iso(joined([*map(formats.write_iso, records)], extended, counted_padding))
    for view, record in zip(read, records, strict=True):
        assert np.array_equal(view.minutiae.positions, record.minutiae.positions)


@given(rows)
def test_xyt_round_trip_also_after_a_windows_editor(rows):
    record = record_of(rows)
    edited = b"\xef\xbb\xbf" + formats.write_xyt(record).replace(b"\n", b" \r\n\r\n").replace(b" ", b"\t")
    read = formats.read_xyt(edited).minutiae
    assert not np.ptp(read.positions - record.minutiae.positions, axis=0).any()
    assert degrees_apart(read.directions, record.minutiae.directions).max() < 0.51


def reads_or_refuses(reader, data):
    with contextlib.suppress(ThenarError):
        read = reader(data)
        codes = exchange.from_views(read if isinstance(read, list) else [read], ridges.FINGER)
        assert np.isfinite(ridges.compare(codes, codes, ridges.FINGER)).all()


@settings(max_examples=300)
@given(
    rows,
    st.lists(st.tuples(st.integers(0, 80), st.integers(0, 255)), max_size=3),
    st.none() | st.integers(0, 80),
)
def test_damaged_files_are_read_or_refused(rows, changes, length):
    for writer, reader in (formats.write_iso, formats.read_iso), (formats.write_xyt, formats.read_xyt):
        data = bytearray(writer(record_of(rows)))
        for at, value in changes:
            data[at % len(data)] = value
        reads_or_refuses(reader, bytes(data[:length]))


@settings(max_examples=200)
@given(st.binary(max_size=80))
def test_any_bytes_are_read_or_refused(data):
    reads_or_refuses(formats.read_xyt, data)
    reads_or_refuses(formats.read_iso, b"FMR\0 20\0" + struct.pack(">I", 12 + len(data)) + data)


@pytest.mark.parametrize(
    ("reader", "data", "cause"),
    [
        (formats.read_xyt, b"1 2 3\n4 5 nan\n", "Line 2"),
        (formats.read_xyt, b"120 85,5 27\n", "Line 1"),
        (formats.read_xyt, b"1 2 3 400\n", "quality"),
        (formats.read_iso, formats.write_iso(ONE)[:-3], "should have 36 bytes"),
        (formats.read_iso, formats.write_iso(ONE) * 2, "should have 36 bytes"),
        (formats.read_iso, formats.write_iso(ONE).replace(b"\xc5\1", b"\xc5\2"), "does not fit"),
        (formats.read_iso, b"FMR\0 20\0\0\x20\0\1" + bytes(500), "ANSI"),
        (formats.read_iso, b"FMR\x00030\0" + bytes(40), "Later editions"),
        (formats.read_iso, b"FMR\0 20\0\0\x20" + bytes(22), "ANSI"),
    ],
)
def test_a_refusal_names_the_cause(reader, data, cause):
    with pytest.raises(UsageError, match=cause):
        reader(data)


def made_up(shape, heading, seed, count=40):
    chance, order = np.random.default_rng(seed), np.arange(count)
    along, scatter = chance.uniform(size=count), chance.uniform(size=(count, 2)) @ (1, 1j)
    points = {
        "line": 400 * along + 0j,
        "rows": 300 * along + 60j * (order % 4),
        "ring": 150 * np.exp(2j * np.pi * along),
        "spiral": (30 + 150 * along) * np.exp(12j * along),
        "lattice": 30 * (order % 7 + 1j * (order // 7)),
        "sparse lattice": 25 * (np.transpose(np.divmod(chance.permutation(144)[:count], 12)) @ (1, 1j)),
        "heap": 20 * scatter,
        "scatter": 300 * scatter,
    }[shape] + chance.normal(size=(count, 2)) @ (1, 1j)
    directions = {
        "one way": np.ones(count),
        "both ways": np.pi * chance.integers(2, size=count),
        "outwards": np.angle(points - points.mean()),
        "around": np.angle(points - points.mean()) + chance.choice([-1, 1], count) * np.pi / 2,
        "any way": chance.uniform(0, 2 * np.pi, count),
    }[heading]
    places = np.c_[points.real, points.imag] + 200
    return record_of(np.c_[places, directions % (2 * np.pi), 0 * order, 0 * order + 90])


@pytest.mark.parametrize(
    "shape", ["line", "rows", "ring", "spiral", "lattice", "sparse lattice", "heap", "scatter"]
)
@pytest.mark.parametrize("heading", ["one way", "both ways", "outwards", "around", "any way"])
@pytest.mark.parametrize("count", [20, 40])
def test_made_up_minutiae_never_match_others_of_their_kind(shape, heading, count):
    codes = []
    for seed in range(8):
        with contextlib.suppress(UnusableImage):
            codes.append(exchange.from_record(made_up(shape, heading, seed, count), ridges.FINGER))
    scores = get_method("finger").calibration.score(ridges.compare(codes, codes, ridges.FINGER))
    assert (scores[np.triu_indices(len(codes), 1)] < 4).all()


@pytest.mark.parametrize(
    ("shape", "heading", "cause"),
    [
        ("heap", "any way", "on top of each other"),
        ("rows", "any way", "along lines"),
        ("lattice", "any way", "evenly spaced"),
        ("scatter", "both ways", "same few ways"),
        ("scatter", "outwards", "as their neighbours"),
    ],
)
def test_made_up_minutiae_are_refused_with_the_cause(shape, heading, cause):
    with pytest.raises(UnusableImage, match=cause):
        exchange.from_record(made_up(shape, heading, 0), ridges.FINGER)


@pytest.mark.parametrize("name", ["fingers", "fingers-hard"])
def test_no_real_print_is_taken_for_made_up(real_data, extractor, name):
    paths = sorted((real_data / name).glob("*/*.png"))[::7]
    assert paths
    for path in paths:
        code = ridges.encode(images.load(path).grey(), None, ridges.FINGER)
        assert layouts.flaw(ridges.minutiae(code), ridges.period(code)) is None
        [theirs] = formats.read_iso(extractor.extract_minutiae(path.read_bytes()).to_iso_19794_2_2005())
        # Cards and cheap readers keep only the surest few.
        for count in 16, 24, 255:
            assert layouts.flaw(theirs.minutiae.best(count), ridges.period(code)) is None


@pytest.fixture(scope="module")
def extractor():
    return nbis.new_nbis_extractor(
        nbis.NbisExtractorSettings(
            min_quality=0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
        )
    )


@pytest.fixture(scope="module")
def prints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prints")
    for name, person, shot, dpi in (
        ("a", 1, 0, 500),
        ("mate", 1, 1, 500),
        ("other", 2, 0, 500),
        ("fine", 1, 2, 1000),
    ):
        (folder / f"{name}.png").write_bytes(synthetic.capture("finger", person, shot, dpi=dpi).png())
    return folder


def run(*words):
    return main(["minutiae", *map(str, words)])


@pytest.mark.parametrize("suffix", [".xyt", ".iso"])
@pytest.mark.parametrize("source", ["a.png", "fine.png"])
def test_an_exported_file_matches_its_finger_and_no_other(prints, tmp_path, capsys, source, suffix):
    out = tmp_path / f"a{suffix}"
    assert run("export", prints / source, "--out", out) == 0
    assert run("compare", prints / "other.png", out) == 1
    capsys.readouterr()
    assert run("compare", out, prints / "mate.png", "--json") == 0
    assert json.loads(capsys.readouterr().out)["accepted"] is True


def test_any_usable_view_may_match_and_each_raises_the_threshold(prints, tmp_path, capsys):
    for name in "a", "other":
        assert run("export", prints / f"{name}.png", "--out", tmp_path / f"{name}.iso") == 0
    own, other = ((tmp_path / name).read_bytes() for name in ("a.iso", "other.iso"))
    for views, status in ([other, formats.write_iso(ONE), own], 0), ([other, other], 1):
        (tmp_path / "views.iso").write_bytes(joined(views))
        capsys.readouterr()
        assert run("compare", tmp_path / "views.iso", prints / "mate.png", "--json") == status
        assert json.loads(capsys.readouterr().out)["threshold"] == pytest.approx(4 + np.log10(2))


def test_templates_pass_both_ways_between_thenar_and_nbis_py(prints, extractor, tmp_path):
    mate, other = (
        extractor.extract_minutiae((prints / name).read_bytes()) for name in ("mate.png", "other.png")
    )
    assert run("export", prints / "a.png", "--out", tmp_path / "ours.iso", "--for-nbis-py") == 0
    ours = extractor.load_iso_19794_2_2005((tmp_path / "ours.iso").read_bytes())
    assert ours.compare(mate) > 40 > ours.compare(other)

    (tmp_path / "theirs.iso").write_bytes(mate.to_iso_19794_2_2005())
    lines = (f"{m.x()} {1000 - m.y()} {round(m.angle() + 180) % 360}\n" for m in mate.get())
    (tmp_path / "theirs.xyt").write_text("".join(lines))
    for theirs in "theirs.iso", "theirs.xyt":
        assert run("compare", tmp_path / theirs, prints / "a.png") == 0
        assert run("compare", tmp_path / theirs, prints / "other.png") == 1


def test_wsq_is_read_like_any_image(prints, tmp_path, as_wsq):
    with Image.open(prints / "a.png") as image:
        (tmp_path / "a.wsq").write_bytes(as_wsq(np.asarray(image)))
    assert run("compare", tmp_path / "a.wsq", prints / "mate.png") == 0
    assert run("compare", tmp_path / "a.wsq", prints / "other.png") == 1


def test_refusals_have_their_statuses_and_write_nothing(prints, tmp_path, capsys):
    Image.new("L", (300, 300), 200).save(tmp_path / "blank.png")
    (tmp_path / "empty.xyt").touch()
    assert run("export", tmp_path / "blank.png", "--out", tmp_path / "a.iso") == 3
    assert run("export", prints / "a.png", "--out", tmp_path / "a.txt") == 2
    assert not list(tmp_path.glob("a.*"))
    assert run("compare", tmp_path / "missing.iso", prints / "a.png") == 2
    assert run("compare", tmp_path / "empty.xyt", tmp_path / "empty.xyt") == 3
    assert "empty.xyt: There are 0 minutiae" in capsys.readouterr().err

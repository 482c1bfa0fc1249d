import contextlib
import csv
import io
import os

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from thenar import evaluation
from thenar.errors import UsageError
from thenar.evaluation import files
from thenar.evaluation.metrics import Pairs

names = st.lists(st.text('=+-@\t\r\n ,;"aé手/', min_size=1), min_size=1, max_size=3)


@given(names, names, st.floats())
@example(["a"], ["b"], -np.inf)
@example(["a"], ["b;=1"], 0)
def test_names_and_scores_read_back_and_none_is_a_formula(references, probes, score):
    file = io.StringIO(newline="")
    files.write_csv(file, references, probes, np.full((len(references), len(probes)), score))
    rows = list(csv.DictReader(io.StringIO(file.getvalue(), newline="")))
    read = [
        tuple(row[side].removeprefix("./").replace(";'", ";") for side in ("reference", "probe"))
        for row in rows
    ]
    assert read == [(reference, probe) for reference in references for probe in probes]
    assert all(row[side][0] not in "=+-@\t\r\n " for row in rows for side in ("reference", "probe"))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in file.getvalue().split(";"))
    assert all(row["score"] == "" if np.isnan(score) else float(row["score"]) == score for row in rows)


def test_a_failed_write_keeps_the_old_file_and_a_device_is_not_replaced(tmp_path):
    (out := tmp_path / "scores.csv").write_text("old")
    with contextlib.suppress(KeyboardInterrupt), files.replacing(out) as file:
        file.write("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        with files.replacing(pipe) as file:
            file.write("new")
        assert reader.read() == "new"


def test_exported_files_read_back_here_and_as_the_other_tools_read_them(tmp_path):
    pairs = Pairs(np.array([1 / 3, -np.inf, -2e-20, -7.0]), np.array([True, True, False, False]))
    files.export(lambda: [pairs], tmp_path / "x")
    expected = [1 / 3, -15, -2e-20, -7]
    assert np.loadtxt(tmp_path / "x.bob.txt").T.tolist() == [[1, 1, -1, -1], expected]
    for read in (
        files.read_bob(tmp_path / "x.bob.txt"),
        files.read_pyeer(tmp_path / "x.genuine.txt", tmp_path / "x.impostor.txt"),
    ):
        assert (read.scores.tolist(), read.genuine.tolist()) == (expected, pairs.genuine.tolist())


def test_score_files_as_people_save_them(tmp_path):
    (path := tmp_path / "x").write_bytes(b"\xef\xbb\xbf# run 2\r\n+1\t0.5 \r\n\r\n-1.0e0 NaN # lost\r\n")
    assert files.read_bob(path).scores.tolist() == [0.5, -np.inf]
    assert files.read_bob(path, distances=True).scores.tolist() == [-0.5, -np.inf]


@pytest.mark.parametrize(
    "text",
    [
        "a a a/1.png 0.9\n1 -1 b/1.png 0.2\nb b b/2.png nan\n",
        "# five\na m a a/1.png 0.9\nb b a b/1.png 0.2\nb a b b/2.png nan\n",
        "probe_key,probe_subject_id,probe_reference_id,bio_ref_subject_id,bio_ref_reference_id,score\r\n"
        '"a, #1",a,1,a,2,0.9\r\nb,b,3,a,3,0.2\r\nb,b,4,b,5,\r\n',
        "probe_reference_id,bio_ref_reference_id,score\na,a,0.9\nb,a,0.2\nb,b,nan\n",
    ],
)
def test_bob_bio_bases_files(tmp_path, text):
    (path := tmp_path / "scores-dev").write_bytes(text.encode())
    read = files.read_bob(path)
    assert (read.scores.tolist(), read.genuine.tolist()) == ([0.9, 0.2, -np.inf], [True, False, True])
    path.write_bytes(text.encode() + b"1 0.5\n")
    with pytest.raises(UsageError, match=r"line \d: expected"):
        files.read_bob(path)


@pytest.mark.parametrize(
    "line", ["1 0,5", "0 0.5", "1 2 3", "1", "1 1_000", "1 ٣", "nan 1", "1 " + "9" * 10**4]
)
def test_a_faulty_line_is_named(tmp_path, line):
    (path := tmp_path / "x").write_text(f"-1 0\n{line}\n", encoding="utf-8")
    with pytest.raises(UsageError, match="line 2"):
        files.read_bob(path)


words = st.sampled_from([b"1", b"-1", b"nan", b"inf", b"-inf", b"1e99", b"1e999", b"5e-324", b"#", b".5"])
lines = st.tuples(st.sampled_from([b"1", b"-1"]), words).map(b" ".join)


@settings(max_examples=200)
@given(st.lists(lines, max_size=6), st.just(b"") | st.binary(max_size=8), st.booleans())
def test_any_file_is_measured_or_refused(tmp_path_factory, lines, damage, distances):
    (path := tmp_path_factory.getbasetemp() / "fuzzed").write_bytes(b"\n".join(lines) + damage)
    for read in (lambda: files.read_bob(path, distances), lambda: files.read_pyeer(path, path, distances)):
        with contextlib.suppress(UsageError):
            assert 0 <= evaluation.evaluate_scores({"x": read()}).result().rates["EER"].value <= 1

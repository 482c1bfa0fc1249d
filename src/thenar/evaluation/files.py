"""Score files: our CSV, and the formats of bob.measure, bob.bio.base and pyeer."""

import array
import contextlib
import csv
import itertools
import operator
import os
import re
import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import msgspec
import numpy as np

from thenar.errors import UsageError, unreadable
from thenar.evaluation.metrics import REFUSED, Pairs, Source
from thenar.images import Mask
from thenar.methods.base import Scores
from thenar.text import without_formulas

MAX_LINE = 10_000
MAX_SCORE = 1e100
_LONGEST_STEM = 64
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]?(nan|inf)", re.IGNORECASE | re.ASCII)
_BOB_COLUMNS = {
    2: "1 (genuine) or -1 (impostor) and the score",
    4: "the claimed subject, the real subject, the probe and the score",
    5: "the claimed subject, the model, the real subject, the probe and the score",
}
_BOB_HEADERS = [(f"bio_ref_{name}_id", f"probe_{name}_id", "score") for name in ("subject", "reference")]
"""The second is from before bob.bio.base had a column for the subject."""


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a text file that appears complete or not at all."""
    # A device or a pipe must be written to, not replaced.
    in_place = path.exists() and not path.is_file()
    target = path.resolve()
    partial = path if in_place else target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        file = partial.open("w", encoding="utf-8", errors="surrogateescape", newline="")
    except OSError as error:
        raise UsageError("unwritable_file", f"Cannot write {path}: {error.strerror}.") from error
    with contextlib.ExitStack() as cleanup:
        if not in_place:
            cleanup.callback(partial.unlink, missing_ok=True)
        with file:
            if target.is_file():
                partial.chmod(target.stat().st_mode)
            yield file
        if not in_place:
            partial.replace(target)


def make_folder(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UsageError("bad_option", f"A folder is named by a path, not by {type(path).__name__}.")
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError("unwritable_file", f"Cannot make the folder {path}: {error.strerror}.") from error
    return Path(path)


def stem(name: str) -> str:
    """A method's name as part of a file's. A long one is cut, and a checksum keeps it apart from others."""
    safe = re.sub(r"[^\w+-]", "_", name).lower()
    return safe if len(safe) <= _LONGEST_STEM else f"{safe[-_LONGEST_STEM:]}-{zlib.crc32(safe.encode()):08x}"


def write_csv(file: TextIO, references: Sequence[str], probes: Sequence[str], rows: Iterable[Scores]) -> None:
    """The columns reference, probe and score. NaN is left empty; every other score reads back exactly."""
    file.write("reference,probe,score")
    # One join for each reference is many times quicker than csv.writer, which quotes every cell anew.
    cells = [cell for probe in probes for cell in ("", f"{_path_cell(probe)},", "")]
    for reference, row in zip(references, rows, strict=True):
        cells[0::3] = [f"\n{_path_cell(reference)},"] * len(probes)
        cells[2::3] = _shortest(row)
        file.write("".join(cells))
    file.write("\n")


def _shortest(scores: Scores) -> list[str]:
    """The fewest digits that read back exactly, and none for NaN. `repr` takes ten times as long."""
    listed = msgspec.json.encode(scores.tolist())
    cells = listed[1:-1].decode().replace("null", "").split(",")[: len(scores)]
    for place in np.flatnonzero(np.isinf(scores)):  # JSON has no word for these either.
        cells[place] = str(scores[place])
    return cells


def _path_cell(path: str) -> str:
    """`./` keeps a spreadsheet from running the name as a formula, and still names the same file."""
    path = without_formulas(path, "./")
    return '"' + path.replace('"', '""') + '"' if _NEEDS_QUOTES.search(path) else path


def export(source: Source, stem: Path) -> None:
    """Write STEM.bob.txt for bob.measure, and STEM.genuine.txt and STEM.impostor.txt for pyeer.

    bob.measure would drop a NaN and pyeer cannot plot infinity, so refusals get a score below all others.
    """
    lowest = min((pairs.scores.min(initial=0, where=pairs.scores > REFUSED) for pairs in source()), default=0)
    with (
        replacing(Path(f"{stem}.bob.txt")) as bob,
        replacing(Path(f"{stem}.genuine.txt")) as genuine,
        replacing(Path(f"{stem}.impostor.txt")) as impostor,
    ):
        for pairs in source():
            scores = np.maximum(pairs.scores, 2 * lowest - 1)
            for label, file, chosen in (("1 ", genuine, pairs.genuine), ("-1 ", impostor, ~pairs.genuine)):
                lines = [f"{score!r}\n" for score in scores[chosen].tolist()]
                file.write("".join(lines))
                bob.write(label.join(["", *lines]))


def read_bob(path: str | os.PathLike[str], distances: bool = False) -> Pairs:
    """bob.measure's two columns, or bob.bio.base's four columns, five columns or CSV."""
    lines = _lines(Path(path))
    first = list(itertools.islice(lines, 1))
    is_csv = any("bio_ref_" in line and "," in line for _, line in first)
    scores, genuine = array.array("d"), bytearray()
    for mates, score in (_from_csv if is_csv else _from_columns)(itertools.chain(first, lines)):
        genuine.append(mates)
        scores.append(score)
    return _pairs(np.array(scores), np.array(genuine, bool), distances)


def _from_columns(lines: Iterator[tuple[str, str]]) -> Iterator[tuple[bool, float]]:
    columns = 0
    for place, line in lines:
        fields = _fields(line)
        columns = columns or len(fields)
        if columns not in _BOB_COLUMNS:
            raise _bad(f"{place}: expected bob's two, four or five columns, or its CSV header.")
        if len(fields) != columns or (columns == 2 and abs(_number(fields[0], place)) != 1):
            raise _bad(f"{place}: expected {_BOB_COLUMNS[columns]}, with spaces between.")
        yield float(fields[0]) == 1 if columns == 2 else fields[0] == fields[-3], _number(fields[-1], place)


def _from_csv(lines: Iterator[tuple[str, str]]) -> Iterator[tuple[bool, float]]:
    place, line = next(lines)
    header = _cells(line, place)
    names = next((names for names in _BOB_HEADERS if set(names) <= set(header)), None)
    if names is None:
        raise _bad(f"{place}: expected the columns {', '.join(_BOB_HEADERS[0])}.")
    pick = operator.itemgetter(*map(header.index, names))
    for place, line in lines:
        if len(cells := _cells(line, place)) != len(header):
            raise _bad(f"{place}: expected {len(header)} values, as in the header.")
        claimed, real, score = pick(cells)
        if not (claimed and real):
            raise _bad(f"{place}: a subject is empty.")
        yield claimed == real, _number("nan" if score in ("", "None") else score, place)


def _cells(line: str, place: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], strict=True))]
    except csv.Error as error:
        raise _bad(f"{place}: {error}.") from error


def _fields(line: str) -> list[str]:
    return re.sub(r"\s#.*", "", line).split()


def read_pyeer(
    genuine: str | os.PathLike[str], impostor: str | os.PathLike[str], distances: bool = False
) -> Pairs:
    """Two files, in which each line ends with a score."""
    sides = [
        np.fromiter((_number(_fields(line)[-1], place) for place, line in _lines(Path(path))), np.float64)
        for path in (genuine, impostor)
    ]
    return _pairs(np.concatenate(sides), np.repeat([True, False], [len(side) for side in sides]), distances)


def _pairs(numbers: Scores, genuine: Mask, distances: bool) -> Pairs:
    return Pairs(as_similarities(numbers, distances), genuine)


def as_similarities(numbers: Scores, distances: bool) -> Scores:
    """NaN, or the worst possible score, marks a failure to acquire."""
    scores = -numbers if distances else numbers
    scores[np.isnan(scores)] = REFUSED
    if (scores > MAX_SCORE).any() or (scores[scores > REFUSED] < -MAX_SCORE).any():
        raise _bad(f"Scores must lie between -{MAX_SCORE:g} and {MAX_SCORE:g}. Write nan for a failure.")
    return scores


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is neither empty nor a comment, after its place."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise _bad(f"{path}, line {number}: a line has fewer than {MAX_LINE:,} characters.")
                if line.lstrip()[:1] not in ("", "#"):
                    yield f"{path}, line {number}", line
    except UnicodeDecodeError as error:
        raise _bad(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise unreadable(path, error) from error


def _number(text: str, place: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise _bad(f"{place}: {text[:40]!r} is not a score. Write it like 0.25 or -1.5e-3.")
    return float(text)


def _bad(message: str) -> UsageError:
    return UsageError("bad_scores", message)

"""Labelled images on disk: one folder per subject, an index.csv, or a pattern of file names."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from thenar.errors import UsageError
from thenar.inputs.sheets import Sheet, as_seen

LABELS = ("subject", "person", "visit", "role")
ROLES = ("reference", "probe", "both")

_INDEX = "index.csv"
_IMAGE_SUFFIX = re.compile(
    r"\.(png|jpe?g|jpe|jfif|bmp|dib|p[bgpn]m|gif|tiff?|webp|jp2|j2k|hei[cf]|avif|wsq)$", re.IGNORECASE
)
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_FIELD = re.compile(r"\{([a-z]+)(?::([1-9]\d?)|=([^{}]+))?\}|\*")
_COUNTED = re.compile(r"\{((?:[a-z]+/[1-9]\d{0,5}, ?)*[a-z]+/[1-9]\d{0,5})\}")
"""A running number, such as `{subject/10}`: ten numbers in a row are one subject."""
_NUMBER = "runningnumber"
_NOT_A_SUBJECT = re.compile(
    r"(\w+[ _-])?(session|visit|day|train|training|test|testing|val|gallery|probes?|references?)[ _-]?\d{0,2}",
    re.IGNORECASE,
)
_TONGJI = "session{visit}/{subject/10,person/20}"
_NAMING_FIELDS = ("person", "subject", "side", "finger")
_MAX_FIELDS = 10


@dataclass(frozen=True, slots=True)
class Entry:
    """One labelled image. A subject is one hand, finger or pair of feet; a person may have several."""

    path: Path
    subject: str
    person: str
    visit: str = ""
    role: str = "both"


def read(path: str | os.PathLike[str], pattern: str | None = None) -> list[Entry]:
    """The images of a folder or of a CSV index, with their labels.

    A `pattern` such as `{subject}_{visit}_{shot}` comes first, then the folder's index.csv, then the
    names of its subfolders.
    """
    path = Path(path)
    if pattern is not None:
        entries = list(_from_pattern(path, pattern))
    elif index := index_of(path):
        entries = list(_from_index(index))
    else:
        entries = list(_from_folders(path))
    if not entries:
        raise UsageError("no_images", f"There are no images in {path}.")
    return checked(entries)


def index_of(path: Path) -> Path | None:
    """The file itself, or a folder's index.csv."""
    return (
        path
        if path.is_file()
        else next((file for file in _listing(path) if file.name.lower() == _INDEX), None)
    )


def checked(entries: Iterable[Entry]) -> list[Entry]:
    """The entries, if each subject belongs to one person."""
    entries = list(entries)
    owners: dict[str, str] = {}
    for entry in entries:
        if owners.setdefault(entry.subject, entry.person) != entry.person:
            raise _bad(
                f"The subject {entry.subject!r} belongs to two people, {owners[entry.subject]!r} and "
                f"{entry.person!r}. Give every hand, finger or pair of feet a name of its own."
            )
    return entries


def find_images(folder: str | os.PathLike[str]) -> list[Path]:
    """Every image at any depth, in a fixed order, without what file managers and archivers leave behind."""
    found = []
    waiting: list[tuple[Path, frozenset[Path]]] = [(Path(folder), frozenset())]
    while waiting:
        here, above = waiting.pop()
        paths, real = _listing(here), here.resolve()
        if real in above:  # A link back to a folder that contains it.
            continue
        for path in paths:
            if path.name.startswith(".") or path.name in _SYSTEM_FOLDERS:
                continue
            if path.is_dir():
                waiting.append((path, above | {real}))
            elif _IMAGE_SUFFIX.search(path.name):
                found.append(path)
    return sorted(found)


def may_be_data(path: Path) -> bool:
    """Whether a file is named like a part of a data set."""
    return path.name.lower() == _INDEX or bool(_IMAGE_SUFFIX.search(path.name))


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise UsageError(
            "unreadable_folder", f"Cannot read the folder {folder}: {error.strerror}."
        ) from error


def _from_folders(folder: Path) -> Iterator[Entry]:
    paths = find_images(folder)
    names = sorted({path.relative_to(folder).parts[0] for path in paths})
    if len(names) > 1 and all(map(_NOT_A_SUBJECT.fullmatch, names)):
        raise _bad(
            f"The folders {names[0]} and {names[1]} seem to be parts of the data set, not subjects. Label the "
            f"images with an index.csv or a pattern. For Tongji's palms that is --pattern '{_TONGJI}'."
        )
    for path in paths:
        subject, *rest = path.relative_to(folder).parts
        if not rest:
            raise _bad(
                f"{path} is in no subject's folder. Use one folder per subject, an index.csv, "
                "or a file-name pattern such as {subject}_{shot}."
            )
        yield labelled(path, {"subject": subject}, str(path))


def _from_index(index: Path) -> Iterator[Entry]:
    first_line: dict[Path, int] = {}
    for line, cells in Sheet(index, "bad_dataset", ("path", "subject"), LABELS[1:]).rows():
        place = f"{index}, line {line}"
        for needed in ("path", "subject"):
            if not as_seen(cells.get(needed, "")):
                raise _bad(f"{place}: the {needed} is empty. Fill it in, or delete the row.")
        typed = cells["path"].replace("\\", "/")
        # macOS spells accents differently, and copies of its files keep that spelling.
        texts = (typed, as_seen(typed))
        spellings = (typed, *(unicodedata.normalize(form, text) for text in texts for form in ("NFC", "NFD")))
        if not (path := next(filter(os.path.isfile, map(index.parent.joinpath, spellings)), None)):
            raise _bad(f"{place}: there is no file {cells['path']!r}. Paths start at the index's folder.")
        if first_line.setdefault(path, line) != line:
            raise _bad(f"{place}: {cells['path']!r} is already listed on line {first_line[path]}.")
        yield labelled(path, {name: as_seen(cell) for name, cell in cells.items()}, place)


def _from_pattern(folder: Path, pattern: str) -> Iterator[Entry]:
    expression, wanted = _compile(pattern)
    named = {}
    for path in find_images(folder):
        name = unicodedata.normalize("NFC", path.relative_to(folder).with_suffix("").as_posix())
        found = expression.search(name)
        if not found or not found.groupdict().get(_NUMBER, "0").isdecimal():
            raise _bad(f"The name of {path} does not fit the pattern {pattern}.")
        named[path] = found.groupdict()
    if counted := _COUNTED.search(pattern):
        _count_off(list(named.values()), counted[1])
    for path, fields in named.items():
        if all(fields[field].lower() == value.lower() for field, value in wanted.items()):
            naming = [fields[field] for field in _NAMING_FIELDS if field in fields]
            yield labelled(path, {**fields, "subject": "-".join(naming), "person": naming[0]}, str(path))


def _count_off(files: list[dict[str, str]], runs: str) -> None:
    """Add the fields that follow from the running number. It counts from 1, unless some file has 0."""
    numbers = [int(fields[_NUMBER]) for fields in files]
    start, digits = int(0 not in numbers), len(str(max(numbers, default=0)))
    for field, length in re.findall(r"([a-z]+)/(\d+)", runs):
        for fields, number in zip(files, numbers, strict=True):
            fields[field] = str((number - start) // int(length) + 1).zfill(0 if field == "visit" else digits)


def _compile(pattern: str) -> tuple[re.Pattern[str], dict[str, str]]:
    """An expression for the end of a path without its suffix, and what each `{field=value}` asks for."""
    counted = re.findall("[a-z]+", " ".join(_COUNTED.findall(pattern)))
    if len(_COUNTED.findall(pattern)) > 1:
        raise UsageError("bad_pattern", "A pattern has at most one running number, such as {subject/10}.")
    rest = _IMAGE_SUFFIX.sub("", unicodedata.normalize("NFC", pattern).replace("\\", "/")).removesuffix(".*")
    rest = _COUNTED.sub(f"{{{_NUMBER}}}", rest)
    expression, wanted, seen = "(?:^|/)", {}, set()
    if len(_FIELD.findall(rest)) > _MAX_FIELDS:
        raise UsageError("bad_pattern", f"A pattern has at most {_MAX_FIELDS} fields.")
    while found := _FIELD.search(rest):
        before, rest, (field, width, value) = rest[: found.start()], rest[found.end() :], found.groups()
        if field and not width and field not in seen and _FIELD.match(rest):
            raise UsageError("bad_pattern", f"Nothing shows where {{{field}}} ends. Write {{{field}:3}}.")
        # A field stops at the character that follows it, so that matching never has to guess.
        free = f"[^/{re.escape(rest[:1])}]"
        if field is None:
            part = "[^/]*?" if not rest or _FIELD.match(rest) else free + "*"
        elif field in seen:
            part = f"(?P={field})"
        else:
            part = f"(?P<{field}>[^/]{{{width}}})" if width else f"(?P<{field}>{free}+)"
            seen.add(field)
        if value:
            wanted[field] = value
        expression += re.escape(before) + part
    if not {*seen, *counted} & {"subject", "person"}:
        raise UsageError("bad_pattern", f"The pattern {pattern} needs {{subject}} or {{person}}.")
    return re.compile(expression + re.escape(rest) + "$", re.IGNORECASE), wanted


def labelled(path: Path, labels: Mapping[str, str], place: str) -> Entry:
    """An entry with these labels, if they are sound. `place` says where they came from."""
    subject, person, visit, role = (unicodedata.normalize("NFC", labels.get(key, "")) for key in LABELS)
    if re.search(r"[\x00-\x1f\x7f]", subject + person + visit):
        raise _bad(f"{place}: a label holds a tab, a line break or another control character.")
    if (role.lower() or "both") not in ROLES:
        raise _bad(f"{place}: the role is {role!r}, but must be one of {', '.join(ROLES)}.")
    return Entry(path, subject, person or subject, visit, role.lower() or "both")


def _bad(message: str) -> UsageError:
    return UsageError("bad_dataset", message)

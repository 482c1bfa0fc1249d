"""The backup file: numbered records, each sealed with a key that a passphrase gives."""

import contextlib
import itertools
import json
import os
import struct
import tempfile
import time
import unicodedata
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any, TypeAlias

from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from thenar.errors import GalleryError, UsageError, unreadable
from thenar.storage.disk import sync_file, sync_folder
from thenar.storage.sealing import Key

Record: TypeAlias = tuple[str, dict[str, Any], bytes]
"""A table's name, a row's plain columns, and its content."""

_LABEL = b"thenar-backup-"
_MAGIC = _LABEL + b"1\n"
_SALT_BYTES = 16
_SCRYPT_COST = 2**17
"""128 MB a guess. It is fixed by the format, so that no file can ask for more."""
_LENGTH = struct.Struct(">I")
_END = "end"
_ABANDONED_SECONDS = 3600
"""A draft that has not grown for this long belongs to no running backup."""


def write(path: Path, passphrase: str, records: Iterable[Record]) -> None:
    """The file appears whole or not at all, and replaces nothing but an older backup."""
    header = _MAGIC + os.urandom(_SALT_BYTES)
    try:
        path = path.resolve()
        if path.exists() and not _replaceable(path):
            raise UsageError("file_exists", f"{path} exists and is not a backup. Choose another name.")
        key = _derive(passphrase, header)
        _sweep(path.parent)
        with tempfile.TemporaryDirectory(".part", ".thenar-", path.parent) as folder:
            draft = Path(folder, "backup")
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.write(header)
                for number, (table, row, content) in enumerate(itertools.chain(records, [(_END, {}, b"")])):
                    # Damage can leave bytes where text belongs.
                    facts = json.dumps([table, row], default=repr).encode()
                    sealed = key.seal(facts + b"\n" + content, b"%d" % number)
                    file.write(_LENGTH.pack(len(sealed)) + sealed)
                sync_file(file)
            draft.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise GalleryError("unwritable", f"Cannot write the backup {path}: {error.strerror}.") from error


def read(path: Path, passphrase: str) -> Generator[Record]:
    """Each record. Damage is raised where it is met, so trust none of them before the last."""
    damaged = UsageError("bad_backup", f"The backup {path} is damaged or cut short.")
    try:
        with path.open("rb") as file:
            size, header = os.fstat(file.fileno()).st_size, file.read(len(_MAGIC) + _SALT_BYTES)
            if not header.startswith(_LABEL):
                raise UsageError("bad_backup", f"{path} is not a Thenar backup.")
            if not header.startswith(_MAGIC):
                raise UsageError("bad_backup", f"The backup {path} is damaged, or needs a newer release.")
            key = _derive(passphrase, header)
            for number in itertools.count():
                (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
                if length > size - file.tell():
                    raise damaged
                plain = key.open(file.read(length), b"%d" % number)
                if plain is None and number == 0:
                    raise UsageError("wrong_passphrase", f"The passphrase is wrong, or {path} is damaged.")
                if plain is None:
                    raise damaged
                facts, _, content = plain.partition(b"\n")
                table, row = json.loads(facts)
                if table == _END:
                    break
                yield table, row, content
            if file.tell() != size:
                raise damaged
    except (struct.error, ValueError, TypeError) as error:
        raise damaged from error
    except OSError as error:
        raise unreadable(path, error) from error


def check(path: Path, passphrase: str) -> None:
    for _ in read(path, passphrase):
        pass


def exists(path: Path) -> bool:
    """Whether there is a backup, sound or not."""
    with contextlib.suppress(OSError):
        return _replaceable(path) and path.stat().st_size > 0
    return False


def _sweep(folder: Path) -> None:
    """The draft of a backup that was killed would hold its subjects, unseen, long after they were erased."""
    for draft in folder.glob(".thenar-*.part/backup"):
        with contextlib.suppress(OSError):
            if draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                draft.unlink()
                draft.parent.rmdir()


def _replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_LABEL)) in (_LABEL, b"")


def _derive(passphrase: str, header: bytes) -> Key:
    if not passphrase:
        raise UsageError("no_passphrase", "The passphrase is empty.")
    # Keyboards differ in how they compose accents.
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    return Key(Scrypt(header, 32, _SCRYPT_COST, 8, 1).derive(typed))

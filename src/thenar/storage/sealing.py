"""The gallery's key, and the file that holds it."""

import contextlib
import errno
import hashlib
import json
import logging
import os
import re
from pathlib import Path

import platformdirs
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from thenar.errors import GalleryError
from thenar.storage.disk import sync_file, sync_folder

_log = logging.getLogger(__name__)

_NONCE_BYTES = 12
_LABEL = b"thenar-key-1"
_LINE = re.compile(_LABEL + rb' (?P<secret>[0-9a-f]{64})(?: (?P<user>\S+ "(?:[^"\\\n]|\\.)*"))?')
_MAX_FILE_BYTES = 2**24


class Key:
    """AES-256-GCM. `id` tells keys apart and gives nothing away."""

    def __init__(self, secret: bytes) -> None:
        self.id = hashlib.sha256(_LABEL + secret).hexdigest()[:32]
        self._cipher = AESGCM(secret)

    def seal(self, content: bytes, context: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, content, context)

    def open(self, sealed: bytes, context: bytes) -> bytes | None:
        """The content, or None unless this key sealed these very bytes with this very context."""
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], memoryview(sealed)[_NONCE_BYTES:], context)
        except (InvalidTag, ValueError, TypeError):
            return None


class KeyFile:
    """One gallery's view of a file that other galleries, and copies of this one, may share.

    A line holds a key, and the id and place of a gallery that uses it. Lines are appended, and are on disk
    before they are used. One is erased only once the `retired` file has it. So no crash or race loses a key,
    and only the user, by deleting that file, gives up the earlier copies of a database.
    """

    def __init__(self, named: str | os.PathLike[str] | None, gallery_id: str, place: str) -> None:
        self.path = _named(named) or _usual_folder() / f"{gallery_id}.key"
        self.retired = Path(f"{os.path.realpath(self.path)}.retired")
        self._user = f"{gallery_id} {json.dumps(place)}".encode()

    def find(self, key_id: str, *, retired_too: bool) -> Key:
        """A gallery with no line of its own gets one, so that it outlives the others and the retired file."""
        current = lines = self._holding(self.path, key_id)
        if not current and retired_too and self.retired.is_file():
            lines = self._holding(self.retired, key_id)
        if not lines:
            raise GalleryError(
                "wrong_key",
                f"{self.path} does not hold this gallery's key. It belongs to another gallery, or was copied "
                f"before the last `thenar rekey`. An earlier copy of the database needs {self.retired} too.",
            )
        if all(line["user"] != self._user for line in current):
            with contextlib.suppress(OSError):  # A file may be read-only, and then nothing is erased from it.
                _append(self.path, lines[0]["secret"], self._user)
        if not current:
            _log.warning(
                "This gallery is from before a `thenar rekey`, and uses a key from %s. Rekey it again.",
                self.retired,
            )
        return _key(lines[0])

    def holds(self, key_id: str) -> bool:
        return bool(self._holding(self.path, key_id))

    def add(self) -> Key:
        """Make a new key and store it."""
        secret = os.urandom(32)
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            _store(self.path, secret.hex().encode(), self._user)
        except _Foreign:
            raise GalleryError(
                "wrong_key", f"{self.path} is not a Thenar key file. Name a new one."
            ) from None
        except OSError as error:
            raise GalleryError(
                "unwritable",
                f"Cannot write the key {self.path}: {error.strerror}. THENAR_KEY_FILE names another place.",
            ) from error
        return Key(secret)

    def retire_before(self, committed: Key) -> None:
        """Move this gallery's earlier keys out. A later one may belong to a `rekey` that is under way."""
        if os.path.ismount(self.path.resolve()):  # In a container, it would outlast the folder around it.
            raise OSError(errno.EXDEV, "the key file is mounted without its folder")
        with self.path.open("r+b") as file:
            lines = list(_LINE.finditer(file.read(_MAX_FILE_BYTES)))
            own = [line for line in lines if line["user"] == self._user]
            ids = [_key(line).id for line in own]
            earlier = own[: ids.index(committed.id)] if committed.id in ids else []
            secrets = {line["secret"] for line in earlier}
            for secret in secrets:
                _store(self.retired, secret, self._user)
            for line in lines:
                if line["secret"] in secrets and line["user"] in (self._user, None):
                    file.seek(line.start("secret"))
                    file.write(b"-" * len(line["secret"]))
            sync_file(file)

    def _holding(self, path: Path, key_id: str) -> list[re.Match[bytes]]:
        try:
            return [line for line in _LINE.finditer(_read(path)) if _key(line).id == key_id]
        except OSError as error:
            raise GalleryError(
                "missing_key",
                f"Cannot read the gallery's key {path}: {error.strerror}. "
                "Put it back, name its place in THENAR_KEY_FILE, or restore a backup into a new gallery.",
            ) from error


def knows_of(named: str | os.PathLike[str] | None, place: str) -> bool:
    """Whether a key file says that some gallery has been in this place."""
    ending = f" {json.dumps(place)}".encode()
    for path in [file] if (file := _named(named)) else _usual_folder().glob("*.key"):
        with contextlib.suppress(OSError):
            if any((line["user"] or b"").endswith(ending) for line in _LINE.finditer(_read(path))):
                return True
    return False


def _named(named: str | os.PathLike[str] | None) -> Path | None:
    named = named or os.environ.get("THENAR_KEY_FILE")
    return Path(named).expanduser().absolute() if named else None


def _usual_folder() -> Path:
    return platformdirs.user_config_path("thenar") / "keys"


class _Foreign(OSError):
    """Some other file is where keys were to go."""


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_FILE_BYTES)


def _append(path: Path, secret: bytes, user: bytes) -> None:
    content, line = _read(path), b"%s %s %s\n" % (_LABEL, secret, user)
    if len(content) + len(line) >= _MAX_FILE_BYTES:
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
    with path.open("ab") as file:
        file.write(b"\n" + line if content and not content.endswith(b"\n") else line)
        sync_file(file)


def _store(path: Path, secret: bytes, user: bytes) -> None:
    """Append to a file that may be new, and that only its owner may read."""
    with contextlib.suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    content = _read(path)
    # A full disk may have cut the first line short.
    if not _LINE.search(content) and not _LABEL.startswith(content.strip()[: len(_LABEL)]):
        raise _Foreign(errno.EEXIST, "it is not a Thenar key file")
    path.chmod(0o600)
    _append(path, secret, user)
    sync_folder(path.parent)


def _key(line: re.Match[bytes]) -> Key:
    return Key(bytes.fromhex(line["secret"].decode()))

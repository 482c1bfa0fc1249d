"""The gallery's key, and the file that holds it."""

import contextlib
import errno
import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import platformdirs
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from thenar.errors import GalleryError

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
    before they are used. A gallery erases only its own lines, in place. So no crash or race loses a key.
    """

    def __init__(self, named: str | os.PathLike[str] | None, gallery_id: str, place: str) -> None:
        named = named or os.environ.get("THENAR_KEY_FILE")
        usual = platformdirs.user_config_path("thenar") / "keys" / f"{gallery_id}.key"
        self.path = Path(named).expanduser().absolute() if named else usual
        self._user = f"{gallery_id} {json.dumps(place)}".encode()

    def find(self, key_id: str) -> Key:
        """A gallery in a new place gets a line of its own, so that `rekey` elsewhere leaves it its key."""
        lines = self._holding(key_id)
        if not lines:
            raise GalleryError(
                "wrong_key",
                f"{self.path} does not hold this gallery's key. It belongs to another gallery, "
                "or one of the two was copied before the last `thenar rekey`.",
            )
        if all(line["user"] != self._user for line in lines):
            with contextlib.suppress(OSError):  # A file may be read-only, and then nothing is erased from it.
                self._append(lines[0]["secret"])
        return _key(lines[0])

    def holds(self, key_id: str) -> bool:
        return bool(self._holding(key_id))

    def add(self) -> Key:
        """Make a new key and store it."""
        secret = os.urandom(32)
        with self._writing():
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                self.path.touch(0o600, exist_ok=False)
            content = self._read()
            # A full disk may have cut the first line short.
            if not _LINE.search(content) and not _LABEL.startswith(content.strip()[: len(_LABEL)]):
                raise GalleryError("wrong_key", f"{self.path} is not a Thenar key file. Name a new one.")
            self.path.chmod(0o600)
            self._append(secret.hex().encode())
            sync_folder(self.path.parent)
        return Key(secret)

    def erase_before(self, committed: Key) -> None:
        """Overwrite this gallery's earlier keys. A later one may belong to a `rekey` that is under way."""
        with self._writing(), self.path.open("r+b") as file:
            own = [line for line in _LINE.finditer(file.read(_MAX_FILE_BYTES)) if line["user"] == self._user]
            ids = [_key(line).id for line in own]
            for line in own[: ids.index(committed.id)] if committed.id in ids else []:
                file.seek(line.start("secret"))
                file.write(b"-" * len(line["secret"]))
            file.flush()
            os.fsync(file.fileno())

    def _holding(self, key_id: str) -> list[re.Match[bytes]]:
        try:
            return [line for line in _LINE.finditer(self._read()) if _key(line).id == key_id]
        except OSError as error:
            raise GalleryError(
                "missing_key",
                f"Cannot read the gallery's key {self.path}: {error.strerror}. "
                "Put it back, name its place in THENAR_KEY_FILE, or restore a backup into a new gallery.",
            ) from error

    def _read(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_MAX_FILE_BYTES)

    def _append(self, secret: bytes) -> None:
        content, line = self._read(), b"%s %s %s\n" % (_LABEL, secret, self._user)
        if len(content) + len(line) >= _MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        with self.path.open("ab") as file:
            file.write(b"\n" + line if content and not content.endswith(b"\n") else line)
            file.flush()
            os.fsync(file.fileno())

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise GalleryError(
                "unwritable",
                f"Cannot write the key {self.path}: {error.strerror}. THENAR_KEY_FILE names another place.",
            ) from error


def _key(line: re.Match[bytes]) -> Key:
    return Key(bytes.fromhex(line["secret"].decode()))


def sync_folder(folder: Path) -> None:
    """Make a new file's name survive a power cut. Only POSIX systems can be asked to."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)

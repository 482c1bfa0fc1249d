"""Finding a researcher's code: by `module:Class`, or by an entry point of an installed package.

Importing runs code, so `registry` comes here only for what the user has named or installed.
"""

import copy
import hashlib
import importlib
import importlib.metadata
import importlib.util
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from thenar.comparing import guards, own
from thenar.errors import MethodFault, UsageError
from thenar.methods.base import Method

GROUP = "thenar.methods"
_REFERENCE = re.compile(r"\w+(\.\w+)*(?<!\.py):\w+")
_DIGEST_CHARACTERS = 12


class _Loaded(NamedTuple):
    target: Any
    """A class, or an object that the module made."""
    instance: Any
    digest: str
    """Of its source, as that was when it was loaded."""


_loaded: dict[str, _Loaded] = {}


@dataclass(frozen=True)
class _Named:
    """Workers get the name and import it themselves, because a network or a session seldom pickles."""

    reference: str
    folder: str
    digest: str = ""

    def shared(self) -> Any:
        return self.load().instance

    def fresh(self) -> Any:
        target = self.load().target
        return target() if isinstance(target, type) else copy.deepcopy(target)

    def load(self) -> _Loaded:
        loaded = _load(self.reference, self.folder)
        if self.digest not in ("", loaded.digest):
            raise MethodFault(
                "bad_method",
                f"Two versions of {self.reference} are loaded. Give every worker the same one, and restart them.",
            )
        return loaded


def installed() -> dict[str, set[str]]:
    """What the entry points of each name refer to. It imports none of them."""
    found: dict[str, set[str]] = {}
    for point in importlib.metadata.entry_points(group=GROUP):
        found.setdefault(point.name, set()).add(point.value.replace(" ", ""))
    return found


def get(trait: str, name: str) -> Method:
    """By `module:Class`, which the caller vouches for, or by the name of an entry point."""
    reference, *others = [name] if ":" in name else sorted(installed()[name])
    if others:
        raise UsageError(
            "bad_method", f"Both {reference} and {others[0]} are installed as {name}. Name one of them."
        )
    if not _REFERENCE.fullmatch(reference):
        raise UsageError(
            "unknown_method", f"{reference!r} is not module:Class. For Mine in mine.py, write mine:Mine."
        )
    # An installed method is never looked for in the current folder, since a file may have named it.
    origin = _Named(reference, str(Path.cwd()) if ":" in name else "")
    digest = origin.load().digest
    return own.adopt(replace(origin, digest=digest), trait, name, digest)


def _load(reference: str, folder: str) -> _Loaded:
    module_name, _, attribute = reference.partition(":")
    if module_name not in sys.modules:
        _find(module_name.partition(".")[0], folder)
    with guards.running(f"Importing {module_name}"):
        module = importlib.import_module(module_name)
        target = getattr(module, attribute, None)
    if (loaded := _loaded.get(reference)) and loaded.target is target:
        return loaded
    if target is None:
        place = getattr(module, "__file__", None) or "Python itself"
        raise MethodFault("unknown_method", f"The module {module_name}, from {place}, has no {attribute}.")
    kind = target if isinstance(target, type) else type(target)
    if not own.has_operations(target) or issubclass(kind, Method):
        raise MethodFault(
            "bad_method",
            f"{reference} is not a plain class with extract(sample) and compare(reference, probe).",
        )
    with guards.running(f"{reference}()"):
        instance = target() if target is kind else target
    _loaded[reference] = _Loaded(target, instance, _digest(module_name, kind.__module__))
    return _loaded[reference]


def _find(package: str, folder: str) -> None:
    """The folder is searched last, so that no file in it can stand in for a library."""
    if package in sys.modules:
        return
    importlib.invalidate_caches()
    if folder and folder not in sys.path and importlib.util.find_spec(package) is None:
        place = Path(folder, package)
        if place.is_dir() or place.with_suffix(".py").is_file():
            sys.path.append(folder)
    if importlib.util.find_spec(package) is None:
        raise MethodFault(
            "unknown_method",
            f"There is no module {package}. Put {package}.py in the current folder, or install it. "
            "Workers on other machines need it too.",
        )


def _digest(*modules: str) -> str:
    digest = hashlib.sha256()
    for name in dict.fromkeys(modules):
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and Path(file).is_file():
            digest.update(Path(file).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:_DIGEST_CHARACTERS]

"""How hot loops are compiled."""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., object])

_PACKAGE = Path(__file__).parents[1]
_SHARED = ("runtime/jit.py", "runtime/lanes.py", "cues/short.py")
"""Kernels take steps and constants from these files and from their own folder, and nowhere else."""


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk if possible, and run without the interpreter lock.

    Kernels are single-threaded and driven from `workers`: Numba's fallback threading layer is not
    thread-safe.
    """
    options = {"reassoc", "contract", "nsz", "arcp"}
    compiled: Any = numba.njit(nogil=True, fastmath=options, error_model="numpy")(function)
    # With no writable folder, beside the code or in the user's cache, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A step of a kernel, compiled into each caller so that it costs no call and sees their constants."""
    return cast(Function, numba.njit(inline="always")(function))


class _Cache(FunctionCache):
    """Numba's own cache fails the call on a full disk or a cut-off file, and looks only at the kernel's own
    source file, so that after an upgrade it would run the old code of whatever the kernel calls."""

    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            # Numba would first import all that it can compile, which finished code has no use for.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except (OSError, EOFError, pickle.UnpicklingError):
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, sig: object, data: object) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)

    def _index_key(self, sig: object, codegen: object) -> object:
        return super()._index_key(sig, codegen), _fingerprint(Path(self._py_func.__code__.co_filename).parent)


@functools.cache
def _fingerprint(folder: Path) -> str:
    files = [*sorted(folder.glob("*.py")), *(_PACKAGE / name for name in _SHARED)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()

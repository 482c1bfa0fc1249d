"""How hot loops are compiled."""

import contextlib
import functools
import hashlib
import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime.nrt import rtsys

from thenar.runtime.steps import Outermost, step_type

Function = TypeVar("Function", bound=Callable[..., object])

_PACKAGE = Path(__file__).parents[1]
_SHARED = (
    "runtime/arrays.py",
    "runtime/jit.py",
    "runtime/lanes.py",
    "runtime/steps.py",
    "cues/short.py",
    "published/warping.py",
)
"""Kernels take steps and constants from these files and from their own folder, and nowhere else."""
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk if possible, and run without the interpreter lock.

    Kernels are single-threaded and driven from `workers`: Numba's fallback threading layer is not
    thread-safe.
    """
    compiled: Any = _Kernel(function, targetoptions=dict(_OPTIONS), pipeline_class=_Announced)
    # With no writable folder, beside the code or in the user's cache, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A step of a kernel, compiled into each caller so that it costs no call and sees their constants."""
    options = _OPTIONS | {"nogil": False, "forceinline": True}
    return cast(Function, _Kernel(function, targetoptions=options))


class _Kernel(CPUDispatcher):
    """Python calls it as a Numba function of its own, and compiled code as one of its steps."""

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return step_type(self.py_func, self.targetoptions)


class _Announced(Outermost):
    def compile_extra(self, func: Callable[..., object]) -> Any:
        _say_why()
        return super().compile_extra(func)


@functools.cache
def _say_why() -> None:
    logging.getLogger(__name__).info(
        "Compiling the matcher for this processor. That takes some seconds, once after installing."
    )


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
    return hashlib.sha256(b"".join(file.read_bytes() for file in watched_files(folder))).hexdigest()


def watched_files(folder: Path) -> list[Path]:
    """A change to any of these has the kernels of this folder compiled again."""
    return [*sorted(folder.glob("*.py")), *(_PACKAGE / name for name in _SHARED)]

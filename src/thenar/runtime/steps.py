"""A kernel as another kernel calls it.

Numba would optimise it, wrap it for Python and turn it into machine code, only to copy it into the caller and do
all that again. Here it stays LLVM source until the outermost kernel is compiled.
"""

from collections.abc import Callable, Mapping
from typing import Any

from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate


def step_type(function: Callable[..., object], options: Mapping[str, object]) -> Any:
    """What Numba takes the function for where compiled code names it. Arguments go by position."""
    translated: dict[tuple[Any, ...], Any] = {}

    class Step(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
            if arguments not in translated:
                translated[arguments] = _translate(function, arguments, options)
            return None if keywords else translated[arguments]

        def get_impl_key(self, signature: Any) -> Any:
            return function, signature.args

    return types.Function(Step)


def _translate(
    function: Callable[..., object], arguments: tuple[Any, ...], options: Mapping[str, object]
) -> Any:
    """Makes the function known for these types of argument, and gives its signature."""
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), options)
    flags.no_compile = flags.no_cpython_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    source = _Source(target.codegen(), function.__qualname__)
    result = compiler.compile_extra(typing, target, function, arguments, None, flags, {}, source)
    target.insert_user_function((function, arguments), result.fndesc, [source])
    return result.signature


class Outermost(compiler.Compiler):
    """Compiles a kernel that Python calls."""

    def compile_extra(self, func: Callable[..., object]) -> Any:
        self.state.library = _Whole(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _Whole(JITCodeLibrary):
    """Code that is optimised once, when it is complete, and not also function by function as it comes."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._final_module.data_layout


class _Source(_Whole):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

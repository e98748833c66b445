"""Functions that only other compiled functions call, at a fraction of the usual compile time.

numba would optimise each of them, and make machine code of it, with everything that it calls.
That work is thrown away, since the caller does it all again.
"""

from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class PieceCompiler(Compiler):
    """Stops at LLVM's code, before it is optimised."""

    def __init__(self, typing: Any, target: Any, _: Any, *arguments: Any) -> None:
        super().__init__(typing, target, _LinkOnlyLibrary(target.codegen(), "piece"), *arguments)


class _LinkOnlyLibrary(JITCodeLibrary):
    codegen = SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to point at

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def add_llvm_module(self, module: Any) -> None:
        for function in module.functions:  # LLVM would copy rare pieces into the loop too
            is_ours = "cellular_dsa_env" in function.name and not function.is_declaration
            if is_ours and b"alwaysinline" not in b" ".join(function.attributes):
                function.add_function_attribute("noinline")
                function.add_function_attribute("cold")  # its callers keep their registers
        super().add_llvm_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def widened(argument_types: Any) -> tuple[Any, ...]:
    """Turn all integers and constants into plain wide types, so that each is compiled for once."""
    plain = map(types.unliteral, argument_types)
    return tuple(types.int64 if isinstance(each, types.Integer) else each for each in plain)

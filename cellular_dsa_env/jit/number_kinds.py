"""Which kind of number each variable of a compiled function would hold if Python ran it.

numba has one float64, but Python has two: its own, which takes the precision of a numpy operand
and raises on division by zero, and numpy's, which does neither. The same goes for integers.
"""

import contextlib
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.np.numpy_support import as_dtype

from cellular_dsa_env.jit.lowering import StructType

PYTHON_KINDS = (bool, int, float)
_UNPACKING = ("pair_first", "iternext", "exhaust_iter", "static_getitem")


def common_kind(*kinds: type) -> type:
    """The kind in which Python would add numbers of these kinds."""
    if all(kind in PYTHON_KINDS for kind in kinds):
        return max(kinds, key=PYTHON_KINDS.index)
    return np.result_type(*(kind(1) for kind in kinds)).type


class NumberKinds(dict[str, type]):
    """By variable: `bool`, `int`, `float` or a numpy type. An array has that of its items."""

    def __init__(self, function: Any, typemap: dict[str, Any]) -> None:
        self._types = typemap
        stores = [
            each for block in function.blocks.values() for each in block.find_insts(ir.Assign)
        ]
        self._values = {store.target.name: store.value for store in stores}
        for _ in range(4):  # a kind can only widen, on each pass round a loop
            for name, value in self._values.items():
                with contextlib.suppress(KeyError, TypeError, ValueError):  # no number, or not yet
                    self[name] = self._kind(value, typemap.get(name))

    def definition(self, variable: Any) -> Any:
        """What was assigned to a variable."""
        return self._values.get(variable.name)

    def _kind(self, value: Any, numba_type: Any) -> type:
        if isinstance(value, ir.Var):
            return self[value.name]
        if isinstance(value, ir.Const | ir.Global | ir.FreeVar) and np.isscalar(value.value):
            kind = type(value.value)
            if kind in PYTHON_KINDS or issubclass(kind, np.number | np.bool_):
                return kind
        match value.op if isinstance(value, ir.Expr) else None:
            case "phi":
                names = [getattr(each, "name", "") for each in value.incoming_values]
                return common_kind(*(self[name] for name in names if name in self))
            case "binop" | "inplace_binop":
                return self._result(value.fn, value.lhs, value.rhs)
            case "unary":
                return self._result(value.fn, value.value)
            case "getitem" | "static_getitem" if self._is_array(value.value):
                return self[value.value.name]
            case "call" if value.args and all(each.name in self for each in value.args):
                function = getattr(self._types[value.func.name], "typing_key", None)
                if function in (abs, min, max):
                    return common_kind(*(self[each.name] for each in value.args))
                if isinstance(function, np.ufunc):
                    return self._result(function, *value.args)
        is_array = isinstance(numba_type, types.Array)
        item = numba_type.dtype if is_array else types.unliteral(numba_type)
        if not isinstance(item, types.Integer | types.Float | types.Boolean):
            raise TypeError
        kind = as_dtype(item).type
        if is_array or kind not in (np.bool_, np.int64, np.float64) or self._is_numpy(value):
            return kind
        return type(kind(1).item())

    def _result(self, function: Any, *operands: Any) -> type:
        with np.errstate(all="ignore"):
            return type(function(*(self[each.name](1) for each in operands)))

    def _is_array(self, variable: Any) -> bool:
        return isinstance(self._types.get(variable.name), types.Array)

    def _is_numpy(self, value: Any) -> bool:
        """Whether a 64-bit number comes from numpy. A helper's arguments and result do not."""
        op = value.op if isinstance(value, ir.Expr) else None
        if op == "getattr":
            holder = self._types[value.value.name]
            return isinstance(holder, StructType) and holder.holds_numpy(value.attr)
        if op == "call":
            callee = self._types[value.func.name]
            if isinstance(callee, types.BoundFunction):
                name = self._values[value.func.name].attr
                return name == "integers" or (
                    isinstance(callee.this, types.Array) and name != "item"
                )
            module = getattr(getattr(callee, "typing_key", None), "__module__", None) or ""
            return isinstance(callee, types.NumberClass) or module in ("numpy", "numpy.linalg")
        is_first = op == "static_getitem" and value.index == 0
        while isinstance(value, ir.Var) or (isinstance(value, ir.Expr) and value.op in _UNPACKING):
            source = value if isinstance(value, ir.Var) else value.value
            if isinstance(iterator := self._types[source.name], types.IteratorType):
                is_count = is_first and isinstance(iterator, types.EnumerateType)
                return "array(" in str(iterator) and not is_count
            value = self._values[source.name]
        return False

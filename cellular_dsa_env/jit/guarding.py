"""A compiler pass after which a user's function computes what Python would, or names the line."""

import math
import operator
from pathlib import Path
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, compiler, errors, ir, ir_utils, typed_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.extending import intrinsic

from cellular_dsa_env.errors import AgentError, AgentIndexError, AgentZeroDivisionError
from cellular_dsa_env.jit.lowering import NarrowFieldError, StructType
from cellular_dsa_env.jit.number_kinds import PYTHON_KINDS, NumberKinds, common_kind
from cellular_dsa_env.jit.refusing import refuse_other_results
from cellular_dsa_env.jit.unset import add_set_flags, names_read

_TOO_BIG = AgentError, "the result is no whole number of 64 bits"
_NO_RESULT = AgentError, "the result is out of range, or no real number"
_OUTSIDE = AgentIndexError, "an index is out of bounds"
# Each rule has a test of two operands (or LLVM's operation that has one), an error and its text.
_RULES: dict[str, tuple[Any, type, str]] = {
    "add": ("sadd_with_overflow", *_TOO_BIG),
    "sub": ("ssub_with_overflow", *_TOO_BIG),
    "mul": ("smul_with_overflow", *_TOO_BIG),
    "pow": (lambda a, b: b < 0 or abs(float(a)) ** b >= 2.0**63, *_TOO_BIG),
    "lshift": (lambda a, b: not 0 <= b < 64 or (a << b) >> b != a, *_TOO_BIG),
    "rshift": (lambda a, b: not 0 <= b < 64, AgentError, "a shift must be from 0 to 63"),
    "round": (lambda a, _: not abs(a) < 2.0**63, *_TOO_BIG),
    "divide": (lambda _, b: b == 0, AgentZeroDivisionError, "division by zero"),
    "finite": (lambda a, b: math.isfinite(a) and not math.isfinite(b), *_NO_RESULT),
    "fit": (
        lambda a, b: a != b or (a < 0) != (b < 0),
        AgentError,
        "a number does not fit its type",
    ),
    "index": (lambda a, i: not -len(a) <= i < len(a), *_OUTSIDE),
    "column": (lambda a, i: not -a.shape[1] <= i[1] < a.shape[1], *_OUTSIDE),
    "flat": (lambda a, i: not 0 <= i < len(a), *_OUTSIDE),
    "mask": (lambda a, m: len(a) != len(m), AgentIndexError, "a mask has the wrong length"),
    "row": (lambda a, i: not -len(a) <= i[0] < len(a), *_OUTSIDE),
    "set": (lambda is_set, _: not is_set, AgentError, "a variable is read before it is set"),
}
_DIVISIONS = (operator.truediv, operator.floordiv, operator.mod, divmod)
_COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt)


def _emit_guard(typing_context: Any, rule: Any, place: Any, left: Any, right: Any) -> Any:
    test, error, text = _RULES[rule.literal_value]
    operands = types.unliteral(left), types.unliteral(right)
    if isinstance(test, str):
        operands = types.int64, types.int64

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if isinstance(test, str):
            fails = builder.extract_value(getattr(builder, test)(*arguments[2:]), 1)
        else:
            fails = context.compile_internal(builder, test, types.boolean(*operands), arguments[2:])
        with cgutils.if_unlikely(builder, fails):
            context.call_conv.return_user_exc(builder, error, (f"{text} ({place.literal_value})",))

    return types.none(rule, place, *operands), generate


_guard = intrinsic(prefer_literal=True)(_emit_guard)


class _Rewriter:
    def __init__(self, state: Any) -> None:
        follows_python = isinstance(state.pipeline, PythonRules)
        self.set_flags = add_set_flags(state.func_ir) if follows_python else {}
        self.types = typed_passes.type_inference_stage(
            state.typingctx, state.targetctx, state.func_ir, state.args, None, state.locals, False
        ).typemap
        self.kinds = NumberKinds(state.func_ir, self.types)
        for block in state.func_ir.blocks.values():
            statements, self.scope = block.body, block.scope
            self.body = block.body = []
            for statement in statements:
                self.loc = statement.loc
                if self._stores_an_array_back(statement):
                    continue
                for flag in filter(None, map(self.set_flags.get, names_read(statement))):
                    self._guard("set", flag, flag)
                self._guard_memory(statement)
                if follows_python:
                    refuse_other_results(statement, self.types)
                    self._follow_python(statement)
                self.body.append(statement)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)

    def _stores_an_array_back(self, statement: Any) -> bool:
        """The last step of `self.values *= 0.9`, which has changed the array in place already."""
        if not (isinstance(statement, ir.SetAttr) and self._is_array(statement.value)):
            return False
        change = self.kinds.definition(statement.value)
        if getattr(change, "op", None) != "inplace_binop" or change.fn is operator.imatmul:
            return False
        read = self.kinds.definition(change.lhs)
        is_field = getattr(read, "op", None) == "getattr" and read.attr == statement.attr
        return is_field and read.value.name == statement.target.name

    def _guard_memory(self, statement: Any) -> None:
        """An array that reached Python could outlive the memory that it points into."""
        value = statement.value if isinstance(statement, ir.Assign) else statement
        if isinstance(self._type(getattr(statement, "target", None)), types.ObjModeDispatcher):
            raise errors.TypingError("objmode is for plain Python agents", loc=self.loc)
        if isinstance(statement, ir.DynamicRaise):
            statement.exc_args = tuple(
                self._call(np.copy, each) if "array(" in str(self._type(each)) else each
                for each in statement.exc_args
            )
        is_read = isinstance(value, ir.Expr) and value.op in ("getitem", "static_getitem")
        if is_read or isinstance(value, ir.SetItem | ir.StaticSetItem):
            array = value.value if is_read else value.target
            index = value.index if isinstance(value.index, ir.Var) else value.index_var
            kind = self._type(index)
            if self._is_array(array) and isinstance(kind, types.Integer):
                self._guard("index", array, index)
            elif self._is_array(array) and _is_cell_index(kind):
                self._guard("row", array, index)
                self._guard("column", array, index)
            elif self._is_array(array) and getattr(kind, "dtype", None) == types.boolean:
                self._guard("mask", array, index)
            elif isinstance(self._type(array), types.NumpyFlatType):
                self._guard("flat", array, index)

    def _follow_python(self, statement: Any) -> None:
        value = getattr(statement, "value", None)
        kind = self.kinds.get(value.name) if isinstance(value, ir.Var) else None
        if isinstance(statement, ir.SetAttr) and kind in (np.int64, np.float64):
            struct = self._type(statement.target)
            is_field = isinstance(struct, StructType) and statement.attr in struct.fields
            if is_field and not self._is_array(value) and not struct.holds_numpy(statement.attr):
                raise NarrowFieldError(statement.attr, kind)
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem) and kind is int:
            item = self.kinds.get(statement.target.name, int)
            if issubclass(item, np.integer) and item is not np.int64:
                statement.value = self._convert(value, item)
        elif isinstance(value, ir.Expr) and value.op in ("binop", "inplace_binop"):
            if {value.lhs.name, value.rhs.name, statement.target.name} <= self.kinds.keys():
                is_plain = value.op == "binop"
                self._follow_operator(statement, value.fn if is_plain else value.immutable_fn)
        elif isinstance(value, ir.Expr) and value.op == "call" and value.args:
            function = getattr(self._type(value.func), "typing_key", None)
            first, result = value.args[0], self.kinds.get(statement.target.name)
            is_math = getattr(function, "__module__", None) == "math"
            if function is divmod and self.kinds.get(value.args[-1].name) in PYTHON_KINDS:
                self._guard("divide", *value.args)
            elif isinstance(self._type(first), types.Float) and result is int:
                if is_math or function in (int, round):
                    self._guard("round", first, first)
            elif is_math and result is float and first.name in self.kinds:
                statement.value = self._assign(value)
                self._guard("finite", first, statement.value)

    def _follow_operator(self, statement: Any, function: Any) -> None:
        operation, result = statement.value, self.kinds[statement.target.name]
        left, right = operation.lhs, operation.rhs
        common = common_kind(self.kinds[left.name], self.kinds[right.name])
        if function in _COMPARISONS and common is not np.float32:
            return
        if function is operator.truediv and issubclass(common, np.integer | np.bool_):
            return
        left, right = self._convert(left, common), self._convert(right, common)
        if operation.op == "inplace_binop" and self._is_array(left) and self._is_array(right):
            right = self._call(np.copy, right)  # as numpy does for `q[1:] += q[:-1]`
        if self._is_array(left) or self._is_array(right):
            operation.lhs, operation.rhs = left, right
            operation.static_lhs = operation.static_rhs = ir.UNDEFINED
            return
        if common in PYTHON_KINDS and function in _DIVISIONS:
            self._guard("divide", left, right)
        elif common is int and function.__name__ in _RULES:
            self._guard(function.__name__, left, right)
        statement.value = self._assign(ir.Expr.binop(function, left, right, self.loc))
        if common is float and function is operator.pow:
            self._guard("finite", left, statement.value)
        elif result not in PYTHON_KINDS:  # numba widens small integers
            statement.value = self._call(result, statement.value)

    def _convert(self, variable: Any, kind: type) -> Any:
        if self._is_array(variable) or (kind is int and self._type(variable) == types.int64):
            return variable
        converted = self._call(np.dtype(kind).type, variable)
        if self.kinds[variable.name] is int and np.dtype(kind).kind in "iu":
            self._guard("fit", variable, converted)
        return converted

    def _type(self, variable: Any) -> Any:
        kind = self.types.get(variable.name) if isinstance(variable, ir.Var) else None
        return kind and types.unliteral(kind)

    def _is_array(self, variable: Any) -> bool:
        return isinstance(self._type(variable), types.Array)

    def _guard(self, rule: str, left: Any, right: Any) -> None:
        place = f"{Path(self.loc.filename).name}, line {self.loc.line}"
        texts = [self._assign(ir.Const(text, self.loc)) for text in (rule, place)]
        self._call(_guard, *texts, left, right)

    def _call(self, function: Any, *arguments: Any) -> Any:
        callee = self._assign(ir.Global(function.__name__, function, self.loc))
        return self._assign(ir.Expr.call(callee, list(arguments), (), self.loc))

    def _assign(self, value: Any) -> Any:
        variable = self.scope.redefine("$guarded", self.loc)
        self.body.append(ir.Assign(value, variable, self.loc))
        return variable


def _is_cell_index(kind: Any) -> bool:
    items = kind.types if isinstance(kind, types.BaseTuple) else ()
    return len(items) > 1 and all(isinstance(each, types.Integer) for each in items)


class _Guarding(FunctionPass):
    _name = "cellular_dsa_guarding"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        return bool(_Rewriter(state))


register_pass(mutates_CFG=False, analysis_only=False)(_Guarding)


class NumbaRules(compiler.CompilerBase):
    """numba's arithmetic, with guards on memory."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        steps = [step for step, _ in passes.passes]
        passes.add_pass_after(_Guarding, steps[steps.index(typed_passes.NopythonTypeInference) - 1])
        passes.finalize()
        return [passes]


class PythonRules(NumbaRules):
    """Python's arithmetic too."""

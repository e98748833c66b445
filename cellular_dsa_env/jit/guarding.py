"""A compiler pass that checks a user's indices, and keeps arrays from outliving their memory."""

import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, compiler, errors, ir, ir_utils, typed_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.extending import intrinsic

from cellular_dsa_env.errors import AgentIndexError

_OUTSIDE = "an index is out of bounds"
# Each rule tests an array and an index. numba's own check misses the last two, and names no line.
_RULES: dict[str, tuple[Callable[[Any, Any], bool], str]] = {
    "index": (lambda array, at: not -len(array) <= at < len(array), _OUTSIDE),
    "row": (lambda array, at: not -len(array) <= at[0] < len(array), _OUTSIDE),
    "column": (lambda array, at: not -array.shape[1] <= at[1] < array.shape[1], _OUTSIDE),
    "flat": (lambda array, at: not 0 <= at < len(array), _OUTSIDE),
    "mask": (lambda array, mask: len(array) != len(mask), "a mask has the wrong length"),
}


def _emit_guard(typing_context: Any, rule: Any, place: Any, array: Any, index: Any) -> Any:
    test, text = _RULES[rule.literal_value]
    operands = array, types.unliteral(index)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        fails = context.compile_internal(builder, test, types.boolean(*operands), arguments[2:])
        with cgutils.if_unlikely(builder, fails):
            message = f"{text} ({place.literal_value})"
            context.call_conv.return_user_exc(builder, AgentIndexError, (message,))

    return types.none(rule, place, *operands), generate


_guard = intrinsic(prefer_literal=True)(_emit_guard)


class _Rewriter:
    def __init__(self, state: Any) -> None:
        self.function = state.func_ir
        self.types = typed_passes.type_inference_stage(
            state.typingctx, state.targetctx, state.func_ir, state.args, None, state.locals, False
        ).typemap
        self.function._definitions = ir_utils.build_definitions(self.function.blocks)
        for block in self.function.blocks.values():
            statements, self.scope = block.body, block.scope
            self.body = block.body = []
            for statement in statements:
                self.loc = statement.loc
                if not self._stores_an_array_back(statement):
                    self._keep_arrays_inside(statement)
                    self._guard_index(statement)
                    self.body.append(statement)
        self.function._definitions = ir_utils.build_definitions(self.function.blocks)

    def _stores_an_array_back(self, statement: Any) -> bool:
        """Whether it is the last step of `self.q *= 0.9`, which has changed the array already."""
        if not (isinstance(statement, ir.SetAttr) and self._is_array(statement.value)):
            return False
        change = self._definition(statement.value)
        if getattr(change, "op", None) != "inplace_binop" or change.fn is operator.imatmul:
            return False
        read = self._definition(change.lhs)
        is_field = getattr(read, "op", None) == "getattr" and read.attr == statement.attr
        return is_field and read.value.name == statement.target.name

    def _keep_arrays_inside(self, statement: Any) -> None:
        """Refuse or copy an array on its way to Python, where it could outlive its memory."""
        if isinstance(self._type(getattr(statement, "target", None)), types.ObjModeDispatcher):
            raise errors.TypingError("objmode is for plain Python agents", loc=self.loc)
        if isinstance(statement, ir.DynamicRaise):
            statement.exc_args = tuple(
                self._call(np.copy, each) if "array(" in str(self._type(each)) else each
                for each in statement.exc_args
            )

    def _guard_index(self, statement: Any) -> None:
        value = statement.value if isinstance(statement, ir.Assign) else statement
        is_read = isinstance(value, ir.Expr) and value.op in ("getitem", "static_getitem")
        if not (is_read or isinstance(value, ir.SetItem | ir.StaticSetItem)):
            return
        array = value.value if is_read else value.target
        index = value.index if isinstance(value.index, ir.Var) else value.index_var
        place = f"{Path(self.loc.filename).name}, line {self.loc.line}"
        for rule in _rules_for(self._type(array), self._type(index)):
            texts = [self._assign(ir.Const(text, self.loc)) for text in (rule, place)]
            self._call(_guard, *texts, array, index)

    def _definition(self, variable: Any) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self.function, variable)

    def _type(self, variable: Any) -> Any:
        kind = self.types.get(variable.name) if isinstance(variable, ir.Var) else None
        return kind and types.unliteral(kind)

    def _is_array(self, variable: Any) -> bool:
        return isinstance(self._type(variable), types.Array)

    def _call(self, function: Any, *arguments: Any) -> Any:
        callee = self._assign(ir.Global(function.__name__, function, self.loc))
        return self._assign(ir.Expr.call(callee, list(arguments), (), self.loc))

    def _assign(self, value: Any) -> Any:
        variable = self.scope.redefine("$guarded", self.loc)
        self.body.append(ir.Assign(value, variable, self.loc))
        return variable


def _rules_for(array: Any, index: Any) -> list[str]:
    """Return the rules that apply to an index of one numba type into another."""
    if not isinstance(array, types.Array):
        return ["flat"] if isinstance(array, types.NumpyFlatType) else []
    if isinstance(index, types.Integer):
        return ["index"]
    items = index.types if isinstance(index, types.BaseTuple) else ()
    if len(items) > 1 and all(isinstance(each, types.Integer) for each in items):
        return ["row", "column"]
    return ["mask"] if getattr(index, "dtype", None) == types.boolean else []


class _Guarding(FunctionPass):
    _name = "cellular_dsa_guarding"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        return bool(_Rewriter(state))


register_pass(mutates_CFG=False, analysis_only=False)(_Guarding)


class GuardingCompiler(compiler.CompilerBase):
    """numba's own pipeline, with the guards."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        steps = [step for step, _ in passes.passes]
        passes.add_pass_after(_Guarding, steps[steps.index(typed_passes.NopythonTypeInference) - 1])
        passes.finalize()
        return [passes]

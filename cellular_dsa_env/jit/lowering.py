"""The machine code behind structs, and a few primitives that numba lacks.

A struct is a row of 64-bit words: one for a scalar or an address, and the data pointer followed
by the shape for an array, and by the strides too unless it is in C order.
"""

import hashlib
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, errors, rewrites
from numba.core.ir import SetAttr
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.numpy_support import as_dtype

GENERATOR = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
# numba's name for each pointer of a bit generator, and numpy's
GENERATOR_POINTERS = {
    "state": "state",
    "fnptr_next_uint64": "next_uint64",
    "fnptr_next_uint32": "next_uint32",
    "fnptr_next_double": "next_double",
}
_WORD = ir.IntType(64)
_LINE_WORDS = 8  # in a cache line


class NarrowFieldError(TypeError):
    """Compiled code gives a field a kind of number that it cannot hold. It has both as `args`."""


class CellType(types.Type):
    """A field that points to its number."""

    def __init__(self, number: Any) -> None:
        self.number = number
        super().__init__(f"cell({number})")


class StructType(types.Type):
    """Known by its fields alone, so the disk cache never refers to a user's class."""

    def __init__(self, label: str, fields: tuple[tuple[str, Any], ...]) -> None:
        self.fields: dict[str, tuple[Any, int]] = {}  # name: (type, offset in words)
        offset = 0
        for name, kind in fields:
            self.fields[name] = (kind, offset)
            offset += len(GENERATOR_POINTERS) if kind == GENERATOR else 1
            if isinstance(kind, types.Array):
                offset += kind.ndim * (1 if kind.layout == "C" else 2)
        self.n_words = offset
        layout = repr([(name, str(kind)) for name, kind in fields])
        super().__init__(f"{label}_{hashlib.sha256(layout.encode()).hexdigest()[:12]}")


class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct_type: StructType) -> None:
        super().__init__(manager, struct_type, _WORD.as_pointer())


class _StructAttributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        kind = struct_type.fields.get(name, [None])[0]
        return kind.number if isinstance(kind, CellType) else kind


def _unbox(struct_type: StructType, struct: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(struct, "_address_")
    pointer = unboxer.builder.bitcast(unboxer.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    unboxer.pyapi.decref(address)
    return NativeValue(pointer)


def _slot(builder: Any, struct: Any, offset: int, llvm_type: Any = _WORD) -> Any:
    return builder.bitcast(builder.gep(struct, [_WORD(offset)]), llvm_type.as_pointer())


def _get_field(context: Any, builder: Any, struct_type: StructType, struct: Any, name: str) -> Any:
    kind, offset = struct_type.fields[name]
    if isinstance(kind, types.Array):
        return _get_array(context, builder, kind, struct, offset)
    if kind == GENERATOR:
        return _get_generator(context, builder, struct, offset)
    return context.unpack_value(builder, *_scalar_slot(context, builder, kind, struct, offset))


def _scalar_slot(context: Any, builder: Any, kind: Any, struct: Any, offset: int) -> Any:
    if isinstance(kind, CellType):
        pointer_type = context.get_data_type(kind.number).as_pointer()
        return kind.number, builder.load(_slot(builder, struct, offset, pointer_type))
    return kind, _slot(builder, struct, offset, context.get_data_type(kind))


def _get_array(context: Any, builder: Any, kind: Any, struct: Any, offset: int) -> Any:
    data = _slot(builder, struct, offset, context.get_data_type(kind.dtype).as_pointer())
    n_words = kind.ndim * (1 if kind.layout == "C" else 2)
    words = [load_fixed(builder, _slot(builder, struct, offset + 1 + i)) for i in range(n_words)]
    return array_at(context, builder, kind, load_fixed(builder, data), words)


def load_fixed(builder: Any, pointer: Any) -> Any:
    """Load what only Python changes, so that no store makes compiled code load it again."""
    value = builder.load(pointer)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def array_at(context: Any, builder: Any, kind: Any, data: Any, words: list[Any]) -> Any:
    """Make an array that owns nothing. `words` are its shape and, unless in C order, strides."""
    shape, strides = words[: kind.ndim], words[kind.ndim :]
    item_size = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    if shape and not strides:
        strides = [item_size]
        for length in reversed(shape[1:]):
            strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=item_size, meminfo=None
    )
    return array._getvalue()


def _get_generator(context: Any, builder: Any, struct: Any, offset: int) -> Any:
    bits = context.make_helper(builder, types.NumPyRandomBitGeneratorType("bit_generator"))
    for index, name in enumerate(GENERATOR_POINTERS, offset):
        setattr(bits, name, builder.load(_slot(builder, struct, index)))
    generator = context.make_helper(builder, GENERATOR)
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    struct, value = arguments
    kind, offset = signature.args[0].fields[name]
    if not isinstance(kind, types.Number | types.Boolean | CellType):
        raise errors.TypingError(f"compiled code must change {name} in place: {name}[:] = ...")
    kind, slot = _scalar_slot(context, builder, kind, struct, offset)
    context.pack_value(builder, kind, value, slot)


class _RefuseTruncation(rewrites.Rewrite):
    """Raises where numba would cut 0.5 to 0, to store it in a field that began as 0."""

    def match(self, function: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        for store in block.find_insts(SetAttr):
            target, value = typemap[store.target.name], types.unliteral(typemap[store.value.name])
            field: Any = target.fields[store.attr][0] if isinstance(target, StructType) else None
            value = value.dtype if isinstance(value, types.IntEnumMember) else value
            if isinstance(field, CellType):
                field = field.number
                if isinstance(field, types.Integer) and isinstance(value, types.Integer):
                    continue  # it wraps round, as numpy's integers do
            numbers = all(isinstance(each, types.Number | types.Boolean) for each in (field, value))
            if numbers and not np.can_cast(as_dtype(value), as_dtype(field)):
                kind = {types.int64: int, types.float64: float}.get(value, as_dtype(value).type)
                raise NarrowFieldError(store.attr, kind)
        return False


rewrites.register_rewrite("after-inference")(_RefuseTruncation)
register_model(StructType)(_StructModel)
infer_getattr(_StructAttributes)
unbox(StructType)(_unbox)
lower_getattr_generic(StructType)(_get_field)
lower_setattr_generic(StructType)(_set_field)


def _invoke(typing_context: Any, address_type: Any, argument_types: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        pointer_type = convention.get_function_type(types.int64, argument_types).as_pointer()
        function = builder.inttoptr(arguments[0], pointer_type)
        values = cgutils.unpack_tuple(builder, arguments[1])
        status, result = convention.call_function(
            builder, function, types.int64, tuple(argument_types), values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(address_type, argument_types), generate


def _prefetch(typing_context: Any, array_type: Any, index_type: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(array_type)(context, builder, arguments[0])
        _emit_prefetch(builder, builder.gep(array.data, [arguments[1]]))

    return types.none(array_type, types.intp), generate


def _prefetch_struct(typing_context: Any, struct_type: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for offset in range(0, struct_type.n_words + _LINE_WORDS - 1, _LINE_WORDS):
            _emit_prefetch(builder, _slot(builder, arguments[0], offset))

    return types.none(struct_type), generate


def _emit_prefetch(builder: Any, pointer: Any) -> None:
    item, flag = builder.bitcast(pointer, cgutils.voidptr_t), cgutils.int32_t
    function_type = ir.FunctionType(ir.VoidType(), [item.type, flag, flag, flag])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    builder.call(function, [item, flag(0), flag(3), flag(1)])  # a read of data, to be kept


def _select(typing_context: Any, condition_type: Any, value_type: Any, _: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.select(*arguments)
        value.set_metadata("unpredictable", builder.module.add_metadata([]))
        return value

    return value_type(condition_type, value_type, value_type), generate


select = cast(Callable[[Any, Any, Any], Any], intrinsic(_select))
"""`select(condition, a, b)` is `a if condition else b`, but is never compiled to a branch."""

invoke = cast(Callable[[Any, tuple[Any, ...]], int], intrinsic(_invoke))
"""`invoke(address, arguments)` calls a compiled function. Its exceptions propagate."""

prefetch = cast(Callable[[Any, int], None], intrinsic(_prefetch))
"""`prefetch(array, flat_index)` starts to load an item into the processor's cache."""

prefetch_struct = cast(Callable[[Any], None], intrinsic(_prefetch_struct))
"""`prefetch_struct(struct)` does the same for a struct's own fields."""

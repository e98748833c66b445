"""The machine code behind structs, and a few primitives that numba lacks.

A struct is a row of 64-bit words: one for a scalar or an address, and the data pointer followed
by the shape for an array. This is the only file that speaks LLVM.
"""

import hashlib
from collections.abc import Callable
from typing import Any, cast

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


class StructType(types.Type):
    """Known by its fields alone, so the disk cache never refers to a user's class."""

    def __init__(self, label: str, fields: tuple[tuple[str, Any], ...], frozen: bool = False):
        self.frozen = frozen
        self.fields: dict[str, tuple[Any, int]] = {}  # name: (type, offset in words)
        offset = 0
        for name, kind in fields:
            self.fields[name] = (kind, offset)
            offset += len(GENERATOR_POINTERS) if kind == GENERATOR else 1 + getattr(kind, "ndim", 0)
        self.n_words = offset
        super().__init__(f"{label}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:12]}")


class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct_type: StructType) -> None:
        super().__init__(manager, struct_type, _WORD.as_pointer())


class _StructAttributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        return struct_type.fields[name][0] if name in struct_type.fields else None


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
    return context.unpack_value(
        builder, kind, _slot(builder, struct, offset, context.get_data_type(kind))
    )


def _get_array(context: Any, builder: Any, kind: Any, struct: Any, offset: int) -> Any:
    item_type = context.get_data_type(kind.dtype)
    shape = [builder.load(_slot(builder, struct, offset + 1 + axis)) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(item_type))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.load(_slot(builder, struct, offset, item_type.as_pointer()))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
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
    if signature.args[0].frozen:
        raise errors.TypingError(f"{name} is read-only")
    if not isinstance(kind, types.Number | types.Boolean):
        raise errors.TypingError(f"compiled code must change {name} in place: {name}[:] = ...")
    context.pack_value(
        builder, kind, value, _slot(builder, struct, offset, context.get_data_type(kind))
    )


class _RefuseTruncation(rewrites.Rewrite):
    """numba would store 0.5 in a field that began as 0 by cutting it to 0, without a word."""

    def match(self, function: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        for store in block.find_insts(SetAttr):
            target, value = typemap[store.target.name], typemap[store.value.name]
            stores_float = isinstance(target, StructType) and isinstance(value, types.Float)
            if stores_float and target.fields[store.attr][0] != types.float64:
                raise errors.TypingError(
                    f"{store.attr} began as a whole number but is given a float: "
                    "start it as a float, such as 0.0",
                    loc=store.loc,
                )
        return False


rewrites.register_rewrite("after-inference")(_RefuseTruncation)
register_model(StructType)(_StructModel)
infer_getattr(_StructAttributes)
unbox(StructType)(_unbox)
lower_getattr_generic(StructType)(_get_field)
lower_setattr_generic(StructType)(_set_field)


def _aim(typing_context: Any, struct_type: Any, name: Any, array_type: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(array_type)(context, builder, arguments[2])
        _, offset = struct_type.fields[name.literal_value]
        builder.store(array.data, _slot(builder, arguments[0], offset, array.data.type))
        builder.store(array.nitems, _slot(builder, arguments[0], offset + 1))

    return types.none(struct_type, name, array_type), generate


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

aim = cast(Callable[[Any, str, Any], None], intrinsic(prefer_literal=True)(_aim))
"""`aim(struct, "field", row)` points a 1-D array field at `row`, which someone else keeps alive."""

invoke = cast(Callable[[Any, tuple[Any, ...]], int], intrinsic(_invoke))
"""`invoke(address, arguments)` calls a compiled function. Its exceptions propagate."""

prefetch = cast(Callable[[Any, int], None], intrinsic(_prefetch))
"""`prefetch(array, flat_index)` starts to load an item into the processor's cache."""

prefetch_struct = cast(Callable[[Any], None], intrinsic(_prefetch_struct))
"""`prefetch_struct(struct)` does the same for a struct's own fields."""

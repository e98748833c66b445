"""Structs: named fields that Python and compiled code share.

Compiled code receives a struct as one pointer, however many fields it has, and counts no
references to its arrays. The Python object keeps them alive. `lowering` is the compiled half.
"""

import ctypes
import functools
from typing import Any, ClassVar, dataclass_transform

import numpy as np
from numba import from_dtype, types

from cellular_dsa_env.jit.lowering import GENERATOR, GENERATOR_POINTERS, StructType

_SCALAR_TYPES = {bool: types.boolean, int: types.int64, float: types.float64}


@dataclass_transform(kw_only_default=True, eq_default=False)
class Struct:
    """Holds scalars, C-contiguous arrays, a generator, structs, tuples of structs, and
    objects with an `address`, which compiled code sees as that number.

    Subclasses declare fields as a dataclass does. A field's compiled type is that of its first
    value. Either side may assign a scalar; only Python may replace anything else.
    """

    _defaults: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        declared = vars(cls)
        cls._defaults = {name: declared[name] for name in cls.__annotations__ if name in declared}
        for name in cls._defaults:
            delattr(cls, name)  # or it would hide the live value

    def __init__(self, **fields: Any) -> None:
        # A fixed order gives one compiled type, however the fields were passed.
        fields = dict(sorted((self._defaults | fields).items()))
        encoded = {name: _encode(value) for name, value in fields.items()}
        numba_type = _struct_type(
            type(self).__name__, tuple((name, kind) for name, (kind, _, _) in encoded.items())
        )
        words = np.array([word for _, words, _ in encoded.values() for word in words] or [0])
        own = vars(self)
        own.update({name: value for name, value in fields.items() if not _is_scalar(value)})
        own["_numba_type_"] = numba_type
        own["_address_"] = words.ctypes.data
        own["_words_"] = words.data
        own["_floats_"] = words.view(np.float64).data
        own["_owners_"] = {name: owner for name, (_, _, owner) in encoded.items()}

    def __getattr__(self, name: str) -> Any:
        """Read a scalar; the other fields are ordinary attributes."""
        if name.startswith("__") or name not in self._numba_type_.fields:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        kind, offset = self._numba_type_.fields[name]
        if kind is types.float64:
            return self._floats_[offset]
        return bool(self._words_[offset]) if kind is types.boolean else self._words_[offset]

    def __setattr__(self, name: str, value: Any) -> None:
        kind, offset = self._numba_type_.fields[name]
        if kind is types.float64:
            self._floats_[offset] = value
        elif kind is types.int64 or kind is types.boolean:
            self._words_[offset] = value
        else:
            new_kind, words, self._owners_[name] = _encode(value)
            if new_kind != kind:
                raise TypeError(f"field {name!r} holds {kind}, not {new_kind}")
            for index, word in enumerate(words, offset):
                self._words_[index] = word
            vars(self)[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), fields_of(self))


class Opaque:
    """A struct whose fields the holder need not know, so one engine serves every agent."""

    def __init__(self, struct: Struct) -> None:
        self.struct = struct

    @property
    def address(self) -> int:
        return int(self.struct._address_)


def fields_of(struct: Struct) -> dict[str, Any]:
    """The current value of every field."""
    return {name: getattr(struct, name) for name in struct._numba_type_.fields}


def _rebuild(cls: type[Struct], fields: dict[str, Any]) -> Struct:
    return cls(**fields)


def _is_scalar(value: Any) -> bool:
    return type(value) in _SCALAR_TYPES


def _encode(value: Any) -> tuple[Any, list[int], object]:
    """A value's numba type, its 64-bit words, and the object that those words point into."""
    if _is_scalar(value):
        word = np.float64(value).view(np.int64) if isinstance(value, float) else value
        return _SCALAR_TYPES[type(value)], [int(word)], None
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise TypeError("arrays shared with compiled code must be C-contiguous")
        kind = _array_type(value.dtype, value.ndim, value.flags.writeable)
        return kind, [value.ctypes.data, *value.shape], value
    if isinstance(value, Struct):
        return value._numba_type_, [value._address_], value
    if isinstance(value, tuple):
        addresses = np.array([struct._address_ for struct in value])
        kind = types.Array(value[0]._numba_type_, 1, "C", readonly=True)
        return kind, [addresses.ctypes.data, len(value)], addresses
    if isinstance(value, np.random.Generator):
        interface = value.bit_generator.ctypes
        pointers = [getattr(interface, name) for name in GENERATOR_POINTERS.values()]
        return (
            GENERATOR,
            [ctypes.cast(each, ctypes.c_void_p).value or 0 for each in pointers],
            value,
        )
    return types.uintp, [value.address], value


@functools.cache
def _array_type(dtype: np.dtype[Any], ndim: int, writeable: bool) -> Any:
    return types.Array(from_dtype(dtype), ndim, "C", readonly=not writeable)


_struct_type = functools.cache(StructType)

"""Structs: named fields that Python and compiled code share.

Compiled code receives a struct as one pointer, however many fields it has, and counts no
references to its arrays. The Python object keeps them alive. `lowering` is the compiled half.
"""

import array
import ctypes
import functools
import operator
import typing
from collections.abc import Callable
from typing import Any, ClassVar, dataclass_transform

import numpy as np
from numba import from_dtype, types

from cellular_dsa_env.jit.lowering import GENERATOR, GENERATOR_POINTERS, CellType, StructType

_SCALAR_TYPES = {bool: types.boolean, int: types.int64, float: types.float64}
_CONVERSIONS: dict[Any, Callable[[Any], Any]] = {bool: bool, int: operator.index, float: float}
_struct_types: dict[tuple[Any, ...], StructType] = {}


@dataclass_transform(kw_only_default=True, eq_default=False)
class Struct:
    """Holds scalars, arrays, cells, a generator, structs, tuples of structs, and objects with an
    `address`, which compiled code sees as that number.

    Subclasses declare fields as a dataclass does; one that declares none takes any. Either side
    may assign a scalar; only Python may replace anything else, and only by its like.
    """

    _defaults: ClassVar[dict[str, Any]] = {}
    _declared: ClassVar[dict[str, Any]] = {}  # each field's scalar type or dtype, or else None

    def __init_subclass__(cls) -> None:
        hints, own = cls.__annotations__, vars(cls)
        cls._declared = cls._declared | {name: _demand(hint) for name, hint in hints.items()}
        cls._defaults = cls._defaults | {name: own[name] for name in hints if name in own}
        for name in hints.keys() & own.keys():
            delattr(cls, name)  # or it would hide the live value

    def __init__(self, /, **fields: Any) -> None:
        fields, declared, label = self._defaults | fields, self._declared, type(self).__name__
        if declared and (odd := fields.keys() ^ declared.keys()):
            raise TypeError(f"{label} lacks or does not declare {', '.join(sorted(odd))}")
        own, words = vars(self), array.array("q")
        names, kinds, owners = [*declared] or sorted(fields), [], {}  # one type, however passed
        for name in names:
            value, demand = fields[name], declared.get(name)
            try:
                if demand is not None and type(value) is not demand:
                    value = _meet(demand, value)
                kind = _SCALAR_TYPES.get(type(value))
                if kind is types.float64:
                    words.frombytes(array.array("d", [value]).tobytes())
                elif kind is not None:
                    words.append(value)
                else:
                    kind, encoded, owners[name] = _encode(value)
                    words.extend(encoded)
                    own[name] = value
            except (TypeError, OverflowError, AttributeError) as error:
                raise TypeError(f"{label}.{name} cannot hold {value!r:.60}: {error}") from None
            kinds.append(kind)
        key = label, *names, *map(id, kinds)  # numba's types are slow to hash
        if key not in _struct_types:
            _struct_types[key] = StructType(label, tuple(zip(names, kinds, strict=True)))
        own["_numba_type_"] = _struct_types[key]
        own["_owners_"] = owners
        _point_at(self, memoryview(words), words.buffer_info()[0])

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
        elif kind is types.int64:
            self._words_[offset] = value
        elif kind is types.boolean:
            self._words_[offset] = bool(value)
        else:
            new_kind, words, owner = _encode(value)
            if new_kind != kind:
                raise TypeError(f"field {name!r} holds {kind}, not {new_kind}")
            self._owners_[name] = owner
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


class Cell:
    """A number outside the struct: one of numpy's types, or one that several structs hold."""

    def __init__(self, number: Any) -> None:
        self.array, self.is_numpy = np.array(number), isinstance(number, np.generic)

    @property
    def number(self) -> Any:
        return self.array[()] if self.is_numpy else self.array.item()


def relocate(struct: Struct, copy: Callable[[Any], Any]) -> None:
    """Keep a struct's own fields in a copy of their array. No other struct may hold it yet."""
    words = copy(np.asarray(struct._words_))
    _point_at(struct, memoryview(words), words.ctypes.data)


def _point_at(struct: Struct, words: memoryview, address: int) -> None:
    floats = words.cast("B").cast("d") if words else None
    vars(struct).update(_address_=address, _words_=words, _floats_=floats)


def fields_of(struct: Struct) -> dict[str, Any]:
    """Return the current value of every field."""
    return {name: getattr(struct, name) for name in struct._numba_type_.fields}


def arrays_in(struct: Struct) -> list[Any]:
    """Return the arrays in a struct and in the structs within it."""
    values = fields_of(struct).values()
    inner = [array for each in values if isinstance(each, Struct) for array in arrays_in(each)]
    return [each for each in values if isinstance(each, np.ndarray)] + inner


def _rebuild(cls: type[Struct], fields: dict[str, Any]) -> Struct:
    return cls(**fields)


def _demand(hint: Any) -> Any:
    if hint in _CONVERSIONS:
        return hint
    arguments = typing.get_args(hint)  # of an NDArray: its shape, and its dtype
    item = (typing.get_args(arguments[-1]) or arguments)[0] if arguments else None
    return np.dtype(item) if isinstance(item, type) and issubclass(item, np.generic) else None


def _meet(demand: Any, value: Any) -> Any:
    if not isinstance(demand, np.dtype):
        return _CONVERSIONS[demand](value)
    if value.dtype != demand:
        raise TypeError(f"it is declared as an array of {demand}")
    return value


def _encode(value: Any) -> tuple[Any, list[int], object]:
    """Return a value's numba type, its 64-bit words, and the object that those words point into."""
    if isinstance(value, np.ndarray):
        flags, words = value.flags, [value.ctypes.data, *value.shape]
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        kind = _array_type(value.dtype, value.ndim, layout, flags.writeable, flags.aligned)
        return kind, words if layout == "C" else [*words, *value.strides], value
    if isinstance(value, Cell):
        kind = CellType(from_dtype(value.array.dtype))
        return kind, [value.array.ctypes.data], value
    if isinstance(value, Struct):
        return value._numba_type_, [value._address_], value
    if isinstance(value, tuple):
        if any(struct._numba_type_ is not value[0]._numba_type_ for struct in value):
            raise TypeError("the structs in a tuple must be of one type")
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
def _array_type(dtype: Any, ndim: int, layout: str, writeable: bool, aligned: bool) -> Any:
    return types.Array(from_dtype(dtype), ndim, layout, readonly=not writeable, aligned=aligned)

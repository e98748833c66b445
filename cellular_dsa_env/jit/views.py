"""Row views: named parts of a row of float32, for compiled code.

A view is two pointers, and owns neither: one to the row, and one to its `offsets`, an array of
int64 that holds some named numbers and then where each part starts.
"""

import hashlib
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils, errors
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from cellular_dsa_env.jit.lowering import array_at, load_fixed

_SCALAR_TYPES = {bool: types.boolean, int: types.int64, float: types.float64}


class Part(NamedTuple):
    """An array whose axes have the lengths of these numbers or, without any, one `kind`."""

    name: str
    axes: tuple[str, ...]
    kind: type


class ViewType(types.Type):
    """Types of the same numbers and parts are laid out alike, whatever they hide."""

    def __init__(
        self,
        label: str,
        numbers: Sequence[str],
        parts: Sequence[Part],
        hidden: Collection[str] = (),
        readonly: bool = False,
    ) -> None:
        self.parts, self.readonly = {part.name: part for part in parts}, readonly
        self.places = {name: place for place, name in enumerate([*numbers, *self.parts])}
        kinds = dict.fromkeys(numbers, types.int64)
        for name, axes, kind in parts:
            array = types.Array(types.float32, len(axes), "C", readonly=readonly)
            kinds[name] = array if axes else _SCALAR_TYPES[kind]
        self.kinds = {name: kind for name, kind in kinds.items() if name not in hidden}
        digest = hashlib.sha256(repr((numbers, parts, self.kinds, readonly)).encode())
        super().__init__(f"{label}_{digest.hexdigest()[:12]}")


def view_maker(view_type: ViewType) -> Callable[[Any, Any], Any]:
    """A function `(offsets, row)` for compiled code, which gives a view of this type."""

    def make(typing_context: Any, offsets: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            view = context.make_helper(builder, view_type)
            view.offsets = context.make_array(offsets)(context, builder, arguments[0]).data
            view.row = context.make_array(row)(context, builder, arguments[1]).data
            return view._getvalue()

        return view_type(offsets, row), generate

    maker: Callable[[Any, Any], Any] = intrinsic(make)
    return maker


class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, view_type: ViewType) -> None:
        members = [("offsets", types.CPointer(types.int64)), ("row", types.CPointer(types.float32))]
        super().__init__(manager, view_type, members)


class _ViewAttributes(AttributeTemplate):
    key = ViewType

    def generic_resolve(self, view_type: ViewType, name: str) -> Any:
        return view_type.kinds.get(name)


def _number(builder: Any, view_type: ViewType, view: Any, name: str) -> Any:
    offsets = builder.extract_value(view, 0)
    return load_fixed(builder, builder.gep(offsets, [cgutils.intp_t(view_type.places[name])]))


def _start(builder: Any, view_type: ViewType, view: Any, name: str) -> Any:
    return builder.gep(builder.extract_value(view, 1), [_number(builder, view_type, view, name)])


def _get(context: Any, builder: Any, view_type: ViewType, view: Any, name: str) -> Any:
    if name not in view_type.parts:
        return _number(builder, view_type, view, name)
    kind, start = view_type.kinds[name], _start(builder, view_type, view, name)
    if shape := [_number(builder, view_type, view, axis) for axis in view_type.parts[name].axes]:
        return array_at(context, builder, kind, start, shape)
    return context.cast(builder, builder.load(start), types.float32, kind)


def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    view_type, value_type = signature.args
    if view_type.readonly:
        raise errors.TypingError(f"{name} is read-only")
    value = context.cast(builder, arguments[1], value_type, types.float32)
    builder.store(value, _start(builder, view_type, arguments[0], name))


register_model(ViewType)(_ViewModel)
infer_getattr(_ViewAttributes)
lower_getattr_generic(ViewType)(_get)
lower_setattr_generic(ViewType)(_set)

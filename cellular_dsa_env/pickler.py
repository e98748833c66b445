"""cloudpickle's pickler, made to take any annotation and to keep the names of source files."""

from annotationlib import Format, get_annotations
from collections import ChainMap
from types import CodeType
from typing import Any, ClassVar

import cloudpickle


def _reduce_code(code: CodeType) -> tuple[Any, ...]:
    """Put back the file's name, which cloudpickle drops since 3.1.3 and errors point to."""
    make, parts = cloudpickle.Pickler.dispatch_table[CodeType](code)
    return make, tuple(code.co_filename if each == "<dynamic-code>" else each for each in parts)


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles by value what cannot be imported."""

    dispatch_table: ClassVar = ChainMap(
        {CodeType: _reduce_code}, cloudpickle.Pickler.dispatch_table
    )

    def reducer_override(self, value: Any) -> Any:
        try:
            return super().reducer_override(value)
        except NameError:  # an annotation names a type that only a type checker imports
            value.__annotations__ = get_annotations(value, format=Format.STRING)
            return super().reducer_override(value)

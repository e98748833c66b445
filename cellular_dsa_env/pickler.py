"""cloudpickle's pickler, for functions whose types only a type checker imports."""

from annotationlib import Format, get_annotations
from typing import Any

import cloudpickle


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Stores as text the annotations that cloudpickle fails to evaluate."""

    def reducer_override(self, value: Any) -> Any:
        try:
            return super().reducer_override(value)
        except NameError:
            value.__annotations__ = get_annotations(value, format=Format.STRING)
            return super().reducer_override(value)

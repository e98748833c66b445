"""Keys and values as users type them, where a repeated key must not silently win."""

from collections.abc import Iterable
from typing import Any


def once_each(
    pairs: Iterable[tuple[str, Any]], error: type[Exception] = ValueError
) -> dict[str, Any]:
    """The pairs as a dictionary, or `error` if a key comes twice."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise error(f"{key} is given twice")
        values[key] = value
    return values

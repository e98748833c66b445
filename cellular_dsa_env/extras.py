"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, then: str = "") -> Iterator[None]:
    """Around imports: if a package is missing, say how to install the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        command = f'pip install "cellular-dsa-env[{extra}]"{then}'
        raise ModuleNotFoundError(
            f"this needs {error.name}; install it with: {command}", name=error.name
        ) from None

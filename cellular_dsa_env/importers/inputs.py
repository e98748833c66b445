"""The files that a command has read, which none of its outputs may replace."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_INPUTS: ContextVar[set[Path]] = ContextVar("inputs")


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within this context, `check_output` refuses every file that a scenario was read from."""
    token = _INPUTS.set(set())
    try:
        yield
    finally:
        _INPUTS.reset(token)


def record_input(path: Path) -> None:
    _INPUTS.get(set()).add(path.absolute())


def check_output(path: Path) -> None:
    """Raise `ValueError` if writing here would replace an input, under any of its names."""
    if path.exists() and any(each.exists() and path.samefile(each) for each in _INPUTS.get(())):
        raise ValueError(f"{path} is an input of this command; write the output to another file")

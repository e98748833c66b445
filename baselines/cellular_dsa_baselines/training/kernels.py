"""How this package's inner loops are compiled. They check no bounds, and so vectorise."""

from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats32 = NDArray[np.float32]
ZERO, ONE = np.float32(0), np.float32(1)
_OPTIONS: dict[str, Any] = {
    "boundscheck": False,
    "fastmath": {"contract", "nsz"},
    "error_model": "numpy",
}


def kernel[Function](function: Function) -> Function:
    """Compile a function into its callers, which must be compiled too."""
    options = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, numba.njit(function, **options))


def batch_kernel[Function](function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, numba.njit(function, **_OPTIONS))


@kernel
def copy_scaled(source: Floats32, target: Floats32, factor: np.float32) -> None:
    """Write `source`, times a factor, at the start of `target`."""
    for index in range(len(source)):
        target[index] = factor * source[index]

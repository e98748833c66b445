"""Machine code on disk, for later processes."""

import contextlib
import functools
import logging
import pickle
import sys
import uuid
import zlib
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize

from cellular_dsa_env.digests import code_digest, digest

# This package shapes all machine code. It is read now, since it may be edited before a first run.
_COMPILER = digest([path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))])


class DiskCache(caching.NullCache):
    """One file for each signature, named after all that numba freezes into the function.

    numba's own cache misses callees and globals, and processes that share its index can mix it up.

    Args:
        notice: What to log when the function must be compiled.
    """

    def __init__(self, function: Any, notice: str = "") -> None:
        self._function, self._notice = function, notice

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            packed = zlib.decompress(self._path(signature, context).read_bytes())  # has a checksum
            return compiler.CompileResult._rebuild(context, *pickle.loads(packed))
        except Exception:  # missing, damaged, or naming a module that is gone: compile again
            if self._notice:
                logging.getLogger("cellular_dsa_env").warning(self._notice)
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses within this process
            return
        path = self._path(signature, result.target_context)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # a full disk costs the next process a compilation
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(zlib.compress(serialize.dumps(result._reduce()), 1))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, context: Any) -> Path:
        root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("cellular-dsa-env")
        key = code_digest((_COMPILER, self._function, str(signature), numba.config.BOUNDSCHECK))
        return Path(root, _platform(context.codegen()), f"{self._function.__name__}-{key}.nbc")


@functools.cache
def _platform(codegen: Any) -> str:
    """Name the processor and the versions, in which machines that share a home may differ."""
    target = codegen.magic_tuple()  # the system, the processor and its features
    versions = f"numba-{numba.__version__}-numpy-{np.__version__}-{sys.implementation.cache_tag}"
    return f"{versions}-{target[1]}-{digest(target)[:8]}"

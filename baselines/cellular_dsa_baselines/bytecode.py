"""Which pickles this Python can load. The bytecode of another would crash the process."""

import sysconfig


def is_this_python(version: str) -> bool:
    """Whether a version, such as "3.14.2", has the bytecode of the running Python."""
    return version.startswith(f"{sysconfig.get_python_version()}.")


def holds_foreign_code(pickled: bytes, version: str) -> bool:
    """Whether a pickle that this version of Python wrote holds bytecode that we cannot run."""
    return not is_this_python(version) and b"CodeType" in pickled  # as cloudpickle names it

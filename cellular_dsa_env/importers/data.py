"""What a scenario holds of the files, arrays and code that it names."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

from pydantic_core import CoreSchema, core_schema

MAX_INLINE_VALUES = 30_000  # a longer file is written to TOML as its path


class Data(ABC):
    """A setting that is read once and then travels with the scenario. Equal if its contents are."""

    digest: str
    notes: tuple[str, ...] = ()  # the lines of the report on how it was read

    @abstractmethod
    def __init__(self, given: Any) -> None: ...

    @abstractmethod
    def as_setting(self) -> Any:
        """Return a TOML value that loads back equal."""

    @classmethod
    def locate(cls, text: str, folder: Path) -> str:
        """Return what a text in a scenario file in this folder refers to."""
        return str((folder / Path(text.replace("\\", "/")).expanduser()).resolve())

    @classmethod
    def load(cls, source: Any) -> Self:
        return source if isinstance(source, cls) else cls(source)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        serializer = core_schema.plain_serializer_function_ser_schema(cls.as_setting)
        return core_schema.no_info_plain_validator_function(cls.load, serialization=serializer)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Data) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.digest[:12]}>"


def digest_of(*parts: Any) -> str:
    """Return a hash of texts and contiguous arrays."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()

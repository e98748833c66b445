"""The table of options with which a scenario may name a file, in place of its bare path."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from cellular_dsa_env.errors import ScenarioError, suggestion
from cellular_dsa_env.importers.data import Data
from cellular_dsa_env.limits import MAX_COORDINATE_M


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Source(Options):
    """A file, and which of its rows and columns are meant."""

    file: Path
    sheet: str | None = None
    encoding: str | None = None
    headings: dict[str, str] = Field(default_factory=dict)
    where: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def parse(cls, given: Any, roles: Sequence[str]) -> Self:
        """From a path or a table of options. `roles` are the keys that `headings` may have."""
        options = {"file": given} if isinstance(given, str) else dict(given)
        for key in options.keys() - cls.model_fields.keys():
            hint = suggestion(str(key), cls.model_fields)
            raise ScenarioError(
                f"unknown key {key!r}{hint or '; the keys are ' + ', '.join(cls.model_fields)}"
            )
        try:
            source = cls.model_validate(options)
        except ValidationError as error:
            first = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
            key = ".".join(map(str, first["loc"]))
            raise ScenarioError(f"{key}: {first['msg'].removeprefix('Value error, ')}") from None
        for role in source.headings.keys() - set(roles):
            raise ScenarioError(f"headings has the key {role!r}; its keys are {', '.join(roles)}")
        return source


class Near(Options):
    """A disc, around a point in degrees or in the file's own metres."""

    radius_m: float = Field(gt=0, le=MAX_COORDINATE_M)
    latitude: float | None = Field(default=None, ge=-90, le=90)
    longitude: float | None = Field(default=None, ge=-180, le=180)
    x_m: float | None = None
    y_m: float | None = None

    @model_validator(mode="after")
    def _check_centre(self) -> Self:
        given = {key for key, value in self if value is not None} - {"radius_m"}
        if given not in ({"latitude", "longitude"}, {"x_m", "y_m"}):
            raise ValueError("give radius_m with latitude and longitude, or with x_m and y_m")
        return self

    @property
    def in_degrees(self) -> bool:
        return self.latitude is not None


class PlaceSource(Source):
    near: Near | None = None
    crs: str | int | None = None


class SiteSource(PlaceSource):
    merge_m: float = Field(default=0, ge=0, le=1e4)


class SeriesSource(Source):
    time_format: str | None = None


def located(given: Any, folder: Path) -> Any:
    """A table of options with its file's path taken from this folder. Anything else as it is."""
    if isinstance(given, Mapping) and isinstance(given.get("file"), str | Path):
        return {**given, "file": Data.locate(str(given["file"]), folder)}
    return given


def names_a_file(given: Any) -> bool:
    """Whether a setting is a path or a table of options, and not the data itself."""
    return isinstance(given, str | Mapping)

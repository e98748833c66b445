"""What a data setting may be: a path, the data itself, or a table with either and some options."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.limits import MAX_COORDINATE_M


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Source(Options):
    """A file and which of its rows and columns are meant, or else the `data` in line."""

    file: Path | None = None
    data: Any = None
    sheet: str | None = None
    encoding: str | None = None
    headings: dict[str, StrictInt | str] = Field(default_factory=dict)
    where: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def parse(cls, given: Any, roles: Sequence[str]) -> Self:
        """Return the options that a setting stands for. `roles` are the keys of `headings`."""
        if not isinstance(given, Mapping):
            given = {"file" if isinstance(given, str) else "data": given}
        source = cls.model_validate(given)
        if given.keys() - {"strict"} != {"data"} and ("data" in given or source.file is None):
            raise ScenarioError("give a `file` with its options, or `data` with none but `strict`")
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
    power_per: Literal["cell", "channel"] | None = None
    strict: bool = True


class SeriesSource(Source):
    time_format: str | None = None
    time_zone: str | None = None
    strict: bool = True


class MatrixSource(Source):
    strict: bool = True


def is_options(given: Any) -> bool:
    """Return whether a setting is a table of options. A mapping may also be a matrix's columns."""
    return isinstance(given, Mapping) and (
        isinstance(given.get("file"), str | Path) or isinstance(given.get("strict"), bool)
    )

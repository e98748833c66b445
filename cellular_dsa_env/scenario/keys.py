"""Settings as one flat mapping from dotted keys, and the ways in which a key may be written."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

import numpy as np
from pydantic import BaseModel, ValidationError

from cellular_dsa_env.errors import ScenarioError, suggestion
from cellular_dsa_env.importers.data import Data
from cellular_dsa_env.importers.source import (
    MatrixSource,
    PlaceSource,
    SeriesSource,
    SiteSource,
    Source,
)
from cellular_dsa_env.settings import (
    Hotspot,
    Incumbent,
    Outage,
    Ring,
    ScenarioSettings,
    ScheduledPhase,
    Section,
)

Flat = dict[str, Any]

SECTIONS = {
    name: field.annotation
    for name, field in ScenarioSettings.model_fields.items()
    if isinstance(field.annotation, type) and issubclass(field.annotation, Section)
}
FIELDS = {
    name: field for name, field in ScenarioSettings.model_fields.items() if name not in SECTIONS
} | {
    f"{name}.{leaf}": field
    for name, section in SECTIONS.items()
    for leaf, field in section.model_fields.items()
}
DEFAULTS = {key: field.default for key, field in FIELDS.items()}
LEAVES = {key.rpartition(".")[2]: key for key in FIELDS}
SETTING_KEYS = {key: key for key in (*FIELDS, *SECTIONS)} | LEAVES
"""Each way to write a setting or a section, with its full key."""
DATA_TYPES = {
    key: kind
    for key, field in FIELDS.items()
    for kind in get_args(field.annotation)
    if isinstance(kind, type) and issubclass(kind, Data)
}
FILE_OPTIONS = dict.fromkeys(SeriesSource.model_fields, "load_series") | dict.fromkeys(
    SiteSource.model_fields, "sites"
)
SOURCES: dict[str, type[BaseModel]] = {  # the settings that take a file's options
    "sites": SiteSource,
    "users": PlaceSource,
    "trace": Source,
    "load_series": SeriesSource,
    "loss_matrix_db": MatrixSource,
}
LIST_ITEMS: dict[str, type[BaseModel]] = {
    "hotspots": Hotspot,
    "phases": ScheduledPhase,
    "outages": Outage,
    "rings": Ring,
    "incumbents": Incumbent,
}


def parse_setting(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is read as TOML, or else stands as the text that it is."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise ScenarioError(f"a setting is written KEY=VALUE, not {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def once_each(
    pairs: Iterable[tuple[str, Any]], error: Callable[[str], Exception] = ScenarioError
) -> dict[str, Any]:
    """The pairs as a dictionary. A repeated key is an error, so that no value silently wins."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise error(f"{key} is given twice")
        values[key] = value
    return values


def under_full_keys(changes: Mapping[str, Any]) -> Flat:
    """Return each change under its dotted key, with its value as it was written."""
    pairs = _with_file_options_folded(_flatten(changes))
    return once_each((_full_key(written), value) for written, value in pairs)


def read_changes(changes: Mapping[str, Any], folder: Path) -> Flat:
    """Each change under its dotted key, checked on its own, with the files that it names read."""
    flat: Flat = {}
    for key, value in under_full_keys(changes).items():
        if key in DATA_TYPES and isinstance(value, str | Path):
            value = DATA_TYPES[key].locate(str(value), folder)
        elif isinstance(value, Mapping) and isinstance(value.get("file"), str | Path):
            value = {**value, "file": Data.locate(str(value["file"]), folder)}
        flat[key] = value if key == "propagation.loss_matrix_db" else _without_numpy(value)
    checked = values_of(validated(ScenarioSettings, flat))
    return {key: checked[key] for key in flat}


def values_of(settings: ScenarioSettings) -> Flat:
    """Every setting under its dotted key."""
    flat = {name: value for name, value in vars(settings).items() if name in FIELDS}
    for name in SECTIONS:
        flat |= {f"{name}.{leaf}": value for leaf, value in vars(getattr(settings, name)).items()}
    return flat


def nested(flat: Flat) -> dict[str, Any]:
    """The tables that dotted keys stand for."""
    tables: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, leaf = key.rpartition(".")
        (tables.setdefault(section, {}) if section else tables)[leaf] = value
    return tables


def validated[Model: ScenarioSettings](model: type[Model], flat: Flat) -> Model:
    """The model with these values, or the first thing wrong with them in one line."""
    try:
        return model.model_validate(nested(flat))
    except ValidationError as error:
        raise ScenarioError(" ".join(_describe(error).splitlines())) from None


def _flatten(changes: Mapping[str, Any]) -> list[tuple[str, Any]]:
    pairs: list[tuple[str, Any]] = []
    for key, value in changes.items():
        if key not in SECTIONS:
            pairs.append((key, value))
        elif isinstance(value, Section):
            pairs += [(f"{key}.{leaf}", getattr(value, leaf)) for leaf in value.model_fields_set]
        elif isinstance(value, Mapping):
            pairs += [(f"{key}.{leaf}", item) for leaf, item in value.items()]
        else:
            leaves = ", ".join(SECTIONS[key].model_fields)
            raise ScenarioError(f"{key} is a section, not a single value; it holds {leaves}")
    return pairs


def _with_file_options_folded(pairs: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Fold a file and its options, as in `sites=cells.csv sites.where.radio=LTE`, into a table."""
    plain, options = [], []
    for written, value in pairs:
        parts = written.split(".")
        parts = parts[parts[0] in SECTIONS :]
        if len(parts) > 1 and parts[0] in SOURCES:
            options.append((LEAVES[parts[0]], ".".join(parts[1:]), value))
        else:
            plain.append((written, value))
    for key in dict.fromkeys(key for key, *_ in options):
        files = [("file", value) for written, value in plain if SETTING_KEYS.get(written) == key]
        own = once_each([*files, *((option, value) for k, option, value in options if k == key)])
        plain = [*(pair for pair in plain if SETTING_KEYS.get(pair[0]) != key), (key, nested(own))]
    return plain


def _full_key(written: str) -> str:
    if written in FIELDS or written in LEAVES:
        return LEAVES.get(written, written)
    leaf = written.rpartition(".")[2]
    if leaf in LEAVES:
        home = LEAVES[leaf].rpartition(".")[0]
        hint = f"; {leaf} belongs " + (f"in [{home}]" if home else "above the first section")
    elif leaf in FILE_OPTIONS:
        hint = f'; give it with a file: {FILE_OPTIONS[leaf]} = {{ file = "...", {leaf} = ... }}'
    elif owners := [key for key, field in FIELDS.items() if leaf in get_args(field.annotation)]:
        hint = f'; it is a value, as in {owners[0]} = "{leaf}"'
    else:
        longer = [key for key in LEAVES if key.startswith(f"{leaf}_")]
        choices = longer or (FIELDS if "." in written else [*LEAVES, *SECTIONS, "extends"])
        hint = suggestion(written.lower(), choices) or suggestion(leaf, longer[:1], cutoff=0)
    raise ScenarioError(f"unknown key {written!r}{hint}")


def _without_numpy(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [_without_numpy(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _without_numpy(item) for key, item in value.items()}
    return value


def _describe(error: ValidationError) -> str:
    # A misspelt key also makes the right one missing, and is the more useful to hear of.
    first = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
    place = [part for part in first["loc"] if not _is_branch_of_a_union(part)]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    if first["type"] == "extra_forbidden":
        choices = (LIST_ITEMS | SOURCES)[str(place[1])].model_fields
        return f"unknown key {key!r}{suggestion(str(place[-1]), choices)}"
    if first["type"] == "value_error":
        cause = str(first["ctx"]["error"])
        return f"{key}: {cause}" if key else cause
    if key == "traffic.daily_profile" and isinstance(first["input"], str | Mapping):
        return f"{key} is a list of numbers; a file goes in traffic.load_series"
    if first["type"] == "missing":
        return f"{key} is missing"
    rule = first["msg"].removeprefix("Input ").replace("a valid tuple", "a list")
    for other in error.errors()[1:] if first["type"].endswith("_parsing") else ():
        if other["type"] == "literal_error" and list(other["loc"][:-1]) == place:
            rule = f"should be a number or {other['ctx']['expected']}"
    return f"{key}: {rule}, not {first['input']!r:.60}"


def _is_branch_of_a_union(part: int | str) -> bool:
    return part in ("int", "str") or str(part).startswith(("function-", "literal[", "tuple["))

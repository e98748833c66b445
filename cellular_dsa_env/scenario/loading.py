"""Scenarios from presets and TOML files."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cellular_dsa_env.errors import ScenarioError, suggestion
from cellular_dsa_env.importers.inputs import record_input
from cellular_dsa_env.importers.sheets import MAPS, WORKBOOKS
from cellular_dsa_env.importers.unpacking import COMPRESSED, ZIPPED
from cellular_dsa_env.scenario import migration
from cellular_dsa_env.scenario.combining import merge
from cellular_dsa_env.scenario.keys import Flat, read_changes, under_full_keys, validated
from cellular_dsa_env.scenario.model import Scenario

PRESETS = (
    *("grid4", "grid9", "grid9-dynamic", "grid49", "hex-city", "daily-cycle", "stadium"),
    *("macro", "shared-band", "arena", "urban", "urban-downlink"),
)
DATA_ENDINGS = (".csv", *WORKBOOKS, *MAPS, *COMPRESSED, *ZIPPED)
PRESET_FOLDER = Path(__file__).parent / "presets"


def load_scenario(source: str | Path | Scenario, /, **overrides: Any) -> Scenario:
    """Load a preset by its name, or a TOML file by its path, and change some settings.

    An override is a key alone (`rows=3`), a dotted key (`**{"layout.rows": 3}`) or a section
    (`layout={"rows": 3}`). Anything wrong raises `ScenarioError`.
    """
    if isinstance(source, Scenario):
        return source.with_changes(**overrides) if overrides else source
    inherited = _read_file(_find(source, Path()), (), migration.FORMAT_VERSION)
    return validated(Scenario, merge(inherited, read_changes(overrides, Path())))


def restore_scenario(document: Mapping[str, Any], /, **overrides: Any) -> Scenario:
    """Load the stored tables of a `to_toml()`, with overrides meant as in that file's version."""
    settings = dict(document)
    version = migration.checked_version(settings.pop("format_version", None))
    stored = _apply(version, {}, settings, Path())
    return validated(Scenario, _apply(version, stored, overrides, Path()))


def _find(source: object, folder: Path) -> Path:
    if not isinstance(source, str | Path):
        raise ScenarioError(f"a scenario is a preset's name or a file's path, not {source!r:.60}")
    if source in PRESETS:
        return PRESET_FOLDER / f"{source}.toml"
    path = folder / Path(source).expanduser()
    if not path.is_file():
        hint = "" if path.suffix else suggestion(str(source), PRESETS)
        hint = hint or f"; the presets are {', '.join(PRESETS)}"
        raise ScenarioError(f"there is no preset or scenario file {str(source)!r}{hint}")
    if path.suffix.lower() in DATA_ENDINGS:
        raise ScenarioError(f"{path} is data: name it in a TOML scenario, for example as sites")
    return path


def _read_file(path: Path, extended_by: tuple[Path, ...], version: int) -> Flat:
    """Read a file over what it extends. One that states no version has `version`."""
    if path.resolve() in extended_by:
        raise ScenarioError(f"{path} extends itself")
    record_input(path)
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if not document:
            raise ScenarioError("the file holds no settings")
        version = migration.checked_version(document.pop("format_version", version))
        inherited: Flat = {}
        if "extends" in document:
            parent = _find(document.pop("extends"), path.parent)
            inherited = _read_file(parent, (*extended_by, path.resolve()), version)
        own_title = {"name": path.stem, "description": ""}
        return _apply(version, inherited | own_title, document, path.parent)
    except UnicodeDecodeError:
        raise ScenarioError(f"{path} is not UTF-8 text, as TOML must be") from None
    except (OSError, tomllib.TOMLDecodeError, ScenarioError) as error:
        raise ScenarioError(f"{path}: {error}") from None


def _apply(version: int, inherited: Flat, written: Mapping[str, Any], folder: Path) -> Flat:
    changes = read_changes(migration.upgraded(version, under_full_keys(written)), folder)
    return merge(inherited, changes, migration.former_defaults(version, inherited, changes))

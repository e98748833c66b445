"""The scenario file's versions. A file of an earlier one gives the network that it always gave."""

from pathlib import Path
from typing import Any

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.importers.data import Data
from cellular_dsa_env.importers.source import is_options
from cellular_dsa_env.scenario.combining import (
    BANDWIDTH,
    LINK,
    MATRIX,
    OF_ONE_LINK,
    PER_STATION,
    PLACEMENT,
    RATES,
    WRAP_SHAPE,
)
from cellular_dsa_env.scenario.keys import DEFAULTS, Flat

FORMAT_VERSION = 3


def checked_version(version: object) -> int:
    """Return a file's `format_version`, if this release can read it."""
    if not isinstance(version, int) or not 1 <= version <= FORMAT_VERSION:
        raise ScenarioError(
            f"format_version is {version!r}, but this release reads 1 to {FORMAT_VERSION}; "
            "a newer file needs a newer cellular-dsa-env"
        )
    return version


def upgraded(version: int, written: Flat) -> Flat:
    """Rewrite a file's own settings, before its data files are read, to mean what they meant."""
    written = dict(written)
    for key in ("layout.sites", "traffic.load_series", MATRIX) if version < 3 else ():
        if (given := written.get(key)) is not None and not isinstance(given, Data):
            written[key] = _taken_as_it_is(given, is_site_list=key == "layout.sites")
    return written


def _taken_as_it_is(given: Any, is_site_list: bool) -> dict[str, Any]:
    """Return the options under which data is read as before version 3, with nothing doubted."""
    if not is_options(given):
        given = {"file" if isinstance(given, str | Path) else "data": given}
    options = {"strict": False, **given}
    if is_site_list and "file" in options:
        headings = {"tilt_deg": "", **options.get("headings", {})}
        options = {"power_per": "channel", **options, "headings": headings}
    return options


def former_defaults(version: int, inherited: Flat, changes: Flat) -> Flat:
    """Return the values that these changes implied in that version, where they differ today."""
    before, former = DEFAULTS | inherited, {}
    lists_sites = changes.get("layout.sites") is not None and before["layout.kind"] != "sites"
    if lists_sites and version == 1:
        former[PLACEMENT] = before[PLACEMENT]
        former[PER_STATION] = None if "n_users" in changes else before[PER_STATION]
    if lists_sites and version == 2:
        former[PLACEMENT] = "near-stations"
    if isinstance(changes.get(PER_STATION), tuple) and version < 3:
        former[PLACEMENT] = "near-stations"
    if version < 3:  # nothing followed from the link, or from the pattern of the sites
        former |= {key: before[key] for key in (*OF_ONE_LINK, *RATES[before[LINK]], WRAP_SHAPE)}
        if changes.get("offered_mbps") is not None and before["offered_mbps"] is None:
            former[BANDWIDTH] = DEFAULTS[BANDWIDTH]
    return former

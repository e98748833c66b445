"""The scenario file's versions. A file of an earlier one gives the network that it always gave."""

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.scenario.combining import PER_STATION, PLACEMENT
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
    return written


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
    return former

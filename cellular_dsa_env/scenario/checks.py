"""The rules that span several settings."""

import numpy as np

from cellular_dsa_env import limits
from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.generation.area import TieredArea
from cellular_dsa_env.generation.layout import hotspot_sizes
from cellular_dsa_env.generation.propagation import FREQUENCY_RANGE_GHZ
from cellular_dsa_env.scenario.combining import IMPLIES, derived, without_effect
from cellular_dsa_env.scenario.keys import DEFAULTS, values_of
from cellular_dsa_env.settings import ScenarioSettings

PROBE_DISTANCES_M = np.geomspace(10, 20_000, 64, dtype=np.float32).reshape(8, 8)


def check_scenario(scenario: ScenarioSettings) -> None:
    """Raise `ScenarioError` at the first rule that is broken."""
    _check_choices(scenario)
    _check_size(scenario)
    _check_layout(scenario)
    _check_radio(scenario)
    _check_power_levels(scenario)
    _check_incumbents(scenario)
    _check_files(scenario)
    _check_matrix(scenario)
    _check_traffic(scenario)
    _check_hotspots(scenario)
    _check_schedule(scenario)


def _check_choices(scenario: ScenarioSettings) -> None:
    values = values_of(scenario)
    for key, (choice, value) in IMPLIES.items():
        if values[choice] == value and values[key] is None:
            raise ScenarioError(f"{choice} {value!r} needs {key}")
    if scenario.layout.kind == "schematic" and scenario.propagation.model != "matrix":
        raise ScenarioError("layout.kind 'schematic' needs propagation.loss_matrix_db")
    expected = DEFAULTS | derived(values)
    for key, reason in without_effect(values).items():
        if values[key] != expected[key]:
            raise ScenarioError(f"{key} has no effect {reason}")


def _check_size(scenario: ScenarioSettings) -> None:
    stations = scenario.n_stations
    for what, size, limit in (
        ("stations", stations, limits.MAX_STATIONS),
        ("links (n_users x stations)", scenario.n_users * stations, limits.MAX_LINKS),
        ("stations x n_channels", stations * scenario.n_channels, limits.MAX_STATION_CHANNELS),
    ):
        if size > limit:
            raise ScenarioError(f"{size:,} {what} are over the limit of {limit:,}")


def _check_layout(scenario: ScenarioSettings) -> None:
    layout = scenario.layout
    if layout.kind == "hex" and layout.wrap_around and layout.rows % 2:
        raise ScenarioError("layout.rows must be even for a hexagonal grid to wrap around")
    if isinstance(layout.users_per_station, tuple) and layout.user_placement == "uniform":
        raise ScenarioError("a list in layout.users_per_station needs user_placement in-cells")
    for key in scenario.listed_quantities:
        if layout.sites is not None and (fault := layout.sites.antennas.faults.get(key)):
            raise ScenarioError(f"layout.sites: {fault}")
    if layout.sectors == "listed" and scenario.listed_cells is None:
        raise ScenarioError(
            "layout.sectors 'listed' needs a site list with azimuths, heights, gains or powers"
        )
    tiered_sites = layout.sites if layout.wrap_shape == "hexagon" else None
    if tiered_sites is not None and TieredArea.around(tiered_sites.xy_m, wraps=True) is None:
        raise ScenarioError("layout.wrap_shape 'hexagon' needs 7, 19, 37, ... sites in whole tiers")
    if layout.kind in ("grid", "hex", "tiers") and layout.min_distance_m > layout.spacing_m / 2:
        raise ScenarioError("layout.min_distance_m must be at most half of layout.spacing_m")
    if layout.user_ring_m and layout.user_ring_m[0] > layout.user_ring_m[1]:
        raise ScenarioError("layout.user_ring_m is the inner radius and then the outer")
    if layout.users is None:
        return
    if layout.kind == "schematic":
        raise ScenarioError("layout.users needs the stations' positions too: give layout.sites")
    if layout.users.in_degrees != bool(layout.sites and layout.sites.in_degrees):
        raise ScenarioError("layout.users and the stations must both be in metres or in degrees")
    if layout.sites is not None:
        layout.sites.check_reach(layout.users, "layout.users: ")


def _check_radio(scenario: ScenarioSettings) -> None:
    radio, propagation = scenario.radio, scenario.propagation
    if radio.admission_sinr_db < radio.drop_sinr_db:
        raise ScenarioError(
            f"radio.admission_sinr_db ({radio.admission_sinr_db:g}) must be at least "
            f"radio.drop_sinr_db ({radio.drop_sinr_db:g})"
        )
    low, high = FREQUENCY_RANGE_GHZ.get(propagation.model, (0, np.inf))
    if not low <= radio.frequency_ghz <= high:
        raise ScenarioError(
            f"radio.frequency_ghz must be from {low:g} to {high:g} for {propagation.model!r}"
        )
    if 0 < scenario.reports.message_period_s < 1e-6:
        raise ScenarioError("reports.message_period_s must be 0, or at least a microsecond")
    if propagation.function is not None:
        propagation.function(PROBE_DISTANCES_M.copy(), radio.frequency_ghz)


def _check_power_levels(scenario: ScenarioSettings) -> None:
    levels_db = scenario.radio.power_levels_db
    if (
        levels_db[:1] != (0,)
        or not len(set(levels_db)) == len(levels_db) <= limits.MAX_POWER_LEVELS
    ):
        raise ScenarioError(
            f"radio.power_levels_db must start with 0 and hold up to {limits.MAX_POWER_LEVELS} "
            f"different levels, as in [0, -6, -12], not {list(levels_db)!r:.60}"
        )


def _check_incumbents(scenario: ScenarioSettings) -> None:
    for index, each in enumerate(scenario.sharing.incumbents):
        key, last = f"sharing.incumbents[{index}]", scenario.n_channels - 1
        if max(each.channels) > last:
            raise ScenarioError(
                f"{key} uses channel {max(each.channels)}, but they are 0 to {last}"
            )
        if (each.mean_on_s is None) != (each.mean_off_s is None):
            raise ScenarioError(f"{key} needs both mean_on_s and mean_off_s, or neither")


def _check_files(scenario: ScenarioSettings) -> None:
    files, files_per_s = scenario.files, (scenario.offered_mbps or 0) / scenario.files.file_mbit
    waiting = files_per_s * files.max_attempts * files.max_backoff_s / 2
    if waiting > limits.MAX_WAITING_FILES:
        raise ScenarioError(
            f"{waiting:,.0f} files could wait to try again, but the limit is "
            f"{limits.MAX_WAITING_FILES:,}: lower offered_mbps, max_attempts or max_backoff_s"
        )


def _check_matrix(scenario: ScenarioSettings) -> None:
    layout, matrix = scenario.layout, scenario.propagation.loss_matrix_db
    if matrix is None:
        return
    if layout.kind == "schematic":
        matrix.check_direction()
    if matrix.loss_db.shape != (scenario.n_users, scenario.n_stations):
        raise ScenarioError(
            f"propagation.loss_matrix_db has shape {matrix.loss_db.shape}, but the layout has "
            f"{scenario.n_users} users and {scenario.n_stations} stations; each row is a user"
        )
    for heading, name in zip(matrix.names, scenario.station_names, strict=False):
        if heading != name:
            raise ScenarioError(
                f"propagation.loss_matrix_db: column {heading!r} stands where the site list has "
                f"{name!r}; give the stations the same names in the same order"
            )
    needs_positions = (
        scenario.mobility.speed_kmh
        or scenario.traffic.hotspots
        or scenario.propagation.shadowing_correlation_m
    )
    if needs_positions and layout.users is None:
        raise ScenarioError(
            "with a loss matrix, mobility, hotspots and correlated shadowing need positions: "
            "give layout.sites and layout.users"
        )


def _check_traffic(scenario: ScenarioSettings) -> None:
    traffic = scenario.traffic
    if traffic.trace is not None and traffic.trace.user.max() >= scenario.n_users:
        raise ScenarioError(
            f"traffic.trace names user {traffic.trace.user.max()}, "
            f"but the users are 0 to {scenario.n_users - 1}"
        )
    if traffic.trace is None and scenario.load_erlangs > traffic.mean_holding_s * 1e6:
        raise ScenarioError(
            "load_erlangs / traffic.mean_holding_s is over a million calls a second"
        )
    if traffic.daily_profile and not any(traffic.daily_profile):
        raise ScenarioError("traffic.daily_profile needs a value above 0")
    if (series := traffic.load_series) is not None:
        series.check_columns(scenario.series_columns, scenario.station_names)
        if series.stations and traffic.hotspots:
            raise ScenarioError(
                "traffic.load_series gives each station's load, so give hotspots = []"
            )


def _check_hotspots(scenario: ScenarioSettings) -> None:
    hotspots = scenario.traffic.hotspots
    if sum(hotspot.share for hotspot in hotspots) > 1 + 1e-9:
        raise ScenarioError("the shares of traffic.hotspots add up to more than 1")
    sizes = hotspot_sizes(scenario)
    for index, hotspot in enumerate(hotspots):
        key = f"traffic.hotspots[{index}]"
        if (hotspot.station is None) == (hotspot.centre_m is None):
            raise ScenarioError(f"{key} needs either station or centre_m")
        if hotspot.station is not None:
            _check_stations(scenario, key, (hotspot.station,))
        if sizes[index] == 0 and scenario.layout.users is None:
            raise ScenarioError(f"{key}.share is less than one user; raise it or n_users")


def _check_schedule(scenario: ScenarioSettings) -> None:
    schedule = scenario.schedule
    for index, phase in enumerate(schedule.phases):
        key = f"schedule.phases[{index}]"
        if phase.on is not None and phase.off is not None:
            raise ScenarioError(f"{key} takes on or off, not both")
        _check_stations(scenario, key, phase.on or phase.off or ())
    for index, outage in enumerate(schedule.outages):
        _check_stations(scenario, f"schedule.outages[{index}]", outage.stations)
    count = float(len(schedule.phases))
    if schedule.phases and schedule.repeat and schedule.outages:
        last_hour = max(outage.start_hours + (outage.hours or 0) for outage in schedule.outages)
        count *= 1 + last_hour / sum(phase.hours for phase in schedule.phases)
    if count + 2 * len(schedule.outages) > limits.MAX_PHASES:
        raise ScenarioError(
            f"schedule has over {limits.MAX_PHASES:,} phases before it settles or repeats"
        )


def _check_stations(scenario: ScenarioSettings, key: str, stations: tuple[int | str, ...]) -> None:
    numbered = {name: number for number, name in enumerate(scenario.station_names)}
    for station in stations:
        # In a list whose ids run from 1, the number 3 would silently be the site called 4.
        if isinstance(station, int) and numbered.get(str(station), station) != station:
            raise ScenarioError(
                f"{key}: the site named '{station}' is not station number {station}; "
                "give these stations by name, in quotes"
            )
    try:
        scenario.station_numbers(stations)
    except ScenarioError as error:
        raise ScenarioError(f"{key}: {error}") from None

"""Where the stations and the users stand."""

import math

import numpy as np

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.generation.area import Area, Points, TieredArea, as_points, tiered_sites
from cellular_dsa_env.generation.cells import cells_of
from cellular_dsa_env.generation.crowding import cell_radii_m, home_stations, turned_to_sectors
from cellular_dsa_env.generation.territory import Territory
from cellular_dsa_env.settings import Hotspot, Layout, ScenarioSettings

MAX_REDRAWS = 200
LONE_STATION_MARGIN_M = 1000.0
OTHER_MAP_M = 100_000.0  # sites in a national grid lie farther than this from its origin


def place_stations(scenario: ScenarioSettings, rng: np.random.Generator) -> tuple[Points, Area]:
    """The stations' positions and the area that they serve. The cells of a site share a place."""
    xy_m, area = _place_sites(scenario.layout, scenario.n_sites, rng)
    return xy_m[cells_of(scenario).site], area


def _place_sites(layout: Layout, count: int, rng: np.random.Generator) -> tuple[Points, Area]:
    if layout.tiers is not None:
        xy_m = as_points(layout.spacing_m * tiered_sites(layout.tiers))
        return xy_m, _hexagons(xy_m, layout)
    if layout.sites is not None:
        xy_m = layout.sites.xy_m.copy()
        return xy_m, (_hexagons if layout.wrap_shape == "hexagon" else _with_margin)(xy_m, layout)
    if layout.rings is not None:
        turns = np.concatenate([np.arange(ring.stations) / ring.stations for ring in layout.rings])
        radii_m = np.concatenate([[ring.radius_m] * ring.stations for ring in layout.rings])
        xy_m = _in_disc(np.column_stack([radii_m**2, turns]))
        if layout.user_placement == "in-cells":  # the outer ring's cells need land behind them
            return xy_m, _with_margin(xy_m, layout)
        reach_m = max(radii_m.max(), *(layout.user_ring_m or ()), 0)
        return xy_m, Area(np.full(2, -reach_m), np.full(2, 2 * reach_m), wraps=False)
    if layout.kind == "random":
        size_m = np.full(2, layout.spacing_m * math.sqrt(count))
        return rng.random((count, 2)) * size_m, Area(np.zeros(2), size_m, layout.wrap_around)
    columns = math.ceil(math.sqrt(count)) if layout.kind == "schematic" else layout.columns
    row, column = np.divmod(np.arange(count), columns)
    cell_m = np.full(2, layout.spacing_m)
    shift = np.full(count, 0.5)
    if layout.kind == "hex":
        cell_m[1] *= math.sqrt(3) / 2
        shift = 0.25 + 0.5 * (row % 2)
    xy_m = np.column_stack([column + shift, row + 0.5]) * cell_m
    return xy_m, Area(np.zeros(2), cell_m * (columns, row[-1] + 1), layout.wrap_around)


def _hexagons(xy_m: Points, layout: Layout) -> Area:
    area = TieredArea.around(xy_m, layout.wrap_around)
    assert area is not None  # the scenario's checks see to that
    return area


def _with_margin(xy_m: Points, layout: Layout) -> Area:
    extent_m = np.ptp(xy_m, axis=0)
    spacing_m = max(math.sqrt(extent_m.prod() / len(xy_m)), extent_m.max() / len(xy_m))
    margin_m = layout.margin_m or spacing_m / 2 or LONE_STATION_MARGIN_M
    return Area(xy_m.min(axis=0) - margin_m, extent_m + 2 * margin_m, layout.wrap_around)


def place_users(
    scenario: ScenarioSettings, station_xy_m: Points, area: Area, rng: np.random.Generator
) -> tuple[Points, Area]:
    """The users' positions, and the area grown to hold any that were given outside it."""
    users = scenario.layout.users
    if users is None:
        return _draw_users(scenario, station_xy_m, area, rng), area
    xy_m = (scenario.layout.sites or users).in_metres(users.coordinates)
    if area.wraps:
        return area.fold(xy_m), area
    low_m = np.minimum(area.corner_m, xy_m.min(axis=0))
    high_m = np.maximum(area.corner_m + area.size_m, xy_m.max(axis=0))
    return xy_m, Area(low_m, high_m - low_m, wraps=False)


def _draw_users(
    scenario: ScenarioSettings, station_xy_m: Points, area: Area, rng: np.random.Generator
) -> Points:
    """Draw the users, and again any that are within `min_distance_m` of a mast."""
    unit, least_m = rng.random((scenario.n_users, 2)), scenario.layout.min_distance_m
    unchecked, masts_m = np.arange(len(unit)), np.unique(station_xy_m, axis=0)
    for _ in range(MAX_REDRAWS):
        xy_m = _spread_users(scenario, station_xy_m, area, unit)
        if least_m:
            parts = np.array_split(xy_m[unchecked], 1 + len(unchecked) * len(masts_m) // 2**20)
            nearest_m = np.concatenate([area.distances_m(part, masts_m).min(1) for part in parts])
            unchecked = unchecked[nearest_m < least_m]
        if not least_m or not len(unchecked):
            return xy_m
        unit[unchecked] = rng.random((len(unchecked), 2))
    raise ScenarioError(f"layout.min_distance_m of {least_m:g} leaves some users nowhere to stand")


def _spread_users(
    scenario: ScenarioSettings, station_xy_m: Points, area: Area, unit: Points
) -> Points:
    """Map points that are uniform in the unit square to the users' positions."""
    if (matrix := scenario.propagation.loss_matrix_db) is not None:
        # For drawing only: the matrix says nothing of positions, so sit near the best station.
        radius_m = 0.4 * math.sqrt(area.size_m.prod() / len(station_xy_m))
        return area.fold(station_xy_m[matrix.loss_db.argmin(axis=1)] + radius_m * _in_disc(unit))
    xy_m = area.spread(unit)
    if ring_m := scenario.layout.user_ring_m:
        inner, outer = np.square(ring_m)
        xy_m = _in_disc(np.column_stack([inner + (outer - inner) * unit[:, 0], unit[:, 1]]))
    start = 0
    for index, size in enumerate(hotspot_sizes(scenario)):
        hotspot = scenario.traffic.hotspots[index]
        centre_m = hotspot_centre_m(scenario, hotspot, station_xy_m)
        if not np.allclose(area.fold(centre_m), centre_m, rtol=0, atol=1e-3):
            raise ScenarioError(f"traffic.hotspots[{index}].centre_m is outside the network's area")
        crowd = slice(start, start + size)
        xy_m[crowd] = area.fold(centre_m + hotspot.radius_m * _in_disc(unit[crowd]))
        start += size
    if scenario.layout.user_placement == "in-cells":
        home = home_stations(scenario, scenario.n_users - start)
        territory = Territory(station_xy_m, area.bounds_m)
        xy_m[start:] = area.fold(territory.spread(unit[start:], cells_of(scenario), home))
    elif scenario.layout.user_placement == "near-stations":
        home = home_stations(scenario, scenario.n_users - start)
        aimed = turned_to_sectors(unit[start:], cells_of(scenario), home)
        offset_m = cell_radii_m(station_xy_m)[home, None] * _in_disc(aimed)
        xy_m[start:] = area.fold(station_xy_m[home] + offset_m)
    return xy_m


def _in_disc(unit: Points) -> Points:
    """Map points that are uniform in the unit square to ones uniform in the unit disc."""
    angle = 2 * np.pi * unit[:, 1]
    in_disc: Points = np.sqrt(unit[:, :1]) * np.column_stack([np.cos(angle), np.sin(angle)])
    return in_disc


def hotspot_sizes(scenario: ScenarioSettings) -> list[int]:
    """How many of the drawn users stand in each hotspot."""
    shares = np.cumsum([0, *(hotspot.share for hotspot in scenario.traffic.hotspots)])
    return [int(size) for size in np.diff(np.rint(shares * scenario.n_users))]


def check_incumbents_places(scenario: ScenarioSettings, area: Area) -> None:
    """Refuse a position that would silently be nearer, or much farther, than was meant."""
    for index, each in enumerate(scenario.sharing.incumbents):
        outside_m = area.distance_outside_m(each.position_m)
        is_on_another_map = outside_m > max(OTHER_MAP_M, 10 * math.hypot(*each.position_m))
        if is_on_another_map or (area.wraps and outside_m > 1e-3):
            west, south, east, north = area.bounds_m
            fault = "outside an area that wraps around" if area.wraps else "not on the sites' map"
            raise ScenarioError(
                f"sharing.incumbents[{index}].position_m is {fault}, where x runs from "
                f"{west:.0f} to {east:.0f} and y from {south:.0f} to {north:.0f}"
            )


def hotspot_centre_m(scenario: ScenarioSettings, hotspot: Hotspot, station_xy_m: Points) -> Points:
    if hotspot.station is None:
        return np.array(hotspot.centre_m)
    return np.array(station_xy_m[scenario.station_numbers([hotspot.station])[0]])

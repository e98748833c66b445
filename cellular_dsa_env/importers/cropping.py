"""The rows of a list of places that have a position, and lie where the user asks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.importers import geography
from cellular_dsa_env.importers.positions import HEADER, Points, Positions, read_positions
from cellular_dsa_env.importers.reading import read_chunks
from cellular_dsa_env.importers.source import PlaceSource
from cellular_dsa_env.importers.tables import joined
from cellular_dsa_env.limits import MAX_FILTERED_BYTES

TOWN_RADIUS_M = 5000
FAR_FROM_ZERO_DEG = 5


def read_places(path: Path, source: PlaceSource, max_rows: int) -> tuple[Positions, list[str]]:
    """Return the rows that are kept, and remarks. Only those rows count, or take memory."""
    crs, near = source.crs, source.near
    is_grid = crs is not None and geography.is_grid(crs)
    prefer_degrees = not is_grid and bool(crs or (near and near.in_degrees))
    kept: list[Positions] = []
    unplaced: list[int] = []
    mend = ""
    for chunk in read_chunks(path, source, HEADER, MAX_FILTERED_BYTES):
        placed = read_positions(chunk, prefer_degrees=prefer_degrees)
        if len(placed.table) < len(chunk):
            unplaced += np.setdiff1d(chunk.lines, placed.table.lines).tolist()
        if len(placed.table):
            placed = placed if crs is None else _from_crs(placed, crs)
            mend = mend or near_setting(placed.values, placed.in_degrees)
            placed = placed.take(_are_near(placed, source))
        kept.append(placed)
        if sum(len(each.table) for each in kept) > max_rows:
            raise chunk.error(f"over {max_rows:,} rows are kept; narrow them by `where` or {mend}")
    table = joined([each.table for each in kept])
    if not len(table):
        empty = f"`near` keeps no row; there are some at {mend}"
        raise table.error(empty if mend else "no row has a position")
    first = next(each for each in kept if len(each.table))
    placed = first._replace(table=table, values=np.vstack([each.values for each in kept]))
    if placed.in_degrees and np.abs(geography.centre_of(placed.values)).max() > FAR_FROM_ZERO_DEG:
        is_zero = np.abs(placed.values).sum(axis=1) == 0  # as databases write an unknown position
        unplaced += table.lines[is_zero].tolist()
        placed = placed.take(~is_zero)
    table.refuse_totals(placed.values)
    return placed, list(_remarks(placed, unplaced, crs))


def near_setting(coordinates: Points, in_degrees: bool, radius_m: float = TOWN_RADIUS_M) -> str:
    """Return a value of `near` to paste, around the most central of these places."""
    centre = geography.centre_of(coordinates) if in_degrees else np.median(coordinates, axis=0)
    x, y = coordinates[np.abs(coordinates - centre).sum(axis=1).argmin()]
    point = f"latitude = {y:.4f}, longitude = {x:.4f}"
    point = point if in_degrees else f"x_m = {x:.0f}, y_m = {y:.0f}"
    return f"near = {{ {point}, radius_m = {radius_m:.0f} }}"


def _from_crs(placed: Positions, crs: str | int) -> Positions:
    table, is_grid = placed.table, geography.is_grid(crs)
    if is_grid == (np.abs(placed.values).max() <= 180):
        units = "degrees, but {} is a grid" if is_grid else "a grid, but {} is in degrees"
        raise table.error(f"the positions are in {units.format(f'crs {crs!r}')}")
    degrees = geography.to_degrees(placed.values, crs)
    for line in table.lines[~np.isfinite(degrees).all(axis=1)]:
        raise ScenarioError(f"{table.origin} {line}: the position is outside crs {crs!r}")
    return Positions(table, degrees, in_degrees=True)


def _are_near(placed: Positions, source: PlaceSource) -> NDArray[np.bool_]:
    if (near := source.near) is None:
        return np.ones(len(placed.values), bool)
    centre = np.array((near.longitude, near.latitude) if near.in_degrees else (near.x_m, near.y_m))
    if source.crs is not None and not near.in_degrees:
        centre = geography.to_degrees(centre[None], source.crs)[0]
    elif near.in_degrees != placed.in_degrees:
        keys = "x_m and y_m, or give `crs`" if near.in_degrees else "latitude and longitude"
        raise placed.table.error(f"`near` must be in the file's own units: {keys}")
    if placed.in_degrees:
        return geography.are_within(placed.values, centre, near.radius_m)
    return np.asarray(np.hypot(*(placed.values - centre).T) <= near.radius_m)


def _remarks(placed: Positions, unplaced: list[int], crs: str | int | None) -> Iterator[str]:
    if unplaced:
        first = f"{placed.table.origin.rpartition(' ')[2]} {min(unplaced)}"
        yield f"Rows without a position were skipped: {len(unplaced):,}, from {first}."
    if crs is not None:  # a wrong code is otherwise hard to notice
        longitude, latitude = geography.centre_of(placed.values)
        yield f"In crs {crs}, they lie around latitude {latitude:.3f}, longitude {longitude:.3f}."

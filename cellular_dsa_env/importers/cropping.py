"""The rows of a list of places that have a position, and lie where the user asks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.importers import geography
from cellular_dsa_env.importers.positions import (
    DEGREES,
    HEADER,
    LOOKS_LIKE_DEGREES,
    NO_UNIT,
    Points,
    Positions,
    read_positions,
)
from cellular_dsa_env.importers.reading import read_chunks, refuse_totals
from cellular_dsa_env.importers.source import Near, PlaceSource
from cellular_dsa_env.importers.tables import Table, joined
from cellular_dsa_env.limits import MAX_FILTERED_BYTES

TOWN_RADIUS_M = 5000
FAR_FROM_ZERO_DEG = 5


class Cropped(NamedTuple):
    table: Table
    coordinates: Points
    in_degrees: bool
    notes: tuple[str, ...] = ()


def read_places(source: PlaceSource, max_rows: int) -> Cropped:
    """Only the rows that are kept count towards `max_rows`, or take memory."""
    kept: list[Positions] = []
    unplaced: list[int] = []
    mend = ""
    for chunk, placed in _placed_chunks(source):
        if len(placed.table) < len(chunk):
            unplaced += sorted(set(chunk.lines) - set(placed.table.lines))
        if not len(placed.table):
            continue
        mend = mend or near_setting(placed.values, placed.unit is DEGREES)
        kept.append(_rows(placed, _are_near(placed, source.near, source.crs)))
        if sum(len(each.table) for each in kept) > max_rows:
            raise chunk.error(f"over {max_rows:,} rows are kept; narrow them by `where` or {mend}")
    if not kept:
        raise ScenarioError(f"{source.file}: no row has a position")
    values = np.concatenate([each.values for each in kept])
    placed = Positions(joined([each.table for each in kept]), values, kept[0].unit)
    if not len(values):
        raise placed.table.error(f"`near` keeps no row; there are some at {mend}")
    refuse_totals(placed.table)
    if placed.unit is NO_UNIT and np.abs(values).max() <= 180:
        raise placed.table.error(LOOKS_LIKE_DEGREES)
    if placed.unit is DEGREES and np.abs(geography.centre_of(values)).max() > FAR_FROM_ZERO_DEG:
        is_zero = np.abs(values).sum(axis=1) == 0  # as databases write an unknown position
        unplaced += np.compress(is_zero, placed.table.lines).tolist()
        placed = _rows(placed, ~is_zero)
    notes = (*placed.table.notes, *_notes(source, placed, unplaced))
    return Cropped(placed.table, placed.values, placed.unit is DEGREES, notes)


def near_setting(coordinates: Points, in_degrees: bool, radius_m: float = TOWN_RADIUS_M) -> str:
    """A value of `near` to paste, around the most central of these places."""
    centre = geography.centre_of(coordinates) if in_degrees else np.median(coordinates, axis=0)
    x, y = coordinates[np.abs(coordinates - centre).sum(axis=1).argmin()]
    point = f"latitude = {y:.4f}, longitude = {x:.4f}"
    point = point if in_degrees else f"x_m = {x:.0f}, y_m = {y:.0f}"
    return f"near = {{ {point}, radius_m = {radius_m:.0f} }}"


def _placed_chunks(source: PlaceSource) -> Iterator[tuple[Table, Positions]]:
    crs, near = source.crs, source.near
    is_grid = crs is not None and geography.is_grid(crs)
    prefer_degrees = not is_grid and bool(crs or (near and near.in_degrees))
    for chunk in read_chunks(source, HEADER, MAX_FILTERED_BYTES):
        placed = read_positions(chunk, prefer_degrees=prefer_degrees)
        if crs is not None and len(placed.table):
            if is_grid == (np.abs(placed.values).max() <= 180):
                units = "degrees, but {} is a grid" if is_grid else "a grid, but {} is in degrees"
                raise chunk.error(f"the positions are in {units.format(f'crs {crs!r}')}")
            values = geography.to_degrees(placed.values, crs)
            for row in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
                line = f"{chunk.origin} {placed.table.lines[row]}"
                raise ScenarioError(f"{line}: the position is outside crs {crs!r}")
            placed = Positions(placed.table, values, DEGREES)
        yield chunk, placed


def _are_near(placed: Positions, near: Near | None, crs: str | int | None) -> NDArray[np.bool_]:
    if near is None:
        return np.ones(len(placed.values), bool)
    centre = np.array((near.longitude, near.latitude) if near.in_degrees else (near.x_m, near.y_m))
    if crs is not None and not near.in_degrees:
        centre = geography.to_degrees(centre[None], crs)[0]
    elif near.in_degrees != (placed.unit is DEGREES):
        keys = "x_m and y_m, or give `crs`" if near.in_degrees else "latitude and longitude"
        raise placed.table.error(f"`near` must be in the file's own units: {keys}")
    if placed.unit is DEGREES:
        return geography.are_within(placed.values, centre, near.radius_m)
    within: NDArray[np.bool_] = np.hypot(*(placed.values - centre).T) <= near.radius_m
    return within


def _rows(placed: Positions, kept: NDArray[np.bool_]) -> Positions:
    return Positions(placed.table.take(kept), placed.values[kept], placed.unit)


def _notes(source: PlaceSource, placed: Positions, unplaced: list[int]) -> Iterator[str]:
    if unplaced:
        rows = "1 row was" if len(unplaced) == 1 else f"{len(unplaced):,} rows were"
        first = f"{placed.table.origin.rpartition(' ')[2]} {min(unplaced)}"
        yield f"{rows} skipped for want of a position in {source.file.name}, from {first}."
    if source.crs is not None:  # a wrong code is otherwise hard to notice
        longitude, latitude = geography.centre_of(placed.values)
        yield (
            f"In crs {source.crs}, {source.file.name} lies around "
            f"latitude {latitude:.3f}, longitude {longitude:.3f}."
        )

"""The strength of every link: path loss, shadowing and antennas together."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.generation.area import Area, Points
from cellular_dsa_env.generation.buildings import INDOOR_SHADOWING_DB, Buildings
from cellular_dsa_env.generation.cells import Cells, antenna_gains_db
from cellular_dsa_env.generation.propagation import Height, Loss, path_loss
from cellular_dsa_env.generation.shadowing import CorrelatedField, IndependentField
from cellular_dsa_env.settings import ScenarioSettings

CHUNK_VALUES = 2**14  # temporary arrays this small stay in the cache and are not paged in afresh
CHUNK_MIN_USERS = 64
THREADED_MIN_LINKS = 2**22  # from here on, a second thread repays its start
SNR_RANGE_DB = 375  # float32 holds no more


class Terminals(NamedTuple):
    """The far ends of some links: users, or an incumbent."""

    xy_m: Points
    height_m: float  # outdoors
    buildings: Buildings | None = None


class Links:
    """Draws the SNR, at full power, between some cells and any points. A site's cells share their
    shadowing and their line of sight."""

    def __init__(
        self,
        scenario: ScenarioSettings,
        cells: Cells,
        cell_xy_m: Points,
        area: Area,
        rng: np.random.Generator,
    ) -> None:
        self._scenario, self._cells, self._cell_xy_m, self._area = scenario, cells, cell_xy_m, area
        n_sites = int(cells.site.max()) + 1
        self._shadowing = _field(scenario, n_sites, area, rng)
        self._sight = _field(scenario, n_sites, area, rng.spawn(1)[0])
        self._by_site = slice(None) if n_sites == len(cells.site) else cells.site
        self._has_sectors = not np.isnan(cells.azimuth_deg).all()
        height_m = cells.height_m
        self._height_m = height_m.astype(np.float32) if np.ptp(height_m) else float(height_m[0])
        gain_db = 0 if self._has_sectors else cells.gain_dbi
        budget_db = cells.power_dbm + gain_db - scenario.radio.noise_dbm
        self._budget_db = budget_db.astype(np.float32)

    def fill(self, snr: Floats32, terminals: Terminals) -> None:
        """Write the linear SNR by terminal and cell. With a loss matrix, they are its users."""
        settings, xy_m = self._scenario.propagation, terminals.xy_m
        blocks = [*chunks(len(snr), max(self._shadowing.values_per_user, snr.shape[1]))]
        normals: Iterator[Floats32] = (self._shadowing.normal(xy_m[rows]) for rows in blocks)
        if snr.size >= THREADED_MIN_LINKS:
            normals = _one_ahead(normals)
        for rows in blocks:
            buildings = terminals.buildings and terminals.buildings.of(rows)
            height_m = buildings.height_m if buildings else terminals.height_m
            if settings.loss_matrix_db is not None:
                loss = Loss(settings.loss_matrix_db.loss_db[rows], 0.0)
            else:
                loss = self._path_loss(xy_m[rows], height_m, buildings)
            snr_db = self._budget_db - loss.median_db
            if self._has_sectors:
                gaps_m = self._area.gaps_m(xy_m[rows], self._cell_xy_m)
                snr_db += antenna_gains_db(self._scenario.antenna, self._cells, gaps_m, height_m)
            spread_db = loss.spread_db if settings.shadowing_db is None else settings.shadowing_db
            if isinstance(spread_db, np.ndarray) or spread_db:
                snr_db -= spread_db * next(normals)[:, self._by_site]
            snr_db.clip(-SNR_RANGE_DB, SNR_RANGE_DB, out=snr_db)
            np.exp(snr_db * (math.log(10) / 10), out=snr[rows])

    def _path_loss(self, xy_m: Points, height_m: Height, buildings: Buildings | None) -> Loss:
        loss = path_loss(
            self._scenario.propagation,
            self._area.distances_m(xy_m, self._cell_xy_m),
            self._scenario.radio.frequency_ghz,
            lambda: self._sight.uniform(xy_m)[:, self._by_site],
            (self._height_m, height_m),
            buildings.depth_m if buildings else 0.0,
        )
        if buildings is None:
            return loss
        spread_db = np.where(buildings.is_indoors, np.float32(INDOOR_SHADOWING_DB), loss.spread_db)
        return Loss(loss.median_db + buildings.loss_db, spread_db)


def fill_incumbent_links(
    gains: Floats32,
    scenario: ScenarioSettings,
    stations: Links,
    users: Terminals,
    area: Area,
    rng: np.random.Generator,
) -> None:
    """Write the incumbents' links: each is one more user to stations, and a site to users."""
    n_users, n_stations, listed = len(users.xy_m), scenario.n_stations, scenario.sharing.incumbents
    xy_m = np.array([each.position_m for each in listed])
    if np.abs(xy_m - area.corner_m).max() > 1e7:
        raise ScenarioError("an incumbent's position_m is not in the metres of this network's map")
    for index, each in enumerate(listed):
        as_user = Terminals(xy_m[index, None], each.height_m)
        stations.fill(gains[n_users + index, None, :n_stations], as_user)
    none = np.zeros(len(listed))
    heights_m = np.array([each.height_m for each in listed])
    cells = Cells(
        np.arange(len(listed)),
        none * np.nan,
        heights_m,
        none,
        none + scenario.radio.tx_power_dbm,
        none,
    )
    Links(scenario, cells, xy_m, area, rng).fill(gains[:n_users, n_stations:], users)
    gains[n_users:, n_stations:] = 0  # they do not harm one another


def _field(
    scenario: ScenarioSettings, n_sites: int, area: Area, rng: np.random.Generator
) -> IndependentField | CorrelatedField:
    if correlation_m := scenario.propagation.shadowing_correlation_m:
        return CorrelatedField(n_sites, rng, correlation_m, area)
    return IndependentField(n_sites, rng)


def _one_ahead(blocks: Iterator[Floats32]) -> Iterator[Floats32]:
    """The same blocks, each made in another thread while the one before is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


def chunks(n_users: int, values_per_user: int) -> Iterator[slice]:
    """Rows of a table by user, a cache's worth at a time."""
    size = max(CHUNK_MIN_USERS, CHUNK_VALUES // values_per_user)
    return (slice(start, start + size) for start in range(0, n_users, size))

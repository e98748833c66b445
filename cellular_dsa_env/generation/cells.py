"""The cells on each site: their antennas, heights and powers. Each cell is a station."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32
from cellular_dsa_env.generation.propagation import station_height_m
from cellular_dsa_env.settings import Antenna, ScenarioSettings

SECTOR_GAIN_DBI = 14.0
MAX_ATTENUATION_DB = 25.0
MAX_VERTICAL_ATTENUATION_DB = 20.0
ELEMENT_GAIN_DBI, ELEMENT_BEAMWIDTH_DEG, MAX_ELEMENT_ATTENUATION_DB = 8.0, 65.0, 30.0
DEEPEST_NULL = 1e-12  # keeps the logarithm finite


class Cells(NamedTuple):
    """One entry for each station."""

    site: NDArray[np.intp]
    azimuth_deg: Floats  # clockwise from north; NaN for an omnidirectional antenna
    height_m: Floats
    gain_dbi: Floats
    power_dbm: Floats  # the full power on its links: its own on the downlink, else its users'
    tilt_deg: Floats

    @property
    def differ_in_power(self) -> bool:
        return bool(np.ptp(self.power_dbm))


def cells_of(scenario: ScenarioSettings) -> Cells:
    """What a site list says of each cell and, where it is silent, what the settings say."""
    antenna, radio, count = scenario.antenna, scenario.radio, scenario.n_stations
    unknown = np.full(count, np.nan)
    if (listed := scenario.listed_cells) is not None:
        site, azimuth_deg, height_m = listed.site, listed.azimuth_deg, listed.height_m
        gain_dbi, tilt_deg = listed.gain_dbi, listed.tilt_deg
        shared_dbm = listed.cell_power_dbm - 10 * np.log10(scenario.n_channels)
        power_dbm = _or_else(listed.power_dbm, shared_dbm)
    else:
        sectors = count // scenario.n_sites
        site, sector = np.divmod(np.arange(count), sectors)
        azimuth_deg = (
            (antenna.azimuth_deg + 360 / sectors * sector) % 360 if sectors > 1 else unknown
        )
        height_m = gain_dbi = power_dbm = tilt_deg = unknown
    n_elements = antenna.n_elements
    sector_dbi = ELEMENT_GAIN_DBI + 10 * np.log10(n_elements) if n_elements else SECTOR_GAIN_DBI
    usual_dbi = np.where(np.isnan(azimuth_deg), 0.0, sector_dbi)
    return Cells(
        site,
        azimuth_deg,
        _or_else(height_m, station_height_m(scenario.propagation)),
        _or_else(gain_dbi, usual_dbi if antenna.gain_dbi is None else antenna.gain_dbi),
        _or_else(power_dbm if radio.link == "downlink" else unknown, radio.tx_power_dbm),
        _or_else(tilt_deg, antenna.tilt_deg),
    )


def antenna_gains_db(
    antenna: Antenna, cells: Cells, gaps_m: tuple[Floats32, Floats32], height_m: Any
) -> Floats32:
    """Return the gain towards each point (rows) of each cell's antenna (columns).

    `gaps_m` say how far east and north of each cell each point is, and `height_m` how high.
    """
    east_m, north_m = gaps_m
    is_sector = ~np.isnan(cells.azimuth_deg)
    bearing_deg = np.degrees(np.arctan2(east_m, north_m))
    phi_deg = bearing_deg - np.nan_to_num(cells.azimuth_deg).astype(np.float32)
    phi_deg -= 360 * np.rint(phi_deg / 360)
    drop_m = (cells.height_m - height_m).astype(np.float32)
    theta_deg = np.degrees(np.arctan2(drop_m, np.sqrt(east_m * east_m + north_m * north_m)))
    pattern = _array_attenuation_db if antenna.n_elements else _sector_attenuation_db
    attenuation_db = pattern(antenna, phi_deg, theta_deg, cells.tilt_deg.astype(np.float32))
    return np.asarray(cells.gain_dbi.astype(np.float32) - is_sector * attenuation_db)


def _sector_attenuation_db(antenna: Antenna, phi_deg: Any, theta_deg: Any, tilt_deg: Any) -> Any:
    """TR 36.814's pattern: min(Ah + Av, 25)."""
    horizontal_db = np.minimum(12 * (phi_deg / antenna.beamwidth_deg) ** 2, MAX_ATTENUATION_DB)
    off_tilt = (theta_deg - tilt_deg) / antenna.vertical_beamwidth_deg
    vertical_db = np.minimum(12 * off_tilt**2, MAX_VERTICAL_ATTENUATION_DB)
    return np.minimum(horizontal_db + vertical_db, MAX_ATTENUATION_DB)


def _array_attenuation_db(antenna: Antenna, phi_deg: Any, theta_deg: Any, tilt_deg: Any) -> Any:
    """TR 38.901's element, in a column of them half a wavelength apart that is steered down."""
    off_axis = (phi_deg / antenna.beamwidth_deg) ** 2 + (theta_deg / ELEMENT_BEAMWIDTH_DEG) ** 2
    element_db = np.minimum(12 * off_axis, MAX_ELEMENT_ATTENUATION_DB)
    # |sum over k of exp(2 pi j k turns)| / N, summed in closed form
    turns = (np.sin(np.radians(theta_deg)) - np.sin(np.radians(tilt_deg))) / 2
    turns -= np.rint(turns)
    array_factor = np.sinc(antenna.n_elements * turns) / np.sinc(turns)
    return element_db - 10 * np.log10(np.maximum(array_factor**2, DEEPEST_NULL))


def _or_else(values: Floats, default: Any) -> Floats:
    return np.where(np.isnan(values), default, values)

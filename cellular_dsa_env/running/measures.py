"""Reading from a world the measures that its result holds."""

import numpy as np

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.engine.counting import bin_samples
from cellular_dsa_env.engine.world import World
from cellular_dsa_env.results.distribution import Distribution
from cellular_dsa_env.results.tally import FileTally, Tally


def station_and_user_tallies(world: World) -> tuple[Tally, Tally]:
    """Copy the counts by station and by user, so that later steps do not change them."""
    stations, users = world.station_counts.copy(), world.user_counts.copy()
    if not world.has_files:
        return Tally(stations), Tally(users)
    files = world.files
    return FileTally(stations, files.station_sums.copy()), FileTally(users, files.user_sums.copy())


def sinr_and_power(world: World, full_power_dbm: Floats) -> tuple[Distribution, Distribution]:
    """Return the distributions of the attempts' SINR and power, even if that never varies."""
    bin_samples(world)
    sinr_db, power_dbm = map(Distribution.of, world.histograms)
    if len(sinr_db.counts) and not len(power_dbm.counts):
        power_dbm = Distribution(full_power_dbm[:1], sinr_db.counts.sum(keepdims=True))
    return sinr_db, power_dbm


def harm_by_incumbent(world: World) -> Floats:
    """The share of its time on in which each was harmed, or NaN if it has not been on."""
    records = world.incumbents.records
    if not len(records):
        return np.empty(0)
    open_s = np.maximum(world.now_s - np.maximum(records["since_s"], world.timeline_start_s), 0)
    harmed_s = records["harmed_s"] + open_s * (records["n_harmed_channels"] > 0)
    with np.errstate(invalid="ignore"):
        return np.asarray(harmed_s / (records["on_s"] + open_s * records["on"]))

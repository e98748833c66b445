"""What a step meant for those who decide outside the loop. Every reward is computed here."""

from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Records
from cellular_dsa_env.engine.world import NONE, Outcome, World
from cellular_dsa_env.jit.compiling import inlined
from cellular_dsa_env.jit.structs import Struct

FEEDBACK = np.dtype(
    [
        ("reward", np.float64),
        ("snr_db", np.float32),
        ("station", np.int32),
        ("drops_caused", np.int32),
        ("drops_suffered", np.int32),
        ("outcome", np.int8),
        ("handover", np.bool_),
    ],
    align=True,
)
# What a station has earned over many decisions, and what for. Handovers count as requests.
TOTALS = np.dtype(
    [
        ("reward", np.float64),
        ("station", np.int32),
        ("accepted", np.int32),
        ("blocked", np.int32),
        ("drops_caused", np.int32),
        ("drops_suffered", np.int32),
    ],
    align=True,
)


class Prices(Struct):
    """What each event adds to the reward, or takes from it."""

    drop_caused: float = 0.0
    drop_suffered: float = 0.0


@inlined
def reward(prices: Prices, outcome: int, drops_caused: int, drops_suffered: int) -> float:
    """The papers' reward, +1 accepted and -1 blocked, less any penalty for drops."""
    earned = 1.0 if outcome == Outcome.ACCEPTED.value else -1.0
    if outcome == Outcome.IDLE.value:
        earned = 0.0
    return earned - prices.drop_caused * drops_caused - prices.drop_suffered * drops_suffered


@inlined
def write_feedback(world: World, prices: Prices, station: int, entry: Any) -> None:
    """Fill one FEEDBACK record, for a station or, with NONE, for a policy that they all share."""
    decided = station == NONE or station == world.decided_station
    entry.station = world.decided_station if decided else station
    entry.outcome = world.decided_outcome if decided else Outcome.IDLE.value
    entry.handover = decided and world.decided_handover
    entry.snr_db = world.decided_snr_db if decided else 0.0
    entry.drops_caused = world.drops_caused if decided else 0
    entry.drops_suffered = 0
    for drop in range(world.n_reported_drops):
        entry.drops_suffered += station == NONE or station == world.drop_report[drop].station
    entry.reward = reward(prices, entry.outcome, entry.drops_caused, entry.drops_suffered)


@inlined
def add_earnings(world: World, prices: Prices, totals: Records) -> None:
    """Add the last decision, and the events since, to the TOTALS of each station of the network."""
    outcome = world.decided_outcome
    if outcome != Outcome.IDLE.value:
        decider = totals[world.decided_station]
        decider.reward += reward(prices, outcome, world.drops_caused, 0)
        decider.accepted += outcome == Outcome.ACCEPTED.value
        decider.blocked += outcome != Outcome.ACCEPTED.value
        decider.drops_caused += world.drops_caused
    for drop in range(world.n_reported_drops):
        victim = totals[world.drop_report[drop].station]
        victim.reward += reward(prices, Outcome.IDLE.value, 0, 1)
        victim.drops_suffered += 1

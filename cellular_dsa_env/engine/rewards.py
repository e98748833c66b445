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
        ("delivered_mbit", np.float64),
        ("snr_db", np.float32),
        ("station", np.int32),
        ("drops_caused", np.int32),
        ("drops_suffered", np.int32),
        ("harm_caused", np.int32),
        ("outcome", np.int8),
        ("handover", np.bool_),
    ],
    align=True,
)
# What a station has earned over many decisions, and what for. Handovers count as requests.
TOTALS = np.dtype(
    [
        ("reward", np.float64),
        ("delivered_mbit", np.float64),
        ("station", np.int32),
        ("accepted", np.int32),
        ("blocked", np.int32),
        ("drops_caused", np.int32),
        ("drops_suffered", np.int32),
        ("harm_caused", np.int32),
    ],
    align=True,
)


class Prices(Struct):
    """What each event adds to the reward, or takes from it."""

    request: float = 1.0  # for one that is accepted, and off for one that is not
    mbit: float = 0.0
    drop_caused: float = 0.0
    drop_suffered: float = 0.0
    harm: float = 0.0


@inlined
def decision_reward(world: World, prices: Prices) -> float:
    """The papers' reward, +1 accepted and -1 blocked, less any penalty for the damage done."""
    if world.decided_outcome == Outcome.IDLE.value:
        return 0.0
    earned = prices.request if world.decided_outcome == Outcome.ACCEPTED.value else -prices.request
    return earned - prices.drop_caused * world.drops_caused - prices.harm * world.harm_caused


@inlined
def aftermath_reward(prices: Prices, drops_suffered: int, mbit: float) -> float:
    """What a station gets, whoever has decided, for the calls and files that it carried."""
    return prices.mbit * mbit - prices.drop_suffered * drops_suffered


@inlined
def delivered_mbit(world: World, station: int) -> float:
    """Sum the Mbit of the attempts that ended in the last step, at one station or (NONE) all."""
    mbit = 0.0
    for index in range(world.n_deliveries):
        delivery = world.files.deliveries[index]
        mbit += delivery.mbit if station == NONE or station == delivery.station else 0.0
    return mbit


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
    entry.harm_caused = world.harm_caused if decided else 0
    entry.delivered_mbit = delivered_mbit(world, station)
    entry.reward = aftermath_reward(prices, entry.drops_suffered, entry.delivered_mbit)
    entry.reward += decision_reward(world, prices) if decided else 0.0


@inlined
def add_earnings(world: World, prices: Prices, totals: Records) -> None:
    """Add the last decision, and the events since, to the TOTALS of each station of the network."""
    outcome = world.decided_outcome
    if outcome != Outcome.IDLE.value:
        decider = totals[world.decided_station]
        decider.reward += decision_reward(world, prices)
        decider.accepted += outcome == Outcome.ACCEPTED.value
        decider.blocked += outcome != Outcome.ACCEPTED.value
        decider.drops_caused += world.drops_caused
        decider.harm_caused += world.harm_caused
    for drop in range(world.n_reported_drops):
        victim = totals[world.drop_report[drop].station]
        victim.reward += aftermath_reward(prices, 1, 0.0)
        victim.drops_suffered += 1
    for index in range(world.n_deliveries):
        delivery = world.files.deliveries[index]
        totals[delivery.station].reward += aftermath_reward(prices, 0, delivery.mbit)
        totals[delivery.station].delivered_mbit += delivery.mbit

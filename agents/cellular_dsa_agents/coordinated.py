"""Coordination between neighbours, from sensing, callers' reports and stations' load messages.

An assignment's room is the lesser of two margins, in dB: the channel's clearance, and how far the
call's own SINR is over the drop threshold. A station takes the first assignment with room enough,
which packs calls tightly and leaves quiet channels for those who need them.
"""

from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cellular_dsa_agents.parameters import Positive, Share
from cellular_dsa_env import Call, CompiledAgent, Outcome, Station, compiled

MAX_GUARD_DB = 40.0
BLOCKS_PER_DROP = 10  # the ratio of the usual limits of service, 5% and 0.5%
OWN_ALLOWANCE_DB = 2.0  # the call's own SINR is sensed, and so needs less of a guard
AMPLE_SPARE_DB, LOWER_POWER_SPARE_DB = 1.0, 3.0
# A guard that has grown this far means that calls do not keep their SINR, so packing is unsafe.
SPREADING_GUARD_DB, SPREADING_SLOPE = 5.0, 3.0
WEAK_SHARE, WEAK_STEP_DB = 0.08, 0.1
FAILURE_SHARE, MARGIN_STEP_DB = 0.005, 0.2


class Coordinated(CompiledAgent, cache=True):
    """Takes the first channel, at the lowest power, that leaves room for it and its neighbours.

    Attributes:
        least_guard_db: Where the guard starts, and under which it never falls.
        rate: The share by which a drop widens the guard. Ten blocks undo that.
        reserved_share: The share of the channels that is kept for the station's weakest callers.
        guard_db: The room without which a new call is refused.
        margin_db: How far a sensed SINR must be from the admission threshold to be trusted.
        weak_snr_db: The SNR under which a caller is among the weakest.
    """

    name = "coordinated"
    needs: ClassVar[tuple[str, ...]] = ("sensing", "clearance")
    sets_power = True
    least_guard_db: Annotated[Positive, Field(le=MAX_GUARD_DB)] = 2.5
    rate: Share = 0.02
    reserved_share: Share = 0.0

    def start(self, station: Station) -> None:
        self.guard_db, self.weak_snr_db = float(self.least_guard_db), np.nan
        self.admission_sinr_db, self.drop_sinr_db = station.admission_sinr_db, station.drop_sinr_db
        self.has_files = station.has_files
        self.margin_db = 0.0
        # Where a call that is pushed out can move, only the guard that drops have added refuses.
        self.waived_db = self.guard_db if station.reassigns else 0.0
        self.n_open_channels = round((1 - self.reserved_share) * station.n_channels)
        self.levels_db = np.array(station.power_levels_db, float)
        self.lowest_level_first = np.argsort(self.levels_db)
        self.nothing_forbidden = np.zeros(self.levels_db.size * station.n_channels, np.float32)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return first_with_room(self, call, self.nothing_forbidden)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        if outcome == Outcome.LOW_SINR or (self.margin_db and outcome == Outcome.ACCEPTED):
            adapt_margin(self, call, channel, outcome == Outcome.LOW_SINR)
        if call.handover:
            return
        if outcome != Outcome.ACCEPTED:
            narrowed_db = self.guard_db / (1 + self.rate / BLOCKS_PER_DROP)
            self.guard_db = max(narrowed_db, self.least_guard_db)
        if np.isnan(self.weak_snr_db):
            self.weak_snr_db = call.snr_db
        # These steps cancel where WEAK_SHARE of the callers are under it.
        self.weak_snr_db += WEAK_STEP_DB * (WEAK_SHARE - (call.snr_db < self.weak_snr_db))

    def on_drop(self, channel: int) -> None:
        self.guard_db = min(self.guard_db * (1 + self.rate), MAX_GUARD_DB)


class CoordinatedDatabase(Coordinated, cache=True):
    """`coordinated`, without the assignments that the database says would harm an incumbent."""

    name = "coordinated-db"
    needs = ("sensing", "clearance", "incumbents")

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return first_with_room(self, call, call.would_harm)


@compiled
def first_with_room(agent: Coordinated, call: Call, forbidden: NDArray[np.float32]) -> int:
    """The first action with ample room. Failing that the roomiest, if it clears the guard."""
    # To refuse a handover is to drop it, and a refused file has failed as an interrupted one has.
    least_db = -np.inf if call.handover or agent.has_files else agent.guard_db - agent.waived_db
    ample_db, best, best_room_db = ample_room_db(agent), call.refuse, -np.inf
    may_use_reserve = call.handover or call.snr_db < agent.weak_snr_db
    busy, sensed_db, clearance_db = call.busy, call.interference_db, call.clearance_db
    needed_db = least_db + agent.levels_db[agent.lowest_level_first[0]]
    bearable_db = call.snr_db - agent.admission_sinr_db + agent.margin_db
    for channel in range(call.n_channels if may_use_reserve else agent.n_open_channels):
        is_hopeless = (sensed_db[channel] > bearable_db) | (clearance_db[channel] <= needed_db)
        if (busy[channel] > 0) | is_hopeless:  # at any power; one branch costs less than three
            continue
        for level in agent.lowest_level_first:
            action, level_db = level * call.n_channels + channel, agent.levels_db[level]
            sinr_db = call.snr_db + level_db - sensed_db[channel]
            own_db = sinr_db - agent.drop_sinr_db + OWN_ALLOWANCE_DB
            room_db = min(own_db, clearance_db[channel] - level_db)
            spare_db = sinr_db - agent.admission_sinr_db
            if spare_db < -agent.margin_db or room_db <= least_db or forbidden[action]:
                continue
            if spare_db < agent.margin_db:  # it may not be admitted, so its room is never ample
                room_db = min(room_db, agent.guard_db + AMPLE_SPARE_DB + spare_db - agent.margin_db)
            if room_db >= ample_db and (level == 0 or own_db >= ample_db + LOWER_POWER_SPARE_DB):
                return int(action)
            if room_db > best_room_db:
                best, best_room_db = action, room_db
    return best


@compiled
def adapt_margin(agent: Coordinated, call: Call, action: int, failed: bool) -> None:
    """Step the margin, so that it settles where FAILURE_SHARE of the trusted attempts fail."""
    level, channel = divmod(action, call.n_channels)
    sinr_db = call.snr_db + agent.levels_db[level] - call.interference_db[channel]
    if sinr_db >= agent.admission_sinr_db + agent.margin_db:
        agent.margin_db = max(agent.margin_db + MARGIN_STEP_DB * (failed - FAILURE_SHARE), 0.0)


@compiled
def ample_room_db(agent: Coordinated) -> float:
    """Return the room that ends the search: just over the guard, until drops widen that."""
    if agent.has_files:  # a file always takes the roomiest
        return np.inf
    spreading_db = SPREADING_SLOPE * max(agent.guard_db - SPREADING_GUARD_DB, 0.0)
    return agent.guard_db + AMPLE_SPARE_DB + spreading_db

"""Fixed channel allocation, as a planner would lay it out."""

import functools

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_agents.colouring import colour_stations
from cellular_dsa_agents.parameters import Size
from cellular_dsa_agents.planning import estimate_loss, plan_channels
from cellular_dsa_env import Call, CompiledAgent, SitePlan, Station, best_free_channel

REUSE_FACTORS = (3, 4, 7, 9, 12)  # of the textbooks' patterns
MAX_PATTERN_STATIONS = 1000  # a search of patterns for more would take longer than most runs


class FixedReuse(CompiledAgent, cache=True):
    """Takes any free channel of those that a plan gives to this station.

    Attributes:
        groups: The reuse factor: the channels are divided into so many equal groups, or fewer if
            fewer do as well. By default each station gets its own set of channels, sized for its
            traffic, unless a regular pattern is expected to lose fewer calls.
        group: A number that the stations with the same channels share.
        owned: For each channel, 1 if this station may use it, else 0.
    """

    name = "fixed-reuse"
    needs = ("site_plan",)
    groups: Size | None = None

    def start(self, station: Station) -> None:
        assert station.site_plan is not None
        plan = station.site_plan, station.n_channels, self.groups, self.spare_channels()
        group, owned = _allocate(*plan)
        self.group, self.owned = int(group[station.index]), 1.0 * owned[station.index]

    def spare_channels(self) -> int:
        """How many channels the plan must add to those that a station's new calls need."""
        return 0

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return best_free_channel(self.owned, call.busy, rng, 1.0)


@functools.lru_cache(maxsize=2)  # every station asks about its plan, and a used one about its last
def _allocate(
    plan: SitePlan, n_channels: int, groups: int | None, spare: int
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Each station's group, and the channels that it owns."""
    if groups is None:
        owned = _best_plan(plan, n_channels, spare)
        return np.unique(owned, axis=0, return_inverse=True)[1].ravel(), owned
    n_groups = min(groups, n_channels)
    if plan.is_grid:
        group = colour_stations(plan, n_groups)
    else:
        group = plan_channels(plan, n_groups, one_each=True).argmax(axis=1)
    return group, _share_equally(group, n_channels)


def _best_plan(plan: SitePlan, n_channels: int, spare: int) -> NDArray[np.bool_]:
    """Choose the planner's allocation or a regular pattern, whichever should lose the least."""
    candidates = [plan_channels(plan, n_channels, spare=spare)]
    if len(plan.load_erlangs) <= MAX_PATTERN_STATIONS:
        patterns = (colour_stations(plan, each) for each in REUSE_FACTORS if each <= n_channels)
        candidates += [_share_equally(group, n_channels) for group in patterns]
    return min(candidates, key=lambda owned: estimate_loss(plan, owned, spare))


def _share_equally(group: NDArray[np.int64], n_channels: int) -> NDArray[np.bool_]:
    return np.asarray(np.arange(n_channels) % (group.max() + 1) == group[:, None])

"""Fixed channel allocation, as a planner would lay it out."""

import numpy as np

from cellular_dsa_agents.colouring import colour_stations
from cellular_dsa_agents.parameters import Size
from cellular_dsa_env import Call, CompiledAgent, Station, best_free_channel


class FixedReuse(CompiledAgent, cache=True):
    """Takes any free channel of the group that a plan gives to this station.

    Attributes:
        groups: The reuse factor. Fewer groups are made if there are fewer channels, or if
            fewer keep the stations that share a group just as far apart.
        group: This station's group.
        owned: For each channel, 1 if it is in that group, else 0.
    """

    name = "fixed-reuse"
    needs = ("site_plan",)
    groups: Size = 4

    def start(self, station: Station) -> None:
        assert station.site_plan is not None
        colours = colour_stations(station.site_plan, min(self.groups, station.n_channels))
        self.group = int(colours[station.index])
        self.owned = 1.0 * (np.arange(station.n_channels) % (colours.max() + 1) == self.group)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return best_free_channel(self.owned, call.busy, rng, 1.0)

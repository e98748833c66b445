"""Plots of results. Each draws on `ax`, or on a figure of its own that needs no display.

Each returns its axes: save the picture with `ax.figure.savefig("name.png")`.
"""

from cellular_dsa_baselines.plots.curves import (
    plot_load_curves,
    plot_station_cdf,
    plot_time_response,
)
from cellular_dsa_baselines.plots.maps import plot_network, plot_q_table, plot_quality_map

__all__ = [
    "plot_load_curves",
    "plot_network",
    "plot_q_table",
    "plot_quality_map",
    "plot_station_cdf",
    "plot_time_response",
]

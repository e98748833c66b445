"""Plots of results. Each draws on `ax`, or on a figure of its own that needs no display.

Each returns its axes: save the picture with `ax.figure.savefig("name.pdf")`.
"""

from cellular_dsa_baselines.plots.curves import plot_load_curves, plot_time_response
from cellular_dsa_baselines.plots.distributions import (
    plot_coupling_loss_cdf,
    plot_power_cdf,
    plot_sinr_cdf,
    plot_station_cdf,
    plot_wideband_sinr_cdf,
)
from cellular_dsa_baselines.plots.maps import plot_coverage_map, plot_network
from cellular_dsa_baselines.plots.q_table import plot_q_table
from cellular_dsa_baselines.plots.quality_map import plot_quality_map
from cellular_dsa_baselines.plots.searches import plot_fewest_channels, plot_usable_load
from cellular_dsa_baselines.plots.style import panels

__all__ = [
    "panels",
    "plot_coupling_loss_cdf",
    "plot_coverage_map",
    "plot_fewest_channels",
    "plot_load_curves",
    "plot_network",
    "plot_power_cdf",
    "plot_q_table",
    "plot_quality_map",
    "plot_sinr_cdf",
    "plot_station_cdf",
    "plot_time_response",
    "plot_usable_load",
    "plot_wideband_sinr_cdf",
]

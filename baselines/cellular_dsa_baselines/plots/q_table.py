"""The heat map of what a network's agents have learned."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.figure import plain_text, shortened
from cellular_dsa_baselines.plots.series import check_result
from cellular_dsa_env import Result

MAX_NAMED_ROWS = 20


def plot_q_table(result: Result, attribute: str = "q", *, ax: Axes | None = None) -> Axes:
    """Draw what each station's agent ended with for each channel, or grey if it has none."""
    check_result(result)
    scenario, ax = result.scenario, style.own_axes(ax, (6.4, 4.8))
    tables = [getattr(agent, attribute, ()) for agent in result.agents]
    table = np.full((scenario.n_stations, scenario.n_channels), np.nan)
    rows = [station for station, own in enumerate(tables) if np.shape(own) == table.shape[1:]]
    if not rows:
        raise ValueError(f"no agent has an attribute {attribute!r} with a value for each channel")
    table[rows] = [tables[station] for station in rows]
    reach = np.abs(table[np.isfinite(table)]).max(initial=0) or 1
    ax.set_facecolor(style.FAINT)
    image = ax.imshow(
        table, "RdBu", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest"
    )
    bar = ax.figure.colorbar(image, ax=ax)
    bar.set_label("Q-value" if attribute == "q" else attribute, **plain_text(attribute))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if scenario.n_stations <= MAX_NAMED_ROWS:
        names = [shortened(name, 24) for name in scenario.station_names]
        ax.set_yticks(range(scenario.n_stations), names, **plain_text(*names))
    ax.set(xlabel="Channel", ylabel="Station")
    style.set_title(ax, f"{scenario.name} after {result.hours:g} hours")
    return ax

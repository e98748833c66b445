"""Learning curves as a picture."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.training.card import Card
from cellular_dsa_env import Scenario, limits_of


def plot_learning_curves(cards: Mapping[str, Card], scenario: Scenario) -> list[Axes]:
    """Plot the rates in each round of some labelled trainings, and the load if it changed."""
    limits = {measure.name: limit for measure, limit in limits_of(scenario).items()}
    names = {measure.name: measure.label for measure in limits_of(scenario)}
    if any(len({point.load for point in card.curve}) > 1 for card in cards.values()):
        names["load"] = style.load_label(scenario.load_key)
    axes: list[Axes] = list(style.panels(columns=len(names), inches=(4.4, 3.3))[0])
    for ax, (metric, name) in zip(axes, names.items(), strict=True):
        for index, (label, card) in enumerate(cards.items()):
            steps = [point.steps for point in card.curve]
            values = [getattr(point, metric) for point in card.curve]
            ax.plot(steps, values, label=label, gid="series", **style.line_style(index))
        if limit := limits.get(metric):
            ax.axhline(limit, color=style.INK, linewidth=0.8, linestyle=":")
        if limit and metric != "harm":  # whose best value, 0, a log scale would hide
            ax.set_yscale("log", nonpositive="mask")
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ax.yaxis.set_minor_formatter(NullFormatter())
        if metric != "load":
            ax.yaxis.set_major_formatter(style.percent_format())
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        style.finish(ax, "Training steps", name)
    return axes

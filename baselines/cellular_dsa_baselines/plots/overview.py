"""The plots that a comparison leaves in its folder."""

from pathlib import Path

from cellular_dsa_baselines.plots import curves, style

MAX_ROWS = 4


def save_overview(study: curves.Comparison, folder: Path) -> None:
    """The means against each swept key, and some settings over stations and over time."""
    runs = study.runs
    swept = [axis for axis in study.axes if runs[axis].nunique() > 1] or study.axes[:1]
    axes = style.panels(len(swept), 2)
    for row, axis in zip(axes, swept, strict=True):
        for ax, metric in zip(row, style.RATES, strict=True):
            curves.plot_load_curves(study, metric, x=axis, ax=ax)
    style.save(axes[0, 0], folder / "curves.png")

    settings = runs[swept].drop_duplicates()
    n_rows = min(len(settings), MAX_ROWS)
    spread = [row * (len(settings) - 1) // max(1, n_rows - 1) for row in range(n_rows)]
    plots = {"stations": curves.plot_station_cdf, "timeline": curves.plot_time_response}
    for name, plot in plots.items():
        axes = style.panels(n_rows, 2)
        for row, place in zip(axes, spread, strict=True):
            where = {axis: settings[axis].iloc[place] for axis in swept}
            for ax, metric in zip(row, style.RATES, strict=True):
                plot(study, metric, where=where, ax=ax)
            style.set_title(row[0], ", ".join(map(curves.describe, where, where.values())))
        style.save(axes[0, 0], folder / f"{name}.png")

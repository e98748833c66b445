"""Legends: where matplotlib finds the most room in the axes, or else under them."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.transforms import offset_copy

from cellular_dsa_baselines.plots.figure import PaperFigure, plain_text

LOOK: dict[str, Any] = {
    "fontsize": "small",
    "edgecolor": "none",
    "handlelength": 3,
    "handletextpad": 0.4,
}
MOST_AREA_SHARE = 0.12  # of the axes: a larger legend would hide something
MARGIN_INCHES = 0.08
X_LABEL_INCHES = 0.5
COLUMN_GAP_INCHES = 0.15


def add_legend(ax: Axes, keys: Sequence[Artist]) -> None:
    """List the artists by their labels."""
    box = _legend(ax, keys, loc="best").get_window_extent()
    if box.width * box.height > MOST_AREA_SHARE * ax.bbox.width * ax.bbox.height:
        add_legend_below(ax, keys)


def add_legend_below(ax: Axes, keys: Sequence[Artist], **look: Any) -> None:
    """Put a legend under the axes, in as many columns as fit. A figure of ours grows for it."""
    figure: Any = ax.figure.figure
    under_label = offset_copy(ax.transAxes, figure, y=-X_LABEL_INCHES)
    look |= {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": under_label}
    look |= {"borderaxespad": 0, "borderpad": 0, "columnspacing": 1, "frameon": False}
    if "ncols" not in look:
        column = _legend(ax, keys, **look).get_window_extent().width
        look["ncols"] = max(1, int(1.1 * ax.bbox.width / (column + COLUMN_GAP_INCHES * figure.dpi)))
    height = _legend(ax, keys, **look).get_window_extent().height
    if isinstance(figure, PaperFigure):
        grid = ax.get_gridspec()
        figure.make_room((grid.nrows if grid else 1) * height / figure.dpi)
    elif figure.get_layout_engine() is None:
        left, bottom, width, tall = ax.get_position(original=True).bounds
        label_pixels = (X_LABEL_INCHES + MARGIN_INCHES) * figure.dpi
        lacking = max(label_pixels / figure.bbox.height - bottom, 0)
        room = min(height / figure.bbox.height + lacking, 0.7 * tall)
        ax.set_position((left, bottom + room, width, tall - room))
        ax.set_in_layout(True)


def _legend(ax: Axes, keys: Sequence[Artist], **look: Any) -> Legend:
    # The space keeps a label that starts with an underscore in the legend.
    labels = [f" {key.get_label()}" for key in keys]
    legend = ax.legend(keys, labels, **(LOOK | look))
    options = plain_text(*labels)
    for text in legend.get_texts():
        text.set(**options)
    return legend

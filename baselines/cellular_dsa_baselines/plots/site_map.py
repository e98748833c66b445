"""What the maps share: their frame, the stations' symbols, and labels that do not collide."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.text import Annotation
from matplotlib.transforms import Affine2D, Bbox
from numpy.typing import NDArray
from scipy.spatial import KDTree

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.figure import plain_text, shortened
from cellular_dsa_env import Scenario

Floats = NDArray[np.float64]

SIDE_INCHES = 4.9  # the map's longer side, on a figure of its own
MARGIN_INCHES = 1.7, 1.0  # for the labels and a colour bar
MIN_SHARES = np.array([0.85, 0.6])  # of the longer side, to leave room for the title and the bar
MAX_NAMED_SITES = 50
RADIUS_POINTS = 1.8, 10.0
LEADER_POINTS = 12, 22, 34, 48  # the lengths tried for the line from a number to its station
SECTOR_FILL = 0.85  # of the angle that each cell of a site has
SECTOR_ENLARGEMENT = 1.4  # a wedge needs more room than a disc
DISC = Path.unit_circle()
MAST = Path([(0, 1.05), (-0.95, -0.7), (0.95, -0.7), (0, 1.05)], closed=True)
SIDES = (
    ((0, -1), "center", "top"),
    ((0, 1), "center", "bottom"),
    ((1, 0), "left", "center"),
    ((-1, 0), "right", "center"),
)
BACKING = {"boxstyle": "round,pad=0.12", "color": "white", "alpha": 0.8, "linewidth": 0}
NUMBER: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "fontsize": "small",
    "bbox": {"boxstyle": "circle,pad=0.2", "facecolor": "#FFF3B0", "linewidth": 0.8},
    "arrowprops": {"arrowstyle": "-", "linewidth": 0.8, "shrinkA": 0, "shrinkB": 1.5},
    "zorder": 6,
}


class SiteMap:
    """A map in kilometres that holds the stations, the incumbents and any other points."""

    def __init__(
        self, ax: Axes | None, scenario: Scenario, station_xy_m: Floats, *others_m: Floats
    ) -> None:
        self._scenario, self.stations_km = scenario, station_xy_m / 1000
        incumbents_m = [each.position_m for each in scenario.sharing.incumbents]
        self._incumbents_km = np.reshape(incumbents_m, (-1, 2)) / 1000
        self._sites_km, self._site = np.unique(self.stations_km, axis=0, return_inverse=True)
        others_km = (each / 1000 for each in others_m)
        self._frame(ax, np.vstack([self._sites_km, self._incumbents_km, *others_km]))
        unknown = np.full(len(station_xy_m), np.nan)
        self._azimuths_deg = scenario.station_columns.get("azimuth_deg", unknown)
        self.radius_points = self._symbol_radius_points()
        self._taken: list[Bbox] = []  # where no label may go, in pixels

    @property
    def has_sectors(self) -> bool:
        return not np.isnan(self._azimuths_deg).all()

    @property
    def counts(self) -> str:
        """How many stations there are, and on how many sites."""
        n_stations, n_sites = self._scenario.n_stations, self._scenario.n_sites
        sites = f" on {counted(n_sites, 'site')}" if n_sites < n_stations else ""
        return counted(n_stations, "station") + sites

    def scatter(self, xy_km: Floats, **look: Any) -> PathCollection:
        """Draw a marker at each point."""
        return self.ax.scatter(xy_km[:, 0], xy_km[:, 1], **look)

    def draw_stations(
        self, stations: Any, omni: Path = MAST, scale: float = 1, **look: Any
    ) -> PathCollection:
        """Draw each sector as a wedge that points its way, and each other station as `omni`."""
        n_cells = np.bincount(self._site)[self._site]
        half_angles_deg = SECTOR_FILL * 180 / np.maximum(n_cells, 3)
        shapes, enlargement = [], SECTOR_ENLARGEMENT if self.has_sectors else 1
        for azimuth, half, shared in zip(
            self._azimuths_deg[stations],
            half_angles_deg[stations],
            n_cells[stations] > 1,
            strict=True,
        ):
            if np.isnan(azimuth):
                shrunk = 0.5 if shared else 1 / enlargement
                shapes.append(omni.transformed(Affine2D().scale(shrunk)))
            else:
                shapes.append(Path.wedge(90 - azimuth - half, 90 - azimuth + half, 2))
        size = (scale * self.radius_points) ** 2
        symbols = self.scatter(self.stations_km[stations], s=size, zorder=3, **look)
        symbols.set_paths(shapes)
        return symbols

    def draw_incumbents(self, notes: list[str] | None = None) -> None:
        """Draw a star for each, with its number and its note."""
        star: dict[str, Any] = {"marker": "*", "color": "#F0E442", "edgecolors": "black"}
        if len(self._incumbents_km):
            self.scatter(self._incumbents_km, s=220, **star, linewidths=0.8, zorder=5)
        for index, place in enumerate(self._incumbents_km):
            text = f"incumbent {index}" + (f"\n{notes[index]}" if notes else "")
            self._label(text, place, 8, always=True, fontweight="bold")

    def name_sites(self, gap_points: float) -> None:
        """Name each site if they are few, and there is room beside it."""
        if len(self._sites_km) <= MAX_NAMED_SITES:
            for station, name in self._scenario.site_labels.items():
                self._label(shortened(name, 22), self.stations_km[station], gap_points)

    def number_stations(self, stations: NDArray[np.intp]) -> None:
        """Point at each with its place in the list, from 1, from the side that has most room."""
        bearings = np.radians(np.arange(15, 360, 30))
        around = np.column_stack([np.sin(bearings), np.cos(bearings)])
        offsets = np.vstack([around * (self.radius_points + each) for each in LEADER_POINTS])
        azimuths = np.radians(self._azimuths_deg[stations])
        facing = np.nan_to_num(np.column_stack([np.sin(azimuths), np.cos(azimuths)]))
        symbols = KDTree(self._in_points(np.vstack([self._sites_km, self._incumbents_km])))
        taken, clear = list(self._in_points(self.stations_km[stations])), self.radius_points + 9
        for rank, (station, way) in enumerate(zip(stations, facing, strict=True)):
            spots, tip = taken[rank] + offsets, 0.7 * self.radius_points * way
            is_inside = ((spots > 7) & (spots < self._size_points - 7)).all(axis=1)
            room = 3 * np.minimum(KDTree(taken).query(spots)[0], clear + 3)
            room += np.minimum(symbols.query(spots)[0], clear)
            best = np.argmax(room + 100 * is_inside - 0.1 * np.hypot(*(offsets - tip).T))
            taken.append(spots[best])
            number = self.ax.annotate(
                str(rank + 1),
                self.stations_km[station] + tip / self._points_per_km,
                tuple(offsets[best] - tip),
                textcoords="offset points",
                **NUMBER,
            )
            self._claim(number)

    def finish(self, title: str) -> Axes:
        """Label the axes."""
        self.ax.set(xlabel="East (km)", ylabel="North (km)")
        style.set_title(self.ax, f"{shortened(self._scenario.name, 16)}: {title}")
        return self.ax

    def _frame(self, ax: Axes | None, points_km: Floats) -> None:
        low_km, high_km = points_km.min(axis=0), points_km.max(axis=0)
        longest_km = (high_km - low_km).max() or 1.0
        margin = 0.1 if len(points_km) <= 4 * MAX_NAMED_SITES else 0.03
        size_km = np.maximum(
            high_km - low_km + 2 * margin * longest_km, MIN_SHARES * (1 + 2 * margin) * longest_km
        )
        self._corner_km = (low_km + high_km - size_km) / 2
        x_km, y_km = np.column_stack([self._corner_km, self._corner_km + size_km])
        width, height = SIDE_INCHES * size_km / size_km.max() + MARGIN_INCHES
        self.ax = style.own_axes(ax, (width, height))
        self.ax.set(xlim=x_km, ylim=y_km, aspect="equal")
        self.ax.ticklabel_format(useOffset=False, style="plain")
        self.ax.apply_aspect()
        self._size_points: Floats = np.array(self.ax.bbox.size) * 72 / self.ax.figure.dpi
        self._points_per_km = self._size_points[0] / size_km[0]

    def _in_points(self, xy_km: Floats) -> Floats:
        return np.asarray((xy_km - self._corner_km) * self._points_per_km)

    def _symbol_radius_points(self) -> float:
        """Choose a size at which most symbols stand clear, unless that makes a few dots tiny."""
        gaps_km = KDTree(self._sites_km).query(self._sites_km, k=[2])[0]
        clear = 0.45 * np.quantile(gaps_km, 0.3, method="lower") * self._points_per_km
        legible = min(0.14 * self._size_points.max() / len(self._sites_km) ** 0.5, 5)
        return float(
            np.clip(max(clear, legible), *RADIUS_POINTS)
            * (SECTOR_ENLARGEMENT if self.has_sectors else 1)
        )

    def _label(
        self, text: str, place_km: Floats, gap_points: float, always: bool = False, **look: Any
    ) -> None:
        """Label a place on its first free side. If none is free, under it or not at all."""
        look |= {"fontsize": "x-small", "bbox": BACKING, "zorder": 5, **plain_text(text)}
        symbols = []
        if len(self._sites_km) <= MAX_NAMED_SITES:
            others = self._sites_km[(self._sites_km != place_km).any(axis=1)]
            reach = 0.7 * self.radius_points * self.ax.figure.dpi / 72
            symbols = [Bbox([xy, xy]).padded(reach) for xy in self.ax.transData.transform(others)]
        for attempt, (way, ha, va) in enumerate(SIDES + SIDES[:always]):
            offset = gap_points * way[0], gap_points * way[1]
            label = self.ax.annotate(
                text, tuple(place_km), offset, textcoords="offset points", ha=ha, va=va, **look
            )
            box = label.get_window_extent()
            if attempt == len(SIDES) or not box.count_overlaps(self._taken + symbols):
                self._claim(label)
                return
            label.remove()

    def _claim(self, label: Annotation) -> None:
        label.set_in_layout(False)
        self._taken.append(label.get_window_extent().padded(2))


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as `1 site` and `2,000 sites`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

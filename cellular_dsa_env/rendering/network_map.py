"""The map: stations, users, and a line for each call in the colour of its channel."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from PIL.ImageDraw import ImageDraw

from cellular_dsa_env.arrays import Floats
from cellular_dsa_env.rendering import style
from cellular_dsa_env.rendering.scene import Scene, plain
from cellular_dsa_env.rendering.style import OVERSAMPLING
from cellular_dsa_env.scenario import Network, Scenario

MAX_NAMED_SITES = 100
MAX_NAME_LENGTH = 20
STAR_RADIUS = 10 * OVERSAMPLING
SECTOR_FILL = 0.7  # of the angle that each cell of a site has
MIN_SIDE = 48  # pixels, so that sites along a road are not cut in half


class NetworkMap:
    """Draws one layout, at most `side` pixels wide and high. North is up."""

    def __init__(self, scenario: Scenario, network: Network, side: int) -> None:
        low_m, high_m = np.reshape(network.bounds_m, (2, 2))
        self._pixels_per_m = OVERSAMPLING * side / (high_m - low_m).max()
        self._area, self._land = (high_m - low_m) * self._pixels_per_m, network.area
        width, height = np.maximum(self._area / OVERSAMPLING, MIN_SIDE).round().astype(int).tolist()
        self._size = OVERSAMPLING * width, OVERSAMPLING * height
        centre_m, flip = (low_m + high_m) / 2, np.array([1, -1]) * self._pixels_per_m
        self._stations = (network.station_xy_m - centre_m) * flip + np.divide(self._size, 2)
        self._users = (network.user_xy_m - centre_m) * flip + np.divide(self._size, 2)
        incumbents_m = np.reshape(
            [each.position_m for each in scenario.sharing.incumbents], (-1, 2)
        )
        incumbents = (incumbents_m - centre_m) * flip + np.divide(self._size, 2)
        self._incumbents = incumbents.clip(STAR_RADIUS, np.subtract(self._size, STAR_RADIUS))
        self._mast_radius = self._radius(scenario.n_sites, share=0.13, largest=9)
        cells = network.cells
        half_deg = SECTOR_FILL * 180 / np.maximum(np.bincount(cells.site)[cells.site], 3)
        self._bearings_deg = np.column_stack(
            [cells.azimuth_deg - half_deg, cells.azimuth_deg + half_deg]
        )
        self._site_radius = self._mast_radius * (1 if np.isnan(cells.azimuth_deg).all() else 1.6)
        self._colours = style.channel_colours(scenario.n_channels)
        self._line_colours = [style.faded(colour, 0.7) for colour in self._colours]

        self._backdrop = self._ground_with_users()
        if scenario.n_sites <= MAX_NAMED_SITES:
            self._write_names(scenario.site_labels)
        self._is_to_scale = scenario.layout.kind != "schematic"

    def paint(self, scene: Scene) -> Image.Image:
        """Draw the map at one moment."""
        image = self._backdrop.copy()
        draw = ImageDraw(image)
        self._draw_calls(draw, scene)
        if request := scene.request:
            for line in self._lines([request.position], [request.station])[:, 0].tolist():
                draw.line(line, style.BRIGHT, 3)
            x, y = self._users[request.position]
            style.ring(draw, x, y, 7 * OVERSAMPLING, style.BRIGHT)
        self._draw_stations(draw, scene)
        self._draw_marks(draw, scene)
        for (x, y), incumbent in zip(self._incumbents.tolist(), scene.incumbents):
            symbol, colour = style.INCUMBENT_LOOKS[incumbent.state]
            style.dot(draw, x, y, 1.3 * STAR_RADIUS, style.GROUND)
            symbol(draw, x, y, STAR_RADIUS, colour)
        if self._is_to_scale:
            self._draw_scale(draw)
        return image.reduce(OVERSAMPLING)

    def _draw_calls(self, draw: ImageDraw, scene: Scene) -> None:
        calls = scene.calls
        radius = self._radius(max(len(calls), len(self._stations)), share=0.1, largest=3.5)
        width = round(radius / 2.5)
        # Of the calls on one link, only the last would show.
        links = calls["position"].astype(np.int64) * len(self._stations) + calls["station"]
        calls = calls.take(np.sort(len(calls) - 1 - np.unique(links[::-1], return_index=True)[1]))
        channels = calls["channel"].tolist()
        for lines in self._lines(calls["position"], calls["station"]):
            for line, channel in zip(_rows(lines), channels):
                draw.line(line, self._line_colours[channel], width)
        for (x, y), channel in zip(_rows(self._users[calls["position"]]), channels):
            style.dot(draw, x, y, radius, self._colours[channel])

    def _draw_stations(self, draw: ImageDraw, scene: Scene) -> None:
        cells = zip(_rows(self._stations), _rows(self._bearings_deg))
        for ((x, y), bearings), is_on, is_over in zip(cells, scene.stations_on, scene.over_limits):
            colour = style.MUTED if not is_on else style.OVER_LIMITS if is_over else style.BRIGHT
            if not math.isnan(bearings[0]):
                style.sector(draw, x, y, self._site_radius, colour, bearings, is_on)
            else:
                (style.mast if is_on else style.hollow_mast)(draw, x, y, self._mast_radius, colour)

    def _draw_marks(self, draw: ImageDraw, scene: Scene) -> None:
        blocks, drops = scene.blocks_by_user.strength, scene.drops_by_user.strength
        radius = self._radius(int(np.count_nonzero(blocks + drops)), share=0.08, largest=6.5)
        for strength, symbol, colour in (
            (blocks, style.cross, style.BLOCKED),
            (drops, style.diamond, style.DROPPED),
        ):
            strengths = strength[strength > 0].tolist()
            shades = {each: style.faded(colour, 0.3 + 0.7 * each) for each in set(strengths)}
            for (x, y), each in zip(_rows(self._users[strength > 0]), strengths):
                symbol(draw, x, y, radius, shades[each])

    def _lines(self, users: ArrayLike, stations: ArrayLike) -> Floats:
        """Give the links by end, link and coordinate. One round the edge is drawn twice."""
        start, end = self._users.take(users, axis=0), self._stations.take(stations, axis=0)
        if not self._land.wraps:
            return np.hstack([start, end])[None]
        flip = np.array([1, -1]) * self._pixels_per_m
        lap = end - start - flip * np.column_stack(self._land.shortest(*((end - start) / flip).T))
        return np.stack([np.hstack([start, end - lap]), np.hstack([start + lap, end])])

    def _radius(self, count: int, share: float, largest: float) -> float:
        """Give a share of the distance between `count` evenly spread symbols, in drawn pixels."""
        spacing = math.sqrt(math.prod(self._size) / max(count, 1))
        return min(max(share * spacing, 1.2 * OVERSAMPLING), largest * OVERSAMPLING)

    def _ground_with_users(self) -> Image.Image:
        image = Image.new("RGB", self._size, style.GROUND)
        side = round(self._radius(len(self._users), share=0.15, largest=2))
        is_crowded = side < 2 * OVERSAMPLING - 1
        draw, corners = ImageDraw(image), self._users - side / 2
        for offset in np.ndindex(side, side):
            points = (corners + offset).ravel().tolist()
            draw.point(points, style.faded(style.USER, 0.6 if is_crowded else 1))
        return image

    def _write_names(self, names: dict[int, str]) -> None:
        """Under each mast, unless another name is in the way."""
        draw, font = ImageDraw(self._backdrop), style.font(11 * OVERSAMPLING)
        taken: list[tuple[float, float, float]] = []
        for station, name in names.items():
            (x, y), name = self._stations[station].tolist(), plain(name, MAX_NAME_LENGTH)
            half = font.getlength(name) / 2 + OVERSAMPLING
            x = min(max(x, half), self._size[0] - half)
            y = min(y + self._site_radius, self._size[1] - 1.2 * font.size)
            if all(
                abs(x - x2) > half + half2 or abs(y - y2) > font.size for x2, y2, half2 in taken
            ):
                taken.append((x, y, half))
                draw.text((x, y), name, style.MUTED, font, anchor="ma")

    def _draw_scale(self, draw: ImageDraw) -> None:
        length_m = 10 ** math.floor(math.log10(self._size[0] / 4 / self._pixels_per_m))
        label = f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"
        left, y = 8 * OVERSAMPLING, 9 * OVERSAMPLING
        right = left + length_m * self._pixels_per_m
        font = style.font(10 * OVERSAMPLING)
        draw.rectangle((0, 0, right + left + font.getlength(label), 2 * y), style.GROUND)
        draw.line((left, y, right, y), style.MUTED, 2 * OVERSAMPLING)
        draw.text((right + left / 2, y), label, style.MUTED, font, "lm")


def _rows(table: Floats) -> Iterator[Any]:
    """Iterate over rows as tuples of floats. Lists would keep the garbage collector busy."""
    return zip(*table.T.tolist())

"""The panel beside the map: the clock, the gauges, the calls on each channel, and the legend."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ImageDraw import ImageDraw

from cellular_dsa_env.rendering import style
from cellular_dsa_env.rendering.scene import (
    FileFigures,
    Scene,
    counted_limits,
    mbps,
    percent,
    plain,
)
from cellular_dsa_env.rendering.style import BRIGHT, MUTED, OVERSAMPLING, font
from cellular_dsa_env.scenario import Scenario

WIDTH = 272
BAR_OFFSET, BAR_HEIGHT = 32, 8  # of a gauge, whose limit is at half of its width


class Spacing(NamedTuple):
    """Where the parts start, in pixels from the top."""

    gauges: tuple[int, ...]
    note_offset: int  # of the line under a gauge
    limit_label: tuple[float, str]  # its x and its anchor
    channels_top: int
    channels_bottom: int
    legend_top: int
    legend_pitch: int


ROOMY = Spacing((92, 184), 62, (WIDTH / 2, "ma"), 278, 404, 446, 26)
WITH_INCUMBENTS = Spacing((76, 146, 216), 45, (WIDTH, "ra"), 294, 380, 408, 23)


class Panel:
    """Draws the figures of one scenario's episodes."""

    def __init__(self, scenario: Scenario, height: int) -> None:
        self._scenario, self._colours = scenario, style.channel_colours(scenario.n_channels)
        self._spacing = spacing = WITH_INCUMBENTS if scenario.sharing.incumbents else ROOMY
        self._backdrop = _legend(scenario, spacing, height)
        draw, bottom = ImageDraw(self._backdrop), spacing.channels_bottom
        draw.text((0, 0), plain(scenario.name, 20), BRIGHT, font(21))
        sizes = f"stations {scenario.n_stations:,}    users {scenario.n_users:,}"
        draw.text((0, 30), sizes, MUTED, font(12))
        if scenario.radio.link == "downlink":
            draw.text((WIDTH, 30), "downlink", BRIGHT, font(12), "ra")
        title = f"Live {scenario.traffic_kind.arrival}s by channel"
        draw.text((0, spacing.channels_top), title, BRIGHT, font(14))
        draw.line((0, bottom + 1, WIDTH, bottom + 1), style.USER)
        labels_top = bottom + (9 if scenario.sharing.incumbents else 5)
        for x, anchor, channel in (0, "la", 0), (WIDTH, "ra", scenario.n_channels - 1):
            draw.text((x, labels_top), str(channel), MUTED, font(11), anchor)

        # Two rows are for the counted measures, and the third for harm.
        self._gauges = list(zip(spacing.gauges[:2], counted_limits(scenario).items()))
        for top, (measure, limit) in self._gauges:
            self._label_gauge(draw, top, measure.label.replace(" probability", ""), limit)
        for top in spacing.gauges[2:]:
            self._label_gauge(draw, top, "Harm", scenario.service.max_harm)

    def paint(self, scene: Scene) -> Image.Image:
        """Draw the panel at one moment."""
        image = self._backdrop.copy()
        draw = ImageDraw(image)
        draw.text((0, 52), scene.clock, BRIGHT, font(15))
        for top, (measure, limit) in self._gauges:
            note = f"{measure.events_in(scene.total):,} of {measure.trials_in(scene.total):,}"
            note += f" {self._scenario.traffic_kind.request}s"
            self._fill_gauge(draw, top, float(measure.share_in(scene.total)), limit, note)
        if scene.files:
            self._draw_throughputs(draw, scene.files)
        if scene.incumbents:
            self._draw_incumbents(draw, scene)
        self._draw_channels(draw, scene)
        return image

    def _draw_throughputs(self, draw: ImageDraw, files: FileFigures) -> None:
        second = self._spacing.gauges[1]  # files have only one gauge
        draw.text((0, second + 23), "Throughput (Mbit/s)", BRIGHT, font(14), "ls")
        draw.text((WIDTH, second + 23), mbps(files.throughput_mbps), BRIGHT, font(24), "rs")
        for top, name, rate_mbps in (
            (second + 31, "5th percentile of users", files.throughput_p5_mbps),
            (second + 48, "carried by the network", files.carried_mbps),
        ):
            draw.text((0, top), name, MUTED, font(12))
            draw.text((WIDTH, top), mbps(rate_mbps), MUTED, font(12), "ra")

    def _draw_incumbents(self, draw: ImageDraw, scene: Scene) -> None:
        """Draw the worst harm, and a strip under the channels that incumbents use."""
        states = [each.state for each in scene.incumbents]
        note = f"{len(states) - states.count('off')} of {len(states)} incumbents on"
        limit = self._scenario.service.max_harm
        self._fill_gauge(draw, self._spacing.gauges[2], scene.harm, limit, note)
        top, pitch = self._spacing.channels_bottom + 3, WIDTH / len(self._colours)
        for state, incumbent in zip(states, self._scenario.sharing.incumbents):
            for channel in incumbent.channels if state != "off" else ():
                box = channel * pitch, top, (channel + 1) * pitch, top + 3
                draw.rectangle(box, style.INCUMBENT_LOOKS[state][1])

    def _draw_channels(self, draw: ImageDraw, scene: Scene) -> None:
        top, bottom = self._spacing.channels_top, self._spacing.channels_bottom
        draw.text((WIDTH, top), f"{len(scene.calls):,}", BRIGHT, font(14), "ra")
        counts = np.bincount(scene.calls["channel"])
        pitch = WIDTH / len(self._colours)
        gap = 2 if pitch > 3 else 1
        # The scale moves in powers of two, so that the bars do not jump in every frame.
        full_count = max(1 << int(counts.max(initial=1) - 1).bit_length(), 8)
        step = (bottom - top - 28) / full_count
        for channel in np.flatnonzero(counts).tolist():
            left = round(channel * pitch)
            right = max(round((channel + 1) * pitch) - gap, left)
            draw.rectangle(
                (left, bottom - counts[channel] * step, right, bottom), self._colours[channel]
            )

    def _label_gauge(self, draw: ImageDraw, top: int, title: str, limit: float) -> None:
        bar_top, (x, anchor) = top + BAR_OFFSET, self._spacing.limit_label
        draw.text((0, top + 23), title, BRIGHT, font(14), "ls")
        draw.rectangle((0, bar_top, WIDTH, bar_top + BAR_HEIGHT), style.faded(style.USER, 0.4))
        draw.line((WIDTH / 2, bar_top - 3, WIDTH / 2, bar_top + BAR_HEIGHT + 3), MUTED)
        draw.text((x, bar_top + 13), f"limit {100 * limit:g}%", MUTED, font(11), anchor)

    def _fill_gauge(self, draw: ImageDraw, top: int, rate: float, limit: float, note: str) -> None:
        colour = style.OVER_LIMITS if rate > limit else BRIGHT
        draw.text((WIDTH, top + 23), percent(rate), colour, font(24), "rs")
        if rate > 0:
            right = WIDTH * rate / max(2 * limit, rate)
            draw.rectangle((0, top + BAR_OFFSET, right, top + BAR_OFFSET + BAR_HEIGHT), colour)
        draw.text((0, top + self._spacing.note_offset), note, MUTED, font(12))


def _legend(scenario: Scenario, spacing: Spacing, height: int) -> Image.Image:
    call, has_sectors = scenario.traffic_kind.arrival, "azimuth_deg" in scenario.station_columns
    on, off = (_cell, _hollow_cell) if has_sectors else (style.mast, style.hollow_mast)
    keys = [
        (on, 7, BRIGHT, "sector" if has_sectors else "station"),
        (style.dot, 1.2, MUTED, "user"),
        (on, 7, style.OVER_LIMITS, "over a limit"),
        (style.dot, 3.5, style.channel_colours(3)[1], f"live {call}"),
        (off, 7, MUTED, "switched off"),
        (style.ring, 7, BRIGHT, f"waiting {call}"),
        (style.cross, 6, style.BLOCKED, "new block"),
        (style.diamond, 6, style.DROPPED, "new drop"),
    ]
    for state, (symbol, colour) in style.INCUMBENT_LOOKS.items():
        if scenario.sharing.incumbents:
            keys.append((symbol, 6, colour, state if state == "harmed" else f"incumbent {state}"))
    image = Image.new("RGB", (OVERSAMPLING * WIDTH, OVERSAMPLING * height), style.PAGE)
    draw = ImageDraw(image)
    for index, (symbol, radius, colour, label) in enumerate(keys):
        row, column = divmod(index, 2)
        x = OVERSAMPLING * (8 + column * WIDTH / 2)
        y = OVERSAMPLING * (spacing.legend_top + 10 + spacing.legend_pitch * row)
        symbol(draw, x, y, OVERSAMPLING * radius, colour)
        draw.text((x + 16 * OVERSAMPLING, y), label, MUTED, font(12 * OVERSAMPLING), "lm")
    return image.reduce(OVERSAMPLING)


def _cell(draw: ImageDraw, x: float, y: float, radius: float, colour: style.Colour) -> None:
    style.sector(draw, x, y + radius, 1.8 * radius, colour, (-40, 40), is_on=True)


def _hollow_cell(draw: ImageDraw, x: float, y: float, radius: float, colour: style.Colour) -> None:
    style.sector(draw, x, y + radius, 1.8 * radius, colour, (-40, 40), is_on=False)

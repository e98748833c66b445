"""The panel beside the map: the clock, BP and DP, the calls on each channel, and the legend."""

import numpy as np
from PIL import Image
from PIL.ImageDraw import ImageDraw

from cellular_dsa_env.rendering import style
from cellular_dsa_env.rendering.scene import Scene, percent, plain
from cellular_dsa_env.rendering.style import BRIGHT, MUTED, OVERSAMPLING, font
from cellular_dsa_env.scenario import Scenario

WIDTH = 272
BLOCKING_TOP, DROPPING_TOP, CHANNELS_TOP, LEGEND_TOP = 92, 184, 278, 446
BAR_OFFSET, BAR_HEIGHT = 32, 8  # of a gauge, whose limit is at half of its width
CHANNELS_BOTTOM = 404
LEGEND = (
    (style.mast, 7, BRIGHT, "station"),
    (style.dot, 1.2, MUTED, "user"),
    (style.mast, 7, style.OVER_LIMITS, "over a limit"),
    (style.dot, 3.5, style.channel_colours(3)[1], "live call"),
    (style.hollow_mast, 7, MUTED, "switched off"),
    (style.ring, 7, BRIGHT, "waiting call"),
    (style.cross, 6, style.BLOCKED, "new block"),
    (style.diamond, 6, style.DROPPED, "new drop"),
)


class Panel:
    """Draws the figures of one scenario's episodes."""

    def __init__(self, scenario: Scenario, height: int) -> None:
        self._limits = scenario.service
        self._colours = style.channel_colours(scenario.n_channels)
        self._backdrop = _legend(height)
        draw = ImageDraw(self._backdrop)
        draw.text((0, 0), plain(scenario.name, 20), BRIGHT, font(21))
        sizes = f"stations {scenario.n_stations:,}    users {scenario.n_users:,}"
        draw.text((0, 30), sizes, MUTED, font(12))
        _label_gauge(draw, BLOCKING_TOP, "Blocking (BP)", self._limits.max_blocking)
        _label_gauge(draw, DROPPING_TOP, "Dropping (DP)", self._limits.max_dropping)
        draw.text((0, CHANNELS_TOP), "Live calls by channel", BRIGHT, font(14))
        draw.line((0, CHANNELS_BOTTOM + 1, WIDTH, CHANNELS_BOTTOM + 1), style.USER)
        for x, anchor, channel in (0, "la", 0), (WIDTH, "ra", scenario.n_channels - 1):
            draw.text((x, CHANNELS_BOTTOM + 5), str(channel), MUTED, font(11), anchor)

    def paint(self, scene: Scene) -> Image.Image:
        """The panel at one moment."""
        image = self._backdrop.copy()
        draw, total, limits = ImageDraw(image), scene.total, self._limits
        draw.text((0, 52), scene.clock, BRIGHT, font(15))
        _fill_gauge(draw, BLOCKING_TOP, float(total.blocking), limits.max_blocking)
        _fill_gauge(draw, DROPPING_TOP, float(total.dropping), limits.max_dropping)
        for top, part, whole in (
            (BLOCKING_TOP, total.blocked, total.offered),
            (DROPPING_TOP, total.dropped, total.accepted),
        ):
            draw.text((0, top + 62), f"{part:,} of {whole:,} calls", MUTED, font(12))
        self._draw_channels(draw, scene)
        return image

    def _draw_channels(self, draw: ImageDraw, scene: Scene) -> None:
        draw.text((WIDTH, CHANNELS_TOP), f"{len(scene.calls):,}", BRIGHT, font(14), "ra")
        counts = np.bincount(scene.calls["channel"])
        pitch = WIDTH / len(self._colours)
        gap = 2 if pitch > 3 else 1
        # The scale moves in powers of two, so that the bars do not jump in every frame.
        full_count = max(1 << int(counts.max(initial=1) - 1).bit_length(), 8)
        step = (CHANNELS_BOTTOM - CHANNELS_TOP - 28) / full_count
        for channel in np.flatnonzero(counts).tolist():
            left = round(channel * pitch)
            right = max(round((channel + 1) * pitch) - gap, left)
            box = (left, CHANNELS_BOTTOM - counts[channel] * step, right, CHANNELS_BOTTOM)
            draw.rectangle(box, self._colours[channel])


def _label_gauge(draw: ImageDraw, top: int, title: str, limit: float) -> None:
    bar_top = top + BAR_OFFSET
    draw.text((0, top + 23), title, BRIGHT, font(14), "ls")
    draw.rectangle((0, bar_top, WIDTH, bar_top + BAR_HEIGHT), style.faded(style.USER, 0.4))
    draw.line((WIDTH / 2, bar_top - 3, WIDTH / 2, bar_top + BAR_HEIGHT + 3), MUTED)
    draw.text((WIDTH / 2, bar_top + 13), f"limit {100 * limit:g}%", MUTED, font(11), "ma")


def _fill_gauge(draw: ImageDraw, top: int, rate: float, limit: float) -> None:
    colour = style.OVER_LIMITS if rate > limit else BRIGHT
    draw.text((WIDTH, top + 23), percent(rate), colour, font(24), "rs")
    if rate > 0:
        right = WIDTH * rate / max(2 * limit, rate)
        draw.rectangle((0, top + BAR_OFFSET, right, top + BAR_OFFSET + BAR_HEIGHT), colour)


def _legend(height: int) -> Image.Image:
    image = Image.new("RGB", (OVERSAMPLING * WIDTH, OVERSAMPLING * height), style.PAGE)
    draw = ImageDraw(image)
    for index, (symbol, radius, colour, label) in enumerate(LEGEND):
        row, column = divmod(index, 2)
        x, y = OVERSAMPLING * (8 + column * WIDTH / 2), OVERSAMPLING * (LEGEND_TOP + 10 + 26 * row)
        symbol(draw, x, y, OVERSAMPLING * radius, colour)
        draw.text((x + 16 * OVERSAMPLING, y), label, MUTED, font(12 * OVERSAMPLING), "lm")
    return image.reduce(OVERSAMPLING)

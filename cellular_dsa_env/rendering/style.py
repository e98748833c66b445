"""The colours, the font and the symbols that the map and its legend share."""

import colorsys
from functools import cache
from pathlib import Path

import matplotlib
from PIL import ImageFont
from PIL.ImageDraw import ImageDraw

Colour = tuple[int, ...]

PAGE: Colour = (13, 17, 26)
GROUND: Colour = (22, 29, 43)
USER: Colour = (70, 82, 106)
MUTED: Colour = (143, 155, 178)
BRIGHT: Colour = (238, 242, 250)
BLOCKED: Colour = (255, 210, 50)
DROPPED: Colour = (255, 59, 72)
OVER_LIMITS: Colour = (240, 158, 136)

OVERSAMPLING = 2  # Pillow's shapes have jagged edges, so they are drawn large and then reduced


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """The font that matplotlib ships. Pillow's own lacks the letters of many place names."""
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)


@cache
def channel_colours(n_channels: int) -> list[Colour]:
    """From green through blue to violet, which leaves the warm colours for trouble."""
    colours = []
    for channel in range(n_channels):
        hue = 0.24 + 0.6 * channel / max(n_channels - 1, 1)
        rgb = colorsys.hls_to_rgb(hue, 0.74 if channel % 2 else 0.6, 0.8)
        colours.append(tuple(round(255 * part) for part in rgb))
    return colours


def faded(colour: Colour, strength: float) -> Colour:
    """Between the ground, at 0, and the colour, at 1."""
    pairs = zip(GROUND, colour, strict=True)
    return tuple(round(ground + strength * (part - ground)) for ground, part in pairs)


def dot(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """A call, or a user."""
    draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour)


def ring(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """The call that awaits a decision."""
    box = (x - radius, y - radius, x + radius, y + radius)
    draw.ellipse(box, outline=colour, width=_stroke(radius))


def cross(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """A block."""
    reach = 0.8 * radius
    for rise in (reach, -reach):
        draw.line((x - reach, y - rise, x + reach, y + rise), colour, _stroke(1.3 * radius))


def diamond(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """A drop."""
    reach = 1.2 * radius
    draw.polygon((x, y - reach, x + reach, y, x, y + reach, x - reach, y), colour)


def mast(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """A station."""
    base = y + 0.7 * radius
    draw.polygon((x, y - 1.1 * radius, x + radius, base, x - radius, base), colour)


def hollow_mast(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """A station that is switched off."""
    mast(draw, x, y, radius, colour)
    mast(draw, x, y + 0.05 * radius, 0.6 * radius, GROUND)


def _stroke(radius: float) -> int:
    return max(round(radius / 4), 1)

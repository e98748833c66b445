"""The colours, the font and the symbols that the map and its legend share."""

import colorsys
import math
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
INCUMBENT: Colour = (255, 165, 40)

OVERSAMPLING = 2  # Pillow's shapes have jagged edges, so they are drawn large and then reduced


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Load the font that matplotlib ships. Pillow's own lacks the letters of many place names."""
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)


@cache
def channel_colours(n_channels: int) -> list[Colour]:
    """Colour channels from green through blue to violet, leaving warm colours for trouble."""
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
    """Draw a call, or a user."""
    draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour)


def ring(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """Draw the call that awaits a decision."""
    box = (x - radius, y - radius, x + radius, y + radius)
    draw.ellipse(box, outline=colour, width=_stroke(radius))


def cross(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """Draw a block."""
    reach, width = 0.8 * radius, _stroke(1.3 * radius)
    draw.line((x - reach, y - reach, x + reach, y + reach), colour, width)
    draw.line((x - reach, y + reach, x + reach, y - reach), colour, width)


def diamond(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """Draw a drop."""
    reach = 1.2 * radius
    draw.polygon((x, y - reach, x + reach, y, x, y + reach, x - reach, y), colour)


def mast(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """Draw a station."""
    base = y + 0.7 * radius
    draw.polygon((x, y - 1.1 * radius, x + radius, base, x - radius, base), colour)


def hollow_mast(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """Draw a station that is switched off."""
    mast(draw, x, y, radius, colour)
    mast(draw, x, y + 0.05 * radius, 0.6 * radius, GROUND)


def sector(
    draw: ImageDraw,
    x: float,
    y: float,
    radius: float,
    colour: Colour,
    bearings_deg: tuple[float, float],
    is_on: bool,
) -> None:
    """Draw a cell that faces between two bearings. It is hollow while it is switched off."""
    box, (start, end) = (x - radius, y - radius, x + radius, y + radius), bearings_deg
    draw.pieslice(
        box, start - 90, end - 90, colour if is_on else GROUND, colour, _stroke(radius / 2)
    )


def star(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """Draw an incumbent that is on."""
    corners = ((radius * (0.5 if k % 2 else 1.2), k * math.pi / 5) for k in range(10))
    draw.polygon(
        [(x + r * math.sin(angle), y - r * math.cos(angle)) for r, angle in corners], colour
    )


def hollow_star(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """Draw an incumbent that is off."""
    star(draw, x, y, radius, colour)
    star(draw, x, y, 0.6 * radius, GROUND)


def ringed_star(draw: ImageDraw, x: float, y: float, radius: float, colour: Colour) -> None:
    """Draw an incumbent that is being harmed."""
    ring(draw, x, y, 1.3 * radius, colour)
    star(draw, x, y, 0.9 * radius, colour)


INCUMBENT_LOOKS = {
    "on": (star, INCUMBENT),
    "harmed": (ringed_star, DROPPED),
    "off": (hollow_star, MUTED),
}


def _stroke(radius: float) -> int:
    return max(round(radius / 4), 1)

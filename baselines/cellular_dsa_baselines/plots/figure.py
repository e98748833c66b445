"""The figure that plots make for themselves, and how it writes users' text."""

from collections.abc import Iterable
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

DPI = 110
FIRST_CJK_LETTER = "\u2e80"
CJK_FONTS = {
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),  # Linux
    *("Hiragino Sans", "Arial Unicode MS"),  # macOS
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),  # Windows
}


class PaperFigure(Figure):
    """Embeds TrueType fonts, which publishers ask for, in place of matplotlib's Type 3."""

    def __init__(self, width_inches: float, height_inches: float) -> None:
        super().__init__((width_inches, height_inches), dpi=DPI, layout="compressed")
        FigureCanvasAgg(self)
        engine: Any = self.get_layout_engine()
        engine.set(w_pad=0.08, h_pad=0.06)
        self._bare_height_inches = height_inches

    def make_room(self, inches: float) -> None:
        """Be at least so much taller than at first."""
        self.set_figheight(max(self.get_figheight(), self._bare_height_inches + inches))

    def savefig(self, fname: Any, **options: Any) -> None:
        # A file of several pages embeds its fonts when it is closed, by the settings of that time.
        fonts: Any = {} if isinstance(fname, PdfPages) else {"pdf.fonttype": 42, "ps.fonttype": 42}
        with matplotlib.rc_context(fonts):
            super().savefig(fname, **options)


def plain_text(*texts: str) -> dict[str, Any]:
    """Give the options for users' texts, which are never mathematics and may need a CJK font."""
    families = list(matplotlib.rcParams["font.family"])
    if max("".join(texts), default="") >= FIRST_CJK_LETTER:
        families += sorted(CJK_FONTS.intersection(fontManager.get_font_names()))
    return {"parse_math": False, "fontfamily": families}


def shortened(text: str, max_length: int) -> str:
    """Put a text on one line, and cut out its middle if it is long: names differ at the ends."""
    text = " ".join(text.split())
    half = max_length // 2
    return text if len(text) <= max_length else f"{text[:half]}…{text[1 - half :]}"


def all_shortened(texts: Iterable[str], max_length: int) -> list[str]:
    """Shorten texts, and number those that would then read alike."""
    short = [shortened(text, max_length) for text in texts]
    return [text + f" ({place})" * (short.count(text) > 1) for place, text in enumerate(short, 1)]

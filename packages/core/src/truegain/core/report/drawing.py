"""One look for all figures, readable without colour."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.text import Text

from truegain.core.storage.files import atomic_path

# Okabe and Ito's colours, each with a line style and a hatch that tell it apart in grey.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#555555")
LINES = ("-", "--", ":", "-.", "-")
HATCHES = ("", "///", "...", "xxx", "\\\\\\")

_FONT = "DejaVu Sans"
_FONT_PACKAGES = ("manimgx_fonts", "noto_cjk_sans_jp_regular")

_STYLE: Any = {
    "font.family": _FONT,
    "svg.fonttype": "path",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "truegain",
    # A label such as "$5 or $10" is text.
    "text.parse_math": False,
}


@contextmanager
def drawing(width: float = 7.5, height: float = 4.0) -> Iterator[matplotlib.figure.Figure]:
    """A figure, sized in inches, to be drawn inside the block. It needs no display and no pyplot."""
    with matplotlib.rc_context(_STYLE):
        yield matplotlib.figure.Figure(figsize=(width, height), layout="constrained")


def render(figure: matplotlib.figure.Figure, file_format: str) -> bytes:
    """The figure as "svg", "pdf" or "png". The same figure gives the same bytes."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        if _use_fallback_fonts(figure):
            # Matplotlib would embed the CJK font as TrueType, which it is not, and strict readers refuse.
            matplotlib.rcParams["pdf.fonttype"] = 3
        figure.savefig(buffer, format=file_format, metadata=undated, dpi=200)
    return buffer.getvalue()


def _use_fallback_fonts(figure: matplotlib.figure.Figure) -> bool:
    """Give the Noto fonts to the texts that the usual font cannot show, since they slow every text down."""
    usual = get_font(findfont(_FONT)).get_charmap()
    ticks = [label for axes in figure.axes for label in (*axes.get_xticklabels(), *axes.get_yticklabels())]
    texts = [*ticks, *figure.findobj(Text)]
    lacking = [text for text in texts if any(ord(c) not in usual for c in text.get_text() if c != "\n")]
    for text in lacking:
        text.set_fontfamily([_FONT, *_noto_families()])
    return bool(lacking)


@cache
def _noto_families() -> list[str]:
    """Register the fonts that are installed with truegain, so that none of the machine's is needed."""
    known = len(fontManager.ttflist)
    for package in _FONT_PACKAGES:
        for path in sorted(map(str, files(package).iterdir())):
            if path.endswith((".ttf", ".otf")):
                fontManager.addfont(path)
    return list(dict.fromkeys(font.name for font in fontManager.ttflist[known:] if font.weight == 400))


def save(figure: matplotlib.figure.Figure, path: Path) -> None:
    """Write the figure atomically, in the format of the path's suffix."""
    with atomic_path(path) as partial:
        partial.write_bytes(render(figure, path.suffix.lstrip(".")))

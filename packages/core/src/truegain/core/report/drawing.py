"""One look for all figures, readable without colour."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure

from truegain.core.files import atomic_path

# Okabe and Ito's colours, each with a line style and a hatch that tell it apart in grey.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#555555")
LINES = ("-", "--", ":", "-.", "-")
HATCHES = ("", "///", "...", "xxx", "\\\\\\")

_STYLE: Any = {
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
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        figure.savefig(buffer, format=file_format, metadata=undated, dpi=200)
    return buffer.getvalue()


def save(figure: matplotlib.figure.Figure, path: Path) -> None:
    """Write the figure atomically, in the format of the path's suffix."""
    with atomic_path(path) as partial:
        partial.write_bytes(render(figure, path.suffix.lstrip(".")))

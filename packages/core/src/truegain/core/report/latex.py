"""Text, tables and figures as LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

from truegain.core.report.blocks import Cell, Figure, Table, one_line

_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        # After a row's closing \\, a bare [ or * would be read as its argument.
        **{sign: "{" + sign + "}" for sign in "[]*"},
        # TeX stops at a control character.
        **dict.fromkeys([*map(chr, range(0x20)), *map(chr, range(0x7F, 0xA0))], "?"),
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "−": "$-$",
    }
)
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
# Two of these would be set as a dash or a quotation mark.
_LIGATURE = re.compile(r"([-',])(?=\1)")
# Past these a table breaks over pages, and a column's text over lines.
_PAGE_LINES = 40
_LINE_LENGTH = 45
_HEADING_LENGTH = 12
# The size, in inches, of the text on an A4 page with margins of 2.5 cm, less room for a caption.
_TEXT_WIDTH, _TEXT_HEIGHT = 6.3, 8.2
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{booktabs,graphicx,longtable,float,iftex,url}
\floatplacement{table}{H}\floatplacement{figure}{H}
\usepackage[round]{natbib}
\iftutex
  \usepackage{fontspec}
  % For a script other than Latin, name a font that has it: \setmainfont{Noto Serif CJK SC}
\else
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
  % pdfLaTeX knows Latin letters alone, and shows any other by its Unicode number. LuaLaTeX can show them.
  \newcommand\fallback[2]{\ifcsname u8:\detokenize{#2}\endcsname\else
    \DeclareUnicodeCharacter{#1}{\allowbreak{\tiny[U+#1]}\allowbreak}\fi}"""


def escape(cell: Cell) -> str:
    """Text or a number on one line, with every sign standing for itself."""
    text = _MINUS.sub("−", unicodedata.normalize("NFC", one_line(cell)))
    return _LIGATURE.sub(r"\1{}", text.translate(_ESCAPES))


def to_latex(table: Table, label: str = "") -> str:
    """A table that fits the page. It needs booktabs, graphicx, longtable and the T1 font encoding."""
    rows = [" & ".join(map(escape, row)) + r" \\" for row in table.rows]
    lengths = [[len(one_line(cell)) for cell in row] for row in table.rows]
    widths = [max((row[column] for row in lengths), default=0) for column in range(len(table.columns))]
    header = " & ".join(map(_heading, table.columns, widths, table.numeric)) + r" \\"
    head = [r"\toprule", header, r"\midrule"]
    caption = _caption(table.title, label and f"tab:{label}")
    note = [rf"\par\smallskip{{\footnotesize {escape(table.note)}\par}}"] if table.note else []
    prose = [width > _LINE_LENGTH for width in widths]
    columns = "".join(
        rf"p{{{0.5 / sum(prose):.2f}\linewidth}}" if wraps else "r" if numeric else "l"
        for wraps, numeric in zip(prose, table.numeric, strict=True)
    )
    if sum(1 + max(row) * sum(prose) // _LINE_LENGTH for row in lengths) > _PAGE_LINES:
        # Such a table cannot be scaled, so it is set small and may reach into the margins.
        style = r"{\scriptsize\tabcolsep=3pt \LTleft=0pt plus 1fill minus 1.2in \LTright=\LTleft"
        body = [caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead", *rows, r"\bottomrule"]
        return _lines([style, rf"\begin{{longtable}}{{{columns}}}", *body, r"\end{longtable}}", *note])
    shrink = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    body = [shrink, rf"\begin{{tabular}}{{{columns}}}", *head, *rows, r"\bottomrule", r"\end{tabular}}"]
    return _lines([r"\begin{table}", r"\centering", caption, *body, *note, r"\end{table}"])


def include_figure(figure: Figure, file: str, label: str) -> str:
    """The figure's file at the size that it was drawn in, or smaller to fit the page, with its caption."""
    width, height = figure.drawing.get_size_inches()
    share = min(1, width / _TEXT_WIDTH * min(1, _TEXT_HEIGHT / height))
    picture = rf"\includegraphics[width={share:.2f}\linewidth]{{{file}}}"
    caption = _caption(f"{figure.title}. {figure.note}", f"fig:{label}")
    return _lines([r"\begin{figure}", r"\centering", picture, caption, r"\end{figure}"])


def document(title: str, body: str, included: Iterable[str]) -> str:
    """A file that compiles whatever letters are in it and in the LaTeX that it has `included`."""
    title = escape(title)
    foreign = sorted({letter for text in (title, body, *included) for letter in text if letter > "ÿ"})
    fallbacks = [rf"  \fallback{{{ord(letter):04X}}}{{{letter}}}" for letter in foreign]
    opening = [r"\fi", rf"\title{{{title}}}\author{{}}\date{{}}", r"\begin{document}", r"\maketitle"]
    return _lines([_PREAMBLE, *fallbacks, *opening, body, r"\end{document}"])


def _heading(text: str, width: int, numeric: bool) -> str:
    """In lines of about the column's width, so that a long heading does not shrink the whole table."""
    lines = textwrap.wrap(text, max(width, _HEADING_LENGTH), break_long_words=False, break_on_hyphens=False)
    if len(lines) < 2:
        return escape(text)
    return (
        rf"\begin{{tabular}}[b]{{@{{}}{'r' if numeric else 'l'}@{{}}}}"
        + r"\\".join(map(escape, lines))
        + r"\end{tabular}"
    )


def _caption(title: str, label: str) -> str:
    return rf"\caption{{{escape(title)}}}" + rf"\label{{{label}}}" * bool(label)


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"

"""The options that say how to read a user's file, for the commands that import one and for Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from truegain.core.errors import TruegainError

FILE_KINDS = "CSV, TSV, text, Excel, Parquet, JSON, R, SPSS, Stata, or a saved Hugging Face dataset."

Preset = Literal[
    "widmann", "brighter", "goemotions", "parrot", "label-studio", "doccano", "prodigy", "qualtrics"
]


@contextmanager
def naming_options_of(command: str, option: str = "--") -> Iterator[None]:
    """The readers' errors name options of `corpus import`. Name this command, if it has the option too."""
    try:
        yield
    except TruegainError as error:
        raise TruegainError(str(error).replace(f"`corpus import {option}", f"`{command} {option}")) from None


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read a file that can be read in several ways. These are the options of `corpus import`."""

    preset: Annotated[
        Preset | None, Option(help="A published corpus's or a tool's layout. Default: recognised.")
    ] = None
    sheet: Annotated[str | None, Option(help="The worksheet, data frame or dataset part.")] = None
    encoding: Annotated[str | None, Option(help="Default: UTF-8, UTF-16 or Windows-1252.")] = None
    delimiter: Annotated[
        str | None, Option(metavar="C", help="The character between cells, or tab. Default: , ; | or tab.")
    ] = None
    quote: Annotated[
        str | None, Option(metavar="C|none", help="The character around cells, or none if cells have none.")
    ] = None
    header: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Column names for a file with none: text,label.")
    ] = None
    missing: Annotated[
        list[str] | None, Option(metavar="CODE", help="A code that means no label, such as 99. Repeat it.")
    ] = None
    text_column: Annotated[str | None, Option(help="The column with the text.")] = None
    label_columns: Annotated[
        list[str] | None,
        Option(
            "--label-column", metavar="NAME", help="The label's column. Repeat it for columns of 0 and 1."
        ),
    ] = None
    label_separator: Annotated[str | None, Option(help="The sign between labels in a cell.")] = None
    labels_from: Annotated[
        Path | None, Option(metavar="FILE", help="A second file with the labels, line by line or by id.")
    ] = None
    vote_columns: Annotated[
        list[str] | None,
        Option("--vote-column", metavar="NAME", help="A column that counts a label's votes. Repeat it."),
    ] = None
    coder_columns: Annotated[
        list[str] | None,
        Option("--coder-column", metavar="NAME", help="A column with one coder's labels. Repeat it."),
    ] = None
    unlabelled: Annotated[bool, Option("--unlabelled", help="Take no column as the labels.")] = False
    id_column: Annotated[str | None, Option(help="The column with unique ids.")] = None
    split_column: Annotated[str | None, Option(help="The column with train, validation, test.")] = None
    group_column: Annotated[str | None, Option(help="Rows that agree in this column share a split.")] = None
    ungrouped: Annotated[
        bool, Option("--ungrouped", help="Take no column as the group, not even one such as doc_id.")
    ] = False
    weight_column: Annotated[str | None, Option(help="The column with weights for the loss.")] = None

    @property
    def titles(self) -> list[str]:
        """The names in `header`, which a command line gives in one word."""
        return self.header[0].split(",") if self.header and len(self.header) == 1 else list(self.header or ())

    @property
    def words(self) -> Iterator[str]:
        """These options as a command line gives them."""
        for name, given in asdict(self).items():
            option = "--" + name.replace("columns", "column").replace("_", "-")
            for value in given if isinstance(given, list) else [given] * (given not in (None, False)):
                yield from [option] if value is True else [option, str(value)]

"""The options that say how to read a user's file, for every command that imports one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from truegain.core.errors import TruegainError

if TYPE_CHECKING:
    from truegain.core.reading import Options

FILE_KINDS = "CSV, TSV, text, Excel, Parquet, JSON, R, or a saved Hugging Face dataset."


@contextmanager
def naming_options_of(command: str, option: str = "--") -> Iterator[None]:
    """The readers' errors name options of `corpus import`. Name this command, if it has the option too."""
    try:
        yield
    except TruegainError as error:
        raise TruegainError(str(error).replace(f"`corpus import {option}", f"`{command} {option}")) from None


@dataclass(frozen=True, kw_only=True)
class Importing:
    """A group of options; see `option_groups.grouped`."""

    preset: Annotated[
        Literal["widmann", "brighter", "goemotions", "parrot"] | None,
        Option(help="A published corpus's layout. Default: recognised by its columns."),
    ] = None
    sheet: Annotated[str | None, Option(help="The worksheet, data frame or dataset part.")] = None
    encoding: Annotated[str | None, Option(help="Default: UTF-8, UTF-16 or Windows-1252.")] = None
    header: Annotated[
        str | None, Option(help="Column names for a file that has none, such as text,label.")
    ] = None
    text_column: Annotated[str | None, Option(help="The column with the text.")] = None
    label_column: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="The column with the label. Repeat it for columns of 0 and 1."),
    ] = None
    label_separator: Annotated[str | None, Option(help="The sign between labels in a cell.")] = None
    vote_column: Annotated[
        list[str] | None, Option(metavar="NAME", help="A column that counts a label's votes. Repeat it.")
    ] = None
    coder_column: Annotated[
        list[str] | None, Option(metavar="NAME", help="A column with one coder's labels. Repeat it.")
    ] = None
    unlabelled: Annotated[bool, Option("--unlabelled", help="Take no column as the labels.")] = False
    id_column: Annotated[str | None, Option(help="The column with unique ids.")] = None
    split_column: Annotated[str | None, Option(help="The column with train, validation, test.")] = None
    group_column: Annotated[str | None, Option(help="Rows that agree in this column stay in one split.")] = (
        None
    )
    ungrouped: Annotated[
        bool, Option("--ungrouped", help="Take no column as the group, not even one such as doc_id.")
    ] = False
    weight_column: Annotated[str | None, Option(help="The column with weights for the loss.")] = None

    @property
    def words(self) -> Iterator[str]:
        """These options as a command line gives them."""
        for name, given in asdict(self).items():
            for value in given if isinstance(given, list) else [given] * (given not in (None, False)):
                yield from [f"--{name.replace('_', '-')}", *[value] * (value is not True)]

    @property
    def options(self) -> "Options":
        from truegain.core.reading import Options

        return Options(
            preset=self.preset,
            sheet=self.sheet,
            encoding=self.encoding,
            header=self.header.split(",") if self.header else (),
            text_column=self.text_column,
            label_columns=self.label_column or (),
            label_separator=self.label_separator,
            vote_columns=self.vote_column or (),
            coder_columns=self.coder_column or (),
            unlabelled=self.unlabelled,
            id_column=self.id_column,
            split_column=self.split_column,
            group_column=self.group_column,
            ungrouped=self.ungrouped,
            weight_column=self.weight_column,
        )

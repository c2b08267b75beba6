"""The options that say how to read a user's file, for every command that imports one."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

if TYPE_CHECKING:
    from truegain.core.reading import Options

FILE_KINDS = "CSV, TSV, text, Excel, Parquet, JSON, R, or a saved Hugging Face dataset."


def with_file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the parameters of `_options` in place of the command's `options`, which gets their values."""
    added = inspect.signature(_options).parameters
    own = inspect.signature(command).parameters.values()
    shown = [new for old in own for new in (added.values() if old.name == "options" else [old])]

    @wraps(command)
    def call(**given: Any) -> None:
        options = _options(**{name: given.pop(name) for name in added})
        command(options=options, **given)

    vars(call)["__signature__"] = inspect.Signature(shown)
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return call


def _options(
    preset: Annotated[
        Literal["widmann", "brighter", "goemotions", "parrot"] | None,
        Option(help="A published corpus's layout. Default: recognised by its columns."),
    ] = None,
    sheet: Annotated[str | None, Option(help="The worksheet, data frame or dataset part.")] = None,
    encoding: Annotated[str | None, Option(help="Default: UTF-8, UTF-16 or Windows-1252.")] = None,
    header: Annotated[
        str | None, Option(help="Column names for a file that has none, such as text,label.")
    ] = None,
    text_column: Annotated[str | None, Option(help="The column with the text.")] = None,
    label_column: Annotated[
        list[str] | None, Option(help="The column with the label. Repeat it for columns of 0 and 1.")
    ] = None,
    label_separator: Annotated[str | None, Option(help="The sign between labels in a cell.")] = None,
    vote_column: Annotated[
        list[str] | None, Option(help="A column that counts a label's votes. Repeat it.")
    ] = None,
    coder_column: Annotated[
        list[str] | None, Option(help="A column with one coder's labels. Repeat it.")
    ] = None,
    unlabelled: Annotated[bool, Option("--unlabelled", help="Take no column as the labels.")] = False,
    id_column: Annotated[str | None, Option(help="The column with unique ids.")] = None,
    split_column: Annotated[str | None, Option(help="The column with train, validation, test.")] = None,
    group_column: Annotated[
        str | None, Option(help="Rows that agree in this column stay in one split.")
    ] = None,
    weight_column: Annotated[str | None, Option(help="The column with weights for the loss.")] = None,
) -> "Options":
    from truegain.core.reading import Options

    return Options(
        preset=preset,
        sheet=sheet,
        encoding=encoding,
        header=header.split(",") if header else (),
        text_column=text_column,
        label_columns=label_column or (),
        label_separator=label_separator,
        vote_columns=vote_column or (),
        coder_columns=coder_column or (),
        unlabelled=unlabelled,
        id_column=id_column,
        split_column=split_column,
        group_column=group_column,
        weight_column=weight_column,
    )

"""Opening a file by its kind. A format's library is imported only for a file of that format."""

import io
from pathlib import Path

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.reading import names
from truegain.core.reading.encoding import open_bytes
from truegain.core.reading.formats import arrow, statistical
from truegain.core.reading.formats.delimited import read_delimited
from truegain.core.reading.formats.json_files import read_json
from truegain.core.reading.formats.workbooks import read_workbook
from truegain.core.reading.table import Ambiguous, FileTable, quoted

_JSON = (".jsonl", ".json", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_R = (".rdata", ".rda", ".rds")
_SPSS_AND_STATA = (".sav", ".zsav", ".dta")
_SUFFIXES = (*_JSON, *_DELIMITED, *_WORKBOOKS, *_R, *_SPSS_AND_STATA, ".parquet", ".feather")


def open_table(path: Path, options: Options, *, hold: bool) -> FileTable:
    """A file's table. With `hold` it is read into memory, and otherwise in batches where its kind allows."""
    table = _choose(path, _open(path, options, hold=hold), options)
    return table.held() if hold else table


def open_tables(path: Path, options: Options) -> list[FileTable]:
    """All of a file's tables, such as its visible worksheets."""
    return list(_open(path, options, hold=True).values())


def _open(path: Path, options: Options, *, hold: bool) -> dict[str, FileTable]:
    path.stat()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not path.is_dir():
        if not path.is_file():
            raise TruegainError(f"{path} is not a file, and can be read only once. Save it as a file.")
        if suffix not in _SUFFIXES:
            raise TruegainError(f"{path}: a corpus's name ends in one of {', '.join(_SUFFIXES)}.")
    if suffix in _DELIMITED and path.is_file():
        return {options.sheet or "": read_delimited(path, options, hold=hold)}
    if suffix in _JSON and path.is_file():
        return read_json(path, options)
    return _read_binary(path, suffix, options)


def _read_binary(path: Path, suffix: str, options: Options) -> dict[str, FileTable]:
    try:
        if path.is_dir():
            return arrow.read_dataset(path, options)
        with open_bytes(path) as source:
            file = io.BytesIO(source.read())
        if suffix in _WORKBOOKS:
            return read_workbook(path, file, options)
        if suffix in _R:
            return statistical.read_r(path, file, suffix)
        if suffix in _SPSS_AND_STATA:
            return {path.name: statistical.read_spss_or_stata(path, file, suffix, options)}
        return {path.name: (arrow.read_parquet if suffix == ".parquet" else arrow.read_feather)(path, file)}
    except (TruegainError, PermissionError, ImportError):
        raise
    except Exception as error:  # A damaged file can fail anywhere in these libraries, with any error.
        kind = "a Hugging Face dataset" if path.is_dir() else suffix
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise TruegainError(
            f"{path} cannot be read as {kind} ({cause:.200}). Save it again, without a password."
        ) from None


def _choose(path: Path, tables: dict[str, FileTable], options: Options) -> FileTable:
    """Of a file's tables, the one that is asked for, else the only one with rows and a text column."""
    if options.sheet is not None:
        if options.sheet not in tables:
            raise TruegainError(f'{path} has no table "{options.sheet}". It has {quoted(tables)}.')
        return tables[options.sheet]
    filled = [name for name, table in tables.items() if len(tables) == 1 or table.head]
    found = [name for name in filled if tables[name].named(*names.of_text(options.text_column))] or filled
    if not found:
        raise TruegainError(f"{path} holds no table with rows.")
    if len(found) > 1:
        raise Ambiguous(path, f"the corpus may be in any of {quoted(found)}", "--sheet NAME")
    return tables[found[0]]

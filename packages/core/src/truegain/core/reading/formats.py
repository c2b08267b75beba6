"""Opening a file by its kind. A format's library is imported only for a file of that format."""

import io
from pathlib import Path

from truegain.core.errors import TruegainError
from truegain.core.reading.delimited import read_delimited
from truegain.core.reading.documents import read_json
from truegain.core.reading.lines import open_bytes
from truegain.core.reading.options import Options
from truegain.core.reading.sheet import Sheet, choose_sheet

_JSON = (".jsonl", ".json", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_R = (".rdata", ".rda", ".rds")
_SUFFIXES = (*_JSON, *_DELIMITED, *_WORKBOOKS, *_R, ".parquet", ".feather")


def open_sheet(path: Path, options: Options) -> Sheet:
    path.stat()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not path.is_dir():
        if not path.is_file():
            raise TruegainError(f"{path} is not a file, and can be read only once. Save it as a file.")
        if suffix not in _SUFFIXES:
            raise TruegainError(f"{path}: a corpus's name ends in one of {', '.join(_SUFFIXES)}.")
        if suffix in _JSON:
            return read_json(path, options)
        if suffix in _DELIMITED:
            return read_delimited(path, options)
    try:
        sheets = _read_binary(path, suffix, options)
    except (TruegainError, PermissionError, ImportError):
        raise
    except Exception as error:  # A damaged file can fail anywhere in these libraries, with any error.
        kind = "a Hugging Face dataset" if path.is_dir() else suffix
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise TruegainError(
            f"{path} cannot be read as {kind} ({cause:.200}). Save it again, without a password."
        ) from None
    return choose_sheet(path, sheets, options)


def _read_binary(path: Path, suffix: str, options: Options) -> dict[str, Sheet]:
    if path.is_dir():
        from truegain.core.reading.frames import read_dataset

        return read_dataset(path, options)
    with open_bytes(path) as source:
        file = io.BytesIO(source.read())
    if suffix in _WORKBOOKS:
        from truegain.core.reading.workbooks import read_workbook

        return read_workbook(path, file, options)
    if suffix in _R:
        from truegain.core.reading.r_data import read_r

        return read_r(path, file, suffix)
    from truegain.core.reading.frames import read_feather, read_parquet

    return {path.name: (read_parquet if suffix == ".parquet" else read_feather)(path, file)}

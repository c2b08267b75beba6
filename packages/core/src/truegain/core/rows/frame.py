"""Rows held in columns: a polars DataFrame with the contract's fields, then any further ones.

A null is a field that the row does not have, so `origin` and `weight` are null where their defaults hold.
Values that fit no one type, such as votes or a further field with both numbers and words, are held as JSON.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from itertools import chain
from typing import Any

import polars as pl
from pydantic_core import from_json, to_json

from truegain.core.contract import Provenance, Row

# The column with the line, or row, at which the user finds a row in their file. It is no field.
LINE = " line"
# The column with each text's match key, once it has been asked for. It is no field either.
KEY = " key"
# The type of a column whose cells are JSON texts.
JSON = pl.Binary()

FIELDS: dict[str, pl.DataType] = dict.fromkeys(Row.model_fields, JSON)
FIELDS |= dict.fromkeys(["id", "text", "label", "origin", "split", "group"], pl.String())
FIELDS |= dict.fromkeys(["predicted_by", "picked", "picked_from", "stratum"], pl.String())
FIELDS |= {"sampling_weight": pl.Float64()}
FIELDS |= {"labels": pl.List(pl.String), "coders": pl.Int64(), "weight": pl.Float64()}

_TYPES: dict[frozenset[type], pl.DataType] = {
    frozenset([str]): pl.String(),
    frozenset([int]): pl.Int64(),
    frozenset([float]): pl.Float64(),
    frozenset([date]): pl.Date(),
    frozenset([time]): pl.Time(),
    frozenset([datetime]): pl.Datetime(),
    frozenset([date, datetime]): pl.Datetime(),
}
# The types that polars writes as the contract does.
_PLAIN = (pl.String, pl.Int64, pl.Float64, FIELDS["labels"])
_ROWS_AT_ONCE = 20_000


def to_column(values: Sequence[Any], dtype: pl.DataType | None = None) -> pl.Series:
    """Python values as a column: of `dtype`, else of the one type that they share, else of JSON."""
    if dtype is None:
        kinds = set(map(type, values)) - {type(None)} or {str}
        fits = kinds != {int} or max(map(abs, filter(None, values)), default=0) < 2**63
        dtype = _TYPES.get(frozenset(kinds), JSON) if fits else JSON
    if dtype == JSON:
        values = [None if value is None else to_json(value, bytes_mode="base64") for value in values]
    return pl.Series(values, dtype=dtype, strict=dtype != pl.Datetime)


def to_values(column: pl.Series) -> list[Any]:
    """A column's cells as Python values."""
    values = column.to_list()
    return [cell and from_json(cell) for cell in values] if column.dtype == JSON else values


def probability_columns(probabilities: pl.Series) -> pl.DataFrame:
    """A column of JSON objects as a column for each class that any row names."""
    texts = probabilities.cast(pl.String)
    if not (texts != "{}").any():
        return pl.DataFrame()
    return texts.str.json_decode(infer_schema_length=None).struct.unnest()


def from_records(records: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """A column for each key. A key whose value is None stays apart from one that is absent."""
    columns = {}
    for key, present in Counter(chain.from_iterable(records)).items():
        values = [record.get(key) for record in records]
        if present + values.count(None) == len(values):
            columns[key] = to_column(values)
        else:
            columns[key] = pl.Series([to_json(r[key]) if key in r else None for r in records], dtype=JSON)
    return pl.DataFrame(columns)


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames one below the other. A column whose type differs between them becomes JSON."""
    types = Counter(name for name, _ in {column for frame in frames for column in frame.schema.items()})
    alike = [
        frame.with_columns(_json_texts(column).cast(JSON) for column in frame if types[column.name] > 1)
        for frame in frames
    ]
    return pl.concat(alike, how="diagonal", rechunk=False)


def with_all_fields(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with a column for every field of the contract, and these first."""
    absent = {field: pl.lit(None, dtype) for field, dtype in FIELDS.items() if field not in frame}
    return frame.with_columns(**absent)[list(dict.fromkeys([*FIELDS, *frame.columns]))]


def from_rows(rows: Iterable[Row]) -> pl.DataFrame:
    """Rows as a frame, with their numbers, from 1, as its lines."""
    rows = list(rows)
    given = set().union(*(row.__pydantic_fields_set__ for row in rows))
    fields = {
        field: to_column(_given(rows, field), dtype)
        for field, dtype in FIELDS.items()
        if field in given or field == "text"
    }
    further = from_records([row.__pydantic_extra__ or {} for row in rows]).to_dict()
    return with_all_fields(pl.DataFrame(fields | further)).with_row_index(LINE, 1)


def _given(rows: Sequence[Row], field: str) -> list[Any]:
    """Each row's value of a field, or None where it has only the default."""
    values = [row.__dict__[field] if field in row.__pydantic_fields_set__ else None for row in rows]
    if field != "provenance":
        return values
    return [each.model_dump(exclude_unset=True) if type(each) is Provenance else each for each in values]


def to_rows(frame: pl.DataFrame) -> Iterator[Row]:
    """A frame's rows, one at a time."""
    # `Row.model_validate_json` adds a third to the time that a row takes.
    validate = Row.__pydantic_validator__.validate_json
    return (validate(line) for lines in json_lines(frame) for line in lines.to_list())


def json_lines(frame: pl.DataFrame) -> Iterator[pl.Series]:
    """Each row as the contract's JSON, some thousands at a time."""
    filled = [column.name for column in frame.drop(LINE, KEY, strict=False) if column.count()]
    for part in frame[filled].iter_slices(_ROWS_AT_ONCE):
        if all(column.dtype in _PLAIN and not column.has_nulls() for column in part):
            yield part.to_struct().struct.json_encode()
            continue
        members = [pl.lit(to_json(column.name).decode() + ":") + _json_texts(column) for column in part]
        joined = pl.concat_str(members, separator=",", ignore_nulls=True)
        yield pl.select(pl.concat_str(pl.lit("{"), joined, pl.lit("}"))).to_series()


def json_encode(column: pl.Series) -> pl.Series:
    """Each cell as the JSON text that polars writes for it."""
    wrapped = column.alias("").to_frame().to_struct().struct.json_encode()
    return wrapped.str.strip_prefix('{"":').str.strip_suffix("}").alias(column.name)


def _json_texts(column: pl.Series) -> pl.Series:
    if column.dtype == JSON and not column.cast(pl.String).str.contains("NaN|Infinity").any():
        return column.cast(pl.String)
    if column.dtype in _PLAIN:
        texts = json_encode(column)
    else:
        # Python reads and writes NaN, which is not JSON.
        texts = pl.Series([to_json(value, inf_nan_mode="null").decode() for value in to_values(column)])
    return pl.select(pl.when(column.is_not_null()).then(texts)).to_series().alias(column.name)

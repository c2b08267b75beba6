"""Parquet and Arrow files, and datasets that Hugging Face has saved."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from truegain.core.errors import TruegainError
from truegain.core.file_options import Options
from truegain.core.reading import cells
from truegain.core.reading.table import FileTable
from truegain.core.rows.frame import JSON, to_column


def read_parquet(path: Path, file: BinaryIO) -> FileTable:
    described = json.loads(pl.read_parquet_metadata(file).get("huggingface", "{}"))
    file.seek(0)
    features = described.get("info", {}).get("features", {})
    return _table(path, _with_class_names(pl.read_parquet(file), features))


def read_feather(path: Path, file: BinaryIO) -> FileTable:
    return _table(path, pl.read_ipc(file))


def read_dataset(folder: Path, options: Options) -> dict[str, FileTable]:
    """What `save_to_disk` wrote. Parts that are named for splits become one table with those splits."""
    if (folder / "state.json").exists():
        return {folder.name: _table(folder, _part(folder))}
    if not (folder / "dataset_dict.json").exists():
        raise TruegainError(f"{folder} is a folder, and no saved Hugging Face dataset. Name a file in it.")
    parts = {name: _part(folder / name) for name in _json(folder / "dataset_dict.json")["splits"]}
    if options.sheet or len(parts) == 1 or any(name.lower() not in cells.SPLIT_NAMES for name in parts):
        return {name: _table(folder, part) for name, part in parts.items()}
    marked = [
        part.rename({"split": "own_split"}, strict=False).with_columns(split=pl.lit(name))
        for name, part in parts.items()
    ]
    return {folder.name: _table(folder, pl.concat(marked, how="diagonal_relaxed"))}


def _part(folder: Path) -> pl.DataFrame:
    shards = [folder / shard["filename"] for shard in _json(folder / "state.json")["_data_files"]]
    frame = pl.concat(pl.read_ipc_stream(shard) for shard in shards) if shards else pl.DataFrame()
    return _with_class_names(frame, _json(folder / "dataset_info.json").get("features", {}))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _with_class_names(frame: pl.DataFrame, features: Mapping[str, Any]) -> pl.DataFrame:
    """Hugging Face stores a ClassLabel as its number, and -1 for none."""
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if column in frame.columns and isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
            names = {-1: None, **dict(enumerate(inner["names"]))}
            values = pl.col(column) if inner is feature else pl.element()
            named = values.replace_strict(names, return_dtype=pl.String)
            frame = frame.with_columns(named if inner is feature else pl.col(column).list.eval(named))
    return frame


def _table(path: Path, frame: pl.DataFrame) -> FileTable:
    plain = frame.fill_nan(None).cast({pl.Binary: pl.String, pl.Categorical: pl.String})
    nested = (to_column(c.to_list(), JSON).alias(c.name) for c in plain if c.dtype.is_nested())
    return FileTable.of(path, plain.with_columns(nested))

"""Rows in columns are the same rows."""

import json
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.reading import Options, iter_rows, read_frame
from truegain.core.rows.frame import from_rows, to_rows
from truegain.core.storage.jsonl import write_frame, write_rows

SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(max_size=2), SCALARS, max_size=2)
TARGETS = [
    {},
    {"label": "NA"},
    {"labels": []},
    {"labels": ["a", "b"]},
    {"votes": {"a": 2, "b": 0.5}, "coders": 3},
]
FIELDS = {
    "id": st.sampled_from(["7", "1.0", "NA", "a b"]),
    "origin": st.just("synthetic"),
    "group": st.sampled_from(["", "g"]),
    "weight": st.just(0.5),
    "provenance": st.just({"examples": ["r7"], "temperature": None}),
    "prediction": st.sampled_from(["a", ["a"]]),
    "probabilities": st.just({"a": 1e-9}),
    **dict.fromkeys(["note", "^.*$", "*", 'a"b', ""], VALUES),
}
RECORDS = st.builds(
    dict.__or__, st.fixed_dictionaries({"text": st.text()}, optional=FIELDS), st.sampled_from(TARGETS)
)


def written(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(RECORDS, min_size=1, max_size=4))
def test_any_rows_pass_through_a_frame_unchanged(tmp_path_factory, records):
    path, rows = tmp_path_factory.getbasetemp() / "rows.jsonl", list(map(Row.model_validate, records))
    write_rows(path, rows)
    for frame in (read_frame(path, Options())[0], from_rows(rows)):
        assert list(to_rows(frame)) == rows
        write_frame(path, frame)
        assert written(path) == records


def test_a_field_may_begin_or_change_its_type_far_down_a_file():
    records = [{"text": "Ja", "label": "a", "n": 1}] * 2500
    records += [{"text": "Nein", "labels": ["b"], "n": "zwei", "origin": "synthetic", "late": None}] * 2000
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    write_frame(Path("b.jsonl"), read_frame(Path("a.jsonl"), Options())[0])
    assert (
        written(Path("b.jsonl")) == [json.loads(r.to_json()) for r in iter_rows(Path("a.jsonl"))] == records
    )


def test_further_cells_of_any_type_are_written_as_json():
    cells = {"day": date(2024, 3, 1), "share": float("inf"), "tags": ["x"], "ok": True}
    pl.DataFrame([{"text": "Ja", "label": "a"} | cells]).write_parquet("a.parquet")
    write_frame(Path("a.jsonl"), read_frame(Path("a.parquet"), Options())[0])
    assert written(Path("a.jsonl")) == [
        {"text": "Ja", "label": "a"} | cells | {"day": "2024-03-01", "share": None}
    ]


def test_a_file_in_which_every_row_has_new_keys_is_refused():
    Path("a.jsonl").write_text("\n".join(json.dumps({"text": "Ja", f"k{n}": 1}) for n in range(5001)))
    with pytest.raises(TruegainError, match="different keys"):
        read_frame(Path("a.jsonl"), Options())

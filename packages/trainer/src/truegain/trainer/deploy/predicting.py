"""Labelling a file of any size, a chunk at a time, so that an interrupted run can go on."""

import io
import itertools
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError

from truegain.classifier import Classifier, Prediction
from truegain.classifier.model import chunked
from truegain.core.console import notice, progress
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.files import exclusive, protect_inputs
from truegain.core.jobs import check_scheduler, run_jobs
from truegain.core.reading import Options, field_names, numbered_rows
from truegain.trainer.deploy.folder import model_digest, model_errors
from truegain.trainer.deploy.spreadsheet import TABLES, require_room, write_table
from truegain.trainer.seen import Seen

_OTHER_FORMATS = {".tsv", ".xls", ".ods", ".parquet", ".rds", ".rdata", ".dta", ".gz", ".zip"}


@dataclass
class Predicted:
    """What a run wrote."""

    out: Path
    counts: Counter[str]
    """How many rows got each label."""
    rows: int = 0
    resumed: int = 0
    """How many of the rows an interrupted run had already labelled."""
    blank: int = 0
    """How many rows had no text to go by. In a table they get no answer."""

    @property
    def is_table(self) -> bool:
        return self.out.suffix.lower() in TABLES

    def count(self, row: Row) -> None:
        self.rows += 1
        self.blank += not row.text.strip()
        if row.text.strip() or not self.is_table:
            self.counts.update([row.prediction] if isinstance(row.prediction, str) else row.prediction)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"out": str(self.out), "counts": dict(self.counts)}


def predict(
    model: Path | str,
    source: Path | str,
    out: Path | str,
    *,
    text_column: str | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Predicted:
    """Write the rows of `source` to `out`, each with its `prediction` and `probabilities`.

    `out` is JSONL, or a table if it ends in .csv or .xlsx. Rows collect in a hidden file beside it.
    A later call with the same model keeps those that are still the first rows of `source`.

    With `scheduler`, the workers of that Dask cluster label the chunks, on up to `threads` cores each.
    """
    model, source, out = Path(model), Path(source), Path(out)
    with model_errors():
        classifier = Classifier.load(model, threads=threads)
    protect_inputs(out, source, *model.rglob("*"))
    if out.is_dir():
        raise TruegainError(f"{out} is a folder. Give the name of a file to write.")
    if out.suffix.lower() in _OTHER_FORMATS:
        raise TruegainError(
            f"{out.suffix} files are not written. Give --out a name in .jsonl, .csv or .xlsx."
        )
    check_scheduler(scheduler)

    seen, options = Seen.read(model), Options(text_column=text_column)

    result = Predicted(out, Counter(dict.fromkeys(classifier.labels, 0)))

    def read() -> Iterator[Row]:
        rows = numbered_rows(source, options, seek_labels=False, keep_textless=result.is_table)[1]
        return (seen.mark(row) if seen else row for _, row in rows)

    # Reading is quick beside predicting. A first pass finds a bad row at once, and gives progress its total.
    with redirect_stderr(io.StringIO()):
        unmarked = Counter(row.labelled and row.split is None for row in read())
        fields = field_names(source, options)
    if not (total := unmarked.total()):
        raise TruegainError(f"{source} has no rows with text.")
    if unmarked[True] and not seen:
        notice(
            f"{model} is an exported copy, and cannot mark the rows that it was trained on. To score it on "
            "its own corpus, predict on the output of `corpus split`."
        )
    require_room(out, total)
    digest = model_digest(model)
    work = classifier.predict if scheduler is None else _SharedModel(model.resolve(), digest, threads).predict
    partial = out.with_name(f".{out.name}.{digest}.partial")
    with exclusive(out):
        with partial.open("ab+") as file, progress("Predicting", total) as advance:
            remaining = _resume(file, read(), result)
            advance(result.resumed)
            for chunk, answers in _answered(work, remaining, scheduler):
                for row, answer in zip(chunk, answers, strict=True):
                    prediction = answer.labels if classifier.manifest.multi_label else answer.label
                    row = row.replace(prediction=prediction, probabilities=answer.probabilities)
                    file.write(row.to_json().encode() + b"\n")
                    result.count(row)
                file.flush()
                advance(len(chunk))
            os.fsync(file.fileno())
        if result.is_table:
            write_table(partial, out, fields)
            partial.unlink()
        else:
            partial.replace(out)
    return result


def _resume(file: BinaryIO, rows: Iterator[Row], result: Predicted) -> Iterable[Row]:
    """Keep the lines of `file` that answer the first rows, and return the rows that remain."""
    file.seek(0)
    kept, pending = 0, []
    for line, row in zip(file, rows, strict=False):
        done = _finished(line, row)
        if done is None:
            pending.append(row)
            break
        kept += len(line)
        result.count(done)
    file.truncate(kept)
    result.resumed = result.rows
    if result.resumed:
        notice(f"Going on after the {result.resumed:,} rows that an earlier run labelled.")
    return itertools.chain(pending, rows)


def _finished(line: bytes, row: Row) -> Row | None:
    """The row with its answer, if `line` is whole and was written for it."""
    try:
        written = Row.model_validate_json(line)
    except ValidationError:
        return None
    done = row.replace(prediction=written.prediction, probabilities=written.probabilities)
    return done if done.to_json().encode() + b"\n" == line else None


def _answered(
    work: Callable[[list[str]], list[Prediction]], rows: Iterable[Row], scheduler: str | None
) -> Iterator[tuple[list[Row], list[Prediction]]]:
    """Each chunk of rows with its answers. Only the texts travel; the rows wait here."""
    waiting: deque[list[Row]] = deque()

    def shards() -> Iterator[list[str]]:
        for chunk in chunked(rows, lambda row: len(row.text)):
            waiting.append(chunk)
            yield [row.text for row in chunk]

    for answers in run_jobs(work, shards(), scheduler=scheduler):
        yield waiting.popleft(), answers


@dataclass(frozen=True)
class _SharedModel:
    """A model that each of a cluster's workers opens for itself, once."""

    folder: Path
    digest: str
    threads: int | None

    def predict(self, texts: list[str]) -> list[Prediction]:
        return _opened(self).predict(texts)


@lru_cache(maxsize=1)
def _opened(model: _SharedModel) -> Classifier:
    remedy = "Keep the model, unchanged, on a file system that all workers share."
    if not model.folder.is_dir():
        raise TruegainError(f"A Dask worker finds no {model.folder}. {remedy}")
    with model_errors():
        classifier = Classifier.load(model.folder, threads=model.threads)
    if model_digest(model.folder) != model.digest:
        raise TruegainError(f"A Dask worker finds another model in {model.folder}. {remedy}")
    return classifier

"""Labelling a file of any size, a chunk at a time, so that an interrupted run can go on."""

import json
import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from zlib import crc32

from truegain.classifier import Classifier, Prediction
from truegain.classifier.model import chunked
from truegain.core.console import notice, progress
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.files import exclusive
from truegain.core.jobs import check_scheduler, run_jobs
from truegain.core.outputs import protect_output, record_output
from truegain.core.reading import Options
from truegain.trainer.deploy.columns import Answer, Answering, Source, adds_only_answers
from truegain.trainer.deploy.folder import model_digest, model_errors
from truegain.trainer.deploy.spreadsheet import TABLES, require_room, write_jsonl, write_table
from truegain.trainer.seen import SEEN, Seen

_OTHER_FORMATS = {".tsv", ".xls", ".ods", ".parquet", ".rds", ".rdata", ".dta", ".sav", ".gz", ".zip"}
_KIND = "output of `trainer predict`"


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
    """How many rows had no text. They keep their place, with no answer unless JSONL gives the text "". """
    answered: int = 0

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
    """Write the rows of `source` to `out` as they are, each with its `prediction` and `probabilities`.

    `out` is JSONL, or a table if it ends in .csv or .xlsx. Answers collect in a hidden file beside it.
    A later call with the same model keeps those that still answer the first rows of `source`.

    With `scheduler`, the workers of that Dask cluster label the chunks, on up to `threads` cores each.
    """
    model, path, out = Path(model), Path(source), Path(out)
    options = Options(text_column=text_column)
    with model_errors():
        classifier = Classifier.load(model, threads=threads)
    if out.suffix.lower() in _OTHER_FORMATS:
        raise TruegainError(
            f"{out.suffix} files are not written. Give --out a name in .jsonl, .csv or .xlsx."
        )
    protect_output(out, _KIND, inputs=[path], ours=lambda _: adds_only_answers(out, path, options))
    check_scheduler(scheduler)

    # Reading is quick beside predicting. A first pass finds a bad row at once, and gives progress its total.
    given = Source.survey(path, options, seen := Seen.read(model))
    if seen is None:
        notice(
            f"{model} has no {SEEN.as_posix()}, so the rows that it learned cannot be marked. Before you "
            "score it on its own corpus, export it again from the folder that `trainer train` wrote."
        )
    require_room(out, len(given))
    digest = model_digest(model)
    work = classifier.predict if scheduler is None else _SharedModel(model.resolve(), digest, threads).predict
    result = Predicted(out, Counter(dict.fromkeys(classifier.labels, 0)), rows=len(given))
    partial = out.with_name(f".{out.name}.{digest}.partial")
    with exclusive(out):
        partial.touch(mode=0o600)
        with partial.open("ab+") as file, progress("Predicting", len(given)) as advance, model_errors():
            result.resumed, remaining = _resume(file, given.texts())
            advance(result.resumed)
            for chunk, answers in _answered(work, remaining, scheduler):
                for text, answer in zip(chunk, answers, strict=True):
                    prediction = answer.labels if classifier.manifest.multi_label else answer.label
                    line = json.dumps([_checksum(text), prediction, answer.probabilities])
                    file.write(line.encode() + b"\n")
                file.flush()
                advance(len(chunk))
            os.fsync(file.fileno())
        with partial.open("rb") as file:
            if out.suffix.lower() in TABLES:
                write_table(out, given.table(_counted(file, path, result), classifier.labels))
            else:
                write_jsonl(out, given.records(_counted(file, path, result)))
        record_output(out, _KIND)
        partial.unlink()
    return result


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def _answers(line: bytes, text: str) -> bool:
    """Whether a line of the hidden file is whole, and was written for this text."""
    try:
        return line.endswith(b"\n") and json.loads(line)[0] == _checksum(text)
    except (ValueError, LookupError, TypeError):
        return False


def _resume(file: BinaryIO, texts: Iterator[str]) -> tuple[int, Iterable[str]]:
    """Keep the lines of `file` that answer the first texts. Returns their number, and the other texts."""
    file.seek(0)
    kept, size, pending = 0, 0, []
    for line, text in zip(file, texts, strict=False):
        if not _answers(line, text):
            pending.append(text)
            break
        kept, size = kept + 1, size + len(line)
    file.truncate(size)
    if kept:
        notice(f"Going on after the {kept:,} rows that an earlier run labelled.")
    return kept, chain(pending, texts)


def _counted(lines: Iterator[bytes], source: Path, result: Predicted) -> Answering:
    """Gives each row in turn its answer from the hidden file, and counts it in `result`."""

    def answer(row: Row | None) -> Answer | None:
        line, text = next(lines, b""), row.text if row else ""
        if not _answers(line, text):
            raise TruegainError(f"{source} changed while it was labelled. Run the command again.")
        _, prediction, probabilities = json.loads(line)
        if not text.strip():
            result.blank += 1
            # In JSONL, "" is a text like any other, and programs that read it expect an answer.
            if row is None or result.out.suffix.lower() in TABLES:
                return None
        result.answered += 1
        result.counts.update([prediction] if isinstance(prediction, str) else prediction)
        return prediction, probabilities

    return answer


def _answered(
    work: Callable[[list[str]], list[Prediction]], texts: Iterable[str], scheduler: str | None
) -> Iterator[tuple[list[str], list[Prediction]]]:
    """Each chunk of texts with its answers."""
    waiting: deque[list[str]] = deque()

    def shards() -> Iterator[list[str]]:
        for chunk in chunked(texts, len):
            waiting.append(chunk)
            yield chunk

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

"""Labelling a file of any size, a chunk at a time, so that an interrupted run can go on."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from zlib import crc32

from truegain.classifier import Classifier
from truegain.classifier.model import chunked
from truegain.core.contract import Row
from truegain.core.errors import TruegainError
from truegain.core.predictions.columns import Answering, InputFile, adds_only_answers
from truegain.core.predictions.spreadsheet import TABLES, require_format, require_room
from truegain.core.reading import Options
from truegain.core.runtime.console import notice, progress
from truegain.core.runtime.jobs import check_scheduler, run_jobs
from truegain.core.storage.files import exclusive
from truegain.core.storage.outputs import protect_output, record_output
from truegain.trainer.folder.files import SEEN, model_errors, model_fingerprint
from truegain.trainer.folder.seen import Seen
from truegain.trainer.predictions.answers import answer_fields, model_name
from truegain.trainer.predictions.folds import Folds, MeanClassifier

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


@model_errors()
def predict(
    model: Path | str,
    source: Path | str,
    out: Path | str,
    *,
    text_column: str | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Predicted:
    """Write the rows of `source` to `out` with `prediction`, `probabilities` and `predicted_by`.

    Answers collect in a hidden file beside `out`, and a later call with the same model goes on from there.

    Args:
        model: An exported model's folder, or a study's `folds`, whose models answer by their mean.
        source: The file to label.
        out: JSONL, or a table if it ends in .csv or .xlsx.
        text_column: The column to label. Default: found by its name.
        threads: The most cores to use, here or on each worker. Default: all.
        scheduler: The address of a Dask scheduler whose workers label the chunks.
    """
    model, path, out = Path(model), Path(source), Path(out)
    options = Options(text_column=text_column)
    classifier, folds = _load(model, threads), Folds.read(model)
    require_format(out)
    protect_output(out, _KIND, inputs=[path], ours=lambda _: adds_only_answers(out, path, options))
    check_scheduler(scheduler)

    # Reading is quick beside predicting. A first pass finds a bad row at once, and gives progress its total.
    given = InputFile.survey(path, options, seen := folds.seen if folds else Seen.read(model))
    if seen is None:
        notice(
            f"{model} has no {SEEN.as_posix()}, so the rows that it learned cannot be marked. Before you "
            "score it on its own corpus, export it again from the folder that `trainer train` wrote."
        )
    require_room(out, len(given))
    fingerprint, labels = _fingerprint(model), classifier.manifest.labels
    on_worker = partial(_label_on_worker, model.resolve(), fingerprint, threads)
    work = on_worker if scheduler else partial(_label, classifier)
    result = Predicted(out, Counter(dict.fromkeys(labels, 0)), rows=len(given))
    hidden = out.with_name(f".{out.name}.{fingerprint}.partial")
    with exclusive(out):
        hidden.touch(mode=0o600)
        with hidden.open("ab+") as file, progress("Predicting", len(given)) as advance:
            result.resumed, remaining = _resume(file, given.texts())
            advance(result.resumed)
            for lines in run_jobs(work, chunked(remaining, len), scheduler=scheduler):
                file.writelines(lines)
                file.flush()
                advance(len(lines))
            os.fsync(file.fileno())
        with hidden.open("rb") as file:
            answers = _counted(file, path, result, folds.name if folds else model_name(fingerprint))
            given.write(out, answers, labels, named=True)
        record_output(out, _KIND)
        hidden.unlink()
    return result


def _load(model: Path, threads: int | None) -> Classifier | MeanClassifier:
    if not (folds := Folds.read(model)):
        return Classifier.load(model, threads=threads)
    # The out-of-fold answers came from the weights, and an export would differ a little from those.
    import torch

    from truegain.trainer.model.weights import torch_classifier

    if threads:
        torch.set_num_threads(threads)
    return MeanClassifier(list(map(torch_classifier, folds.models)))


def _fingerprint(model: Path) -> str:
    return folds.name if (folds := Folds.read(model)) else model_fingerprint(model)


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


def _counted(lines: Iterator[bytes], source: Path, result: Predicted, model: str) -> Answering:
    """Gives each row in turn its answer from the hidden file, and counts it in `result`."""

    def answer(row: Row | None) -> dict[str, Any]:
        line, text = next(lines, b""), row.text if row else ""
        if not _answers(line, text):
            raise TruegainError(f"{source} changed while it was labelled. Run the command again.")
        if not text.strip():
            result.blank += 1
            # In JSONL, "" is a text like any other, and programs that read it expect an answer.
            if row is None or result.out.suffix.lower() in TABLES:
                return {}
        result.answered += 1
        fields: dict[str, Any] = json.loads(line)[1]
        labels = fields["prediction"]
        result.counts.update([labels] if isinstance(labels, str) else labels)
        return fields | {"predicted_by": model}

    return answer


def _label(classifier: Classifier | MeanClassifier, texts: list[str]) -> list[bytes]:
    """A line of the hidden file for each text."""
    answers = zip(texts, answer_fields(classifier.manifest, classifier.logits(texts)), strict=True)
    return [json.dumps([_checksum(text), fields]).encode() + b"\n" for text, fields in answers]


def _label_on_worker(model: Path, fingerprint: str, threads: int | None, texts: list[str]) -> list[bytes]:
    return _label(_worker_classifier(model, fingerprint, threads), texts)


@lru_cache(maxsize=1)
def _worker_classifier(model: Path, fingerprint: str, threads: int | None) -> Classifier | MeanClassifier:
    remedy = "Keep the model, unchanged, on a file system that all workers share."
    if not model.is_dir():
        raise TruegainError(f"A Dask worker finds no {model}. {remedy}")
    classifier = _load(model, threads)
    if _fingerprint(model) != fingerprint:
        raise TruegainError(f"A Dask worker finds another model in {model}. {remedy}")
    return classifier

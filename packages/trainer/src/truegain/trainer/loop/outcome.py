"""What every kind of training says and stores about its data and its result."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from truegain.core.scores import Mask
from truegain.core.storage.files import write_json, write_text
from truegain.trainer.data.selection import TrainingData, ValidationGold
from truegain.trainer.folder.files import RECORD, VALIDATION
from truegain.trainer.folder.record import CHECK_NOTICES, Inherited, Training
from truegain.trainer.loop.validation import Round
from truegain.trainer.model.hardware import Hardware


def warn(data: TrainingData, hardware: Hardware) -> None:
    """Say before training what is amiss with the data."""
    if data.seen.synthetic_check == "failed":
        hardware.notice(CHECK_NOTICES["failed"])
    if untaught := ", ".join(np.array(data.labels)[data.prior == 0]):
        hardware.notice(f"No training row has these labels, so the model will not learn them: {untaught}.")


def describe(data: TrainingData, rounds: Sequence[Round], best: Round, **run: Any) -> Training:
    """The record of a run. `run` holds the fields that neither the data nor the rounds give."""
    has_votes = (data.gold.by_vote.positive != data.gold.by_label.positive).any()
    return Training(
        corpus=data.sources[0],
        synthetic=data.sources[1],
        labels=data.labels,
        multi_label=data.multi_label,
        spelling=str(data.spelling),
        human_sentences=int(data.coded.sum()),
        model_labelled=data.answers.sources,
        model_labelled_sentences=int((data.model_labelled & ~data.synthetic).sum()),
        combined_sentences=data.answers.combined,
        predicted_by=data.answers.models,
        synthetic_sentences=int(data.synthetic.sum()),
        validation_sentences=len(data.gold.by_vote.weight),
        dropped=data.dropped,
        marks_matched=data.marks_matched,
        synthetic_check=data.seen.synthetic_check,
        best_step=best.step,
        validation_log_loss=None if math.isnan(best.log_loss) else best.log_loss,
        validation_macro_f1=best.macro_f1,
        validation_vote_macro_f1=best.vote_macro_f1 if has_votes else None,
        validation_f1=dict(zip(data.labels, best.class_f1, strict=True)),
        rounds=[one.summary for one in rounds],
        **run,
    )


def inherited(data: TrainingData, decide: Callable[[list[str]], Mask]) -> Inherited | None:
    """The test scores of a refit's forerunner. `decide` gives the labels that it chooses for each text."""
    if not data.test:
        return None
    gold = ValidationGold.of(data.test, data.labels, multi_label=data.multi_label)
    chosen = decide([sentence.row.text for sentence in data.test])
    return Inherited(len(data.test), gold.by_label.macro_f1(chosen), gold.by_vote.macro_f1(chosen))


def write_derived(
    folder: Path, run: Training, data: TrainingData, tokenizer_files: Mapping[str, str]
) -> None:
    """Write the files that need no training."""
    for name, text in tokenizer_files.items():
        write_text(folder / name, text)
    write_text(folder / VALIDATION, data.validation_lines)
    write_json(folder / RECORD, run.to_dict())
    data.seen.write(folder)

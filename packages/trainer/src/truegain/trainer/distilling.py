"""`trainer distill`: teaching a small student to answer as a trained model does."""

import math
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Classifier, Manifest
from truegain.classifier.session import GRAPH
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.project import Project
from truegain.core.report.blocks import Table
from truegain.core.runtime.openmp import passive_waiting
from truegain.core.storage.files import protect_inputs, write_json
from truegain.trainer.data.answer_files import CODERS_SHARE
from truegain.trainer.data.model_labels import as_rows, with_model_labels
from truegain.trainer.data.selection import ValidationGold, select
from truegain.trainer.data.unlabelled import sample_unlabelled
from truegain.trainer.exporting import export
from truegain.trainer.folder.card import protect_card, write_card
from truegain.trainer.folder.files import RECORD, model_errors
from truegain.trainer.folder.record import Training
from truegain.trainer.folder.seen import Seen
from truegain.trainer.folder.writing import workspace
from truegain.trainer.loop.fitting import FineTuning
from truegain.trainer.model.devices import on_device
from truegain.trainer.model.pretrained import encoder_width
from truegain.trainer.model.student import Student, plan_student, write_student
from truegain.trainer.model.teacher import require_teacher, teacher_logits
from truegain.trainer.onnx.fidelity import Export, agreement
from truegain.trainer.predictions.answers import with_answers
from truegain.trainer.settings import MAX_UNLABELLED, Settings
from truegain.trainer.training import training_into

_EPOCHS = 2
_BATCH = 16
# A loss in either macro-F1 that is more than the luck of a seed.
_LARGE_LOSS = 0.05


@dataclass(frozen=True)
class MacroF1:
    """An exported model's macro-F1 on the validation sentences."""

    macro_f1: float
    vote_macro_f1: float
    """With every vote as one row. Without votes, the same as `macro_f1`."""

    @classmethod
    def of(cls, chosen: NDArray[np.bool_], gold: ValidationGold) -> "MacroF1":
        return cls(gold.by_label.macro_f1(chosen), gold.by_vote.macro_f1(chosen))


@dataclass(frozen=True, kw_only=True)
class Distillation:
    """A finished student, and what it lost against its teacher."""

    export: Export
    shape: Student
    teachers: int = 1
    """With several, `teacher` scores the mean of their logits."""
    corpus_sentences: int
    unlabelled_sentences: int
    held_out: int
    """Unlabelled rows that were left out, since they would leak a validation or test sentence."""
    validation_sentences: int
    teacher: MacroF1
    student: MacroF1
    agreement: float
    """The share of labels on which the two agree."""

    @property
    def loss(self) -> MacroF1:
        teacher, student = self.teacher, self.student
        return MacroF1(teacher.macro_f1 - student.macro_f1, teacher.vote_macro_f1 - student.vote_macro_f1)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"loss": asdict(self.loss), "export": self.export.to_dict()}

    @property
    def scores(self) -> Table:
        sides = (self.teacher, self.student, self.loss)
        rows: list[list[str | float]] = [["macro-F1", *(side.macro_f1 for side in sides)]]
        if any(side.vote_macro_f1 != side.macro_f1 for side in sides):
            rows.append(["macro-F1 by votes", *(side.vote_macro_f1 for side in sides)])
        advice = " The student is much worse. Give it more --unlabelled text, more --steps or more --layers."
        return Table(
            f"Teacher and student on {self.validation_sentences:,} human validation sentences",
            ["Score", "Teacher", "Student", "Loss"],
            rows,
            f"They agree on {self.agreement:.1%} of labels. Both were tuned on these sentences, so report "
            "scores on test rows instead." + advice * (max(astuple(self.loss)) > _LARGE_LOSS),
        )

    @property
    def summary(self) -> str:
        whose = "a teacher's" if self.teachers == 1 else f"{self.teachers} teachers' mean"
        return (
            f"The student has {self.shape.layers} layers and {self.shape.vocabulary:,} word pieces. It was "
            f"taught {whose} answers to {self.corpus_sentences:,} sentences of the corpus and "
            f"{self.unlabelled_sentences:,} unlabelled ones."
        ) + f" Unlabelled rows left out for leaking a held-out one: {self.held_out:,}." * bool(self.held_out)


@model_errors()
@passive_waiting()
def distill(
    model: Path | str | Sequence[Path | str],
    out: Path | str,
    *,
    data: Path | str | None = None,
    label_set: LabelSet | None = None,
    unlabelled: Sequence[Path | str] = (),
    max_unlabelled: int = MAX_UNLABELLED,
    encoder: str | None = None,
    layers: int | None = None,
    steps: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Distillation:
    """Train a small model on the answers of another, calibrate it afresh, and export it.

    Called again after an interruption, it keeps the teacher's answers and goes on from its last checkpoint.

    Args:
        model: The teacher's folder, or several of one corpus, whose logits are averaged.
        out: The folder for the student.
        data: The corpus that the teacher was trained on. Default: the one that it records.
        label_set: The labels that `data` is read with. Default: those that it uses.
        unlabelled: Files of further text.
        max_unlabelled: The size of the random sample that is taken from them.
        encoder: The student's encoder. Default: multilingual MiniLM, or a teacher that is as narrow.
        layers: How many of its layers to keep. Default: for a fifth of the teacher's work.
        steps: Default: two passes over all text, or the usual steps for the corpus if that is more.
        learning_rate: The peak rate. Default: chosen for the encoder.
        seed: Decides the sample, the student's last layer and the order of the batches.
        device: Where the student is trained, as for `train`.
    """
    models = [Path(model)] if isinstance(model, Path | str) else list(map(Path, model))
    if not models:
        raise TruegainError("There is no teacher. Give at least one model's folder.")
    model, out = models[0], Path(out)
    manifest, student = Manifest.read(model), plan_student(model, encoder, layers)
    protect_inputs(out, *models, Path(student.encoder))
    settings = Settings(
        encoder=student.encoder,
        steps=steps,
        learning_rate=learning_rate,
        multi_label=manifest.multi_label,
        seed=seed,
    )
    corpus = _teachers_corpus(model, manifest, data, label_set)
    coded = select(corpus, None, settings)
    for teacher in models:
        require_teacher(teacher, corpus, multi_label=coded.multi_label)
    offsets = np.mean([Manifest.read(teacher).offsets for teacher in models], axis=0)
    manifest = replace(manifest, offsets=offsets.tolist())
    sample, held_out = sample_unlabelled(corpus, list(map(Path, unlabelled)), limit=max_unlabelled, seed=seed)
    rows, scratch = as_rows(coded) + sample, workspace(out).with_suffix(".distilling")
    start = scratch / "encoder"
    settings = replace(settings, encoder=str(start), method="mixed", batch_size=_BATCH, frozen_layers=0)

    with on_device(device), training_into(out) as hardware:
        protect_card(out)
        texts = [corpus.spelling.apply(row.text) for row in rows] + coded.validation_texts
        logits = np.mean([_logits(teacher, texts, scratch) for teacher in models], axis=0)
        answered = with_answers(rows, manifest, logits[: len(rows)])
        taught = with_model_labels(coded, answered, corpus, own_share=CODERS_SHARE)
        # The teacher's record has the rows that were left out of the corpus.
        taught = replace(taught, dropped={}, seen=reduce(Seen.after, map(Seen.read, models), taught.seen))
        student = write_student(student, list(map(corpus.spelling.apply, taught.texts)), start, seed=seed)
        usual = settings.plan(len(coded.texts), width=encoder_width(student.encoder)).steps
        settings = replace(
            settings, steps=steps or max(math.ceil(_EPOCHS * len(taught.texts) / _BATCH), usual)
        )
        run = FineTuning(taught, settings, hardware).run(out, time.monotonic())
    # Windows cannot remove the encoder while it is mapped.
    shutil.rmtree(scratch, ignore_errors=True)
    exported, added = export(out), len(taught.texts) - len(coded.texts)
    theirs = manifest.decide(logits[len(rows) :])
    ours = manifest.decide(Classifier.load(out).logits(coded.validation_texts))
    result = Distillation(
        export=exported,
        shape=student,
        teachers=len(models),
        corpus_sentences=len(coded.texts),
        unlabelled_sentences=added,
        held_out=held_out + len(sample) - added,
        validation_sentences=len(coded.validation_texts),
        teacher=MacroF1.of(theirs, coded.gold),
        student=MacroF1.of(ours, coded.gold),
        agreement=agreement(ours, theirs),
    )
    run = replace(run, settings=replace(run.settings, encoder=student.encoder), export=exported)
    write_json(out / RECORD, run.to_dict() | {"distillation": result.to_dict()})
    write_card(out, run, f"\n## Distillation\n\n{result.summary}\n")
    return result


def _logits(teacher: Path, texts: Sequence[str], scratch: Path) -> NDArray[np.floating]:
    """Those of the teacher's export, which is made for the purpose if it has none."""
    if not (teacher / GRAPH).is_file():
        teacher = export(teacher, out=scratch / "teacher").folder
    return teacher_logits(teacher, texts, scratch, exported=True)


def _teachers_corpus(
    model: Path, manifest: Manifest, data: Path | str | None, labels: LabelSet | None
) -> Corpus:
    """The split corpus that the teacher was trained on, with its labels in the teacher's order."""
    run = Training.read(model)
    path = data or (run.corpus if run and Path(run.corpus).is_file() else Project.load().corpus)
    if path is None:
        raise TruegainError(f"The corpus that {model} was trained on cannot be found. Give it with --data.")
    corpus = Corpus.load(path, label_set=labels)
    places = {name: place for place, name in enumerate(manifest.labels)}
    ordered = sorted(corpus.label_set.labels, key=lambda label: places.get(label.name, -1))
    label_set = corpus.label_set.model_copy(update={"labels": ordered})
    return replace(corpus, label_set=label_set).split(need_validation=True)

"""Teaching a small student to answer as a trained model does."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from truegain.classifier import Classifier, Manifest
from truegain.classifier.model import chunked
from truegain.classifier.network import GRAPH
from truegain.core.console import progress
from truegain.core.files import atomic_path, exclusive, protect_inputs, write_json
from truegain.core.fingerprints import array_fingerprint
from truegain.core.labels import LabelSet
from truegain.core.report.blocks import Table
from truegain.trainer.deploy import MAX_UNLABELLED
from truegain.trainer.deploy.exporting import Export, export
from truegain.trainer.deploy.fidelity import agreement
from truegain.trainer.deploy.folder import model_digest, model_errors
from truegain.trainer.deploy.lessons import Lessons, teachers_corpus
from truegain.trainer.deploy.student import Student, plan_student, write_student
from truegain.trainer.folder import claim, protect_card, write_card
from truegain.trainer.pretrained import encoder_width
from truegain.trainer.record import RECORD
from truegain.trainer.rule import Gold
from truegain.trainer.seen import Seen
from truegain.trainer.settings import Settings
from truegain.trainer.training import train

_EPOCHS = 2
_BATCH = 16


@dataclass(frozen=True)
class Scores:
    """An exported model's macro-F1 on the validation sentences."""

    macro_f1: float
    vote_macro_f1: float
    """With every vote as one row. Without votes, the same as `macro_f1`."""

    @classmethod
    def of(cls, chosen: NDArray[np.bool_], gold: Gold) -> "Scores":
        return cls(gold.macro_f1(chosen, gold.present), gold.macro_f1(chosen, gold.votes))


@dataclass(frozen=True, kw_only=True)
class Distillation:
    """A finished student, and what it lost against its teacher."""

    export: Export
    shape: Student
    corpus_sentences: int
    unlabelled_sentences: int
    held_out: int
    """Unlabelled rows that were left out, since they would leak a validation or test sentence."""
    validation_sentences: int
    teacher: Scores
    student: Scores
    agreement: float
    """The share of labels on which the two agree."""

    @property
    def loss(self) -> Scores:
        teacher, student = self.teacher, self.student
        return Scores(teacher.macro_f1 - student.macro_f1, teacher.vote_macro_f1 - student.vote_macro_f1)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"loss": asdict(self.loss), "export": self.export.to_dict()}

    @property
    def scores(self) -> Table:
        sides = (self.teacher, self.student, self.loss)
        rows: list[list[str | float]] = [["macro-F1", *(side.macro_f1 for side in sides)]]
        if any(side.vote_macro_f1 != side.macro_f1 for side in sides):
            rows.append(["macro-F1 by votes", *(side.vote_macro_f1 for side in sides)])
        return Table(
            f"Teacher and student on {self.validation_sentences:,} human validation sentences",
            ["Score", "Teacher", "Student", "Loss"],
            rows,
            f"They agree on {self.agreement:.1%} of labels. Both were tuned on these sentences, so report "
            "scores on test rows instead.",
        )

    @property
    def summary(self) -> str:
        return (
            f"The student has {self.shape.layers} layers and {self.shape.vocabulary:,} word pieces. It was "
            f"taught a teacher's answers to {self.corpus_sentences:,} sentences of the corpus and "
            f"{self.unlabelled_sentences:,} unlabelled ones; {self.held_out:,} held-out rows were left out."
        )


def distill(
    model: Path | str,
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
) -> Distillation:
    """Train a small model in `out` on the answers of `model`, calibrate it afresh, and export it.

    `data` is the corpus that `model` was trained on, by default the one that it records. Called again after
    an interruption, it keeps the teacher's answers and goes on from its last checkpoint.
    """
    model, out = Path(model), Path(out)
    with model_errors():
        manifest = Manifest.read(model)
    scratch = out.resolve().with_name(f".{out.resolve().name}.distilling")
    start = str(scratch / "encoder")
    settings = Settings(
        encoder=start,
        method="mixed",
        steps=steps,
        batch_size=_BATCH,
        learning_rate=learning_rate,
        frozen_layers=0,
        multi_label=manifest.multi_label,
        seed=seed,
    )
    seen = Seen.read(model)
    student = plan_student(model, encoder, layers)
    protect_inputs(out, model, Path(student.encoder))
    corpus = teachers_corpus(model, manifest, Path(data) if data else None, label_set)
    lessons = Lessons.of(
        corpus, list(map(Path, unlabelled)), multi_label=manifest.multi_label, limit=max_unlabelled, seed=seed
    )
    texts, known = lessons.texts, lessons.labelled
    passes = math.ceil(_EPOCHS * len(texts) / _BATCH)
    usual = settings.plan(len(known.texts), width=encoder_width(student.encoder))
    settings = replace(settings, steps=steps or max(passes, usual.steps))

    with exclusive(scratch):
        # A folder that cannot take the student is refused before the long steps.
        with claim(out):
            protect_card(out)
            student = write_student(student, texts, Path(start), seed=seed)
            logits = _teachers_logits(model, texts + known.validation_texts, scratch)
            # Training takes over what its encoder has seen, and the student knows what its teacher knew.
            known.seen.after(seen).after(Seen.read(Path(student.encoder))).write(Path(start))
        answered = lessons.answered(manifest.probabilities(logits[: len(texts)]))
        run = train(answered, out, settings=settings)
        # Windows cannot remove the encoder while it is mapped.
        shutil.rmtree(scratch, ignore_errors=True)
    assert run.export
    theirs = manifest.decide(logits[len(texts) :])
    ours = manifest.decide(Classifier.load(out).logits(known.validation_texts))
    result = Distillation(
        export=run.export,
        shape=student,
        corpus_sentences=len(known.texts),
        unlabelled_sentences=len(lessons.unlabelled),
        held_out=lessons.held_out,
        validation_sentences=len(known.validation_texts),
        teacher=Scores.of(theirs, known.gold),
        student=Scores.of(ours, known.gold),
        agreement=agreement(ours, theirs),
    )
    run = replace(run, settings=replace(run.settings, encoder=student.encoder))
    write_json(out / RECORD, run.to_dict() | {"distillation": result.to_dict()})
    write_card(out, f"{run.card()}\n## Distillation\n\n{result.summary}\n")
    return result


def _teachers_logits(model: Path, texts: list[str], scratch: Path) -> NDArray[np.floating]:
    """Each chunk is kept in `scratch`, under a name that changes with the teacher or the texts."""
    if not (model / GRAPH).is_file():
        model = export(model, out=scratch / "teacher").folder
    parts = []
    with model_errors(), progress("Asking the teacher", len(texts)) as advance:
        teacher, digest = Classifier.load(model), model_digest(model)
        for chunk in chunked(texts, len):
            path = scratch / f"{array_fingerprint([1, [digest, chunk]])}.npy"
            if not path.exists():
                with atomic_path(path) as partial:
                    np.save(partial, teacher.logits(chunk))
            parts.append(np.load(path))
            advance(len(chunk))
    return np.concatenate(parts)

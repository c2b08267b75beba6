"""`trainer train`: from a corpus to a model folder."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from truegain.classifier import Manifest
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet
from truegain.core.runtime.openmp import passive_waiting
from truegain.core.storage.files import protect_inputs
from truegain.trainer.data.answer_files import AnswerFile, with_answer_files
from truegain.trainer.data.model_labels import as_rows, with_model_labels, without_doubted
from truegain.trainer.data.selection import TrainingData, select
from truegain.trainer.folder.files import VALIDATION, has_weights, model_errors
from truegain.trainer.folder.record import Training
from truegain.trainer.folder.seen import Seen
from truegain.trainer.folder.writing import claim, workspace
from truegain.trainer.loop.fitting import FineTuning
from truegain.trainer.loop.linear import LinearModel, fit_head, train_head
from truegain.trainer.loop.refitting import Refitting
from truegain.trainer.model.devices import best_device, on_device
from truegain.trainer.model.hardware import Hardware, out_of_memory, training_hardware
from truegain.trainer.model.teacher import require_teacher, teacher_logits
from truegain.trainer.predictions.answers import with_answers
from truegain.trainer.settings import Settings

_DEFAULTS = Settings()
# The share of a relabelled row's target that stays its own label, since teachers are weak on rare classes.
_OWN_LABEL = 0.4


@model_errors()
@passive_waiting()
def train(
    corpus: Corpus | Path | str,
    out: Path | str,
    *,
    synthetic: Corpus | Path | str | None = None,
    model_labelled: AnswerFile | Sequence[AnswerFile] = (),
    settings: Settings = _DEFAULTS,
    teacher: Path | str | None = None,
    export: bool = True,
    label_set: LabelSet | None = None,
    device: str | None = None,
) -> Training:
    """Train a classifier. Raises `Collapsed` if no attempt gives a usable model.

    Called again with the same data and settings, it goes on from its last checkpoint, or keeps the finished
    model. Under `torchrun` every process calls it, and the first writes the folder.

    Args:
        corpus: The rows, or their file. Only its training rows are taught.
        out: The folder for the model.
        synthetic: Generated rows, or their file.
        model_labelled: Rows with a model's `probabilities`, or their file, or several of these. The answers
            are taught, and the rows' own labels are not read.
        settings: How to train.
        teacher: A model of the human rows, for a method that needs one. Default: train one first.
        export: Whether to end by writing the ONNX graph.
        label_set: The labels that a corpus's file is read with. Default: those that it uses.
        device: "cpu", "mps", "cuda" or "cuda:N". Default: a GPU that works, or else the CPU.
    """
    out, started = Path(out), time.monotonic()
    teacher = Path(teacher) if teacher else None
    protect_inputs(out, Path(settings.encoder), teacher)
    if teacher and not settings.use.teacher:
        raise TruegainError(f'The method "{settings.method_name}" needs no teacher. Leave it out.')
    with on_device(device), training_into(out) as hardware:
        prepare = partial(_prepare, corpus, synthetic, model_labelled, teacher, label_set, out, hardware)
        run = _fit(prepare, settings, out, hardware, started)
    if export and hardware.is_main:
        from truegain.trainer import exporting

        run = replace(run, export=exporting.export(out))
    return run


@model_errors()
@passive_waiting()
def fit_linear(
    corpus: Corpus | Path | str,
    *,
    synthetic: Corpus | Path | str | None = None,
    model_labelled: AnswerFile | Sequence[AnswerFile] = (),
    settings: Settings = _DEFAULTS,
    label_set: LabelSet | None = None,
) -> LinearModel:
    """Fit the linear head that `train` would, and keep it in memory. Raises `Collapsed` if it is of no use.

    Args:
        corpus: The rows, or their file. Only its training rows are taught.
        synthetic: Generated rows, or their file.
        model_labelled: Rows with a model's `probabilities`, or their file, or several of these.
        settings: How to train. `linear` need not be set.
        label_set: The labels that a corpus's file is read with. Default: those that it uses.
    """
    settings, started = replace(settings, linear=True), time.monotonic()
    # For the teacher, if the method has one.
    with TemporaryDirectory() as scratch:
        out, hardware = Path(scratch, "model"), Hardware(best_device())
        prepare = partial(_prepare, corpus, synthetic, model_labelled, None, label_set, out, hardware)
        return fit_head(prepare, settings, started)


def _prepare(
    corpus: Corpus | Path | str,
    synthetic: Corpus | Path | str | None,
    model_labelled: AnswerFile | Sequence[AnswerFile],
    teacher: Path | None,
    label_set: LabelSet | None,
    out: Path,
    hardware: Hardware,
    settings: Settings,
) -> TrainingData:
    rows = corpus if isinstance(corpus, Corpus) else Corpus.load(corpus, label_set=label_set)
    protect_inputs(out / VALIDATION, Path(rows.name))
    if isinstance(synthetic, Path | str):
        synthetic = Corpus.load(synthetic, label_set=rows.label_set, synthetic=True)
    data = select(rows, synthetic, settings)
    if settings.method not in (None, "mixed") and not data.synthetic.any():
        raise TruegainError(f'The method "{settings.method}" needs synthetic rows, and none is usable.')
    split = rows.split(need_validation=True)
    if settings.use.teacher:
        data = _with_teacher(data, split, teacher, out, settings, hardware)
    answers = [model_labelled] if isinstance(model_labelled, AnswerFile) else list(model_labelled)
    return with_answer_files(data, answers, split) if answers else data


def _fit(
    prepare: Callable[[Settings], TrainingData],
    settings: Settings,
    out: Path,
    hardware: Hardware,
    started: float,
) -> Training:
    """The data is made here, so that no caller holds on to its texts while an encoder is fine-tuned."""
    if not settings.linear and settings.refit:
        return Refitting(prepare, settings, hardware).run(out, started)
    if not settings.linear:
        return FineTuning(prepare(settings), settings, hardware).run(out, started)
    if hardware.processes > 1:
        raise TruegainError("A linear head is fitted by one process. Run the command without torchrun.")
    return train_head(prepare, settings, out, started)


@contextmanager
def training_into(out: Path) -> Iterator[Hardware]:
    """Hold the folder and the hardware for one run, and free the run's memory afterwards."""
    with training_hardware() as hardware, claim(out) if hardware.is_main else nullcontext():
        try:
            yield hardware
        except RuntimeError as error:
            if not out_of_memory(error):
                raise
            raise TruegainError(
                f"There is not enough memory on the {hardware.device.type} to train this encoder. "
                "Free some, or choose a smaller one."
            ) from None
    # A model is full of reference cycles.
    gc.collect()


def _with_teacher(
    data: TrainingData,
    corpus: Corpus,
    teacher: Path | None,
    out: Path,
    settings: Settings,
    hardware: Hardware,
) -> TrainingData:
    """The data with its synthetic sentences relabelled or filtered. The main process asks the teacher."""
    if teacher is None:
        hardware.notice("Training a teacher on the human rows first.")
        teacher, plain = workspace(out) / "teacher", replace(settings, method=None, refit=False)
        human = select(replace(corpus, rows=corpus.human), None, plain)
        _fit(lambda _: human, plain, teacher, hardware, time.monotonic())
        gc.collect()
    rows = list(compress(as_rows(data), data.synthetic))
    logits = torch.zeros(len(rows), len(data.labels), device=hardware.device)
    offsets = logits.new_zeros(len(data.labels))
    if hardware.is_main:
        require_teacher(teacher, corpus, multi_label=data.multi_label)
        if (seen := Seen.read(teacher)) is None or not has_weights(teacher):
            raise TruegainError(f"{teacher} has no record of its training. Give a folder of `trainer train`.")
        data, texts = replace(data, seen=data.seen.after(seen)), [row.text for row in rows]
        logits.copy_(torch.from_numpy(teacher_logits(teacher, texts, workspace(out), exported=False)))
        offsets.copy_(torch.tensor(Manifest.read(teacher).offsets))
    manifest = data.manifest(offsets=hardware.broadcast(offsets).tolist())
    answers = hardware.broadcast(logits).cpu().numpy()
    if settings.use.teacher == "filters":
        return without_doubted(data, manifest.decide(answers))
    return with_model_labels(data, with_answers(rows, manifest, answers), corpus, own_share=_OWN_LABEL)

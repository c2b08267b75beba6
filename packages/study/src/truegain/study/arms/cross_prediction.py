"""What `evalkit shares` needs of a study: the folds' models, and their answers as gold rows."""

from collections.abc import Iterable
from typing import Any

from truegain import trainer
from truegain.core.contract import Row
from truegain.core.storage.fingerprints import fingerprint
from truegain.core.storage.jsonl import write_rows
from truegain.study.arms.scores import TrainedArm
from truegain.study.arms.training import ArmTrainer
from truegain.study.data.folder import StudyFolder
from truegain.study.data.folds import Folds


def write_folds(folder: StudyFolder, training: ArmTrainer, folds: Folds, arms: Iterable[TrainedArm]) -> None:
    """Write `folds/` from the suitable arm with the least validation log loss, if there is one."""
    if not (suitable := list(filter(_suits, arms))):
        folder.set_aside([folder.folds], "of another run")
        return
    best = min(suitable, key=lambda each: each.log_loss)
    fits = best.runs[0].fits
    models = [training.saved(fit) for fit in fits]

    def work() -> dict[str, Any]:
        # A head that is fitted once more, on another kind of processor, may get another name.
        names, rows = trainer.write_folds(folder.folds, models), list[Row]()
        for fold, fit, model, name in zip(folds.parts, fits, models, names, strict=True):
            spare = [row for row in fold.corpus.rows if row.labelled and row.id in fold.unscored]
            answered = [*fit.test_predictions.human, *(spare and trainer.predict_with_weights(model, spare))]
            rows += [row.replace(predicted_by=name, fold=fold.number, model_split="test") for row in answered]
        write_rows(folder.folds / "gold.jsonl", rows)
        return {"arm": best.arm.name}

    inputs = fingerprint([fit.fingerprint for fit in fits], [folder.recorded(m).result for m in models])
    if not folder.finished(folder.folds, inputs):
        folder.vacate(folder.folds)
    folder.step(folder.folds, inputs, work)


def _suits(trained: TrainedArm) -> bool:
    """The pool is mostly the very corpus whose shares are wanted.

    A model that learned it would answer there otherwise than on the gold rows, which are new to it.
    """
    parts = trained.arm.parts
    sound = (part.is_encoder and not part.pool_rows and part.synthetic_check != "failed" for part in parts)
    return trained.folds > 1 and all(sound)

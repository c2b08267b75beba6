"""Choosing one of several encoders, on which every source of rows is then compared."""

from collections.abc import Sequence

from truegain.core.corpus import Corpus
from truegain.core.runtime.console import notice
from truegain.study.arms.design import CONTROL, Arm
from truegain.study.arms.scores import TrainedArm
from truegain.study.arms.training import ArmTrainer
from truegain.study.data.folder import StudyFolder
from truegain.study.settings import Settings


def choose_encoder(
    corpus: Corpus, folder: StudyFolder, candidates: Sequence[Settings], scheduler: str | None
) -> tuple[Settings, dict[str, TrainedArm]]:
    """The candidate whose control has the least validation log loss, and each encoder's control.

    Only human rows take part, so the choice favours no source. A lone candidate is not trained.
    """
    controls: dict[str, TrainedArm] = {}
    for number, settings in enumerate(candidates if len(candidates) > 1 else (), 1):
        arm = Arm(f"{CONTROL}, encoder {number}", settings.encoder, "control", corpus.training)
        trained = ArmTrainer(corpus, folder, settings, scheduler).train([arm], linear=settings.quick)
        if arm.name in trained:
            controls[settings.encoder] = trained[arm.name]
    if not controls:
        return candidates[0], controls
    best = min(controls, key=lambda name: controls[name].log_loss)
    losses = ", ".join(f"{name} {control.log_loss:.3f}" for name, control in controls.items())
    notice(f"The study goes on with {best}, whose control has the least validation log loss ({losses}).")
    return next(settings for settings in candidates if settings.encoder == best), controls

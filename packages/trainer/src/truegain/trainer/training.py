"""From a corpus to a model folder."""

import gc
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import protect_inputs
from truegain.core.labels import LabelSet
from truegain.core.openmp import passive_waiting
from truegain.trainer import folder
from truegain.trainer.hardware import out_of_memory, training_hardware
from truegain.trainer.record import Training
from truegain.trainer.run import Run
from truegain.trainer.settings import Settings

_DEFAULTS = Settings()


@passive_waiting()
def train(
    corpus: Corpus | Path | str,
    out: Path | str,
    *,
    synthetic: Corpus | Path | str | None = None,
    settings: Settings = _DEFAULTS,
    teacher: Path | str | None = None,
    export: bool = True,
    label_set: LabelSet | None = None,
) -> Training:
    """Train a classifier on the corpus's training rows and `synthetic`, and save it in the folder `out`.

    Either may be a file, which is read with `label_set` and whose rows are freed once they are tokenised.
    A method that needs a teacher trains one on the human rows first, unless `teacher` is such a model.
    Called again with the same data and settings, it goes on from its last checkpoint, or keeps the finished
    model. Under `torchrun` every process calls it, and the first writes the folder. Raises `Collapsed` if no
    attempt gives a usable model.
    """
    out = Path(out)
    teacher = Path(teacher) if teacher else None
    protect_inputs(out, Path(settings.encoder), *filter(None, [teacher]))
    if teacher and not settings.use.teacher:
        raise TruegainError(f'The method "{settings.method_name}" needs no teacher. Leave it out.')
    with training_hardware() as hardware, folder.claim(out) if hardware.leads else nullcontext():
        try:
            run = Run(*_read(corpus, synthetic, label_set), out, settings, hardware, teacher).finish()
        except RuntimeError as error:
            if not out_of_memory(error):
                raise
            raise TruegainError(
                f"There is not enough memory on the {hardware.device.type} to train {settings.encoder}. "
                "Free some, or choose a smaller encoder."
            ) from None
        # A model is full of reference cycles, and the next step needs its memory.
        gc.collect()
    if export and hardware.leads:
        from truegain.trainer.deploy import exporting

        run = replace(run, export=exporting.export(out))
    return run


def _read(
    corpus: Corpus | Path | str, synthetic: Corpus | Path | str | None, label_set: LabelSet | None
) -> tuple[Corpus, Corpus | None]:
    if not isinstance(corpus, Corpus):
        corpus = Corpus.load(corpus, label_set=label_set)
    if isinstance(synthetic, Path | str):
        synthetic = Corpus.load(synthetic, label_set=corpus.label_set, synthetic=True)
    return corpus, synthetic

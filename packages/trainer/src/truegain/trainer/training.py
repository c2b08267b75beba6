"""From a corpus to a model folder."""

import gc
import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from truegain.classifier import Manifest
from truegain.classifier.windows import Windows
from truegain.core.console import notice, progress
from truegain.core.corpus import Corpus
from truegain.core.files import protect_inputs
from truegain.trainer import folder, pretrained
from truegain.trainer.checkpoint import Checkpoint, fingerprint
from truegain.trainer.hardware import Hardware, training_hardware
from truegain.trainer.loop import Collapsed, Examples, Loop, Progress
from truegain.trainer.network import Network
from truegain.trainer.record import Training
from truegain.trainer.selection import Selection, select
from truegain.trainer.settings import Settings
from truegain.trainer.tokens import Tokens, compile_spelling
from truegain.trainer.validation import Validator

# The shares of the learning rate at which training is tried, until it does not collapse.
_ATTEMPTS = (1, 1 / 4, 1 / 16)
_DEFAULTS = Settings()


@dataclass(frozen=True)
class _Fitted:
    model: Any
    manifest: Manifest
    progress: Progress
    learning_rate: float


def train(
    corpus: Corpus,
    out: Path,
    *,
    synthetic: Corpus | None = None,
    settings: Settings = _DEFAULTS,
    export: bool = True,
) -> Training:
    """Train a classifier on the corpus's training rows and `synthetic`, and save it in the folder `out`.

    Called again after an interruption, it goes on from its last checkpoint. Under `torchrun` every process
    calls it, and the first writes the folder. Raises `Collapsed` if no attempt gives a usable model.
    """
    out = Path(out)
    protect_inputs(out, Path(settings.encoder))
    with training_hardware() as hardware, folder.claim(out) if hardware.leads else nullcontext():
        run = _train(corpus, synthetic, out, settings, hardware)
        # A model is full of reference cycles, and the next step needs its memory.
        gc.collect()
    if export and hardware.leads:
        from truegain.trainer.deploy import exporting

        run = replace(run, export=exporting.export(out))
    return run


def _train(
    corpus: Corpus, synthetic: Corpus | None, out: Path, settings: Settings, hardware: Hardware
) -> Training:
    started = time.monotonic()
    data = select(corpus, synthetic, settings)
    untaught = [label for label, share in zip(data.labels, data.prior, strict=True) if not share]
    if untaught and hardware.leads:
        notice(f"No training row has these labels, so the model will not learn them: {', '.join(untaught)}.")
    tokenizer = pretrained.load_tokenizer(settings.encoder)
    compile_spelling(tokenizer.backend_tokenizer, corpus.spelling)
    fitted = _fit(data, tokenizer, settings, hardware, folder.workspace(out))
    best, rounds = fitted.progress.best, fitted.progress.rounds
    run = Training(
        model=out,
        corpus=corpus.name,
        synthetic=synthetic.name if synthetic else None,
        settings=settings,
        labels=data.labels,
        multi_label=data.multi_label,
        spelling=str(corpus.spelling),
        human_sentences=int((~data.synthetic).sum()),
        synthetic_sentences=int(data.synthetic.sum()),
        validation_sentences=len(data.validation_texts),
        dropped=data.dropped,
        learning_rate=fitted.learning_rate,
        hardware=str(hardware),
        steps=fitted.progress.step,
        best_step=best.step,
        seconds=time.monotonic() - started,
        validation_macro_f1=best.macro_f1,
        validation_vote_macro_f1=best.vote_macro_f1 if (data.gold.votes != data.gold.present).any() else None,
        validation_f1=dict(zip(data.labels, best.class_f1, strict=True)),
        rounds=[{"step": done.step, "loss": done.loss, "macro_f1": done.macro_f1} for done in rounds],
    )
    if hardware.leads:
        folder.save(fitted.model, tokenizer, fitted.manifest, data.validation_rows, run)
    return run


def _fit(data: Selection, tokenizer: Any, settings: Settings, hardware: Hardware, workspace: Path) -> _Fitted:
    """Tokenise once, and train until an attempt does not collapse."""

    def load() -> Network:
        model = pretrained.load_encoder(
            settings.encoder, data.labels, multi_label=data.multi_label, seed=settings.seed, on=hardware
        )
        return Network(model, hardware)

    network = load()
    tokenizer.model_max_length = pretrained.max_length(network.model, tokenizer)
    manifest = Manifest(data.labels, data.multi_label, [0.0] * len(data.labels), tokenizer.model_max_length)
    windows = Windows(tokenizer.backend_tokenizer, manifest.max_length)
    examples = Examples.of(Tokens.of(data.texts, windows), data.targets, data.weights)
    validation = Tokens.of(data.validation_texts, windows)
    validator = Validator(validation, data.gold, manifest, data.prior > 0, settings.recipe == "default")
    checkpoint = Checkpoint(workspace, _fingerprint(network, examples, validator, settings), hardware)
    peak = settings.peak_rate(network.model.config.hidden_size)
    budget = settings.budget(len(examples.tokens))

    for attempt, share in enumerate(_ATTEMPTS, 1):
        rate = peak * share
        network.start_last_layer(data.prior, settings.seed)
        try:
            with progress("Training", budget) if hardware.leads else nullcontext(_unseen) as advance:
                done = Loop(network, examples, validator, settings, rate).run(checkpoint, advance)
            break
        except Collapsed as error:
            checkpoint.discard()
            failure = f"At a learning rate of {rate:.2g}, {error}."
        if attempt == len(_ATTEMPTS):
            raise Collapsed(
                f"Training collapsed {attempt} times, and no model was saved. {failure} "
                "Check the labels, or train for more steps or with another encoder."
            )
        if hardware.leads:
            notice(f"{failure} Starting again at a lower one.")
        network = load()
    return _Fitted(network.assemble(done.best.rule), replace(manifest, offsets=done.best.offsets), done, rate)


def _fingerprint(network: Network, examples: Examples, validator: Validator, settings: Settings) -> str:
    targets, gold = examples.targets, validator.gold
    # The first values of each tensor tell an encoder from another that has taken its name.
    encoder = [weight.detach().flatten()[:64].cpu().numpy() for weight in network.model.parameters()]
    return fingerprint(
        [asdict(settings), asdict(validator.manifest)],
        *(examples.tokens.ids, examples.weights, targets.data, targets.indices, targets.indptr),
        *(validator.tokens.ids, gold.present, gold.votes, np.concatenate(encoder)),
    )


def _unseen(steps: int = 1, /, *, note: str | None = None) -> None:
    """The progress of a process that does not lead."""

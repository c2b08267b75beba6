"""From training data to a saved model: tokenising, restarting after a collapse, and saving."""

import gc
import shutil
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from truegain.classifier.manifest import MANIFEST, Manifest, ModelError
from truegain.classifier.windows import Windows
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import Advance, notice, progress
from truegain.core.storage.files import write_text
from truegain.core.storage.fingerprints import array_fingerprint
from truegain.trainer.data.batches import Examples
from truegain.trainer.data.selection import TrainingData
from truegain.trainer.data.tokens import Tokens, compile_spelling
from truegain.trainer.folder.card import protect_card, write_card
from truegain.trainer.folder.files import RECORD, is_linear
from truegain.trainer.folder.record import Training
from truegain.trainer.folder.writing import replacing, workspace
from truegain.trainer.loop.checkpoint import FORMAT, Checkpoint
from truegain.trainer.loop.outcome import describe, warn, write_derived
from truegain.trainer.loop.steps import Collapsed, Loop, Progress
from truegain.trainer.loop.validation import Validator
from truegain.trainer.model import pretrained
from truegain.trainer.model.hardware import Hardware
from truegain.trainer.model.network import Network
from truegain.trainer.settings import Settings

# The shares of the learning rate at which training is tried, until it does not collapse.
_ATTEMPTS = (1, 1 / 4, 1 / 16)


class FineTuning:
    """One process's part in a run: the data, tokenised once, and the network that learns it."""

    def __init__(self, data: TrainingData, settings: Settings, hardware: Hardware) -> None:
        self.data, self.settings, self.hardware = data, settings, hardware
        tokenizer = pretrained.load_tokenizer(settings.encoder)
        compile_spelling(tokenizer.backend_tokenizer, data.spelling)
        self.network = self._load()
        tokenizer.model_max_length = self._max_length = pretrained.max_length(self.network.model, tokenizer)
        self._windows = windows = Windows(tokenizer.backend_tokenizer, self._max_length)
        self._vocabulary, self._tokenizer_files = windows.digest, pretrained.tokenizer_files(tokenizer)
        self.examples = Examples.of(Tokens.of(data.texts, windows), data)
        self._validation = Tokens.of(data.validation_texts, windows)
        human, synthetic = np.bincount(self.examples.synthetic, minlength=2).tolist()
        self.plan = settings.plan(human, synthetic, width=self.network.model.config.hidden_size)
        self.settings = replace(settings, batch_size=self.plan.batch_size)
        # The texts lie scattered among the corpus's rows, whose memory they would keep from being freed.
        self.data = replace(data, texts=[], validation_texts=[])
        self.fingerprint = self._fingerprint()

    def run(self, out: Path, started: float) -> Training:
        """Train and save the model, or do whatever an earlier call has left undone.

        `started` is the `time.monotonic()` from which the record counts its seconds.
        """
        data, hardware = self.data, self.hardware
        if hardware.broadcast_text(self.fingerprint) != self.fingerprint:
            raise TruegainError("The processes differ in data or settings. Give every machine the same.")
        warn(data, hardware)
        run = Training.from_json(hardware.broadcast_text(_saved_record(out) if hardware.is_main else ""), out)
        if run and run.fingerprint == self.fingerprint:
            hardware.notice(f"{out} already holds the model for this data and these settings.")
            corpus, synthetic = data.sources
            run = replace(run, corpus=corpus, synthetic=synthetic, synthetic_check=data.seen.synthetic_check)
            run = replace(run, model_labelled=data.answers.sources, predicted_by=data.answers.models)
            if hardware.is_main:
                # This mends whichever of them is damaged, or was written by an earlier release.
                write_derived(out, run, data, self._tokenizer_files)
        else:
            if hardware.is_main:
                protect_card(out)
            hardware.notice(f"Training on {hardware}.")
            done = self._fit(Checkpoint(workspace(out), self.fingerprint, hardware))
            run = self._describe(done, out, time.monotonic() - started)
            if hardware.is_main:
                self._save(done, run)
        if hardware.is_main:
            shutil.rmtree(workspace(out), ignore_errors=True)
        return run

    def loop(self, attempt: Progress) -> Loop:
        adversarial = self.settings.use.adversary and bool(self.data.synthetic.any())
        return Loop(self.network, self.examples, self.plan, attempt, self.settings.seed, adversarial)

    def _load(self) -> Network:
        data, settings = self.data, self.settings
        model = pretrained.load_encoder(
            settings.encoder, data.labels, multi_label=data.multi_label, seed=settings.seed, on=self.hardware
        )
        config, is_bert = model.config, pretrained.is_bert(model.config)
        if settings.frozen_layers and not is_bert:
            raise TruegainError("Only the layers of BERT, RoBERTa, XLM-R and CamemBERT can be frozen.")
        frozen = settings.frozen(config.num_hidden_layers, config.hidden_size) if is_bert else 0
        network = Network(model, self.hardware, frozen=frozen)
        network.start_last_layer(data.prior, settings.seed)
        return network

    def _fit(self, checkpoint: Checkpoint) -> Progress:
        """Train until an attempt does not collapse."""
        validator = Validator(self.data, fits_rule=self.settings.recipe == "default")
        peak = self.settings.peak_rate(self.network.model.config.hidden_size, self.plan.batch_size)
        attempts = [Progress(peak * share) for share in _ATTEMPTS]
        if saved := checkpoint.progress():
            resumed = Progress.from_dict(saved)
            attempts = [resumed, *(attempt for attempt in attempts if attempt.rate < resumed.rate)]
        failure = ""
        for attempt in attempts:
            if failure:
                self.hardware.notice(f"{failure} Starting again at a lower one.")
                del self.network
                gc.collect()
                self.network = self._load()
            try:
                with self._progress("Training", self.plan.steps) as advance:
                    self.loop(attempt).run(self._validation, validator, checkpoint, advance)
                return attempt
            except Collapsed as error:
                checkpoint.discard()
                failure = f"At a learning rate of {attempt.rate:.2g}, {error}."
        raise Collapsed(
            f"Training collapsed {len(_ATTEMPTS)} times, and no model was saved. {failure} "
            "Check the labels, or train for more steps or with another encoder."
        )

    def _progress(self, title: str, steps: int) -> AbstractContextManager[Advance]:
        return progress(title, steps) if self.hardware.is_main else nullcontext(_silent)

    def _describe(self, done: Progress, out: Path, seconds: float) -> Training:
        return describe(
            self.data,
            done.rounds,
            done.best,
            model=out,
            settings=self.settings,
            learning_rate=done.rate,
            hardware=str(self.hardware),
            steps=done.step,
            seconds=seconds,
            fingerprint=self.fingerprint,
        )

    def _save(self, done: Progress, run: Training) -> None:
        model = self.network.assemble(done.best.rule)
        setattr(model.config, pretrained.VOCABULARY, self._vocabulary)
        with replacing(run.model) as new:
            pretrained.save_model(model, new)
            write_derived(new, run, self.data, self._tokenizer_files)
            write_card(new, run)
            write_text(new / MANIFEST, self.data.manifest(self._max_length, done.best.offsets).to_json())

    def _fingerprint(self) -> str:
        """Records and checkpoints are recognised by it, so the way it is computed must not change."""
        data, examples, targets = self.data, self.examples, self.examples.targets
        described = [self.settings.to_dict(), asdict(data.manifest(self._max_length)), str(data.spelling)]
        gold = [matrix.positive.astype(np.float32) for matrix in (data.gold.by_label, data.gold.by_vote)]
        # The first values of each tensor tell an encoder from another that has taken its name.
        encoder = [weight.detach().flatten()[:64].cpu().numpy() for weight in self.network.model.parameters()]
        return array_fingerprint(
            [FORMAT, [*described, data.dropped, *["partial"] * bool(data.partial.any())]],
            *(examples.tokens.ids, examples.weights, targets.data, targets.indices, targets.indptr),
            *(data.synthetic, self._validation.ids, *gold, np.concatenate(encoder)),
        )


def _saved_record(out: Path) -> str:
    """The record of the model in `out`, or "" if there is none, or its weights or manifest are damaged."""
    if not (out / RECORD).is_file() or is_linear(out):
        return ""
    try:
        pretrained.load_model(str(out))
        Manifest.read(out)
    except (TruegainError, ModelError):
        notice(f"The model in {out} is damaged, so it is trained again.")
        return ""
    return (out / RECORD).read_text(encoding="utf-8", errors="replace")


def _silent(steps: int = 1, /, *, note: str | None = None) -> None:
    """The progress of any process but the main one."""

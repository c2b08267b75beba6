"""From a corpus to a model folder."""

import gc
import os
import time
from contextlib import nullcontext
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path

import numpy as np

from truegain.classifier import Manifest
from truegain.classifier.windows import Windows
from truegain.core.console import notice, progress
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import protect_inputs
from truegain.core.labels import LabelSet
from truegain.core.memory import no_collection
from truegain.trainer import folder, pretrained
from truegain.trainer.checkpoint import Checkpoint, fingerprint
from truegain.trainer.hardware import Hardware, out_of_memory, training_hardware
from truegain.trainer.loop import Collapsed, Examples, Loop, Progress
from truegain.trainer.network import Network
from truegain.trainer.record import Training
from truegain.trainer.selection import select
from truegain.trainer.settings import Settings
from truegain.trainer.tokens import Tokens, compile_spelling
from truegain.trainer.validation import Validator

# The shares of the learning rate at which training is tried, until it does not collapse.
_ATTEMPTS = (1, 1 / 4, 1 / 16)
_DEFAULTS = Settings()


def train(
    corpus: Corpus | Path | str,
    out: Path | str,
    *,
    synthetic: Corpus | Path | str | None = None,
    settings: Settings = _DEFAULTS,
    export: bool = True,
    label_set: LabelSet | None = None,
) -> Training:
    """Train a classifier on the corpus's training rows and `synthetic`, and save it in the folder `out`.

    Either may be a file, which is read with `label_set` and whose rows are freed once they are tokenised.
    Called again with the same data and settings, it goes on from its last checkpoint, or keeps the finished
    model. Under `torchrun` every process calls it, and the first writes the folder. Raises `Collapsed` if no
    attempt gives a usable model.
    """
    out = Path(out)
    protect_inputs(out, Path(settings.encoder))
    with training_hardware() as hardware, folder.claim(out) if hardware.leads else nullcontext():
        try:
            run = _Run(*_read(corpus, synthetic, label_set), out, settings, hardware).finish()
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


class _Run:
    """One process's part in a run: the data, tokenised once, and the network that learns it."""

    @no_collection()
    def __init__(
        self, corpus: Corpus, synthetic: Corpus | None, out: Path, settings: Settings, hardware: Hardware
    ) -> None:
        protect_inputs(out / folder.VALIDATION, Path(corpus.name))
        self.started = time.monotonic()
        self.out, self.settings, self.hardware = out, settings, hardware
        self.sources = (_whereabouts(corpus), _whereabouts(synthetic) if synthetic else None)
        self.spelling = corpus.spelling
        self.data = data = select(corpus, synthetic, settings)
        if untaught := ", ".join(compress(data.labels, data.prior == 0)):
            self._tell(f"No training row has these labels, so the model will not learn them: {untaught}.")

        tokenizer = pretrained.load_tokenizer(settings.encoder)
        compile_spelling(tokenizer.backend_tokenizer, self.spelling)
        self.network = self._load()
        tokenizer.model_max_length = longest = pretrained.max_length(self.network.model, tokenizer)
        windows = Windows(tokenizer.backend_tokenizer, longest)
        self.tokenizer_files = pretrained.tokenizer_files(tokenizer)
        self.examples = Examples.of(Tokens.of(data.texts, windows), data.targets, data.weights, data.repeats)
        manifest = Manifest(data.labels, data.multi_label, [0.0] * len(data.labels), longest)
        validation = Tokens.of(data.validation_texts, windows)
        self.validator = Validator(validation, data.gold, manifest, data.prior, settings.recipe == "default")
        # The texts lie scattered among the rows, and would keep the memory of them all.
        self.data = replace(data, texts=[], validation_texts=[])
        self.fingerprint = self._fingerprint()

    def finish(self) -> Training:
        """Do whatever an earlier call has left undone."""
        hardware = self.hardware
        if hardware.follow_text(self.fingerprint) != self.fingerprint:
            raise TruegainError("The processes differ in data or settings. Give every machine the same.")
        record = hardware.follow_text(folder.saved_record(self.out) if hardware.leads else "")
        run = Training.from_json(record, self.out)
        if run and run.fingerprint == self.fingerprint and (run.corpus, run.synthetic) == self.sources:
            self._tell(f"{self.out} already holds the model for this data and these settings.")
            return run
        done = self._fit()
        run = self._describe(done)
        if hardware.leads:
            model = self.network.assemble(done.best.rule)
            manifest = replace(self.validator.manifest, offsets=done.best.offsets)
            folder.save(model, self.tokenizer_files, manifest, self.data, run)
        return run

    def _load(self) -> Network:
        data, seed = self.data, self.settings.seed
        model = pretrained.load_encoder(
            self.settings.encoder, data.labels, multi_label=data.multi_label, seed=seed, on=self.hardware
        )
        network = Network(model, self.hardware)
        network.start_last_layer(data.prior, seed)
        return network

    def _fit(self) -> Progress:
        """Train until an attempt does not collapse."""
        checkpoint = Checkpoint(folder.workspace(self.out), self.fingerprint, self.hardware)
        peak = self.settings.peak_rate(self.network.model.config.hidden_size)
        attempts = [Progress(peak * share) for share in _ATTEMPTS]
        if saved := checkpoint.progress():
            resumed = Progress.from_dict(saved)
            attempts = [resumed, *(attempt for attempt in attempts if attempt.rate < resumed.rate)]
        budget = self.settings.budget(len(self.examples.tokens))
        failure = ""
        for attempt in attempts:
            if failure:
                self._tell(f"{failure} Starting again at a lower one.")
                del self.network
                gc.collect()
                self.network = self._load()
            try:
                with progress("Training", budget) if self.hardware.leads else nullcontext(_unseen) as advance:
                    Loop(self.network, self.examples, self.validator, self.settings, attempt).run(
                        checkpoint, advance
                    )
                return attempt
            except Collapsed as error:
                checkpoint.discard()
                failure = f"At a learning rate of {attempt.rate:.2g}, {error}."
        raise Collapsed(
            f"Training collapsed {len(_ATTEMPTS)} times, and no model was saved. {failure} "
            "Check the labels, or train for more steps or with another encoder."
        )

    def _describe(self, done: Progress) -> Training:
        data, best = self.data, done.best
        has_votes = (data.gold.votes != data.gold.present).any()
        return Training(
            model=self.out,
            corpus=self.sources[0],
            synthetic=self.sources[1],
            settings=self.settings,
            labels=data.labels,
            multi_label=data.multi_label,
            spelling=str(self.spelling),
            human_sentences=int((~data.synthetic).sum()),
            synthetic_sentences=int(data.synthetic.sum()),
            validation_sentences=len(data.gold.votes),
            dropped=data.dropped,
            learning_rate=done.rate,
            hardware=str(self.hardware),
            steps=done.step,
            best_step=best.step,
            seconds=time.monotonic() - self.started,
            validation_macro_f1=best.macro_f1,
            validation_vote_macro_f1=best.vote_macro_f1 if has_votes else None,
            validation_f1=dict(zip(data.labels, best.class_f1, strict=True)),
            rounds=[{"step": one.step, "loss": one.loss, "macro_f1": one.macro_f1} for one in done.rounds],
            fingerprint=self.fingerprint,
        )

    def _fingerprint(self) -> str:
        examples, validator = self.examples, self.validator
        targets, gold = examples.targets, validator.gold
        # The first values of each tensor tell an encoder from another that has taken its name.
        encoder = [weight.detach().flatten()[:64].cpu().numpy() for weight in self.network.model.parameters()]
        return fingerprint(
            [asdict(self.settings), asdict(validator.manifest), str(self.spelling), self.data.dropped],
            *(examples.tokens.ids, examples.weights, targets.data, targets.indices, targets.indptr),
            *(self.data.synthetic, validator.tokens.ids, gold.present, gold.votes, np.concatenate(encoder)),
        )

    def _tell(self, message: str) -> None:
        if self.hardware.leads:
            notice(message)


def _whereabouts(corpus: Corpus) -> str:
    """A corpus's file, so that it is found from any folder, or else its name."""
    # Unlike `Path.is_file`, this takes a name that no file could have.
    return str(Path(corpus.name).resolve()) if os.path.isfile(corpus.name) else corpus.name  # noqa: PTH113


def _unseen(steps: int = 1, /, *, note: str | None = None) -> None:
    """The progress of a process that does not lead."""

"""One training run: its data, its attempts, and the model that it saves."""

import gc
import os
import time
from contextlib import nullcontext
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path

import numpy as np
import torch

from truegain.classifier import Manifest
from truegain.classifier.windows import Windows
from truegain.core.console import notice, progress
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import protect_inputs, write_json
from truegain.core.fingerprints import array_fingerprint
from truegain.core.memory import no_collection
from truegain.trainer import folder, pretrained
from truegain.trainer.bert import is_bert
from truegain.trainer.checkpoint import FORMAT, Checkpoint
from truegain.trainer.hardware import Hardware
from truegain.trainer.inference import logits_of, read_manifest
from truegain.trainer.loop import Collapsed, Examples, Loop, Progress
from truegain.trainer.network import Network
from truegain.trainer.pretrained import MAX_LENGTH
from truegain.trainer.record import CHECKS, RECORD, Training
from truegain.trainer.seen import Seen
from truegain.trainer.selection import Selection, select
from truegain.trainer.settings import Settings
from truegain.trainer.teacher import require_teacher, with_verdicts
from truegain.trainer.tokens import Tokens, compile_spelling
from truegain.trainer.validation import Judge, Validator

# The shares of the learning rate at which training is tried, until it does not collapse.
_ATTEMPTS = (1, 1 / 4, 1 / 16)


class Run:
    """One process's part in a run: the data, tokenised once, and the network that learns it."""

    @no_collection()
    def __init__(
        self,
        corpus: Corpus,
        synthetic: Corpus | None,
        out: Path,
        settings: Settings,
        hardware: Hardware,
        teacher: Path | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        protect_inputs(out / folder.VALIDATION, Path(corpus.name))
        self.started, self.speaks = time.monotonic(), hardware.leads and not quiet
        self.out, self.settings, self.hardware = out, settings, hardware
        self.sources = (_whereabouts(corpus), _whereabouts(synthetic) if synthetic else None)
        self.spelling = corpus.spelling
        data = select(corpus, synthetic, settings)
        if settings.method not in (None, "mixed") and not data.synthetic.any():
            raise TruegainError(f'The method "{settings.method}" needs synthetic rows, and none is usable.')
        seen = replace(data.seen, synthetic_check=data.synthetic_check)
        if settings.use.teacher and data.synthetic.any():
            data = self._ask_teacher(teacher, corpus, data)
            seen = seen.after(teacher and Seen.read(teacher))
        # An encoder that is a model of ours, or a student's start, brings along what it has learned.
        self.data = data = replace(data, seen=seen.after(Seen.read(Path(settings.encoder))))
        if data.seen.synthetic_check == "failed":
            self._tell(CHECKS["failed"])
        if untaught := ", ".join(compress(data.labels, data.prior == 0)):
            self._tell(f"No training row has these labels, so the model will not learn them: {untaught}.")

        tokenizer = pretrained.load_tokenizer(settings.encoder)
        compile_spelling(tokenizer.backend_tokenizer, self.spelling)
        self.network = self._load()
        tokenizer.model_max_length = longest = pretrained.max_length(self.network.model, tokenizer)
        windows = Windows(tokenizer.backend_tokenizer, longest)
        self.vocabulary = windows.digest
        self.tokenizer_files = pretrained.tokenizer_files(tokenizer)
        self.examples = Examples.of(Tokens.of(data.texts, windows), data)
        human, made = np.bincount(self.examples.synthetic, minlength=2).tolist()
        self.plan = settings.plan(human, made, width=self.network.model.config.hidden_size)
        self.settings = replace(settings, batch_size=self.plan.batch_size)
        manifest = Manifest(data.labels, data.multi_label, [0.0] * len(data.labels), longest)
        validation = Tokens.of(data.validation_texts, windows)
        self.validator = Validator(
            validation, Judge(data.gold, manifest, data.prior, settings.recipe == "default")
        )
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
        if run and run.fingerprint == self.fingerprint:
            self._tell(f"{self.out} already holds the model for this data and these settings.")
            corpus, synthetic = self.sources
            run = replace(
                run, corpus=corpus, synthetic=synthetic, synthetic_check=self.data.seen.synthetic_check
            )
            if hardware.leads:
                write_json(self.out / RECORD, run.to_dict())
                # This mends whichever of them is damaged, or was written by an earlier release.
                folder.write_derived(self.out, self.tokenizer_files, self.data)
            return run
        if hardware.leads:
            folder.protect_card(self.out)
        done = self._fit()
        run = self._describe(done)
        if hardware.leads:
            model = self.network.assemble(done.best.rule)
            setattr(model.config, pretrained.VOCABULARY, self.vocabulary)
            manifest = replace(self.validator.judge.manifest, offsets=done.best.offsets)
            folder.save(model, self.tokenizer_files, manifest, self.data, run)
        return run

    def loop(self, attempt: Progress) -> Loop:
        return Loop(self.network, self.examples, self.validator, self.plan, attempt, seed=self.settings.seed)

    def _ask_teacher(self, teacher: Path | None, corpus: Corpus, data: Selection) -> Selection:
        hardware = self.hardware
        if teacher is None:
            self._tell("Training a teacher on the human rows first.")
            teacher = folder.workspace(self.out) / "teacher"
            plain = replace(self.settings, method=None)
            Run(replace(corpus, rows=corpus.human), None, teacher, plain, hardware).finish()
            gc.collect()
        logits = torch.zeros(int(data.synthetic.sum()), len(data.labels), device=hardware.device)
        offsets = logits.new_zeros(len(data.labels))
        if hardware.leads:
            require_teacher(teacher, corpus, data)
            logits.copy_(torch.from_numpy(logits_of(teacher, list(compress(data.texts, data.synthetic)))))
            offsets.copy_(torch.tensor(read_manifest(teacher).offsets))
        manifest = Manifest(data.labels, data.multi_label, hardware.follow(offsets).tolist(), MAX_LENGTH)
        return with_verdicts(data, hardware.follow(logits).cpu().numpy(), manifest, self.settings.use)

    def _load(self) -> Network:
        data, settings, seed = self.data, self.settings, self.settings.seed
        model = pretrained.load_encoder(
            self.settings.encoder, data.labels, multi_label=data.multi_label, seed=seed, on=self.hardware
        )
        if settings.frozen_layers and not is_bert(model.config):
            raise TruegainError("Only the layers of BERT, RoBERTa, XLM-R and CamemBERT can be frozen.")
        config = model.config
        frozen = settings.frozen(config.num_hidden_layers, config.hidden_size) if is_bert(config) else 0
        adversary = settings.use.adversary and bool(data.synthetic.any())
        network = Network(model, self.hardware, frozen=frozen, adversary=adversary)
        network.start_last_layer(data.prior, seed)
        return network

    def _fit(self) -> Progress:
        """Train until an attempt does not collapse."""
        checkpoint = Checkpoint(folder.workspace(self.out), self.fingerprint, self.hardware)
        peak = self.settings.peak_rate(self.network.model.config.hidden_size, self.plan.batch_size)
        attempts = [Progress(peak * share) for share in _ATTEMPTS]
        if saved := checkpoint.progress():
            resumed = Progress.from_dict(saved)
            attempts = [resumed, *(attempt for attempt in attempts if attempt.rate < resumed.rate)]
        budget = self.plan.steps
        failure = ""
        for attempt in attempts:
            if failure:
                self._tell(f"{failure} Starting again at a lower one.")
                del self.network
                gc.collect()
                self.network = self._load()
            try:
                with progress("Training", budget) if self.hardware.leads else nullcontext(_unseen) as advance:
                    self.loop(attempt).run(checkpoint, advance)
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
            marks_matched=data.marks_matched,
            synthetic_check=data.seen.synthetic_check,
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
        targets, gold = examples.targets, validator.judge.gold
        # The first values of each tensor tell an encoder from another that has taken its name.
        encoder = [weight.detach().flatten()[:64].cpu().numpy() for weight in self.network.model.parameters()]
        description = [
            asdict(self.settings),
            asdict(validator.judge.manifest),
            str(self.spelling),
            self.data.dropped,
        ]
        return array_fingerprint(
            [FORMAT, description],
            *(examples.tokens.ids, examples.weights, targets.data, targets.indices, targets.indptr),
            *(self.data.synthetic, validator.tokens.ids, gold.present, gold.votes, np.concatenate(encoder)),
        )

    def _tell(self, message: str) -> None:
        if self.speaks:
            notice(message)


def _whereabouts(corpus: Corpus) -> str:
    """A corpus's file, so that it is found from any folder, or else its name."""
    # Unlike `Path.is_file`, this takes a name that no file could have.
    return str(Path(corpus.name).resolve()) if os.path.isfile(corpus.name) else corpus.name  # noqa: PTH113


def _unseen(steps: int = 1, /, *, note: str | None = None) -> None:
    """The progress of a process that does not lead."""

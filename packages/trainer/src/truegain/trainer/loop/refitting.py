"""Fine-tuning on every coded row, by the choices of a forerunner that held some of them out."""

import gc
import json
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from truegain.core.scores import Mask
from truegain.trainer.data.selection import TrainingData
from truegain.trainer.data.tokens import Tokens
from truegain.trainer.folder.record import Inherited, Training
from truegain.trainer.loop.checkpoint import Checkpoint
from truegain.trainer.loop.fitting import FineTuning
from truegain.trainer.loop.outcome import inherited
from truegain.trainer.loop.steps import Collapsed, Progress
from truegain.trainer.loop.validation import Validator
from truegain.trainer.model.hardware import Hardware
from truegain.trainer.settings import Plan, Settings


class Refitting(FineTuning):
    """It takes the forerunner's rate, batch size, passes over the data, and decision rule."""

    def __init__(
        self, prepare: Callable[[Settings], TrainingData], settings: Settings, hardware: Hardware
    ) -> None:
        super().__init__(prepare(settings), settings, hardware)
        self._prepare, self._forerunner = prepare, replace(settings, refit=False)
        self._inherited: Inherited | None = None
        self._steps = 0

    def _fit(self, checkpoint: Checkpoint) -> Progress:
        """Train, and return the forerunner's progress, which holds the rule and the validation scores."""
        choices = json.loads(checkpoint.remembered(self._choose))
        gc.collect()
        earlier, plan = Progress.from_dict(choices["progress"]), Plan(**choices["plan"])
        self._inherited = Inherited(**choices["inherited"]) if choices["inherited"] else None
        growth = len(self.examples.tokens) / choices["examples"]
        self._steps, steps, switch = (
            math.ceil(growth * step) for step in (earlier.best.step, plan.steps, plan.second_stage)
        )
        self.plan = replace(plan, steps=steps, second_stage=switch)
        self.settings = replace(self.settings, batch_size=plan.batch_size)
        saved = checkpoint.progress()
        with self._progress("Refitting", self._steps) as advance:
            attempt = Progress.from_dict(saved) if saved else Progress(earlier.rate)
            self.loop(attempt).run_blind(self._steps, checkpoint, advance)
        logits = self.network.text_logits(self._validation)
        if not (np.isfinite(logits).all() and Validator(self.data)(logits, step=0, loss=0).tells_apart):
            raise Collapsed(
                "The refitted model gives every text the same answer, so no model was saved. "
                "Train with another --seed, or without --refit."
            )
        return earlier

    def _choose(self, checkpoint: Checkpoint) -> str:
        first = FineTuning(self._prepare(self._forerunner), self._forerunner, self.hardware)
        done = first._fit(checkpoint)

        def decide(texts: list[str]) -> Mask:
            logits = first.network.text_logits(Tokens.of(texts, self._windows))
            return self.data.manifest().decide(done.best.rule.scores(logits))

        scores = inherited(self.data, decide)
        choices = {
            "progress": asdict(done),
            "plan": asdict(first.plan),
            "examples": len(first.examples.tokens),
        }
        return json.dumps(choices | {"inherited": scores and asdict(scores)})

    def _describe(self, done: Progress, out: Path, seconds: float) -> Training:
        run = super()._describe(done, out, seconds)
        return replace(run, steps=self._steps, best_step=self._steps, inherited=self._inherited)

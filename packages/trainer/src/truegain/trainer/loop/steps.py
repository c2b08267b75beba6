"""The training loop: steps, a validation after each round, early stopping, and checkpoints."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import Advance
from truegain.trainer.data.batches import Examples, micro_batches, staged_batches
from truegain.trainer.data.selection import known_labels
from truegain.trainer.data.tokens import Indices, Tokens
from truegain.trainer.loop.checkpoint import Checkpoint
from truegain.trainer.loop.optimiser import Optimiser, schedule
from truegain.trainer.loop.validation import Round, Validator
from truegain.trainer.model.adversary import Adversary
from truegain.trainer.model.network import Network
from truegain.trainer.model.rule import loss
from truegain.trainer.settings import Plan

PATIENCE = 2
# An attempt is given up if it still gives one answer after both these steps and half its budget.
_SLOWEST_START = 300
_ONE_ANSWER = "the model gives every validation text the same answer"
# A model whose logits vary this much less than they did has forgotten what it learned.
_FORGOTTEN = 0.05


class Collapsed(TruegainError):
    """Training gave no usable model: its loss was not finite, or it gives every text the same answer."""


@dataclass
class Progress:
    rate: float
    """The attempt's peak learning rate."""
    step: int = 0
    round_loss: float = 0.0
    """The sum of the steps' losses since the last validation."""
    rounds: list[Round] = field(default_factory=list)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Progress":
        return replace(cls(**saved), rounds=[Round(**fields) for fields in saved["rounds"]])

    @property
    def best(self) -> Round:
        """The round with the least log loss, among those that tell texts apart if there are any."""
        if math.isnan(self.rounds[0].log_loss):
            # A checkpoint of version 0.1.0 holds the weights of the round with the best macro-F1.
            return max(self.rounds, key=lambda done: (done.tells_apart, done.merit))
        return max(self.rounds, key=lambda done: (done.tells_apart, -done.log_loss))

    def out_of_patience(self, since: int) -> bool:
        """Counted from the step `since`, once the model tells texts apart: XLM-R can start slowly."""
        if not self.rounds or not self.best.tells_apart:
            return False
        return sum(done.step > max(since, self.best.step) for done in self.rounds) >= PATIENCE


@dataclass
class Loop:
    """One attempt at training a network, at one peak learning rate."""

    network: Network
    examples: Examples
    plan: Plan
    progress: Progress
    seed: int
    adversarial: bool = False

    def __post_init__(self) -> None:
        last = self.network.last
        self._adversary = Adversary(last) if self.adversarial else None
        heads = nn.ModuleList(filter(None, [last, self._adversary]))
        self._optimiser = Optimiser(self.network, heads, self.progress.step)

    def run(self, validation: Tokens, validator: Validator, checkpoint: Checkpoint, advance: Advance) -> None:
        """Train, and leave the network with the weights of its best round."""
        self._resume(checkpoint)
        progress, plan, round_ends = self.progress, self.plan, self.plan.round_ends
        advance(progress.step)
        if plan.steps * plan.batch_size >= 2 * len(self.examples.tokens):
            self.network.cache_frozen_layers(self.examples.tokens)
        batches = self.batches()
        while not self._finished:
            self.step(next(batches), progress.rate * schedule(progress.step, plan.steps))
            if validated := progress.step in round_ends:
                self._validate(validation, validator)
                if progress.best.step == progress.step and not self._finished:
                    checkpoint.write_best(progress.step, self._optimiser.weights)
            advance(note=f"validation log loss {progress.rounds[-1].log_loss:.3f}" if validated else None)
            if not self._finished and checkpoint.due(self._optimiser.state):
                checkpoint.write(self._optimiser.state, asdict(progress))
        if not progress.best.tells_apart:
            raise Collapsed(_ONE_ANSWER)
        if progress.best.step < progress.step:
            checkpoint.restore_best(progress.best.step, self._optimiser.weights)

    def run_blind(self, steps: int, checkpoint: Checkpoint, advance: Advance) -> None:
        """Take the plan's first `steps`, with no validation."""
        self._resume(checkpoint)
        progress, batches = self.progress, self.batches()
        advance(progress.step)
        self.network.cache_frozen_layers(self.examples.tokens)
        while progress.step < steps:
            self.step(next(batches), progress.rate * schedule(progress.step, self.plan.steps))
            advance()
            if progress.step < steps and checkpoint.due(self._optimiser.state):
                checkpoint.write(self._optimiser.state, asdict(progress))

    def batches(self) -> Iterator[Indices]:
        """The batches of the steps that are still to come."""
        examples, plan = self.examples, self.plan
        late = examples.second_stage if plan.second_stage else np.arange(len(examples.tokens))
        return staged_batches(
            examples.tokens.lengths,
            late,
            plan.batch_size,
            switch=plan.second_stage,
            seed=self.seed,
            start=self.progress.step,
        )

    @property
    def _finished(self) -> bool:
        progress = self.progress
        return progress.step == self.plan.steps or progress.out_of_patience(self.plan.second_stage)

    def step(self, batch: Indices, rate: float) -> None:
        hardware = self.network.hardware
        mine = batch[hardware.rank :: hardware.processes]
        batch_loss = hardware.all_reduce(self.network.within_memory(partial(self._backward, mine)))
        if not (batch_loss.isfinite() and self._optimiser.step(rate)):
            raise Collapsed(f"the loss or its gradient is not finite at step {self.progress.step + 1}")
        self.progress.step += 1
        self.progress.round_loss += batch_loss.item()

    def _backward(self, batch: Indices) -> Tensor:
        """Set the gradient to this share of a step's. Returns its share of the loss."""
        network, examples = self.network, self.examples
        self._optimiser.zero_grad()
        total = torch.zeros((), device=network.hardware.device)
        size = min(self.plan.batch_size, len(examples.tokens))
        for part in micro_batches(batch, examples.tokens.lengths, network.max_tokens):
            features = network.features(examples.tokens, part)
            shares = examples.targets[part].toarray()
            targets, known = map(features.new_tensor, (shares, known_labels(shares, examples.partial[part])))
            losses = loss(network.last(features), targets, multi_label=network.multi_label, known=known)
            if self._adversary:
                losses = losses + self._adversary(
                    features, targets, features.new_tensor(examples.synthetic[part])
                )
            part_loss = losses @ features.new_tensor(examples.weights[part]) / size
            self._optimiser.backward(part_loss)
            total += part_loss.detach()
        return total

    def _validate(self, tokens: Tokens, validator: Validator) -> None:
        progress = self.progress
        logits = self.network.text_logits(tokens)
        if not np.isfinite(logits).all():
            raise Collapsed(f"the logits are not finite after step {progress.step}")
        steps = progress.step - (progress.rounds[-1].step if progress.rounds else 0)
        latest = validator(logits, step=progress.step, loss=progress.round_loss / steps)
        best = progress.best if progress.rounds else None
        if best and best.tells_apart and latest.spread < _FORGOTTEN * best.spread:
            raise Collapsed(f"the model no longer tells texts apart after step {progress.step}")
        progress.rounds.append(latest)
        if not progress.best.tells_apart and progress.step >= max(_SLOWEST_START, self.plan.steps // 2):
            raise Collapsed(_ONE_ANSWER)
        progress.round_loss = 0.0

    def _resume(self, checkpoint: Checkpoint) -> None:
        if not self.progress.step:
            self.network.hardware.broadcast(self._optimiser.weights)
            return
        checkpoint.restore(self._optimiser.state)
        self.network.hardware.notice(f"Resuming after step {self.progress.step:,} of {self.plan.steps:,}.")

"""The training loop: steps, a validation after each round, early stopping, and checkpoints."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from truegain.core.console import Advance, notice
from truegain.core.errors import TruegainError
from truegain.trainer.batches import micro_batches, staged_batches
from truegain.trainer.checkpoint import Checkpoint
from truegain.trainer.network import Network
from truegain.trainer.optimiser import Optimiser, schedule
from truegain.trainer.rule import loss
from truegain.trainer.selection import Selection
from truegain.trainer.settings import Plan
from truegain.trainer.tokens import Indices, Tokens
from truegain.trainer.validation import Round, Validator

PATIENCE = 2
# A model that has not begun to learn after these steps and half its budget can only end undertrained.
_SLOWEST_START = 300
_ONE_ANSWER = "the model gives every validation text the same answer"
# A model whose logits vary this much less than they did has forgotten what it learned.
_FORGOTTEN = 0.05
# A teacher leaves less than this on a label that it was never taught.
_TRACE = 0.01


class Collapsed(TruegainError):
    """Training gave no usable model: its loss was not finite, or it gives every text the same answer."""


@dataclass(frozen=True)
class Examples:
    """What is taught: windows of tokens, each with a target and a weight."""

    tokens: Tokens
    targets: csr_array
    weights: NDArray[np.float32]
    synthetic: NDArray[np.bool_]

    @classmethod
    def of(cls, tokens: Tokens, data: Selection) -> "Examples":
        """From the tokens of the selection's texts. The windows of a long text share its weight."""
        shared = data.weights / np.bincount(tokens.owners)
        windows = np.arange(len(tokens)).repeat(data.repeats[tokens.owners])
        owners = tokens.owners[windows]
        repeated = Tokens(tokens.ids, tokens.starts[windows], tokens.lengths[windows], owners)
        weights = (shared[owners] / shared[owners].mean()).astype(np.float32)
        return cls(repeated, data.targets[owners], weights, data.synthetic[owners])

    @property
    def second_stage(self) -> Indices:
        """The human examples, and those of a label that has none: it would be forgotten without them."""
        unsupported = self.targets[~self.synthetic].sum(axis=0) == 0
        needed = self.targets @ unsupported.astype(np.float32) > _TRACE
        return np.flatnonzero(~self.synthetic | needed)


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
        """The first of the rounds that are best, among those that tell texts apart if there are any."""
        return max(self.rounds, key=lambda done: (done.tells_apart, done.merit))

    def out_of_patience(self, since: int) -> bool:
        """Counted from the step `since`, once the model tells texts apart: XLM-R can start slowly."""
        if not self.rounds or not self.best.tells_apart:
            return False
        return sum(done.step > max(since, self.best.step) for done in self.rounds) >= PATIENCE


class Loop:
    """One attempt at training a network, at one peak learning rate."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        validator: Validator,
        plan: Plan,
        progress: Progress,
        *,
        seed: int,
    ) -> None:
        self._network = network
        self._examples = examples
        self._validator = validator
        self._plan, self._seed = plan, seed
        self._optimiser = Optimiser(network)
        self._progress = progress

    def run(self, checkpoint: Checkpoint, advance: Advance) -> None:
        """Train, and leave the network with the weights of its best round."""
        self._resume(checkpoint)
        progress, plan, round_ends = self._progress, self._plan, self._plan.round_ends
        advance(progress.step)
        if plan.steps * plan.batch_size >= 2 * len(self._examples.tokens):
            self._network.remember(self._examples.tokens)
        batches = self.batches()
        while not self._finished:
            self.step(next(batches), progress.rate * schedule(progress.step, plan.steps))
            if validated := progress.step in round_ends:
                self._validate()
                if progress.best.step == progress.step and not self._finished:
                    checkpoint.write_best(progress.step, self._optimiser.weights)
            advance(note=f"validation macro-F1 {progress.rounds[-1].macro_f1:.3f}" if validated else None)
            if not self._finished and checkpoint.due(state := self._optimiser.state):
                checkpoint.write(state, asdict(progress))
        if not progress.best.tells_apart:
            raise Collapsed(_ONE_ANSWER)
        self._optimiser.finish()
        if progress.best.step < progress.step:
            checkpoint.restore_best(progress.best.step, self._optimiser.weights)

    def batches(self) -> Iterator[Indices]:
        """The batches of the steps that are still to come."""
        examples, plan = self._examples, self._plan
        late = examples.second_stage if plan.second_stage else np.arange(len(examples.tokens))
        return staged_batches(
            examples.tokens.lengths,
            late,
            plan.batch_size,
            switch=plan.second_stage,
            seed=self._seed,
            start=self._progress.step,
        )

    @property
    def _finished(self) -> bool:
        progress = self._progress
        return progress.step == self._plan.steps or progress.out_of_patience(self._plan.second_stage)

    def step(self, batch: Indices, rate: float) -> None:
        hardware = self._network.hardware
        mine = batch[hardware.rank :: hardware.processes]
        batch_loss = hardware.add_up(self._network.within_memory(partial(self._backward, mine)))
        if not (batch_loss.isfinite() and self._optimiser.step(rate)):
            raise Collapsed(f"the loss or its gradient is not finite at step {self._progress.step + 1}")
        self._progress.step += 1
        self._progress.round_loss += batch_loss.item()

    def _backward(self, batch: Indices) -> Tensor:
        """Set the gradient to this share of a step's. Returns its share of the loss."""
        network, examples = self._network, self._examples
        self._optimiser.clear(overwritten=len(batch) > 0)
        total = torch.zeros((), device=network.hardware.device)
        size = min(self._plan.batch_size, len(examples.tokens))
        for part in micro_batches(batch, examples.tokens.lengths, network.max_tokens):
            features = network.features(examples.tokens, part)
            targets = features.new_tensor(examples.targets[part].toarray())
            losses = loss(network.last(features), targets, multi_label=network.multi_label)
            if network.adversary:
                losses = losses + network.adversary(
                    features, targets, features.new_tensor(examples.synthetic[part])
                )
            part_loss = losses @ features.new_tensor(examples.weights[part]) / size
            part_loss.backward()
            total += part_loss.detach()
        return total

    def _validate(self) -> None:
        progress = self._progress
        logits = self._network.logits(self._validator.tokens)
        if not np.isfinite(logits).all():
            raise Collapsed(f"the logits are not finite after step {progress.step}")
        steps = progress.step - (progress.rounds[-1].step if progress.rounds else 0)
        latest = self._validator.judge(logits, step=progress.step, loss=progress.round_loss / steps)
        if (
            progress.rounds
            and progress.best.tells_apart
            and latest.spread < _FORGOTTEN * progress.best.spread
        ):
            raise Collapsed(f"the model no longer tells texts apart after step {progress.step}")
        progress.rounds.append(latest)
        if not progress.best.tells_apart and progress.step >= max(_SLOWEST_START, self._plan.steps // 2):
            raise Collapsed(_ONE_ANSWER)
        progress.round_loss = 0.0

    def _resume(self, checkpoint: Checkpoint) -> None:
        if not self._progress.step:
            self._network.hardware.follow(self._optimiser.weights)
            return
        checkpoint.restore(self._optimiser.state)
        if self._network.hardware.leads:
            notice(f"Resuming after step {self._progress.step:,} of {self._plan.steps:,}.")

"""What a user chooses about a training run. Light to import, for `--help`."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from truegain.core.errors import TruegainError

Recipe = Literal["default", "paper"]

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"
DEFAULT_EPOCHS = 4
# Fewer steps leave an encoder undertrained, however small the corpus.
MIN_STEPS = 200
_BASE_WIDTH = 768
_BASE_RATE = 3e-5
_PAPER_RATE = 2e-5


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to train. What depends on the hardware is chosen from it, and is no setting."""

    encoder: str = DEFAULT_ENCODER
    """A Hugging Face model's name or folder."""
    recipe: Recipe = "default"
    """With "paper": hard labels, no calibration and no offsets."""
    epochs: int | None = None
    """Passes over the data, with a validation after each. Default: four, or more to make 200 steps."""
    steps: int | None = None
    """A fixed budget of optimiser steps, whatever the data's size, cut into `epochs` equal rounds."""
    batch_size: int = 16
    """Examples a step, over all processes together."""
    learning_rate: float | None = None
    """The peak rate. Default: chosen from the encoder's width."""
    multi_label: bool = False
    """Decide each label on its own. A corpus whose rows have `labels` is always trained so."""
    oversample: bool = False
    """Repeat the human sentences of each small class, up to the size that the paper's variants fill it to."""
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "encoder", str(self.encoder))
        if self.recipe not in get_args(Recipe):
            raise TruegainError(f'The recipe "{self.recipe}" is unknown. Choose "default" or "paper".')
        for name in ("epochs", "steps", "batch_size", "learning_rate"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise TruegainError(f"The setting {name} is {value}. Give a number above 0.")
        if not 0 <= self.seed < 2**64:
            raise TruegainError(f"The seed is {self.seed}. Give a number from 0 to {2**64 - 1}.")

    def peak_rate(self, width: int) -> float:
        """The learning rate: by default 3e-5 for XLM-R base, 8.5e-5 for MiniLM and 1.9e-5 for XLM-R large."""
        rate = float(f"{_BASE_RATE * (_BASE_WIDTH / width) ** 1.5:.2g}")
        as_in_paper = self.recipe == "paper" and width >= _BASE_WIDTH
        return self.learning_rate or (min(rate, _PAPER_RATE) if as_in_paper else rate)

    def budget(self, examples: int) -> int:
        """The optimiser steps for so many examples, unless training stops early."""
        epoch = math.ceil(examples / self.batch_size)
        return self.steps or (self.epochs * epoch if self.epochs else max(MIN_STEPS, DEFAULT_EPOCHS * epoch))

    def round_ends(self, examples: int) -> list[int]:
        """The steps after which the model is validated. The last is the budget."""
        budget = self.budget(examples)
        rounds = min(budget, self.epochs or DEFAULT_EPOCHS)
        return [budget * number // rounds for number in range(1, rounds + 1)]

"""What a user chooses about a training run. Light to import, for `--help`."""

import math
import re
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, get_args

from truegain.core.errors import TruegainError

Recipe = Literal["default", "paper"]
MethodName = Literal[
    "mixed",
    "down-weighted",
    "two-stage",
    "soft-two-stage",
    "relabelled",
    "relabelled-two-stage",
    "filtered",
    "adversarial",
]


@dataclass(frozen=True)
class Method:
    description: str
    weight: float = 1.0
    """Of a synthetic row's loss, against a human row's."""
    staged: bool = False
    """Whether the second half of the steps sees human rows alone."""
    soft: bool = False
    """Whether a row is taught the votes that coders gave, on average, to human sentences of its label."""
    teacher: Literal["relabels", "filters"] | None = None
    """What a model that was trained on human rows does to the synthetic ones."""
    adversary: bool = False
    """Whether the encoder is also taught to hide a row's origin."""


_FIRST_HALF = "in the first half of training"
METHODS: dict[MethodName, Method] = {
    "mixed": Method("mixed in"),
    "down-weighted": Method("mixed in at a lower weight", weight=0.3),
    "two-stage": Method("used in the first half of training", staged=True),
    "soft-two-stage": Method("used in the first half of training, with soft labels", staged=True, soft=True),
    "relabelled": Method("relabelled by a teacher and mixed in", teacher="relabels"),
    "relabelled-two-stage": Method(
        "relabelled by a teacher and used in the first half of training", staged=True, teacher="relabels"
    ),
    "filtered": Method("mixed in where a teacher agrees with their label", teacher="filters"),
    "adversarial": Method("mixed in, against a head that guesses each row's origin", adversary=True),
}
DEFAULT_METHOD: MethodName = "soft-two-stage"
DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"
# How many unlabelled sentences a student is taught by default.
MAX_UNLABELLED = 100_000
_ROUNDS = 4
_EPOCHS = 3
# A small corpus gets up to twice the epochs to reach `_ENOUGH_STEPS`, and always `_LEAST_STEPS`.
_ENOUGH_STEPS = 600
_LEAST_STEPS = 200
_BASE_BATCH = 16
# The corpus sizes at which the batch doubles. With 32 a batch, XLM-R can stall on a corpus of 5,000.
_NARROW_BATCH_DOUBLES_AT = (4_000, 32_000)
_WIDE_BATCH_DOUBLES_AT = (32_000, 32_000)
_BASE_WIDTH = 768
_BASE_RATE = 3e-5
_PAPER_RATE = 2e-5
_TRAINED_LAYERS = 6
# Settings that version 0.1.0 did not have.
_LATER = ("linear", "refit")
_FINE_TUNING = ("epochs", "steps", "batch_size", "learning_rate", "frozen_layers")


def check_device(name: str) -> str:
    """The name, if it is one of a device."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d\d?)?", name):
        raise TruegainError(
            f'The device "{name}" is unknown. Choose auto, cpu, mps, cuda, or cuda:0, cuda:1, ...'
        )
    return name


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to train. What depends on the hardware is chosen from it, and is no setting."""

    encoder: str = DEFAULT_ENCODER
    """A Hugging Face model's name or folder."""
    linear: bool = False
    """Leave the encoder frozen, and fit a linear head on its embeddings and on character n-grams."""
    recipe: Recipe = "default"
    """With "paper": hard labels, no calibration and no offsets."""
    method: MethodName | None = None
    """How synthetic rows are used. Default: "soft-two-stage", or "mixed" in the paper's recipe."""
    synthetic_weight: float | None = None
    """The weight of a synthetic row's loss against a human row's. Default: the method's."""
    epochs: int | None = None
    """Passes over the data, with a validation after each. Default: three, or more for a small corpus."""
    steps: int | None = None
    """A fixed budget of optimiser steps, whatever the data's size, cut into `epochs` equal rounds."""
    batch_size: int | None = None
    """Examples a step, over all processes together. Default: 16, or up to 64 for a large corpus."""
    learning_rate: float | None = None
    """The peak rate. Default: chosen from the encoder's width and the batch size."""
    frozen_layers: int | None = None
    """The encoder's lowest layers that are not trained. Default: none, or half of a narrow one's."""
    multi_label: bool = False
    """Decide each label on its own. A corpus whose rows have `labels` is always trained so."""
    oversample: bool = False
    """Repeat the human sentences of each small class, up to the size that the paper's variants fill it to."""
    class_weights: bool = False
    """Weight each class's loss by the inverse of its size."""
    unguarded: bool = False
    """Teach every row as it is, though it repeats another or leaks a test row. For the paper's protocol."""
    refit: bool = False
    """Once the choices are made, train afresh on every coded row, validation and test rows included."""
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "encoder", str(self.encoder))
        if self.recipe not in get_args(Recipe):
            raise TruegainError(f'The recipe "{self.recipe}" is unknown. Choose "default" or "paper".')
        if self.method and self.method not in METHODS:
            raise TruegainError(f'The method "{self.method}" is unknown. Choose from {", ".join(METHODS)}.')
        for name in ("epochs", "steps", "batch_size", "learning_rate", "synthetic_weight"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise TruegainError(f"The setting {name} is {value}. Give a number above 0.")
        if (self.frozen_layers or 0) < 0:
            raise TruegainError(f"The setting frozen_layers is {self.frozen_layers}. Give 0 or more.")
        if not 0 <= self.seed < 2**64:
            raise TruegainError(f"The seed is {self.seed}. Give a number from 0 to {2**64 - 1}.")
        if self.linear:
            self._refuse_fine_tuning()

    def _refuse_fine_tuning(self) -> None:
        unused = [f"the setting {name}" for name in _FINE_TUNING if getattr(self, name) is not None]
        if unused := unused + [f'the method "{self.method}"'] * self.use.adversary:
            raise TruegainError(f"A linear head leaves its encoder as it is, so leave out {unused[0]}.")

    def to_dict(self) -> dict[str, Any]:
        """Later settings are left out at their default, so that stored runs keep their fingerprints."""
        unset = {name for name in _LATER if getattr(self, name) == getattr(Settings, name)}
        return {name: value for name, value in asdict(self).items() if name not in unset}

    @property
    def method_name(self) -> MethodName:
        return self.method or ("mixed" if self.recipe == "paper" else DEFAULT_METHOD)

    @property
    def use(self) -> Method:
        """What is done with synthetic rows."""
        method = METHODS[self.method_name]
        if self.linear:
            method = replace(method, description=method.description.replace(_FIRST_HALF, "at half weight"))
        return replace(method, weight=self.synthetic_weight or method.weight)

    def frozen(self, layers: int, width: int) -> int:
        """How many layers are not trained: by default up to half of a narrow encoder's, for speed."""
        if self.frozen_layers is None:
            return 0 if width >= _BASE_WIDTH else max(0, min(layers // 2, layers - _TRAINED_LAYERS))
        if self.frozen_layers >= layers:
            raise TruegainError(f"{self.encoder} has {layers} layers. Freeze fewer than that.")
        return self.frozen_layers

    def plan(self, human: int, synthetic: int = 0, *, width: int) -> "Plan":
        """The steps for so many examples. In two stages, half of the epochs hold the synthetic ones."""
        examples = human + (synthetic / 2 if self.use.staged else synthetic)
        doublings = _WIDE_BATCH_DOUBLES_AT if width >= _BASE_WIDTH else _NARROW_BATCH_DOUBLES_AT
        batch = self.batch_size or _BASE_BATCH * 2 ** sum(examples >= size for size in doublings)
        epoch = math.ceil(examples / batch)
        usual = max(_EPOCHS * epoch, min(2 * _EPOCHS * epoch, _ENOUGH_STEPS), _LEAST_STEPS)
        steps = self.steps or (self.epochs * epoch if self.epochs else usual)
        second_stage = steps // 2 if self.use.staged and synthetic else 0
        return Plan(batch, steps, min(steps, self.epochs or _ROUNDS), second_stage)

    def peak_rate(self, width: int, batch_size: int) -> float:
        """By default 3e-5 for XLM-R base and 8.5e-5 for MiniLM, and up to twice that for a larger batch."""
        for_batch = min(2, max(1, batch_size / _BASE_BATCH) ** (0.5 if width >= _BASE_WIDTH else 1))
        rate = float(f"{_BASE_RATE * for_batch * (_BASE_WIDTH / width) ** 1.5:.2g}")
        as_in_paper = self.recipe == "paper" and width >= _BASE_WIDTH
        return self.learning_rate or (min(rate, _PAPER_RATE) if as_in_paper else rate)


@dataclass(frozen=True)
class Plan:
    """A run's optimiser steps, unless it stops early."""

    batch_size: int
    steps: int
    rounds: int
    second_stage: int
    """The step from which synthetic rows are left out. 0 where there is one stage."""

    @property
    def round_ends(self) -> list[int]:
        """The steps after which the model is validated."""
        return [self.steps * number // self.rounds for number in range(1, self.rounds + 1)]

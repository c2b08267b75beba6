"""What a study may be told."""

from dataclasses import dataclass, replace
from typing import Any

from truegain import synthgen, trainer
from truegain.core.errors import TruegainError

# The first run is to end within ten minutes on two cores, on a processor without bfloat16 too.
SAMPLE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SAMPLE_STEPS = 80

MAX_SEEDS = 100
KEYLESS = synthgen.Settings(method="replace")


@dataclass(frozen=True, kw_only=True)
class Settings:
    encoder: str = trainer.Settings.encoder
    steps: int | None = None
    """Optimiser steps for every arm. None: what the trainer would give the largest training set."""
    seeds: int = 1
    """How often each arm is trained, with the seeds `seed`, `seed + 1` and so on."""
    generator: synthgen.Settings = KEYLESS
    """Used when no synthetic rows are given. The default calls no endpoint."""
    spacy_model: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "encoder", str(self.encoder))
        if not 1 <= self.seeds <= MAX_SEEDS:
            raise TruegainError(f"--seeds is {self.seeds}. Give a number from 1 to {MAX_SEEDS}.")

    @property
    def training(self) -> list[trainer.Settings]:
        """The trainer's settings for each seed."""
        seeds = range(self.seed, self.seed + self.seeds)
        return [trainer.Settings(encoder=self.encoder, steps=self.steps, seed=seed) for seed in seeds]


def choose_generator(**given: Any) -> synthgen.Settings:
    """An LLM if `given` or `truegain.toml` names a model or an address. A key alone spends nothing."""
    named = synthgen.Settings.from_project(**given)
    return replace(named, method="few-shot" if named.models or named.base_url else "replace")

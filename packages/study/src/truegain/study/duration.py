"""How long a study's training will take, before any of it starts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from truegain import synthgen, trainer
from truegain.core.corpus import Corpus
from truegain.core.votes import pool
from truegain.study.mixed_test import Demand
from truegain.study.settings import DOSES, Protocol, Settings
from truegain.study.supply import Source, wants_keyless
from truegain.synthgen import usd

# The baseline, model 1, and the three controls that have an encoder.
_WITHOUT_SYNTHETIC = 5


@dataclass(frozen=True)
class Duration:
    encoder: str
    models: int
    steps: int
    seconds_each: float
    generation: synthgen.CostEstimate | None = None
    """What the LLM's rows that are still lacking would take."""

    @property
    def summary(self) -> str:
        return (
            f"{self.encoder} will be trained up to {self.models} times, for {self.steps:,} steps. "
            "Each takes about "
            f"{_spoken(self.seconds_each)} on this machine, so {_spoken(self.models * self.seconds_each)} in "
            "all, less what is finished or stops early. Generating, scoring and exporting come on top."
        ) + (_bought(self.generation) if self.generation else "")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"seconds": self.models * self.seconds_each}


def duration(corpus: Corpus, given: Sequence[Source], settings: Settings, protocol: Protocol) -> Duration:
    training = [row for row in corpus.rows if row.split == "train"]
    synthetic = max((len(each.rows.usable) for each in given), default=sum(Demand.of(corpus).total.values()))
    if protocol == "paper":
        models, human = 4 * settings.seeds, round(sum(sum(row.counts.values()) for row in training))
    else:
        models, human = _models(corpus, given, settings), len(pool(training))
    sized = settings.for_sizes(human, synthetic).training(settings.seed)
    held_out = {row.text for row in corpus.rows if row.split != "train"}
    seconds = trainer.seconds_to_train(corpus, sized, predictions=len(held_out))
    return Duration(settings.encoder, models, sized.steps or 0, seconds)


def _models(corpus: Corpus, given: Sequence[Source], settings: Settings) -> int:
    sources, methods = max(1, len(given)), len(settings.methods_for(corpus))
    further = len(DOSES) * settings.dose + wants_keyless(given, settings)
    once = _WITHOUT_SYNTHETIC + sources * (2 + methods) + further
    # Model 1, two controls and a generator's model 2b, its default method and its best.
    again = 3 + sources * (1 + min(2, methods)) + further if settings.screen else once
    return once + (settings.seeds - 1) * again


def _bought(generation: synthgen.CostEstimate) -> str:
    cost = "an unknown price" if generation.cost is None else f"about {usd(generation.cost)}"
    return (
        f" The LLM is to write {sum(generation.rows.values()):,} more rows, for {cost}."
        + " It would stop at --max-cost." * (not generation.within_cap)
    )


def _spoken(seconds: float) -> str:
    if seconds < 100:
        return f"{max(2, seconds):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"

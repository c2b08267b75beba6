"""How long a study's training will take, before any of it starts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from truegain import synthgen, trainer
from truegain.core.corpus import Corpus
from truegain.study.arms.design import plan_arms, shortlist
from truegain.study.data.allocation import Demand
from truegain.study.data.sources import RowSource
from truegain.study.data.split import sentence_counts
from truegain.study.settings import Protocol, Settings


@dataclass(frozen=True)
class Duration:
    """What `estimate` returns."""

    encoder: str
    models: int
    steps: int
    seconds_each: float
    generation: "synthgen.CostEstimate | None" = None
    """What the LLM's rows that are still lacking would take."""

    @property
    def summary(self) -> str:
        each, total = _in_words(self.seconds_each), _in_words(self.models * self.seconds_each)
        text = (
            f"{self.encoder} will be trained up to {self.models} times, for {self.steps:,} steps. Each takes "
            f"about {each} on this machine, so {total} in all, less what is finished or stops early. "
            "Generating, scoring and exporting come on top."
        )
        if bought := self.generation:
            cost = "an unknown price" if bought.cost is None else f"about {synthgen.usd(bought.cost)}"
            text += f" The LLM is to write {sum(bought.rows.values()):,} more rows, for {cost}."
            text += "" if bought.within_cap else " It would stop at --max-cost."
        return text

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"seconds": self.models * self.seconds_each}


def duration(
    corpus: Corpus, sources: Sequence[RowSource], settings: Settings, protocol: Protocol
) -> Duration:
    """Time a few training steps, which also tries the encoder's weights, and scale them to the study."""
    synthetic = max(len(source.rows.usable) for source in sources) or sum(Demand.of(corpus).total.values())
    if protocol == "paper":
        models, human = 4 * settings.seeds, round(sum(sum(row.counts.values()) for row in corpus.training))
    else:
        encoders = [arm for arm in plan_arms(corpus, sources, settings) if arm.kind != "linear"]
        repeated = len(shortlist(encoders, sources) if settings.screen else encoders)
        models, human = (
            len(encoders) + (settings.seeds - 1) * repeated,
            sentence_counts(corpus)["train"].total(),
        )
    sized = settings.for_sizes(human, synthetic).training(settings.seed)
    held_out = {row.text for row in corpus.rows if row.split != "train"}
    seconds = trainer.seconds_to_train(corpus, sized, predictions=len(held_out))
    return Duration(settings.encoder, models, sized.steps or 0, seconds)


def _in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(2, seconds):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"

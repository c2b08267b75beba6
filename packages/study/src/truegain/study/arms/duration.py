"""How long a study's training will take, before any of it starts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from truegain import synthgen, trainer
from truegain.core.corpus import Corpus
from truegain.study.arms.design import plan_arms, shortlist
from truegain.study.arms.trial import PoolRows
from truegain.study.data.allocation import Demand
from truegain.study.data.pool_source import PoolSource
from truegain.study.data.sources import RowSource
from truegain.study.data.split import split_sizes
from truegain.study.settings import Protocol, Settings


@dataclass(frozen=True)
class Duration:
    """What `estimate` returns."""

    encoder: str
    models: int
    steps: int
    """0 for linear heads."""
    seconds_each: float
    generation: "synthgen.CostEstimate | None" = None
    """What the LLM's rows that are still lacking would take."""
    labelling: "synthgen.CostEstimate | None" = None
    """What the LLM's labels that are still lacking would take, if it passes its trial."""
    within_cap: bool = True
    """Whether both together fit into what is left of the cap."""

    @property
    def cost(self) -> float | None:
        """Of both, in USD. None if a price is unknown."""
        costs = [bought.cost for bought in (self.generation, self.labelling) if bought]
        return None if None in costs else sum(filter(None, costs), 0.0)

    @property
    def summary(self) -> str:
        each, total = _in_words(self.seconds_each), _in_words(self.models * self.seconds_each)
        text = (
            f"{self.encoder} will be trained up to {self.models} times, for {self.steps:,} steps. Each takes "
            f"about {each} on this machine, so {total} in all, less what is finished or stops early. "
        )
        if not self.steps:
            text = (
                f"Up to {self.models} linear heads will be fitted on {self.encoder}. The first takes about "
                f"{each} on this machine, and the others reuse its embeddings. "
            )
        text += "Generating, scoring and exporting come on top."
        for task, bought in (("label", self.labelling), ("write", self.generation)):
            if bought:
                rows = sum(bought.rows.values())
                text += f" The LLM is to {task} {rows:,} more rows, for {_price(bought.cost)}."
        if self.labelling and self.generation:
            text += f" Together that is {_price(self.cost)}."
        if self.labelling and self.labelling.rows:
            text += " It labels the validation rows first, and if it fails at those, nothing more is bought."
        return text + ("" if self.within_cap else " It would stop at --max-cost.")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "seconds": (self.models if self.steps else 1) * self.seconds_each,
            "cost": self.cost,
        }


def sized(
    corpus: Corpus, sources: Sequence[RowSource], pool: PoolSource | None, settings: Settings
) -> Settings:
    """The settings with the steps for the largest training set. A generator without rows gets its demand."""
    human = split_sizes(corpus)["train"] + (len(pool.picked) if pool else 0)
    return settings.for_sizes(human, _synthetic_rows(corpus, sources))


def duration(
    corpus: Corpus,
    sources: Sequence[RowSource],
    pool: PoolSource | None,
    settings: Settings,
    protocol: Protocol,
) -> Duration:
    """Time a few training steps, which also tries the encoder's weights, and scale them to the study."""
    if protocol == "paper":
        models, human = 4 * settings.seeds, round(sum(sum(row.counts.values()) for row in corpus.training))
        settings = settings.for_sizes(human, _synthetic_rows(corpus, sources))
    else:
        hoped = PoolRows(pool, picked=pool.picked + pool.coded if pool.answers else []) if pool else None
        encoders = [arm for arm in plan_arms(corpus, sources, settings, hoped) if arm.is_encoder]
        repeated = len(shortlist(encoders, sources) if settings.screen else encoders)
        models, settings = (
            len(encoders) + (settings.seeds - 1) * repeated,
            sized(corpus, sources, pool, settings),
        )
    # Self-training has the control predict the pool, once for each seed.
    predictions = len({row.text for row in corpus.rows if row.split != "train"})
    predictions += len(pool.picked + pool.coded) * settings.seeds // models if pool else 0
    seconds = trainer.seconds_to_train(corpus, settings.training(settings.seed), predictions=predictions)
    return Duration(settings.encoder, models, settings.steps or 0, seconds)


def _synthetic_rows(corpus: Corpus, sources: Sequence[RowSource]) -> int:
    sizes = (len(source.rows.usable) or sum(Demand.of(corpus).total.values()) for source in sources)
    return max(sizes, default=0)


def _price(cost: float | None) -> str:
    return "an unknown price" if cost is None else f"about {synthgen.usd(cost)}"


def _in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(2, seconds):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"

"""How long a study's training will take, before any of it starts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from truegain import evalkit, synthgen, trainer
from truegain.core.corpus import Corpus
from truegain.study.arms.curve import curve_arms, training_size
from truegain.study.arms.design import Arm, families, plan_arms
from truegain.study.arms.trial import PoolRows
from truegain.study.data.allocation import Demand
from truegain.study.data.folds import Folds
from truegain.study.data.pool_source import PoolSource
from truegain.study.data.sources import RowSource
from truegain.study.data.split import split_sizes
from truegain.study.settings import Protocol, Settings


@dataclass(frozen=True)
class Duration:
    """What `estimate` returns."""

    encoder: str
    models: int
    """The most that are fine-tuned."""
    steps: int
    """Of each. 0 if none is."""
    seconds_each: float
    folds: int = 1
    heads: int = 0
    """How many linear models are fitted."""
    seconds_for_heads: float = 0.0
    """For all of them, with their embeddings."""
    detectable: float | None = None
    """About the smallest gain in macro-F1 that the test rows would show four times in five."""
    generation: "synthgen.CostEstimate | None" = None
    """What the LLM's rows that are still lacking would take."""
    labelling: "synthgen.CostEstimate | None" = None
    """What the lacking labels would take, if the LLM passes its trial. Its `rows` are counted by part."""
    within_cap: bool = True
    """Whether both together fit into what is left of the cap."""

    @property
    def cost(self) -> float | None:
        """Of both, in USD. None if a price is unknown."""
        costs = [bought.cost for bought in (self.generation, self.labelling) if bought]
        return None if None in costs else sum(filter(None, costs), 0.0)

    @property
    def seconds(self) -> float:
        return self.models * self.seconds_each + self.seconds_for_heads

    @property
    def summary(self) -> str:
        text = ""
        if self.heads:
            folds, time = f" on {self.folds} folds" * (self.folds > 1), _in_words(self.seconds_for_heads)
            text += f"Fitting {self.heads} linear models{folds} takes about {time}. "
        if self.models:
            times = "once" if self.models == 1 else f"up to {self.models} times"
            text += (
                f"{self.encoder} will be fine-tuned {times}, for {self.steps:,} steps. A run takes about "
                f"{_in_words(self.seconds_each)} on this machine, so {_in_words(self.seconds)} in all, less "
                "what is finished or stops early. "
            )
        text += "Generating, scoring and exporting come on top."
        if self.detectable:
            text += (
                f" The study can expect to detect a gain in macro-F1 of about {self.detectable:.2g} or more."
            )
        if (labels := self.labelling) and labels.rows:
            parts = ", ".join(f"{part}: {count:,}" for part, count in labels.rows.items())
            text += (
                f" The LLM is to label {sum(labels.rows.values()):,} texts ({parts}), for "
                f"{_price(labels.cost)}."
            )
        if (written := self.generation) and written.rows:
            text += f" The LLM is to write {sum(written.rows.values()):,} rows, for {_price(written.cost)}."
        if self.labelling and self.generation:
            text += f" Together that is {_price(self.cost)}."
        if self.labelling and self.labelling.rows:
            text += " It labels the validation rows first, and if it fails at those, nothing more is bought."
        return text + ("" if self.within_cap else " It would stop at --max-cost.")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"seconds": self.seconds, "cost": self.cost}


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
    folds: Folds,
) -> Duration:
    """Time a few training steps, which also tries the encoder's weights, and scale them to the study."""
    sizes, synthetic = split_sizes(corpus), _synthetic_rows(corpus, sources)
    held_out = sizes.total() - sizes["train"]
    if protocol == "paper":
        human = round(sum(sum(row.counts.values()) for row in corpus.training))
        settings = settings.for_sizes(human, synthetic)
        seconds = trainer.seconds_to_train(corpus, settings.training(settings.seed), predictions=held_out)
        return Duration(settings.encoder, 4 * len(settings.all_seeds), settings.steps or 0, seconds)

    hoped = PoolRows(pool, picked=pool.picked + pool.coded if pool.answers else []) if pool else None
    arms, picked = plan_arms(corpus, sources, settings, hoped), len(pool.picked) if pool else 0
    heads = [arm for arm in arms if arm.is_screened] * folds.count
    heads += [arm for arm in arms if arm.kind == "paper" and settings.linear_verdict]
    # A fit takes time by its rows, and self-training fits its teacher too.
    added = sum(arm.uses_synthetic * synthetic + bool(arm.pool_rows) * picked for arm in heads)
    fits = len(heads) + sum(arm.needs_teacher for arm in heads) + added / sizes["train"]
    curve = {size: len(arms) * folds.count for size, arms in curve_arms(folds, settings.seed).items()}
    fits += sum(size * count for size, count in curve.items()) / training_size(folds)
    linear, further = settings.training(settings.seed, linear=True), len(sources) * synthetic + picked
    fitting = trainer.seconds_to_train(corpus, linear, predictions=held_out // 2 + further, fits=fits)

    settings, models, seconds = sized(corpus, sources, pool, settings), _models(arms, settings, folds), 0.0
    if models:
        # Self-training has the control predict the pool.
        predictions = held_out + picked * folds.count * settings.with_folds(folds.count).seeds // models
        seconds = trainer.seconds_to_train(corpus, settings.training(settings.seed), predictions=predictions)
    count, detectable = (
        len(heads) + sum(curve.values()),
        evalkit.detectable_effect(replace(corpus, rows=folds.tested)),
    )
    return Duration(
        settings.encoder, models, settings.steps or 0, seconds, folds.count, count, fitting, detectable
    )


def _models(arms: Sequence[Arm], settings: Settings, folds: Folds) -> int:
    """The most models that are fine-tuned: the compared ones and a teacher, the paper's, and the exported."""
    if settings.linear_verdict:
        return int(not settings.quick)
    unscreened = sum(arm.kind == "method" and not arm.is_screened for arm in arms)
    compared = 1 + len(families(arms)) + unscreened + any(arm.needs_teacher for arm in arms)
    seeds = len(settings.all_seeds)
    paper = sum(
        seeds if arm.in_papers_pair or not settings.screen else 1 for arm in arms if arm.kind == "paper"
    )
    return compared * folds.count * settings.with_folds(folds.count).seeds + paper + (folds.count > 1)


def _synthetic_rows(corpus: Corpus, sources: Sequence[RowSource]) -> int:
    sizes = (len(source.rows.usable) or sum(Demand.of(corpus).total.values()) for source in sources)
    return max(sizes, default=0)


def _price(cost: float | None) -> str:
    return "an unknown price" if cost is None else f"about {synthgen.usd(cost)}"


def _in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(2, seconds):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"

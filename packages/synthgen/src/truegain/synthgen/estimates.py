"""What a run would take, worked out without sending or writing anything."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from truegain.core.corpus import Corpus
from truegain.synthgen.generation import resolve
from truegain.synthgen.harvest import Harvest
from truegain.synthgen.journal import Journal, Order, journal_path
from truegain.synthgen.material import Material
from truegain.synthgen.method_choice import refuse_mixing, with_method
from truegain.synthgen.money import Usage
from truegain.synthgen.output import Output
from truegain.synthgen.planning import Planner
from truegain.synthgen.settings import Settings
from truegain.synthgen.tokens import likely_tokens

# Assumptions, which the manual lists.
_ACCEPTED = 0.9
_TOKENS_PER_SECOND, _SECONDS_TO_START = 60, 0.5
_REQUESTS_PER_MINUTE = 500
_SOURCES_PER_SECOND, _SECONDS_TO_LOAD = 8, 10

_SAMPLED_ORDERS = 12
_DEFAULTS = Settings()


@dataclass(frozen=True)
class Estimate:
    method: str
    rows: dict[str, int]
    """Rows that are still to be made."""
    seconds: float
    prompt: str | None = None
    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0.0
    """USD, or None if a model's price is unknown."""
    within_cap: bool = True
    sources: list[dict[str, str]] = field(default_factory=list, repr=False)
    """The `id`, `label` and `text` of every row that may be sent or rewritten."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def estimate(
    corpus: Corpus, wanted: Mapping[str, int], out: Path, *, settings: Settings = _DEFAULTS
) -> Estimate:
    """One prompt of the run that `generate` would make, with its tokens, cost and time."""
    out = Path(out)
    output, journal = Output(out, corpus, resolve(corpus, wanted)), Journal(journal_path(out))
    refuse_mixing(output, journal, settings, prompted=settings.batch)
    settings = with_method(settings, journal, prompted=settings.batch)
    method, lacking, material = str(settings.method), output.lacking, Material(corpus, settings)
    material.require(lacking)
    if not lacking:
        return Estimate(method, lacking, 0.0)
    sources = [
        {"id": row.id, "label": label, "text": row.text}
        for label in lacking
        for row in material.sources(label)
    ]
    if method == "replace":
        read = sum(min(lack, len(material.sources(label))) for label, lack in lacking.items())
        return Estimate(method, lacking, _SECONDS_TO_LOAD + read / _SOURCES_PER_SECOND, sources=sources)
    harvest = Harvest(material, output, journal, lambda steps=1, /, *, note=None: None)
    planner = Planner(harvest, settings, "batch" if settings.batch else "live")
    return replace(_prompted(planner, lacking), sources=sources)


def _prompted(planner: Planner, lacking: dict[str, int]) -> Estimate:
    settings, material = planner.settings, planner.harvest.material
    samples = {
        label: [planner.sample(label, math.ceil(lack / _ACCEPTED)) for _ in range(_SAMPLED_ORDERS)]
        for label, lack in lacking.items()
    }
    requests = prompt_tokens = completion_tokens = cost = 0.0
    for label, orders in samples.items():
        sentence = statistics.fmean(likely_tokens(row.text) for row in material.sources(label))
        share = math.ceil(lacking[label] / _ACCEPTED / orders[0].count) / len(orders)
        for order in orders:
            usage = _usage(order, sentence)
            requests += share * (1 + order.outbound)
            prompt_tokens += share * usage.prompt
            completion_tokens += share * usage.completion
            cost += share * order.price.of(usage)
    latency = _SECONDS_TO_START + completion_tokens / requests / _TOKENS_PER_SECOND
    # The number in flight doubles from one, round by round.
    rounds = math.log2(min(requests, settings.most_in_flight)) + math.ceil(requests / settings.most_in_flight)
    return Estimate(
        method=str(settings.method),
        rows=lacking,
        seconds=86_400 if settings.batch else max(rounds * latency, 60 * requests / _REQUESTS_PER_MINUTE),
        prompt=next(iter(samples.values()))[0].prompt,
        requests=round(requests),
        prompt_tokens=round(prompt_tokens),
        completion_tokens=round(completion_tokens),
        cost=cost if all(price.known for price in planner.prices.values()) else None,
        within_cap=planner.harvest.journal.spending.committed + cost <= settings.max_cost,
    )


def _usage(order: Order, sentence_tokens: float) -> Usage:
    """The tokens of an order; for a back-translation, of both halves."""
    schema = str(order.body.get("response_format", ""))
    prompt = likely_tokens(order.prompt + schema) * (1 + order.outbound)
    completion = (order.count + order.outbound) * (sentence_tokens + 1)
    return Usage(prompt=round(prompt), completion=round(completion))

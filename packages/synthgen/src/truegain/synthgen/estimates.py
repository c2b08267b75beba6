"""What a run would take, worked out without sending or writing anything."""

import math
import statistics
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from truegain.core.console import notice
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import exclusive
from truegain.synthgen.generation import open_output, require_exportable, resolve, resume
from truegain.synthgen.harvest import Harvest
from truegain.synthgen.journal import Order, Route
from truegain.synthgen.material import Material
from truegain.synthgen.method_choice import with_method
from truegain.synthgen.money import Usage
from truegain.synthgen.planning import Planner
from truegain.synthgen.results import on_order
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
    blocked: str | None = None
    """Why the run would end without sending a request, if it would."""
    sources: list[dict[str, str]] = field(default_factory=list, repr=False)
    """The `id`, `label` and `text` of every row that may be sent or rewritten."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def estimate(
    corpus: Corpus,
    wanted: Mapping[str, int],
    out: Path,
    *,
    settings: Settings = _DEFAULTS,
    export: Path | None = None,
) -> Estimate:
    """One prompt of the run that `generate` would make, with its tokens, cost and time.

    With `export`, it is the run of `export_requests` to that file. It refuses what the run would, except
    that it only warns of a missing OpenAI key, since people ask for the cost before they get one.
    """
    return _dry_run(corpus, wanted, Path(out), settings, export, key_needed=False)


def check(corpus: Corpus, wanted: Mapping[str, int], out: Path, *, settings: Settings = _DEFAULTS) -> None:
    """Raise the error that `generate` would raise before its first request. It sends and writes nothing."""
    _dry_run(corpus, wanted, Path(out), settings, None, key_needed=True)


def _dry_run(
    corpus: Corpus,
    wanted: Mapping[str, int],
    out: Path,
    settings: Settings,
    export: Path | None,
    *,
    key_needed: bool,
) -> Estimate:
    route: Route = "file" if export else "batch" if settings.batch else "live"
    if export:
        require_exportable(out, Path(export), settings)
    with exclusive(out) if out.parent.is_dir() else nullcontext():
        output, journal = open_output(
            corpus, resolve(corpus, wanted), out, settings, prompted=route != "live"
        )
    settings = with_method(settings, journal, prompted=route != "live")
    method, lacking = str(settings.method), output.lacking
    if not lacking:
        return Estimate(method, lacking, 0.0)
    material = Material(corpus, settings)
    material.require(lacking)
    sources = [
        {"id": row.id, "label": label, "text": row.text}
        for label in lacking
        for row in material.sources(label)
    ]
    if method == "replace" and not export:
        _require_mask_model(settings.mask_model)
        read = sum(min(lack, len(material.sources(label))) for label, lack in lacking.items())
        return Estimate(method, lacking, _SECONDS_TO_LOAD + read / _SOURCES_PER_SECOND, sources=sources)
    planner = resume(Harvest(material, output, journal, None), settings, route)
    planner.rehearse()
    if output.lacking and not export:
        if planner.endpoint.lacks_key and not key_needed:
            notice("Warning: OPENAI_API_KEY is not set, and the run will be refused until it is.")
        else:
            planner.endpoint.key()
    lacking = dict(Counter(output.lacking) - on_order(journal))
    if not lacking:
        return Estimate(method, lacking, 0.0)
    planner.next()
    planner.report_cap()
    blocked = None if journal.awaited() else next(iter(planner.harvest.stopped.values()), None)
    return replace(_prompted(planner, lacking), sources=sources, blocked=blocked)


def _require_mask_model(name: str) -> None:
    """Look for the libraries and the model's small configuration file, without loading any weights."""
    for library in ("torch", "transformers"):
        if not find_spec(library):
            raise TruegainError(
                f'Word replacement needs {library}. Install the "offline" extra, or set OPENAI_API_KEY.'
            )
    from transformers.utils.hub import cached_file

    try:
        found = cached_file(name, "config.json")
    except (OSError, ValueError):
        found = None
    if not found:
        raise TruegainError(
            f'The masked language model "{name}" cannot be loaded. Check --mask-model and the connection.'
        )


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
    live = max(rounds * latency, 60 * requests / _REQUESTS_PER_MINUTE)
    return Estimate(
        method=str(settings.method),
        rows=lacking,
        seconds=live if planner.route == "live" else 86_400,
        prompt=next(iter(samples.values()))[0].prompt,
        requests=round(requests),
        prompt_tokens=round(prompt_tokens),
        completion_tokens=round(completion_tokens),
        cost=cost if all(model.price.known for model in planner.models.values()) else None,
        within_cap=planner.harvest.journal.spending.committed + cost <= settings.max_cost,
    )


def _usage(order: Order, sentence_tokens: float) -> Usage:
    """The tokens of an order; for a back-translation, of both halves."""
    schema = str(order.body.get("response_format", ""))
    prompt = likely_tokens(order.prompt + schema) * (1 + order.outbound)
    completion = (order.count + order.outbound) * (sentence_tokens + 1)
    return Usage(prompt=round(prompt), completion=round(completion))

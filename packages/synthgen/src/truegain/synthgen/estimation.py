"""`--dry-run`: what a run would take, worked out without sending or writing anything."""

import math
import statistics
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from truegain.core.corpus import Corpus
from truegain.core.runtime.console import notice
from truegain.core.storage.files import exclusive
from truegain.synthgen.llm.client import Client
from truegain.synthgen.llm.cost import Usage
from truegain.synthgen.llm.delivery import route_of
from truegain.synthgen.llm.journal import Request
from truegain.synthgen.llm.session import Session
from truegain.synthgen.output.preflight import open_output
from truegain.synthgen.prompts.acceptance import USUAL_RATE
from truegain.synthgen.prompts.task import SentenceTask
from truegain.synthgen.replacement.rewriting import require_mask_model
from truegain.synthgen.settings import DEFAULTS, Settings
from truegain.synthgen.text.tokens import likely_tokens

# Assumptions, which `CostEstimate` lists.
_TOKENS_PER_SECOND, _SECONDS_TO_START = 60, 0.5
_REQUESTS_PER_MINUTE = 500
_CACHED_FROM = 1_024
_SOURCES_PER_SECOND, _SECONDS_TO_LOAD = 8, 10

_SAMPLED_REQUESTS = 12

Sampled = tuple[Request, float, float]
"""A request, how many requests of the run it stands for, and the tokens that its reply is likely to have."""


@dataclass(frozen=True)
class CostEstimate:
    """What a run would take, as `--dry-run` prints it.

    It assumes about four bytes of text for a token, that 90% of generated sentences are accepted, and that no
    text is labelled twice. The time assumes 60 tokens a second for each request, and 500 requests a minute.
    """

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
    settings: Settings = DEFAULTS,
    export: Path | None = None,
    key_needed: bool = False,
) -> CostEstimate:
    """Estimate the tokens, cost and time of `generate` with the same arguments, and give one of its prompts.

    With `export`, it is the run of `export_requests` to that file. It refuses what the run would, but without
    `key_needed` it only warns of a missing OpenAI key, since people ask for the cost before they get one.
    """
    out, route = Path(out), route_of(settings, export)
    with exclusive(out) if out.parent.is_dir() else nullcontext():
        output = open_output(corpus, wanted, out, settings, route, export and Path(export))
    method, lacking = str(output.settings.method), output.lacking
    if not lacking:
        return CostEstimate(method, {}, 0.0)
    rows = {label: output.sources.of(label) for label in lacking}
    sources = [{"id": row.id, "label": label, "text": row.text} for label in rows for row in rows[label]]
    if method == "replace":
        require_mask_model(settings.mask_model)
        seconds = sum(min(lack, len(rows[label])) for label, lack in lacking.items()) / _SOURCES_PER_SECOND
        return CostEstimate(method, dict(lacking), _SECONDS_TO_LOAD + seconds, sources=sources)
    task = SentenceTask(output, route)
    task.check_prompts()
    if output.lacking and not export:
        check_key(task.session.client, needed=key_needed)
    if not (lacking := output.lacking - output.on_order):
        return CostEstimate(method, {}, 0.0)
    task.session.next()
    task.finish()
    blocked = None if output.on_order else next(iter(output.stopped.values()), None)
    sample = []
    for label, lack in lacking.items():
        sentence = statistics.fmean(likely_tokens(row.text) for row in rows[label]) + 1
        for request in (task.sample(label, math.ceil(lack / USUAL_RATE)) for _ in range(_SAMPLED_REQUESTS)):
            weight = math.ceil(lack / USUAL_RATE / request.count) / _SAMPLED_REQUESTS
            # A back-translation takes two requests, and the first is for one sentence.
            counts = [1, request.count] if request.outbound else [request.count]
            sample += [(request, weight, count * sentence) for count in counts]
    return replace(extrapolate(task.session, sample), rows=dict(lacking), sources=sources, blocked=blocked)


def check(corpus: Corpus, wanted: Mapping[str, int], out: Path, *, settings: Settings = DEFAULTS) -> None:
    """Raise the error that `generate` would raise for the same arguments. It sends and writes nothing."""
    estimate(corpus, wanted, out, settings=settings, key_needed=True)


def check_key(client: Client, *, needed: bool) -> None:
    """Refuse a key that the run would. Unless it is `needed`, a missing OpenAI key gets only a warning."""
    if client.lacks_key and not needed:
        notice("Warning: OPENAI_API_KEY is not set, and the run will be refused until it is.")
    else:
        client.key()


def extrapolate(
    session: Session[Any], sample: Sequence[Sampled], *, prefix_tokens: float = 0
) -> CostEstimate:
    """The tokens, cost and time of any task's `session`, from a `sample` of its requests.

    All prompts begin with the same `prefix_tokens`, which live requests after the first read from the cache.
    """
    cacheable = session.route == "live" and prefix_tokens >= _CACHED_FROM
    cached = (
        cacheable * prefix_tokens * max(0, 1 - len(session.models) / sum(weight for _, weight, _ in sample))
    )
    requests = prompt_tokens = completion_tokens = cost = 0.0
    for request, weight, reply_tokens in sample:
        usage = Usage(
            prompt=round(likely_tokens(request.billed_input)),
            completion=round(reply_tokens),
            cache_read=round(cached),
        )
        requests += weight
        prompt_tokens += weight * usage.prompt
        completion_tokens += weight * usage.completion
        cost += weight * request.price.of(usage)
    settings, latency = (
        session.settings,
        _SECONDS_TO_START + completion_tokens / requests / _TOKENS_PER_SECOND,
    )
    # The number in flight doubles from one, round by round.
    rounds = math.log2(min(requests, settings.most_in_flight)) + math.ceil(requests / settings.most_in_flight)
    live = max(rounds * latency, 60 * requests / _REQUESTS_PER_MINUTE)
    return CostEstimate(
        method=str(settings.method),
        rows={},
        seconds=live if session.route == "live" else 86_400,
        prompt=sample[0][0].prompt,
        requests=round(requests),
        prompt_tokens=round(prompt_tokens),
        completion_tokens=round(completion_tokens),
        cost=cost if all(model.price.known for model in session.models.values()) else None,
        within_cap=session.journal.spending.committed + cost <= settings.max_cost,
    )

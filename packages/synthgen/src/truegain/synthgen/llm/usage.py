"""Reading what a response says that it has cost, in each of the forms that services use."""

from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, NonNegativeInt, ValidationError

from truegain.synthgen.llm.cost import Usage, prompt_limit

_TICKS_PER_USD = 10**10

_Tokens = NonNegativeInt | None
_Money = Annotated[float, Field(ge=0, allow_inf_nan=False)] | None


def _at(*places: str) -> Any:
    """A field that is read from the first of these places to exist."""
    return Field(None, validation_alias=AliasChoices(*(AliasPath(*place.split(".")) for place in places)))


class _ReportedUsage(BaseModel):
    prompt: _Tokens = _at("prompt_tokens")
    completion: _Tokens = _at("completion_tokens", "output_tokens")
    total: _Tokens = _at("total_tokens")
    reasoning: _Tokens = _at(
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "reasoning_tokens",
    )
    cache_read: _Tokens = _at("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens")
    cache_write: _Tokens = _at("prompt_tokens_details.cache_write_tokens")
    # Anthropic's own names, among which the cached tokens are not part of the input.
    input_tokens: _Tokens = None
    cache_read_input_tokens: _Tokens = None
    cache_creation_input_tokens: _Tokens = None
    cost: _Money = _at("cost.total_cost", "cost", "total_cost", "estimated_cost")
    cost_in_usd_ticks: _Money = None
    upstream_cost: _Money = _at("cost_details.upstream_inference_cost")
    is_byok: bool | None = None

    @property
    def stated_cost(self) -> float | None:
        """With the user's own key behind OpenRouter, `cost` is its fee, and the provider bills the rest."""
        cost, upstream = self.cost or (self.cost_in_usd_ticks or 0) / _TICKS_PER_USD, self.upstream_cost or 0
        return cost + (upstream if self.is_byok or upstream > cost else 0) or None


class _UsageBody(BaseModel):
    usage: _ReportedUsage


def usage_of(body: str, request: dict[str, Any], *, answered: bool) -> Usage | None:
    """What a response to `request` is billed for, or None if it does not tell. In doubt, the dearer reading.

    `answered` says that the response holds text, so that a count of no output tokens cannot be right.
    """
    report = _report(body)
    cache_read = report.cache_read or report.cache_read_input_tokens or 0
    cache_write = report.cache_write or report.cache_creation_input_tokens or 0
    prompt, completion, total = report.prompt or 0, report.completion or 0, report.total or 0
    if not prompt and report.input_tokens:
        cached = (report.cache_read_input_tokens or 0) + (report.cache_creation_input_tokens or 0)
        prompt = report.input_tokens + cached
    if (report.reasoning or 0) > completion:
        completion += report.reasoning or 0
    if not prompt and completion:
        prompt = (
            min(total - completion, prompt_limit(request)) if total > completion else prompt_limit(request)
        )
    elif not prompt:
        # A total alone. Output is the dearer part, so the prompt is taken to be as short as it can be.
        prompt = min(total, prompt_limit(request) // 8)
    # Gemini and Grok bill thinking as output, and show it in the total alone.
    completion = max(completion, total - prompt)
    told = completion or (prompt and report.completion == 0 and not answered)
    if not (told or report.stated_cost):
        return None
    return Usage(
        prompt=prompt,
        completion=completion,
        cache_read=cache_read,
        cache_write=cache_write,
        cost=report.stated_cost,
    )


def thinking_tokens(body: str) -> int:
    report = _report(body)
    hidden = (report.total or 0) - report.prompt - (report.completion or 0) if report.prompt else 0
    return max(report.reasoning or 0, hidden)


def _report(body: str) -> _ReportedUsage:
    try:
        return _UsageBody.model_validate_json(body).usage
    except ValidationError:
        return _ReportedUsage()

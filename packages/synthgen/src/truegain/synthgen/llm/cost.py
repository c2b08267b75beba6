"""Prices, and what the requests of a journal have cost."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

UNKNOWN_RATES = (15, 75)
"""USD for a million input and output tokens of unknown price: the list price of Claude Opus 4.1."""

_MILLION = 1_000_000
_BATCH_DISCOUNT = 0.5
_CHAT_MARKUP_TOKENS = 64


class Usage(BaseModel):
    """A reply's tokens. Those read from or written to the prompt cache are part of `prompt`."""

    prompt: int = 0
    completion: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None
    """USD, where the service states what it has billed."""


class Price(BaseModel):
    """USD for a million tokens."""

    prompt: float
    completion: float
    cache_read: float
    cache_write: float
    known: bool = True

    @classmethod
    def flat(cls, prompt: float, completion: float, *, known: bool = True) -> "Price":
        return cls(prompt=prompt, completion=completion, cache_read=prompt, cache_write=prompt, known=known)

    @classmethod
    def unknown(cls) -> "Price":
        return cls.flat(*UNKNOWN_RATES, known=False)

    @classmethod
    def listed(cls, model: str, base_url: str) -> "Price":
        """The model's price at this service, else at OpenAI, for which many addresses are proxies."""
        import genai_prices

        def rate(provider: dict[str, Any], *kinds: str) -> float:
            usage = genai_prices.Usage(**dict.fromkeys(kinds, 1000))
            return float(genai_prices.calc_price(usage, model, **provider).total_price * 1000)

        for provider in ({"provider_api_url": base_url}, {"provider_id": "openai"}):
            try:
                price = cls(
                    prompt=rate(provider, "input_tokens"),
                    completion=rate(provider, "output_tokens"),
                    cache_read=rate(provider, "input_tokens", "cache_read_tokens"),
                    cache_write=rate(provider, "input_tokens", "cache_write_tokens"),
                )
            except LookupError:
                continue
            if price.completion:
                return price
        return cls.unknown()

    def in_batch(self) -> "Price":
        rates = self.model_dump(exclude={"known"}) if self.known else {}
        return self.model_copy(update={name: rate * _BATCH_DISCOUNT for name, rate in rates.items()})

    def of(self, usage: Usage) -> float:
        fresh = max(0, usage.prompt - usage.cache_read - usage.cache_write)
        cached = usage.cache_read * self.cache_read + usage.cache_write * self.cache_write
        return (fresh * self.prompt + cached + usage.completion * self.completion) / _MILLION

    def ceiling(self, body: dict[str, Any]) -> float:
        """The most that a request can cost, if the server keeps to its limit and to this price."""
        prompt = prompt_limit(body) * max(self.prompt, self.cache_write)
        return (prompt + reply_limit(body) * self.completion) / _MILLION


@dataclass(frozen=True)
class Overrun:
    """How far a model's bills have gone beyond its price, or beyond the token limit of their requests."""

    markup: float = 1.0
    extra: float = 0.0

    def after(self, usage: Usage, price: Price, body: dict[str, Any]) -> "Overrun":
        listed = price.of(usage)
        billed = usage.cost or listed
        # Nothing bounds such a bill, so each request reserves twice the largest so far.
        unbounded = usage.completion > reply_limit(body) or not listed
        markup = billed / listed if listed else 1.0
        return Overrun(max(self.markup, markup), max(self.extra, 2 * billed if unbounded else 0))

    def ceiling(self, nominal: float) -> float:
        return nominal * self.markup + self.extra


@dataclass
class Spending:
    """What has been bought, in USD and in tokens."""

    requests: int = 0
    """Requests that were answered."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0.0
    """For the tokens whose price is known, or whose cost the service stated."""
    unpriced_tokens: int = 0
    reserved: float = 0.0
    """The most that may be charged for requests that are open, were lost, or reported no usage."""
    unpriced_cost: float = 0.0
    """What the tokens of unknown price count against the cap."""

    @property
    def committed(self) -> float:
        """All that counts against the cap."""
        return self.cost + self.unpriced_cost + self.reserved

    def add(self, usage: Usage, price: Price) -> None:
        self.prompt_tokens += usage.prompt
        self.completion_tokens += usage.completion
        if usage.cost or price.known:
            self.cost += usage.cost or price.of(usage)
        else:
            self.unpriced_cost += price.of(usage)
            self.unpriced_tokens += usage.prompt + usage.completion

    def since(self, earlier: "Spending") -> "Spending":
        return Spending(**{name: max(0, now - getattr(earlier, name)) for name, now in vars(self).items()})

    def brief(self) -> str:
        if not self.unpriced_tokens:
            return usd(self.cost)
        return (
            f"{usd(self.cost)} and " * bool(self.cost) + f"{self.unpriced_tokens:,} tokens of unknown price"
        )


def prompt_limit(body: dict[str, Any]) -> int:
    """The most tokens that the prompt of a request can have: no token is shorter than a byte."""
    shown = json.dumps([body["messages"], body.get("response_format")], ensure_ascii=False)
    return len(shown.encode()) + _CHAT_MARKUP_TOKENS


def reply_limit(body: dict[str, Any]) -> int:
    """The most tokens that the reply to a request may have."""
    return int(body.get("max_completion_tokens") or body["max_tokens"])


def usd(amount: float) -> str:
    """An `amount` of dollars for a message, with four decimals if it is small."""
    return f"{amount:,.{4 if 0 < amount < 0.1 else 2}f} USD"

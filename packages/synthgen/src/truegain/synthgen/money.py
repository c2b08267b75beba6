"""Prices, and what an output file has cost."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

TOKENS_PER_USD = 100_000
"""The rate at which tokens of unknown price count against the cap: that of gpt-4o's output."""

_MILLION = 1_000_000
_BATCH_DISCOUNT = 0.5
_CHAT_MARKUP_TOKENS = 64


class Usage(BaseModel):
    """A reply's tokens. Those read from or written to the prompt cache are part of `prompt`."""

    prompt: int = 0
    completion: int = 0
    cache_read: int = 0
    cache_write: int = 0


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
        return cls.flat(_MILLION / TOKENS_PER_USD, _MILLION / TOKENS_PER_USD, known=False)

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
        """The most that a request can cost: no token is shorter than a byte, and the reply has a limit."""
        shown = json.dumps([body["messages"], body.get("response_format")], ensure_ascii=False)
        prompt = len(shown.encode()) + _CHAT_MARKUP_TOKENS
        return (prompt * max(self.prompt, self.cache_write) + reply_limit(body) * self.completion) / _MILLION


@dataclass
class Spending:
    """What has been bought, in USD and in tokens."""

    requests: int = 0
    """Requests that were answered."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0.0
    """For the tokens whose price is known."""
    unpriced_tokens: int = 0
    reserved: float = 0.0
    """The most that may be charged for requests that are open, were lost, or reported no usage."""

    @property
    def committed(self) -> float:
        """All that counts against the cap."""
        return self.cost + self.unpriced_tokens / TOKENS_PER_USD + self.reserved

    def add(self, usage: Usage, price: Price) -> None:
        self.prompt_tokens += usage.prompt
        self.completion_tokens += usage.completion
        if price.known:
            self.cost += price.of(usage)
        else:
            self.unpriced_tokens += usage.prompt + usage.completion

    def since(self, earlier: "Spending") -> "Spending":
        return Spending(**{name: max(0, now - getattr(earlier, name)) for name, now in vars(self).items()})

    def brief(self) -> str:
        if not self.unpriced_tokens:
            return usd(self.cost)
        return (
            f"{usd(self.cost)} and " * bool(self.cost) + f"{self.unpriced_tokens:,} tokens of unknown price"
        )


def reply_limit(body: dict[str, Any]) -> int:
    """The most tokens that the reply to a request may have."""
    return int(body.get("max_completion_tokens") or body["max_tokens"])


def usd(amount: float) -> str:
    return f"{amount:,.{4 if 0 < amount < 0.1 else 2}f} USD"

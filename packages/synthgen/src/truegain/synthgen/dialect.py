"""The form of request that a server and model accept, learned from what they refuse."""

import re
from dataclasses import dataclass, field
from typing import Any

from truegain.synthgen.endpoint import Endpoint
from truegain.synthgen.money import reply_limit

_FIRST_HEADROOM, _MAX_HEADROOM = 2_048, 16_384
# Each step that a batch takes costs a day, so it starts with ample room.
_BATCH_HEADROOM = 8_192
_CONTEXT_FULL = re.compile(r"context.{0,12}(length|size|window)|max_model_len|too large")
_LIMIT_TOO_HIGH = re.compile(r"max_(completion_)?tokens.{0,80}(at most|maximum|less than|range|exceed)")
# Each refusal that is recognised, and the feature that is given up in answer.
_REFUSALS = {
    "reasoning_effort": re.compile(r"reasoning.effort"),
    "temperature": re.compile(r"temperature"),
    "item counts": re.compile(r"m(in|ax)items"),
    "schema": re.compile(r"response.format|json.schema|structured.output|guided|grammar"),
}


@dataclass
class Dialect:
    limit_name: str
    refused: set[str] = field(default_factory=set)
    headroom: int = 0
    """Tokens allowed for a model's reasoning, once it has shown that it needs them."""
    max_count: int | None = None
    """The most sentences that the model's context has room for."""
    live: bool = True
    _max_headroom: int = _MAX_HEADROOM

    @classmethod
    def of(cls, endpoint: Endpoint, *, live: bool = True) -> "Dialect":
        """Ollama silently drops the newer name of the token limit, and OpenAI's newer models the older."""
        if endpoint.is_azure:
            return cls("max_completion_tokens", {"item counts"}, live=live)
        return cls("max_completion_tokens" if endpoint.is_openai else "max_tokens", live=live)

    def body(self, model: str, prompt: str, *, temperature: float, tokens: int, items: int) -> dict[str, Any]:
        """A chat request. With `items` above 1, it asks for a JSON array of that many strings."""
        body: dict[str, Any] = {"model": model, "messages": [{"role": "user", "content": prompt}]}
        body[self.limit_name] = tokens + self.headroom
        if "temperature" not in self.refused:
            body["temperature"] = temperature
        if self.headroom and "reasoning_effort" not in self.refused:
            # Many models refuse "none" and all take "low", which spares a batch a wasted round.
            body["reasoning_effort"] = "none" if self.live else "low"
        if items > 1 and "schema" not in self.refused:
            counts = {} if "item counts" in self.refused else {"minItems": items, "maxItems": items}
            schema = {
                "type": "object",
                "properties": {"sentences": {"type": "array", "items": {"type": "string"}, **counts}},
                "required": ["sentences"],
                "additionalProperties": False,
            }
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "sentences", "strict": True, "schema": schema},
            }
        return body

    def adapt(
        self, body: dict[str, Any], count: int, complaint: str, *, guess: bool = True, sure: bool = False
    ) -> bool:
        """Give up what a server refused in `body`. Tell whether the next request will differ from it.

        With `guess`, a complaint that names nothing is blamed on the schema. With `sure`, only an option
        that is named is given up.
        """
        complaint, sent = complaint.lower(), _features(body)
        if "max_tokens" in body and re.search("(use|instead|support).*max_completion_tokens", complaint):
            self.limit_name = "max_completion_tokens"
            return True
        too_long = _CONTEXT_FULL.search(complaint) or _LIMIT_TOO_HIGH.search(complaint)
        if too_long and reply_limit(body) > self.headroom >= _FIRST_HEADROOM:
            # Requests that were out before the room was halved must not halve it again.
            self.headroom = self._max_headroom = min(
                self.headroom, max(_FIRST_HEADROOM, reply_limit(body) // 2)
            )
            if reply_limit(body) >= 2 * self.headroom:
                return True
        if _CONTEXT_FULL.search(complaint):
            if not sure:
                self.max_count = max(1, min(self.max_count or count, count // 2))
            return count > 1
        named = [name for name, pattern in _REFUSALS.items() if name in sent and pattern.search(complaint)]
        blamed = named[:1] or (sent & {"schema"} if guess and not sure else set())
        self.refused.update(blamed)
        return bool(blamed)

    def allow_reasoning(self, had: int) -> None:
        """Make room for a model that thought beyond the headroom that it `had`, and ask it not to think."""
        first = _FIRST_HEADROOM if self.live else _BATCH_HEADROOM
        self.headroom = min(self._max_headroom, max(self.headroom, first, 2 * had))


def _features(body: dict[str, Any]) -> set[str]:
    features = body.keys() & {"reasoning_effort", "temperature"}
    if "response_format" in body:
        features |= {"schema", "item counts"} if "minItems" in str(body["response_format"]) else {"schema"}
    return features

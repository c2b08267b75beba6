"""The form of request that a server and model accept, learned from what they refuse."""

import re
from dataclasses import dataclass, field
from typing import Any

from truegain.synthgen.endpoint import Endpoint

_FIRST_HEADROOM, _MAX_HEADROOM = 2_048, 16_384
_CONTEXT_FULL = re.compile(r"context.{0,12}(length|size|window)|max_model_len|too large")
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

    @classmethod
    def of(cls, endpoint: Endpoint) -> "Dialect":
        """Ollama silently drops the newer name of the token limit, and OpenAI's newer models the older."""
        if endpoint.is_azure:
            return cls("max_completion_tokens", {"item counts"})
        return cls("max_completion_tokens" if endpoint.is_openai else "max_tokens")

    def body(self, model: str, prompt: str, *, temperature: float, tokens: int, items: int) -> dict[str, Any]:
        """A chat request. With `items` above 1, it asks for a JSON array of that many strings."""
        body: dict[str, Any] = {"model": model, "messages": [{"role": "user", "content": prompt}]}
        body[self.limit_name] = tokens + self.headroom
        if "temperature" not in self.refused:
            body["temperature"] = temperature
        if self.headroom and "reasoning_effort" not in self.refused:
            body["reasoning_effort"] = "none"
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

    def adapt(self, body: dict[str, Any], count: int, complaint: str) -> bool:
        """Give up what a server refused in `body`. Tell whether the next request will differ from it."""
        complaint, sent = complaint.lower(), _features(body)
        if "max_tokens" in body and re.search("(use|instead|support).*max_completion_tokens", complaint):
            self.limit_name = "max_completion_tokens"
            return True
        if _CONTEXT_FULL.search(complaint):
            self.max_count = max(1, min(self.max_count or count, count // 2))
            return count > 1
        named = [name for name, pattern in _REFUSALS.items() if name in sent and pattern.search(complaint)]
        # Some servers do not say what they refuse, and the schema is the likeliest.
        blamed = named[:1] or sent & {"schema"}
        self.refused.update(blamed)
        return bool(blamed)

    def allow_reasoning(self, body: dict[str, Any]) -> None:
        """Make room for a model that spent the tokens of `body` on thinking, and ask it not to think."""
        if body.get(self.limit_name, 0) > self.headroom:
            self.headroom = min(_MAX_HEADROOM, max(_FIRST_HEADROOM, 2 * self.headroom))


def _features(body: dict[str, Any]) -> set[str]:
    features = body.keys() & {"reasoning_effort", "temperature"}
    if "response_format" in body:
        features |= {"schema", "item counts"} if "minItems" in str(body["response_format"]) else {"schema"}
    return features

"""The form of request that a server and model accept, learned from what they refuse."""

import re
import sys
from typing import Any

from truegain.synthgen.llm.client import Client
from truegain.synthgen.llm.cost import reply_limit

Array = tuple[str, dict[str, Any]] | None
"""The name of the JSON array that a reply is to be, and the schema of an item. None for plain text."""

_FIRST_HEADROOM, _MAX_HEADROOM = 2_048, 16_384
# Each step that a batch takes costs a day, so it starts with ample room.
_BATCH_HEADROOM = 8_192
_CONTEXT_FULL = re.compile(r"context.{0,12}(length|size|window)|max_model_len|too large")
_LIMIT_TOO_HIGH = re.compile(r"max_(completion_)?tokens.{0,80}(at most|maximum|less than|range|exceed)")
# Each refusal that is recognised, and the feature that is given up in answer.
_REFUSALS = {
    "reasoning_effort": re.compile(r"reasoning.effort"),
    "temperature": re.compile(r"temperature"),
    "system message": re.compile(r"\bsystem\b|developer.instruction|roles must alternate"),
    "item counts": re.compile(r"m(in|ax)items"),
    "schema": re.compile(r"response.format|json.schema|structured.output|guided|grammar"),
}


class RequestFormat:
    def __init__(self, client: Client, *, live: bool) -> None:
        # Ollama silently drops the newer name of the token limit, and OpenAI's newer models the older.
        self.limit_name = "max_completion_tokens" if client.is_openai or client.is_azure else "max_tokens"
        self.refused = {"item counts"} if client.is_azure else set()
        self.headroom = 0
        """Tokens allowed for a model's reasoning, once it has shown that it needs them."""
        self.max_count = sys.maxsize
        """The most items that the model's context has room for."""
        self._live, self._max_headroom = live, _MAX_HEADROOM

    def body(
        self,
        model: str,
        prompt: str,
        count: int,
        *,
        tokens: int,
        temperature: float,
        array: Array,
        instructions: str = "",
    ) -> dict[str, Any]:
        """The body of a chat request. The arguments are those of `ChatModel.request`."""
        messages = [{"role": "user", "content": prompt}]
        if instructions and "system message" in self.refused:
            messages[0]["content"] = f"{instructions}\n\n{prompt}"
        elif instructions:
            messages.insert(0, {"role": "system", "content": instructions})
        body: dict[str, Any] = {"model": model, "messages": messages}
        body[self.limit_name] = tokens + self.headroom
        if "temperature" not in self.refused:
            body["temperature"] = temperature
        if self.headroom and "reasoning_effort" not in self.refused:
            # Many models refuse "none" and all take "low", which spares a batch a wasted round.
            body["reasoning_effort"] = "none" if self._live else "low"
        if array and "schema" not in self.refused:
            name, item = array
            counts = {} if "item counts" in self.refused else {"minItems": count, "maxItems": count}
            schema = {
                "type": "object",
                "properties": {name: {"type": "array", "items": item, **counts}},
                "required": [name],
                "additionalProperties": False,
            }
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": name, "strict": True, "schema": schema},
            }
        return body

    def adapt(self, body: dict[str, Any], count: int, error: str, *, guess: bool, sure: bool) -> bool:
        """Give up what a server refused in `body`. Tell whether the next request will differ from it.

        With `guess`, an error that names nothing is blamed on the schema. With `sure`, only an option
        that is named is given up.
        """
        error, sent = error.lower(), _features(body)
        if "max_tokens" in body and re.search("(use|instead|support).*max_completion_tokens", error):
            self.limit_name = "max_completion_tokens"
            return True
        too_long = _CONTEXT_FULL.search(error) or _LIMIT_TOO_HIGH.search(error)
        if too_long and reply_limit(body) > self.headroom >= _FIRST_HEADROOM:
            # Requests that were out before the room was halved must not halve it again.
            self.headroom = self._max_headroom = min(
                self.headroom, max(_FIRST_HEADROOM, reply_limit(body) // 2)
            )
            if reply_limit(body) >= 2 * self.headroom:
                return True
        if _CONTEXT_FULL.search(error):
            if not sure:
                self.max_count = max(1, min(self.max_count, count // 2))
            return count > 1
        named = [name for name, pattern in _REFUSALS.items() if name in sent and pattern.search(error)]
        blamed = named[:1] or (sent & {"schema"} if guess and not sure else set())
        self.refused.update(blamed)
        return bool(blamed)

    def allow_reasoning(self, had: int) -> None:
        """Make room for a model that thought beyond the headroom that it `had`, and ask it not to think."""
        first = _FIRST_HEADROOM if self._live else _BATCH_HEADROOM
        self.headroom = min(self._max_headroom, max(self.headroom, first, 2 * had))


def _features(body: dict[str, Any]) -> set[str]:
    features = body.keys() & {"reasoning_effort", "temperature"}
    if len(body["messages"]) > 1:
        features.add("system message")
    if "response_format" in body:
        features |= {"schema", "item counts"} if "minItems" in str(body["response_format"]) else {"schema"}
    return features

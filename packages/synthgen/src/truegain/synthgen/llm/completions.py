"""Reading a chat completion: its answer without any thinking, and how it ended."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from truegain.synthgen.llm.thinking import without_thinking
from truegain.synthgen.llm.usage import thinking_tokens

_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length", "abort")
_FILTERED = ("content_filter", "safety", "prohibited_content", "refusal", "sensitive")
_STARTS_WITH_JSON = re.compile(r'(?:[^\n]{0,200}:\s*)?(?:```\w*\s*)?[\[{]\s*(?:["{\[]|\Z)')
_SENTENCE_END = re.compile(r"[.!?。\n]")


@dataclass(frozen=True)
class Completion:
    text: str = ""
    model: str | None = None
    refusal: str | None = None
    """What the model or a content filter said in declining, which may be nothing."""
    cut_off: bool = False
    maybe_thinking: bool = False
    """Whether `text` may be thinking: when the opening tag is in the prompt, a cut leaves no tag at all."""
    thought_too_long: bool = False
    valid: bool = True
    """False if the body was no chat completion."""

    @property
    def blank(self) -> bool:
        """Whether there is neither an answer nor a refusal."""
        return self.refusal is None and (self.maybe_thinking or not self.text)


class _Part(BaseModel):
    type: str = "text"
    text: Any = None
    refusal: str | None = None
    thought: Any = None

    @property
    def is_answer(self) -> bool:
        return self.type in ("text", "output_text") and isinstance(self.text, str) and not self.thought


class _Message(BaseModel):
    content: str | list[_Part | str] | _Part | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None

    @property
    def parts(self) -> list[_Part]:
        parts = self.content if isinstance(self.content, list) else [self.content or ""]
        return [_Part(text=part) if isinstance(part, str) else part for part in parts]


class _ChatChoice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None


class _ChatBody(BaseModel):
    choices: list[_ChatChoice]
    model: Any = None


def read_completion(body: str) -> Completion:
    """The first choice in the `body` of a response."""
    try:
        reply = _ChatBody.model_validate_json(body)
    except ValidationError:
        return Completion(valid=False)
    choice = next(iter(reply.choices), _ChatChoice())
    message, finish = choice.message or _Message(), (choice.finish_reason or "").lower()
    parts, reasoning = message.parts, message.reasoning or message.reasoning_content
    text, marked = without_thinking("".join(part.text for part in parts if part.is_answer))
    # Some servers repeat the thinking in the content.
    if isinstance(reasoning, str):
        text = text.removeprefix(reasoning.strip()).strip()
    separated = marked or bool(reasoning) or not all(part.is_answer for part in parts)
    refusal = message.refusal or next((part.refusal for part in parts if part.refusal), None)
    cut_off = finish.startswith(_CUT_OFF)
    maybe_thinking = cut_off and not separated and not _STARTS_WITH_JSON.match(text)
    rambling = maybe_thinking and len(_SENTENCE_END.findall(text)) > 1
    return Completion(
        text=text,
        model=(reply.model.strip() or None) if isinstance(reply.model, str) else None,
        refusal=refusal or (text if finish.startswith(_FILTERED) else None),
        cut_off=cut_off,
        maybe_thinking=maybe_thinking,
        thought_too_long=cut_off and (separated or rambling or not text or thinking_tokens(body) > 0),
    )

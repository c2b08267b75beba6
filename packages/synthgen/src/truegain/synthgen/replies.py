"""Reading a chat completion: its usage, and the sentences in it, however the model laid them out."""

import json
import re
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError

from truegain.synthgen.filters import Reason, is_refusal
from truegain.synthgen.money import Usage

Candidate = tuple[str, Reason | None]
"""A sentence, and the flaw that the reply itself shows it to have."""

_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_JSON_START = re.compile(r"""^[ \t]*(?=[\[{]\s*(["{\[\]}]|\Z))|(?=\{\s*"\w+"\s*:)""", re.MULTILINE)
# A whole string in an array, so that a stray quotation mark cannot make a sentence of half of one.
_ARRAY_ITEM = re.compile(r'[\[,]\s*("(?:[^"\\\n]|\\.)*")(?=\s*(?:,\s*(?:["\]]|\Z)|\]|\Z))')
_BULLET = re.compile(r"(?:[-*•–]|(\d{1,3})[.):])\s+")
_QUOTED = re.compile(r"""["„“”«»]([^"„“”«»]*)["“”«»]|\*\*([^*]*)\*\*""")
_ERROR_MESSAGE = re.compile(r'"(?:message|detail|error)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_SHOWN = 500


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Details(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None
    reasoning_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt
    completion_tokens: NonNegativeInt
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Choices(BaseModel):
    choices: list[_Choice]


class _Billed(BaseModel):
    usage: _Usage


def usage_of(body: str) -> Usage | None:
    """The tokens that a reply reports, or None if it reports none."""
    usage = _usage(body)
    if usage is None or not usage.prompt_tokens + usage.completion_tokens:
        return None
    details = usage.prompt_tokens_details or _Details()
    return Usage(
        prompt=usage.prompt_tokens,
        completion=usage.completion_tokens,
        cache_read=details.cached_tokens or 0,
        cache_write=details.cache_write_tokens or 0,
    )


def thought_too_long(body: str) -> bool:
    """Whether a reasoning model ran out of tokens."""
    choice, usage = _choice(body), _usage(body)
    if choice is None or choice.finish_reason != "length":
        return False
    details = usage and usage.completion_tokens_details
    shown = choice.message.reasoning or choice.message.reasoning_content
    return bool(
        shown or "<think>" in (choice.message.content or "") or (details and details.reasoning_tokens)
    )


def error_message(body: str) -> str:
    """The message in an error response, which servers nest in different ways."""
    found = _ERROR_MESSAGE.search(body)
    return found[1].replace('\\"', "'") if found else body


def candidates(body: str) -> list[Candidate]:
    """A reply's sentences. There is always at least one, if only to say why there are none."""
    choice = _choice(body)
    if choice is None:
        return [(body[:_SHOWN], "broken reply")]
    content = _THINKING.sub("", choice.message.content or "").strip()
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return [((choice.message.refusal or content)[:_SHOWN], "refusal")]
    cut_off = choice.finish_reason == "length"
    if start := _JSON_START.search(content):
        found = _from_json(content[start.end() :], cut_off)
    else:
        found = _from_lines(content, cut_off)
    return found or [("", "cut off" if cut_off else "empty")]


def _choice(body: str) -> _Choice | None:
    try:
        return next(iter(_Choices.model_validate_json(body).choices), _Choice())
    except ValidationError:
        return None


def _usage(body: str) -> _Usage | None:
    try:
        return _Billed.model_validate_json(body).usage
    except ValidationError:
        return None


def _from_json(text: str, cut_off: bool) -> list[Candidate]:
    try:
        return [(_tidy(s), None) for s in _strings(json.JSONDecoder(strict=False).raw_decode(text)[0])]
    except (ValueError, RecursionError):
        items = list(_ARRAY_ITEM.finditer(text))
    rest = text[items[-1].end() :] if items else text
    return [*map(_decoded, items), (_tidy(rest[:_SHOWN]), "cut off" if cut_off else "broken reply")]


def _decoded(item: re.Match[str]) -> Candidate:
    try:
        return _tidy(json.loads(item[1], strict=False)), None
    except ValueError:
        return item[1], "broken reply"


def _strings(value: object) -> list[str]:
    """The strings of an array, wherever it lies. Of an object without one, the longest is the sentence."""
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    if isinstance(value, dict):
        return max(map(_strings, value.values()), key=lambda texts: sum(map(len, texts)), default=[])
    return [value] if isinstance(value, str) else []


def _from_lines(text: str, cut_off: bool) -> list[Candidate]:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("```")]
    bullets = [_BULLET.match(line) for line in lines]
    # A lone "3. Oktober ist …" starts with a date, not with a number in a list.
    listed = sum(map(bool, bullets)) > 1 or any(bullet and bullet[1] in (None, "1") for bullet in bullets)
    if not listed and lines and is_refusal(lines[0]):
        return [(_tidy(text[:_SHOWN]), "refusal")]
    found: list[Candidate] = [
        (_tidy(line[bullet.end() :]), None)
        if listed and bullet
        else (_tidy(line), "preamble" if listed else None)
        for line, bullet in zip(lines, bullets, strict=True)
    ]
    if cut_off and found:
        found[-1] = (found[-1][0], "cut off")
    return found


def _tidy(text: str) -> str:
    """One line without enclosing quotation marks. Half a surrogate pair becomes U+FFFD, to be rejected."""
    text = " ".join(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split())
    quoted = _QUOTED.fullmatch(text)
    return (quoted[1] or quoted[2] or "").strip() if quoted else text

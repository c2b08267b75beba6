"""The sentences in a reply, however the model laid them out."""

import json
import re
from collections.abc import Callable

from truegain.synthgen.filters.checks import Reason, is_chatter, is_refusal
from truegain.synthgen.llm.completions import read_completion

Candidate = tuple[str, Reason | None]
"""A sentence, and the flaw that the reply itself shows it to have."""

_JSON_START = re.compile(r"""^[ \t]*(?=[\[{]\s*(["{\[\]}]|\Z))|(?=\{\s*"\w+"\s*:)""", re.MULTILINE)
# A whole string in an array, so that a stray quotation mark cannot make a sentence of half of one.
_ARRAY_ITEM = re.compile(r'[\[,]\s*("(?:[^"\\\n]|\\.)*")(?=\s*(?:,\s*(?:["\]]|\Z)|\]|\Z))')
_BULLET = re.compile(
    r"""[-*•–]\s+ | [・●①-⑳]\s* | [(（](?:\d{1,3}|[一二三四五六七八九十]{1,3})[)）]\s*
    | (?P<number>\d{1,3}|[一二三四五六七八九十]{1,3})
      (?:[.):]\s+ | [．、）：](?!\d)\s* | [.)](?=[^\x00-\u024f]|"))""",
    re.VERBOSE,
)
# Chinese and Japanese nest one kind of corner bracket in the other, and may put the full stop outside.
_QUOTED = re.compile(
    r"""(?:["„“”«»]([^"„“”«»]*)["“”«»] | 「([^「」]*)」 | 『([^『』]*)』 | \*\*([^*]*)\*\*)([。！？]?)""",
    re.VERBOSE,
)
_THINKING_KEY = re.compile(r"think|thought|reason|rationale|analysis|explanation|plan", re.IGNORECASE)
_SHOWN = 500


def candidates(
    body: str, asked: int | None = None, usable: Callable[[str], bool] = lambda text: not is_chatter(text)
) -> list[Candidate]:
    """A reply's sentences. There is always at least one, if only to say why there are none.

    Where more lines are `usable` than were `asked` for, those that may be unmarked thinking get a flaw.
    """
    completion = read_completion(body)
    if not completion.valid:
        return [(body[:_SHOWN], "broken reply")]
    if completion.refusal is not None:
        return [(completion.refusal[:_SHOWN], "refusal")]
    content, cut_off = completion.text, completion.cut_off
    if completion.maybe_thinking:
        found: list[Candidate] = [(text, "cut off") for text, _ in _from_lines(content, cut_off)]
    elif start := _JSON_START.search(content):
        found = _from_json(content[start.end() :], cut_off)
    else:
        found = _from_lines(content, cut_off)
        if asked and len(found) > asked:
            found = _without_surplus(found, asked, usable)
    return found or [("", "cut off" if cut_off else "empty")]


def _without_surplus(found: list[Candidate], asked: int, usable: Callable[[str], bool]) -> list[Candidate]:
    """Thinking comes before a list. A single sentence cannot be told from the remarks around it."""
    good = [number for number, (text, flaw) in enumerate(found) if not flaw and usable(text)]
    doubtful = set(good if asked == 1 < len(good) else good[:-asked])
    return [(text, "preamble" if number in doubtful else flaw) for number, (text, flaw) in enumerate(found)]


def _from_json(text: str, cut_off: bool) -> list[Candidate]:
    try:
        return [(_tidy(s), None) for s in _strings(json.JSONDecoder(strict=False).raw_decode(text)[0])]
    except (ValueError, RecursionError):
        items = list(_ARRAY_ITEM.finditer(text))
        items = [item for item in items if item.start() >= text.find('"sentences"')]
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
        answers = (item for key, item in value.items() if not _THINKING_KEY.search(key))
        return max(map(_strings, answers), key=lambda texts: sum(map(len, texts)), default=[])
    return [value] if isinstance(value, str) else []


def _from_lines(text: str, cut_off: bool) -> list[Candidate]:
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("```")]
    bullets = [_BULLET.match(line) for line in lines]
    # A lone "3. Oktober ist …" starts with a date, not with a number in a list.
    numbers = [bullet["number"] for bullet in bullets if bullet]
    listed = len(numbers) > 1 or any(number in (None, "1", "１", "١", "१", "一") for number in numbers)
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
    return "".join(quoted.groups("")).strip() if quoted else text

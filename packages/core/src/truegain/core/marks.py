"""Mentions, hashtags, links, emoji and placeholders: finding them, and giving generated text a corpus's.

Human posts are full of such marks, and a language model writes far fewer or far more. A classifier that is
trained on both then tells the generated rows, and with them the rare classes, by their marks.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import regex

from truegain.core.contract import Row
from truegain.core.votes import Sentence, pool

_EMOJI = r"\p{Emoji_Presentation}|\p{Emoji}\ufe0f|(?=\p{Extended_Pictographic})[\u2600-\u27bf]"
_EMOTICON = r"(?<!\S)(?:[:;=]['-]?(?:[()]+|[DPpO/|*\[\]])|[xX]D+|<3+|\^_*\^|-_+-)(?![^\s.,!?])"
# The "@" of an e-mail address and the "#" of "C#" follow a letter. In Chinese, so may those of a mark.
_WORD_START = r"(?<![\p{Latin}\p{N}_&])"
_PATTERNS = {
    "mentions": rf"{_WORD_START}@\w{{1,30}}|(?i:[<\[]user(?:name)?[>\]])|(?<!\w)/?u/\w+",
    "hashtags": rf"{_WORD_START}#(?=[\d_]*\p{{L}})\w{{1,60}}(?:(?<=\p{{Han}})#)?",
    "links": rf"(?i:{_WORD_START}(?:https?://|www\.|pic\.twitter\.com/)[!-~\p{{Latin}}]+(?<![.,;:!?)\"'])"
    r"|[<\[](?:url|link)[>\]]|\b(?:http)?url\b)",
    "emoji": rf"(?:(?={_EMOJI})\X)+|{_EMOTICON}",
    "placeholders": r"\|\p{L}{2,12}\||\[(?:[A-Z_]{2,20}|name|religion)\]|<[A-Za-z_]{2,20}>"
    r"|^RT\b:?|(?i:\brt\b(?=:? ?@))",
}
KINDS = tuple(_PATTERNS)
_MARK = regex.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))
# Every mark holds one of these, and looking for them first is many times as fast.
_HINT = regex.compile(r"[@#<\[|:;=^_/\u231a-\u2b55\ufe0f\U0001f000-\U0001faff]")
_LETTER_HINTS = ("url", "www.", "xd")
_WORD = regex.compile(r"[\p{L}\p{N}]")
_SPACE = regex.compile(r"\s")

# How many sentences of the whole corpus are added to a class's own, since a few say little about its marks.
_PSEUDO_COUNT = 3
_SURVEYED_SENTENCES = 10_000


class Mark(NamedTuple):
    """A mark and its span. `place` is "start" before a text's first word, and "end" after its last."""

    kind: str
    place: Literal["start", "inside", "end"]
    text: str
    start: int
    end: int


def find_marks(text: str) -> list[Mark]:
    """The marks of `text`, from left to right. A run of emoji is one mark."""
    lower = text.lower()
    possible = _HINT.search(text) or text.startswith("RT") or any(hint in lower for hint in _LETTER_HINTS)
    if not (possible and (matches := list(_MARK.finditer(text)))):
        return []
    blanked = _MARK.sub(lambda match: " " * len(match[0]), text)
    letters = [letter.start() for letter in _WORD.finditer(blanked)] or [len(text)]
    return [
        Mark(
            str(match.lastgroup),
            "start" if match.start() < letters[0] else "end" if match.start() > letters[-1] else "inside",
            match[0],
            *match.span(),
        )
        for match in matches
    ]


def match_marks(synthetic: Sequence[Sentence], human: Sequence[Sentence], *, seed: int = 0) -> list[str]:
    """The texts of `synthetic`, with marks added and removed until they are those of human text.

    Each sentence takes the kinds, numbers and places of the marks of a donor: a random human sentence of its
    class. So marks say as much about a class as they do in human text, and nothing about a row's origin.

    Args:
        synthetic: The generated sentences.
        human: The donors. They must be training sentences, since their marks are copied.
        seed: The seed of the donors' draw.
    """
    texts = [sentence.row.text for sentence in synthetic]
    if not (synthetic and human):
        return texts
    generator = random.Random(seed)
    drawn = _draw_donors(synthetic, human, generator)
    surveyed = set(generator.sample(range(len(human)), min(len(human), _SURVEYED_SENTENCES)))
    surveyed.update(donor for _, donors in drawn for donor in donors)
    marks_of = {number: find_marks(human[number].row.text) for number in sorted(surveyed)}
    stock = _Stock(marks_of.values(), generator)
    for members, donors in drawn:
        own = {member: find_marks(texts[member]) for member in members}
        for member, donor in _pair(own, marks_of, donors):
            wanted = [(stock.vary(mark), mark.start / len(human[donor].row.text)) for mark in marks_of[donor]]
            texts[member] = _rewrite(texts[member], own[member], wanted, stock)
    return texts


def match_held_out(held_out: Sequence[Row], train: Sequence[Row], *, seed: int = 0) -> list[Row]:
    """Held-out synthetic rows as a model that is trained on `train` would have met them in training."""
    sentences = [Sentence(row.id, [row], row.counts) for row in held_out]
    texts = match_marks(
        sentences, pool(row for row in train if held_out and row.origin == "original"), seed=seed
    )
    return [row.replace(text=text) for row, text in zip(held_out, texts, strict=True)]


def _classes(sentence: Sentence) -> list[str]:
    """A sentence's labels. The empty name stands for tied votes and for no label."""
    return (sentence.labels if sentence.row.labels is not None else [sentence.label or ""]) or [""]


def _draw_donors(
    synthetic: Sequence[Sentence], human: Sequence[Sentence], generator: random.Random
) -> list[tuple[list[int], list[int]]]:
    """For each class, its synthetic sentences in random order, and as many human donors."""
    pools, members = defaultdict(list), defaultdict(list)
    for number, sentence in enumerate(human):
        for label in _classes(sentence):
            pools[label].append(number)
    for number, sentence in enumerate(synthetic):
        members[min(_classes(sentence), key=lambda label: (len(pools[label]), label))].append(number)
    drawn = []
    for label, own in members.items():
        size = len(pools[label])
        rounds, rest = divmod(round(len(own) * size / (size + _PSEUDO_COUNT)), size or 1)
        donors = pools[label] * rounds + generator.sample(pools[label], rest)
        donors += generator.choices(range(len(human)), k=len(own) - len(donors))
        drawn.append((generator.sample(own, len(own)), generator.sample(donors, len(donors))))
    return drawn


def _pair(
    own: dict[int, list[Mark]], theirs: dict[int, list[Mark]], donors: list[int]
) -> Iterable[tuple[int, int]]:
    """Sentences with donors, first those whose marks already agree, so that few texts change."""
    waiting = defaultdict(list)
    for donor in donors:
        waiting[_layout(theirs[donor])].append(donor)
    unpaired = []
    for member, marks in own.items():
        if alike := waiting.get(_layout(marks)):
            yield member, alike.pop()
        else:
            unpaired.append(member)
    yield from zip(unpaired, (donor for left in waiting.values() for donor in left), strict=True)


def _layout(marks: list[Mark]) -> tuple[tuple[str, str], ...]:
    return tuple((mark.kind, mark.place) for mark in marks)


class _Stock:
    """The marks that human sentences hold."""

    def __init__(self, sentences: Iterable[list[Mark]], generator: random.Random) -> None:
        self._generator = generator
        self._counts = Counter((mark.kind, mark.text) for marks in sentences for mark in marks)
        self._singletons = defaultdict(list)
        for (kind, text), count in self._counts.items():
            if count == 1:
                self._singletons[kind].append(text)

    def __contains__(self, mark: Mark) -> bool:
        return (mark.kind, mark.text) in self._counts

    def vary(self, mark: Mark) -> Mark:
        """The mark, or any other that occurs once: many copies of one handle would be a new shortcut."""
        if self._counts[mark.kind, mark.text] > 1:
            return mark
        return mark._replace(text=self._generator.choice(self._singletons[mark.kind]))


def _rewrite(text: str, own: list[Mark], wanted: list[tuple[Mark, float]], stock: _Stock) -> str:
    """`text` with the `wanted` marks, each given with the fraction of its donor's text that precedes it."""
    if own and not _WORD.search(_MARK.sub("", text)):
        # Its marks are all that it says.
        return text
    missing = list(wanted)
    edits = []
    for mark in own:
        if slot := next((slot for slot in missing if _layout([slot[0]]) == _layout([mark])), None):
            missing.remove(slot)
            # A hashtag is content. Other marks take the corpus's form, such as "@USER" for "@anna".
            new = mark.text if mark.kind == "hashtags" or mark in stock else slot[0].text
        else:
            # Within a sentence, a hashtag is one of its words.
            new = mark.text.strip("#") if (mark.kind, mark.place) == ("hashtags", "inside") else ""
        if new != mark.text:
            edits.append((mark.start, mark.end, new))
    spaces = [space.start() for space in _SPACE.finditer(text)] or [len(text)]
    for mark, fraction in missing:
        inside = min(spaces, key=lambda space: abs(space - fraction * len(text)))
        position = {"start": 0, "inside": inside, "end": len(text)}[mark.place]
        edits.append((position, position, f" {mark.text} "))
    edited, done = "", 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        edited += text[done:start] + new
        if not new and text.startswith(tuple(".,;:!?"), end):
            # A space before a comma would give a generated row away too.
            edited = edited.rstrip(" ,")
        done = end
    return regex.sub(" +", " ", edited + text[done:]).strip() if edits else text

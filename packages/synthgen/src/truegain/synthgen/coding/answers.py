"""The form of an answer, such as `482 aber: anger 4; fear 2`: writing it for examples, and reading it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from truegain.core.corpus import Kind
from truegain.core.labels import label_key
from truegain.synthgen.coding.tags import Tag, folded
from truegain.synthgen.llm.completions import Completion

Flaw = Literal[
    "skipped",
    "answered twice",
    "wrong key word",
    "unknown label",
    "unreadable",
    "refused",
    "cut off",
    "prompt cut by the server",
]
Scores = dict[str, float]
"""For each class that an answer names, its votes, or its probability in percent."""

_LINE = re.compile(r"\W*(\d{3,9})(?!\d)[\s.):*`]*([^\s:：]*)\s*[:：](.*)")
_SEPARATOR = re.compile(r"[;,；，]")
_SCORE = re.compile(r"(.+?)[\s:=(]+(\d{1,3}(?:\.\d+)?)\s*%?\)?")
_MARKUP = " \t*`\"'[]"
_PERCENT, _DECIMALS = 100, 6


@dataclass(frozen=True)
class AnswerFormat:
    """How answers are written for a corpus of this `kind` and with these `labels`."""

    kind: Kind
    labels: tuple[str, ...]

    @cached_property
    def names(self) -> dict[str, str]:
        """The name by which the model knows each label: one line, with no separator and no final number."""
        names, taken = {}, set()
        for label in self.labels:
            name = " ".join(_SEPARATOR.sub(" ", label).split()).strip(_MARKUP + ".:=(") or "class"
            # "Topic 1" without a score could not be told from "Topic" with one.
            if numbered := _SCORE.fullmatch(name):
                name = f"{numbered[1]}-{numbered[2]}"
            while label_key(name) in taken:
                name += "+"
            taken.add(label_key(name))
            names[label] = name
        return names

    @cached_property
    def none(self) -> str:
        """The answer that no class applies."""
        word = "none"
        while word in self._labels:
            word = f"really {word}"
        return word

    @property
    def form(self) -> str:
        """The pattern of a line, for the prompt."""
        score = "VOTES" if self.kind == "votes" else "PERCENT"
        return f"NUMBER KEYWORD: CLASS {score}; CLASS {score}"

    def write(self, scores: Mapping[str, float | None]) -> str:
        """The part of an answer that follows the colon. A score of None is left out."""
        items = (self.names[label] + ("" if n is None else f" {n:g}") for label, n in scores.items())
        return "; ".join(items) or self.none

    def read(self, completion: Completion, tags: Sequence[Tag]) -> list[Scores | Flaw]:
        """What a reply says of the text of each of the `tags`, or why it says nothing that can be used."""
        if completion.refusal is not None:
            return ["refused"] * len(tags)
        lines = [line for line in completion.text.splitlines() if line.strip()]
        # The last line may lack a class, or a digit.
        matches = list(map(_LINE.fullmatch, lines[:-1] if completion.cut_off else lines))
        if completion.maybe_thinking and not all(matches):
            matches = []
        said = defaultdict(list)
        for match in filter(None, matches):
            said[int(match[1])].append((folded(match[2].strip(_MARKUP)), match[3]))
        absent: Flaw = "cut off" if completion.cut_off else "skipped"
        return [self._answer(said[tag.number], tag) if tag.number in said else absent for tag in tags]

    def fields(self, scores: Scores) -> dict[str, Any]:
        """The `prediction` and the `probabilities` of all classes that an answer stands for."""
        prediction: str | list[str]
        if self.kind == "multi":
            whole, rest = float(_PERCENT), 0.0
            prediction = [label for label in self.labels if scores.get(label, 0) >= _PERCENT / 2]
        else:
            prediction = max(scores, key=scores.__getitem__)
            # What a model leaves of 100% goes to the other classes, but makes none as likely as a named one.
            left = 0 if self.kind == "votes" else max(0, _PERCENT - sum(scores.values()))
            others = len(self.labels) - len(scores)
            rest = min(left / others, 0.99 * min(scores.values())) if others else 0.0
            whole = sum(scores.values()) + rest * others
        probabilities = dict.fromkeys(self.labels, round(rest / whole, _DECIMALS))
        probabilities.update((label, round(score / whole, _DECIMALS)) for label, score in scores.items())
        return {"prediction": prediction, "probabilities": probabilities}

    def _answer(self, said: list[tuple[str, str]], tag: Tag) -> Scores | Flaw:
        if len(said) > 1:
            return "answered twice"
        word, answer = said[0]
        return self._scores(answer) if word == folded(tag.word) else "wrong key word"

    def _scores(self, answer: str) -> Scores | Flaw:
        items = [item for part in _SEPARATOR.split(answer) if (item := part.strip(_MARKUP + "."))]
        pairs = [found.groups() if (found := _SCORE.fullmatch(item)) else (item, "") for item in items]
        keys = [label_key(name.strip(_MARKUP)) for name, _ in pairs]
        if self.kind == "multi" and keys == [self.none]:
            return {}
        if not all(key in self._labels for key in keys):
            return "unknown label"
        numbers = [number for _, number in pairs]
        # A class without a number is certain, which only one of a text's rival classes can be.
        if (
            not keys
            or len(set(keys)) < len(keys)
            or (self.kind != "multi" and len(keys) > 1 and "" in numbers)
        ):
            return "unreadable"
        values = [float(number or _PERCENT) for number in numbers]
        # Probabilities are sometimes given as fractions.
        if max(values) <= 1:
            values = [value * _PERCENT for value in values]
        scores = {self._labels[key]: value for key, value in zip(keys, values, strict=True) if value}
        return scores if max(values) <= _PERCENT and (scores or self.kind == "multi") else "unreadable"

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {label_key(name): label for label, name in self.names.items()}

"""Label sets: the classes of a corpus, their order, and the other names that they go by."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from truegain.core.errors import TruegainError
from truegain.core.storage.toml import read_toml
from truegain.core.text.keys import canonical

MAX_LABELS = 1000


# Full-width letters, as a Chinese or Japanese keyboard types them, and the underscore.
_PLAIN = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | {ord("_"): ord(" ")}


def label_key(name: str) -> str:
    """What spellings of one label share: "No_Emotion " and "no emotion" have the same key."""
    return " ".join(canonical(name).casefold().translate(_PLAIN).split())


class LabelDefinition(BaseModel):
    """One class. The LLM is shown its `description`, and a label among its `aliases` is read as `name`."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: str = Field(min_length=1)
    description: str = ""
    aliases: list[str] = []


class LabelSet(BaseModel):
    """The classes of a corpus, in the order that tables and models show them.

    A corpus that names no label set gets one of its own labels, in alphabetical order. If all of them are
    among the paper's nine emotions, in English or German, they take the paper's names and order instead.
    Two names of one emotion that are both in use, such as "Wut" and "Ärger", stay two classes.
    """

    model_config = ConfigDict(extra="forbid")

    labels: list[LabelDefinition] = Field(max_length=MAX_LABELS)
    language: str | None = None
    """A code such as "de". By default the language is told from the text."""
    domain: str | None = None
    """The kind of text, such as "letters to the editor". The LLM is told it."""
    neutral: str | None = None
    """The class that says that none of the others applies. The paper's variant 2b doubles it."""

    @field_validator("language")
    @classmethod
    def _code(cls, language: str | None) -> str | None:
        if language is not None and not re.fullmatch("[A-Za-z]{2,3}", language):
            raise ValueError('write a language\'s code, such as "de" or "en"')
        return language and language.lower()

    @model_validator(mode="after")
    def _unambiguous(self) -> Self:
        owners: dict[str, LabelDefinition] = {}
        for label in self.labels:
            for name in (label.name, *label.aliases):
                if owners.setdefault(label_key(name), label) is not label:
                    raise ValueError(f'"{name}" names two labels')
        if self.neutral is not None and self.neutral not in self.names:
            raise ValueError(f'the neutral class "{self.neutral}" is not one of the labels')
        return self

    @classmethod
    def load(cls, path: Path) -> "LabelSet":
        """Read a label set from TOML."""
        return read_toml(path, cls)

    @property
    def names(self) -> list[str]:
        return [label.name for label in self.labels]

    @cached_property
    def _spellings(self) -> dict[str, tuple[str, LabelDefinition]]:
        return {label_key(n): (n, label) for label in self.labels for n in (label.name, *label.aliases)}

    def find(self, name: str) -> LabelDefinition | None:
        """The class that goes by this name or alias, in any letter case."""
        found = self._spellings.get(label_key(name))
        return found[1] if found else None

    def nearest(self, name: str) -> str | None:
        """The name or alias of which `name` may be a slip."""
        close = difflib.get_close_matches(label_key(name), self._spellings, n=1, cutoff=0.8)
        return self._spellings[close[0]][0] if close else None

    def resolve(self, name: str, *, place: str) -> LabelDefinition:
        """As `find`, but an unknown name is an error that says where it stood."""
        if label := self.find(name):
            return label
        nearest = self.nearest(name)
        hint = f'Did you mean "{nearest}"? If not, list' if nearest else "List"
        raise TruegainError(
            f'{place}: the label "{name}" is not one of {", ".join(self.names)}. '
            f"{hint} it in the label set that --labels or truegain.toml names."
        )


@cache
def emotions() -> LabelSet:
    """The built-in label set: the paper's nine emotions."""
    return LabelSet.load(Path(__file__).parent / "data" / "emotions.toml")


def infer_label_set(counts: Mapping[str, int], *, predicted: Iterable[str] = ()) -> LabelSet:
    """The label set of a corpus that names none, from how many rows use each label.

    Built-in emotions keep their order, names and descriptions. Any other set of labels is taken as it
    stands, sorted, with spellings that differ in letter case merged into the most frequent. So are
    emotions of which one is in use under two names, such as "Wut" and "Ärger", in the rows or among
    the `predicted` labels: the coders told them apart.
    """
    builtin = emotions()
    known = {label.name for name in counts if (label := builtin.find(name))}
    others = [name for name in counts if not builtin.find(name)]
    shared = _named_twice(counts) | _named_twice(predicted)
    # A rare near miss among emotions is a typing slip. Leaving it out makes `resolve` point at it.
    if known and not shared and all(counts[name] <= 2 and builtin.nearest(name) for name in others):
        return LabelSet(
            labels=[label for label in builtin.labels if label.name in known],
            domain=builtin.domain if len(known) == len(builtin.labels) else None,
            neutral=builtin.neutral if builtin.neutral in known else None,
        )
    spellings: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spellings.setdefault(label_key(name), canonical(name).strip() or name)
    if len(spellings) > MAX_LABELS:
        raise TruegainError(
            f"The corpus has {len(spellings):,} different labels, and the limit is {MAX_LABELS:,}. "
            "Check that the label column is the right one."
        )
    # Among stances or topics, "neutral" does not mean what it does among emotions.
    emotional = bool(known - {builtin.neutral})
    labels, neutral = [], None
    for _, name in sorted(spellings.items()):
        emotion = builtin.find(name)
        described = emotion and emotional and emotion.name not in shared
        labels.append(
            LabelDefinition(name=name, description=emotion.description if emotion and described else "")
        )
        if (
            emotion
            and emotion.name == builtin.neutral
            and counts.get(name, 0) >= counts.get(neutral or "", 0)
        ):
            neutral = name
    return LabelSet(labels=labels, neutral=neutral)


def _named_twice(names: Iterable[str]) -> set[str]:
    """The built-in emotions that go by more than one of these names."""
    found = Counter(label.name for key in set(map(label_key, names)) if (label := emotions().find(key)))
    return {name for name, count in found.items() if count > 1}


def likely_missing(names: Sequence[str]) -> list[str]:
    """The labels that look like codes for "not coded": a sign, or a customary number apart from the rest."""
    codes = {int(name) for name in names if re.fullmatch(r"-?\d{1,4}", name)}
    customary = {code for code in codes if re.fullmatch(r"-[1789]|-?(9|9+[789]|777?|888?)", str(code))}
    others = codes - customary
    apart = [code for code in customary if len(others) > 1 and min(abs(code - n) for n in others) > 1]
    return [*map(str, sorted(apart)), *(name for name in names if name in (".", "?"))]

"""A study's sources of synthetic rows: those that it is given, and those that it generates."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from truegain import synthgen
from truegain.core.console import notice
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.fingerprints import fingerprint
from truegain.core.leaks import REMEDY
from truegain.study.folder import StudyFolder
from truegain.study.generating import Purchase, file_name, read_rows, top_up
from truegain.study.mixed_test import Allocation, allocate
from truegain.study.settings import Settings

_KEYLESS = "keyless"
_LONGEST_NAME = 40


@dataclass(frozen=True)
class Source:
    """One generator's rows."""

    name: str
    rows: Allocation
    generation: dict[str, Any] | None = None
    named: bool = False
    """Whether its arms carry its name, to tell them from another generator's."""
    aside: bool = False
    """Whether it is the keyless generator beside others, which gets the default method alone."""

    def arm(self, name: str) -> str:
        return f"{name} ({self.name})" if self.named else name

    @property
    def failure(self) -> str:
        """What it means that its file failed the test of independence."""
        return (
            f"The rows of “{self.name}” lie nearer to particular validation and test rows than independent "
            "text would, so they were probably made from them. The scores of models trained on them are too "
            f"high, and none of these is recommended or exported. {REMEDY}"
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "usable": len(self.rows.usable),
            "train": Counter(row.label for row in self.rows.train),
            "test": Counter(row.label for row in self.rows.test),
            "short": self.rows.short,
            "short_in_test": self.rows.short_in_test,
            "dropped": self.rows.dropped,
            "check": self.rows.check,
            "generation": self.generation,
        }


def wants_keyless(given: Sequence[Source], settings: Settings) -> bool:
    """Whether keyless rows are asked for beside others."""
    return settings.keyless and (bool(given) or settings.generator.method != "replace")


def word_replacement(generator: synthgen.Settings) -> synthgen.Settings:
    return replace(generator, method="replace", models=(), base_url=None, api_key_env=None, batch=False)


def given_sources(corpus: Corpus, given: Sequence[Corpus], seed: int) -> list[Source]:
    """A source for each given file. One with no usable row is refused."""
    return [
        _accounted_for(Source(name, allocate(corpus, each.rows, seed=seed), named=len(given) > 1))
        for name, each in zip(_names(given), given, strict=True)
    ]


def gather(corpus: Corpus, given: Sequence[Source], folder: StudyFolder, settings: Settings) -> list[Source]:
    """The given sources or, without any, one that is generated into `folder`. Then the keyless one."""
    generator, seed = settings.generator, settings.seed
    aside = []
    # Word replacement comes first, so that nothing has been bought if it fails.
    if wants_keyless(given, settings):
        replaced = _replaced(corpus, folder, word_replacement(generator), seed)
        aside = [_accounted_for(Source(_KEYLESS, *replaced, named=True, aside=True))]
    if given:
        return [*given, *aside]
    if generator.method != "replace":
        bought = Purchase(corpus, folder, generator).complete(seed)
        return [_accounted_for(Source(", ".join(generator.chat_models), *bought)), *aside]
    notice(
        f"No LLM is named, so synthetic rows are made by replacing words with {generator.mask_model}, at no "
        "cost. For new sentences from an LLM, give --model gpt-4o or --base-url."
    )
    return [_accounted_for(Source(_KEYLESS, *_replaced(corpus, folder, generator, seed)))]


def _names(given: Sequence[Corpus]) -> list[str]:
    """The files' names without their endings, numbered where they could be taken for each other."""
    names = [re.sub(r"(\.[A-Za-z]+)+$", "", Path(each.name).name)[:_LONGEST_NAME] for each in given]
    letters = [re.sub(r"\W", "", name).casefold() for name in names]
    if len({*letters, _KEYLESS, ""}) == len(names) + 2:
        return names
    return [f"{number} {name}".strip() for number, name in enumerate(names, 1)]


def _accounted_for(source: Source) -> Source:
    rows = source.rows
    for reason, count in rows.dropped.items():
        notice(f"{source.name}: left out {count:,} synthetic rows, each {reason}.")
    if rows.check == "failed":
        notice(source.failure)
    if not rows.train:
        raise TruegainError(
            f"{source.name} has no usable row for any class that needs some: {', '.join(rows.short)}."
        )
    for label, count in rows.short.items():
        notice(f'{source.name}: "{label}" stays {count:,} synthetic rows short of the paper\'s size.')
    return source


def _replaced(
    corpus: Corpus, folder: StudyFolder, generator: synthgen.Settings, seed: int
) -> tuple[Allocation, dict[str, Any]]:
    """Words are replaced once: each further try would find a few more rows, and so change the models."""
    path = folder.synthetic / file_name(generator)
    inputs = fingerprint(seed, rows=corpus.rows)
    figures = folder.step(path, inputs, lambda: top_up(corpus, path, generator, seed=seed)[1])
    return allocate(corpus, read_rows(path, corpus), seed=seed), figures

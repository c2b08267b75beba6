"""A study's sources of synthetic rows: those that it is given, and those that it generates."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from truegain import synthgen
from truegain.core.console import notice
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.study.folder import StudyFolder, fingerprint
from truegain.study.mixed_test import Allocation, Demand, allocate
from truegain.study.settings import Settings

_TOP_UPS = 5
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

    def to_dict(self) -> dict[str, Any]:
        return {
            "usable": len(self.rows.usable),
            "train": Counter(row.label for row in self.rows.train),
            "test": Counter(row.label for row in self.rows.test),
            "short": self.rows.short,
            "short_in_test": self.rows.short_in_test,
            "dropped": self.rows.dropped,
            "generation": self.generation,
        }


def wants_keyless(given: Sequence[Corpus], settings: Settings) -> bool:
    """Whether keyless rows are asked for beside others."""
    return settings.keyless and (bool(given) or settings.generator.method != "replace")


def gather(corpus: Corpus, given: Sequence[Corpus], folder: StudyFolder, settings: Settings) -> list[Source]:
    """A source for each given file or, without any, one that is generated into `folder`."""
    generator, seed = settings.generator, settings.seed
    sources = [
        Source(name, allocate(corpus, each.rows, seed=seed), named=len(given) > 1)
        for name, each in zip(_names(given), given, strict=True)
    ]
    if not sources:
        if generator.method == "replace":
            notice(
                f"No LLM is named, so synthetic rows are made by replacing words with "
                f"{generator.mask_model}, at no cost. For new sentences from an LLM, give --model gpt-4o "
                "or --base-url."
            )
        name = _KEYLESS if generator.method == "replace" else ", ".join(generator.chat_models)
        sources = [Source(name, *_generated(corpus, folder, generator, seed))]
    for source in sources:
        _account_for(source)
    if wants_keyless(given, settings):
        keyless = replace(generator, method="replace", models=(), base_url=None)
        sources.append(Source(_KEYLESS, *_generated(corpus, folder, keyless, seed), True, True))
        _account_for(sources[-1])
    return sources


def _names(given: Sequence[Corpus]) -> list[str]:
    """The files' names without their endings, numbered where they could be taken for each other."""
    names = [re.sub(r"(\.[A-Za-z]+)+$", "", Path(each.name).name)[:_LONGEST_NAME] for each in given]
    letters = [re.sub(r"\W", "", name).casefold() for name in names]
    if len({*letters, _KEYLESS, ""}) == len(names) + 2:
        return names
    return [f"{number} {name}".strip() for number, name in enumerate(names, 1)]


def _account_for(source: Source) -> None:
    rows = source.rows
    for reason, count in rows.dropped.items():
        notice(f"{source.name}: left out {count:,} synthetic rows, each {reason}.")
    if not rows.train:
        raise TruegainError(
            f"{source.name} has no usable row for any class that needs some: {', '.join(rows.short)}."
        )
    for label, count in rows.short.items():
        notice(f'{source.name}: "{label}" stays {count:,} synthetic rows short of the paper\'s size.')


def _generated(
    corpus: Corpus, folder: StudyFolder, generator: synthgen.Settings, seed: int
) -> tuple[Allocation, dict[str, Any]]:
    """Words are replaced once: each further try would find a few more rows, and so change the models."""
    generate = partial(generate_rows, corpus, folder.synthetic, generator, seed=seed)
    if generator.method != "replace":
        return generate()
    path = folder.synthetic / _file_name(generator)
    figures = folder.step(path, fingerprint(seed, rows=corpus.rows), lambda: generate()[1])
    rows = Corpus.load(path, label_set=corpus.label_set).rows if figures["rows"] else []
    return allocate(corpus, rows, seed=seed), figures


def rows_to_generate(corpus: Corpus) -> dict[str, int]:
    """Each class's rows for training and for the mixed test set."""
    fillable = synthgen.fill_sizes(corpus)
    return {label: count for label, count in Demand.of(corpus).total.items() if label in fillable}


def generate_rows(
    corpus: Corpus, folder: Path, generator: synthgen.Settings, *, seed: int
) -> tuple[Allocation, dict[str, Any]]:
    """Top up this generator's file in `folder` until it covers training and the mixed test set."""
    path = folder / _file_name(generator)
    notice(f"Synthetic rows: {path}")
    wanted = fillable = rows_to_generate(corpus)
    for _ in range(_TOP_UPS):
        generation = synthgen.generate(corpus, wanted, path, settings=generator)
        allocation = allocate(corpus, generation.rows, seed=seed)
        # A request is held out whole, so its rows beyond the test set's need are lost to training.
        have = Counter(row.label for row in generation.rows)
        lacking = Counter(allocation.short) + Counter(allocation.short_in_test)
        wanted = {label: have[label] + n for label, n in lacking.items() if label in fillable}
        if generation.short or not wanted:
            break
    for label, reason in generation.reasons.items():
        notice(f'Generation of "{label}" stopped early: {reason}.')
    # Its other figures are those of the last top-up alone.
    figures = generation.to_dict()
    return allocation, {key: figures[key] for key in ("out", "rows", "total", "reasons")}


def _file_name(generator: synthgen.Settings) -> str:
    """Each generator has its own file, so that one's rows never stand in for another's."""
    parts = (
        [generator.mask_model]
        if generator.method == "replace"
        else [generator.recipe, *generator.chat_models]
    )
    return re.sub(r"[^\w.]+", "-", "-".join([str(generator.method), *parts]))[-150:] + ".jsonl"

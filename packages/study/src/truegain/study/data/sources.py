"""A study's sources of synthetic rows: the files that it is given, and its generators."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from truegain import synthgen
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import FAILURE, REMEDY
from truegain.core.runtime.console import notice
from truegain.study.data.allocation import Allocation, allocate
from truegain.study.data.budget import cost_of
from truegain.study.data.folder import StudyFolder
from truegain.study.data.generators import Generator, Purchase, WordReplacement
from truegain.study.settings import Settings

_KEYLESS = "keyless"
_LONGEST_NAME = 40
# Reading every row with the masked model would be half of a quick study. It reads so many of each class.
_QUICK_SOURCES = 0.02
_FEWEST_QUICK_SOURCES = 20


@dataclass(frozen=True)
class RowSource:
    """One file's or one generator's rows. A generator's are empty until it is `completed`."""

    name: str
    rows: Allocation = field(default_factory=Allocation)
    generator: Generator | None = None
    generation: dict[str, Any] | None = None
    """The generator's figures, such as its cost."""
    named: bool = False
    """Whether its arms carry its name, to tell them from another source's."""
    secondary: bool = False
    """Whether it gets the default method alone, as word replacement does beside other sources."""
    cost: float | None = None
    """In USD, or None if it is not known."""

    def arm(self, name: str) -> str:
        return f"{name} ({self.name})" if self.named else name

    @property
    def failed(self) -> bool:
        """Whether its file failed the test of independence."""
        return self.rows.check == "failed"

    @property
    def failure(self) -> str:
        return f"“{self.name}”: {FAILURE} No model trained on them is recommended or exported. {REMEDY}"

    @property
    def examples(self) -> set[str]:
        """The ids of the rows that its prompts showed. The source of a rewrite is not among them."""
        return {id_ for row in self.rows.usable if row.provenance for id_ in row.provenance.examples}

    @property
    def is_bought(self) -> bool:
        return isinstance(self.generator, Purchase)

    def completed(self, *, buy: bool = True, required: bool = True) -> "RowSource":
        """The source with its rows. Without `buy`, an LLM's are those that earlier runs bought.

        One that is `required` is refused if it has no usable row.
        """
        if (generator := self.generator) is None:
            return self
        rows, figures = generator.kept() if isinstance(generator, Purchase) and not buy else generator.make()
        total = figures["total"]
        cost = None if total is None or total["unpriced_tokens"] else total["cost"]
        source = replace(self, rows=rows, generation=figures, cost=cost)
        return _announced(source) if required or rows.train else source

    def to_dict(self) -> dict[str, Any]:
        return self.rows.to_dict() | {"generation": self.generation}


def given_files(corpus: Corpus, synthetic: Corpus | Sequence[Corpus] | None) -> list[Corpus]:
    """The files of synthetic rows that a study is given. Those inside the corpus join the first."""
    given = [synthetic] if isinstance(synthetic, Corpus) else list(synthetic or ())
    if inside := [row for row in corpus.rows if row.origin == "synthetic"]:
        first = given.pop(0) if given else replace(corpus, rows=[])
        given.insert(0, replace(first, rows=inside + first.rows))
    return given


def plan_sources(
    corpus: Corpus, given: Sequence[Corpus], folder: StudyFolder, settings: Settings, *, pool: bool = False
) -> list[RowSource]:
    """A source for each given file, else the LLM; then word replacement, if it is wanted or all there is.

    A study with a `pool` needs no source.
    """
    generator, seed, sources = settings.generator, settings.seed, []
    for name, file in zip(_names(given), given, strict=True):
        rows, cost = allocate(corpus, file.rows, seed=seed), cost_of(Path(file.name))
        sources.append(_announced(RowSource(name, rows, named=len(given) > 1, cost=cost)))
    if not given and settings.names_llm and (not pool or synthgen.fill_sizes(corpus)):
        purchase = Purchase(corpus, folder, generator, seed)
        sources.append(RowSource(", ".join(generator.chat_models), generator=purchase))
    if not (sources or pool):
        notice(
            f"No LLM is named, so synthetic rows are made by replacing words with {generator.mask_model}, at "
            "no cost. For new sentences from an LLM, give --model gpt-4o or --base-url."
        )
    if settings.keyless or not (sources or pool):
        offline = replace(
            generator, method="replace", models=(), base_url=None, api_key_env=None, batch=False
        )
        if settings.quick:
            most = max(_FEWEST_QUICK_SOURCES, round(_QUICK_SOURCES * len(corpus.training)))
            offline = replace(offline, most_sources=offline.most_sources or most)
        replacement, beside = WordReplacement(corpus, folder, offline, seed), bool(sources)
        sources.append(RowSource(_KEYLESS, generator=replacement, named=beside, secondary=beside))
    return sources


def _names(given: Sequence[Corpus]) -> list[str]:
    """The files' names without their endings, numbered where they could be taken for each other."""
    names = [re.sub(r"(\.[A-Za-z]+)+$", "", Path(each.name).name)[:_LONGEST_NAME] for each in given]
    letters = [re.sub(r"\W", "", name).casefold() for name in names]
    if len({*letters, _KEYLESS, ""}) == len(names) + 2:
        return names
    return [f"{number} {name}".strip() for number, name in enumerate(names, 1)]


def _announced(source: RowSource) -> RowSource:
    """Say which rows were left out or are lacking, and refuse a source with no usable row."""
    rows = source.rows
    for reason, count in rows.dropped.items():
        notice(f"{source.name}: left out {count:,} synthetic rows, each {reason}.")
    if source.failed:
        notice(source.failure)
    if not rows.train:
        raise TruegainError(
            f"{source.name} has no usable row for any class that needs some: {', '.join(rows.short)}."
        )
    for label, count in rows.short.items():
        notice(f'{source.name}: "{label}" stays {count:,} synthetic rows short of the paper\'s size.')
    return source

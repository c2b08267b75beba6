"""Generating into a study's folder: a file for each generator, and one cap on spending for them all."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from truegain import synthgen
from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.study.folder import StudyFolder
from truegain.study.mixed_test import Allocation, Demand, allocate
from truegain.synthgen import journal_path

_TOP_UPS = 5
_REPLY_ROWS = 40


def file_name(generator: synthgen.Settings) -> str:
    """Each generator has its own file, so that one's rows never stand in for another's."""
    parts = (
        [generator.mask_model]
        if generator.method == "replace"
        else [generator.recipe, *generator.chat_models]
    )
    return re.sub(r"[^\w.]+", "-", "-".join([str(generator.method), *parts]))[-150:] + ".jsonl"


def read_rows(path: Path, corpus: Corpus) -> list[Row]:
    """The rows of a generator's file, which may be missing or empty."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n") if path.exists() else []
        rows = [Row.model_validate_json(line) for line in lines if line.strip()]
    except (ValueError, IsADirectoryError):
        raise TruegainError(f"{path} is damaged. {_restoring(path)}") from None
    if any(row.origin != "synthetic" for row in rows):
        raise TruegainError(f"{path} holds rows that are not synthetic. {_restoring(path)}")
    return Corpus.of(rows, label_set=corpus.label_set, name=str(path)).rows if rows else []


def rows_to_generate(corpus: Corpus) -> dict[str, int]:
    """Each class's rows for training and for the mixed test set."""
    fillable = synthgen.fill_sizes(corpus)
    if not fillable:
        raise TruegainError(
            f"{corpus.name} has no small class with enough training rows to generate from. Add rows, or give "
            "synthetic ones with --synthetic."
        )
    return {label: count for label, count in Demand.of(corpus).total.items() if label in fillable}


def top_up(
    corpus: Corpus, path: Path, generator: synthgen.Settings, *, seed: int, beside: Sequence[Row] = ()
) -> tuple[Allocation, dict[str, Any]]:
    """Generate into `path` until it covers training and the mixed test set, with the rows `beside` it."""
    notice(f"Synthetic rows: {path}")
    fillable = rows_to_generate(corpus)
    wanted, lacking = _less(fillable, beside), Counter[str]()
    for _ in range(_TOP_UPS):
        generation = synthgen.generate(corpus, wanted, path, settings=generator)
        allocation = allocate(corpus, [*generation.rows, *beside], seed=seed)
        # A request is held out whole, so its rows beyond the test set's need are lost to training.
        have = Counter(row.label for row in generation.rows)
        before, lacking = lacking, Counter(allocation.short) + Counter(allocation.short_in_test)
        # Where nothing was gained, the rows were the rest of a held-out reply: ask for enough to pass it.
        more = {label: n + _REPLY_ROWS * (n == before[label]) for label, n in lacking.items()}
        wanted = {label: have[label] + n for label, n in more.items() if label in fillable}
        if generation.short or not wanted:
            break
    for label, reason in generation.reasons.items():
        notice(f'Generation of "{label}" stopped early: {reason}.')
    # Its other figures are those of the last top-up alone.
    figures = generation.to_dict()
    return allocation, {key: figures[key] for key in ("out", "rows", "total", "reasons")}


class Purchase:
    """An LLM's rows: those that the folder holds, and what is left of the cap for the rest.

    Making one writes nothing, and refuses a damaged file whose rows would otherwise be bought again.
    """

    def __init__(self, corpus: Corpus, folder: StudyFolder, generator: synthgen.Settings) -> None:
        self._corpus, self._folder = corpus, folder
        self._path = folder.synthetic / file_name(generator)
        self._beside: list[Row] = []
        # Version 0.1 gave the rows of a Python call a file without the method in its name.
        unnamed = folder.synthetic / file_name(replace(generator, method=None))
        if generator.method == "few-shot" and journal_path(unnamed).exists() | _has_llm_rows(unnamed, corpus):
            if self._path.exists() or journal_path(self._path).exists():
                self._beside = read_rows(unnamed, corpus)
            else:
                self._path = unnamed
        self._require_whole()
        own, files = _journalled(self._path), _bought(folder)
        self._unjournalled = self._spent(self._path) - own
        self._elsewhere = sum(map(self._spent, files - {self._path})) + self._unjournalled
        self._generator = replace(generator, max_cost=max(0.0, generator.max_cost - self._elsewhere))

    def estimate(self, *, key_needed: bool) -> synthgen.CostEstimate:
        """What the rows that are lacking would take. Raises what generating them would."""
        wanted, settings = _less(rows_to_generate(self._corpus), self._beside), self._generator
        if self._elsewhere:
            spent, left = synthgen.usd(self._elsewhere), synthgen.usd(settings.max_cost)
            notice(f"Other rows in this folder count {spent} against --max-cost, which leaves {left}.")
        if key_needed:
            synthgen.check(self._corpus, wanted, self._path, settings=settings)
        expected = synthgen.estimate(self._corpus, wanted, self._path, settings=settings)
        if expected.blocked and expected.rows == wanted and not self._beside:
            raise TruegainError(f"The study would get no synthetic row: {expected.blocked}.")
        return expected

    def complete(self, seed: int) -> tuple[Allocation, dict[str, Any]]:
        """Buy the rows that are lacking."""
        try:
            rows, figures = top_up(self._corpus, self._path, self._generator, seed=seed, beside=self._beside)
        finally:
            last = [row.id for row in read_rows(self._path, self._corpus)[-1:]]
            spent = self._unjournalled + _journalled(self._path)
            self._folder.remember(self._path, "", {"last": last, "spent": spent})
        # A journal that has lost replies no longer says what the file has cost.
        return rows, figures | ({"total": None} if self._unjournalled else {})

    def _spent(self, path: Path) -> float:
        """The study's own record outlasts a damaged journal."""
        return max(_journalled(path), float(self._folder.result(path).get("spent", 0)))

    def _require_whole(self) -> None:
        ids = {row.id for row in read_rows(self._path, self._corpus)}
        if ids and not ids.issuperset(self._folder.result(self._path).get("last", ())):
            raise TruegainError(
                f"{self._path} has been cut short or replaced. {_restoring(self._path)} To use it as it is, "
                "give it with --synthetic in place of --model and --base-url."
            )


def _bought(folder: StudyFolder) -> set[Path]:
    journalled = (journal.with_suffix("") for journal in folder.synthetic.glob("*.journal"))
    return {*journalled, *folder.steps_in(folder.synthetic)}


def _journalled(path: Path) -> float:
    return synthgen.spending(path).committed


def _has_llm_rows(path: Path, corpus: Corpus) -> bool:
    return any(row.provenance and row.provenance.method != "replace" for row in read_rows(path, corpus))


def _less(wanted: dict[str, int], rows: Sequence[Row]) -> dict[str, int]:
    have = Counter(row.label for row in rows)
    return {label: max(0, count - have[label]) for label, count in wanted.items()}


def _restoring(path: Path) -> str:
    again = "restored from its journal at no cost" if journal_path(path).exists() else "made again"
    return f"Move it out of the folder, and its rows are {again}."

"""Generating into a study's folder, with a file for each generator."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from truegain import synthgen
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.core.storage.fingerprints import fingerprint
from truegain.study.data.allocation import Allocation, Demand, allocate, rows_by_label
from truegain.study.data.budget import Budget
from truegain.study.data.folder import StudyFolder, stored_rows

_TOP_UPS = 5
_ROWS_IN_A_REPLY = 40


class NoRows(TruegainError):
    """An LLM would write no row. A study with a pool can do without."""


class Generator(ABC):
    """A way to make a source's rows, in a file of its own, so that they never stand in for another's."""

    def __init__(self, corpus: Corpus, folder: StudyFolder, settings: synthgen.Settings, seed: int) -> None:
        self._corpus, self._folder, self._settings, self._seed = corpus, folder, settings, seed
        self._path = folder.synthetic / _file_name(settings)
        self._other_rows: list[Row] = []
        """Rows of this generator in another file, which need not be made again."""

    @abstractmethod
    def check(self, *, key_needed: bool) -> "synthgen.CostEstimate | None":
        """Raise what `make` would, without writing or buying. Returns what paid rows would take."""

    @abstractmethod
    def make(self) -> tuple[Allocation, dict[str, Any]]:
        """Make the rows that are lacking. Returns all rows, and the figures of their generation."""

    def _wanted(self) -> dict[str, int]:
        """The rows that the file must hold of each class, for training and for the mixed test set."""
        fillable = synthgen.fill_sizes(self._corpus)
        if not fillable:
            raise TruegainError(
                f"{self._corpus.name} has no small class with enough training rows to generate from. "
                "Add rows, or give synthetic ones with --synthetic."
            )
        needed, have = Demand.of(self._corpus).total, rows_by_label(self._other_rows)
        return {label: max(0, needed[label] - have[label]) for label in needed if label in fillable}

    def _top_up(self, settings: synthgen.Settings) -> tuple[Allocation, dict[str, Any]]:
        """Generate until the rows cover training and the mixed test set."""
        notice(f"Synthetic rows: {self._path}")
        wanted = fillable = self._wanted()
        lacking = Counter[str]()
        for _ in range(_TOP_UPS):
            generation = synthgen.generate(self._corpus, wanted, self._path, settings=settings)
            allocation = allocate(self._corpus, [*generation.rows, *self._other_rows], seed=self._seed)
            # A request is held out whole, so its rows beyond the test set's need are lost to training.
            have = rows_by_label(generation.rows)
            before, lacking = lacking, Counter(allocation.short) + Counter(allocation.short_in_test)
            # A top-up that gained nothing drew on the rest of a held-out reply, so the next asks for more.
            more = {label: n + _ROWS_IN_A_REPLY * (n == before[label]) for label, n in lacking.items()}
            wanted = {label: have[label] + n for label, n in more.items() if label in fillable}
            if generation.short or not wanted:
                break
        for label, reason in generation.reasons.items():
            notice(f'Generation of "{label}" stopped early: {reason}.')
        # The other figures are those of the last top-up alone.
        figures = generation.to_dict()
        return allocation, {key: figures[key] for key in ("out", "rows", "total", "reasons")}

    def _read(self, path: Path) -> list[Row]:
        rows = stored_rows(path)
        if rows is None:
            raise TruegainError(f"{path} is damaged. {_remedy(path)}")
        if any(row.origin != "synthetic" for row in rows):
            raise TruegainError(f"{path} holds rows that are not synthetic. {_remedy(path)}")
        return Corpus.of(rows, label_set=self._corpus.label_set, name=str(path)).rows if rows else []


class WordReplacement(Generator):
    """Words are replaced once: each further try would find a few more rows, and so change the models."""

    def check(self, *, key_needed: bool) -> None:
        if not self._path.exists():
            synthgen.check(self._corpus, self._wanted(), self._path, settings=self._settings)

    def make(self) -> tuple[Allocation, dict[str, Any]]:
        inputs = fingerprint(self._seed, rows=self._corpus.rows)
        figures = self._folder.step(self._path, inputs, lambda: self._top_up(self._settings)[1])
        return allocate(self._corpus, self._read(self._path), seed=self._seed), figures


class Purchase(Generator):
    """An LLM's rows, bought with what the folder's other generators have left of the cap."""

    def __init__(self, corpus: Corpus, folder: StudyFolder, settings: synthgen.Settings, seed: int) -> None:
        super().__init__(corpus, folder, settings, seed)
        self._budget = Budget(folder)
        # Version 0.1 gave the rows of a Python call a file without the method in its name.
        old = folder.synthetic / _file_name(replace(settings, method=None))
        if settings.method == "few-shot" and self._holds_paid_rows(old):
            if self._path.exists() or synthgen.journal_path(self._path).exists():
                self._other_rows = self._read(old)
            else:
                self._path = old
        # A file that has lost rows is refused, since they would be bought again.
        ids = {row.id for row in self._read(self._path)}
        if ids and not ids.issuperset(folder.recorded(self._path).result.get("last", ())):
            raise TruegainError(
                f"{self._path} has been cut short or replaced. {_remedy(self._path)} To use it as it is, "
                "give it with --synthetic in place of --model and --base-url."
            )

    def check(self, *, key_needed: bool) -> "synthgen.CostEstimate":
        wanted, settings = self._wanted(), self._budget.within_cap(self._settings, self._path)
        if elsewhere := self._budget.spent_beside(self._path):
            spent, left = synthgen.usd(elsewhere), synthgen.usd(settings.max_cost)
            notice(f"Other rows in this folder count {spent} against --max-cost, which leaves {left}.")
        expected = synthgen.estimate(
            self._corpus, wanted, self._path, settings=settings, key_needed=key_needed
        )
        if expected.blocked and expected.rows == wanted and not self._other_rows:
            raise NoRows(f"The study would get no synthetic row: {expected.blocked}.")
        return expected

    def make(self) -> tuple[Allocation, dict[str, Any]]:
        unjournalled = self._budget.unjournalled(self._path)
        with self._budget.buying(self._path) as record:
            try:
                rows, figures = self._top_up(self._budget.within_cap(self._settings, self._path))
            finally:
                record["last"] = [row.id for row in self._read(self._path)[-1:]]
        # A journal that has lost replies no longer says what the file has cost.
        return rows, figures | ({"total": None} if unjournalled else {})

    def kept(self) -> tuple[Allocation, dict[str, Any]]:
        """As `make`, with the rows that earlier runs bought and no others."""
        rows, spent = [*self._read(self._path), *self._other_rows], asdict(synthgen.spending(self._path))
        total = None if self._budget.unjournalled(self._path) else spent
        figures = {"out": str(self._path), "rows": len(rows), "total": total, "reasons": {}}
        return (allocate(self._corpus, rows, seed=self._seed) if rows else Allocation()), figures

    def _holds_paid_rows(self, path: Path) -> bool:
        by_llm = any(row.provenance and row.provenance.method != "replace" for row in self._read(path))
        return by_llm or synthgen.journal_path(path).exists()


def _file_name(settings: synthgen.Settings) -> str:
    parts = (
        [settings.recipe, *settings.chat_models] if settings.method != "replace" else [settings.mask_model]
    )
    parts += [f"from-{settings.most_sources}"] * bool(settings.most_sources and settings.method == "replace")
    return re.sub(r"[^\w.]+", "-", "-".join([str(settings.method), *parts]))[-150:] + ".jsonl"


def _remedy(path: Path) -> str:
    again = "restored from its journal at no cost" if synthgen.journal_path(path).exists() else "made again"
    return f"Move it out of the folder, and its rows are {again}."

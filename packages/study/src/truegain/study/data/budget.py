"""One cap on spending for all that a study's folder buys: generated rows and labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from truegain import synthgen
from truegain.study.data.folder import StudyFolder


@dataclass(frozen=True)
class Budget:
    """A purchase is named by the file that synthgen writes, beside which it keeps a journal."""

    folder: StudyFolder

    def within_cap(self, settings: synthgen.Settings, path: Path) -> synthgen.Settings:
        """The settings for buying `path`, with what the other purchases have left of the cap."""
        return replace(settings, max_cost=max(0.0, settings.max_cost - self.spent_beside(path)))

    def spent_beside(self, path: Path) -> float:
        """The spending that the journal of `path` does not hold."""
        return self.spent - _journalled(path)

    @property
    def spent(self) -> float:
        homes = (self.folder.synthetic, self.folder.model_labelled)
        return sum(self._spent(path) for home in homes for path in self.purchases(home))

    def purchases(self, home: Path) -> list[Path]:
        journalled = (journal.with_suffix("") for journal in home.glob("*.journal"))
        recorded = (step for step in self.folder.steps_in(home) if self._recorded(step))
        return sorted({*journalled, *recorded})

    def unjournalled(self, path: Path) -> float:
        """What was spent on `path` in replies that its journal has lost."""
        return self._spent(path) - _journalled(path)

    @contextmanager
    def buying(self, path: Path) -> Iterator[dict[str, Any]]:
        """Record the spending on `path` however the block ends, with what it puts into the dictionary."""
        lost, record = self.unjournalled(path), dict[str, Any]()
        try:
            yield record
        finally:
            self.folder.remember(path, "", record | {"spent": lost + _journalled(path)})

    def _spent(self, path: Path) -> float:
        """The study's own record of the spending outlasts a damaged journal."""
        return max(_journalled(path), self._recorded(path))

    def _recorded(self, path: Path) -> float:
        return float(self.folder.recorded(path).result.get("spent", 0))


def cost_of(*paths: Path) -> float | None:
    """What these files cost in USD, by the journals beside them. None without one, or without a price."""
    if not all(synthgen.journal_path(path).is_file() for path in paths):
        return None
    spent = [synthgen.spending(path) for path in paths]
    return None if any(each.unpriced_tokens for each in spent) else sum(each.cost for each in spent)


def _journalled(path: Path) -> float:
    return synthgen.spending(path).committed

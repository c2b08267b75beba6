"""An output during a run: its rows, its journal, and how many rows of each label it still lacks."""

import itertools
import time
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import field_serializer

from truegain.core.contract import Provenance, Row, derived_id
from truegain.core.corpus import Corpus
from truegain.core.runtime.console import Advance
from truegain.core.votes import Sentence
from truegain.synthgen.filters.checks import Filter, Reason
from truegain.synthgen.filters.sources import SourceRows
from truegain.synthgen.llm.journal import Journal, Judged, Request
from truegain.synthgen.output.files import append_rows, read_output, rejects_path
from truegain.synthgen.settings import Settings

_SAVE_INTERVAL = 5.0
_WORK_PER_SAVE = 20


class SentenceRequest(Request):
    """A request in the journal, with all that is needed to make rows of its reply."""

    label: str
    provenance: Provenance
    outbound: bool = False
    """The first half of a back-translation, which gives no rows."""
    follows: str | None = None
    """For the second half, the id of the first."""

    @field_serializer("provenance")
    def _given_fields(self, provenance: Provenance) -> dict[str, Any]:
        return provenance.model_dump(exclude_unset=True)


class Output:
    """The file `path`, which is to hold `wanted[label]` rows of each label, made from `corpus`."""

    def __init__(self, path: Path, corpus: Corpus, wanted: Mapping[str, int], settings: Settings) -> None:
        self.path, self.wanted, self.settings, self._corpus = path, wanted, settings, corpus
        self.rows = read_output(path, corpus)
        self.journal = Journal(path, SentenceRequest)
        labels = (corpus.label_set.find(name) for row in self.rows for name in row.counts)
        self.counts = Counter(label.name for label in labels if label)
        self.added: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        self.stopped: dict[str, str] = {}
        """Labels that were given up, and why."""
        self.judged: dict[str, int] = {}
        """For each reply, how many of its sentences are among the rows and rejects."""
        self.advance: Advance | None = None
        """Shows the progress. A dry run has none, and never saves."""
        self._ids = {row.id for row in self.rows}
        self._unsaved: dict[Path, list[Row]] = {path: [], rejects_path(path): []}
        self._save_at = time.monotonic() + _SAVE_INTERVAL

    @cached_property
    def sources(self) -> SourceRows:
        return SourceRows(self._corpus, self.settings)

    @cached_property
    def filter(self) -> Filter:
        return Filter(self.sources, (row.text for row in self.rows))

    @property
    def lacking(self) -> Counter[str]:
        """The labels that are short of rows, and by how many."""
        return Counter(self.wanted) - self.counts

    @property
    def on_order(self) -> Counter[str]:
        """The sentences of each label that open batches and exported requests ask for."""
        return Counter(request.label for request in self.journal.awaited() for _ in range(request.count))

    def row(self, text: str, label: str, provenance: Provenance) -> Row:
        """A synthetic row. In a multi-label corpus, a rewrite keeps all labels of its source."""
        if self.sources.corpus.kind != "multi":
            return Row(text=text, label=label, origin="synthetic", provenance=provenance)
        source = self.sources.source_of(provenance)
        labels = list(dict.fromkeys([label, *(Sentence.of([source]).labels if source else [])]))
        return Row(text=text, labels=labels, origin="synthetic", provenance=provenance)

    def is_held_back(self, request: SentenceRequest) -> bool:
        """Whether an earlier `request` shows a text that now fails the screen. A line holds one text."""
        objections = map(self.sources.screen.objection, request.prompt.split("\n"))
        return bool(self.sources.objection_to_source(request.provenance) or any(objections))

    def add(self, row: Row, reason: Reason | None) -> None:
        """Accept `row`, or with a `reason` reject it."""
        if reason:
            self.rejected[reason] += 1
            self._unsaved[rejects_path(self.path)].append(row.replace(reason=reason))
        else:
            self._accept(row)
        if self.advance:
            spent = f", {self.journal.spending.brief()}" if self.journal.spending.requests else ""
            self.advance(0 if reason else 1, note=f"{self.rejected.total():,} rejected{spent}")
            if time.monotonic() > self._save_at:
                self.save()

    def save(self) -> None:
        """Write the rows, then note in the journal how far each reply has been read."""
        start = time.monotonic()
        for path, rows in self._unsaved.items():
            append_rows(path, rows)
            rows.clear()
        if changed := {id_: n for id_, n in self.judged.items() if self.journal.judged.get(id_) != n}:
            self.journal.record(Judged(sentences=changed))
        # The file is written whole, so a large one is saved less often.
        now = time.monotonic()
        self._save_at = now + max(_SAVE_INTERVAL, _WORK_PER_SAVE * (now - start))

    def _accept(self, row: Row) -> None:
        # An earlier row whose text was edited by hand may still hold the id.
        ids = (derived_id(row.text, occurrence=n, origin="synthetic") for n in itertools.count())
        row = row.replace(id=next(id_ for id_ in ids if id_ not in self._ids))
        self.filter.remember(row.text)
        self._ids.add(row.id)
        self.rows.append(row)
        self._unsaved[self.path].append(row)
        self.counts.update(row.counts.keys())
        self.added.update(row.counts.keys())

"""Taking in candidate sentences: judging them, filing them, and showing the progress."""

import time
from collections.abc import Callable
from functools import cached_property

from truegain.core.console import Advance
from truegain.core.contract import Provenance, Row
from truegain.core.votes import pool
from truegain.synthgen.filters import Filter, Reason
from truegain.synthgen.journal import Journal, Judged, Order
from truegain.synthgen.material import Material
from truegain.synthgen.output import Output
from truegain.synthgen.replies import candidates

_SAVE_INTERVAL = 5.0
_WORK_PER_SAVE = 20


class Harvest:
    """One run's intake, whichever generator feeds it."""

    def __init__(self, material: Material, output: Output, journal: Journal, advance: Advance | None) -> None:
        """Without `advance`, which shows the progress, it is a dry run and saves nothing."""
        self.material, self.output, self.journal = material, output, journal
        self.stopped: dict[str, str] = {}
        """Labels that were given up, and why."""
        self._advance = advance
        self._judged: dict[str, int] = {}
        self._save_at = time.monotonic() + _SAVE_INTERVAL

    @cached_property
    def filter(self) -> Filter:
        return Filter(self.material, (row.text for row in self.output.rows))

    @property
    def open_labels(self) -> dict[str, int]:
        """The labels that lack rows and have not been given up."""
        return {label: lack for label, lack in self.output.lacking.items() if label not in self.stopped}

    def row(self, text: str, label: str, provenance: Provenance) -> Row:
        """A synthetic row. In a multi-label corpus, a rewrite keeps all labels of its source."""
        if self.material.corpus.kind != "multi":
            return Row(text=text, label=label, origin="synthetic", provenance=provenance)
        source = self.material.source_of(provenance)
        labels = list(dict.fromkeys([label, *(pool([source])[0].labels if source else [])]))
        return Row(text=text, labels=labels, origin="synthetic", provenance=provenance)

    def take(self, row: Row, reason: Reason | None) -> None:
        """File a judged row."""
        if reason:
            self.output.reject(row, reason)
        else:
            self.output.accept(row)
            self.filter.remember(row.text)
        if self._advance is None:
            return
        note = f"{self.output.rejected.total():,} rejected"
        if self.journal.spending.requests:
            note += f", {self.journal.spending.brief()}"
        self._advance(0 if reason else 1, note=note)
        if time.monotonic() > self._save_at:
            self.save()

    def take_reply(self, order: Order, *, start: int = 0) -> list[Reason | None]:
        """Judge a reply's sentences while their label lacks rows. The rest stay in the journal for later."""
        verdicts: list[Reason | None] = []
        reply, source = self.journal.replies[order.id], self.material.source_of(order.provenance)
        made = order.provenance.model_copy(update={"model": reply.model}) if reply.model else order.provenance

        def check(text: str) -> Reason | None:
            return self.filter.check(
                self.row(text, order.label, made), source=source.text if source else None
            )

        # A line that an earlier run accepted is a copy by now, and still counts among the usable ones.
        found = candidates(reply.body, order.count, lambda text: check(text) in (None, "copy"))
        self._judged[order.id] = start
        for text, flaw in found[start:]:
            if order.label not in self.output.lacking:
                break
            row = self.row(text, order.label, made)
            verdicts.append(flaw or check(text))
            self._judged[order.id] += 1
            if not self.output.holds(row):
                self.take(row, verdicts[-1])
        return verdicts

    def replay(self, suits: Callable[[Order], bool]) -> None:
        """Use what is paid for already: replies never looked at, and the rest of those that suit the run.

        A row that the user has deleted stays deleted, unless the whole file is gone.
        """
        rebuild = not self.output.rows
        if rebuild:
            # What this run does not need is left for a later one, and does not count as deleted.
            self._judged = dict.fromkeys(self.journal.judged, 0)
        for request in list(self.journal.replies):
            order, done = self.journal.orders[request], self.journal.judged.get(request)
            wanted = order.label in self.output.lacking and self.material.has_parents(order.provenance)
            if wanted and not order.outbound and (done is None or suits(order)):
                self.take_reply(order, start=0 if rebuild else done or 0)

    def give_up(self, label: str, why: str) -> None:
        self.stopped.setdefault(label, why)

    def save(self) -> None:
        """Write the rows, then note in the journal how far each reply has been read."""
        start = time.monotonic()
        self.output.save()
        news = {request: n for request, n in self._judged.items() if self.journal.judged.get(request) != n}
        if news:
            self.journal.record(Judged(sentences=news))
        # The file is written whole, so a large one is saved less often.
        now = time.monotonic()
        self._save_at = now + max(_SAVE_INTERVAL, _WORK_PER_SAVE * (now - start))

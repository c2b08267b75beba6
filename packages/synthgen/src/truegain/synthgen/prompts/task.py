"""The task of filling each class with a language model's sentences."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

from truegain.core.contract import Provenance
from truegain.core.runtime.console import notice
from truegain.synthgen.filters.checks import Reason, is_chatter
from truegain.synthgen.llm.journal import Reply, Route
from truegain.synthgen.llm.session import Session
from truegain.synthgen.output.files import rejects_path
from truegain.synthgen.output.rows import Output, SentenceRequest
from truegain.synthgen.prompts.acceptance import USUAL_RATE, AcceptanceRate
from truegain.synthgen.prompts.builder import PromptBuilder
from truegain.synthgen.prompts.replies import candidates
from truegain.synthgen.text.plurals import counted

_PAPER_TEMPERATURE = 0.6
_SENTENCES = ("sentences", {"type": "string"})


class SentenceTask:
    """A `Task` that adds rows to `output`, with its `session` on `route`. It first uses what is paid for."""

    def __init__(self, output: Output, route: Route) -> None:
        self._output, self._sources, self._settings = output, output.sources, output.settings
        self._journal = journal = output.journal
        self._written = {(row.provenance.request, row.text) for row in output.rows if row.provenance}
        useless = {id_ for id_, read in journal.judged.items() if read} - {id_ for id_, _ in self._written}
        self.session = Session(self, journal, output.settings, route, useless)
        answered = [journal.requests[id_] for id_ in journal.replies]
        self._builder = PromptBuilder(output.sources, output.settings, answered + journal.awaited())
        self._placed, self._rows_at_start = len(journal.requests), len(output.rows)
        self._open = {request.id for request in journal.awaited()}
        self._coming = output.on_order
        self._misses: Counter[str] = Counter()
        self._turns: Counter[str] = Counter()
        prior = 1.0 if route == "live" else USUAL_RATE
        self._rates: dict[str, AcceptanceRate] = defaultdict(lambda: AcceptanceRate(prior))
        self._translations: dict[str, deque[SentenceRequest]] = defaultdict(deque)
        """First halves of back-translations that wait for their second."""
        followed = {request.follows for request in answered + journal.awaited()}
        for request in answered:
            if request.outbound and request.id not in followed:
                self._queue_translation(request)
        self._replay(answered)

    @property
    def done(self) -> bool:
        return self._output.lacking.keys() <= self._output.stopped.keys()

    def next(self, max_count: int | None) -> SentenceRequest | None:
        needs = {
            label: math.ceil(lack / self._rates[label].share - self._coming[label] - 1e-9)
            for label, lack in self._output.lacking.items()
        }
        labels = [label for label, need in needs.items() if need > 0 and label not in self._output.stopped]
        if not labels:
            return None
        # The emptiest class goes first, so that a run which hits the cap leaves all equally far.
        # A model that is not yet trusted is tried on several classes, since it may refuse only one.
        misses = Counter() if all(model.trusted for model in self.session.models.values()) else self._misses
        label = max(labels, key=lambda name: (-misses[name], needs[name] / self._output.wanted[name]))
        return self._request(label, needs[label], max_count, next(iter(self._translations[label]), None))

    def sent(self, request: SentenceRequest) -> None:
        self._open.add(request.id)
        self._coming[request.label] += request.count
        self._placed += 1
        if request.follows:
            self._translations[request.label].popleft()
        else:
            self._turns[request.label] += 1
            self._builder.use_source(request.label, request.provenance)

    def received(self, request: SentenceRequest, reply: Reply) -> Sequence[Reason | None]:
        self._close(request)
        if not request.outbound:
            return self._count(request, self._add_rows(request, reply))
        if self._translation(request):
            self._queue_translation(request)
            return []
        text, flaw = candidates(reply.body, 1)[0]
        return self._reject(request, text, flaw or self._sources.screen.objection(text) or "broken reply")

    def failed(self, request: SentenceRequest, refusal: str | None) -> None:
        was_open = self._close(request)
        if refusal is not None:
            self._reject(request, refusal, "refusal")
        elif was_open and request.follows:
            self._queue_translation(self._journal.requests[request.follows])

    def sample(self, label: str, need: int) -> SentenceRequest:
        """A further request such as `next` gives when `need` sentences of `label` are lacking."""
        self._turns[label] += 1
        return self._request(label, need)

    def check_prompts(self) -> None:
        """Render a prompt of each kind that the run needs, so that none is refused after others were paid."""
        for label, lack in self._output.lacking.items():
            for need in (1, lack):
                if (request := self._request(label, need)).outbound:
                    self._builder.translate_back(label, request.count, "A translation.", request.provenance)

    def finish(self) -> None:
        """Give up the classes that a stopped model or the cap has left short."""
        for label in self._output.lacking:
            if self.session.failure:
                self._give_up(label, self.session.failure)
            elif self.session.capped:
                self._output.stopped.setdefault(label, self.session.capped)

    def _request(
        self, label: str, need: int, max_count: int | None = None, first: SentenceRequest | None = None
    ) -> SentenceRequest:
        """A request for some of `need` sentences; with `first`, the second half of that back-translation."""
        settings, turn = self._settings, self._turns[label]
        count = min(self._builder.per_request(label, self._output.wanted[label], need), max_count or need + 2)
        if first:
            prompt, made = self._builder.translate_back(
                label, count, self._translation(first), first.provenance
            )
        else:
            prompt, made = self._builder.build(label, count, f"{self._placed}:{turn}:{self._rows_at_start}")
        outbound = settings.method == "back-translation" and not first
        items = 1 if outbound else count
        usual = _PAPER_TEMPERATURE if made.get("recipe") == "paper" else 1.0
        model = first.model if first else settings.chat_models[turn % len(settings.chat_models)]
        request = self.session.models[model].request(
            prompt,
            count=count,
            tokens=math.ceil((items + 3) * self._builder.tokens_each(label)),
            temperature=usual if settings.temperature is None else settings.temperature,
            array=_SENTENCES if items > 1 else None,
        )
        made["temperature"] = request.body.get("temperature")
        return SentenceRequest(
            **dict(request),
            label=label,
            provenance=Provenance(method=settings.method, model=model, request=request.id, **made),
            outbound=outbound,
            follows=first.id if first else None,
        )

    def _replay(self, answered: Sequence[SentenceRequest]) -> None:
        """Use replies that were never read, and the rest of those that suit this run.

        A row that the user has deleted stays deleted, unless the whole file is gone.
        """
        output, rebuild = self._output, not self._output.rows
        if rebuild:
            # What this run does not need is left for a later one, and does not count as deleted.
            output.judged = dict.fromkeys(self._journal.judged, 0)
        for request in answered:
            read = self._journal.judged.get(request.id)
            wanted = request.label in output.lacking and self._sources.has_parents(request.provenance)
            if wanted and not request.outbound and (read is None or self._suits(request)):
                self._add_rows(request, self._journal.replies[request.id], start=0 if rebuild else read or 0)
        if restored := output.added.total():
            notice(f"Found {counted(restored, 'row')} in replies already paid for, in {self._journal.path}.")

    def _suits(self, request: SentenceRequest) -> bool:
        """Whether this run could have made `request`."""
        made, settings = request.provenance, self._settings
        same_recipe = getattr(made, "recipe", settings.recipe) == settings.recipe
        return made.method == settings.method and made.model in settings.chat_models and same_recipe

    def _add_rows(self, request: SentenceRequest, reply: Reply, *, start: int = 0) -> list[Reason | None]:
        """Judge a reply's sentences while their label lacks rows. The rest stay in the journal for later."""
        output, source = self._output, self._sources.source_of(request.provenance)
        made = request.provenance.model_copy(update={"model": reply.model or request.model})

        def check(text: str) -> Reason | None:
            row = output.row(text, request.label, made)
            return output.filter.check(row, source=source.text if source else None)

        # A line that an earlier run accepted is a copy by now, and still counts among the usable ones.
        found = candidates(reply.body, request.count, lambda text: check(text) in (None, "copy"))
        flaws: list[Reason | None] = []
        output.judged[request.id] = start
        for text, flaw in found[start:]:
            if request.label not in output.lacking:
                break
            flaws.append(flaw or check(text))
            output.judged[request.id] += 1
            # An earlier run may have saved the row, and ended before it could say so in the journal.
            if (request.id, text) not in self._written:
                output.add(output.row(text, request.label, made), flaws[-1])
        return flaws

    def _close(self, request: SentenceRequest) -> bool:
        """Stop counting on `request`, and tell whether it was still counted on."""
        if was_open := request.id in self._open:
            self._open.remove(request.id)
            self._coming[request.label] -= request.count
        return was_open

    def _reject(self, request: SentenceRequest, text: str, reason: Reason) -> Sequence[Reason | None]:
        self._output.add(self._output.row(text, request.label, request.provenance), reason)
        return self._count(request, [reason])

    def _count(self, request: SentenceRequest, flaws: list[Reason | None]) -> list[Reason | None]:
        """Update the class's acceptance rate, and give the class up if nearly nothing is accepted."""
        if (label := request.label) in self._output.lacking:
            self._misses[label] = 0 if None in flaws else self._misses[label] + 1
            self._rates[label].add(request.count, flaws)
            if why := self._rates[label].hopeless():
                self._give_up(label, why)
        return flaws

    def _give_up(self, label: str, why: str) -> None:
        rejects = rejects_path(self._output.path)
        remedy = f"Read {rejects}, then try" if rejects.exists() or self._output.rejected else "Try"
        self._output.stopped.setdefault(label, f"{why}. {remedy} another model, method or template")

    def _queue_translation(self, first: SentenceRequest) -> None:
        """Queue the first half of a back-translation, if this run can finish it."""
        ours = self._suits(first) and self._sources.has_parents(first.provenance)
        if ours and not self._sources.objection_to_source(first.provenance) and self._translation(first):
            self._translations[first.label].append(first)

    def _translation(self, first: SentenceRequest) -> str:
        """The sentence in the reply to a first half, if it has one that may be sent on."""
        found = candidates(self._journal.replies[first.id].body, 1)
        text = next((text for text, flaw in found if not flaw and not is_chatter(text)), "")
        return "" if self._sources.screen.objection(text, subject=first.label) else text

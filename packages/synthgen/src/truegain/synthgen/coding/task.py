"""The task of getting one answer for each text."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from truegain.core.runtime.console import Advance
from truegain.synthgen.coding.answers import Flaw, Scores
from truegain.synthgen.coding.codebook import Codebook
from truegain.synthgen.coding.queues import Lane, Queues
from truegain.synthgen.coding.tags import Tag, draw_tags
from truegain.synthgen.coding.texts import MAX_LENGTH, TOO_LONG, Texts
from truegain.synthgen.filters.screen import Objection, Screen
from truegain.synthgen.llm.completions import read_completion
from truegain.synthgen.llm.journal import Journal, Reply, Request, Route
from truegain.synthgen.llm.responses import Response
from truegain.synthgen.llm.session import Session
from truegain.synthgen.settings import Settings

_PER_REQUEST, _CHARACTERS = 80, 16_000
_LONG = 2_000
_SHRINK = 4
# A text is given up after this many misses, of which two were in requests of its own.
_MISSES, _MISSES_ALONE = 4, 2
# Some models write no more than 4,096 tokens.
_REPLY_TOKENS, _SPARE_TOKENS, _ALLOWANCE = 3_800, 200, 2.5


class LabelRequest(Request):
    task: Literal["label"]
    codebook: str
    """The codebook's fingerprint."""
    keys: list[str]
    tags: list[Tag]


class Answer(NamedTuple):
    scores: Scores
    model: str


class LabelTask:
    """A `Task` that finds the `answers` to `texts`, with its `session` on `route`. It first uses the journal.

    A text that gets no usable answer is asked again in a request a quarter of the size, and at last alone.
    """

    def __init__(
        self,
        texts: Texts,
        codebook: Codebook,
        screen: Screen,
        journal: Journal[LabelRequest],
        settings: Settings,
        route: Route,
    ) -> None:
        self.texts, self.codebook, self._journal, self._settings = texts, codebook, journal, settings
        self.answers: dict[str, Answer] = {}
        self.held_back: dict[str, Objection] = {}
        self.advance: Advance = lambda steps=1, *, note=None: None
        self._tokens = codebook.answer_tokens * _ALLOWANCE
        self._size = settings.per_request or max(1, min(_PER_REQUEST, int(_REPLY_TOKENS / self._tokens)))
        self._refusals_in_a_row = 0
        self._misses: dict[str, list[tuple[int, Flaw]]] = {}
        """For each miss of a text, the size of its request and the flaw."""
        self._queues = Queues()
        self._open: dict[str, LabelRequest] = {}
        self._open_sizes: Counter[int] = Counter()
        self._asked: set[str] = set()
        self._turn = len(journal.requests)
        self.session = Session(self, journal, settings, route, self._replay())
        for request in journal.awaited():
            if request.codebook == codebook.fingerprint:
                self.sent(request)
        # The order of the keys is random, so a file's order says nothing to the model.
        lacking = sorted(texts.shown.keys() - self.answers.keys())
        for key in sorted(lacking, key=lambda key: len(self._misses.get(key, ()))):
            if len(texts.shown[key]) > MAX_LENGTH:
                continue
            if objection := screen.objection(texts.shown[key]):
                self.held_back[key] = objection
            else:
                self._queue(key)

    @property
    def done(self) -> bool:
        return not (self._queues or self._open)

    @property
    def on_order(self) -> set[str]:
        """The texts of open requests."""
        return self._asked

    def failure(self, key: str) -> str | None:
        """Why a text has no answer, if it was given up, and is not on order again. A later run tries anew."""
        if key in self.answers or key in self._asked:
            return None
        if len(self.texts.shown[key]) > MAX_LENGTH:
            return TOO_LONG
        sizes = [size for size, _ in self._misses.get(key, ())]
        return self._misses[key][-1][1] if len(sizes) >= _MISSES and sizes.count(1) >= _MISSES_ALONE else None

    def next(self, max_count: int | None) -> LabelRequest | None:
        # Every request pays for the codebook, so a lane that larger requests may yet fill up waits for them.
        largest = max(self._open_sizes, default=0) if self.session.route == "live" else 0
        lanes = [lane for lane, n in self._queues.lengths().items() if n >= lane.size or lane.size >= largest]
        if not lanes:
            return None
        # Long texts go last: if they overflow the context, all later requests are made smaller.
        lane = min(lanes, key=lambda lane: (lane.length, -lane.size, lane.held_out or "~"))
        # A model that is in doubt gets smaller requests, so that one refused text in each cannot stop it.
        if not all(model.trusted for model in self.session.models.values()):
            max_count = min(max_count or lane.size, max(1, self._size // _SHRINK**self._refusals_in_a_row))
        return self.request(next(self._portions(lane, max_count)))

    def plan(self) -> list[list[str]]:
        """The texts of each request that is still to be sent, if none fails."""
        return [keys for lane in self._queues.lengths() for keys in self._portions(lane, None)]

    def request(self, keys: Sequence[str]) -> LabelRequest:
        """The request for the texts with these `keys`."""
        settings, texts = self._settings, [self.texts.shown[key] for key in keys]
        tags = draw_tags(texts, f"{settings.seed} {self._turn} {' '.join(keys)}")
        misses = max(len(self._misses.get(key, ())) for key in keys)
        request = self.session.models[settings.chat_models[self._turn % len(settings.chat_models)]].request(
            self.codebook.prompt(texts, tags),
            instructions=self.codebook.instructions,
            count=len(keys),
            tokens=math.ceil(len(keys) * self._tokens) + _SPARE_TOKENS * (1 + min(misses, _MISSES)),
            temperature=settings.temperature or 0.0,
            array=None,
        )
        return LabelRequest(
            **dict(request), task="label", codebook=self.codebook.fingerprint, keys=list(keys), tags=tags
        )

    def sent(self, request: LabelRequest) -> None:
        self._turn += 1
        self._open[request.id] = request
        self._open_sizes[request.count] += 1
        self._asked.update(request.keys)
        for key in request.keys:
            self._queues.discard(key)

    def received(self, request: LabelRequest, reply: Reply) -> Sequence[Flaw | None]:
        known = len(self.answers)
        flaws = self._read(request, reply)
        self._close(request, missed=True)
        self._refusals_in_a_row = 0 if None in flaws else self._refusals_in_a_row + ("refused" in flaws)
        self.advance(len(self.answers) - known)
        return flaws

    def failed(self, request: LabelRequest, refusal: str | None) -> None:
        if refusal is not None and request.id in self._open:
            self._miss(request, request.keys, "refused")
            self._refusals_in_a_row += 1
        self._close(request, missed=refusal is not None)

    def _replay(self) -> set[str]:
        """Use the outcomes of earlier runs, and return the ids of the replies that gave nothing."""
        useless = set()
        for outcome in self._journal.outcomes:
            request = self._journal.requests[outcome.id]
            if isinstance(outcome, Reply):
                if None not in self._read(request, outcome):
                    useless.add(request.id)
            elif Response(outcome.status, outcome.said).flagged:
                self._miss(request, request.keys, "refused")
        return useless

    def _read(self, request: LabelRequest, reply: Reply) -> list[Flaw | None]:
        """Keep the answers of a reply. A text's first answer stands."""
        if request.codebook != self.codebook.fingerprint:
            return []
        completion, flaws = read_completion(reply.body), list[Flaw | None]()
        for key, found in zip(request.keys, self.codebook.format.read(completion, request.tags), strict=True):
            flaws.append(found if isinstance(found, str) else None)
            if not isinstance(found, str):
                self.answers.setdefault(key, Answer(found, reply.model or request.model))
                self._queues.discard(key)
            # A model that first needs room to think has not failed at these texts.
            elif not (completion.blank and completion.thought_too_long and not request.headroom):
                self._miss(request, [key], found)
        return flaws

    def _miss(self, request: LabelRequest, keys: Iterable[str], flaw: Flaw) -> None:
        for key in keys if request.codebook == self.codebook.fingerprint else ():
            self._misses.setdefault(key, []).append((request.count, flaw))

    def _close(self, request: LabelRequest, *, missed: bool) -> None:
        """Queue again the texts that `request` leaves without an answer, or give them up."""
        if self._open.pop(request.id, None) is None:
            return
        self._open_sizes -= Counter([request.count])
        self._asked.difference_update(request.keys)
        # Reversed, so that a refused text does not stand first in every smaller request.
        for key in reversed(request.keys):
            lacking = key in self.texts.shown and key not in self.answers and key not in self.held_back
            if lacking and not (missed and self.failure(key)):
                self._queue(key)

    def _queue(self, key: str) -> None:
        if key not in self._asked:
            size = self._size
            for count, _ in self._misses.get(key, ()):
                size = max(1, min(size, count) // _SHRINK)
            length = (len(self.texts.shown[key]) // _LONG).bit_length()
            self._queues.add(key, Lane(size, self.texts.held_out.get(key), length))

    def _portions(self, lane: Lane, max_count: int | None) -> Iterator[list[str]]:
        """The texts that wait in a lane, as many at a time as one request takes."""
        portion: list[str] = []
        characters = 0
        for key in self._queues.keys(lane):
            characters += len(self.texts.shown[key])
            if len(portion) == min(lane.size, max_count or lane.size) or (
                portion and characters > _CHARACTERS
            ):
                yield portion
                portion, characters = [], len(self.texts.shown[key])
            portion.append(key)
        yield portion

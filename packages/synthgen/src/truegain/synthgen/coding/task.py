"""The task of getting one answer for each text."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from truegain.core.runtime.console import Advance
from truegain.synthgen.coding.answers import Flaw, Scores
from truegain.synthgen.coding.codebook import Codebook
from truegain.synthgen.coding.misses import Misses
from truegain.synthgen.coding.queues import Lane, Queues
from truegain.synthgen.coding.tags import Tag, draw_tags
from truegain.synthgen.coding.texts import MAX_LENGTH, Texts, addresses_a_model
from truegain.synthgen.filters.screen import Objection, Screen
from truegain.synthgen.llm.completions import read_completion
from truegain.synthgen.llm.journal import Journal, Reply, Request, Route
from truegain.synthgen.llm.responses import Response
from truegain.synthgen.llm.session import Session
from truegain.synthgen.settings import Settings
from truegain.synthgen.text.tokens import likely_tokens

_PER_REQUEST, _CHARACTERS_PER_REQUEST = 80, 24_000
_LONG = 2_000
# Some models write no more than 4,096 tokens.
_REPLY_TOKENS, _SPARE_TOKENS, _ALLOWANCE = 3_500, 200, 2.5
_CONTEXTS = [2**power for power in range(11, 16)]


class LabelRequest(Request):
    codebook: str
    """The codebook's fingerprint."""
    keys: list[str]
    tags: list[Tag]


class Answer(NamedTuple):
    scores: Scores
    model: str


class LabelTask:
    """A `Task` that finds the `answers` to `texts`, with its `session` on `route`. It first uses the journal.

    Texts that earlier runs gave up are asked again only if nothing else is left to do.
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
        self.given_up: dict[str, str] = {}
        """For each text that was given up, why. One that is being asked again is still here."""
        self.on_order: set[str] = set()
        """The texts of open requests."""
        self.advance: Advance = lambda steps=1, *, note=None: None
        self._tokens = codebook.answer_tokens * _ALLOWANCE
        self._size = settings.per_request or max(1, min(_PER_REQUEST, int(_REPLY_TOKENS / self._tokens)))
        self._misses, self._queues = Misses(), Queues()
        self._was_futile = False
        self._open: set[str] = set()
        self._open_sizes: Counter[int] = Counter()
        self._turn, self._refusals_in_a_row = len(journal.requests), 0
        self.session = Session(self, journal, settings, route, self._replay())
        for request in filter(self._is_current, journal.awaited()):
            self.sent(request)
        self._queue_lacking(screen)

    @property
    def done(self) -> bool:
        return not (self._queues or self._open)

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
            max_count = min(max_count or lane.size, max(1, self._size >> 2 * self._refusals_in_a_row))
        return self.request(next(self._portions(lane, max_count)))

    def plan(self) -> list[list[str]]:
        """The texts of each request that is still to be sent, if none fails."""
        return [keys for lane in self._queues.lengths() for keys in self._portions(lane, None)]

    def request(self, keys: Sequence[str]) -> LabelRequest:
        """The request for the texts with these `keys`."""
        settings, texts = self._settings, [self.texts.shown[key] for key in keys]
        tags = draw_tags(texts, f"{settings.seed} {self._turn} {' '.join(keys)}")
        spare = _SPARE_TOKENS * (4 if any(map(self._misses.count, keys)) else 1)
        request = self.session.models[settings.chat_models[self._turn % len(settings.chat_models)]].request(
            self.codebook.prompt(texts, tags),
            instructions=self.codebook.instructions,
            count=len(keys),
            tokens=math.ceil(len(keys) * self._tokens) + spare,
            temperature=settings.temperature or 0.0,
            array=None,
        )
        return LabelRequest(**dict(request), codebook=self.codebook.fingerprint, keys=list(keys), tags=tags)

    def sent(self, request: LabelRequest) -> None:
        self._turn += 1
        self._open.add(request.id)
        self._open_sizes[request.count] += 1
        self.on_order.update(request.keys)
        for key in request.keys:
            self._queues.discard(key)

    def received(self, request: LabelRequest, reply: Reply) -> Sequence[Flaw | None]:
        known = len(self.answers)
        flaws = self._judge(request, self._read(request, reply))
        self.advance(len(self.answers) - known)
        return flaws

    def failed(self, request: LabelRequest, refusal: str | None) -> None:
        if refusal is not None and request.id in self._open:
            self._judge(request, self._refused(request))
        self._close(request, missed=False)

    def _is_current(self, request: LabelRequest) -> bool:
        return request.codebook == self.codebook.fingerprint

    def _replay(self) -> set[str]:
        """Use the outcomes of earlier runs, and return the ids of the replies that gave nothing."""
        useless = set()
        for outcome in self._journal.outcomes:
            request = self._journal.requests[outcome.id]
            if isinstance(outcome, Reply):
                if None not in self._read(request, outcome):
                    useless.add(request.id)
            elif Response(outcome.status, outcome.said).flagged and self._is_current(request):
                self._refused(request)
        return useless

    def _queue_lacking(self, screen: Screen) -> None:
        # The order of the keys is random, so a file's order says nothing to the model.
        lacking, again = sorted(self.texts.shown.keys() - self.answers.keys()), []
        for key in sorted(lacking, key=self._misses.count):
            if len(text := self.texts.shown[key]) > MAX_LENGTH:
                self.given_up[key] = f"over {MAX_LENGTH:,} characters"
            elif objection := screen.objection(text):
                self.held_back[key] = objection
            elif self._give_up(key):
                again.append(key)
            else:
                self._queue(key)
        if self.done:
            self._misses.try_afresh()
            for key in again:
                self._queue(key)

    def _read(self, request: LabelRequest, reply: Reply) -> list[Flaw | None]:
        """Keep the answers of a reply, and count its misses. A text's first answer stands."""
        if not self._is_current(request):
            return []
        completion, flaws = read_completion(reply.body), list[Flaw | None]()
        found = self.codebook.format.read(completion, request.tags)
        if _prompt_was_cut(request, reply):
            found = ["prompt cut by the server" for _ in found]
        # A model that first needs room to think has not failed at these texts.
        excused = completion.blank and completion.thought_too_long and not request.headroom
        for key, answer in zip(request.keys, found, strict=True):
            flaws.append(answer if isinstance(answer, str) else None)
            if not isinstance(answer, str):
                self.answers.setdefault(key, Answer(answer, reply.model or request.model))
                self.given_up.pop(key, None)
                self._queues.discard(key)
            if not (excused and flaws[-1]):
                self._misses.add(key, request.count, flaws[-1])
        return flaws

    def _refused(self, request: LabelRequest) -> list[Flaw | None]:
        for key in request.keys:
            self._misses.add(key, request.count, "refused")
        return ["refused" for _ in request.keys]

    def _judge(self, request: LabelRequest, flaws: list[Flaw | None]) -> list[Flaw | None]:
        self._refusals_in_a_row = 0 if None in flaws else self._refusals_in_a_row + ("refused" in flaws)
        self._close(request, missed=True)
        if self._misses.futile and not self._was_futile:
            for lane in self._queues.lengths():
                for key in filter(self._give_up, list(self._queues.keys(lane))):
                    self._queues.discard(key)
        self._was_futile = self._misses.futile
        return flaws

    def _close(self, request: LabelRequest, *, missed: bool) -> None:
        """Queue again the texts that `request` leaves without an answer, or give them up."""
        if request.id not in self._open:
            return
        self._open.remove(request.id)
        self._open_sizes -= Counter([request.count])
        self.on_order.difference_update(request.keys)
        # Reversed, so that a refused text does not stand first in every smaller request.
        for key in reversed(request.keys):
            lacking = key in self.texts.shown and key not in self.answers and key not in self.held_back
            if lacking and not (missed and self._give_up(key)):
                self._queue(key)

    def _give_up(self, key: str) -> bool:
        """Give up a text that has missed too often, and tell whether it has."""
        if flaw := self._misses.final_flaw(key):
            self.given_up[key] = flaw
        return bool(flaw)

    def _queue(self, key: str) -> None:
        if key not in self.on_order:
            text = self.texts.shown[key]
            size = 1 if addresses_a_model(text) else self._misses.next_size(key, self._size)
            self._queues.add(key, Lane(size, self.texts.held_out.get(key), (len(text) // _LONG).bit_length()))

    def _portions(self, lane: Lane, max_count: int | None) -> Iterator[list[str]]:
        """The texts that wait in a lane, as many at a time as one request takes."""
        portion: list[str] = []
        size, characters = min(lane.size, max_count or lane.size), 0
        for key in self._queues.keys(lane):
            characters += len(self.texts.shown[key])
            if len(portion) == size or (portion and characters > _CHARACTERS_PER_REQUEST):
                yield portion
                portion, characters = [], len(self.texts.shown[key])
            portion.append(key)
        yield portion


def _prompt_was_cut(request: Request, reply: Reply) -> bool:
    """Ollama cuts a prompt to its context without an error, and the answers then follow no codebook."""
    read = reply.usage.prompt if reply.usage else 0
    fills_context = any(abs(read - context) <= 2 for context in _CONTEXTS)
    return fills_context and likely_tokens(request.prompt) > 1.15 * read

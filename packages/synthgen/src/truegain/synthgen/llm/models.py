"""A model at a server: its price, the requests that it accepts, and whether it gives anything usable."""

import secrets
import statistics
from collections.abc import Container, Sequence
from typing import Any

from truegain.core.runtime.console import notice
from truegain.synthgen.llm.client import Client
from truegain.synthgen.llm.completions import Completion, read_completion
from truegain.synthgen.llm.cost import UNKNOWN_RATES, Price
from truegain.synthgen.llm.journal import Journal, Reply, Request, Route
from truegain.synthgen.llm.request_format import Array, RequestFormat
from truegain.synthgen.llm.responses import Response

_MAX_MISSES = 5
_THINKING = "thinking"


def price_of(model: str, client: Client, given: tuple[float, float] | None, route: Route) -> Price:
    """The `given` price, else the listed one of `model` at the server of `client` and on this `route`."""
    if given:
        return Price.flat(*given)
    # An Azure deployment's name says nothing about its model.
    price = Price.unknown() if client.is_azure else Price.listed(model, client.url)
    return price if route == "live" else price.in_batch()


class ChatModel:
    """A model gets only a few requests at a time until it is `trusted`, and is stopped after five misses.

    A miss is a reply with nothing usable. Trust is won by one usable reply, and lost by five blank ones.
    """

    def __init__(self, name: str, client: Client, price: tuple[float, float] | None, route: Route) -> None:
        self.name, self._client, self._route = name, client, route
        self.price = price_of(name, client, price, route)
        self.format = RequestFormat(client, live=route == "live")
        self.trusted = False
        self._doubted = False
        """Whether it has missed since it was last trusted."""
        self._misses: list[str] = []
        self._blanks = self._refusals = 0
        self._served = False
        """Whether a request of this run was answered, so that the key and the options are known to work."""
        if not self.price.known:
            rates = " and ".join(map(str, UNKNOWN_RATES))
            notice(
                f'No price is known for "{name}", so --max-cost counts it as a dear model, at {rates} USD '
                "for a million tokens in and out. Give --price, or --price 0 0 if it is free."
            )

    def request(
        self,
        prompt: str,
        *,
        count: int,
        tokens: int,
        temperature: float,
        array: Array,
        instructions: str = "",
    ) -> Request:
        """A request for `count` items in at most `tokens` tokens, as the JSON `array` or as plain text.

        `instructions` go first, in a message of their own, since some services cache only whole messages.
        """
        body = self.format.body(
            self.name,
            prompt,
            count,
            tokens=tokens,
            temperature=temperature,
            array=array,
            instructions=instructions,
        )
        return Request(
            id=f"req-{secrets.token_hex(8)}",
            count=count,
            body=body,
            price=self.price,
            ceiling=self.price.ceiling(body),
            route=self._route,
            base_url=self._client.url,
            headroom=self.format.headroom,
        )

    def recall(self, journal: Journal[Any], useless: Container[str]) -> None:
        """Learn again from the outcomes in `journal`. `useless` has the ids of replies that gave nothing."""
        for outcome in journal.outcomes:
            request = journal.requests[outcome.id]
            if request.model != self.name or request.base_url not in (None, self._client.url):
                continue
            if isinstance(outcome, Reply):
                completion = read_completion(outcome.body)
                missed = completion.blank or request.id in useless
                self.replied(request, completion, ["nothing usable" if missed else None])
            else:
                # Guesses may be wrong, and a context may have grown. A live run makes them anew for free.
                self.adapt(request, Response(outcome.status, outcome.said), sure=request.route == "live")
        # A model that has failed gets another chance: one request if its replies were blank, else five.
        self._misses = self._misses[: _MAX_MISSES - 1] if self._blanks else []
        self.trusted = self._served = False

    def allows(self, open_requests: int) -> bool:
        """Whether one more request may be sent. A first batch is not limited, since a trial takes a day."""
        live = self._route == "live"
        if self._doubted:
            return open_requests < (1 if live else _MAX_MISSES - len(self._misses))
        return self.trusted or not live or open_requests < _MAX_MISSES

    def replied(self, request: Request, completion: Completion, flaws: Sequence[str | None]) -> None:
        """Learn from a reply. `flaws` has each judged item's flaw, or None for a usable one."""
        # Thinking too long is not counted if the next request will be the first with more headroom.
        live = request.route == "live"
        excused = request.headroom < self.format.headroom if live else not request.headroom
        self._served, self._refusals = True, 0
        if completion.thought_too_long:
            self.format.allow_reasoning(request.headroom)
        if None in flaws:
            self.trusted, self._doubted, self._misses, self._blanks = True, False, [], 0
        elif flaws and completion.thought_too_long and excused:
            self._doubted = not self.trusted
        elif flaws:
            cause = _THINKING if completion.thought_too_long else str(statistics.mode(flaws))
            self.miss(cause, blank=completion.blank)

    def miss(self, cause: str, *, blank: bool) -> None:
        """Count a request that gave nothing usable. It is `blank` without even a refusal or a flawed item."""
        self._doubted = not self.trusted
        self._blanks = self._blanks + 1 if blank else 0
        if self.trusted:
            self.trusted = self._blanks < _MAX_MISSES
        else:
            self._misses.append(cause)

    def refused_prompt(self, response: Response) -> bool:
        """Whether a refusal concerns only its own prompt: it says so, or requests like it were served."""
        if response.flagged:
            return True
        unexplained = response.status in (400, 403, 422, 451) and not response.account_error
        self._refusals += unexplained
        return unexplained and self._served and self._refusals < _MAX_MISSES

    def adapt(self, request: Request, response: Response, *, sure: bool = False) -> bool:
        """Learn from a failure, and tell whether the next request avoids it. With `sure`, guess nothing."""
        if response.out_of_tokens:
            self.replied(request, Completion(cut_off=True, thought_too_long=True), [_THINKING])
            return True
        if response.flagged or response.account_error or response.status in (403, 404, 405):
            return False
        return response.refused and self.format.adapt(
            request.body, request.count, response.body, guess=not self._served, sure=sure
        )

    @property
    def failure(self) -> str | None:
        """Why the model gets no more requests, if so."""
        if len(self._misses) < _MAX_MISSES:
            return None
        start = f'"{self.name}" gave nothing usable in its last {_MAX_MISSES} requests'
        if (cause := statistics.mode(self._misses)) == _THINKING:
            return f"{start}: it spent its whole token limit on thinking, though the limit was raised"
        return f"{start}, most often for: {cause}"

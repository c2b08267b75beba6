"""A model at a server: its price, and what its answers have taught, in this run and in earlier ones."""

from collections.abc import Container

from truegain.core.console import notice
from truegain.synthgen.answers import Answer
from truegain.synthgen.completions import Completion, read_completion
from truegain.synthgen.dialect import Dialect
from truegain.synthgen.endpoint import Endpoint
from truegain.synthgen.journal import Journal, Order, Reply, Route
from truegain.synthgen.money import UNKNOWN_RATES, Price
from truegain.synthgen.probation import MAX_MISSES, Probation

_THINKING = "thinking"
_SPENT_ON_THINKING = Completion(cut_off=True, thought_too_long=True)


def price_of(model: str, endpoint: Endpoint, given: tuple[float, float] | None, route: Route) -> Price:
    if given:
        price = Price.flat(*given)
    else:
        # An Azure deployment's name says nothing about its model.
        price = Price.unknown() if endpoint.is_azure else Price.listed(model, endpoint.url)
    return price if given or route == "live" else price.in_batch()


class ChatModel:
    def __init__(
        self, name: str, endpoint: Endpoint, price: tuple[float, float] | None, route: Route
    ) -> None:
        self.name, self._url = name, endpoint.url
        self.price = price_of(name, endpoint, price, route)
        self.dialect = Dialect.of(endpoint, live=route == "live")
        self.probation = Probation()
        self._served = False
        """Whether a request of this run was answered, so that the key and the options are known to work."""
        self._refusals = 0
        if not self.price.known:
            rates = " and ".join(map(str, UNKNOWN_RATES))
            notice(
                f'No price is known for "{name}", so --max-cost counts it as a dear model, at {rates} USD '
                "for a million tokens in and out. Give --price, or --price 0 0 if it is free."
            )

    def recall(self, journal: Journal, useless: Container[str]) -> None:
        """Learn again from a journal's answers. `useless` has the requests whose replies gave nothing."""
        for outcome in journal.outcomes:
            order = journal.orders.get(outcome.id)
            if not order or order.model != self.name or order.base_url not in (None, self._url):
                continue
            if isinstance(outcome, Reply):
                completion = read_completion(outcome.body) or Completion()
                self.replied(order, completion, "no row" if completion.blank or order.id in useless else None)
            else:
                # Guesses may be wrong, and a context may have grown. A live run makes them anew for free.
                self.adapt(order, Answer(outcome.status, outcome.said), sure=order.route == "live")
        self.probation.reopen()
        self._served = False

    def replied(self, order: Order, completion: Completion, flaw: str | None) -> None:
        """Learn from a reply. `flaw` is why nothing in it could be used, if so."""
        # A live request that was out before the room grew tells nothing new, nor does a batch that had none.
        outdated = order.headroom < self.dialect.headroom if order.route == "live" else not order.headroom
        self.answered(order, completion)
        if flaw is None:
            self.probation.hit()
        elif completion.thought_too_long:
            self.probation.miss(_THINKING, blank=completion.blank, excused=outdated)
        else:
            self.probation.miss(flaw, blank=completion.blank)

    def answered(self, order: Order, completion: Completion) -> None:
        """Learn from a reply that cannot be judged yet."""
        self._served, self._refusals = True, 0
        if completion.thought_too_long:
            self.dialect.allow_reasoning(order.headroom)

    def refused_prompt(self, answer: Answer) -> bool:
        """Whether a refusal concerns only its own prompt: it says so, or requests like it were served."""
        if answer.flagged:
            return True
        unexplained = answer.status in (400, 403, 422, 451) and not (answer.bad_key or answer.out_of_credit)
        self._refusals += unexplained
        return unexplained and self._served and self._refusals < MAX_MISSES

    def adapt(self, order: Order, answer: Answer, *, sure: bool = False) -> bool:
        """Learn from a failure. Tell whether the next request will avoid its cause."""
        if answer.out_of_tokens:
            self.replied(order, _SPENT_ON_THINKING, _THINKING)
            return True
        if answer.flagged or answer.bad_key or answer.out_of_credit or answer.status in (403, 404, 405):
            return False
        return answer.refused and self.dialect.adapt(
            order.body, order.count, answer.body, guess=not self._served, sure=sure
        )

    @property
    def failure(self) -> str | None:
        """Why the model gets no more requests, if so."""
        if not (cause := self.probation.failure):
            return None
        start = f'"{self.name}" gave nothing usable in its last {MAX_MISSES} requests'
        if cause == _THINKING:
            return f"{start}: it spent its whole token limit on thinking, though the limit was raised"
        return f"{start}, most often for: {cause}"

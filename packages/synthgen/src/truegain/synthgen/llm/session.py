"""The interface of a task, and the session that passes its requests under the cap on to a route."""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import Generic, Protocol

from truegain.synthgen.llm.client import Client
from truegain.synthgen.llm.completions import read_completion
from truegain.synthgen.llm.cost import usd
from truegain.synthgen.llm.journal import Journal, R, Reply, Route
from truegain.synthgen.llm.models import ChatModel
from truegain.synthgen.llm.responses import Response
from truegain.synthgen.settings import Settings


class Task(Protocol[R]):
    """What replies are bought for. A failed request is never repeated: the task asks anew for what it lacks.

    A task starts by using the journal's `replies`, and by counting on its `awaited()` requests.
    """

    @property
    def done(self) -> bool:
        """Whether no further reply is of use."""

    def next(self, max_count: int | None) -> R | None:
        """What to send next, made by one of the session's `models`, or None if nothing is to be sent now.

        It must ask for at most `max_count` items. It must change nothing, since it may not be sent.
        """

    def sent(self, request: R) -> None:
        """Count on `request`, the last that `next` gave."""

    def received(self, request: R, reply: Reply) -> Sequence[str | None]:
        """Use a `reply`, which may come after `failed`. Return each judged item's flaw, or None for none."""

    def failed(self, request: R, refusal: str | None) -> None:
        """Stop counting on `request`; this may be repeated. `refusal` is set if its prompt was refused."""


class Session(Generic[R]):
    """One run of `task` on one `route`. `useless` has the ids of earlier replies that gave it nothing."""

    def __init__(
        self, task: Task[R], journal: Journal[R], settings: Settings, route: Route, useless: Container[str]
    ) -> None:
        self.task, self.journal, self.settings, self.route = task, journal, settings, route
        self.client = Client(settings)
        self.models = {
            name: ChatModel(name, self.client, settings.price, route) for name in settings.chat_models
        }
        self.failure: str | None = None
        """Why a model was stopped, which ends the run."""
        self.capped: str | None = None
        """The message and remedy, if the task's latest request did not fit under the cap."""
        self._expected: dict[tuple[str, Route], set[str]] = defaultdict(set)
        for request in journal.awaited():
            self._expected[request.model, request.route].add(request.id)
        for model in self.models.values():
            model.recall(journal, useless)

    def next(self, held: float = 0.0) -> R | None:
        """The task's next request, if it may be sent. `held` is USD for requests not yet in the journal."""
        self.capped, max_count = None, None
        for model in self.models.values():
            self.failure = self.failure or model.failure
        while not self.failure and (request := self.task.next(max_count)):
            model, expected = self.models[request.model], self._expected[request.model, self.route]
            if not model.allows(len(expected)):
                break
            if request.count > model.format.max_count:
                max_count = model.format.max_count
            elif self.journal.fits(request, self.settings.max_cost - held):
                expected.add(request.id)
                self.task.sent(request)
                return request
            # Open requests will mostly cost less than their ceiling, so waiting beats a smaller request.
            elif request.count == 1 or any(self._expected.values()):
                used, cap = usd(self.journal.spending.committed + held), usd(self.settings.max_cost)
                self.capped = (
                    f"{used} of the cap of {cap} is spent or reserved, and another request might exceed it. "
                    "Run the same command with a higher --max-cost to go on"
                )
                break
            else:
                max_count = request.count // 2
        return None

    def received(self, request: R) -> None:
        """Pass the journal's reply to `request` on to the task."""
        self._expected[request.model, request.route].discard(request.id)
        reply = self.journal.replies[request.id]
        flaws = self.task.received(request, reply)
        if model := self.models.get(request.model):
            model.replied(request, read_completion(reply.body), flaws)

    def release(self, request: R, refusal: str | None = None) -> None:
        """Tell the task that `request` brings nothing. `refusal` is set if its prompt was refused."""
        self._expected[request.model, request.route].discard(request.id)
        self.task.failed(request, refusal)

    def failed(self, request: R, response: Response) -> bool:
        """Release `request`. Tell whether the error in `response` is dealt with, so that others can go on."""
        model, said = self.models.get(request.model), self.client.quote(response)
        adapted = model is not None and model.adapt(request, response)
        if model and not adapted and model.refused_prompt(response):
            self.release(request, response.message)
            model.miss(f'refusal ("{said}")', blank=False)
            return True
        if model and not adapted and response.interrupted and read_completion(response.body).valid:
            model.miss(f'an error in mid-reply ("{said}")', blank=True)
        self.release(request)
        return adapted

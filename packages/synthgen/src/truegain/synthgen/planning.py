"""Deciding what to order next: enough to fill each class, and never more than the cap allows."""

import math
import random
import secrets
import statistics
from collections import Counter, defaultdict, deque

import numpy as np

from truegain.core.contract import Provenance
from truegain.synthgen.answers import Answer
from truegain.synthgen.chat_models import ChatModel
from truegain.synthgen.completions import Completion, read_completion
from truegain.synthgen.drafting import Draft, Drafter
from truegain.synthgen.endpoint import Endpoint
from truegain.synthgen.filters import Reason, is_chatter
from truegain.synthgen.harvest import Harvest
from truegain.synthgen.journal import Order, Route
from truegain.synthgen.money import usd
from truegain.synthgen.output import rejects_path
from truegain.synthgen.replies import candidates
from truegain.synthgen.settings import Settings
from truegain.synthgen.yields import Yield

_PAPER_TEMPERATURE = 0.6
_REWRITES = 3
_FEWEST, _MOST = 20, 40
_BYTES_PER_TOKEN = 2.5
_MAX_REPLY_TOKENS = 4_000
_BATCH_YIELD = 0.9


class Planner:
    """Writes the orders of one run, and learns from their replies how many more are needed."""

    def __init__(self, harvest: Harvest, settings: Settings, route: Route) -> None:
        self.harvest, self.settings, self.route = harvest, settings, route
        self.endpoint = Endpoint.of(settings)
        self.models = {
            name: ChatModel(name, self.endpoint, settings.price, route) for name in settings.chat_models
        }
        self.capped = False
        """Whether the last order that was needed did not fit under the cap."""
        journal = harvest.journal
        answered = [journal.orders[request] for request in journal.replies]
        fruitful = {row.provenance.request for row in harvest.output.rows if row.provenance}
        useless = {request for request, read in journal.judged.items() if read} - fruitful
        for model in self.models.values():
            model.recall(journal, useless)
        self._drafter = Drafter(harvest.material, settings, answered + journal.awaited())
        self._rows_at_start = len(harvest.output.rows)
        self._expected: set[str] = set()
        self._coming: Counter[str] = Counter()
        self._out: Counter[tuple[str, Route]] = Counter()
        self._misses: Counter[str] = Counter()
        self._turns: Counter[str] = Counter()
        self._yields: dict[str, Yield] = defaultdict(lambda: Yield(1.0 if route == "live" else _BATCH_YIELD))
        self._sentence_tokens: dict[str, float] = {}
        self._halfway: dict[str, deque[Order]] = defaultdict(deque)
        followed = {order.follows for order in answered + journal.awaited()}
        for order in answered:
            if order.outbound and order.id not in followed:
                self._keep_half(order)
        for order in journal.awaited():
            self._expect(order)

    def suits(self, order: Order) -> bool:
        """Whether an order is one that this run could have placed."""
        made = order.provenance.model_dump()
        same_recipe = made.get("recipe", self.settings.recipe) == self.settings.recipe
        return made["method"] == self.settings.method and made["model"] in self.models and same_recipe

    def next(self) -> Order | None:
        """The next order, which is from now on counted on. None if none is needed or the cap allows none."""
        self.capped = False
        for failure in filter(None, (model.failure for model in self.models.values())):
            for label in self.harvest.output.lacking:
                self._give_up(label, failure)
        needs = {
            label: math.ceil(lack / self._yields[label].share - self._coming[label] - 1e-9)
            for label, lack in self.harvest.open_labels.items()
        }
        needs = {label: need for label, need in needs.items() if need > 0}
        if not needs:
            return None
        # The emptiest class first, so that a run which hits the cap leaves all equally far.
        # A model on probation meets several classes, since it may refuse only one.
        misses = (
            self._misses if not all(model.probation.passed for model in self.models.values()) else Counter()
        )
        label = max(needs, key=lambda name: (-misses[name], needs[name] / self.harvest.output.wanted[name]))
        return self._affordable(label, needs[label])

    def sample(self, label: str, need: int) -> Order:
        """An order such as `next` gives, whatever it costs."""
        self._turns[label] += 1
        return self._trial_order(label, need)

    def rehearse(self) -> None:
        """Write a prompt of each kind that the run needs, so that none is refused after others were paid."""
        for label, lack in self.harvest.output.lacking.items():
            for need in (1, lack):
                order = self._trial_order(label, need)
                if order.outbound:
                    self._drafter.translate_back(order, "A translation.", order.count)

    def _trial_order(self, label: str, need: int) -> Order:
        count = self._per_request(label, need)
        return self._order(label, self._model(label), count, self._draft(label, count, None), None)

    def write_off(self, order: Order) -> None:
        """Stop counting on an order to bring rows."""
        if order.id in self._expected:
            self._coming[order.label] -= order.count
            self._out[order.model, order.route] -= 1
            self._expected.remove(order.id)

    def received(self, order: Order) -> None:
        """Use the journalled reply to an order."""
        self.write_off(order)
        body = self.harvest.journal.replies[order.id].body
        verdicts: list[Reason | None] = []
        if not order.outbound:
            verdicts = self.harvest.take_reply(order)
            self._note(order, verdicts)
        elif self._translation(order):
            self._keep_half(order)
        else:
            text, flaw = candidates(body, 1)[0]
            verdicts = [self._reject(order, text, flaw or self.harvest.material.screen.objection(text))]
        model, completion = self.models.get(order.model), read_completion(body) or Completion()
        if model and verdicts:
            model.replied(order, completion, None if None in verdicts else statistics.mode(verdicts))
        elif model:
            model.answered(order, completion)

    def failed(self, order: Order) -> None:
        """Write an order off. If it was the second half of a back-translation, keep the paid first half."""
        self.write_off(order)
        if order.follows:
            self._keep_half(self.harvest.journal.orders[order.follows])

    def turned_down(self, order: Order, answer: Answer) -> bool:
        """Write a failed order off. Tell whether the failure is dealt with, so that others can go on."""
        model = self.models.get(order.model)
        if model and model.adapt(order, answer):
            self.failed(order)
            return True
        if model and model.refused_prompt(answer):
            self.write_off(order)
            self._reject(order, answer.message, "refusal")
            model.probation.miss(f'refusal ("{self.endpoint.quote(answer)}")', blank=False)
            return True
        if model and answer.interrupted and read_completion(answer.body):
            model.probation.miss(f'an error in mid-reply ("{self.endpoint.quote(answer)}")', blank=True)
        self.failed(order)
        return False

    def _expect(self, order: Order) -> None:
        self._expected.add(order.id)
        self._out[order.model, order.route] += 1
        self._coming[order.label] += order.count

    def _keep_half(self, first: Order) -> None:
        """Queue the first half of a back-translation, if this run can finish it."""
        material = self.harvest.material
        ours = self.suits(first) and material.has_parents(first.provenance)
        if ours and not material.objection_to_source(first.provenance) and self._translation(first):
            self._halfway[first.label].append(first)

    def _reject(self, order: Order, text: str, reason: Reason | None) -> Reason:
        self.harvest.take(self.harvest.row(text, order.label, order.provenance), reason or "broken reply")
        self._note(order, [reason or "broken reply"])
        return reason or "broken reply"

    def _note(self, order: Order, verdicts: list[Reason | None]) -> None:
        """Count a reply's verdicts, and give its class up if nearly all recent ones are rejections."""
        if order.label not in self.harvest.output.lacking:
            return
        self._misses[order.label] = 0 if None in verdicts else self._misses[order.label] + 1
        self._yields[order.label].note(order.count, verdicts)
        if why := self._yields[order.label].hopeless():
            self._give_up(order.label, why)

    def _give_up(self, label: str, why: str) -> None:
        rejects = rejects_path(self.harvest.output.path)
        remedy = f"Read {rejects}, then try" if rejects.exists() or self.harvest.output.rejected else "Try"
        self.harvest.give_up(label, f"{why}. {remedy} another model, method or template")

    def report_cap(self) -> None:
        """Give up the classes that the cap has left short."""
        if self.capped:
            used, cap = usd(self.harvest.journal.spending.committed), usd(self.settings.max_cost)
            for label in self.harvest.output.lacking:
                self.harvest.give_up(
                    label,
                    f"{used} of the cap of {cap} is spent or reserved, and another request might exceed it. "
                    "Run the same command with a higher --max-cost to go on",
                )

    def _affordable(self, label: str, need: int) -> Order | None:
        first = next(iter(self._halfway[label]), None)
        model = self.models[first.model] if first else self._model(label)
        if not model.probation.allows(self._out[model.name, self.route], live=self.route == "live"):
            return None
        count = self._per_request(label, need)
        count = min(count, model.dialect.max_count or count)
        while True:
            order = self._order(label, model, count, self._draft(label, count, first), first)
            if self.harvest.journal.fits(order, self.settings.max_cost):
                break
            # Replies that are out will mostly cost less than their ceiling, and so make room.
            if count == 1 or self._expected:
                self.capped = True
                return None
            count //= 2
        if first:
            self._halfway[label].popleft()
        else:
            self._turns[label] += 1
            self._drafter.use(order)
        self._expect(order)
        return order

    def _model(self, label: str) -> ChatModel:
        names = self.settings.chat_models
        return self.models[names[self._turns[label] % len(names)]]

    def _per_request(self, label: str, need: int) -> int:
        """At least ten requests to a class where it is cheap, since a study holds out whole requests."""
        settings = self.settings
        if settings.method != "few-shot":
            usual = _REWRITES
        elif settings.recipe == "paper":
            return 1
        else:
            usual = min(max(self.harvest.output.wanted[label] // 10, _FEWEST), _MOST)
        fitting = max(1, int(_MAX_REPLY_TOKENS / self._tokens_each(label)))
        # A spare sentence or two cost far less than another request.
        return min(settings.per_request or min(usual, fitting), need + 2)

    def _order(self, label: str, model: ChatModel, count: int, draft: Draft, first: Order | None) -> Order:
        settings, request = self.settings, f"req-{secrets.token_hex(8)}"
        outbound = settings.method == "back-translation" and first is None
        items = 1 if outbound else count
        usual = _PAPER_TEMPERATURE if draft.provenance.get("recipe") == "paper" else 1.0
        body = model.dialect.body(
            model.name,
            draft.prompt,
            temperature=usual if settings.temperature is None else settings.temperature,
            tokens=math.ceil((items + 3) * self._tokens_each(label)),
            items=items,
        )
        made = {"method": settings.method, "model": model.name, "request": request, **draft.provenance}
        return Order(
            id=request,
            label=label,
            count=count,
            provenance=Provenance.model_validate(made | {"temperature": body.get("temperature")}),
            body=body,
            price=model.price,
            ceiling=model.price.ceiling(body),
            route=self.route,
            outbound=outbound,
            follows=first.id if first else None,
            base_url=self.endpoint.url,
            headroom=model.dialect.headroom,
        )

    def _draft(self, label: str, count: int, first: Order | None) -> Draft:
        position = f"{len(self.harvest.journal.orders)}:{self._turns[label]}:{self._rows_at_start}"
        rng = random.Random(f"{self.settings.seed}:{label}:{position}")
        if first:
            return self._drafter.translate_back(first, self._translation(first), count)
        if self.settings.method == "back-translation":
            return self._drafter.translate_out(label)
        if self.settings.method == "paraphrase":
            return self._drafter.paraphrase(label, count, rng)
        return self._drafter.few_shot(label, count, rng)

    def _translation(self, first: Order) -> str:
        """The sentence in an outbound reply, if it has one that may be sent on."""
        found = candidates(self.harvest.journal.replies[first.id].body, 1)
        text = next((text for text, flaw in found if not flaw and not is_chatter(text)), "")
        return "" if self.harvest.material.screen.objection(text, subject=first.label) else text

    def _tokens_each(self, label: str) -> float:
        """A generous allowance for one sentence. A larger one would eat into the rate limit."""
        if label not in self._sentence_tokens:
            sizes = [len(row.text.encode()) for row in self.harvest.material.sources(label)]
            self._sentence_tokens[label] = float(np.percentile(sizes, 75)) / _BYTES_PER_TOKEN + 6
        return self._sentence_tokens[label]

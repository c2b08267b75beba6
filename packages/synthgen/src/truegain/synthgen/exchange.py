"""Orders that are answered later: planning them all at once, and taking in their answers.

Batches and the files that a user carries to a service and back both work in this way.
"""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from truegain.core.console import notice
from truegain.core.errors import TruegainError
from truegain.core.files import write_text
from truegain.core.reading.encoding import detect_encoding, read_lines
from truegain.synthgen.answers import Answer
from truegain.synthgen.batch_lines import read_answers, request_lines
from truegain.synthgen.chat_models import price_of
from truegain.synthgen.completions import read_completion
from truegain.synthgen.journal import Failure, Order, Reply, outcome_of
from truegain.synthgen.planning import Planner
from truegain.synthgen.wording import counted

# Fewer than most text has, so that a batch is rather too small for a queue than too large.
_BYTES_PER_TOKEN = 3.5


def queued_tokens(order: Order) -> int:
    shown = order.prompt + str(order.body.get("response_format", ""))
    return math.ceil(len(shown.encode()) / _BYTES_PER_TOKEN)


def plan(planner: Planner, queue_limits: Mapping[str, int]) -> list[Order]:
    """The orders that are needed, and fit under the cap and into their model's queue. None is written yet."""
    journal = planner.harvest.journal
    queued: Counter[str] = Counter()
    for order in journal.awaited():
        queued[order.model] += queued_tokens(order) if order.route == "batch" else 0
    orders = []
    while order := planner.next():
        limit = queue_limits.get(order.model, math.inf)
        if queued[order.model] and queued[order.model] + queued_tokens(order) > limit:
            planner.failed(order)
            break
        queued[order.model] += queued_tokens(order)
        journal.apply(order)
        orders.append(order)
    planner.report_cap()
    for order in orders:
        journal.withdraw(order)
    return orders


def write_requests(planner: Planner, path: Path) -> None:
    """Write the requests that are still needed, in the Batch API's format, with any exported before."""
    journal = planner.harvest.journal
    if earlier := [order for order in journal.awaited() if order.route == "file"]:
        notice(f"This includes {counted(len(earlier), 'request')} exported before. Send each only once.")
    if orders := plan(planner, {}):
        journal.record(*orders)
    if earlier or orders:
        write_text(path, request_lines(earlier + orders))


def read_replies(planner: Planner, path: Path) -> None:
    """Use a file of replies in the Batch API's format. Those imported before are passed over."""
    text = "".join(read_lines(path, detect_encoding(path)))
    answers, damaged = read_answers(planner.endpoint.scrub(text, prose=True))
    if damaged:
        raise TruegainError(f"{path}, {damaged[0]}. It should be a line of the Batch API's output.")
    for request in answers:
        if request not in planner.harvest.journal.orders:
            raise TruegainError(
                f'{path}: "{request}" is no request of {planner.harvest.output.path}. '
                "Give the --out that the requests were exported with."
            )
    take_answers(planner, answers)


def take_answers(planner: Planner, answers: Mapping[str, Answer]) -> None:
    """Record and use the answers that are new, and learn what the next requests must do otherwise."""
    journal = planner.harvest.journal
    new = [
        (journal.orders[request], answer)
        for request, answer in answers.items()
        if request in journal.orders and request not in journal.replies
        if answer.status == 200 or request in journal.open
    ]
    journal.record(*(_outcome(planner, order, answer) for order, answer in new))
    complaints = []
    # Replies first: they show that a refusal beside them concerns only its own prompt.
    for order, answer in sorted(new, key=lambda pair: pair[1].status != 200):
        if answer.status == 200:
            planner.received(order)
        elif not planner.turned_down(order, answer) and (answer.refused or answer.out_of_credit):
            complaints.append(answer)
    if complaints and len(complaints) == len(answers):
        remedy = planner.endpoint.remedy(complaints[0], new[0][0].model) or "Mend that, and run again."
        raise TruegainError(f"Every request was refused: {planner.endpoint.describe(complaints[0])} {remedy}")


def _outcome(planner: Planner, order: Order, answer: Answer) -> Reply | Failure:
    """An exported request can be given to any model, so its reply is credited to the one that it names."""
    outcome = outcome_of(order, answer)
    completion = read_completion(answer.body) if order.route == "file" else None
    if isinstance(outcome, Reply) and completion and completion.model not in (None, order.model):
        outcome.model = str(completion.model)
        endpoint, given = planner.endpoint, planner.settings.price
        # A price that the user gave with the export still holds.
        if given or order.price == price_of(order.model, endpoint, None, "file"):
            outcome.price = price_of(outcome.model, endpoint, given, "file")
    return outcome

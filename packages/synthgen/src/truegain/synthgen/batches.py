"""Submitting, collecting and cancelling batches through the Batch API."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from truegain.core.console import notice
from truegain.core.errors import TruegainError
from truegain.synthgen.answers import Answer
from truegain.synthgen.batch_lines import read_answers, request_lines
from truegain.synthgen.endpoint import Endpoint
from truegain.synthgen.exchange import plan, queued_tokens, take_answers
from truegain.synthgen.journal import Failure, Journal, Order, Submission
from truegain.synthgen.planning import Planner
from truegain.synthgen.wording import counted

# The service takes 50,000 requests and 200 MB in a file; ours are a few kilobytes each.
_BATCH_SIZE = 10_000
_ENDED = ("completed", "failed", "expired", "cancelled")
_ABSENT = (400, 404, 405, 410, 501)
_QUEUE_FULL = re.compile(r"token.limit.exceeded|enqueued", re.IGNORECASE)
_QUEUE_LIMIT = re.compile(r"limit(?::| is| of) ([1-9][\d,]*)", re.IGNORECASE)
# A batch above the smallest queue that is known is watched until the service has admitted it.
_SMALLEST_QUEUE, _VALIDATION_SECONDS, _POLL_SECONDS = 90_000, 30.0, 1.0

_T = TypeVar("_T")


def submit(planner: Planner) -> None:
    """Put what is still needed into batches, one model to each, as far as the account's queue has room."""
    while not _submit_all(planner):
        notice("The account's queue has no room for so large a batch. Trying a smaller one, at no cost.")


def _submit_all(planner: Planner) -> bool:
    """Tell whether every batch fitted."""
    limits = _queue_limits(planner.endpoint, planner.harvest.journal)
    by_model: dict[str, list[Order]] = defaultdict(list)
    for order in plan(planner, limits):
        by_model[order.model].append(order)
    fitted = True
    for model, orders in by_model.items():
        for start in range(0, len(orders), _BATCH_SIZE):
            part = orders[start : start + _BATCH_SIZE]
            fitted = fitted and _submit(part, planner, watch=model in limits)
            for order in [] if fitted else part:
                planner.failed(order)
    return fitted


def _submit(orders: Sequence[Order], planner: Planner, *, watch: bool) -> bool:
    import openai

    endpoint, journal = planner.endpoint, planner.harvest.journal
    with endpoint.explaining("submit a batch"):
        upload = endpoint.client.files.create(
            file=("requests.jsonl", request_lines(orders).encode()), purpose="batch"
        )
        submission = Submission(file=upload.id, orders=[order.id for order in orders], base_url=endpoint.url)
        # Recorded first, so that a crash cannot leave a batch running that the journal knows nothing of.
        journal.record(submission, *orders)
        try:
            batch = endpoint.client.batches.create(
                input_file_id=upload.id, endpoint="/v1/chat/completions", completion_window="24h"
            )
        except openai.APIStatusError as error:
            if error.status_code >= 500 and error.status_code not in _ABSENT:
                raise
            if _fail(submission, error.response.text, journal):
                return False
            raise
        submission = submission.model_copy(update={"batch": batch.id})
        journal.record(submission)
        if watch or sum(map(queued_tokens, orders)) > _SMALLEST_QUEUE:
            batch = _validated(batch.id, endpoint)
    if batch.status == "failed":
        _handle_failed(batch, submission, planner)
        return False
    notice(f"Submitted batch {batch.id} with {counted(len(orders), 'request')}.")
    return True


def _validated(name: str, endpoint: Endpoint) -> Any:
    deadline = time.monotonic() + _VALIDATION_SECONDS
    while (batch := endpoint.client.batches.retrieve(name)).status == "validating":
        if time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
    return batch


def _handle_failed(batch: Any, submission: Submission, planner: Planner) -> None:
    """Release a batch that the service did not admit. Unless it was only too large, end the run."""
    errors = planner.endpoint.scrub(batch.errors.model_dump_json()) if batch.errors else ""
    if not _fail(submission, errors, planner.harvest.journal):
        said = planner.endpoint.describe(Answer(400, errors))
        raise TruegainError(f"Batch {batch.id} failed, at no cost: {said} Run again to submit a new one.")


def _fail(submission: Submission, complaint: str, journal: Journal) -> bool:
    """Release a submission that cost nothing. Tell whether a smaller one may fit into the queue."""
    failures = [Failure(id=request) for request in submission.orders if request in journal.open]
    if not _QUEUE_FULL.search(complaint):
        journal.record(*failures)
        return False
    size = sum(queued_tokens(journal.orders[request]) for request in submission.orders)
    stated = int(found[1].replace(",", "")) if (found := _QUEUE_LIMIT.search(complaint)) else 0
    if len(submission.orders) == 1:
        # Other batches fill the queue, so the sizes that failed say nothing about its limit.
        journal.record(submission.model_copy(update={"queue_limit": stated}), *failures)
        raise TruegainError(
            "The account's batch queue is full, and this try cost nothing. Run the same command when its "
            "other batches have ended, or leave out --batch."
        )
    limit = stated if 0 < stated < size else size // 2
    journal.record(submission.model_copy(update={"queue_limit": limit}), *failures)
    return True


def _queue_limits(endpoint: Endpoint, journal: Journal) -> dict[str, int]:
    """The prompt tokens that each model's queue is known to take."""
    limits = {
        journal.orders[submission.orders[0]].model: submission.queue_limit
        for submission in journal.submissions.values()
        if submission.queue_limit is not None and submission.base_url == endpoint.url
    }
    return {model: limit for model, limit in limits.items() if limit}


def collect(planner: Planner) -> None:
    """Fetch and use the replies of every batch that has ended."""
    endpoint, journal = planner.endpoint, planner.harvest.journal
    for submission in list(journal.submissions.values()):
        # A journal may come from anyone, so its address is only ever compared, never called.
        here = submission.base_url == endpoint.url
        if here and submission.missing:
            with suppress(TruegainError):
                _collect(submission, planner)
        elif here and _unanswered(submission, journal):
            _collect(submission, planner)
        elif _unanswered(submission, journal):
            notice(
                f"A batch is open at {submission.base_url}. Give that --base-url to collect it, or give it "
                "up with `synthgen cancel`."
            )


def _collect(submission: Submission, planner: Planner) -> None:
    endpoint, journal = planner.endpoint, planner.harvest.journal
    with endpoint.explaining("collect a batch"):
        batch = _batch_of(submission, endpoint)
        if batch and batch.status not in _ENDED:
            return
        names = filter(None, [batch.output_file_id, batch.error_file_id] if batch else [])
        files = [_unless_absent(endpoint.client.files.content, name) for name in names]
    text = "\n".join(file.text for file in files if file)
    answers, damaged = read_answers(endpoint.scrub(text, prose=True))
    unanswered = [order for order in _unanswered(submission, journal) if order.id not in answers]
    for order in unanswered:
        planner.failed(order)
    take_answers(planner, answers)
    if unanswered and (damaged or not all(files) or (submission.batch and not batch)):
        _give_up(submission, journal, f"The replies of batch {submission.batch} are gone or damaged.")
    elif batch and batch.status == "failed" and not answers:
        _handle_failed(batch, submission, planner)
    else:
        journal.record(*(Failure(id=order.id) for order in unanswered))
        if submission.missing and batch:
            journal.record(submission.model_copy(update={"missing": False}))


def cancel_open(endpoint: Endpoint, journal: Journal) -> int:
    """Cancel running batches and stop waiting for exported requests. Return how many requests that is."""
    exported = [order for order in journal.awaited() if order.route == "file"]
    journal.record(*(Failure(id=order.id) for order in exported))
    cancelled = len(exported)
    for submission in list(journal.submissions.values()):
        if submission.base_url != endpoint.url and _unanswered(submission, journal):
            why = (
                f"The batch at {submission.base_url} may still run: give that --base-url to cancel it there."
            )
            cancelled += _give_up(submission, journal, why)
        elif submission.base_url == endpoint.url and (submission.missing or _unanswered(submission, journal)):
            with endpoint.explaining("cancel a batch"):
                batch = _batch_of(submission, endpoint)
                if batch and batch.status not in (*_ENDED, "cancelling"):
                    endpoint.client.batches.cancel(batch.id)
                    cancelled += len(submission.orders)
            if not batch and submission.batch:
                cancelled += _give_up(submission, journal, f"Batch {submission.batch} is gone.")
            elif not batch:
                cancelled += len(_unanswered(submission, journal))
                _fail(submission, "", journal)
    return cancelled


def _give_up(submission: Submission, journal: Journal, why: str) -> int:
    """Stop waiting for a batch that may have been billed. Return for how many requests."""
    if lost := [Failure(id=order.id, maybe_billed=True) for order in _unanswered(submission, journal)]:
        journal.record(submission.model_copy(update={"missing": True}), *lost)
        notice(
            f"{why} No longer waiting for {counted(len(lost), 'request')}, which still count against "
            "--max-cost. If a later run finds their replies, as with another key, it uses them."
        )
    return len(lost)


def _unanswered(submission: Submission, journal: Journal) -> list[Order]:
    return [journal.open[request] for request in submission.orders if request in journal.open]


def _batch_of(submission: Submission, endpoint: Endpoint) -> Any:
    """A submission's batch, or None if the server has lost it or never created it."""
    if submission.batch:
        return _unless_absent(endpoint.client.batches.retrieve, submission.batch)
    batches = _unless_absent(lambda: list(endpoint.client.batches.list(limit=100))) or []
    return next((batch for batch in batches if batch.input_file_id == submission.file), None)


def _unless_absent(fetch: Callable[..., _T], *arguments: str) -> _T | None:
    import openai

    try:
        return fetch(*arguments)
    except openai.APIStatusError as error:
        if error.status_code in _ABSENT and not Answer(error.status_code, error.response.text).bad_key:
            return None
        raise

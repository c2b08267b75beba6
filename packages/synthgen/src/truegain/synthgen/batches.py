"""Orders that are answered later: through the Batch API, or as files that the user carries."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from truegain.core.console import notice
from truegain.core.errors import TruegainError, explain
from truegain.core.files import write_text
from truegain.core.reading.lines import detect_encoding, read_lines
from truegain.synthgen.endpoint import Answer, Endpoint
from truegain.synthgen.journal import Failure, Journal, Order, Reply, Submission
from truegain.synthgen.planning import Planner
from truegain.synthgen.replies import usage_of
from truegain.synthgen.wording import counted

# The service takes 50,000 requests and 200 MB in a file; ours are a few kilobytes each.
_BATCH_SIZE = 10_000
_ENDED = ("completed", "failed", "expired", "cancelled")


class _Response(BaseModel):
    status_code: int
    body: Any = None


class _Line(BaseModel):
    """One line of a batch's output or error file."""

    custom_id: str
    response: _Response | None
    error: Any = None


def plan(planner: Planner) -> list[Order]:
    """All orders that are needed and fit under the cap. They count against it, but are not yet written."""
    journal = planner.harvest.journal
    orders = []
    while order := planner.next():
        journal.apply(order)
        orders.append(order)
    planner.report_cap()
    for order in orders:
        journal.withdraw(order)
    return orders


def submit(planner: Planner) -> None:
    """Put what is still needed into batches, one model to each."""
    endpoint, journal = planner.endpoint, planner.harvest.journal
    by_model: dict[str, list[Order]] = defaultdict(list)
    for order in plan(planner):
        by_model[order.body["model"]].append(order)
    for orders in by_model.values():
        for start in range(0, len(orders), _BATCH_SIZE):
            _submit(orders[start : start + _BATCH_SIZE], endpoint, journal)


def _submit(orders: Sequence[Order], endpoint: Endpoint, journal: Journal) -> None:
    with endpoint.explaining("submit a batch"):
        upload = endpoint.client.files.create(
            file=("requests.jsonl", _lines(orders).encode()), purpose="batch"
        )
        submission = Submission(file=upload.id, orders=[order.id for order in orders], base_url=endpoint.url)
        # Recorded first, so that a crash cannot leave a batch running that the journal knows nothing of.
        journal.record(submission, *orders)
        batch = endpoint.client.batches.create(
            input_file_id=upload.id, endpoint="/v1/chat/completions", completion_window="24h"
        )
    journal.record(submission.model_copy(update={"batch": batch.id}))
    notice(f"Submitted batch {batch.id} with {counted(len(orders), 'request')}.")


def collect(planner: Planner) -> None:
    """Fetch and use the replies of every batch that has ended."""
    endpoint, journal = planner.endpoint, planner.harvest.journal
    for submission in _open_submissions(endpoint, journal):
        with endpoint.explaining("collect a batch"):
            batch = _batch_of(submission, endpoint)
            if batch and batch.status not in _ENDED:
                continue
            files = filter(None, [batch.output_file_id, batch.error_file_id] if batch else [])
            text = "\n".join(endpoint.client.files.content(file).text for file in files)
        lines = _parse(endpoint.scrub(text, prose=True), f"The output of the batch for {submission.file}")
        _record(lines, journal)
        unanswered = [journal.open[request] for request in submission.orders if request in journal.open]
        journal.record(*(Failure(id=order.id) for order in unanswered))
        for order in unanswered:
            planner.failed(order)
        _use(lines, planner)
        if batch and batch.status == "failed":
            errors = batch.errors.model_dump_json() if batch.errors else ""
            said = endpoint.describe(Answer(400, endpoint.scrub(errors)))
            raise TruegainError(f"Batch {batch.id} failed, at no cost: {said} Run again to submit a new one.")


def cancel_open(endpoint: Endpoint, journal: Journal) -> int:
    """Cancel running batches and stop waiting for exported requests. Return how many requests that is."""
    exported = [order for order in journal.awaited() if order.route == "file"]
    if exported:
        journal.record(*(Failure(id=order.id) for order in exported))
    cancelled = len(exported)
    for submission in _open_submissions(endpoint, journal):
        with endpoint.explaining("cancel a batch"):
            batch = _batch_of(submission, endpoint)
            if batch and batch.status not in (*_ENDED, "cancelling"):
                endpoint.client.batches.cancel(batch.id)
                cancelled += len(submission.orders)
    return cancelled


def write_requests(planner: Planner, path: Path) -> None:
    """Write the requests that are still needed, in the Batch API's format, with any exported before."""
    journal = planner.harvest.journal
    if earlier := [order for order in journal.awaited() if order.route == "file"]:
        notice(f"This includes {counted(len(earlier), 'request')} exported before. Send each only once.")
    if orders := plan(planner):
        journal.record(*orders)
    if earlier or orders:
        write_text(path, _lines(earlier + orders))


def read_replies(planner: Planner, path: Path) -> None:
    """Use a file of replies in the Batch API's format. Those imported before are passed over."""
    journal = planner.harvest.journal
    lines = _parse(
        planner.endpoint.scrub("".join(read_lines(path, detect_encoding(path))), prose=True), str(path)
    )
    for line in lines:
        if line.custom_id not in journal.orders:
            raise TruegainError(
                f'{path}: "{line.custom_id}" is no request of {planner.harvest.output.path}. '
                "Give the --out that the requests were exported with."
            )
    _record(lines, journal)
    _use(lines, planner)


def _open_submissions(endpoint: Endpoint, journal: Journal) -> Iterable[Submission]:
    for submission in list(journal.submissions.values()):
        if not any(request in journal.open for request in submission.orders):
            continue
        # A journal may come from anyone, so its address is only ever compared, never called.
        if submission.base_url == endpoint.url:
            yield submission
        else:
            notice(f"A batch is open at {submission.base_url}. Give that --base-url to reach it.")


def _batch_of(submission: Submission, endpoint: Endpoint) -> Any:
    """A submission's batch, or None if the run that uploaded it ended before creating one."""
    if submission.batch:
        return endpoint.client.batches.retrieve(submission.batch)
    batches = endpoint.client.batches.list(limit=100)
    return next((batch for batch in batches if batch.input_file_id == submission.file), None)


def _lines(orders: Iterable[Order]) -> str:
    requests = (
        {"custom_id": order.id, "method": "POST", "url": "/v1/chat/completions", "body": order.body}
        for order in orders
    )
    return "".join(json.dumps(request, ensure_ascii=False) + "\n" for request in requests)


def _parse(text: str, place: str) -> list[_Line]:
    lines = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            lines += [_Line.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise TruegainError(
                f"{place}, line {number}: {explain(error)}. It should be a line of the Batch API's output."
            ) from None
    return lines


def _record(lines: Iterable[_Line], journal: Journal) -> None:
    events: dict[str, Reply | Failure] = {}
    for line in lines:
        if line.custom_id in journal.orders and line.custom_id not in journal.replies:
            if line.response and line.response.status_code == 200:
                body = json.dumps(line.response.body, ensure_ascii=False)
                events[line.custom_id] = Reply(id=line.custom_id, body=body, usage=usage_of(body))
            elif line.custom_id in journal.open:
                events.setdefault(line.custom_id, Failure(id=line.custom_id))
    journal.record(*events.values())


def _use(lines: Sequence[_Line], planner: Planner) -> None:
    """Take in the replies, and learn from the refused requests what the next batch must do otherwise."""
    journal, complaints = planner.harvest.journal, []
    for line in lines:
        if not (order := journal.orders.get(line.custom_id)):
            continue
        if order.id in journal.replies:
            if not planner.harvest.has_read(order):
                planner.received(order)
            continue
        planner.failed(order)
        if line.response and line.response.status_code not in (429, 500, 503):
            answer = Answer(line.response.status_code, planner.endpoint.scrub(json.dumps(line.response.body)))
            dialect = planner.dialects.get(order.body["model"])
            if not (answer.status == 400 and dialect and dialect.adapt(order.body, order.count, answer.body)):
                complaints.append(answer)
    if complaints and len(complaints) == len(lines):
        remedy = planner.endpoint.remedy(complaints[0], "the model") or "Mend that, and run again."
        raise TruegainError(f"Every request was refused: {planner.endpoint.describe(complaints[0])} {remedy}")

"""The Batch API's files of requests and of replies, whether a batch or the user carries them."""

import io
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from truegain.core.errors import TruegainError, explain
from truegain.core.reading.encoding import detect_encoding, read_lines
from truegain.core.runtime.console import notice
from truegain.core.storage.files import write_text
from truegain.synthgen.llm.completions import read_completion
from truegain.synthgen.llm.journal import Failure, Journal, R, Reply, Request, outcome_of
from truegain.synthgen.llm.models import price_of
from truegain.synthgen.llm.responses import Response
from truegain.synthgen.llm.session import Session
from truegain.synthgen.text.plurals import counted

# Fewer than most text has, so that a batch is rather too small for a queue than too large.
_BYTES_PER_TOKEN = 3.5


class _HttpResult(BaseModel):
    status_code: int
    body: Any = None


class _ResultLine(BaseModel):
    custom_id: str
    response: _HttpResult | None
    error: Any = None

    def to_response(self) -> Response:
        status, body = (self.response.status_code, self.response.body) if self.response else (200, None)
        if body:
            return Response.of(
                status, body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
            )
        text = json.dumps({"error": self.error or "no response"}, ensure_ascii=False)
        # A request that got no response, such as one that expired, was not generated and is not billed.
        return Response(Response.of(status, text).status, text)


def request_lines(requests: Iterable[Request]) -> str:
    """The Batch API's input for `requests`."""
    lines = (
        {"custom_id": request.id, "method": "POST", "url": "/v1/chat/completions", "body": request.body}
        for request in requests
    )
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def read_responses(text: str) -> tuple[dict[str, Response], list[str]]:
    """Each request's best response in the Batch API's output `text`, and each damaged line's fault."""
    responses: dict[str, Response] = {}
    damaged = []
    for number, raw in enumerate(io.StringIO(text, newline=None), 1):
        if not raw.strip():
            continue
        try:
            line = _ResultLine.model_validate_json(raw)
        except ValidationError as error:
            damaged.append(f"line {number}: {explain(error)}")
            continue
        if line.custom_id not in responses or responses[line.custom_id].status != 200:
            responses[line.custom_id] = line.to_response()
    return responses, damaged


def queued_tokens(requests: Iterable[Request]) -> int:
    """How much of a batch queue `requests` take."""
    return sum(math.ceil(len(request.billed_input.encode()) / _BYTES_PER_TOKEN) for request in requests)


def plan(session: Session[R], queue_limits: Mapping[str, int]) -> list[R]:
    """All requests that fit under the cap and each model's limit of queued tokens. None is recorded yet."""
    queued: Counter[str] = Counter()
    for earlier in session.journal.awaited("batch"):
        queued[earlier.model] += queued_tokens([earlier])
    requests, held = [], 0.0
    while request := session.next(held):
        before, size = queued[request.model], queued_tokens([request])
        if before and before + size > (queue_limits.get(request.model) or math.inf):
            session.release(request)
            break
        queued[request.model] += size
        held += session.journal.ceiling(request)
        requests.append(request)
    return requests


def export_file(session: Session[Any], path: Path) -> None:
    """Write the requests that are still needed to `path`, with any that were exported before."""
    if earlier := session.journal.awaited("file"):
        notice(f"This includes {counted(len(earlier), 'request')} exported before. Send each only once.")
    requests = plan(session, {})
    session.journal.record(*requests)
    if earlier or requests:
        write_text(path, request_lines(earlier + requests))


def withdraw_exported(journal: Journal[R], chosen: Callable[[R], bool] = bool) -> int:
    """Stop waiting for exported requests, all or those that are `chosen`. Return for how many."""
    failures = [Failure(id=request.id) for request in journal.awaited("file") if chosen(request)]
    journal.record(*failures)
    return len(failures)


def import_file(session: Session[Any], path: Path) -> None:
    """Use the replies in `path`. Those that were imported before are passed over."""
    text = "".join(read_lines(path, detect_encoding(path)))
    responses, damaged = read_responses(session.client.scrub(text, prose=True))
    if damaged:
        raise TruegainError(f"{path}, {damaged[0]}. It should be a line of the Batch API's output.")
    if unknown := [request_id for request_id in responses if request_id not in session.journal.requests]:
        raise TruegainError(
            f'{path}: "{unknown[0]}" is no request of {session.journal.out}. '
            "Give the --out that the requests were exported with."
        )
    use_responses(session, responses)


def use_responses(session: Session[Any], responses: Mapping[str, Response]) -> None:
    """Record and pass on those `responses`, by request id, that are new."""
    journal, client = session.journal, session.client
    new = [
        (journal.requests[request_id], response)
        for request_id, response in responses.items()
        if request_id in journal.requests and request_id not in journal.replies
        if response.status == 200 or request_id in journal.open
    ]
    journal.record(*(_outcome(session, request, response) for request, response in new))
    refusals = []
    # Replies first: they show that a refusal beside them concerns only its own prompt.
    for request, response in sorted(new, key=lambda pair: pair[1].status != 200):
        if response.status == 200:
            session.received(request)
        elif not session.failed(request, response) and (response.refused or response.out_of_credit):
            refusals.append(response)
    if refusals and len(refusals) == len(responses):
        remedy = client.remedy(refusals[0], new[0][0].model) or "Mend that, and run again."
        raise TruegainError(f"Every request was refused: {client.describe(refusals[0])} {remedy}")


def _outcome(session: Session[Any], request: Request, response: Response) -> Reply | Failure:
    """An exported request can be given to any model, so its reply is credited to the one that it names."""
    outcome = outcome_of(request, response)
    named = read_completion(response.body).model if request.route == "file" else None
    if isinstance(outcome, Reply) and named and named != request.model:
        outcome.model, given = named, session.settings.price
        # A price that the user gave with the export still holds.
        if given or request.price == price_of(request.model, session.client, None, "file"):
            outcome.price = price_of(named, session.client, given, "file")
    return outcome

"""Submitting, collecting and cancelling batches through the Batch API."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from operator import attrgetter
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.synthgen.llm import batch_files
from truegain.synthgen.llm.client import Client, ServiceError
from truegain.synthgen.llm.journal import Failure, Journal, Request, Submission
from truegain.synthgen.llm.responses import Response
from truegain.synthgen.llm.session import Session
from truegain.synthgen.text.plurals import counted

# The service takes 50,000 requests and 200 MB in a file.
_BATCH_SIZE, _BATCH_BYTES = 10_000, 190_000_000
_ENDED = ("completed", "failed", "expired", "cancelled")
_QUEUE_FULL = re.compile(r"token.limit.exceeded|enqueued", re.IGNORECASE)
_QUEUE_LIMIT = re.compile(r"limit(?::| is| of) ([1-9][\d,]*)", re.IGNORECASE)
# A batch above the smallest queue that is known is watched until the service has admitted it.
_SMALLEST_QUEUE, _VALIDATION_SECONDS, _POLL_SECONDS = 90_000, 30.0, 1.0


def submit(session: Session[Any]) -> None:
    """Put what is still needed into batches, one model to each, as far as the account's queue has room."""
    journal = session.journal
    limits = {
        journal.requests[submission.orders[0]].model: submission.queue_limit
        for submission in journal.submissions.values()
        if submission.queue_limit is not None and submission.base_url == session.client.url
    }
    left = sorted(batch_files.plan(session, limits), key=attrgetter("model"))
    while left:
        requests = [request for request in left[:_BATCH_SIZE] if request.model == left[0].model]
        sizes = accumulate(len(batch_files.request_lines([request]).encode()) for request in requests)
        requests = requests[: max(1, sum(size <= _BATCH_BYTES for size in sizes))]
        watch = bool(limits.get(left[0].model)) or batch_files.queued_tokens(requests) > _SMALLEST_QUEUE
        if not _Batch.upload(requests, session.client, journal).start(watch=watch):
            for request in left:
                session.release(request)
            notice("The account's queue has no room for so large a batch. Trying a smaller one, at no cost.")
            submit(session)
            return
        left = left[len(requests) :]


def collect(session: Session[Any]) -> None:
    """Fetch and use the replies of every batch that has ended."""
    for batch in _Batch.unsettled(session.client, session.journal):
        if not batch.here:
            notice(
                f"A batch is open at {batch.submission.base_url}. Give that --base-url to collect it, or "
                "give it up with `synthgen cancel`."
            )
        elif batch.submission.missing:
            with suppress(TruegainError):
                batch.collect(session)
        else:
            batch.collect(session)


def cancel_all(client: Client, journal: Journal[Any]) -> int:
    """Cancel the running batches in `journal`, at the server of `client`. Return how many requests."""
    return sum(batch.cancel() for batch in _Batch.unsettled(client, journal))


class _Batch:
    """A submission in the journal, and its batch at the server."""

    def __init__(self, submission: Submission, client: Client, journal: Journal[Any]) -> None:
        self.submission, self._client, self._journal = submission, client, journal
        # A journal may come from anyone, so its address is only ever compared, never called.
        self.here = submission.base_url == client.url

    @classmethod
    def unsettled(cls, client: Client, journal: Journal[Any]) -> list["_Batch"]:
        batches = (cls(submission, client, journal) for submission in journal.submissions.values())
        return [batch for batch in batches if batch._open() or (batch.here and batch.submission.missing)]

    @classmethod
    def upload(cls, requests: Sequence[Request], client: Client, journal: Journal[Any]) -> "_Batch":
        file = ("requests.jsonl", batch_files.request_lines(requests).encode())
        upload = client.call("submit a batch", lambda sdk: sdk.files.create(file=file, purpose="batch"))
        submission = Submission(file=upload.id, orders=[each.id for each in requests], base_url=client.url)
        # Recorded first, so that a crash cannot leave a batch running that the journal knows nothing of.
        journal.record(submission, *requests)
        return cls(submission, client, journal)

    def start(self, *, watch: bool) -> bool:
        """Tell whether the batch fits into the queue. With `watch`, wait a while for the server to say so."""
        try:
            state = self._client.call("submit a batch", self._create)
        except ServiceError as error:
            not_started = 0 < error.response.status < 500 or error.response.absent
            if not_started and self._release(error.response.body):
                return False
            raise
        self._update(batch=state.id)
        deadline = time.monotonic() + _VALIDATION_SECONDS
        while watch and state and state.status == "validating" and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            state = self._state("submit a batch")
        if state and state.status == "failed":
            self._rejected(state)
            return False
        notice(f"Submitted batch {self.submission.batch} with {counted(len(self._open()), 'request')}.")
        return True

    def collect(self, session: Session[Any]) -> None:
        state = self._state("collect a batch")
        if state and state.status not in _ENDED:
            return
        names = [state.output_file_id, state.error_file_id] if state else []
        files = [self._download(name) for name in names if name]
        text = self._client.scrub("\n".join(file.text for file in files if file), prose=True)
        responses, damaged = batch_files.read_responses(text)
        unanswered = [request for request in self._open() if request.id not in responses]
        for request in unanswered:
            session.release(request)
        batch_files.use_responses(session, responses)
        if unanswered and (damaged or not all(files) or (self.submission.batch and not state)):
            self._give_up(f"The replies of batch {self.submission.batch} are gone or damaged.")
        elif state and state.status == "failed" and not responses:
            self._rejected(state)
        else:
            self._release()
            if self.submission.missing and state:
                self._update(missing=False)

    def cancel(self) -> int:
        url, waiting = self.submission.base_url, len(self._open())
        if not self.here:
            self._give_up(f"The batch at {url} may still run: give that --base-url to cancel it there.")
        elif state := self._state("cancel a batch"):
            if state.status in (*_ENDED, "cancelling"):
                return 0
            self._client.call("cancel a batch", lambda sdk: sdk.batches.cancel(state.id))
            return len(self.submission.orders)
        elif self.submission.batch:
            self._give_up(f"Batch {self.submission.batch} is gone.")
        else:
            self._release()
        return waiting

    def _open(self) -> list[Request]:
        return [self._journal.open[id_] for id_ in self.submission.orders if id_ in self._journal.open]

    def _update(self, *failures: Failure, **changes: object) -> None:
        self.submission = self.submission.model_copy(update=changes)
        self._journal.record(self.submission, *failures)

    def _create(self, sdk: Any) -> Any:
        return sdk.batches.create(
            input_file_id=self.submission.file, endpoint="/v1/chat/completions", completion_window="24h"
        )

    def _download(self, name: str) -> Any:
        return self._client.call("collect a batch", lambda sdk: sdk.files.content(name), may_be_absent=True)

    def _state(self, action: str) -> Any:
        """The batch as the server has it, or None if the server has lost it or never created it."""

        def find(sdk: Any) -> Any:
            if self.submission.batch:
                return sdk.batches.retrieve(self.submission.batch)
            listed = sdk.batches.list(limit=100)
            return next((batch for batch in listed if batch.input_file_id == self.submission.file), None)

        return self._client.call(action, find, may_be_absent=True)

    def _rejected(self, state: Any) -> None:
        """Release a batch that the server did not admit. Unless it was only too large, end the run."""
        errors = self._client.scrub(state.errors.model_dump_json()) if state.errors else ""
        if not self._release(errors):
            said = self._client.describe(Response(400, errors))
            raise TruegainError(f"Batch {state.id} failed, at no cost: {said} Run again to submit a new one.")

    def _release(self, error: str = "") -> bool:
        """Fail the open requests at no cost. Tell whether `error` says that a smaller batch may fit."""
        failures = [Failure(id=request.id) for request in self._open()]
        if not _QUEUE_FULL.search(error):
            self._journal.record(*failures)
            return False
        size = batch_files.queued_tokens(self._journal.requests[id_] for id_ in self.submission.orders)
        stated = int(found[1].replace(",", "")) if (found := _QUEUE_LIMIT.search(error)) else 0
        if len(self.submission.orders) == 1:
            # Other batches fill the queue, so the sizes that failed say nothing about its limit.
            self._update(*failures, queue_limit=stated)
            raise TruegainError(
                "The account's batch queue is full, and this try cost nothing. Run the same command when its "
                "other batches have ended, or leave out --batch."
            )
        self._update(*failures, queue_limit=stated if 0 < stated < size else size // 2)
        return True

    def _give_up(self, why: str) -> None:
        """Stop waiting for the open requests, which may have been billed."""
        if lost := [Failure(id=request.id, maybe_billed=True) for request in self._open()]:
            self._update(*lost, missing=True)
            notice(
                f"{why} No longer waiting for {counted(len(lost), 'request')}, which still count against "
                "--max-cost. If a later run finds their replies, as with another key, it uses them."
            )

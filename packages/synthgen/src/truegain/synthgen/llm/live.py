"""Sending requests one by one, as fast as the server allows.

Requests run in threads and not in an event loop, so a notebook's own loop is never in the way.
"""

import os
import queue
import threading
import time
from itertools import takewhile
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.synthgen.llm.cost import reply_limit
from truegain.synthgen.llm.journal import Request, outcome_of
from truegain.synthgen.llm.rate_limits import Pacer, Ticket, retry_after
from truegain.synthgen.llm.responses import Response
from truegain.synthgen.llm.session import Session
from truegain.synthgen.settings import MAX_CONCURRENCY

_TICK = 0.25
_MAX_ERROR_ROUNDS, _MAX_UNREACHED, _MAX_TIMEOUTS = 13, 3, 4
_LONGEST_PAUSE = 300.0
# A request is given up, and bought again, when it has taken this many times as long as one that stalls.
_LOST_AFTER = 6
_CHARACTERS_PER_TOKEN = 4


class Dispatcher:
    """Keeps as many of a session's requests in flight as the pacer allows."""

    def __init__(self, session: Session[Any]) -> None:
        self._session, self._client, self._journal = session, session.client, session.journal
        self._pacer = Pacer(session.settings.most_in_flight, session.settings.timeout)
        # Half of the files that the process may open, which on macOS are 256. Windows has no such limit.
        files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
        self._max_connections = max(1, files // 2) if files > 0 else 2 * MAX_CONCURRENCY
        self._in_flight: dict[str, Ticket] = {}
        self._arrived: queue.SimpleQueue[tuple[Request, Response | Exception, float]] = queue.SimpleQueue()

    def run(self) -> None:
        """Send until the task is done or stopped. However the run ends, replies on their way are kept."""
        try:
            while (pause := self._send_due()) is not None:
                self._receive(pause)
        except KeyboardInterrupt:
            if self._awaited():
                notice("Waiting for the replies that are already paid for. Press Ctrl-C again to lose them.")
            raise
        finally:
            while self._awaited() or not self._arrived.empty():
                self._receive(_TICK, stopping=True)

    def _awaited(self) -> int:
        """Release the requests that are lost, and return how many others are in flight."""
        lost = self._older_than(_LOST_AFTER * self._pacer.stall_seconds)
        for request_id in lost:
            self._session.release(self._journal.requests[request_id])
        return len(self._in_flight) - len(lost)

    def _older_than(self, seconds: float) -> list[str]:
        since = time.monotonic() - seconds
        return list(takewhile(lambda request_id: self._in_flight[request_id].at <= since, self._in_flight))

    def _send_due(self) -> float | None:
        """Send what may go now. Return how long to wait for replies, or None if nothing is left to do."""
        while not (self._session.task.done or self._session.failure):
            awaited, stalled = self._awaited(), len(self._older_than(self._pacer.stall_seconds))
            # Where most requests stall, the server is only slow, and more of them would not help.
            slow = stalled > self._pacer.replies
            busy = max(len(self._in_flight) - stalled, stalled - 1 if slow else 0)
            if busy >= self._pacer.window or len(self._in_flight) >= self._max_connections:
                return _TICK
            # Replies are read first, since they may show that no more are needed.
            if not self._arrived.empty():
                return 0.0
            if pause := self._pacer.wait():
                return min(pause, _TICK)
            if not (request := self._session.next()):
                return _TICK if awaited or (slow and self._session.capped) else None
            self._send(request)
        return None

    def _send(self, request: Request) -> None:
        # Checks the key before anything is recorded, and builds the SDK's client before threads share it.
        _ = self._client.sdk
        self._journal.record(request)
        tokens = len(request.prompt) / _CHARACTERS_PER_TOKEN + reply_limit(request.body)
        ticket = self._in_flight[request.id] = self._pacer.start(tokens)
        # A daemon, so that a lost request cannot keep the program from ending.
        threading.Thread(target=self._call, args=(request, ticket), daemon=True).start()

    def _call(self, request: Request, ticket: Ticket) -> None:
        try:
            response = self._client.complete(request.body)
            latency = time.monotonic() - ticket.at
            self._journal.record(outcome_of(request, response))
            self._arrived.put((request, response, latency))
        except Exception as error:
            self._arrived.put((request, error, 0.0))

    def _receive(self, timeout: float, *, stopping: bool = False) -> None:
        try:
            request, response, latency = self._arrived.get(timeout=timeout)
        except queue.Empty:
            return
        ticket = self._in_flight.pop(request.id)
        if isinstance(response, Response) and response.status == 200:
            self._pacer.succeeded(ticket, response.headers, latency=latency)
            self._session.received(request)
        elif stopping:
            return
        elif isinstance(response, Exception):
            raise response
        elif not self._session.failed(request, response) and (why := self._fatal(request, response, ticket)):
            raise TruegainError(f"{self._client.describe(response)} {why}")

    def _fatal(self, request: Request, response: Response, ticket: Ticket) -> str | None:
        """Slow down after an error. If it ends the run, return the remedy."""
        pacer, limited = self._pacer, response.status == 429
        if remedy := self._client.remedy(response, request.model):
            return remedy
        if response.refused:
            return f'Check that it serves "{request.model}" (--model), and takes these options.'
        pacer.failed(ticket, response.headers, limited=limited, in_flight=len(self._in_flight))
        if (pause := retry_after(response.headers) or 0) > _LONGEST_PAUSE:
            return f"It asks for a pause of {pause / 60:,.0f} minutes. Run the same command after that."
        if not (response.sent or pacer.replies) and pacer.error_rounds >= _MAX_UNREACHED:
            return "Check that the server is running, and that --base-url is right."
        if limited and pacer.failing_for > _LONGEST_PAUSE:
            return "It has kept to this rate limit for five minutes. Run the same command again later."
        if pacer.error_rounds >= (
            _MAX_TIMEOUTS if response.lost and not pacer.replies else _MAX_ERROR_ROUNDS
        ):
            return "It keeps failing. Run the same command again later; nothing that was paid for is lost."
        return None

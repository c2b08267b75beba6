"""Sending orders one by one, as fast as the server allows.

Requests run in threads and not in an event loop, so a notebook's own loop is never in the way.
"""

import os
import queue
import threading
import time
from dataclasses import dataclass
from itertools import takewhile

from truegain.core.console import notice
from truegain.core.errors import TruegainError
from truegain.synthgen.answers import Answer
from truegain.synthgen.journal import Order, outcome_of
from truegain.synthgen.money import reply_limit
from truegain.synthgen.pacing import Pacer, Ticket, retry_after
from truegain.synthgen.planning import Planner
from truegain.synthgen.settings import MAX_CONCURRENCY

_TICK = 0.25
_MAX_SETBACKS, _MAX_UNREACHED, _MAX_SILENCES = 13, 3, 4
_LONGEST_PAUSE = 300.0
# A request is given up, and bought again, when it has taken this many times as long as one that stalls.
_LOST_AFTER = 6
_CHARACTERS_PER_TOKEN = 4


def _most_connections() -> int:
    """Half of the files that the process may open, which on macOS are 256. Windows has no such limit."""
    limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return max(1, limit // 2) if limit > 0 else 2 * MAX_CONCURRENCY


@dataclass(frozen=True)
class _Flight:
    order: Order
    ticket: Ticket


class Dispatcher:
    """A failed request is never repeated: the planner sees the gap that it left, and orders afresh."""

    def __init__(self, planner: Planner) -> None:
        self._planner, self._endpoint = planner, planner.endpoint
        self._journal = planner.harvest.journal
        self._pacer = Pacer(planner.settings.most_in_flight, planner.settings.timeout)
        self._most_connections = _most_connections()
        self._flights: dict[str, _Flight] = {}
        self._landed: queue.SimpleQueue[tuple[_Flight, Answer | Exception, float]] = queue.SimpleQueue()

    def run(self) -> None:
        """Order until each class is full or given up. However the run ends, replies on their way are kept."""
        try:
            while (pause := self._launch()) is not None:
                self._land(pause)
            self._planner.report_cap()
        except KeyboardInterrupt:
            if self._awaited():
                notice("Waiting for the replies that are already paid for. Press Ctrl-C again to lose them.")
            raise
        finally:
            while self._awaited() or not self._landed.empty():
                self._land(_TICK, stopping=True)

    def _awaited(self) -> int:
        """How many requests in flight are still waited for. The others are no longer counted on."""
        lost = self._older_than(_LOST_AFTER * self._pacer.patience)
        for flight in lost:
            self._planner.write_off(flight.order)
        return len(self._flights) - len(lost)

    def _older_than(self, seconds: float) -> list[_Flight]:
        since = time.monotonic() - seconds
        return list(takewhile(lambda flight: flight.ticket.at <= since, self._flights.values()))

    def _launch(self) -> float | None:
        """Send what may go now. Return how long to wait for replies, or None if nothing is left to do."""
        while self._planner.harvest.open_labels:
            awaited, stalled = self._awaited(), len(self._older_than(self._pacer.patience))
            # Where most requests stall, the server is only slow, and more of them would not help.
            slow = stalled > self._pacer.replies
            if len(self._flights) - stalled >= self._pacer.window or (slow and stalled > self._pacer.window):
                return _TICK
            if len(self._flights) >= self._most_connections:
                return _TICK
            # Replies are read first, since they may show that no more are needed.
            if not self._landed.empty():
                return 0.0
            if pause := self._pacer.wait():
                return min(pause, _TICK)
            order = self._planner.next()
            if order is None:
                return _TICK if awaited or (slow and self._planner.capped) else None
            self._send(order)
        return None

    def _send(self, order: Order) -> None:
        self._endpoint.connect()
        self._journal.record(order)
        tokens = len(order.prompt) / _CHARACTERS_PER_TOKEN + reply_limit(order.body)
        flight = self._flights[order.id] = _Flight(order, self._pacer.start(tokens))
        # A daemon, so that a lost request cannot keep the program from ending.
        threading.Thread(target=self._fly, args=(flight,), daemon=True).start()

    def _fly(self, flight: _Flight) -> None:
        try:
            answer = self._endpoint.complete(flight.order.body)
            latency = time.monotonic() - flight.ticket.at
            self._journal.record(outcome_of(flight.order, answer))
            self._landed.put((flight, answer, latency))
        except Exception as error:
            self._landed.put((flight, error, 0.0))

    def _land(self, timeout: float, *, stopping: bool = False) -> None:
        try:
            flight, answer, latency = self._landed.get(timeout=timeout)
        except queue.Empty:
            return
        del self._flights[flight.order.id]
        if isinstance(answer, Answer) and answer.status == 200:
            self._pacer.succeeded(flight.ticket, answer.headers, latency=latency)
            self._planner.received(flight.order)
        elif not stopping:
            if isinstance(answer, Exception):
                raise answer
            if not self._planner.turned_down(flight.order, answer) and (
                remedy := self._absorb(flight, answer)
            ):
                raise TruegainError(f"{self._endpoint.describe(answer)} {remedy}")

    def _absorb(self, flight: _Flight, answer: Answer) -> str | None:
        """Learn from a failure. If it ends the run, return the remedy."""
        model = flight.order.model
        if remedy := self._endpoint.remedy(answer, model):
            return remedy
        if answer.refused:
            return f'Check that it serves "{model}" (--model), and takes these options.'
        self._pacer.failed(
            flight.ticket, answer.headers, limited=answer.status == 429, in_flight=len(self._flights)
        )
        if (pause := retry_after(answer.headers) or 0) > _LONGEST_PAUSE:
            return f"It asks for a pause of {pause / 60:,.0f} minutes. Run the same command after that."
        if not (answer.sent or self._pacer.replies) and self._pacer.setbacks >= _MAX_UNREACHED:
            return "Check that the server is running, and that --base-url is right."
        if answer.status == 429 and self._pacer.failing_for > _LONGEST_PAUSE:
            return "It has kept to this rate limit for five minutes. Run the same command again later."
        silent = answer.lost and not self._pacer.replies
        if self._pacer.setbacks >= (_MAX_SILENCES if silent else _MAX_SETBACKS):
            return "It keeps failing. Run the same command again later; nothing that was paid for is lost."
        return None

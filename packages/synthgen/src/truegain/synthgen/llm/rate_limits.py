"""When the next request may go, and how many may be in flight."""

import math
import re
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|$)")
_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}
_CUT_FOR_LIMIT, _CUT_FOR_ERRORS = 0.95, 0.7
_FIRST_BACKOFF, _MAX_BACKOFF = 0.1, 30.0
# Under a rate limit, the longest pause is a second at first, and then this share of the time waited.
_FIRST_LIMITED_BACKOFF, _LIMITED_BACKOFF_SHARE = 1.0, 1 / 30
_FIRST_STALL_SECONDS, _MIN_STALL_SECONDS = 60.0, 5.0
_OVERLOADED_SHARE = 0.4
_QUEUEING = 1.5


@dataclass(frozen=True)
class Ticket:
    """When a request went, and how much of each limit had been used by then, its own part included."""

    at: float
    used: dict[str, float]


class _TokenBucket:
    """A token bucket that mirrors one of the server's, as its `x-ratelimit-*` headers describe it."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self.used = 0.0
        self._limit = self._rate = math.inf
        self._level = self._at = self._used_then = self._fullest = 0.0

    @property
    def known(self) -> bool:
        return self._rate < math.inf

    def wait(self, amount: float, now: float) -> float:
        return (min(amount, self._limit) - self._level_at(now)) / self._rate if self.known else 0.0

    def spend(self, amount: float, now: float) -> None:
        if self.known:
            self._level, self._at, self._used_then = min(self._limit, self._level_at(now)), now, self.used
        self.used += amount

    def observe(self, headers: Mapping[str, str], ticket: Ticket) -> None:
        limit, remaining, reset = (
            seconds(headers.get(f"x-ratelimit-{name}-{self._kind}"))
            for name in ("limit", "remaining", "reset")
        )
        if not limit or remaining is None:
            return
        # The headers tell the level when the request arrived. Those sent since have lowered it.
        self._level, self._at, self._used_then = remaining, ticket.at, ticket.used[self._kind]
        # Most limits are for a minute. A shorter period shows in how soon the bucket is full again.
        self._limit, self._fullest = limit, max(self._fullest, remaining)
        self._rate = max(limit / 60, (self._fullest - remaining - 1) / reset if reset else 0)

    def _level_at(self, now: float) -> float:
        return self._level + (now - self._at) * self._rate - (self.used - self._used_then)


class Pacer:
    """Starts with one request in flight, widens with each reply, and narrows on an overloaded server."""

    def __init__(self, most: int, timeout: float) -> None:
        self._most, self._timeout = most, timeout
        self._window = 1.0
        self._cut_at = self._resume_at = 0.0
        self._latencies: deque[float] = deque(maxlen=20)
        self._buckets = {kind: _TokenBucket(kind) for kind in ("requests", "tokens")}
        self._tokens = 0.0
        self._failures: deque[bool] = deque(maxlen=20)
        self.replies = 0
        self.error_rounds = 0
        """Rounds of failures other than rate limits since the last reply."""
        self._rounds = 0
        self._failing_since = 0.0

    @property
    def failing_for(self) -> float:
        """Seconds since the failures began that no reply has ended."""
        return time.monotonic() - self._failing_since if self._rounds else 0.0

    @property
    def window(self) -> int:
        return int(self._window)

    @property
    def stall_seconds(self) -> float:
        """Seconds after which a request counts as stalled, and leaves its place in the window to another."""
        if not self._latencies:
            return _FIRST_STALL_SECONDS
        return max(_MIN_STALL_SECONDS, 4 * sorted(self._latencies)[len(self._latencies) * 3 // 4])

    def wait(self) -> float:
        """Seconds until a request like the last may go."""
        now = time.monotonic()
        requests, tokens = self._buckets.values()
        return max(0.0, self._resume_at - now, requests.wait(1, now), tokens.wait(self._tokens, now))

    def start(self, tokens: float) -> Ticket:
        now, self._tokens = time.monotonic(), tokens
        self._buckets["requests"].spend(1, now)
        self._buckets["tokens"].spend(tokens, now)
        return Ticket(now, {kind: bucket.used for kind, bucket in self._buckets.items()})

    def succeeded(self, ticket: Ticket, headers: Mapping[str, str], *, latency: float) -> None:
        self.error_rounds, self._rounds, self.replies = 0, 0, self.replies + 1
        self._failures.append(False)
        self._latencies.append(latency)
        self._observe(headers, ticket)
        # With stated limits the buckets set the pace, so the window may grow fast.
        stated = any(bucket.known for bucket in self._buckets.values())
        # A server that works through a queue gets slower with each further request, up to the timeout.
        if latency > self._timeout / 4:
            step = -1.0
        elif self._cut_at:
            step = 1 if stated else 2 / self._window
        else:
            step = 3 if stated or latency < _QUEUEING * min(self._latencies) else 1
        self._window = min(max(1.0, self._window + step), self._most)

    def failed(self, ticket: Ticket, headers: Mapping[str, str], *, limited: bool, in_flight: int) -> None:
        """Slow down for a rate limit or for frequent errors. A stray error says nothing about the load."""
        now = time.monotonic()
        self._observe(headers, ticket)
        self._failures.append(True)
        overloaded = limited or sum(self._failures) > _OVERLOADED_SHARE * len(self._failures)
        backoff = 0.0
        # A request that was sent before the last cut does not cut the window again.
        if overloaded and ticket.at >= self._cut_at:
            self._failing_since = now - self.failing_for
            longest = max(_FIRST_LIMITED_BACKOFF, _LIMITED_BACKOFF_SHARE * self.failing_for)
            backoff = min(longest if limited else _MAX_BACKOFF, _FIRST_BACKOFF * 2 ** min(self._rounds, 16))
            # The number in flight at a 429 estimates how many the server allows.
            allowed = min(self._window, in_flight + 1) * _CUT_FOR_LIMIT
            self._window, self._cut_at = max(1.0, allowed if limited else self._window * _CUT_FOR_ERRORS), now
            self.error_rounds, self._rounds = self.error_rounds + (not limited), self._rounds + 1
        asked = retry_after(headers)
        pause = backoff if asked is None else max(asked, backoff if self._rounds > 3 else 0)
        self._resume_at = max(self._resume_at, now + pause)

    def _observe(self, headers: Mapping[str, str], ticket: Ticket) -> None:
        for bucket in self._buckets.values():
            bucket.observe(headers, ticket)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait."""
    milliseconds = seconds(headers.get("retry-after-ms"))
    return seconds(headers.get("retry-after")) if milliseconds is None else milliseconds / 1000


def seconds(text: str | None) -> float | None:
    """A plain number, or a duration such as "6m0s". Anything else is None."""
    if not text or _DURATION.sub("", text):
        return None
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))

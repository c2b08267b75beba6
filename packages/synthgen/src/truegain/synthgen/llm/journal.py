"""The journal beside an output file: each request before it is sent, each reply before it is used."""

import os
import threading
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from truegain.core.errors import TruegainError
from truegain.synthgen.llm.completions import read_completion
from truegain.synthgen.llm.cost import Overrun, Price, Spending, Usage
from truegain.synthgen.llm.responses import Response
from truegain.synthgen.llm.usage import usage_of

VERSION = 1
_MAX_ERROR_LENGTH = 2_000

Route = Literal["live", "batch", "file"]


class JournalHeader(BaseModel):
    event: Literal["journal"] = "journal"
    version: int = VERSION


class Request(BaseModel):
    """A chat request. A task adds, in a subclass, the fields that it needs to use the reply."""

    event: Literal["order"] = "order"
    id: str
    count: int
    """The items asked for."""
    body: dict[str, Any]
    price: Price
    ceiling: float
    """The most that it can cost, in USD."""
    route: Route
    base_url: str | None = None
    headroom: int = 0
    """The part of the token limit that is for thinking."""

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def prompt(self) -> str:
        return "\n\n".join(message["content"] for message in self.body["messages"])

    @property
    def billed_input(self) -> str:
        return self.prompt + str(self.body.get("response_format", ""))


class Reply(BaseModel):
    event: Literal["reply"] = "reply"
    id: str
    body: str
    """As the server sent it."""
    usage: Usage | None
    model: str | None = None
    """Set, with its `price`, if another model answered than was asked, as can happen to an export."""
    price: Price | None = None


class Failure(BaseModel):
    event: Literal["failure"] = "failure"
    id: str
    maybe_billed: bool = False
    status: int = 0
    said: str = ""
    """The start of a refusal, from which later runs learn what the server accepts."""
    usage: Usage | None = None


class Submission(BaseModel):
    """An uploaded file of requests, whose ids are in `orders`. It is recorded again whenever it changes."""

    event: Literal["submission"] = "submission"
    file: str
    orders: list[str]
    base_url: str
    batch: str | None = None
    queue_limit: int | None = None
    """Set if the batch did not fit: the prompt tokens that the queue seems to take, or 0 if unknown."""
    missing: bool = False
    """Whether it was given up without its replies, which later runs still look for."""


class Judged(BaseModel):
    """For each reply, how many of its items the task has used and saved."""

    event: Literal["judged"] = "judged"
    sentences: dict[str, int]


Event = JournalHeader | Request | Reply | Failure | Submission | Judged
R = TypeVar("R", bound=Request)


def outcome_of(request: Request, response: Response) -> Reply | Failure:
    """The event that records the `response` to `request`."""
    usage = _usage(request, response.body)
    if response.status == 200:
        return Reply(id=request.id, body=response.body, usage=usage)
    said = response.body[:_MAX_ERROR_LENGTH] if response.refused else ""
    return Failure(
        id=request.id, maybe_billed=response.maybe_billed, status=response.status, said=said, usage=usage
    )


def _usage(request: Request, body: str) -> Usage | None:
    completion = read_completion(body)
    return usage_of(body, request.body, answered=bool(completion.text or completion.cut_off))


def _is_request(line: bytes) -> bool:
    """Whether `line` is a whole request, of any task."""
    try:
        return bool(Request.model_validate_json(line))
    except ValidationError:
        return False


def journal_path(out: Path) -> Path:
    """The journal of the output file `out`. It is JSONL, with a format version in its first line."""
    return out.with_name(f"{out.name}.journal")


def spending(out: Path) -> Spending:
    """What all runs that wrote the output file `out` have spent and reserved."""
    return Journal(Path(out), Request).spending


class Journal(Generic[R]):
    """An append-only JSONL file of events, and the state that they add up to. Any thread may record.

    It belongs to the output file `out`, and its requests are read as `request_type`.
    """

    def __init__(self, out: Path, request_type: type[R]) -> None:
        self.out, self.path = out, journal_path(out)
        self.requests: dict[str, R] = {}
        self.open: dict[str, R] = {}
        """Requests with neither reply nor failure."""
        self.replies: dict[str, Reply] = {}
        self.outcomes: list[Reply | Failure] = []
        self.submissions: dict[str, Submission] = {}
        self.judged: dict[str, int] = {}
        self.spending = Spending()
        self._reserved: dict[str, float] = {}
        """What each request counts against the cap until its bill is known."""
        self._overruns: dict[str, Overrun] = defaultdict(Overrun)
        self._lock = threading.Lock()
        self._closed = False
        self._size = 0
        if self.path.exists():
            self._read(request_type | JournalHeader | Reply | Failure | Submission | Judged)

    def record(self, *events: Event) -> None:
        """Write `events` to the disk, then update the state."""
        with self._lock:
            if self._closed or not events:
                return
            written = events if self._size else (JournalHeader(), *events)
            lines = "".join(event.model_dump_json() + "\n" for event in written).encode()
            with self.path.open("ab") as file:
                # Cuts off a line that a crash or a full disk left unfinished.
                file.truncate(self._size)
                file.write(lines)
                file.flush()
                if not all(isinstance(event, Request | Failure) for event in events):
                    os.fsync(file.fileno())
            self._size += len(lines)
            for event in events:
                self._apply(event)

    def close(self) -> None:
        """Record nothing more: by the time an abandoned request ends, another run may own the file."""
        with self._lock:
            self._closed = True

    def awaited(self, route: Route | None = None) -> list[R]:
        """Open requests in batches and exports, or of one `route`. Live ones of earlier runs are lost."""
        routes = [route] if route else ["batch", "file"]
        with self._lock:
            return [request for request in self.open.values() if request.route in routes]

    def ceiling(self, request: Request) -> float:
        """The most that `request` may cost, given how its model's bills have overrun so far."""
        return self._overruns[request.model].ceiling(request.ceiling)

    def fits(self, request: Request, cap: float) -> bool:
        """Whether the ceiling of `request` still fits under `cap`, in USD."""
        # Without the lock, a reply could be seen between losing its reservation and counting as a cost.
        with self._lock:
            return self.ceiling(request) <= max(0.0, cap - self.spending.committed)

    def _apply(self, event: Any) -> None:
        if event.event == "order":
            self.requests[event.id] = self.open[event.id] = event
            self._reserve(event.id, self.ceiling(event))
        elif isinstance(event, Reply):
            self.replies[event.id] = event
            self.spending.requests += 1
            self._settle(event, event.price, maybe_billed=True)
        elif isinstance(event, Failure):
            self._settle(event, None, maybe_billed=event.maybe_billed)
        elif isinstance(event, Submission):
            self.submissions[event.file] = event
        elif isinstance(event, Judged):
            self.judged |= event.sentences
        elif event.version > VERSION:
            raise TruegainError(f"{self.path} is of version {event.version}. Upgrade truegain to read it.")

    def _settle(self, outcome: Reply | Failure, price: Price | None, *, maybe_billed: bool) -> None:
        request = self.requests[outcome.id]
        self.open.pop(request.id, None)
        self.outcomes.append(outcome)
        if not outcome.usage:
            ceiling = price.ceiling(request.body) if price else self.ceiling(request)
            self._reserve(request.id, ceiling if maybe_billed else 0)
            return
        self._reserve(request.id, 0)
        self.spending.add(outcome.usage, price or request.price)
        before = self._overruns[request.model]
        self._overruns[request.model] = before.after(outcome.usage, price or request.price, request.body)
        if self._overruns[request.model] != before:
            for other in self.open.values():
                self._reserve(other.id, self.ceiling(other))

    def _reserve(self, request_id: str, amount: float) -> None:
        total = self.spending.reserved + amount - self._reserved.pop(request_id, 0)
        if amount:
            self._reserved[request_id] = amount
        self.spending.reserved = max(0.0, total) if self._reserved else 0.0

    def _read(self, event_types: Any) -> None:
        parser: TypeAdapter[Event] = TypeAdapter(Annotated[event_types, Field(discriminator="event")])
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                try:
                    event = parser.validate_json(line)
                    # The usage is read anew, since earlier versions overlooked some of what is billed.
                    if isinstance(event, Reply):
                        event.usage = _usage(self.requests[event.id], event.body) or event.usage
                    self._apply(event)
                except (ValidationError, KeyError):
                    if _is_request(line):
                        raise TruegainError(
                            f"{self.path} was written by another command of synthgen. Choose another output."
                        ) from None
                    raise TruegainError(
                        f"{self.path}, line {number} is damaged. Delete that line, or choose another output."
                    ) from None
                self._size += len(line)

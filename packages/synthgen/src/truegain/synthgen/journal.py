"""The journal beside an output file: each request before it is sent, each reply before it is used."""

import os
import threading
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from truegain.core.contract import Provenance
from truegain.core.errors import TruegainError
from truegain.synthgen.answers import Answer
from truegain.synthgen.completions import read_completion
from truegain.synthgen.money import Overrun, Price, Spending, Usage
from truegain.synthgen.usage import usage_of

VERSION = 1
_KEPT_OF_ERROR = 2_000

Route = Literal["live", "batch", "file"]


class Header(BaseModel):
    event: Literal["journal"] = "journal"
    version: int = VERSION


class Order(BaseModel):
    """A request, with all that is needed to make rows of its reply."""

    event: Literal["order"] = "order"
    id: str
    label: str
    count: int
    """Sentences asked for."""
    provenance: Provenance
    body: dict[str, Any]
    price: Price
    ceiling: float
    route: Route
    outbound: bool = False
    """The first half of a back-translation, which gives no rows."""
    follows: str | None = None
    """For the second half, the id of the first."""
    base_url: str | None = None
    headroom: int = 0
    """The part of the token limit that is for thinking."""

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def prompt(self) -> str:
        return str(self.body["messages"][0]["content"])


class Reply(BaseModel):
    event: Literal["reply"] = "reply"
    id: str
    body: str
    """As the server sent it."""
    usage: Usage | None
    model: str | None = None
    """Set if another model answered than was asked, as can happen to an exported request."""
    price: Price | None = None
    """That model's price."""


class Failure(BaseModel):
    event: Literal["failure"] = "failure"
    id: str
    maybe_billed: bool = False
    status: int = 0
    said: str = ""
    """The start of a refusal, from which later runs learn what the server accepts."""
    usage: Usage | None = None


class Submission(BaseModel):
    """An uploaded file of orders. It is recorded again once its batch has an id."""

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
    """For each reply, how many of its sentences have been filed as rows or as rejects."""

    event: Literal["judged"] = "judged"
    sentences: dict[str, int]


Event = Header | Order | Reply | Failure | Submission | Judged
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])


def outcome_of(order: Order, answer: Answer) -> Reply | Failure:
    usage = _usage(order, answer.body)
    if answer.status == 200:
        return Reply(id=order.id, body=answer.body, usage=usage)
    said = answer.body[:_KEPT_OF_ERROR] if answer.refused else ""
    return Failure(
        id=order.id, maybe_billed=answer.maybe_billed, status=answer.status, said=said, usage=usage
    )


def _usage(order: Order, body: str) -> Usage | None:
    completion = read_completion(body)
    return usage_of(body, order.body, answered=bool(completion and (completion.text or completion.cut_off)))


def journal_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.journal")


def spending(out: Path) -> Spending:
    """What all runs that wrote the output `out` have spent and reserved."""
    return Journal(journal_path(Path(out))).spending


def _line(event: Event) -> str:
    """A provenance keeps only the fields that it was given, as it does in a row."""
    unset = {"examples", "source"} - event.provenance.model_fields_set if isinstance(event, Order) else set()
    return event.model_dump_json(exclude={"provenance": unset})


class Journal:
    """An append-only JSONL file of events, and the state that they add up to. Any thread may record."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.orders: dict[str, Order] = {}
        self.open: dict[str, Order] = {}
        """Orders with neither reply nor failure."""
        self.replies: dict[str, Reply] = {}
        self.outcomes: list[Reply | Failure] = []
        self.submissions: dict[str, Submission] = {}
        self.judged: dict[str, int] = {}
        self.spending = Spending()
        self._reserved: dict[str, float] = {}
        """What each order counts against the cap until its bill is known."""
        self._overruns: dict[str, Overrun] = {}
        self._lock = threading.Lock()
        self._closed = False
        self._size = 0
        if path.exists():
            self._read()

    def record(self, *events: Event) -> None:
        """Put events on the disk, then act on them."""
        with self._lock:
            if self._closed or not events:
                return
            lines = "".join(_line(e) + "\n" for e in [*([] if self._size else [Header()]), *events])
            with self.path.open("ab") as file:
                # Cuts off a line that a crash or a full disk left unfinished.
                file.truncate(self._size)
                file.write(lines.encode())
                file.flush()
                if not all(isinstance(event, Order | Failure) for event in events):
                    os.fsync(file.fileno())
            self._size += len(lines.encode())
            for event in events:
                self.apply(event)

    def close(self) -> None:
        """Record nothing more: by the time an abandoned request ends, another run may own the file."""
        with self._lock:
            self._closed = True

    def awaited(self) -> list[Order]:
        """Orders that are out in a batch or an exported file. Open live ones of earlier runs are lost."""
        with self._lock:
            return [order for order in self.open.values() if order.route != "live"]

    def fits(self, order: Order, cap: float) -> bool:
        """Whether the most that an order may cost still fits under the cap."""
        # A reply that is being recorded has lost its reservation, and may not yet count as a cost.
        with self._lock:
            return self._ceiling(order) <= max(0.0, cap - self.spending.committed)

    def apply(self, event: Event) -> None:
        """Act on an event without writing it."""
        match event:
            case Order():
                self.orders[event.id] = self.open[event.id] = event
                self._reserve(event.id, self._ceiling(event))
            case Reply():
                self.replies[event.id] = event
                self.spending.requests += 1
                self._settle(event, event.price, maybe_billed=True)
            case Failure():
                self._settle(event, None, maybe_billed=event.maybe_billed)
            case Submission():
                self.submissions[event.file] = event
            case Judged():
                self.judged |= event.sentences
            case Header(version=version) if version > VERSION:
                raise TruegainError(f"{self.path} is of version {version}. Upgrade truegain to read it.")

    def withdraw(self, order: Order) -> None:
        """Undo `apply` for an order that was not written."""
        self._reserve(order.id, 0)
        del self.orders[order.id], self.open[order.id]

    def _settle(self, outcome: Reply | Failure, price: Price | None, *, maybe_billed: bool) -> None:
        order = self.orders[outcome.id]
        self.open.pop(order.id, None)
        self.outcomes.append(outcome)
        if not outcome.usage:
            ceiling = price.ceiling(order.body) if price else self._ceiling(order)
            self._reserve(order.id, ceiling if maybe_billed else 0)
            return
        self._reserve(order.id, 0)
        self.spending.add(outcome.usage, price or order.price)
        before = self._overruns.get(order.model, Overrun())
        self._overruns[order.model] = before.after(outcome.usage, price or order.price, order.body)
        if self._overruns[order.model] != before:
            for other in self.open.values():
                self._reserve(other.id, self._ceiling(other))

    def _ceiling(self, order: Order) -> float:
        return self._overruns.get(order.model, Overrun()).ceiling(order.ceiling)

    def _reserve(self, request: str, amount: float) -> None:
        total = self.spending.reserved + amount - self._reserved.pop(request, 0)
        if amount:
            self._reserved[request] = amount
        self.spending.reserved = max(0.0, total) if self._reserved else 0.0

    def _read(self) -> None:
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                try:
                    event = _EVENT.validate_json(line)
                    # The usage is read anew, since earlier versions overlooked some of what is billed.
                    if isinstance(event, Reply):
                        event.usage = _usage(self.orders[event.id], event.body) or event.usage
                    self.apply(event)
                except (ValidationError, KeyError):
                    raise TruegainError(
                        f"{self.path}, line {number} is damaged. Delete that line, or choose another output."
                    ) from None
                self._size += len(line)

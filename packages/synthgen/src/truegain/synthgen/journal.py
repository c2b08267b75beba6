"""The journal beside an output file: each request before it is sent, each reply before it is used."""

import os
import threading
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from truegain.core.contract import Provenance
from truegain.core.errors import TruegainError
from truegain.synthgen.money import Price, Spending, Usage

VERSION = 1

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

    @property
    def prompt(self) -> str:
        return str(self.body["messages"][0]["content"])


class Reply(BaseModel):
    event: Literal["reply"] = "reply"
    id: str
    body: str
    """As the server sent it."""
    usage: Usage | None


class Failure(BaseModel):
    event: Literal["failure"] = "failure"
    id: str
    maybe_billed: bool = False


class Submission(BaseModel):
    """An uploaded file of orders. It is recorded again once its batch has an id."""

    event: Literal["submission"] = "submission"
    file: str
    orders: list[str]
    base_url: str
    batch: str | None = None


class Judged(BaseModel):
    """For each reply, how many of its sentences have been filed as rows or as rejects."""

    event: Literal["judged"] = "judged"
    sentences: dict[str, int]


Event = Header | Order | Reply | Failure | Submission | Judged
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])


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
        self.submissions: dict[str, Submission] = {}
        self.judged: dict[str, int] = {}
        self.spending = Spending()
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

    def apply(self, event: Event) -> None:
        """Act on an event without writing it."""
        match event:
            case Order():
                self.orders[event.id] = self.open[event.id] = event
                self.spending.reserved += event.ceiling
            case Reply():
                self.replies[event.id] = event
                self.spending.requests += 1
                self._settle(event.id, release=event.usage is not None)
                if event.usage:
                    self.spending.add(event.usage, self.orders[event.id].price)
            case Failure():
                self._settle(event.id, release=not event.maybe_billed)
            case Submission():
                self.submissions[event.file] = event
            case Judged():
                self.judged |= event.sentences
            case Header(version=version) if version > VERSION:
                raise TruegainError(f"{self.path} is of version {version}. Upgrade truegain to read it.")

    def withdraw(self, order: Order) -> None:
        """Undo `apply` for an order that was not written."""
        self._settle(order.id, release=True)
        del self.orders[order.id]

    def _settle(self, request: str, *, release: bool) -> None:
        order = self.open.pop(request, None)
        if order and release:
            self.spending.reserved = max(0.0, round(self.spending.reserved - order.ceiling, 12))

    def _read(self) -> None:
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                try:
                    self.apply(_EVENT.validate_json(line))
                except (ValidationError, KeyError):
                    raise TruegainError(
                        f"{self.path}, line {number} is damaged. Delete that line, or choose another output."
                    ) from None
                self._size += len(line)

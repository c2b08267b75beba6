"""The texts that wait for a request, kept apart by the kind of request that each may join."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from truegain.core.contract import Split


class Lane(NamedTuple):
    """Only texts of one lane share a request."""

    size: int
    """The most texts in a request."""
    held_out: Split | None
    length: int
    """0 for ordinary texts, and higher for each doubling of a long text's length."""


class Queues:
    """A queue of text keys for each lane. Every change takes constant time."""

    def __init__(self) -> None:
        # A plain dict takes ever longer to find its first key once many have been deleted.
        self._queues: dict[Lane, OrderedDict[str, None]] = {}
        self._lanes: dict[str, Lane] = {}

    def __bool__(self) -> bool:
        return bool(self._lanes)

    def add(self, key: str, lane: Lane) -> None:
        self.discard(key)
        self._lanes[key] = lane
        self._queues.setdefault(lane, OrderedDict())[key] = None

    def discard(self, key: str) -> None:
        if lane := self._lanes.pop(key, None):
            del self._queues[lane][key]
            if not self._queues[lane]:
                del self._queues[lane]

    def lengths(self) -> dict[Lane, int]:
        """How many texts wait in each lane that has any."""
        return {lane: len(queue) for lane, queue in self._queues.items()}

    def keys(self, lane: Lane) -> Iterator[str]:
        return iter(self._queues[lane])

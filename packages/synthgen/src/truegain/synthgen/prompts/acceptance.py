"""How many of a class's recent sentences were accepted."""

from collections import Counter, deque

from truegain.synthgen.filters.checks import Reason

USUAL_RATE = 0.9
"""Assumed for an estimate or a batch, which cannot wait for the first replies."""

_MIN_RATE = 0.25
_RECENT_REPLIES, _FIRST_REPLIES, _FIRST_SENTENCES = 40, 8, 100
_HOPELESS_SHARE = 0.05


class AcceptanceRate:
    def __init__(self, prior: float) -> None:
        self._prior = prior
        self._recent: deque[tuple[int, list[Reason | None]]] = deque(maxlen=_RECENT_REPLIES)

    def add(self, asked: int, flaws: list[Reason | None]) -> None:
        """Count the `flaws` in a reply to a request for `asked` sentences."""
        self._recent.append((asked, flaws))

    @property
    def share(self) -> float:
        """Accepted rows for each sentence asked for."""
        if not self._recent:
            return self._prior
        accepted = sum(flaws.count(None) for _, flaws in self._recent)
        return min(1.0, max(_MIN_RATE, (accepted + 1) / (sum(asked for asked, _ in self._recent) + 1)))

    def hopeless(self) -> str | None:
        """Why further requests would be wasted, if nearly all recent sentences were rejected."""
        tally = Counter(flaw for _, flaws in self._recent for flaw in flaws)
        needed = _FIRST_REPLIES if tally.total() >= _FIRST_SENTENCES else _RECENT_REPLIES
        if len(self._recent) < needed or tally[None] >= _HOPELESS_SHARE * tally.total():
            return None
        return (
            f"{tally.total() - tally[None]:,} of the last {tally.total():,} sentences were rejected, "
            f"most often for: {tally.most_common(1)[0][0]}"
        )

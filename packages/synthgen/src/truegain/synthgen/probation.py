"""Whether a model gives anything usable. Until it has, it gets only a few requests."""

from collections import Counter

MAX_MISSES = 5


class Probation:
    """A model is on probation when a run starts, and again after several blank replies in a row."""

    def __init__(self) -> None:
        self.passed = False
        self._doubted = False
        self._causes: list[str] = []
        self._blanks = 0

    def hit(self) -> None:
        self.passed, self._doubted, self._causes, self._blanks = True, False, [], 0

    def miss(self, cause: str, *, blank: bool, excused: bool = False) -> None:
        """Count a reply that gave nothing. It is `excused` if later requests avoid its cause."""
        self._doubted = not self.passed
        if excused:
            return
        self._blanks = self._blanks + 1 if blank else 0
        if self.passed:
            self.passed = self._blanks < MAX_MISSES
        else:
            self._causes.append(cause)

    def reopen(self) -> None:
        """Start a new run. A model that has failed gets another chance: one request, if it was blank."""
        self._causes = self._causes[: MAX_MISSES - 1] if self._blanks else []
        self.passed = False

    def allows(self, out: int, *, live: bool) -> bool:
        """Whether a request may join the `out` open ones. A first batch is whole: a trial takes a day."""
        if self._doubted:
            return out < (1 if live else MAX_MISSES - len(self._causes))
        return self.passed or not live or out < MAX_MISSES

    @property
    def failure(self) -> str | None:
        """The most frequent cause, once the model has had its chances."""
        return Counter(self._causes).most_common(1)[0][0] if len(self._causes) >= MAX_MISSES else None

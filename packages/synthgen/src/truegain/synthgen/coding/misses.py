"""The texts that a reply left without an answer: how each is asked again, and when it is given up."""

from truegain.synthgen.coding.answers import Flaw

_SHRINK = 4
_MISSES, _MISSES_ALONE = 4, 2
# A request for one text costs as much as twenty texts in a full one, since it pays for the codebook.
_FUTILE_AFTER, _MISSES_IF_FUTILE = 20, 3


class Misses:
    """A text is asked again in a request a quarter of the size, and is given up after missing twice alone.

    Once twenty requests for one text have missed in a row, asking alone is `futile`, and three misses are
    enough.
    """

    def __init__(self) -> None:
        self._sizes: dict[str, list[int]] = {}
        self._flaws: dict[str, Flaw] = {}
        self._alone_in_a_row = 0

    @property
    def futile(self) -> bool:
        return self._alone_in_a_row >= _FUTILE_AFTER

    def add(self, key: str, size: int, flaw: Flaw | None) -> None:
        """Count what a request for `size` texts brought for one of them: a `flaw`, or with None an answer."""
        if size == 1:
            self._alone_in_a_row = self._alone_in_a_row + 1 if flaw else 0
        if flaw:
            self._sizes.setdefault(key, []).append(size)
            self._flaws[key] = flaw

    def try_afresh(self) -> None:
        """Forget that asking alone was futile."""
        self._alone_in_a_row = 0

    def count(self, key: str) -> int:
        return len(self._sizes.get(key, ()))

    def next_size(self, key: str, first: int) -> int:
        """The most texts in a text's next request, if its `first` could have this many."""
        size = first
        for asked in self._sizes.get(key, ()):
            size = max(1, min(size, asked) // _SHRINK)
        return size

    def final_flaw(self, key: str) -> Flaw | None:
        """The latest flaw of a text that is to be given up."""
        sizes = self._sizes.get(key, [])
        exhausted = len(sizes) >= _MISSES and sizes.count(1) >= _MISSES_ALONE
        return self._flaws[key] if exhausted or (self.futile and len(sizes) >= _MISSES_IF_FUTILE) else None

"""The one rule by which every command divides a corpus into training, validation and test rows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from truegain.core.contract import Row, Split
from truegain.core.groups import require_settled
from truegain.core.memory import no_collection
from truegain.core.text import match_key
from truegain.core.votes import mean_votes, plurality

HELD_OUT_SHARE = 0.15


def seeded_rank(key: str, seed: int) -> bytes:
    """A random sort key that depends on nothing but its arguments, so other rows cannot shift it."""
    return hashlib.blake2b(f"{seed}:{key}".encode(), digest_size=8).digest()


def held_out_size(stratum: int) -> int:
    """How many of a stratum's members validate, and how many test. Fewer than three all train."""
    return max(1, round(HELD_OUT_SHARE * stratum)) if stratum >= 3 else 0


def units(rows: Sequence[Row]) -> list[str]:
    """For each row, a name shared by all rows that a match key or a group ties to it."""
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while (up := parent.get(key, key)) != key:
            parent[key] = parent.get(up, up)
            key = up
        return key

    keys = [match_key(row.text) for row in rows]
    first_in_group: dict[str, str] = {}
    for row, key in zip(rows, keys, strict=True):
        if row.group:
            # The smaller key names the unit, so that the order of the rows does not matter.
            low, high = sorted((root(key), root(first_in_group.setdefault(row.group, key))))
            parent[high] = low
    return [root(key) for key in keys]


@no_collection()
def assign_splits(rows: Sequence[Row], *, seed: int = 0) -> list[Row]:
    """The rows, each with a split: 70/15/15, stratified, by sentence and group.

    A split that is there is kept, and passes to the other rows of its sentence or group. Where some human
    rows are marked as test rows, no further ones are drawn; likewise for validation. Synthetic rows
    without a split are training rows.
    """
    if all(row.split for row in rows):
        return list(rows)
    require_settled(rows)
    human = [row for row in rows if row.origin == "original"]
    names, members = _members(human)
    chosen: dict[str, Split] = {}
    for name, unit in members.items():
        given = {row.split for row in unit if row.split}
        if given:
            chosen[name] = "test" if "test" in given else "validation" if "validation" in given else "train"
    free = {name: unit for name, unit in members.items() if name not in chosen}
    chosen |= _draw(free, {"validation", "test"} - {row.split for row in human}, seed)

    drawn = iter(chosen[name] for name in names)
    splits = [next(drawn) if row.origin == "original" else "train" for row in rows]
    return [row if row.split else row.replace(split=split) for row, split in zip(rows, splits, strict=True)]


def with_validation(rows: Sequence[Row], *, seed: int = 0) -> list[Row]:
    """Split rows with validation rows among them: if they have none, some training rows become those."""
    if any(row.split == "validation" and row.origin == "original" for row in rows):
        return list(rows)
    training = [i for i, row in enumerate(rows) if row.split == "train" and row.origin == "original"]
    names, members = _members([rows[i] for i in training])
    chosen = _draw(members, {"validation"}, seed)
    moved = {i for i, name in zip(training, names, strict=True) if chosen[name] == "validation"}
    return [row.replace(split="validation") if i in moved else row for i, row in enumerate(rows)]


def keep_splits(rows: Sequence[Row], earlier: Iterable[Row]) -> list[Row]:
    """Split rows, with each sentence or group moved back to the one split that it had in `earlier`."""
    had = {match_key(row.text): row.split for row in earlier}
    names, members = _members(rows)
    before = {name: {had.get(match_key(row.text)) for row in unit} - {None} for name, unit in members.items()}
    return [
        row.replace(split=next(iter(splits))) if len(splits) == 1 and row.split not in splits else row
        for row, splits in zip(rows, map(before.__getitem__, names), strict=True)
    ]


def _members(rows: Sequence[Row]) -> tuple[list[str], dict[str, list[Row]]]:
    names = units(rows)
    members: dict[str, list[Row]] = defaultdict(list)
    for row, name in zip(rows, names, strict=True):
        members[name].append(row)
    return names, members


def _draw(members: dict[str, list[Row]], wanted: set[str], seed: int) -> dict[str, Split]:
    frequency = Counter(label for unit in members.values() for row in unit for label in row.counts)
    strata: dict[str | None, list[str]] = defaultdict(list)
    for name in sorted(members, key=lambda name: seeded_rank(name, seed)):
        strata[_stratum(members[name], frequency)].append(name)

    chosen: dict[str, Split] = dict.fromkeys(members, "train")
    for names in strata.values():
        size = held_out_size(len(names))
        # Opposite ends, so that an edit moves rows to and from training only.
        if "test" in wanted:
            chosen.update((name, "test") for name in names[:size])
        if "validation" in wanted:
            chosen.update((name, "validation") for name in names[len(names) - size :])
    return chosen


def _stratum(unit: list[Row], frequency: Counter[str]) -> str | None:
    """A unit's plurality label. With several labels a row or a group, the rarest is the one to spread."""
    if len(unit) == 1 and unit[0].label:
        return unit[0].label
    votes = mean_votes(unit)
    if votes and (unit[0].labels is not None or any(row.group for row in unit)):
        return min(votes, key=lambda label: (frequency[label], label))
    return plurality(votes) if votes else ""

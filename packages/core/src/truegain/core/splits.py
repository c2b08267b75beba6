"""The one rule by which every command divides a corpus into training, validation and test rows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from truegain.core.console import notice
from truegain.core.contract import SPLITS, Row, Split
from truegain.core.groups import require_settled
from truegain.core.memory import no_collection
from truegain.core.text import match_key
from truegain.core.units import units
from truegain.core.votes import mean_votes, plurality

HELD_OUT_SHARE = 0.15


def seeded_rank(key: str, seed: int) -> bytes:
    """A random sort key that depends on nothing but its arguments, so other rows cannot shift it."""
    return hashlib.blake2b(f"{seed}:{key}".encode(), digest_size=8).digest()


def held_out_size(stratum: int) -> int:
    """How many of a stratum's members validate, and how many test. Fewer than three all train."""
    return max(1, round(HELD_OUT_SHARE * stratum)) if stratum >= 3 else 0


def lopsided(rows: Sequence[Row]) -> str | None:
    """A sentence on the shares of split rows, if they lie far from 70/15/15."""
    counts = Counter(row.split for row in rows if row.origin == "original")
    shares = [counts[split] / max(1, counts.total()) for split in SPLITS]
    if not counts or all(abs(share - HELD_OUT_SHARE) <= HELD_OUT_SHARE / 2 for share in shares[1:]):
        return None
    return (
        f"The split comes out at {'/'.join(f'{100 * share:.0f}' for share in shares)} (training, validation, "
        "test) and not 70/15/15, since groups and near copies stay together and very small classes "
        'only train. For other shares, use smaller groups, or give the rows a "split" column.'
    )


@no_collection()
def assign_splits(rows: Sequence[Row], *, seed: int = 0) -> list[Row]:
    """The rows, each with a split: 70/15/15, stratified, keeping copies, near copies and groups together.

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
    found = [row if row.split else row.replace(split=split) for row, split in zip(rows, splits, strict=True)]
    if len(free) == len(members) and (warning := lopsided(found)):
        notice(warning)
    return found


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
    """Split rows, with each unit moved back to the one split that it had in `earlier`.

    Near copies that had several splits keep them, since the leak check leaves those in training out.
    """
    had = {match_key(row.text): row.split for row in earlier}
    names, members = _members(rows)
    before = {name: {had.get(match_key(row.text)) for row in unit} - {None} for name, unit in members.items()}

    def kept(row: Row, splits: set[Split | None]) -> Split | None:
        if len(splits) == 1:
            return next(iter(splits))
        return row.split if row.group else had.get(match_key(row.text), row.split)

    return [row.replace(split=kept(row, before[name])) for row, name in zip(rows, names, strict=True)]


def _members(rows: Sequence[Row]) -> tuple[list[str], dict[str, list[Row]]]:
    names = units(rows)
    members: dict[str, list[Row]] = defaultdict(list)
    for row, name in zip(rows, names, strict=True):
        members[name].append(row)
    return names, members


def _draw(members: dict[str, list[Row]], wanted: set[str], seed: int) -> dict[str, Split]:
    frequency = Counter(label for unit in members.values() for row in unit for label in row.counts)
    strata: dict[str | None, list[str]] = defaultdict(list)
    room = HELD_OUT_SHARE * sum(map(len, members.values()))
    for name in sorted(members, key=lambda name: seeded_rank(name, seed)):
        if not _outgrows(members[name], room):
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


def _outgrows(unit: list[Row], room: float) -> bool:
    """Whether a family of near copies alone would overfill a held-out split, so that it has to train."""
    return len(unit) > room and not any(r.group for r in unit) and len({match_key(r.text) for r in unit}) > 1


def _stratum(unit: list[Row], frequency: Counter[str]) -> str | None:
    """A unit's plurality label. With several labels a row or a group, the rarest is the one to spread."""
    if len(unit) == 1 and unit[0].label:
        return unit[0].label
    votes = mean_votes(unit)
    if votes and (unit[0].labels is not None or any(row.group for row in unit)):
        return min(votes, key=lambda label: (frequency[label], label))
    return plurality(votes) if votes else ""

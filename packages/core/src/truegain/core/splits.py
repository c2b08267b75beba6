"""The one rule by which every command divides a corpus into training, validation and test rows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from truegain.core.contract import SPLITS, Row, Split
from truegain.core.groups import require_settled
from truegain.core.rows.columns import (
    GROUP,
    HELD_OUT,
    HUMAN,
    PURPOSIVE,
    TARGET,
    TRAINING,
    distinct_members,
    keyed,
    label_counts,
    members_by,
    spread,
)
from truegain.core.rows.frame import KEY
from truegain.core.rows.units import units
from truegain.core.runtime.console import notice
from truegain.core.votes import mean_votes, plurality

HELD_OUT_SHARE = 0.15
UNSCORED = "unscored"


def seeded_rank(key: str, seed: int) -> bytes:
    """A random sort key that depends on nothing but its arguments, so other rows cannot shift it."""
    return hashlib.blake2b(f"{seed}:{key}".encode(), digest_size=8).digest()


def held_out_size(stratum: int) -> int:
    """How many of a stratum's members validate, and how many test. Fewer than three all train."""
    return max(1, round(HELD_OUT_SHARE * stratum)) if stratum >= 3 else 0


def split_sizes(frame: pl.DataFrame) -> Counter[Split | None]:
    """How many rows each split has."""
    return Counter(dict(frame["split"].value_counts().iter_rows()))


def lopsided(counts: Counter[Split | None]) -> str | None:
    """A sentence on the shares of the human rows in each split, if they lie far from 70/15/15."""
    shares = [counts[split] / max(1, counts.total()) for split in SPLITS]
    if not counts or all(abs(share - HELD_OUT_SHARE) <= HELD_OUT_SHARE / 2 for share in shares[1:]):
        return None
    return (
        f"The split comes out at {'/'.join(f'{100 * share:.0f}' for share in shares)} (training, validation, "
        "test) and not 70/15/15, since groups and near copies stay together, and very small classes and "
        "the groups of picked rows only train. For other shares, use smaller groups, or give the rows a "
        '"split" column.'
    )


def assign_splits(frame: pl.DataFrame, *, seed: int = 0) -> pl.DataFrame:
    """The rows, each with a split: 70/15/15, stratified, keeping copies, near copies and groups together.

    A split that is there is kept, and passes to the other rows of its sentence or group. Where some human
    rows are marked as test rows, no further ones are drawn; likewise for validation. Synthetic rows
    without a split are training rows. So are rows picked as rare or for doubt, whatever they say, and
    no unit that holds one is drawn for validation or test.
    """
    if misplaced := frame.select((PURPOSIVE & HELD_OUT).sum()).item():
        notice(f"Rows picked as rare or for doubt train, though {misplaced:,} of them name another split.")
        frame = frame.with_columns(split=pl.when(PURPOSIVE).then(pl.lit("train")).otherwise("split"))
    if not frame["split"].has_nulls():
        return frame
    require_settled(frame)
    frame = keyed(frame).with_columns(split=pl.when(~PURPOSIVE).then("split"))
    is_human = frame.select(HUMAN).to_series()
    human = frame.filter(is_human)
    names = units(human)
    # Of a unit's given splits, the last in `SPLITS` counts.
    strongest = pl.col("split").cast(pl.Enum(SPLITS)).max().over(names).cast(pl.String)
    given = human.select(strongest if human["split"].count() else "split").to_series()
    free, marked = given.is_null(), split_sizes(human)
    drawn = _draw(human.filter(free), names.filter(free), {"validation", "test"} - marked.keys(), seed)
    chosen = spread(given.fill_null(spread(drawn, free)), is_human)
    usual = pl.when(~PURPOSIVE).then(pl.coalesce("split", chosen))
    found = frame.with_columns(split=usual.fill_null("train"))
    if free.all() and (warning := lopsided(split_sizes(found.filter(HUMAN, ~PURPOSIVE)))):
        notice(warning)
    return found


def with_validation(frame: pl.DataFrame, *, seed: int = 0) -> pl.DataFrame:
    """Split rows with validation rows among them: if they have none, some training rows become those."""
    if split_sizes(frame.filter(HUMAN))["validation"]:
        return frame
    frame = keyed(frame)
    is_training = frame.select(HUMAN & TRAINING).to_series()
    training = frame.filter(is_training)
    drawn = _draw(training, units(training), {"validation"}, seed)
    return frame.with_columns(split=pl.coalesce(spread(drawn, is_training), "split"))


def keep_splits(rows: Sequence[Row], earlier: Iterable[Row]) -> list[Row]:
    """Split rows, with each unit moved back to the one split that it had in `earlier`.

    Near copies that had several splits keep them, since the leak check leaves those in training out.
    """
    frame = keyed(rows)
    had = dict(keyed(earlier).select(KEY, "split").iter_rows())
    keys, names = frame[KEY].to_list(), units(frame).to_list()
    before: dict[str, set[Split | None]] = defaultdict(set)
    for key, name in zip(keys, names, strict=True):
        before[name] |= {had.get(key)} - {None}

    def kept(row: Row, key: str, splits: set[Split | None]) -> Split | None:
        if row.purposive:
            return "train"
        if len(splits) == 1:
            return next(iter(splits))
        return row.split if row.group else had.get(key, row.split)

    return [
        row.replace(split=kept(row, key, before[name]))
        for row, key, name in zip(rows, keys, names, strict=True)
    ]


def deal_folds(frame: pl.DataFrame, folds: int, kept: pl.Series, *, seed: int = 0) -> list[pl.Series]:
    """A split of the human rows for each fold of a cross-validation, by the units and strata of any split.

    No row is tested twice. A unit with a row that is `kept` or purposive always trains. A unit of a stratum
    that is too small to be scored is `UNSCORED` in one fold: its rows still count towards class shares.
    """
    frame = keyed(frame)
    names, usual = units(frame), frame.select(~PURPOSIVE).to_series()
    is_barred = names.is_in(names.filter(kept | ~usual).implode()).filter(usual)
    members, strata = _strata(frame.filter(usual), names.filter(usual), seed)
    sizes, barred = members.list.len().to_numpy(), is_barred.gather(members.list.first()).to_numpy()
    chosen, random = np.full((folds, len(members)), SPLITS.index("train")), np.random.default_rng(seed)
    for turn, whole in enumerate(strata):
        free = [unit for unit in whole if not barred[unit]]
        if not (held_out_size(len(whole)) and free):
            chosen[(turn + np.arange(len(free))) % folds, free] = len(SPLITS)
            continue
        # The units stand on a circle. Each fold tests one arc of it, and validates on the rows that follow.
        places = (sizes[free].cumsum() - sizes[free] / 2) / sizes[free].sum() + random.random()
        behind = (places * folds - np.arange(folds)[:, None]) % folds
        width = min(HELD_OUT_SHARE * folds * sizes[whole].sum() / sizes[free].sum(), (folds - 1) / 2)
        held = [SPLITS.index("test"), SPLITS.index("validation")]
        chosen[:, free] = np.select([behind < 1, behind < 1 + width], held, SPLITS.index("train"))
    by_row = np.empty((folds, int(usual.sum())), np.intp)
    by_row[:, members.explode(empty_as_null=False)] = chosen.repeat(sizes, axis=1)
    return [spread(pl.Series([*SPLITS, UNSCORED]).gather(each), usual).fill_null("train") for each in by_row]


def _draw(frame: pl.DataFrame, names: pl.Series, wanted: set[str], seed: int) -> pl.Series:
    """A split for each row, by the name of its unit. `wanted` are the held-out splits to fill.

    Purposive rows count for nothing but to bar their units, so adding some leaves the others' split alone.
    """
    usual = frame.select(~PURPOSIVE).to_series()
    is_barred = names.is_in(names.filter(~usual).implode())
    frame, names = frame.filter(usual), names.filter(usual)
    members, strata = _strata(frame, names, seed)
    chosen = np.full(len(members), SPLITS.index("train"))
    barred = is_barred.filter(usual).gather(members.list.first()).to_numpy()
    for whole in strata:
        stratum = [unit for unit in whole if not barred[unit]]
        size = min(held_out_size(len(whole)), len(stratum) // max(1, len(wanted)))
        # Opposite ends, so that an edit moves rows to and from training only.
        if "test" in wanted:
            chosen[stratum[:size]] = SPLITS.index("test")
        if "validation" in wanted:
            chosen[stratum[len(stratum) - size :]] = SPLITS.index("validation")
    by_row = np.empty(len(frame), np.intp)
    by_row[members.explode(empty_as_null=False)] = chosen.repeat(members.list.len())
    return spread(pl.Series(SPLITS).gather(by_row), usual).fill_null("train")


def _strata(frame: pl.DataFrame, names: pl.Series, seed: int) -> tuple[pl.Series, list[list[int]]]:
    """The row numbers of each unit, and for each stratum the units that may be held out, shuffled."""
    members, frequency = members_by(frame, names), label_counts(frame)
    grouped = frame.with_columns(group=pl.when(GROUP.is_not_null()).then(pl.lit("any")))
    kinds, places = distinct_members(grouped, members, [*TARGET, "group"])
    labels = (
        pl.Series([_stratum(unit, frequency) for unit in kinds], dtype=pl.String).gather(places).to_list()
    )
    ranks = [seeded_rank(name, seed) for name in names.gather(members.list.first())]
    large = (members.list.len() > HELD_OUT_SHARE * len(frame)).arg_true()
    outgrown = {unit for unit in large if _is_family(frame[members[unit]])}
    strata = defaultdict(list)
    for unit in sorted(range(len(ranks)), key=ranks.__getitem__):
        # A family that alone would overfill a held-out split has to train.
        if unit not in outgrown:
            strata[labels[unit]].append(unit)
    return members, list(strata.values())


def _is_family(unit: pl.DataFrame) -> bool:
    """Whether a unit is made of near copies, and of no group."""
    return not unit.select(GROUP).to_series().count() and unit[KEY].n_unique() > 1


def _stratum(unit: list[Row], frequency: Counter[str]) -> str | None:
    """A unit's plurality label. With several labels a row or a group, the rarest is the one to spread."""
    if len(unit) == 1 and unit[0].label:
        return unit[0].label
    votes = mean_votes(unit)
    if votes and (unit[0].labels is not None or any(row.group for row in unit)):
        return min(votes, key=lambda label: (frequency[label], label))
    return plurality(votes) if votes else ""

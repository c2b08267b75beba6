"""Picking the rows of a pool that are worth coding, from a model's predictions on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet, label_key
from truegain.core.picking import audit, purposive, sheet
from truegain.core.picking.pool import Pool, require_codes
from truegain.core.picking.record import record_path
from truegain.core.reading.names import own
from truegain.core.reading.table import quoted
from truegain.core.rows.frame import FIELDS, KEY, LINE, to_rows
from truegain.core.runtime.console import notice
from truegain.core.scores import Floats, Ints
from truegain.core.storage.files import atomic_path
from truegain.core.storage.fingerprints import array_fingerprint
from truegain.core.storage.jsonl import write_frame

Purpose = Literal["rare", "doubt", "audit"]


@dataclass(frozen=True)
class Picks:
    """Picked rows in random order. They keep their columns and the model's answers, and have `picked`."""

    frame: pl.DataFrame
    purpose: Purpose
    label_set: LabelSet
    multi_label: bool
    pool: int
    """How many rows there were to pick from."""
    predicted: dict[str, float]
    """Each class's mean probability in the picked rows."""
    predicted_in_pool: dict[str, float]
    sought: list[str]
    """For "rare": the small classes."""
    margin: float | None
    """For "audit": the expected half-width of the widest 95% interval of a share."""

    @property
    def rows(self) -> list[Row]:
        return list(to_rows(self.frame))

    def save(self, out: Path) -> Path | None:
        """Write the rows in full as .jsonl, or else a sheet for coders as .xlsx or .csv.

        A sheet's rows are also written to a record beside it, for `corpus add`. Its path is returned.
        """
        if output_kind(out) == ".jsonl":
            write_frame(out, self.frame)
            return None
        # No sheet is left without its record.
        with atomic_path(out) as partial:
            sheet.write_sheet(partial, self.frame, self.label_set, multi_label=self.multi_label)
            write_frame(record := record_path(out, self.frame), self.frame)
        return record

    def to_dict(self) -> dict[str, Any]:
        shares = {
            name: {"pool": self.predicted_in_pool[name], "picked": share}
            for name, share in self.predicted.items()
        }
        return {
            "for": self.purpose,
            "rows": len(self.frame),
            "pool": self.pool,
            "picked": dict(sorted(self.frame["picked"].value_counts().iter_rows())),
            "sought": self.sought,
            "margin": self.margin,
            "predicted_shares": shares,
        }


def pick(
    pool: Corpus,
    n: int | None = None,
    *,
    purpose: Purpose,
    coded: Corpus | None = None,
    classes: Sequence[str] = (),
    margin: float | None = None,
    by: Sequence[str] = (),
    label_set: LabelSet | None = None,
    seed: int = 0,
) -> Picks:
    """Pick rows to code. None is a copy or near copy of another, or of a coded row.

    Args:
        pool: A model's predictions on uncoded text. Rows that have a label are passed over.
        n: How many rows to pick. If the pool has too few that are no copies, a notice says so.
        purpose: "rare" seeks the small classes, and "doubt" the rows that the model is unsure of; a tenth
            of either is drawn at random. "audit" draws a stratified random sample with its weights.
        coded: The corpus so far. It says which classes are small, and which groups validate or test.
        classes: For "rare": the classes to seek in place of the small ones.
        margin: For "audit", in place of `n`: the wanted half-width of the 95% interval of a share.
        by: For "audit": the columns that shares will be grouped by. Each group gets as many rows.
        label_set: The classes, by default those of `coded`. Further classes of the model are added.
        seed: The seed of the random rows and of the order.
    """
    _check(n, purpose, classes, margin, by)
    if coded:
        require_codes(coded, "--data")
    source, generator = Pool.of(pool, coded, label_set), np.random.default_rng(seed)
    sought: list[str] = []
    if purpose == "audit":
        design = audit.Design.of(source, _groups(source, by))
        n = n or design.rows_for(margin or 0)
        rows, marks = _audit(source, design, n, generator)
        margin = design.margin(n)
    else:
        assert n
        source = source.trainable(coded)
        _require_rows(source, len(source.frame))
        sizes = source.class_sizes
        sizes = n * source.probabilities.mean(axis=0) if sizes is None else sizes
        sought = _sought(source, sizes, classes) if purpose == "rare" else []
        chosen, drawn = purposive.choose(source, n, _gains(source, sought), sizes, generator)
        rows = np.append(chosen, drawn)
        marks = pl.DataFrame({"picked": [purpose] * len(chosen) + ["random"] * len(drawn)})
    _require_rows(source, len(rows))
    if len(rows) < n:
        notice(f"{pool.name} has only {len(rows):,} rows that are neither coded nor copies. All are picked.")
    frame = _without_design(source.frame[rows].drop(KEY, strict=False)).with_columns(marks)
    if purpose == "audit" and frame["predicted_by"].count():
        frame = frame.with_columns(picked_from="predicted_by")

    def means(probabilities: Floats) -> dict[str, float]:
        return dict(zip(source.classes, probabilities.mean(axis=0).tolist(), strict=True))

    return Picks(
        frame[generator.permutation(len(rows))],
        purpose,
        source.label_set,
        source.multi_label,
        len(source.frame),
        means(source.probabilities[rows]),
        means(source.probabilities),
        sought,
        margin,
    )


def output_kind(out: Path) -> str:
    """The ending of a file that picked rows can be written to."""
    if (suffix := out.suffix.lower()) not in (".xlsx", ".csv", ".jsonl"):
        raise TruegainError(f"{out}: give --out a name in .xlsx or .csv for coders, or in .jsonl for an LLM.")
    return suffix


def _check(
    n: int | None, purpose: Purpose, classes: Sequence[str], margin: float | None, by: Sequence[str]
) -> None:
    if purpose not in ("rare", "doubt", "audit"):
        raise TruegainError(f'Rows cannot be picked for "{purpose}". Choose rare, doubt or audit.')
    if classes and purpose != "rare":
        raise TruegainError("--class goes with --for rare.")
    if (margin is not None or by) and purpose != "audit":
        raise TruegainError("--margin and --by go with --for audit.")
    if (n is None) == (margin is None):
        either = "one of --n and --margin" if purpose == "audit" else "the number of rows with --n"
        raise TruegainError(f"Give {either}.")
    if n is not None and n < 1:
        raise TruegainError(f"--n is {n}. Pick at least one row.")
    if margin is not None and not 0 < margin < 0.5:
        raise TruegainError(
            f"--margin is {margin:g}. Give a share, such as 0.03 for three percentage points."
        )


def _without_design(frame: pl.DataFrame) -> pl.DataFrame:
    """Weights and strata that came with the pool do not describe the picks, and become plain columns."""
    given = [field for field in ("sampling_weight", "stratum") if frame[field].count()]
    return frame.with_columns(
        *(pl.col(field).alias(own(field, frame.columns)) for field in given),
        **{field: pl.lit(None, FIELDS[field]) for field in given},
    )


def _require_rows(pool: Pool, count: int) -> None:
    if not count:
        raise TruegainError(
            f"Every row of {pool.name} repeats a coded row, or belongs to a group that validates or tests. "
            "Pick from predictions on other text."
        )


def _sought(pool: Pool, sizes: Floats, classes: Sequence[str]) -> list[str]:
    """The small classes, or the named ones. The model cannot find a class that it never gives a chance."""
    named = [pool.label_set.resolve(name, place="--class").name for name in classes]
    small = named or np.array(pool.classes)[purposive.small_classes(sizes)].tolist()
    known = dict(zip(pool.classes, pool.probabilities.max(axis=0) > 0, strict=True))
    if unknown := [name for name in small if not known[name]]:
        problem = f"{pool.name} gives no row a chance of being {quoted(unknown)}"
        if named or unknown == small:
            raise TruegainError(f"{problem}. Predict with a model that has learned all classes.")
        notice(f"{problem}, so the other small classes are sought.")
    return [name for name in pool.classes if name in small and known[name]]


def _gains(pool: Pool, sought: Sequence[str]) -> Floats:
    """The chance of being of each sought class. With none: the variance of that chance, for every class."""
    if sought:
        return pool.probabilities * np.isin(pool.classes, sought)
    if not (doubt := pool.probabilities * (1 - pool.probabilities)).any():
        raise TruegainError(
            f"{pool.name} has no probabilities between 0 and 1, so it shows no doubt. "
            "Use the output of `trainer predict` with all of its columns."
        )
    return doubt


def _groups(pool: Pool, by: Sequence[str]) -> Ints:
    """Each row's combination of values in these columns, as a number from 0."""
    present = [column.name for column in pool.frame.drop(LINE, KEY, strict=False) if column.count()]
    columns = {label_key(name): name for name in present}
    for name in by:
        if label_key(name) not in columns:
            raise TruegainError(f'{pool.name} has no column "{name}". It has {quoted(present)}.')
    if not by:
        return np.zeros(len(pool.frame), np.intp)
    chosen = dict.fromkeys(name if name in present else columns[label_key(name)] for name in by)
    values = pl.DataFrame([pool.frame[name] for name in chosen]).to_struct()
    return values.rank("dense").to_numpy().astype(np.intp) - 1


def _audit(
    pool: Pool, design: audit.Design, n: int, generator: np.random.Generator
) -> tuple[Ints, pl.DataFrame]:
    if n < (needed := min(audit.FEWEST * (design.group.max() + 1), len(pool.frame))):
        raise TruegainError(
            f"A sample needs {audit.FEWEST} rows of each group, which makes {needed:,}. "
            "Raise --n, or give --by a column with fewer values."
        )
    sample = audit.draw(pool, design, n, generator)
    if len(sample.rows) and (covered := sample.weight.sum() / len(pool.frame)) < 0.995:
        notice(f"About {1 - covered:.0%} of {pool.name} repeats coded rows. The sample stands for the rest.")
    # A stratum's name must not tell coders what the model answered, nor recur in another sample.
    tag = array_fingerprint("audit", sample.rows, sample.weight)[:6]
    numbers = generator.permutation(sample.stratum.max(initial=0) + 1)[sample.stratum] + 1
    strata = pl.Series([f"s{tag}-{number}" for number in numbers], dtype=pl.String)
    marks = pl.DataFrame({"sampling_weight": sample.weight, "stratum": strata})
    return sample.rows, marks.with_columns(picked=pl.lit("audit"))

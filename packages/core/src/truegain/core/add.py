"""Taking the sheets that coders have filled in back into the corpus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import polars as pl

from truegain.core.contract import Row, free_ids
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.groups import group_values
from truegain.core.labels import LabelSet
from truegain.core.picking.codes import Picked, Place, SheetCopy
from truegain.core.picking.pool import is_multi_label, read_answers, require_codes
from truegain.core.picking.record import Record, find_records
from truegain.core.reading import names
from truegain.core.rows.columns import TARGET, is_labelled
from truegain.core.rows.frame import FIELDS, KEY, LINE, from_rows, stack, to_rows
from truegain.core.runtime.console import notice

_ANSWERS = ("prediction", "probabilities", "predicted_by", "model_split", "synthetic_check")
_CODED = " coded"


@dataclass(frozen=True)
class Added:
    """The corpus with the newly coded rows, and what the sheets held."""

    corpus: Corpus
    records: list[Path]
    coders: int
    coded: int
    """Picked rows that have a code."""
    uncoded: int
    """Picked rows that every coder left empty or deleted. They are not added."""
    disputed: int
    """Coded rows on which the coders differ."""
    labels: dict[str, int]
    """How many of the coded rows have each label, or a vote for it."""

    def covers(self, path: Path) -> bool:
        """Whether a file is an earlier result for these rows, so that replacing it loses no codes."""
        try:
            earlier = Corpus.load(path).frame
        except TruegainError:
            return False
        picked = earlier["picked"].is_not_null()
        parts = (earlier.filter(picked), ["text", "picked"]), (earlier.filter(~picked), ["text", *TARGET])
        lost = (part.join(self.corpus.frame, same, "anti", nulls_equal=True) for part, same in parts)
        return picked.any() and is_labelled(earlier).filter(picked).all() and not any(map(len, lost))

    def to_dict(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("coders", "coded", "uncoded", "disputed", "labels")}
        return {"rows": len(self.corpus.frame), **counts}


def add(
    sheets: Sequence[Path | str],
    *,
    to: Corpus | None = None,
    picked: Sequence[Path | str] = (),
    label_set: LabelSet | None = None,
) -> Added:
    """Give picked rows the codes in these sheets. Where several coders have coded a row, it gets their votes.

    Args:
        sheets: Sheets that `corpus pick` wrote, filled in, one for each coder.
        to: The corpus that the rows join. Without it they stand alone, and keep the model's answers.
        picked: The records that `corpus pick` wrote beside the sheets. By default they are looked for.
        label_set: The classes, by default those of `to`. Further classes of the model are added.
    """
    paths = list(map(Path, sheets))
    copies = _copies(paths, list(map(Path, picked)) or find_records(paths))
    records = list(dict.fromkeys(record for copy in copies for _, (record, _), _ in copy.lines))
    if not records:
        raise TruegainError(f"{paths[0]} has no rows.")
    offered = stack([record.frame for record in records])
    # A corpus may well have no codes yet if it was itself the pool.
    if to and len(offered.join(to.frame, "text", "anti")):
        require_codes(to, "--to")
    label_set, probabilities = read_answers(offered, label_set or (to.label_set if to else None))
    multi_label = is_multi_label(offered, probabilities) or (to is not None and to.kind == "multi")
    codes = [copy.codes(label_set, multi_label=multi_label) for copy in copies]
    notes = [copy.notes() for copy in copies]

    places = [(record, number) for record in records for number in range(len(record.frame))]
    rows = [
        _coded(row, place, codes, notes, multi_label)
        for row, place in zip(to_rows(offered), places, strict=True)
    ]
    given = [{tuple(coder[place]) for coder in codes if place in coder} for place in places]
    counts = Counter(label for row in rows for label in row.counts)
    frame = from_rows(rows)
    frame = _joined(to, frame) if to else _with_free_ids(_responding(frame), set())
    return Added(
        Corpus(frame.drop(LINE).with_row_index(LINE, 1), label_set, to.name if to else str(paths[0])),
        [record.path for record in records],
        len(copies),
        sum(map(bool, given)),
        given.count(set()),
        sum(len(answers) > 1 for answers in given),
        {name: counts[name] for name in label_set.names},
    )


def _copies(sheets: Sequence[Path], records: Sequence[Path]) -> list[SheetCopy]:
    if not sheets:
        raise TruegainError("Name the sheets that the coders filled in.")
    for one, other in combinations(sheets, 2):
        if one.samefile(other):
            raise TruegainError(f"{other} is given twice, and would vote twice. Give each coder's copy once.")
    known = Picked(list(map(Record.load, records)))
    return [copy for sheet in sheets for copy in known.copies(sheet)]


def _coded(
    row: Row,
    place: Place,
    codes: Sequence[dict[Place, list[str]]],
    notes: Sequence[dict[Place, str]],
    multi_label: bool,
) -> Row:
    """The row with its target, the notes on it, and each of several coders' own answers."""
    answers = {number: coder[place] for number, coder in enumerate(codes, 1) if place in coder}
    votes = Counter(label for labels in answers.values() for label in labels)
    fields: dict[str, Any] = {}
    if answers and multi_label:
        fields["labels"] = [label for label, count in votes.items() if 2 * count >= len(answers)]
    elif answers:
        fields |= (
            {"votes": dict(votes), "coders": len(answers)} if len(answers) > 1 else {"label": min(votes)}
        )
    further: dict[str, Any] = {}
    if len(codes) > 1:
        further |= {f"coder_{n}": labels if multi_label else labels[0] for n, labels in answers.items()}
    if written := [coder[place] for coder in notes if place in coder]:
        further["coder_note"] = " | ".join(written)
    own = row.model_extra or {}
    displaced = {names.own(name, own): own[name] for name in further if name in own}
    return row.replace(**fields, **further, **displaced)


def _responding(picked: pl.DataFrame) -> pl.DataFrame:
    """The rows that were coded. In a stratum of an audit, they share the weight of those that were not."""
    coded, weight = pl.col(_CODED), pl.col("sampling_weight")
    picked = picked.with_columns(is_labelled(picked).alias(_CODED))
    if skipped := len(picked.filter(weight.is_not_null(), ~coded)):
        notice(
            f"{skipped:,} rows of the audit are not coded, and the others in their strata take their weight. "
            "That is right if they were skipped by chance, and not for what they say."
        )
        lost = picked.select(weight.filter(~coded.any().over("stratum")).sum() / weight.sum()).item()
        if lost:
            notice(
                f"Some strata have no coded row at all, so {lost:.1%} of "
                "the pool is missing from the sample. Have more rows coded before you estimate shares."
            )
        picked = picked.with_columns(weight * (weight.sum() / weight.filter(coded).sum()).over("stratum"))
    return picked.filter(coded).drop(_CODED)


def _joined(corpus: Corpus, picked: pl.DataFrame) -> pl.DataFrame:
    """The corpus's rows, then the coded ones. A row that an earlier `corpus add` brought stays one row."""
    old = corpus.frame.drop(KEY, strict=False)
    same = ["text", "picked", "stratum"]
    earlier = {
        (row.text, row.picked, row.stratum): row
        for row in to_rows(old.join(picked[same], same, "semi", nulls_equal=True))
        if row.labelled
    }
    rows = [
        _settled(row, earlier.get((row.text, row.picked, row.stratum)), corpus) for row in to_rows(picked)
    ]
    new = _responding(from_rows(rows))
    # A model's answers on a few of its rows would make the corpus look like a file of predictions.
    new = new.with_columns(
        group=group_values(new, like=old), **{field: pl.lit(None, FIELDS[field]) for field in _ANSWERS}
    )
    # The pool may have been the uncoded part of this corpus.
    waiting = old.filter(~is_labelled(old)).join(new, ["id", "text"], "semi")
    old = old.join(waiting, "id", "anti").join(new, same, "anti", nulls_equal=True)
    return stack([old, _with_free_ids(new, set(old["id"]))])


def _settled(row: Row, earlier: Row | None, corpus: Corpus) -> Row:
    if earlier is None:
        return row
    if row.labelled and row.counts != earlier.counts:
        raise TruegainError(
            f'{corpus.name} has the picked row "{row.text:.40}" already, with other codes. Give all coders\' '
            "copies in one command, and with --to the corpus as it was before any of them was added."
        )
    kept = row if row.labelled else earlier
    return kept.replace(sampling_weight=row.sampling_weight, id=earlier.id, split=earlier.split)


def _with_free_ids(frame: pl.DataFrame, taken: set[str]) -> pl.DataFrame:
    """A pool and a corpus may both count from 1. The id 7 then becomes 7-1."""
    return frame.with_columns(id=pl.Series(free_ids(frame["id"], taken), dtype=pl.String))

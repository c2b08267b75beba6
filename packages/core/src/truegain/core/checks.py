"""What is wrong with a corpus that can be read: faults, which falsify scores, and warnings."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import polars as pl

from truegain.core.contract import SPLITS, Row, has_derived_id
from truegain.core.corpus import Corpus
from truegain.core.labels import label_key, likely_missing
from truegain.core.leaks import FAILURE, REMEDY
from truegain.core.rows.columns import (
    FAILED,
    HELD_OUT,
    HUMAN,
    TARGET,
    TRAINING,
    Rows,
    is_labelled,
    keyed,
    per_row,
    stacked,
)
from truegain.core.rows.frame import to_rows
from truegain.core.rows.provenance import Ancestry
from truegain.core.rows.units import is_templated, units
from truegain.core.splits import lopsided, split_sizes
from truegain.core.votes import class_counts, pooled_labels

Severity = Literal["fault", "warning"]

_EXAMPLES = 5
_SHOWN_CHARACTERS = 50
# UTF-8 that was once read as Windows-1252 ("Ã¤", "â€"), and the mark of a lost character.
_GARBLED = "Ã[\xa0-\xbfŸ„–œ]|â€|\ufffd"


@dataclass(frozen=True)
class Finding:
    """`count` rows, sentences or labels with one problem. `examples` names a few of them."""

    severity: Severity
    code: str
    count: int
    message: str
    examples: list[str]


def check(corpus: Corpus, *, synthetic: Rows = ()) -> list[Finding]:
    """Find what is wrong with a corpus and with any `synthetic` training rows for it. Faults come first.

    The codes of faults:
        split_overlap: A sentence or a group is in two splits.
        synthetic_leak: A synthetic row copies or quotes a held-out row, or was made from one.
        synthetic_dependent: The synthetic rows without provenance fail the test of independence.

    The codes of warnings:
        synthetic_close: A synthetic row without provenance looks like a rewrite of a held-out row.
        training_leak: A human training row leaks a held-out row.
        lopsided_split: The shares of the split lie far from 70/15/15.
        templated: Most rows of a class are near copies, so a score holds for those templates only.
        synthetic_held_out: A synthetic row is a validation or test row.
        unknown_source: A synthetic row names a source or example that is not in the corpus.
        blank, unlabelled: A row has no text, or no label.
        garbled: A text has signs of a wrong encoding.
        votes_exceed_coders: A label has more votes than the row has coders.
        small_class: A class has no human sentence in some split.
        similar_labels: A rare label is spelled nearly as a frequent one is.
        missing_code: A label such as 99 may mean "not coded".
        conflicting_labels: The rows of a sentence have different labels, and none is in the lead.
    """
    split, further = corpus.split(), keyed(synthetic)
    human, made = split.keyed.filter(HUMAN), stacked(split.keyed.filter(~HUMAN), further)
    findings = [
        *_of_splits(human, drawn=not corpus.frame.filter(HUMAN)["split"].count()),
        *_of_leaks(split, further),
        *_of_synthetic(human, made),
        *_of_rows(stacked(human, made)),
        *_of_labels(corpus, pooled_labels(human)),
    ]
    return sorted((finding for finding in findings if finding.count), key=lambda f: f.severity)


def _found(severity: Severity, code: str, message: str, cases: pl.DataFrame | Iterable[str]) -> Finding:
    if isinstance(cases, pl.DataFrame):
        shown = to_rows(cases.head(_EXAMPLES).select("id", "text", "origin"))
        return Finding(severity, code, len(cases), message, list(map(_name, shown)))
    listed = list(cases)
    return Finding(severity, code, len(listed), message, listed[:_EXAMPLES])


def _name(row: Row) -> str:
    """What finds a row in the user's file: its id, or else the start of its text."""
    if not has_derived_id(row):
        return row.id
    text = " ".join(row.text.split())
    return f"“{text[:_SHOWN_CHARACTERS]}{'…' * (len(text) > _SHOWN_CHARACTERS)}”"


def _blank(frame: pl.DataFrame) -> Iterator[str]:
    before, blank = None, pl.col("text").str.contains(r"^[\s\x1c-\x1f]*$")
    for row in to_rows(frame.select("id", "text", "origin").filter(blank | blank.shift(-1))):
        if row.text.strip():
            before = row
        elif has_derived_id(row):
            yield f"a row after {_name(before)}" if before else "a row at the top"
        else:
            yield row.id


def _of_splits(human: pl.DataFrame, *, drawn: bool) -> Iterator[Finding]:
    yield _found(
        "fault",
        "split_overlap",
        "Rows whose sentence or group is also in another split. Move them, or remove the split column.",
        human.filter(pl.col("split") != pl.col("split").first().over(units(human, near_copies=False))),
    )
    if drawn and (message := lopsided(sizes := split_sizes(human))):
        yield Finding("warning", "lopsided_split", 1, message, [f"{sizes[s]:,} {s} rows" for s in SPLITS])
    if is_templated(human):
        yield _found(
            "warning",
            "templated",
            "Most rows of a class are near copies of one another, so no split can keep near copies apart. "
            "A score says how well a model knows these templates, and nothing about other text.",
            human,
        )


def _of_leaks(corpus: Corpus, synthetic: pl.DataFrame) -> Iterator[Finding]:
    offered = stacked(corpus.keyed.filter(TRAINING), synthetic)
    found = corpus.guard.audit(offered) if len(synthetic) else corpus.audit
    leaking = offered.filter(found.leaking)
    # Some rows of an independent file single out a held-out row by chance.
    by_chance = pl.Series([leak.route == "close" for leak in found.leaks if leak], dtype=pl.Boolean)
    yield _found(
        "fault",
        "synthetic_leak",
        "Synthetic rows that copy, nearly copy or quote a validation or test row, or were made from one. "
        "Training leaves them out.",
        leaking.filter(~HUMAN, ~by_chance),
    )
    yield _found(
        "warning",
        "synthetic_close",
        "Synthetic rows without provenance that lie close to one validation or test row. "
        "Training leaves them out.",
        leaking.filter(by_chance),
    )
    yield _found(
        "warning",
        "training_leak",
        "Human training rows that copy, nearly copy or quote a validation or test row, or share its group. "
        "Training leaves them out.",
        leaking.filter(HUMAN),
    )
    if found.check == "failed":
        failed = offered.filter(pl.Series(found.untraced) if any(found.untraced) else FAILED)
        yield _found("fault", "synthetic_dependent", f"{FAILURE} {REMEDY}", failed)


def _of_synthetic(human: pl.DataFrame, made: pl.DataFrame) -> Iterator[Finding]:
    yield _found(
        "warning",
        "synthetic_held_out",
        "Synthetic rows in validation or test. A score on them is apparent, not true.",
        made.filter(HELD_OUT),
    )
    ancestry = Ancestry(made)
    known = ancestry.names_of(human) | ancestry.named(made["id"])
    yield _found(
        "warning",
        "unknown_source",
        "Synthetic rows made from rows that are not in this corpus, so that a leak cannot be traced.",
        made.filter(~ancestry.has(known.issuperset)) if len(human) else (),
    )


def _of_rows(rows: pl.DataFrame) -> Iterator[Finding]:
    yield _found("warning", "blank", "Rows with no text.", _blank(rows))
    yield _found(
        "warning",
        "garbled",
        'Texts with signs of a wrong encoding, such as "Ã¤" for "ä". Export them again.',
        rows.filter(pl.col("text").str.contains(_GARBLED)),
    )
    yield _found(
        "warning",
        "unlabelled",
        "Rows with no label. They are neither trained on nor scored.",
        rows.filter(~is_labelled(rows)),
    )
    yield _found(
        "warning",
        "votes_exceed_coders",
        'Rows in which a label has more votes than there are "coders".',
        rows.filter(per_row(rows, TARGET, _exceeds_coders)),
    )


def _exceeds_coders(row: Row) -> bool:
    return bool(row.coders and row.votes and max(row.votes.values()) > row.coders)


def _of_labels(corpus: Corpus, sentences: pl.DataFrame) -> Iterator[Finding]:
    present = class_counts(sentences, multi_label=corpus.kind == "multi")
    names = corpus.label_set.names
    used = {split for _, split in present} | {"train"}
    yield _found(
        "warning",
        "small_class",
        "Classes with no human sentence in some split. They cannot be both learned and scored.",
        (name for name in names if len(sentences) and not all(present[name, s] for s in SPLITS if s in used)),
    )
    yield _found(
        "warning",
        "similar_labels",
        "Rare labels that are spelled nearly as a frequent one is. Mend them, or list them as aliases.",
        _slips({name: sum(present[name, split] for split in SPLITS) for name in names}),
    )
    yield _found(
        "warning",
        "missing_code",
        'Labels that may mean "not coded". If so, name them with `corpus import --missing CODE`.',
        likely_missing(names),
    )
    yield _found(
        "warning",
        "conflicting_labels",
        "Sentences whose rows have different labels, with none in the lead. They count for no class.",
        sentences.filter(pl.col("label").is_null()) if corpus.kind == "single" else (),
    )


def _slips(sizes: dict[str, int]) -> Iterator[str]:
    keys = {name: label_key(name) for name in sizes}
    for name, size in sizes.items():
        frequent = {keys[other]: other for other, n in sizes.items() if 0 < 5 * size <= n}
        for close in difflib.get_close_matches(keys[name], frequent, n=1, cutoff=0.8):
            yield f"{name} / {frequent[close]}"

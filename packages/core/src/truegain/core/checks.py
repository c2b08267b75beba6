"""What is wrong with a corpus that can be read: faults, which falsify scores, and warnings."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from truegain.core.contract import SPLITS, Row, derived_id, has_derived_id
from truegain.core.corpus import Corpus
from truegain.core.labels import label_key, likely_missing
from truegain.core.leaks import FAILURE, REMEDY, audit
from truegain.core.memory import no_collection
from truegain.core.provenance import parents
from truegain.core.splits import lopsided
from truegain.core.text import match_key
from truegain.core.units import is_templated, units
from truegain.core.votes import Sentence, pool

Severity = Literal["fault", "warning"]

_EXAMPLES = 5
_SHOWN_CHARACTERS = 50
# UTF-8 that was once read as Windows-1252 ("Ã¤", "â€"), and the mark of a lost character.
_GARBLED = re.compile("Ã[\xa0-\xbfŸ„–œ]|â€|\ufffd")


@dataclass(frozen=True)
class Finding:
    """`count` rows, sentences or labels with one problem. `examples` names a few of them."""

    severity: Severity
    code: str
    count: int
    message: str
    examples: list[str]


@no_collection()
def check(corpus: Corpus, *, synthetic: Sequence[Row] = ()) -> list[Finding]:
    """The findings under the split that every command gives the corpus, faults first."""
    rows = corpus.split().rows
    human = [row for row in rows if row.origin == "original"]
    made = [*(row for row in rows if row.origin == "synthetic"), *synthetic]
    sentences = pool(human)
    findings = [
        *_of_splits(human, drawn=not any(row.split for row in corpus.human)),
        *_of_leaks(rows, synthetic),
        *_of_synthetic(human, made),
        *_of_rows([*human, *made]),
        *_of_labels(corpus, sentences),
    ]
    return sorted((finding for finding in findings if finding.count), key=lambda f: f.severity)


def _found(severity: Severity, code: str, message: str, cases: Iterable[Row | str]) -> Finding:
    listed = list(cases)
    examples = [case if isinstance(case, str) else _name(case) for case in listed[:_EXAMPLES]]
    return Finding(severity, code, len(listed), message, examples)


def _name(row: Row) -> str:
    """What finds a row in the user's file: its id, or else the start of its text."""
    if not has_derived_id(row):
        return row.id
    text = " ".join(row.text.split())
    return f"“{text[:_SHOWN_CHARACTERS]}{'…' * (len(text) > _SHOWN_CHARACTERS)}”"


def _blank(rows: Sequence[Row]) -> Iterator[str]:
    before = None
    for row in rows:
        if row.text.strip():
            before = row
        elif has_derived_id(row):
            yield f"a row after {_name(before)}" if before else "a row at the top"
        else:
            yield row.id


def _of_splits(human: Sequence[Row], *, drawn: bool) -> Iterator[Finding]:
    first: dict[str, Row] = {}
    names = units(human, [match_key(row.text) for row in human])
    yield _found(
        "fault",
        "split_overlap",
        "Rows whose sentence or group is also in another split. Move them, or remove the split column.",
        (
            row
            for row, unit in zip(human, names, strict=True)
            if first.setdefault(unit, row).split != row.split
        ),
    )
    if drawn and (message := lopsided(human)):
        sizes = Counter(row.split for row in human)
        yield Finding("warning", "lopsided_split", 1, message, [f"{sizes[s]:,} {s} rows" for s in SPLITS])
    if is_templated(human):
        yield _found(
            "warning",
            "templated",
            "Most rows of a class are near copies of one another, so no split can keep near copies apart. "
            "A score says how well a model knows these templates, and nothing about other text.",
            human,
        )


def _of_leaks(rows: Sequence[Row], synthetic: Sequence[Row]) -> Iterator[Finding]:
    offered = [*(row for row in rows if row.split == "train"), *synthetic]
    found = audit(offered, rows)
    leaking = [row for row, leak in zip(offered, found.leaks, strict=True) if leak]
    untraced = [row for row, lost in zip(offered, found.untraced, strict=True) if lost]
    # Some rows of an independent file single out a held-out row by chance.
    by_chance = {id(row) for row, route in zip(offered, found.routes, strict=True) if route == "close"}
    yield _found(
        "fault",
        "synthetic_leak",
        "Synthetic rows that copy, nearly copy or quote a validation or test row, or were made from one. "
        "Training leaves them out.",
        (row for row in leaking if row.origin == "synthetic" and id(row) not in by_chance),
    )
    yield _found(
        "warning",
        "synthetic_close",
        "Synthetic rows without provenance that lie close to one validation or test row. "
        "Training leaves them out.",
        (row for row in leaking if id(row) in by_chance),
    )
    yield _found(
        "warning",
        "training_leak",
        "Human training rows that copy, nearly copy or quote a validation or test row, or share its group. "
        "Training leaves them out.",
        (row for row in leaking if row.origin == "original"),
    )
    if found.check == "failed":
        failed = untraced or [row for row in offered if row.synthetic_check == "failed"]
        yield _found("fault", "synthetic_dependent", f"{FAILURE} {REMEDY}", failed)


def _of_synthetic(human: Sequence[Row], made: Sequence[Row]) -> Iterator[Finding]:
    if not made:
        return
    yield _found(
        "warning",
        "synthetic_held_out",
        "Synthetic rows in validation or test. A score on them is apparent, not true.",
        (row for row in made if row.split in ("validation", "test")),
    )
    known = {row.id for row in (*human, *made)} | set(map(derived_id, {row.text for row in human}))
    yield _found(
        "warning",
        "unknown_source",
        "Synthetic rows made from rows that are not in this corpus, so that a leak cannot be traced.",
        (row for row in made if human and not known.issuperset(parents(row))),
    )


def _of_rows(rows: Sequence[Row]) -> Iterator[Finding]:
    yield _found("warning", "blank", "Rows with no text.", _blank(rows))
    yield _found(
        "warning",
        "garbled",
        'Texts with signs of a wrong encoding, such as "Ã¤" for "ä". Export them again.',
        (row for row in rows if not row.text.isascii() and _GARBLED.search(row.text)),
    )
    yield _found(
        "warning",
        "unlabelled",
        "Rows with no label. They are neither trained on nor scored.",
        (row for row in rows if not row.labelled),
    )
    yield _found(
        "warning",
        "votes_exceed_coders",
        'Rows in which a label has more votes than there are "coders".',
        (row for row in rows if row.coders and row.votes and max(row.votes.values()) > row.coders),
    )


def _of_labels(corpus: Corpus, sentences: Sequence[Sentence]) -> Iterator[Finding]:
    multi = corpus.kind == "multi"
    present: dict[str | None, Counter[str | None]] = defaultdict(Counter)
    for sentence in sentences:
        for label in sentence.labels if multi else [sentence.label]:
            present[label][sentence.row.split] += 1
    names = corpus.label_set.names
    used = {split for counts in present.values() for split in counts} | {"train"}
    yield _found(
        "warning",
        "small_class",
        "Classes with no human sentence in some split. They cannot be both learned and scored.",
        (name for name in names if sentences and not all(present[name][s] for s in SPLITS if s in used)),
    )
    yield _found(
        "warning",
        "similar_labels",
        "Rare labels that are spelled nearly as a frequent one is. Mend them, or list them as aliases.",
        _slips({name: present[name].total() for name in names}),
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
        (s.row for s in sentences if corpus.kind == "single" and s.label is None),
    )


def _slips(sizes: dict[str, int]) -> Iterator[str]:
    keys = {name: label_key(name) for name in sizes}
    for name, size in sizes.items():
        frequent = {keys[other]: other for other, n in sizes.items() if 0 < 5 * size <= n}
        for close in difflib.get_close_matches(keys[name], frequent, n=1, cutoff=0.8):
            yield f"{name} / {frequent[close]}"

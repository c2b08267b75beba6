"""What a corpus holds: its classes by split, and what balancing it would take."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any, cast

import polars as pl

from truegain.core.contract import SPLITS
from truegain.core.corpus import Corpus, Kind
from truegain.core.rows.columns import HUMAN, is_labelled, per_text
from truegain.core.text.words import has_case, word_count
from truegain.core.variants import class_sizes, fills
from truegain.core.votes import class_counts, pooled_labels


@dataclass(frozen=True)
class ClassStats:
    """Human sentences with this label, in all and by split. `share` is of all labelled human sentences."""

    sentences: int
    share: float
    train: int
    validation: int
    test: int
    synthetic: int
    """Synthetic sentences in the file."""
    fill: int | None
    """Synthetic rows that bring the class to the paper's target. None for a multi-label corpus."""


@dataclass(frozen=True)
class Stats:
    """A corpus's counts. A repeated sentence counts once, for its plurality label or for each label."""

    rows: int
    kind: Kind
    sentences: int
    ties: int
    unlabelled: int
    synthetic: int
    split_given: bool
    language: str
    spelling: str
    median_words: float
    per_class: dict[str, ClassStats]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def describe(corpus: Corpus) -> Stats:
    """Count a corpus under the split that every command gives it."""
    split = corpus.split()
    multi = corpus.kind == "multi"
    part = pl.when(HUMAN).then("split").otherwise(pl.lit("synthetic"))
    sentences = pooled_labels(split.keyed).with_columns(part)
    counts, human = class_counts(sentences, multi_label=multi), len(sentences.filter(HUMAN))
    ties = sum(counts[None, part] for part in SPLITS)
    needed = {} if multi else fills(class_sizes(split))

    def of_class(name: str) -> ClassStats:
        train, validation, test = (counts[name, part] for part in SPLITS)
        total = train + validation + test
        fill = None if multi else needed.get(name, 0)
        share = total / max(1, human - ties)
        return ClassStats(total, share, train, validation, test, counts[name, "synthetic"], fill)

    frame = corpus.frame
    texts = cast("Sequence[str]", frame["text"])
    return Stats(
        rows=len(frame),
        kind=corpus.kind,
        sentences=human,
        ties=ties,
        unlabelled=len(frame.filter(~is_labelled(frame))),
        synthetic=len(frame.filter(~HUMAN)),
        split_given=not frame.filter(HUMAN)["split"].has_nulls(),
        language=corpus.language,
        spelling=str(corpus.spelling) if has_case(texts) else "in a script without capitals",
        median_words=median(per_text(frame, word_count, pl.Int64).to_list()),
        per_class={name: of_class(name) for name in corpus.label_set.names},
    )

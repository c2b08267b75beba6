"""What a study checks of its corpus before it spends time or money."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from truegain.core.checks import check
from truegain.core.console import notice
from truegain.core.contract import SPLITS, Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.leaks import audit
from truegain.core.splits import keep_splits
from truegain.core.votes import pool
from truegain.study.folder import StudyFolder
from truegain.study.mixed_test import Demand

_MOST_LEAKING = 0.75


def prepare(
    corpus: Corpus, synthetic: Corpus | Sequence[Corpus] | None, out: Path | str | None = None
) -> tuple[Corpus, list[Corpus]]:
    """The human rows, split, and each generator's rows. Those inside the corpus join the first's.

    An edit moves a few rows between splits, which would void the rows that were generated from them. So
    sentences keep the split that an earlier run in `out` gave them.
    """
    given = [synthetic] if isinstance(synthetic, Corpus) else list(synthetic or ())
    if inside := [row for row in corpus.rows if row.origin == "synthetic"]:
        first = given.pop(0) if given else replace(corpus, rows=[])
        given.insert(0, replace(first, rows=inside + first.rows))
    human = replace(corpus, rows=corpus.human).split(need_validation=True)
    if out and not has_own_split(corpus) and (earlier := StudyFolder(Path(out)).earlier_rows(human)):
        drawn, human = human, replace(human, rows=_as_before(human.rows, earlier))
        if human.rows != drawn.rows:
            _require_enough_training(human, Path(out))
    _require_an_answer(human)
    return human, given


def _as_before(rows: list[Row], earlier: list[Row]) -> list[Row]:
    """The same sentences keep their split one by one, even if today's rule would draw another."""
    had = {row.text: row.split for row in earlier}
    if had.keys() != {row.text for row in rows}:
        return keep_splits(rows, earlier)
    return [row.replace(split=had[row.text]) for row in rows]


def _require_enough_training(corpus: Corpus, out: Path) -> None:
    """A kept split may part near copies or groups, and the trainer then leaves their training rows out."""
    training = [row for row in corpus.rows if row.split == "train"]
    leaking = sum(map(bool, audit(training, corpus.rows).routes))
    if leaking > _MOST_LEAKING * len(training):
        raise TruegainError(
            f"In the split that {out} holds, {leaking:,} of {len(training):,} training rows share a group "
            "with a validation or test row, or nearly copy one, so its scores were too high. Delete "
            f"{out / 'split.jsonl'} to have the corpus split anew. The generated rows are kept, but those "
            "made from a new validation or test row are then left out."
        )


def has_own_split(corpus: Corpus) -> bool:
    return any(row.split for row in corpus.human)


def warn_of_flaws(corpus: Corpus) -> list[str]:
    """Print and return what `corpus check` finds."""
    warnings = [f"{f.message} Found: {f.count:,}, such as {', '.join(f.examples)}." for f in check(corpus)]
    for warning in warnings:
        notice(warning)
    return warnings


def _require_an_answer(corpus: Corpus) -> None:
    """Refuse, before anything is spent, a corpus on which the study cannot give an answer."""
    if corpus.kind == "unlabelled":
        raise TruegainError(f"{corpus.name} has no labelled human rows. See `corpus import --help`.")
    if corpus.kind == "multi":
        raise TruegainError(
            f"{corpus.name} has several labels a row, and the paper's variants need one label, or votes. "
            "Use `trainer train` with and without --synthetic, and then `evalkit effect`."
        )
    clear = {sentence.row.split for sentence in pool(corpus.rows) if sentence.label}
    for split in SPLITS:
        if split not in clear:
            raise TruegainError(
                f'{corpus.name} has no labelled rows in the split "{split}", or only tied votes. '
                'Remove its "split" field to have it split 70/15/15, or add rows.'
            )
    if not Demand.of(corpus).train:
        raise TruegainError(f"{corpus.name} has no class small enough to be filled with synthetic rows.")

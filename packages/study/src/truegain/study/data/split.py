"""A study's corpus: split once, as its folder had it before, and refused if it can give no answer."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from truegain.core.contract import SPLITS, Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.splits import keep_splits
from truegain.core.storage.fingerprints import fingerprint
from truegain.core.text.keys import match_key
from truegain.core.variants import class_sizes, fills
from truegain.core.votes import Sentence
from truegain.study.data.folder import StudyFolder, stored_rows

_MOST_LEAKING = 0.75
_ROWS_ARE_KEPT = "The generated rows are kept, but those made from a new held-out row are then left out."


def has_own_split(corpus: Corpus) -> bool:
    return any(row.split for row in corpus.human)


def sentence_counts(corpus: Corpus) -> dict[str, Counter[str | None]]:
    """The sentences in each split, as `label_counts` counts them."""
    parts = {split: [each for each in corpus.sentences if each.row.split == split] for split in SPLITS}
    return {split: label_counts(part, multi_label=corpus.kind == "multi") for split, part in parts.items()}


def split_sizes(corpus: Corpus) -> Counter[str | None]:
    """How many sentences each split has."""
    return Counter(sentence.row.split for sentence in corpus.sentences)


def label_counts(sentences: Iterable[Sentence], *, multi_label: bool) -> Counter[str | None]:
    """Sentences by plurality label, with tied votes under None, or else by each of their labels."""
    if multi_label:
        return Counter(label for sentence in sentences for label in sentence.labels)
    return Counter(sentence.label for sentence in sentences)


def split_corpus(corpus: Corpus, folder: StudyFolder) -> Corpus:
    """The human rows, split.

    An edit moves a few rows between splits, which would void the rows that were generated from them. So
    sentences keep the split that an earlier run in `folder` gave them.
    """
    human = replace(corpus, rows=corpus.human).split(need_validation=True)
    earlier = [] if has_own_split(corpus) else _earlier_rows(human, folder)
    if earlier and (kept := _as_before(human.rows, earlier)) != human.rows:
        human = replace(human, rows=kept)
        _require_enough_training(human, folder)
    _require_an_answer(human)
    return human


def _earlier_rows(corpus: Corpus, folder: StudyFolder) -> list[Row]:
    """The corpus as the folder's last run split it. Empty if there was none, or `corpus` restores it."""
    rows = None if folder.altered(folder.split) else stored_rows(folder.split)
    if not rows or not all(row.split for row in rows):
        if folder.split.exists() and folder.recorded(folder.split).inputs != fingerprint(rows=corpus.rows):
            raise TruegainError(
                f"{folder.split} is damaged or was replaced. Restore it, or delete it to have the corpus "
                f"split anew. {_ROWS_ARE_KEPT}"
            )
        return []
    # An edited corpus is the same one while the smaller of the two has most of its sentences in the larger.
    before, now = ({match_key(row.text) for row in side} for side in (rows, corpus.rows))
    if 2 * len(before & now) <= min(len(before), len(now)):
        raise TruegainError(f"{folder.path} holds a study of another corpus. Choose another --out.")
    return rows


def _as_before(rows: list[Row], earlier: list[Row]) -> list[Row]:
    """The same sentences keep their split one by one, even if today's rule would draw another."""
    had = {row.text: row.split for row in earlier}
    if had.keys() != {row.text for row in rows}:
        return keep_splits(rows, earlier)
    return [row.replace(split="train" if row.purposive else had[row.text]) for row in rows]


def _require_enough_training(corpus: Corpus, folder: StudyFolder) -> None:
    """A kept split may part near copies or groups, and their training rows are then left out."""
    leaking, training = corpus.audit.leaking.sum(), len(corpus.training)
    if leaking > _MOST_LEAKING * training:
        raise TruegainError(
            f"In the split that {folder.path} holds, {leaking:,} of {training:,} training rows share a "
            "group with a validation or test row, or nearly copy one, so its scores were too high. Delete "
            f"{folder.split} to have the corpus split anew. {_ROWS_ARE_KEPT}"
        )


def _require_an_answer(corpus: Corpus) -> None:
    if corpus.kind == "unlabelled":
        raise TruegainError(f"{corpus.name} has no labelled human rows. See `corpus import --help`.")
    for split, labels in sentence_counts(corpus).items():
        if not any(labels):
            raise TruegainError(
                f'{corpus.name} has no labelled rows in the split "{split}", or only tied votes. '
                'Remove its "split" field to have it split 70/15/15, or add rows.'
            )


def require_small_class(corpus: Corpus) -> None:
    if not fills(class_sizes(corpus)):
        raise TruegainError(f"{corpus.name} has no class small enough to be filled with synthetic rows.")

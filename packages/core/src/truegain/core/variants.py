"""The paper's four training sets (its Tables 2 and 3). Validation and test rows are never touched."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from truegain.core.contract import Row, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.rows.columns import HUMAN, TRAINING
from truegain.core.splits import seeded_rank
from truegain.core.votes import Sentence, class_counts, pool, pooled_labels

Variant = Literal["baseline", "1", "2a", "2b"]


@dataclass(frozen=True)
class Balanced:
    """One variant's training rows, a hard label each, and what was left out on the way."""

    train: list[Row]
    original: dict[str, int]
    synthetic: dict[str, int]
    short: dict[str, int]
    """Synthetic rows that a class still lacks."""
    ties: int
    """Training sentences left out because their votes are tied."""
    leaks: int
    """Rows left out because they leak a held-out row."""
    synthetic_check: SyntheticCheck | None


def class_sizes(corpus: Corpus) -> dict[str, int]:
    """Human training sentences by plurality label, or by each of several, in the label set's order."""
    split = corpus.split()
    sentences = pooled_labels(split.keyed.filter(TRAINING).filter(HUMAN, ~split.audit.leaking))
    sizes = class_counts(sentences, multi_label=corpus.kind == "multi")
    return {name: sizes[name, "train"] for name in corpus.label_set.names}


def target_size(sizes: Mapping[str, int]) -> int:
    """The size that classes are cut or filled to: the third largest, or with under four the largest."""
    ranked = sorted(filter(None, sizes.values()), reverse=True)
    return ranked[2] if len(ranked) >= 4 else max(ranked, default=0)


def quotas(
    sizes: Mapping[str, int], variant: Variant, neutral: str | None
) -> tuple[dict[str, int], dict[str, int]]:
    """How many human and how many synthetic rows of each class a variant has, given the human `sizes`."""
    target = target_size(sizes)
    human = {name: size if variant == "baseline" else min(size, target) for name, size in sizes.items()}
    if variant == "2b" and neutral is not None and neutral in sizes:
        human[neutral] = min(sizes[neutral], 2 * target)
    return human, fills(sizes) if variant in ("2a", "2b") else {}


def fills(sizes: Mapping[str, int]) -> dict[str, int]:
    """How many synthetic rows each smaller class needs. A class with no human row is not filled."""
    target = target_size(sizes)
    return {label: target - size for label, size in sizes.items() if 0 < size < target}


def balance(corpus: Corpus, variant: Variant, *, synthetic: Sequence[Row] = (), seed: int = 0) -> Balanced:
    """A variant's training rows. With one seed, each variant contains the rows of the one before it."""
    if corpus.kind in ("multi", "unlabelled"):
        has = "several labels a row" if corpus.kind == "multi" else "no labels"
        raise TruegainError(f"{corpus.name} has {has}. The paper's variants need one label, or votes.")
    split = corpus.split()
    offered = split.training + [row.replace(origin="synthetic", split="train") for row in synthetic]
    offered = [row for row in offered if row.origin == "original" or variant in ("2a", "2b")]
    found = split.audit if offered == split.training else split.guard.audit(offered)
    clean = found.clean(offered)
    sentences = sorted(pool(clean), key=lambda sentence: seeded_rank(sentence.key, seed))

    names = corpus.label_set.names
    human = [sentence for sentence in sentences if sentence.row.origin == "original"]
    human_keys = {sentence.key for sentence in human}
    found_sizes = Counter(sentence.label for sentence in human)
    sizes = {name: found_sizes[name] for name in names}
    quota, wanted = quotas(sizes, variant, corpus.label_set.neutral)

    added = _take((sentence for sentence in sentences if sentence.key not in human_keys), wanted)
    if found.check == "failed":
        # What is left of the file could pass the test, now that its closest rows are gone.
        added = [row.replace(synthetic_check="failed") for row in added]
    got = Counter(row.label for row in added)
    return Balanced(
        train=_take(human, quota) + distinct_ids(added, split.human),
        original=quota,
        synthetic={name: got[name] for name in names},
        short={name: n - got[name] for name, n in wanted.items() if n > got[name]},
        ties=found_sizes[None],
        leaks=len(offered) - len(clean),
        synthetic_check=found.check,
    )


def distinct_ids(synthetic: Sequence[Row], human: Iterable[Row]) -> list[Row]:
    """The synthetic rows, with a prefix on each id that is taken: two files may both count from 1."""
    ids = prefixed_ids((row.id for row in synthetic), {row.id for row in human})
    return [row if row.id == id_ else row.replace(id=id_) for row, id_ in zip(synthetic, ids, strict=True)]


def prefixed_ids(ids: Iterable[str], taken: set[str]) -> Iterator[str]:
    """The ids of `distinct_ids`. Each is added to `taken`."""
    for id_ in ids:
        while id_ in taken:
            id_ = f"syn-{id_}"
        taken.add(id_)
        yield id_


def _take(sentences: Iterable[Sentence], quota: Mapping[str, int]) -> list[Row]:
    left = dict(quota)
    taken = []
    for sentence in sentences:
        if (label := sentence.label) and left.get(label):
            left[label] -= 1
            taken.append(sentence.row.replace(label=label, labels=None, votes=None, coders=None))
    return taken

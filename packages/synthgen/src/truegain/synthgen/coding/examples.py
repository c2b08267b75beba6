"""The coded rows that a labelling prompt shows, and marking them where they are labelled in turn."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from truegain.core.contract import Row, Split, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.splits import seeded_rank
from truegain.core.text.keys import match_key
from truegain.core.text.near_copies import CopyIndex
from truegain.core.votes import Sentence, pool
from truegain.synthgen.coding.texts import addresses_a_model, as_shown
from truegain.synthgen.filters.screen import Screen
from truegain.synthgen.filters.sources import few_of
from truegain.synthgen.settings import Settings
from truegain.synthgen.text.tokens import likely_tokens

_USUAL_COUNT, _USUAL_TOKENS = 100, 5_000
_SHOWN_CHARACTERS = 1_000
_ROWS_AT_ONCE = 5_000


def choose_examples(corpus: Corpus, screen: Screen, settings: Settings) -> list[Sentence]:
    """Human training sentences of a split `corpus` that leak nothing and pass the `screen`, shuffled.

    Half are clear cases, with the classes taking turns, the smallest first. The rest are random, and so show
    how frequent each class is and how often coders disagree.
    """
    sentences = pool(row for row in corpus.human if row.split == "train" and row.weight and row.text.strip())
    if settings.few_examples:
        sentences = _few(sentences)
    sentences.sort(key=lambda sentence: seeded_rank(sentence.key, settings.seed))

    @cache
    def usable(number: int) -> bool:
        sentence = sentences[number]
        objection = screen.objection(sentence.row.text, subject=" ".join(sentence.votes))
        tied = corpus.kind == "single" and not sentence.label
        # Every request shows the examples, so an instruction in one would reach every answer.
        unfit = objection or tied or addresses_a_model(as_shown(sentence.row.text))
        return not (unfit or any(corpus.guard.leaks(sentence.rows)))

    wanted = _count(sentences, corpus) if settings.examples is None else settings.examples
    clear = min(wanted, max(wanted // 2, len(corpus.label_set.labels)))
    turns = [filter(usable, numbers) for numbers in _clearest_first(sentences, corpus)]
    chosen: dict[int, None] = {}
    while turns and len(chosen) < clear:
        found = [(turn, next((n for n in turn if n not in chosen), None)) for turn in turns]
        turns = [turn for turn, number in found if number is not None]
        chosen |= dict.fromkeys([number for _, number in found if number is not None][: clear - len(chosen)])
    others = (number for number in range(len(sentences)) if number not in chosen and usable(number))
    examples = [sentences[number] for number in [*chosen, *islice(others, wanted - len(chosen))]]
    if wanted and not examples:
        raise TruegainError(
            f"{corpus.name} has no human training row that may serve as an example. Add some, or give "
            "--examples 0 to label by the classes' descriptions alone."
        )
    random.Random(settings.seed).shuffle(examples)
    return examples


def excerpt(text: str) -> str:
    """As much of an example as a prompt shows."""
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]} [...]"


def _few(sentences: Sequence[Sentence]) -> list[Sentence]:
    classes = defaultdict(list)
    for sentence in sentences:
        classes[sentence.label].append(sentence.row)
    allowed = {row.id for rows in classes.values() for row in few_of(rows)}
    return [sentence for sentence in sentences if sentence.row.id in allowed]


def _count(sentences: Sequence[Sentence], corpus: Corpus) -> int:
    """A hundred, or fewer long ones, and at least one for each class."""
    tokens = sum(likely_tokens(excerpt(sentence.row.text)) for sentence in sentences[:_USUAL_COUNT])
    fitting = int(_USUAL_TOKENS * len(sentences[:_USUAL_COUNT]) / max(tokens, 1))
    return max(min(_USUAL_COUNT, fitting), len(corpus.label_set.labels))


def _clearest_first(sentences: Sequence[Sentence], corpus: Corpus) -> list[list[int]]:
    """For each class, from the smallest, the numbers of its sentences, by their share of votes for it."""
    shares = defaultdict(list)
    for number, sentence in enumerate(sentences):
        for label in sentence.labels if corpus.kind == "multi" else filter(None, [sentence.label]):
            shares[label].append((-sentence.votes[label] / sum(sentence.votes.values()), number))
    return [[number for _, number in sorted(own)] for own in sorted(shares.values(), key=len)]


class Shown:
    """The `examples` of a split `corpus` as what a model has met: a `core.predictions.columns.Seen`."""

    synthetic_check: SyntheticCheck | None = None

    def __init__(self, examples: Sequence[Sentence], corpus: Corpus) -> None:
        self._copies, self._guard = CopyIndex(example.row.text for example in examples), corpus.guard
        self._groups = {row.group for example in examples for row in example.rows if row.group}
        self._keys = {match_key(row.text) for row in corpus.human if row.group in self._groups}
        self._test = {match_key(row.text) for row in corpus.human if row.split == "test"}

    def splits(self, rows: Iterable[Row]) -> list[Split | None]:
        """ "train" for an example, a near copy of one and a row of its group.

        If the file holds examples and most test rows, it is the corpus, and those are marked too. The model
        is then scored on the same rows as one that was trained.
        """
        found: list[Split | None] = []
        tested = set()
        for chunk in _chunks(iter(rows)):
            texts = [row.text for row in chunk]
            keys = list(map(match_key, texts))
            for row, key, copy in zip(chunk, keys, self._copies.search(texts, keys), strict=True):
                related = key not in self._guard.keys and (
                    copy or key in self._keys or row.group in self._groups
                )
                found.append("train" if related else "test" if key in self._test else None)
            tested.update(self._test.intersection(keys))
        is_corpus = "train" in found and 2 * len(tested) >= len(self._test)
        return found if is_corpus else [None if split == "test" else split for split in found]


def _chunks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        yield chunk

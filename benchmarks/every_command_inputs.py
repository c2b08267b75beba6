"""The inputs of every_command.py: the paper's data in shape and size, times a scale."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property, wraps
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import softmax

from benchmarks.reading_speed import TABLE_1
from truegain.core.corpus import Corpus
from truegain.core.labels import emotions
from truegain.core.pick import pick
from truegain.core.project import SAMPLE
from truegain.core.splits import HELD_OUT_SHARE
from truegain.core.storage.files import atomic_path
from truegain.core.text.keys import match_key
from truegain.core.variants import fills

NAMES = emotions().names
FILLS = fills(dict(zip(NAMES, TABLE_1, strict=True)))
VOTES, SENTENCES, SYNTHETIC = sum(TABLE_1), 19_620, sum(FILLS.values())
SHARES = np.array(TABLE_1) / VOTES
AGREEMENT = 0.6
PICKED = 200
ROWS_A_REQUEST = EXAMPLES = 10


class Texts:
    """Sentences joined from thirds of three others. Halves would give many near copies in a large corpus.

    The first third is from a sentence of the bundled sample, so that a model can learn the label.
    """

    def __init__(self, data: Path) -> None:
        real = pl.read_csv(data / "bundestag" / "sentences.csv.gz")["text"]
        _, self._middles, self._ends = _thirds(real)
        self._openings = {
            label: _thirds(rows["text"])[0] for (label,), rows in pl.read_ndjson(SAMPLE).group_by("label")
        }

    def of(self, labels: Sequence[str], seed: object) -> list[str]:
        pick = random.Random(str(seed)).choice
        return [f"{pick(self._openings[label])} {pick(self._middles)} {pick(self._ends)}" for label in labels]


def _thirds(texts: pl.Series) -> list[list[str]]:
    long = [words for words in map(str.split, texts) if len(words) >= 3]
    return [[" ".join(w[len(w) * n // 3 : len(w) * (n + 1) // 3]) for w in long] for n in range(3)]


texts_of = cache(Texts)


def file(suffix: str) -> Callable[[Callable[["Inputs"], pl.DataFrame]], Any]:
    """Turn a method that gives a table into the path of a file, which is written when first asked for."""

    def decorate(table: Callable[["Inputs"], pl.DataFrame]) -> property:
        @wraps(table)
        def path(self: "Inputs") -> Path:
            target = self.folder / f"{table.__name__}.{suffix}"
            if not target.exists():
                frame = table(self)
                with atomic_path(target) as partial:
                    (frame.write_csv if suffix == "csv" else frame.write_ndjson)(partial)
            return target

        return property(path)

    return decorate


class Inputs:
    def __init__(self, data: Path, work: Path, scale: float) -> None:
        self.data, self.scale, self.folder = data, scale, work / f"inputs-{scale:g}"
        self.sentences = round(SENTENCES * scale)
        self.held_out = round(self.sentences * HELD_OUT_SHARE)
        self.rows_a_class = round(SYNTHETIC * scale / len(FILLS))
        self.folder.mkdir(parents=True, exist_ok=True)

    @file("csv")
    def codings(self) -> pl.DataFrame:
        """A row a vote, with no split."""
        return self._votes.select("text", "label")

    @file("jsonl")
    def unsplit(self) -> pl.DataFrame:
        return self._votes.select("id", "text", "label")

    @file("jsonl")
    def corpus(self) -> pl.DataFrame:
        return self._votes.select("id", "text", "label", "split")

    @file("jsonl")
    def synthetic(self) -> pl.DataFrame:
        """Rows that name their request and its examples, which are training rows."""
        rows = self._synthetic("synthetic", self.scale)
        training = self._votes.filter(split="train")["id"].to_numpy()
        shown = np.random.default_rng(1).choice(training, (len(rows) // ROWS_A_REQUEST + 1, EXAMPLES))
        request = np.arange(len(rows)) // ROWS_A_REQUEST
        provenance = {"request": pl.Series(request).cast(str), "examples": pl.Series(shown.tolist())[request]}
        return rows.with_columns(provenance=pl.DataFrame(provenance).to_struct()).drop("truth")

    @file("jsonl")
    def baseline(self) -> pl.DataFrame:
        """Predictions for the test rows."""
        return self._tested(skill=2.0)

    @file("jsonl")
    def augmented(self) -> pl.DataFrame:
        """Better ones, also for held-out synthetic rows."""
        made = self._synthetic("held-out", self.scale * HELD_OUT_SHARE).with_columns(split=pl.lit("test"))
        answered = made.hstack(_answers(made["truth"].to_numpy(), skill=3.0)).drop("truth")
        return pl.concat(
            [self._tested(skill=2.2).with_columns(origin=pl.lit("original")), answered], how="diagonal"
        )

    @file("jsonl")
    def predicted(self) -> pl.DataFrame:
        """The baseline's predictions for unlabelled sentences of 70 groups."""
        number = pl.int_range(pl.len())
        rows = self._pool.with_columns(party=number % 7, year=2010 + number % 10)
        return rows.hstack(_answers(self._sentences["truth"].to_numpy(), skill=2.0))

    @file("csv")
    def pool(self) -> pl.DataFrame:
        return self._pool

    @file("csv")
    def speeches(self) -> pl.DataFrame:
        """Real, unlabelled sentences."""
        return pl.read_csv(self.data / "bundestag" / "sentences.csv.gz").sample(self.sentences, seed=0)

    @property
    def sheet(self) -> Path:
        """A sheet of `corpus pick`, filled in."""
        target = self.folder / "sheet.csv"
        if not target.exists():
            blank = self.folder / "blank.csv"
            pick(Corpus.load(self.predicted), PICKED, purpose="doubt").save(blank)
            pl.read_csv(blank).with_columns(label=pl.lit(NAMES[0])).write_csv(target)
        return target

    @cached_property
    def _pool(self) -> pl.DataFrame:
        return pl.DataFrame({"text": texts_of(self.data).of(_named(self._sentences["truth"]), "pool")})

    @cached_property
    def _sentences(self) -> pl.DataFrame:
        truth = np.random.default_rng(2).choice(len(NAMES), self.sentences, p=SHARES)
        sizes = [self.held_out, self.held_out, self.sentences - 2 * self.held_out]
        texts = texts_of(self.data).of(_named(truth), "human")
        # A chance repeat could stand in two splits, which `corpus check` would fail.
        seen = Counter[str]()
        for number, text in enumerate(texts):
            texts[number] = "Nun " * seen[match_key(text)] + text
            seen[match_key(text)] += 1
        splits = np.repeat(["test", "validation", "train"], sizes)
        return pl.DataFrame({"text": texts, "truth": truth, "split": splits}).with_row_index("sentence")

    @cached_property
    def _votes(self) -> pl.DataFrame:
        draw, count = np.random.default_rng(3), round(VOTES * self.scale)
        rows = self._sentences[draw.permutation(count) % self.sentences]
        votes = np.where(
            draw.random(count) < AGREEMENT, rows["truth"], draw.choice(len(NAMES), count, p=SHARES)
        )
        return rows.with_columns(label=_named(votes), id=pl.format("vote-{}", pl.int_range(pl.len())))

    def _synthetic(self, name: str, scale: float) -> pl.DataFrame:
        truth = np.repeat(list(map(NAMES.index, FILLS)), [round(n * scale) for n in FILLS.values()])
        labels = _named(truth)
        rows = pl.DataFrame({"text": texts_of(self.data).of(labels, name), "label": labels, "truth": truth})
        return rows.with_columns(
            id=pl.format(name + "-{}", pl.int_range(pl.len())), origin=pl.lit("synthetic")
        )

    def _tested(self, skill: float) -> pl.DataFrame:
        rows = self._votes.filter(split="test")
        answers = _answers(self._sentences["truth"][: self.held_out].to_numpy(), skill)
        return rows.select("id", "text", "label", "split").hstack(answers[rows["sentence"]])


def _named(numbers: NDArray[np.integer]) -> pl.Series:
    return pl.Series(NAMES).gather(numbers)


def _answers(truth: NDArray[np.integer], skill: float) -> pl.DataFrame:
    """Every model has the same luck, so two differ in few sentences, as real ones do."""
    luck = np.random.default_rng(4).normal(size=(len(truth), len(NAMES)))
    logits = skill * np.eye(len(NAMES))[truth] + luck
    probabilities = pl.DataFrame(softmax(logits, axis=1).round(6), schema=NAMES, orient="row").to_struct()
    return pl.DataFrame({"prediction": _named(logits.argmax(axis=1)), "probabilities": probabilities})

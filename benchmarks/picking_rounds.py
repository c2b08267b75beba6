"""Does coding the rows that `corpus pick` chooses teach a model more than coding random ones?

    uv run python -m benchmarks.picking_rounds DATA --work DIR [--runs 10] [--for doubt]

A linear head begins with the 1,000 training sentences of Widmann's small.csv. Rows of small_pool.csv then get
their hidden votes from votes.csv: picked ones in rounds of 250, with a new head after each, or random ones.
Runs differ in their seed. Scores are macro-F1 on the test rows. A finished run is kept in DIR.
"""

import argparse
import json
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.training_quality import MINILM, score
from truegain import trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.pick import Purpose, pick
from truegain.core.storage.files import write_json
from truegain.core.text.keys import match_key

ROUND, ROUNDS = 250, 4
RANDOM_SIZES = (500, 1000, 2000)


class Project:
    """The small corpus, its pool, and coders who answer with the hidden votes."""

    def __init__(self, folder: Path) -> None:
        self.corpus = Corpus.load(folder / "small.csv")
        self.hidden: dict[str, list[Row]] = defaultdict(list)
        for row in Corpus.load(folder / "votes.csv").training:
            self.hidden[match_key(row.text)].append(row)
        self.pool = Corpus.load(folder / "small_pool.csv").rows
        self.test = [sentence for sentence in self.corpus.sentences if sentence.row.split == "test"]
        self.first = self.fit(self.corpus)
        self.predicted = self.first.predict(self.pool)

    def with_codes(self, rows: list[Row]) -> Corpus:
        coded = (own.replace(picked=row.picked) for row in rows for own in self.hidden[match_key(row.text)])
        return replace(self.corpus, rows=[*self.corpus.rows, *{row.id: row for row in coded}.values()])

    def fit(self, corpus: Corpus) -> trainer.LinearModel:
        return trainer.fit_linear(corpus, settings=trainer.Settings(encoder=MINILM))

    def score(self, model: trainer.LinearModel) -> list[float]:
        """Macro-F1 by plurality and by vote."""
        answered = model.predict([sentence.row for sentence in self.test])
        return list(score(self.test, [row.prediction for row in answered]))

    def picked_curve(self, purpose: Purpose, seed: int) -> dict[int, list[float]]:
        corpus, predicted, rows, curve = self.corpus, self.predicted, list[Row](), {}
        for number in range(1, ROUNDS + 1):
            pool = Corpus.of(predicted)
            rows += pick(pool, ROUND, purpose=purpose, coded=corpus, seed=ROUNDS * seed + number).rows
            model = self.fit(corpus := self.with_codes(rows))
            curve[len(rows)] = self.score(model)
            predicted = model.predict(self.pool) if number < ROUNDS else []
        return curve

    def random_curve(self, seed: int) -> dict[int, list[float]]:
        rows = random.Random(seed).sample(self.pool, len(self.pool))
        return {size: self.score(self.fit(self.with_codes(rows[:size]))) for size in RANDOM_SIZES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--for", dest="purpose", choices=["doubt", "rare"], default="doubt")
    options = parser.parse_args()
    project, scores = Project(options.data / "widmann"), defaultdict(list)
    for seed in range(options.runs):
        for arm in (options.purpose, "random"):
            if not (path := options.work / f"{arm}-{seed}.json").exists():
                curve = project.random_curve(seed) if arm == "random" else project.picked_curve(arm, seed)
                write_json(path, curve)
            for size, pair in json.loads(path.read_text(encoding="utf-8")).items():
                scores[arm, int(size)].append(pair)
    print("Further rows, then macro-F1 by plurality and by vote, with the standard errors of their means")
    print(f"{'none':8}{0:5}", np.round(project.score(project.first), 3))
    for (arm, size), runs in sorted(scores.items()):
        error = np.std(runs, axis=0, ddof=1) / len(runs) ** 0.5
        print(f"{arm:8}{size:5}", np.mean(runs, axis=0).round(3), error.round(3))


if __name__ == "__main__":
    main()

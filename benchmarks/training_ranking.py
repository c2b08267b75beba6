"""Which validation score ranks models as their test scores do: log loss, or macro-F1?

    uv run python -m benchmarks.training_ranking votes.csv WORK ...

WORK are folders of `benchmarks.training_few_rows` and `benchmarks.model_labels`. Their Widmann models all
share the validation and test rows. "Macro-F1" is the mean of that by plurality and that by votes.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.training_quality import score
from truegain import trainer
from truegain.core.corpus import Corpus
from truegain.core.votes import Sentence, pool


def models(work: Path, test: list[Sentence]) -> Iterator[list[float]]:
    """For each model: its validation log loss, its two validation scores, and its two test scores."""
    for path in work.glob("widmann-*.json"):
        run = json.loads(path.read_text())
        yield [*run["validation"], *run["test"]]
    for path in work.glob("*/*/*/test.jsonl"):
        answers = {row.text: row.prediction for row in Corpus.load(path).rows}
        if test[0].row.text in answers:
            run = trainer.Training.read(path.with_name("model"))
            validation = run.validation_log_loss, run.validation_macro_f1, run.validation_vote_macro_f1
            yield [*validation, *score(test, [answers[sentence.row.text] for sentence in test])]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path, nargs="+")
    options = parser.parse_args()
    sentences = pool(row for row in Corpus.load(options.corpus).rows if row.split == "test" and row.labelled)
    # A linear head has the same scores with and without the cache, and counts once.
    table = np.unique(np.round([row for work in options.work for row in models(work, sentences)], 4), axis=0)
    print(f"Spearman's correlation with test macro-F1, over {len(table)} models")
    for name, values in {"log loss": -table[:, 0], "macro-F1": table[:, 1:3].mean(axis=1)}.items():
        print(f"validation {name}: {spearmanr(values, table[:, 3:].mean(axis=1)).statistic:.3f}")

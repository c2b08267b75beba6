"""A linear head on BRIGHTER's German training rows, by cross-validation.

    uv run python -m benchmarks.training_brighter deu_train.csv --encoders NAME ...

Each seed cuts the rows into five folds. `trainer train --linear --refit` makes its choices within four of
them and labels the fifth. scikit-learn scores the five folds' answers together.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import MultiLabelBinarizer

from truegain import trainer
from truegain.core.corpus import Corpus


def cross_validate(corpus: Corpus, encoder: str, seed: int) -> tuple[float, float]:
    """The mean validation log loss within the folds, and the macro-F1 across them."""
    rows, losses, gold, answers = corpus.rows, [], [], []
    for taught, held in KFold(5, shuffle=True, random_state=seed).split(rows):
        part = Corpus.of([rows[index] for index in taught], label_set=corpus.label_set)
        model = trainer.fit_linear(part, settings=trainer.Settings(encoder=encoder, refit=True))
        losses.append(model.training.validation_log_loss)
        gold += [rows[index].labels for index in held]
        answers += [row.prediction for row in model.predict([rows[index] for index in held])]
    matrix = MultiLabelBinarizer(classes=corpus.label_set.names).fit_transform
    return np.mean(losses), f1_score(matrix(gold), matrix(answers), average="macro")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--encoders", nargs="+", required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    loaded = Corpus.load(options.corpus)
    for name in options.encoders:
        losses, scores = np.transpose([cross_validate(loaded, name, seed) for seed in options.seeds])
        print(
            f"{name}: log loss {losses.mean():.3f}, macro-F1 {scores.mean():.3f}", scores.round(3), flush=True
        )

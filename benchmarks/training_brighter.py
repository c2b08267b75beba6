"""The trainer on BRIGHTER's German training rows, by cross-validation.

    uv run python -m benchmarks.training_brighter deu_train.csv --work DIR --encoders NAME ... [--epochs N]

Each seed cuts the rows into five folds. `trainer train --linear --refit` makes its choices within four of
them and labels the fifth. With --epochs the encoder is fine-tuned instead, without a refit. scikit-learn
scores the five folds' answers together. A finished fold is kept in DIR and not repeated.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import MultiLabelBinarizer

from truegain import trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus


def answer(taught: list[Row], held: list[Row], corpus: Corpus, settings: trainer.Settings) -> dict:
    if not settings.epochs:
        model = trainer.fit_linear(Corpus.of(taught, label_set=corpus.label_set), settings=settings)
        run, rows = model.training, model.predict(held)
    else:
        # Without a refit, test rows within the fold would be lost to training.
        split = Corpus.of(taught, label_set=corpus.label_set).split().rows
        taught = [row.replace(split="train") if row.split == "test" else row for row in split]
        with TemporaryDirectory() as folder:
            part, out = Corpus(taught, corpus.label_set), Path(folder, "model")
            run = trainer.train(part, out, settings=settings, export=False)
            rows = list(trainer.predict_with_weights(out, held))
    return {"log loss": run.validation_log_loss, "answers": [row.prediction for row in rows]}


def cross_validate(corpus: Corpus, encoder: str, seed: int, options: argparse.Namespace) -> list[float]:
    """The mean validation log loss within the folds, and the macro-F1 across them."""
    settings = trainer.Settings(encoder=encoder, seed=seed, epochs=options.epochs, refit=not options.epochs)
    losses, gold, answers = [], [], []
    for fold, parts in enumerate(KFold(5, shuffle=True, random_state=seed).split(corpus.rows)):
        taught, held = ([corpus.rows[index] for index in part] for part in parts)
        path = options.work / f"{Path(encoder).name}-{options.epochs or 'linear'}-{seed}-{fold}.json"
        if not path.exists():
            path.write_text(json.dumps(answer(taught, held, corpus, settings)))
        run = json.loads(path.read_text())
        losses.append(run["log loss"])
        gold += [row.labels for row in held]
        answers += run["answers"]
    matrix = MultiLabelBinarizer(classes=corpus.label_set.names).fit_transform
    return [np.mean(losses), f1_score(matrix(gold), matrix(answers), average="macro")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--encoders", nargs="+", required=True)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    loaded = Corpus.load(given.corpus)
    for name in given.encoders:
        losses, scores = np.transpose([cross_validate(loaded, name, seed, given) for seed in given.seeds])
        print(
            f"{name}: log loss {losses.mean():.3f}, macro-F1 {scores.mean():.3f}", scores.round(3), flush=True
        )

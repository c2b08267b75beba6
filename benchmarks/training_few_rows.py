"""With a few hundred coded rows, how do the trainer's two models compare with scikit-learn and SetFit?

    uv run --with setfit python -m benchmarks.training_few_rows DATA --work DIR

Each seed draws its own training rows from Widmann or Parrot; validation and test rows stay whole.
All arms have the same encoder. A finished run is kept in DIR and not repeated.

  linear         `trainer train --linear`
  default        `trainer train`
  sklearn        LogisticRegression on the linear head's features, with plurality labels and balanced
                 class weights. The validation rows choose C.
  sklearn-tuned  The same with the trainer's soft targets and decision rule, in place of class weights
  setfit         SetFit on plurality labels, with 20 pairs of each kind a sentence, and the trainer's rule

Seconds are processor time for training, without imports and test rows. They include embedding only what
the cache lacks, so set TRUEGAIN_CACHE to an empty folder to time a first fit.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.sparse import hstack
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from benchmarks.gain_corpora import parrot
from benchmarks.training_quality import MINILM, score
from truegain import trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.splits import seeded_rank
from truegain.core.text.keys import match_key
from truegain.core.votes import pool
from truegain.trainer.data.selection import TrainingData, select
from truegain.trainer.data.tokens import Tokens
from truegain.trainer.loop import linear
from truegain.trainer.loop.validation import Validator
from truegain.trainer.model.embeddings import Embedder
from truegain.trainer.model.ngrams import Ngrams, count_ngrams

Predict = Callable[[list[Row]], list]
INVERSE_PENALTIES = (0.1, 0.3, 1, 3, 10)
NEVER = -30.0


def load(data: Path, name: str) -> Corpus:
    if name == "widmann":
        return Corpus.load(data / "widmann" / "votes.csv").split()
    # Parrot has only 500 seeds, so the rows of train.json that do not validate train too.
    corpus = parrot(data)[0]
    taken = {match_key(row.text) for row in corpus.rows}
    more = [
        row for row in Corpus.load(data / "parrot" / "train.json").rows if match_key(row.text) not in taken
    ]
    return Corpus.of([*corpus.rows, *(row.replace(split="train", id="") for row in more)], name=name).split()


def drawn(corpus: Corpus, size: int, seed: int) -> Corpus:
    sentences = sorted(pool(corpus.training), key=lambda sentence: seeded_rank(sentence.row.id, seed))
    held_out = [row for row in corpus.rows if row.split != "train"]
    return replace(corpus, rows=[row for sentence in sentences[:size] for row in sentence.rows] + held_out)


def ours(corpus: Corpus, settings: trainer.Settings, options: argparse.Namespace, *, linear: bool) -> Predict:
    model = options.work / "model"
    trainer.train(corpus, model, settings=replace(settings, linear=linear), export=False)
    return lambda rows: [row.prediction for row in trainer.predict_with_weights(model, rows)]


def sklearn(corpus: Corpus, settings: trainer.Settings, _: argparse.Namespace, *, tuned: bool) -> Predict:
    data = select(corpus, None, settings if tuned else replace(settings, recipe="paper"))
    vocabulary = linear.spelled_vocabulary(settings.encoder, data.spelling)
    embedder = Embedder.of(settings.encoder)

    def raw(texts: list[str]) -> tuple:
        tokens = Tokens.of(texts, vocabulary.windows)
        assert len(tokens) == len(texts), "a text is longer than one window"
        return embedder.embed(tokens), count_ngrams(tokens, vocabulary.letters, linear._ORDERS)

    def features(embedded, counts):
        return hstack([scaler.transform(embedded) / np.sqrt(embedder.width), ngrams.features(counts)]).tocsr()

    embedded, counts = raw(data.texts)
    scaler, ngrams = StandardScaler().fit(embedded), Ngrams.of(counts, linear._MOST_NGRAMS)
    targets, held = data.targets.tocoo(), features(*raw(data.validation_texts))
    taught = (features(embedded, counts)[targets.row], targets.col, targets.data)
    weighting = None if tuned else "balanced"
    models = [
        LogisticRegression(C=c, class_weight=weighting, max_iter=500).fit(*taught) for c in INVERSE_PENALTIES
    ]
    validator = Validator(data, fits_rule=tuned)
    judged = [(validator(logits(model, held, data), step=0, loss=0), model) for model in models]
    best, model = min(judged, key=lambda pair: pair[0].log_loss if tuned else -pair[0].merit)
    return lambda rows: names(
        best.rule.scores(logits(model, features(*raw([r.text for r in rows])), data)), data
    )


def setfit(corpus: Corpus, settings: trainer.Settings, options: argparse.Namespace) -> Predict:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    data = select(corpus, None, replace(settings, recipe="paper"))
    model = SetFitModel.from_pretrained(settings.encoder)
    arguments = TrainingArguments(
        output_dir=str(options.work / "setfit"),
        num_iterations=20,
        max_steps=options.setfit_steps,
        save_strategy="no",
        report_to="none",
        seed=settings.seed,
    )
    rows = Dataset.from_dict({"text": data.texts, "label": data.targets.indices.tolist()})
    Trainer(model=model, args=arguments, train_dataset=rows).train()

    def answers(texts: list[str]) -> np.ndarray:
        return logits(model.model_head, model.encode(texts), data)

    rule = Validator(data)(answers(data.validation_texts), step=0, loss=0).rule
    return lambda rows: names(rule.scores(answers([row.text for row in rows])), data)


def logits(model: LogisticRegression, features, data: TrainingData) -> np.ndarray:
    every = np.full((features.shape[0], len(data.labels)), NEVER)
    every[:, model.classes_] = np.maximum(model.predict_log_proba(features), NEVER)
    return every


def names(scores: np.ndarray, data: TrainingData) -> list[str]:
    return [data.labels[index] for index in scores.argmax(axis=1)]


ARMS = {
    "linear": partial(ours, linear=True),
    "default": partial(ours, linear=False),
    "sklearn": partial(sklearn, tuned=False),
    "sklearn-tuned": partial(sklearn, tuned=True),
    "setfit": setfit,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="The folder that holds widmann/ and parrot/.")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--encoder", default=MINILM)
    parser.add_argument("--corpora", nargs="+", choices=["widmann", "parrot"], default=["widmann", "parrot"])
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 1000])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--arms", choices=ARMS, nargs="+", default=list(ARMS))
    parser.add_argument("--setfit-steps", type=int, default=-1, help="Cut SetFit short, to time its steps.")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)

    print("corpus, rows, arm: test macro-F1 by plurality and by votes (means), each seed's seconds")
    for name in options.corpora:
        corpus = load(options.data, name)
        test = pool(row for row in corpus.rows if row.split == "test" and row.labelled)
        for size, arm in product(options.rows, options.arms):
            runs = []
            for seed in options.seeds:
                cut = f"-cut-{options.setfit_steps}" * (arm == "setfit" and options.setfit_steps > 0)
                path = options.work / f"{name}-{size}-{arm}{cut}-{seed}.json"
                if not path.exists():
                    few, started = drawn(corpus, size, seed), time.process_time()
                    predict = ARMS[arm](few, trainer.Settings(encoder=options.encoder, seed=seed), options)
                    seconds = time.process_time() - started
                    path.write_text(json.dumps([seconds, predict([sentence.row for sentence in test])]))
                runs.append(json.loads(path.read_text()))
            means = np.mean([score(test, answers) for _, answers in runs], axis=0).round(3)
            print(
                f"{name}, {size}, {arm}{cut}:", means, [round(seconds, 1) for seconds, _ in runs], flush=True
            )


if __name__ == "__main__":
    main()

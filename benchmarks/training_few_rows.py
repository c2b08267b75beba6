"""With a few hundred coded rows, how do the trainer's two models compare with scikit-learn and SetFit?

    uv run --with setfit python -m benchmarks.training_few_rows DATA --work DIR

Each seed draws its own training rows from Widmann or Parrot; validation and test rows stay whole.
All arms have the same encoder. A finished run is kept in DIR and not repeated.

  linear         `trainer train --linear`, with whatever embeddings the cache holds
  linear-first   The same with an empty cache
  default        `trainer train`
  sklearn        LogisticRegression on the linear head's features, with plurality labels and balanced
                 class weights. The validation rows choose C.
  sklearn-tuned  The same with the trainer's soft targets and decision rule, in place of class weights
  setfit         SetFit's contrastive training on plurality labels, with the default's frozen weights,
                 number format and lack of dropout, on as many sentences as the default reads. Its head
                 is fitted as that of sklearn-tuned.

Seconds are processor time for training, without imports and test rows.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import numpy as np
import torch
from scipy.sparse import hstack
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from benchmarks.gain_corpora import parrot
from benchmarks.training_quality import MINILM, score
from benchmarks.training_speed import as_our_default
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
from truegain.trainer.model.hardware import has_bf16
from truegain.trainer.model.ngrams import Ngrams, count_ngrams

# What labels rows, and its validation log loss and macro-F1 by plurality and by votes.
Fitted = tuple[Callable[[list[Row]], list], list]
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


def ours(corpus: Corpus, settings: trainer.Settings, options: argparse.Namespace, *, linear: bool) -> Fitted:
    model = options.work / f"model-{os.getpid()}"
    run = trainer.train(corpus, model, settings=replace(settings, linear=linear), export=False)

    def predict(rows: list[Row]) -> list:
        answers = [row.prediction for row in trainer.predict_with_weights(model, rows)]
        shutil.rmtree(model)
        return answers

    return predict, [run.validation_log_loss, run.validation_macro_f1, run.validation_vote_macro_f1]


def first_fit(corpus: Corpus, settings: trainer.Settings, options: argparse.Namespace) -> Fitted:
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, TRUEGAIN_CACHE=empty):
        return ours(corpus, settings, options, linear=True)


def sklearn(corpus: Corpus, settings: trainer.Settings, _: argparse.Namespace, *, tuned: bool) -> Fitted:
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
    return head(data, features(embedded, counts), lambda texts: features(*raw(texts)), tuned=tuned)


def setfit(corpus: Corpus, settings: trainer.Settings, options: argparse.Namespace) -> Fitted:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    plain, data = (select(corpus, None, replace(settings, recipe=recipe)) for recipe in ("paper", "default"))
    model = SetFitModel.from_pretrained(settings.encoder)
    encoder = model.model_body[0].auto_model
    encoder.set_attn_implementation("eager")
    as_our_default(encoder, settings)
    encoder.forward = torch.autocast("cpu", enabled=has_bf16(torch.device("cpu")))(encoder.forward)
    width = encoder.config.hidden_size
    plan = settings.plan(len(data.texts), width=width)
    arguments = TrainingArguments(
        output_dir=str(options.work / "setfit"),
        num_iterations=20,
        # A step has 16 pairs.
        max_steps=options.setfit_steps or plan.steps * plan.batch_size // 32,
        body_learning_rate=settings.peak_rate(width, plan.batch_size),
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
        seed=settings.seed,
    )
    rows = {"text": plain.texts, "label": plain.targets.indices.tolist()}
    # `datasets` cannot hash a table of some releases of pyarrow, and nothing here is cached.
    with patch("datasets.arrow_dataset.generate_fingerprint", lambda _: uuid4().hex):
        fitting = Trainer(model=model, args=arguments, train_dataset=Dataset.from_dict(rows))
        fitting.train_embeddings(*rows.values())
    scaler = StandardScaler().fit(embedded := model.encode(data.texts))

    def features(embedded: np.ndarray) -> np.ndarray:
        return scaler.transform(embedded) / np.sqrt(embedded.shape[1])

    return head(data, features(embedded), lambda texts: features(model.encode(texts)), tuned=True)


def head(data: TrainingData, taught, features: Callable, *, tuned: bool) -> Fitted:
    """scikit-learn's logistic regression on the `taught` features. The validation rows choose its C."""
    targets, held = data.targets.tocoo(), features(data.validation_texts)
    fit = (taught[targets.row], targets.col, targets.data)
    weighting = None if tuned else "balanced"
    models = [
        LogisticRegression(C=c, class_weight=weighting, max_iter=500).fit(*fit) for c in INVERSE_PENALTIES
    ]
    validator = Validator(data, fits_rule=tuned)
    judged = [(validator(logits(model, held, data), step=0, loss=0), model) for model in models]
    best, model = min(judged, key=lambda pair: pair[0].log_loss if tuned else -pair[0].merit)

    def predict(rows: list[Row]) -> list:
        return names(best.rule.scores(logits(model, features([row.text for row in rows]), data)), data)

    return predict, [best.log_loss, best.macro_f1, best.vote_macro_f1]


def logits(model: LogisticRegression, features, data: TrainingData) -> np.ndarray:
    every = np.full((features.shape[0], len(data.labels)), NEVER)
    every[:, model.classes_] = np.maximum(model.predict_log_proba(features), NEVER)
    return every


def names(scores: np.ndarray, data: TrainingData) -> list[str]:
    return [data.labels[index] for index in scores.argmax(axis=1)]


ARMS = {
    "linear": partial(ours, linear=True),
    "linear-first": first_fit,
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
    parser.add_argument("--setfit-steps", type=int, help="-1 for SetFit's own 40 pairs a row.")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    if "setfit" in options.arms:
        import_module("setfit")

    print("corpus, rows, arm: means of validation log loss, test macro-F1 by plurality and by votes; seconds")
    for name in options.corpora:
        corpus = load(options.data, name)
        test = pool(row for row in corpus.rows if row.split == "test" and row.labelled)
        for size, arm in product(options.rows, options.arms):
            runs = []
            for seed in options.seeds:
                path = options.work / f"{name}-{size}-{arm}-{seed}.json"
                if not path.exists():
                    few, settings = (
                        drawn(corpus, size, seed),
                        trainer.Settings(encoder=options.encoder, seed=seed),
                    )
                    started = time.process_time()
                    predict, validation = ARMS[arm](few, settings, options)
                    run = {"seconds": time.process_time() - started, "validation": validation}
                    run["test"] = score(test, predict([sentence.row for sentence in test]))
                    path.write_text(json.dumps(run))
                runs.append(json.loads(path.read_text()))
            means = np.mean([[run["validation"][0], *run["test"]] for run in runs], axis=0).round(3)
            print(f"{name}, {size}, {arm}:", means, [round(run["seconds"], 1) for run in runs], flush=True)


if __name__ == "__main__":
    main()

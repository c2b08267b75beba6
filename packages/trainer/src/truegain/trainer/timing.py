"""How long a training run will take on this machine, from a few timed steps."""

import time
from dataclasses import replace
from itertools import islice

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.splits import seeded_rank
from truegain.core.votes import pool
from truegain.trainer.data.selection import select
from truegain.trainer.data.tokens import Tokens
from truegain.trainer.loop.fitting import FineTuning
from truegain.trainer.loop.linear import spelled_vocabulary
from truegain.trainer.loop.steps import Progress
from truegain.trainer.model.embeddings import Embedder
from truegain.trainer.model.hardware import training_hardware
from truegain.trainer.model.pretrained import encoder_width
from truegain.trainer.settings import Settings

_ROWS = {"train": 96, "validation": 32}
_RATE = 1e-9
# A model is loaded to train and to predict, and written as its best round and at the end.
_LOADS = 2
# Predictions are made in float32.
_WITHOUT_BF16 = 2.5
# A linear head's fit is not timed. This is what a row and label took on one core of an AMD Zen 5.
_FIT_SECONDS = 7e-5


def seconds_to_train(corpus: Corpus, settings: Settings, *, predictions: int = 0, fits: float = 1) -> float:
    """The time that `train` will take without an early stop.

    Args:
        corpus: Its human rows are counted, and a few are timed.
        settings: Those of the run.
        predictions: How many rows `predict_with_weights` will label afterwards.
        fits: How many linear heads will be fitted on so many rows. They share their embeddings.
    """
    rows = [sentence.row for sentence in pool(corpus.split(need_validation=True).human)]
    if settings.linear:
        rows = [row for row in rows if row.split in _ROWS]
        fitting = fits * _FIT_SECONDS * len(rows) * len(corpus.label_set.names)
        return _seconds_to_embed(corpus, rows, settings) * (1 + predictions / len(rows)) + fitting
    by_split = {split: [row for row in rows if row.split == split] for split in _ROWS}
    plan = settings.plan(len(by_split["train"]), width=encoder_width(settings.encoder))
    # Only the texts' lengths matter, so the labels take turns.
    names = corpus.label_set.names
    few = [
        row.replace(label=names[number % len(names)], labels=None, votes=None)
        for split, size in _ROWS.items()
        for number, row in enumerate(sorted(by_split[split], key=lambda row: seeded_rank(row.id, 0))[:size])
    ]
    brief = replace(settings, batch_size=plan.batch_size, method=None)
    with training_hardware() as hardware:
        marks = [time.perf_counter()]
        run = FineTuning(select(replace(corpus, rows=few), None, brief), brief, hardware)
        loop, examples = run.loop(Progress(_RATE)), run.examples.tokens
        marks.append(time.perf_counter())
        run.network.cache_frozen_layers(examples)
        batches = list(islice(loop.batches(), max(1, len(examples) // plan.batch_size)))
        # The first pass is a warm-up.
        for _ in range(2):
            marks.append(time.perf_counter())
            for batch in batches:
                loop.step(batch, _RATE)
        marks.append(time.perf_counter())
        run.network.logits(replace(examples))
        reading = (time.perf_counter() - marks[4]) / len(examples)
    loading, step = marks[1] - marks[0], (marks[4] - marks[3]) / len(batches)
    read = len(by_split["train"]) / 2 + plan.rounds * len(by_split["validation"])
    read += predictions * (_WITHOUT_BF16 if hardware.bf16 else 1)
    return _LOADS * loading + plan.steps * step + read * reading


def _seconds_to_embed(corpus: Corpus, rows: list[Row], settings: Settings) -> float:
    windows = spelled_vocabulary(settings.encoder, corpus.spelling).windows
    return Embedder.of(settings.encoder).seconds_to_embed(Tokens.of([row.text for row in rows], windows))

"""How long a training run will take on this machine, from a few timed steps."""

import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from truegain.core.corpus import Corpus
from truegain.core.splits import seeded_rank
from truegain.core.votes import pool
from truegain.trainer.hardware import training_hardware
from truegain.trainer.loop import Progress
from truegain.trainer.pretrained import encoder_width
from truegain.trainer.run import Run
from truegain.trainer.settings import Settings

_ROWS = {"train": 96, "validation": 32}
_RATE = 1e-9
# A model is loaded to train and to predict, and written as its best round and at the end.
_LOADS = 2
# Predictions are made in float32.
_WITHOUT_BF16 = 2.5


def seconds_to_train(corpus: Corpus, settings: Settings, *, predictions: int = 0) -> float:
    """The time to train on the corpus's human rows and to predict so many, without an early stop."""
    rows = [sentence.row for sentence in pool(corpus.split(need_validation=True).human)]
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
        run = Run(
            Corpus(few, corpus.label_set, corpus.name), None, Path("unwritten"), brief, hardware, quiet=True
        )
        loop, examples = run.loop(Progress(_RATE)), run.examples.tokens
        marks.append(time.perf_counter())
        run.network.remember(examples)
        batches = list(islice(loop.batches(), max(1, len(examples) // plan.batch_size)))
        # The first pass finds the memory and chooses the kernels.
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

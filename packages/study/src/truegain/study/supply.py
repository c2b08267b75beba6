"""Generating the synthetic rows that a study lacks."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from truegain import synthgen
from truegain.core.console import notice
from truegain.core.corpus import Corpus
from truegain.study.mixed_test import Allocation, Demand, allocate

_TOP_UPS = 5


def generate_rows(
    corpus: Corpus, folder: Path, generator: synthgen.Settings, *, seed: int
) -> tuple[Allocation, dict[str, Any]]:
    """Top up this generator's file in `folder` until it covers training and the mixed test set."""
    path = folder / f"{_file_stem(generator)}.jsonl"
    if generator.method == "replace":
        notice(
            f"No LLM is named, so synthetic rows are made by replacing words with {generator.mask_model}, "
            "at no cost. For new sentences from an LLM, give --model gpt-4o or --base-url."
        )
    notice(f"Synthetic rows: {path}")
    fillable = synthgen.fill_sizes(corpus)
    wanted = {label: count for label, count in Demand.of(corpus).total.items() if label in fillable}
    for _ in range(_TOP_UPS):
        generation = synthgen.generate(corpus, wanted, path, settings=generator)
        allocation = allocate(corpus, generation.rows, seed=seed)
        # A request is held out whole, so its rows beyond the test set's need are lost to training.
        have = Counter(row.label for row in generation.rows)
        wanted = {label: have[label] + n for label, n in allocation.short.items() if label in fillable}
        if generation.short or not wanted:
            break
    for label, reason in generation.reasons.items():
        notice(f'Generation of "{label}" stopped early: {reason}.')
    # Its other figures are those of the last top-up alone.
    figures = generation.to_dict()
    return allocation, {key: figures[key] for key in ("out", "rows", "total", "reasons")}


def _file_stem(generator: synthgen.Settings) -> str:
    """Each generator has its own file, so that one's rows never stand in for another's."""
    parts = (
        [generator.mask_model]
        if generator.method == "replace"
        else [generator.recipe, *generator.chat_models]
    )
    return re.sub(r"[^\w.]+", "-", "-".join([str(generator.method), *parts]))[-150:]

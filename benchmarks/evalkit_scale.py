"""Wall time and peak memory of each evalkit command on files of a given size.

    uv run python -m benchmarks.evalkit_scale SENTENCES.csv.gz [--rows 18000]

The sentences are real, and the labels and probabilities are simulated. Peak memory needs a Unix, and
cannot read lower than this script's own, which the line for --help shows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.evalkit_coverage import World
from truegain.core.corpus import Corpus
from truegain.core.jsonl import write_rows

COMMANDS = [
    "--help",
    "score b.jsonl",
    "effect --baseline b.jsonl --augmented a.jsonl",
    "leakage s.jsonl b.jsonl",
    "errors --baseline b.jsonl --augmented a.jsonl --synthetic s.jsonl",
    "shares a.jsonl --gold b.jsonl --by party,year",
]


def write_files(folder: Path, sentences: Path, rows: int) -> None:
    """Two models' predictions, and as many training rows. Each text joins halves of two sentences."""
    real, random = [row.text for row in Corpus.load(sentences).rows], np.random.default_rng(0)
    pairs = [(real[a], real[b]) for a, b in random.integers(len(real), size=(2 * rows, 2))]
    texts = [a[: len(a) // 2] + b[len(b) // 2 :] for a, b in pairs]
    world = World(rows=rows, probabilities=True)
    gold, runs = world.draw(random)
    for name, logits, own in (("b", runs[0], texts), ("a", runs[1], texts), ("s", runs[1], texts[rows:])):
        made = enumerate(world.corpus(gold, logits).rows)
        filled = (row.replace(text=own[i], party=i % 7, year=2010 + i % 10) for i, row in made)
        write_rows(folder / f"{name}.jsonl", filled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--rows", type=int, default=18_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, or the commands would inherit its peak memory.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_files, Path(folder), arguments.sentences, arguments.rows).result()
        for command in COMMANDS:
            start = time.perf_counter()
            words = [str(Path(sys.executable).with_name("evalkit")), *command.split()]
            process = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            outcome = "failed" if status else f"{time.perf_counter() - start:6.2f} s {megabytes:6.0f} MB"
            print(f"{command.split()[0]:8} {outcome}", flush=True)


if __name__ == "__main__":
    main()

"""How much more of the six smallest emotions does `corpus pick --for rare` find than chance does?

    uv run python -m benchmarks.picking_rare DATA --work DIR

A linear head learns Widmann's training rows and predicts the 6,000 random Bundestag sentences, through the
commands. The truth is a language model's recorded answers, so it is model-labelled. A sentence counts for the
class with the most of its votes, and for none if they are tied.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

import polars as pl

from truegain.core.corpus import Corpus
from truegain.core.votes import plurality

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SMALLEST = ("disgust", "fear", "sadness", "pride", "joy", "enthusiasm")
ROWS, SEEDS = 600, 3


def run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    coded, work = options.data / "widmann" / "votes.csv", options.work
    pool, predictions = work / "pool.csv", work / "predictions.jsonl"
    work.mkdir(parents=True, exist_ok=True)
    pl.read_csv(options.data / "bundestag" / "pool.csv").filter(drawn="random").write_csv(pool)
    if not (work / "model").exists():
        run("trainer", "train", coded, "--linear", "--encoder", MINILM, "--out", work / "model")
    if not predictions.exists():
        run("trainer", "predict", work / "model", pool, "--out", predictions)

    recorded = (options.data / "bundestag" / "model_answers.jsonl").read_bytes().splitlines()
    truth = {row["text"]: plurality(row["answer"]) for row in map(json.loads, recorded)}

    def report(name: str, path: Path) -> None:
        counts = Counter(truth[text] for text in Corpus.load(path).frame["text"])
        share = sum(counts[label] for label in SMALLEST) / counts.total()
        print(f"{name:8}{counts.total():6}{share:7.1%}", {label: counts[label] for label in SMALLEST})

    report("pool", predictions)
    for seed in range(SEEDS):
        out = work / f"picked-{seed}.jsonl"
        choice = "--n", ROWS, "--for", "rare", "--data", coded, "--seed", seed
        run("corpus", "pick", predictions, *choice, "--out", out)
        report(f"seed {seed}", out)


if __name__ == "__main__":
    main()

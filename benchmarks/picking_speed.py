"""The time and memory of `corpus pick` on a large file of predictions.

    uv run python -m benchmarks.picking_speed DATA --work DIR [--rows 1000000]

Each text joins the halves of two Bundestag sentences, and has random probabilities for nine classes.
"""

import argparse
import resource
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.processes import measure
from truegain.core.labels import emotions


def predictions(sentences: pl.Series, rows: int) -> pl.DataFrame:
    generator, classes = np.random.default_rng(0), emotions().names
    first, second = (sentences.gather(generator.integers(len(sentences), size=rows)) for _ in range(2))
    probabilities = generator.dirichlet(np.linspace(0.05, 1, len(classes)), rows).round(6)
    return pl.DataFrame(
        {
            "text": first.str.head(55) + " " + second.str.tail(55),
            "party": generator.choice(list("ABCDEF"), rows),
            "prediction": pl.Series(classes).gather(probabilities.argmax(axis=1)),
            "probabilities": pl.DataFrame(probabilities, classes).to_struct(),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    sentences = pl.read_csv(options.data / "bundestag" / "sentences.csv.gz")["text"]
    predictions(sentences, options.rows).write_ndjson(pool := options.work / "predictions.jsonl")
    for purpose in ("rare", "doubt", "audit"):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        out = options.work / f"{purpose}.xlsx"
        done = measure(["corpus", "pick", pool, "--n", 1000, "--for", purpose, "--out", out])
        processor = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"{purpose:6}{done.seconds:6.1f} s{processor:6.1f} s of processor time{done.megabytes:7.0f} MB")


if __name__ == "__main__":
    main()

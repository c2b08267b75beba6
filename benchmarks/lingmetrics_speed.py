"""The time and memory of `lingmetrics compare`, on Bundestag sentences with the party as their label.

python -m benchmarks.lingmetrics_speed peer SENTENCES.csv.gz     20,000 against 10,000, beside a plain script
python -m benchmarks.lingmetrics_speed paper SENTENCES.csv.gz    the paper's 120,000 against 25,766

Each run is a fresh process. Memory is the peak sum over the command and its workers. The empty cache
holds the spaCy model and nothing else.
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.processes import measure
from truegain.lingmetrics import ensure_model

PAIRS = "10000"
SIZES = {"peer": (20_000, 10_000), "paper": (120_000, 25_766)}


def write_corpora(sentences: Path, sizes: tuple[int, int], folder: Path) -> list[Path]:
    real = pl.read_csv(sentences).select(pl.col("party").fill_null("none"), "text").rows()
    rng = random.Random(0)
    rng.shuffle(real)
    rows = real[: sum(sizes)]
    # Repeats would be parsed once, so rows beyond the real ones join the halves of two sentences.
    while len(rows) < sum(sizes):
        (party, first), (_, second) = ((party, text.split()) for party, text in rng.sample(real, 2))
        rows.append((party, " ".join(first[: len(first) // 2] + second[len(second) // 2 :])))
    rng.shuffle(rows)
    paths = [folder / "original.jsonl", folder / "synthetic.jsonl"]
    for path, part in zip(paths, (rows[: sizes[0]], rows[sizes[0] :]), strict=True):
        pl.DataFrame(part, schema=["label", "text"], orient="row").write_ndjson(path)
    return paths


def run(name: str, command: list[Any], cache: Path) -> float:
    done = measure(command, env=os.environ | {"TRUEGAIN_CACHE": str(cache)})
    result, seconds, gigabytes = json.loads(done.stdout), done.seconds, done.megabytes / 1000
    figures = [*result["ttr"].values(), *result["pos_jsd"].values(), result["ted"]["mean"]]
    print(f"{name}: {seconds:.1f} s, {gigabytes:.2f} GB; TTR, JSD and TED", *(f"{f:.5f}" for f in figures))
    return seconds


def main(part: str, sentences: Path, folder: Path) -> None:
    model = ensure_model("de")
    if model.folder.parent.name == "models":
        shutil.copytree(model.folder, folder / "models" / model.folder.name)
    paths = write_corpora(sentences, SIZES[part], folder)
    ours = [Path(sys.executable).with_name("lingmetrics"), "compare", *paths, "--pairs", PAIRS, "--json"]
    seconds = {
        "empty cache": run("empty cache", ours, folder),
        "parses cached, another seed": run("parses cached, another seed", [*ours, "--seed", "1"], folder),
        "the same command again": run("the same command again", ours, folder),
    }
    if part == "peer":
        script = Path(__file__).with_name("lingmetrics_plain.py")
        plain = run("plain script", [sys.executable, script, model.source, *paths, PAIRS], folder)
        for name, taken in seconds.items():
            print(f"{name}: {plain / taken:.1f} times as fast as the plain script")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=SIZES)
    parser.add_argument("sentences", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.part, arguments.sentences, Path(scratch))

"""What `synthgen label` costs beside its dry run, and how its time and memory grow.

    python -m benchmarks.synthgen_label DATA [--rows 25000 100000]

DATA holds widmann/, goemotions/ and bundestag/. The command runs against `benchmarks.replay_server`, whose
own count of tokens is the bill. With --rows, the texts are distinct pairs of Bundestag sentences.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.replay_server import Replay, serve

COMMAND = Path(sys.executable).with_name("synthgen")
CASES = [
    ("widmann/small_pool.csv", "widmann/small.csv"),
    ("bundestag/pool.csv", "widmann/votes.csv"),
    ("goemotions/small_pool.csv", "goemotions/small.jsonl"),
]


def label(texts: list[str], corpus: Path, url: str, *options: str) -> Any:
    """The command's JSON, for a new output."""
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame({"text": texts}).write_csv(pool := Path(folder, "pool.csv"))
        files = [pool, "--data", corpus, "--out", Path(folder, "out.jsonl")]
        return json.loads(
            subprocess.check_output([COMMAND, "label", *files, "--base-url", url, "--json", *options])
        )


def costs(data: Path) -> None:
    print("| 1,000 texts of | Answered | Requests | Prompt tokens | Cached | Reply tokens | USD | Dry run |")
    for pool, corpus in CASES:
        texts = pl.read_csv(data / pool)["text"].sample(1000, seed=0).to_list()
        with serve(replay := Replay.load((data / pool).parent)) as url:
            estimate = label(texts, data / corpus, url, "--dry-run")["cost"]
            answered = label(texts, data / corpus, url)["answered"]
        billed = replay.billed
        counts = (
            answered,
            billed["requests"],
            billed["fresh"] + billed["cached"],
            billed["cached"],
            billed["completion"],
        )
        cells = " | ".join(f"{count:,}" for count in counts)
        print(f"| {pool} | {cells} | {replay.cost:.3f} | {estimate / replay.cost - 1:+.0%} |", flush=True)


def growth(data: Path, sizes: list[int]) -> None:
    recorded, rng = Replay.load(data / "bundestag").answers, random.Random(0)
    short = [text for text in recorded if len(text) < 90]
    print("| Rows | CPU seconds | Most memory, MB |")
    for size in sorted(sizes):
        pairs = (divmod(number, len(short)) for number in rng.sample(range(len(short) ** 2), size))
        answers = {f"{short[first]} {short[second]}": recorded[short[first]] for first, second in pairs}
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with serve(Replay(answers)) as url:
            label(list(answers), data / "widmann/small.csv", url, "--max-cost", "1000")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"| {size:,} | {seconds:.0f} | {after.ru_maxrss / 1024:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", help="Measure time and memory at these sizes.")
    options = parser.parse_args()
    if options.rows:
        growth(options.data, options.rows)
    else:
        costs(options.data)


if __name__ == "__main__":
    main()

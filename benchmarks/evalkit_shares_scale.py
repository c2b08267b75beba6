"""The time and memory of `evalkit shares` on a million rows in 1,000 groups, with nine classes.

uv run python -m benchmarks.evalkit_shares_scale FOLDER [--rows 1000000] [--format jsonl]
"""

import argparse
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

CLASSES = [f"class{k}" for k in range(9)]


def write(path: Path, rows: int, *, coded: bool) -> None:
    random, prior = np.random.default_rng(rows), np.log(0.6 ** np.arange(9))
    truth = (prior + random.gumbel(size=(rows, 9))).argmax(axis=1)
    odds = np.exp(prior + 1.5 * (1.5 * np.eye(9)[truth] + random.normal(size=(rows, 9))))
    probabilities, names = (odds / odds.sum(axis=1, keepdims=True)).round(4), pl.Series(CLASSES)
    columns = {
        "text": pl.Series(random.bytes(60 * rows).hex(" ", 60).split()),
        "party": pl.Series(random.integers(10, size=rows)).cast(pl.String),
        "date": np.datetime64("1920-01-01") + random.integers(36_525, size=rows),
        "prediction": names.gather(odds.argmax(axis=1)),
        **({"label": names.gather(truth)} if coded else {}),
    }
    frame = pl.DataFrame(columns)
    if path.suffix == ".csv":
        frame.hstack(pl.DataFrame(probabilities, [f"p_{name}" for name in CLASSES])).write_csv(path)
    else:
        frame.with_columns(probabilities=pl.DataFrame(probabilities, CLASSES).to_struct()).write_ndjson(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--format", choices=["jsonl", "csv"], default="jsonl")
    arguments = parser.parse_args()
    corpus, gold = (
        arguments.folder / f"{name}-{arguments.rows}.{arguments.format}" for name in ("all", "gold")
    )
    # A child starts with its parent's peak memory, so another process makes the files.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        if not gold.exists():
            pool.submit(write, corpus, arguments.rows, coded=False).result()
            pool.submit(write, gold, 10_000, coded=True).result()
    for method in ("ppi", "correction"):
        command = ["evalkit", "shares", corpus, "--gold", gold, "--by", "party,date:year", "--method", method]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        print(
            f"{method}: {seconds:.1f} s ({cpu:.1f} s of CPU), {usage.ru_maxrss / 2**20:.2f} GB, exit {status}"
        )

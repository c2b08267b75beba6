"""The time to a fresh process's first answer, and the peak memory of `trainer predict` as its input grows.

    uv run python benchmarks/deploy_footprint.py start MODEL PYTHON
    uv run python benchmarks/deploy_footprint.py memory MODEL SENTENCES.csv.gz

PYTHON is the interpreter of an environment that has only truegain-classifier. Memory is measured on Linux.
"""

import argparse
import csv
import gzip
import os
import statistics
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

FIRST_ANSWER = """
import sys
from truegain.classifier import Classifier
print(Classifier.load(sys.argv[1]).predict(["Ich habe Angst vor dem Winter."])[0].label)
"""


def start(model, python):
    seconds = []
    for _ in range(7):
        started = time.perf_counter()
        subprocess.run([python, "-c", FIRST_ANSWER, model], check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    print(f"First answer and exit: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


def memory(model, sentences):
    for size in (80_000, 800_000):
        with TemporaryDirectory() as scratch:
            source = Path(scratch, "in.csv")
            write_rows(sentences, source, size)
            command = [
                Path(sys.executable).with_name("trainer"),
                "predict",
                model,
                source,
                "--out",
                "o.jsonl",
            ]
            started = time.perf_counter()
            process = subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            print(f"{size:,} rows: {usage.ru_maxrss / 1024:.0f} MiB, {time.perf_counter() - started:.0f} s")


def write_rows(sentences, out, size):
    """The file's rows again and again, each text numbered so that no cache can help."""
    with out.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for number, (header, row) in zip(range(size), cycle(read_rows(sentences)), strict=False):
            if not number:
                writer.writerow(header)
            writer.writerow(
                f"{cell} {number}" if name == "text" else cell for name, cell in zip(header, row, strict=True)
            )


def read_rows(sentences):
    with gzip.open(sentences, "rt", encoding="utf-8", newline="") as file:
        reader = csv.reader(file)
        header = next(reader)
        yield from ((header, row) for row in reader)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["start", "memory"])
    parser.add_argument("model", type=Path)
    parser.add_argument("other", type=Path, metavar="PYTHON|SENTENCES")
    given = parser.parse_args()
    {"start": start, "memory": memory}[given.what](given.model.resolve(), given.other)

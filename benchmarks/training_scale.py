"""The time and memory that `trainer train` takes to start on a million rows.

    uv run python benchmarks/training_scale.py sentences.csv.gz [--rows 1000000] [--encoder NAME]

Each row joins the halves of two sentences, so that hardly any two are alike. Labels are random and no row has
a split. The command is stopped at its first line of progress, 20 seconds into training.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from truegain.core.reading import iter_rows


def write_corpus(sentences: Path, path: Path, rows: int) -> None:
    words = [row.text.split() for row in iter_rows(sentences)]
    draw = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for _ in range(rows):
            first, second = draw.choices(words, k=2)
            text = " ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 :])
            print(json.dumps({"text": text, "label": f"class {draw.randrange(9)}"}), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--encoder", default="FacebookAI/xlm-roberta-base")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        corpus, log = Path(folder, "rows.jsonl"), Path(folder, "log")
        write_corpus(options.sentences, corpus, options.rows)
        trainer = Path(sys.executable).with_name("trainer")
        command = [trainer, "train", corpus, "--encoder", options.encoder, "--out", Path(folder, "model")]
        started, peak = time.monotonic(), 0
        with log.open("wb") as file, psutil.Popen(command, stdout=file, stderr=subprocess.STDOUT) as process:
            while b"Training:" not in log.read_bytes():
                if process.poll() is not None:
                    sys.exit(log.read_text())
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.1)
            process.kill()
        print(log.read_text().strip())
        print(f"{options.rows:,} rows: {time.monotonic() - started:.0f} s, at most {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()

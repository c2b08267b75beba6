"""How often two random parts of one human corpus are called different. They should almost never be.

python benchmarks/lingmetrics_halves.py CORPUS [--rows 200 2000] [--trials 100]

Without --rows, the whole corpus is cut in half.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from truegain.core.corpus import Corpus
from truegain.lingmetrics import compare


def false_alarms(corpus: Corpus, rows: int, trials: int) -> None:
    different, reasons = 0, Counter[str]()
    for seed in range(trials):
        drawn = random.Random(seed).sample(corpus.rows, 2 * rows)
        comparison = compare(*(Corpus(drawn[part::2], corpus.label_set) for part in range(2)), seed=seed)
        different += bool(comparison.different)
        reasons.update(comparison.findings)
    print(f"{rows:,} rows against {rows:,}: different in {different} of {trials} trials", flush=True)
    for reason in reasons:
        print(f"  {reason}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--trials", type=int, default=1)
    arguments = parser.parse_args()
    corpus = Corpus.load(arguments.corpus)
    for rows in arguments.rows or [len(corpus.rows) // 2]:
        false_alarms(corpus, rows, arguments.trials)

"""Leakage in the Widmann corpus: with a row a vote split at random, and with its split by sentence.

    uv run python benchmarks/evalkit_leakage.py VOTES.csv [SYNTHETIC.jsonl]

Near copies are checked against a comparison of every test row with every training row.
"""

import argparse
import random
import time
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Indel

from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.text.keys import match_key
from truegain.core.text.near_copies import NEAR


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("votes", type=Path)
    parser.add_argument("synthetic", type=Path, nargs="?")
    arguments = parser.parse_args()
    corpus = Corpus.load(arguments.votes).split()

    votes = [
        Row(text=row.text, label=label)
        for row in corpus.rows
        for label, count in row.counts.items()
        for _ in range(round(count))
    ]
    random.Random(0).shuffle(votes)
    train, test = votes[: round(0.7 * len(votes))], votes[round(0.85 * len(votes)) :]
    print("A row a vote:", evalkit.leakage(Corpus.of(train), Corpus.of(test)).summary)

    start = time.perf_counter()
    found = evalkit.leakage(corpus, corpus)
    print(f"By sentence ({time.perf_counter() - start:.2f} s):", found.summary)
    trained = [match_key(row.text) for row in corpus.rows if row.split == "train"]
    expected = {
        row.id
        for row in corpus.rows
        if row.split == "test"
        and process.extractOne(
            match_key(row.text), trained, scorer=Indel.normalized_similarity, score_cutoff=NEAR - 1e-6
        )
    }
    listed = {copy.test_id for copy in found.exact + found.near}
    print(f"Comparing all pairs finds {len(expected)}: {len(expected - listed)} were missed.")
    if arguments.synthetic:
        synthetic = Corpus.load(arguments.synthetic, synthetic=True)
        print("With synthetic rows:", evalkit.leakage(corpus, corpus, synthetic=synthetic).summary)


if __name__ == "__main__":
    main()

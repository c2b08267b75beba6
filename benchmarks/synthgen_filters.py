"""The filters' speed, their false rejections, and the duplicates that they find.

python benchmarks/synthgen_filters.py DATA

DATA holds bundestag/, widmann/, parrot/ and goemotions/. --show prints examples of each rejection.
"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import Path

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import Indel

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.text.keys import match_key
from truegain.core.text.near_copies import NEAR
from truegain.synthgen.filters.checks import Filter
from truegain.synthgen.filters.sources import SourceRows

CHECKED, CORPUS = 25_766, 120_000
COPIES = ("copy", "near copy")


def judge(corpus: list[str], texts: list[str]) -> list[str | None]:
    """Each text's verdict, as a run would give it, and everything that a run prepares for that."""
    checker = Filter(SourceRows(Corpus.of(Row(text=text, label="any") for text in corpus)))
    verdicts: list[str | None] = []
    for text in texts:
        verdicts.append(checker.check(Row(text=text)))
        if verdicts[-1] is None:
            checker.remember(text)
    return verdicts


def report(name: str, texts: list[str], verdicts: list[str | None], show: bool) -> None:
    tally = Counter(filter(None, verdicts))
    other = tally.total() - sum(tally[reason] for reason in COPIES)
    print(f"{name}: {len(texts):,} rows; rejected {dict(tally.most_common())}")
    shares = [f"{n / len(texts):.2%}" for n in (other, other + tally["near copy"], tally.total())]
    print("  other than as copies: {}; with near copies: {}; with exact ones too: {}".format(*shares))
    for reason in tally if show else ():
        for text in [text for text, found in zip(texts, verdicts, strict=True) if found == reason][:8]:
            print(f"    {reason}: {text[:170]!r}")


def bundestag(data: Path, show: bool) -> None:
    sentences = pl.read_csv(data / "bundestag" / "sentences.csv.gz")["text"].to_list()
    rng = random.Random(0)
    rng.shuffle(sentences)
    checked, corpus = sentences[:CHECKED], sentences[CHECKED:]
    # Too few real sentences are left, so the rest of the corpus joins the halves of two.
    real = [text.split() for text in corpus]
    while len(corpus) < CORPUS:
        first, second = rng.sample(real, 2)
        corpus.append(" ".join(first[: len(first) // 2] + second[len(second) // 2 :]))
    start = time.perf_counter()
    verdicts = judge(corpus, checked)
    print(f"{CHECKED:,} rows against {CORPUS:,}: {time.perf_counter() - start:.1f} s, preparation included")
    report("Bundestag", checked, verdicts, show)


def widmann(data: Path, show: bool) -> None:
    human = pl.read_csv(data / "widmann" / "votes.csv")["Text"].to_list()
    synthetic = pl.read_ndjson(data / "widmann" / "synthetic.jsonl")["text"].to_list()
    report("Widmann synthetic", synthetic, judge(human, synthetic), show)


def parrot(data: Path, show: bool) -> None:
    rows = json.loads((data / "parrot" / "balanced_llama-2-70b_augmented.json").read_text(encoding="utf-8"))
    texts = [row["augmented_text"] or "" for row in rows]
    verdicts = judge(list({row["text"]: None for row in rows}), texts)
    report("Parrot Llama", texts, verdicts, show)
    kept = [match_key(text) for text, verdict in zip(texts, verdicts, strict=True) if verdict is None]
    every_pair = process.cdist(kept, kept, scorer=Indel.normalized_similarity, score_cutoff=NEAR)
    missed = ((every_pair > 0).sum() - len(kept)) // 2
    print(f"  repeated strings in the file: {len(texts) - len(set(texts)):,}")
    print(
        f"  left among the {len(kept):,} accepted: {len(kept) - len(set(kept))} repeats, {missed} near pairs"
    )


def english(data: Path, show: bool) -> None:
    """Short English text offered to a German corpus, all of which should be rejected."""
    human = pl.read_csv(data / "widmann" / "votes.csv")["Text"].to_list()
    lines = (data / "goemotions" / "dev.tsv").read_text(encoding="utf-8").splitlines()[:2000]
    texts = [line.split("\t")[0] for line in lines]
    passed = [text for text, verdict in zip(texts, judge(human, texts), strict=True) if verdict is None]
    print(
        f"English comments accepted as German: {len(passed)} of {len(texts):,}", passed[:15] if show else ""
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    for part in (bundestag, widmann, parrot, english):
        part(arguments.data, arguments.show)

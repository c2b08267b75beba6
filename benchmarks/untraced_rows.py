"""The test of independence on real synthetic files whose provenance is removed.

    uv run python benchmarks/untraced_rows.py DATA

DATA holds `widmann/` and `parrot/`. Parrot's GPT-4 file rewrites the tweets in `base.json`. Its Llama file
was prompted with them too, but mostly tells of other things.
"""

import argparse
from pathlib import Path

from truegain.core.contract import Row
from truegain.core.corpus import Corpus


def untraced(path: Path) -> list[Row]:
    return [row.replace(provenance=None) for row in Corpus.load(path, synthetic=True).rows]


def marked(path: Path, split: str | None) -> list[Row]:
    return [Row(text=row.text, label=row.label, split=split) for row in Corpus.load(path).rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    widmann, parrot = data / "widmann", data / "parrot"
    votes = Corpus.load(widmann / "votes.csv").split()
    seeds_train = Corpus.of(marked(parrot / "base.json", "train") + marked(parrot / "test.json", "test"))
    at_random = Corpus.of(marked(parrot / "base.json", None)).split()
    gpt, llama = parrot / "balanced_gpt-4_augmented.json", parrot / "balanced_llama-2-70b_augmented.json"
    cases = {
        "Widmann, synthetic.jsonl": (votes, widmann / "synthetic.jsonl"),
        "Widmann, synthetic_diverse.jsonl": (votes, widmann / "synthetic_diverse.jsonl"),
        "Widmann, Parrot's GPT-4 file (unrelated)": (votes, gpt),
        "Parrot, GPT-4, all seeds train": (seeds_train, gpt),
        "Parrot, GPT-4, seeds split at random": (at_random, gpt),
        "Parrot, Llama 2, all seeds train": (seeds_train, llama),
        "Parrot, Llama 2, seeds split at random": (at_random, llama),
    }
    print("| Corpus and file | Test | Rows left out |\n|---|---|---:|")
    for name, (corpus, path) in cases.items():
        found = corpus.guard.audit(untraced(path))
        lost = sum(map(bool, found.leaks)) / len(found.leaks)
        print(f"| {name} | {'fails' if found.check == 'failed' else 'passes'} | {lost:.1%} |")


if __name__ == "__main__":
    main()

"""How many rows of real corpora the screen holds back. It prints counts, and no text.

python benchmarks/synthgen_screen.py DATA

DATA holds bundestag/, widmann/ and goemotions/.
"""

import argparse
from pathlib import Path

import polars as pl

from truegain.synthgen.filters.screen import Screen


def corpora(data: Path) -> dict[str, list[str]]:
    files = (data / "goemotions" / name for name in ("train.tsv", "dev.tsv"))
    lines = (line for file in files for line in file.read_text(encoding="utf-8").splitlines())
    return {
        "Widmann and Wich": pl.read_csv(data / "widmann" / "votes.csv")["Text"].to_list(),
        "Widmann, model-written": pl.read_ndjson(data / "widmann" / "synthetic.jsonl")["text"].to_list(),
        "Bundestag": pl.read_csv(data / "bundestag" / "sentences.csv.gz")["text"].to_list(),
        "GoEmotions": [line.split("\t")[0] for line in lines],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    screen = Screen()
    for name, texts in corpora(parser.parse_args().data).items():
        held = sum(map(screen.sexualises_minors, texts))
        print(f"{name}: {held:,} of {len(texts):,} rows ({held / len(texts):.2%})")

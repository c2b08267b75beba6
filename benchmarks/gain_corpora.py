"""The corpora of the results page, from the folder that holds them."""

from dataclasses import replace
from pathlib import Path

from truegain.core.corpus import Corpus
from truegain.core.splits import seeded_rank
from truegain.core.text.keys import match_key

PARROT_VALIDATION = 1000


def widmann(data: Path) -> tuple[Corpus, Corpus]:
    corpus = Corpus.load(data / "widmann" / "votes.csv")
    rows = Corpus.load(data / "widmann" / "synthetic.jsonl", label_set=corpus.label_set, synthetic=True)
    return corpus, rows


def parrot(data: Path) -> tuple[Corpus, list[Corpus]]:
    """The seeds train, other rows of train.json validate, and test.json tests."""
    home = data / "parrot"
    seeds, pool, test = (Corpus.load(home / f"{name}.json").rows for name in ("base", "train", "test"))
    taken = {match_key(row.text) for row in seeds + test}
    others = sorted((r for r in pool if match_key(r.text) not in taken), key=lambda r: seeded_rank(r.id, 0))
    parts = {"train": seeds, "validation": others[:PARROT_VALIDATION], "test": test}
    corpus = _joined(parts, "Parrot")
    files = {"GPT-4": "balanced_gpt-4_augmented.json", "Llama-2": "balanced_llama-2-70b_augmented.json"}
    return corpus, [
        replace(Corpus.load(home / file, label_set=corpus.label_set, synthetic=True), name=name)
        for name, file in files.items()
    ]


def with_dev(train: Path, dev: Path, name: str) -> Corpus:
    """The dev set is the test set here, so validation rows are split from the training rows."""
    return _joined({"train": Corpus.load(train).rows, "test": Corpus.load(dev).rows}, name)


def _joined(parts: dict[str, list], name: str) -> Corpus:
    rows = (row.replace(split=split, id="") for split, rows in parts.items() for row in rows)
    return Corpus.of(rows, name=name)

"""The models that a study compares, and what each is trained on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.variants import VARIANTS, Variant, balance
from truegain.core.votes import pool

BASELINE = "baseline"
MODEL_1 = "model 1"
MODEL_2A = "model 2a"
MODEL_2B = "model 2b"


@dataclass(frozen=True)
class Arm:
    name: str
    description: str
    recipe: Literal["default", "paper"]
    train: list[Row]
    oversample: bool = False

    @property
    def slug(self) -> str:
        return self.name.replace(" ", "-")

    @property
    def uses_synthetic(self) -> bool:
        return any(row.origin == "synthetic" for row in self.train)

    def sizes(self, origin: str) -> Counter[str | None]:
        """Training sentences of one origin by plurality label. Tied votes count under None."""
        return Counter(sentence.label for sentence in pool(self.train) if sentence.row.origin == origin)


_PAPER_ARMS: dict[Variant, tuple[str, str]] = {
    "baseline": (BASELINE, "all human rows, unbalanced"),
    "1": (MODEL_1, "the largest classes cut down"),
    "2a": (MODEL_2A, "model 1, with the smaller classes filled with synthetic rows"),
    "2b": (MODEL_2B, "model 2a, with further human rows of the neutral class"),
}


def plan_arms(corpus: Corpus, synthetic: Sequence[Row], *, seed: int) -> list[Arm]:
    """The paper's four variants, and the trainer's own recipe: plain, with repeats, with synthetic rows."""
    human = [row for row in corpus.human if row.split == "train"]
    papers: list[Arm] = []
    for variant in VARIANTS:
        name, description = _PAPER_ARMS[variant]
        train = balance(corpus, variant, synthetic=synthetic, seed=seed).train
        # With few classes nothing is cut, and without a neutral class nothing is doubled.
        if papers and len(train) == len(papers[-1].train):
            description = f"for this corpus, the same rows as {papers[-1].name}"
        papers.append(Arm(name, description, "paper", train))
    return [
        *papers,
        Arm("control", "all human rows, with a decision rule fitted to the imbalance", "default", human),
        Arm(
            "oversampled",
            "the control, with the smaller classes' human rows repeated",
            "default",
            human,
            oversample=True,
        ),
        Arm("augmented", "the control, with model 2a's synthetic rows", "default", [*human, *synthetic]),
    ]

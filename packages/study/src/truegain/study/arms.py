"""The models that a study compares, and what each is trained on."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from truegain.core.contract import Row, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.splits import seeded_rank
from truegain.core.variants import Variant, balance
from truegain.core.votes import pool
from truegain.study.settings import DOSES, Settings
from truegain.study.supply import Source
from truegain.trainer import DEFAULT_METHOD, METHODS, MethodName

BASELINE = "baseline"
MODEL_1 = "model 1"
MODEL_2A = "model 2a"
MODEL_2B = "model 2b"
CONTROL = "control"
TF_IDF = "TF-IDF"

_PAPER_ARMS: dict[Variant, tuple[str, str]] = {
    "baseline": (BASELINE, "all human rows, unbalanced"),
    "1": (MODEL_1, "the largest classes cut down"),
    "2a": (MODEL_2A, "model 1, with the smaller classes filled with synthetic rows"),
    "2b": (MODEL_2B, "model 2a, with further human rows of the neutral class"),
}


@dataclass(frozen=True)
class Arm:
    name: str
    description: str
    kind: Literal["paper", "control", "linear", "method", "dose"]
    train: list[Row]
    options: Mapping[str, Any] = field(default_factory=dict)
    """The trainer's settings that set it apart."""
    source: str | None = None
    """Whose synthetic rows it has."""
    mixed_test: Sequence[Row] = ()
    """Synthetic rows that it was not trained on, for the apparent effect."""

    @property
    def slug(self) -> str:
        return re.sub(r"\W+", "-", self.name).strip("-")

    @cached_property
    def synthetic_rows(self) -> int:
        return sum(row.origin == "synthetic" for row in self.train)

    @cached_property
    def synthetic_check(self) -> SyntheticCheck | None:
        """That of its source's whole file, which each of its synthetic rows carries."""
        return next((row.synthetic_check for row in self.train if row.origin == "synthetic"), None)

    @property
    def uses_synthetic(self) -> bool:
        return self.source is not None

    @property
    def needs_teacher(self) -> bool:
        return bool(METHODS[self.options.get("method", "mixed")].teacher)

    def sizes(self, origin: str) -> Counter[str | None]:
        """Training sentences of one origin by plurality label. Tied votes count under None."""
        return Counter(sentence.label for sentence in pool(self.train) if sentence.row.origin == origin)


def plan_arms(corpus: Corpus, sources: Sequence[Source], settings: Settings) -> list[Arm]:
    """The arms without synthetic rows, then the paper's and the chosen methods for each source of them."""
    human = [row for row in corpus.human if row.split == "train"]
    baseline = _paper_arm(corpus, "baseline", None, None, settings.seed)
    model_1 = _paper_arm(corpus, "1", None, baseline, settings.seed)
    arms = [baseline, model_1, *_controls(human)]
    for source in sources:
        if not source.aside:
            model_2a = _paper_arm(corpus, "2a", source, model_1, settings.seed)
            arms += [model_2a, _paper_arm(corpus, "2b", source, model_2a, settings.seed)]
        methods = [DEFAULT_METHOD] if source.aside else settings.methods_for(corpus)
        arms += [_method_arm(human, source, method) for method in methods]
    if settings.dose:
        arms += [_dose_arm(human, sources[0], share, settings.seed) for share in DOSES]
    return arms


def _paper_arm(corpus: Corpus, variant: Variant, source: Source | None, before: Arm | None, seed: int) -> Arm:
    name, description = _PAPER_ARMS[variant]
    train = balance(corpus, variant, synthetic=source.rows.train if source else (), seed=seed).train
    # With few classes nothing is cut, and without a neutral class nothing is doubled.
    if before and len(train) == len(before.train):
        description = f"for this corpus, the same rows as {before.name}"
    if source is None:
        return Arm(name, description, "paper", train, {"recipe": "paper"})
    return Arm(
        source.arm(name), description, "paper", train, {"recipe": "paper"}, source.name, source.rows.test
    )


def _controls(human: list[Row]) -> list[Arm]:
    weighted, repeated = {"class_weights": True}, {"oversample": True}
    return [
        Arm(CONTROL, "all human rows, with a decision rule fitted to the imbalance", "control", human),
        Arm("class weights", "the control, with small classes weighted up", "control", human, weighted),
        Arm(
            "oversampled", "the control, with small classes' human rows repeated", "control", human, repeated
        ),
        Arm(TF_IDF, "the control's rows and rule, with logistic regression on n-grams", "linear", human),
    ]


def _method_arm(human: list[Row], source: Source, method: MethodName) -> Arm:
    description = f"the control, with all synthetic rows {METHODS[method].description}"
    rows = [*human, *source.rows.usable]
    return Arm(source.arm(method), description, "method", rows, {"method": method}, source.name)


def _dose_arm(human: list[Row], source: Source, share: float, seed: int) -> Arm:
    """A share of each class's synthetic rows. A larger dose holds the smaller ones."""
    classes = defaultdict(list)
    for row in sorted(source.rows.usable, key=lambda row: seeded_rank(row.id, seed)):
        classes[row.label].append(row)
    rows = [row for members in classes.values() for row in members[: math.ceil(share * len(members))]]
    description = f"{source.arm(DEFAULT_METHOD)}, with {share:.0%} of the synthetic rows"
    return Arm(f"dose {share:.0%}", description, "dose", [*human, *rows], {}, source.name)

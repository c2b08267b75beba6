"""The list of arms: the models that a study compares, and what each is trained on."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from truegain.core.contract import Row, SyntheticCheck
from truegain.core.corpus import Corpus, kind_of
from truegain.core.splits import seeded_rank
from truegain.core.variants import Variant, balance
from truegain.core.votes import pool as pool_votes
from truegain.study.arms.trial import PoolRows
from truegain.study.data.folds import Fold, Folds
from truegain.study.data.pool import bare
from truegain.study.data.sources import RowSource
from truegain.study.data.split import label_counts
from truegain.study.settings import Settings
from truegain.trainer import DEFAULT_METHOD, METHODS

MODEL_1 = "model 1"
MODEL_2A = "model 2a"
MODEL_2B = "model 2b"
CONTROL = "control"
BEST_CONTROL = "best control"
SYNTHETIC = "synthetic"
SELF_TRAINING = "self-training"
MODEL_LABELLED = "model-labelled"
BOTH = "model-labelled and synthetic"
LLM_ALONE = "LLM alone"
TFIDF = "TF-IDF"

_PAPER_ARMS: dict[Variant, tuple[str, str]] = {
    "baseline": ("baseline", "all human rows, unbalanced"),
    "1": (MODEL_1, "the largest classes cut down"),
    "2a": (MODEL_2A, "model 1, with the smaller classes filled with synthetic rows"),
    "2b": (MODEL_2B, "model 2a, with further human rows of the neutral class"),
}
_CONTROLS: dict[str, tuple[str, dict[str, Any]]] = {
    CONTROL: ("all human rows, with a decision rule fitted to the imbalance", {}),
    "class weights": ("the plain control, with small classes weighted up", {"class_weights": True}),
    "oversampled": ("the plain control, with small classes' human rows repeated", {"oversample": True}),
}
_DOSES = (0.1, 0.3)


@dataclass(frozen=True)
class Arm:
    name: str
    description: str
    kind: Literal["paper", "control", "linear", "method", "dose", "model-labelled", "llm", "curve"]
    train: list[Row]
    options: Mapping[str, Any] = field(default_factory=dict)
    """The trainer's settings that set it apart."""
    source: RowSource | None = None
    """Where its synthetic rows are from."""
    mixed_test: Sequence[Row] = ()
    """Synthetic rows that it was not trained on, for the apparent effect."""
    pool_rows: Sequence[Row] = ()
    """Human texts whose targets are a model's answers. A control's get those of its teacher."""
    answers: Mapping[str, list[Row]] = field(default_factory=dict)
    """For the LLM alone, which is not trained: the held-out rows of each split with its answers."""
    fold: Fold | None = field(default=None, repr=False)
    """Whose rows these are. None is the standard split."""
    parts: "Sequence[Arm]" = field(default=(), repr=False)
    """If it is cross-validated, the arm that is trained in each fold, in place of this one."""

    @property
    def slug(self) -> str:
        return re.sub(r"\W+", "-", self.name).strip("-")

    @cached_property
    def synthetic_rows(self) -> int:
        return sum(row.origin == "synthetic" for row in self.train)

    @property
    def synthetic_check(self) -> SyntheticCheck | None:
        return self.source.rows.check if self.source else None

    @property
    def uses_synthetic(self) -> bool:
        return self.source is not None

    @property
    def is_control(self) -> bool:
        """Whether it owes nothing to a generator or to an LLM."""
        return self.kind in ("paper", "control", "linear") and not self.source

    @property
    def is_encoder(self) -> bool:
        """Whether it is trained with each seed, and can be exported."""
        return self.kind not in ("linear", "llm")

    @property
    def is_screened(self) -> bool:
        """Whether a linear model of it is fitted in each fold."""
        method = METHODS[self.options.get("method", "mixed")]
        return not (method.adversary or (self.kind == "paper" and self.source))

    @property
    def in_papers_pair(self) -> bool:
        """Whether it is model 1 or a model 2b, which the paper compares."""
        return self.kind == "paper" and self.name.startswith((MODEL_1, MODEL_2B))

    @property
    def is_self_trained(self) -> bool:
        return self.is_control and bool(self.pool_rows)

    @property
    def needs_teacher(self) -> bool:
        return self.is_self_trained or bool(METHODS[self.options.get("method", "mixed")].teacher)

    def sizes(self, origin: str) -> Counter[str | None]:
        """Training sentences of one origin, as `label_counts` counts them."""
        sentences = (sentence for sentence in pool_votes(self.train) if sentence.row.origin == origin)
        return label_counts(sentences, multi_label=kind_of(self.train) == "multi")


def plan_arms(
    corpus: Corpus,
    sources: Sequence[RowSource],
    settings: Settings,
    pool: PoolRows | None = None,
    folds: Folds | None = None,
) -> list[Arm]:
    """The controls, the paper's arms and the chosen methods for each source, and the LLM's labels.

    They have the rows of the standard split. All but models 2a and 2b have a part for each of the `folds`.
    """
    arms = _arms_of(Fold(None, corpus), sources, settings, pool)
    if folds is None or folds.count == 1:
        return arms
    parts = defaultdict(list)
    for fold in folds.parts:
        for arm in _arms_of(fold, sources, settings, pool and pool.in_fold(fold)):
            parts[arm.name].append(replace(arm, fold=fold))
    whole = (arm for arm in arms if len(parts[arm.name]) == folds.count or arm.kind == "paper")
    return [replace(arm, parts=parts[arm.name]) for arm in whole]


def plain_control(fold: Fold) -> Arm:
    return Arm(CONTROL, _CONTROLS[CONTROL][0], "control", fold.corpus.training, fold=fold)


def families(arms: Sequence[Arm]) -> dict[str, tuple[str, list[Arm]]]:
    """For each source of rows, what its best use is called under cross-validation, and its uses."""
    found: dict[str, tuple[str, list[Arm]]] = {}
    for arm in arms:
        if arm.kind == "model-labelled":
            found[arm.name] = (f"with {arm.name} rows", [arm])
        elif arm.kind == "method" and arm.source:
            name = arm.source.arm(f"with {SYNTHETIC} rows")
            found.setdefault(arm.source.arm(SYNTHETIC), (name, []))[1].append(arm)
    return found


def _arms_of(
    fold: Fold, sources: Sequence[RowSource], settings: Settings, pool: PoolRows | None
) -> list[Arm]:
    """The paper's arms, class weights and oversampling all need one label a row."""
    corpus, seed = fold.corpus, settings.seed
    human, arms, one_label = corpus.training, [], corpus.kind != "multi"
    if sources and one_label:
        baseline = _paper_arm(corpus, "baseline", None, None, seed)
        model_1 = _paper_arm(corpus, "1", None, baseline, seed)
        arms += [baseline, model_1]
    controls = [Arm(name, text, "control", human, options) for name, (text, options) in _CONTROLS.items()]
    arms += [arm for arm in controls if one_label or not arm.options]
    arms += [Arm(TFIDF, "logistic regression on the n-grams of all human rows", "linear", human)]
    if pool and (texts := list(map(bare, pool.taught)) or pool.source.picked):
        description = "the plain control, with the pool's rows labelled by itself"
        arms.append(Arm(SELF_TRAINING, description, "control", human, pool_rows=texts))
    usable = {source.name: fold.usable(source.rows.usable) for source in sources}
    for source in sources:
        if one_label and not source.secondary and not fold.number:
            model_2a = _paper_arm(corpus, "2a", source, model_1, seed)
            arms += [model_2a, _paper_arm(corpus, "2b", source, model_2a, seed)]
        rows = [*human, *usable[source.name]]
        for method in [DEFAULT_METHOD] if source.secondary else settings.methods_for(corpus):
            use = replace(settings.training(seed), method=method).use
            description = f"the plain control, with all synthetic rows {use.description}"
            # The trainer refuses a method that has no rows, as when this fold tests all their sources.
            options = {"method": method} if len(rows) > len(human) or not fold.number else {}
            arms.append(Arm(source.arm(method), description, "method", rows, options, source))
    if settings.dose and sources:
        arms += [_dose_arm(human, usable[sources[0].name], sources[0], share, seed) for share in _DOSES]
    if pool and (taught := pool.taught):
        description = "the plain control, with the pool's rows labelled by the LLM"
        arms.append(Arm(MODEL_LABELLED, description, "model-labelled", human, pool_rows=taught))
        for source in [source for source in sources if not source.failed][:1]:
            rows, more = [*human, *usable[source.name]], f", and synthetic rows ({source.name})"
            arms.append(Arm(BOTH, description + more, "model-labelled", rows, {}, source, pool_rows=taught))
    if pool and pool.held_out:
        arms.append(Arm(LLM_ALONE, "nothing: the LLM's own answers", "llm", [], answers=pool.held_out))
    return arms


def _paper_arm(
    corpus: Corpus, variant: Variant, source: RowSource | None, before: Arm | None, seed: int
) -> Arm:
    name, description = _PAPER_ARMS[variant]
    if source:
        corpus = corpus.with_training([*corpus.training, *source.rows.train], check=source.rows.check)
    train = balance(corpus, variant, seed=seed).train
    # With few classes nothing is cut, and without a neutral class nothing is doubled.
    if before and len(train) == len(before.train):
        description = f"for this corpus, the same rows as {before.name}"
    if source is None:
        return Arm(name, description, "paper", train, {"recipe": "paper"})
    return Arm(source.arm(name), description, "paper", train, {"recipe": "paper"}, source, source.rows.test)


def _dose_arm(human: list[Row], usable: list[Row], source: RowSource, share: float, seed: int) -> Arm:
    """A share of each class's synthetic rows. A larger dose holds the smaller ones."""
    classes = defaultdict(list)
    for row in sorted(usable, key=lambda row: seeded_rank(row.id, seed)):
        classes[next(iter(row.counts))].append(row)
    rows = [row for members in classes.values() for row in members[: math.ceil(share * len(members))]]
    description = f"{source.arm(DEFAULT_METHOD)}, with {share:.0%} of the synthetic rows"
    return Arm(f"dose {share:.0%}", description, "dose", [*human, *rows], {}, source)

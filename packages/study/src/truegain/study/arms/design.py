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
from truegain.study.data.pool import bare
from truegain.study.data.sources import RowSource
from truegain.study.data.split import label_counts
from truegain.study.settings import Settings
from truegain.trainer import DEFAULT_METHOD, METHODS

MODEL_1 = "model 1"
MODEL_2A = "model 2a"
MODEL_2B = "model 2b"
CONTROL = "control"
SELF_TRAINING = "self-training"
MODEL_LABELLED = "model-labelled"
BOTH = "model-labelled and synthetic"
LLM_ALONE = "LLM alone"

_PAPER_ARMS: dict[Variant, tuple[str, str]] = {
    "baseline": ("baseline", "all human rows, unbalanced"),
    "1": (MODEL_1, "the largest classes cut down"),
    "2a": (MODEL_2A, "model 1, with the smaller classes filled with synthetic rows"),
    "2b": (MODEL_2B, "model 2a, with further human rows of the neutral class"),
}
_CONTROLS: dict[str, tuple[str, dict[str, Any]]] = {
    CONTROL: ("all human rows, with a decision rule fitted to the imbalance", {}),
    "class weights": ("the control, with small classes weighted up", {"class_weights": True}),
    "oversampled": ("the control, with small classes' human rows repeated", {"oversample": True}),
}
_DOSES = (0.1, 0.3)


@dataclass(frozen=True)
class Arm:
    name: str
    description: str
    kind: Literal["paper", "control", "linear", "method", "dose", "model-labelled", "llm"]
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
    corpus: Corpus, sources: Sequence[RowSource], settings: Settings, pool: PoolRows | None = None
) -> list[Arm]:
    """The controls, the paper's arms and the chosen methods for each source, and the LLM's labels.

    The paper's arms, class weights and oversampling all need one label a row.
    """
    human, arms, one_label = corpus.training, [], corpus.kind != "multi"
    if sources and one_label:
        baseline = _paper_arm(corpus, "baseline", None, None, settings.seed)
        model_1 = _paper_arm(corpus, "1", None, baseline, settings.seed)
        arms += [baseline, model_1]
    controls = [Arm(name, text, "control", human, options) for name, (text, options) in _CONTROLS.items()]
    arms += [arm for arm in controls if one_label or not arm.options]
    arms += [
        Arm("TF-IDF", "the control's rows and rule, with logistic regression on n-grams", "linear", human)
    ]
    if pool and (texts := list(map(bare, pool.taught)) or pool.source.picked):
        description = "the control, with the pool's rows labelled by the control itself"
        arms.append(Arm(SELF_TRAINING, description, "control", human, pool_rows=texts))
    for source in sources:
        if one_label and not source.secondary:
            model_2a = _paper_arm(corpus, "2a", source, model_1, settings.seed)
            arms += [model_2a, _paper_arm(corpus, "2b", source, model_2a, settings.seed)]
        rows = [*human, *source.rows.usable]
        for method in [DEFAULT_METHOD] if source.secondary else settings.methods_for(corpus):
            use = replace(settings.training(settings.seed), method=method).use
            description = f"the control, with all synthetic rows {use.description}"
            arms.append(Arm(source.arm(method), description, "method", rows, {"method": method}, source))
    if settings.dose and sources:
        arms += [_dose_arm(human, sources[0], share, settings.seed) for share in _DOSES]
    return arms + (_llm_arms(human, pool, sources) if pool else [])


def shortlist(ranked: Sequence[Arm], sources: Sequence[RowSource]) -> set[str]:
    """The names of the arms that get further seeds after screening. `ranked` has the best arm first.

    They are the paper's pair, the plain and the best other control, each source's default method and best
    arm, the doses, and the arms of a pool.
    """
    others = [arm.name for arm in ranked if arm.is_control and arm.is_encoder]
    chosen = {MODEL_1, CONTROL, SELF_TRAINING, MODEL_LABELLED, BOTH}
    chosen.update([name for name in others if name not in chosen][:1])
    for source in sources:
        own = [arm.name for arm in ranked if arm.source is source and arm.kind in ("paper", "method")]
        chosen |= {source.arm(MODEL_2B), source.arm(DEFAULT_METHOD), *own[:1]}
    return {arm.name for arm in ranked if arm.name in chosen or arm.kind == "dose"}


def _llm_arms(human: list[Row], pool: PoolRows, sources: Sequence[RowSource]) -> list[Arm]:
    arms = []
    if taught := pool.taught:
        description = "the control, with the pool's rows labelled by the LLM"
        arms.append(Arm(MODEL_LABELLED, description, "model-labelled", human, pool_rows=taught))
        for source in [source for source in sources if not source.failed][:1]:
            rows, more = [*human, *source.rows.usable], f", and synthetic rows ({source.name})"
            arms.append(Arm(BOTH, description + more, "model-labelled", rows, {}, source, pool_rows=taught))
    if pool.held_out:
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


def _dose_arm(human: list[Row], source: RowSource, share: float, seed: int) -> Arm:
    """A share of each class's synthetic rows. A larger dose holds the smaller ones."""
    classes = defaultdict(list)
    for row in sorted(source.rows.usable, key=lambda row: seeded_rank(row.id, seed)):
        classes[next(iter(row.counts))].append(row)
    rows = [row for members in classes.values() for row in members[: math.ceil(share * len(members))]]
    description = f"{source.arm(DEFAULT_METHOD)}, with {share:.0%} of the synthetic rows"
    return Arm(f"dose {share:.0%}", description, "dose", [*human, *rows], {}, source)

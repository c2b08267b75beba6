"""Training one arm, and taking its predictions on the held-out rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from truegain import evalkit, trainer
from truegain.core.contract import Row, Split
from truegain.core.corpus import Corpus
from truegain.core.jsonl import write_rows
from truegain.core.reading import iter_rows
from truegain.core.votes import pool
from truegain.study.arms import Arm
from truegain.study.folder import StudyFolder, fingerprint


@dataclass(frozen=True)
class Run:
    """An arm trained with one seed, and its scores on human rows."""

    seed: int
    model: Path
    inputs: str
    training: dict[str, Any]
    validation: evalkit.Scores
    test: evalkit.Scores
    predictions: Corpus
    """The human test rows and, for an arm that was trained on synthetic rows, the held-out ones."""

    def to_dict(self) -> dict[str, Any]:
        scores = {"validation": self.validation.to_dict(), "test": self.test.to_dict()}
        return {"seed": self.seed, "training": self.training, **scores}


@dataclass(frozen=True)
class Fitted:
    """An arm with a run for each seed. Its scores are means over them."""

    arm: Arm
    runs: list[Run]

    @property
    def validation_macro_f1(self) -> float:
        return fmean(run.validation.macro_f1 for run in self.runs)

    @property
    def test_macro_f1(self) -> float:
        return fmean(run.test.macro_f1 for run in self.runs)

    @property
    def best_run(self) -> Run:
        return max(self.runs, key=lambda run: run.validation.macro_f1)

    def to_dict(self) -> dict[str, Any]:
        return {
            "uses_synthetic": self.arm.uses_synthetic,
            "validation_macro_f1": self.validation_macro_f1,
            "test_macro_f1": self.test_macro_f1,
            "runs": [run.to_dict() for run in self.runs],
        }


def step_budget(arms: Sequence[Arm]) -> int:
    """The steps that every arm gets: what the trainer would give the largest training set."""
    return trainer.Settings().budget(max(len(pool(arm.train)) for arm in arms))


def fit(
    arm: Arm, corpus: Corpus, synthetic_test: Sequence[Row], folder: StudyFolder, settings: trainer.Settings
) -> Run:
    """Train and score the arm with one seed, skipping what an earlier run finished."""
    home = folder.arms / arm.slug / f"seed-{settings.seed}"
    settings = replace(settings, recipe=arm.recipe, oversample=arm.oversample)
    held_out = [row for row in corpus.human if row.split != "train"]
    data = Corpus([*arm.train, *held_out], corpus.label_set, str(folder.split))
    inputs = fingerprint(asdict(settings), corpus.label_set.names, rows=data.rows)
    model = home / "model"
    training = folder.step(
        model, inputs, lambda: trainer.train(data, model, settings=settings, export=False).to_dict()
    )
    trained = fingerprint(inputs, training)

    def predictions(split: Split, extra: Sequence[Row] = ()) -> Corpus:
        rows = [*(row for row in held_out if row.split == split and row.labelled), *extra]
        path = home / f"{split}.jsonl"

        def predict() -> dict[str, Any]:
            write_rows(path, trainer.predict_with_weights(model, rows))
            return {}

        folder.step(path, fingerprint(trained, rows=rows), predict)
        return Corpus.of(iter_rows(path), label_set=corpus.label_set, name=folder.name_of(path))

    test = predictions("test", synthetic_test if arm.uses_synthetic else ())
    return Run(
        seed=settings.seed,
        model=model,
        inputs=trained,
        training=training,
        validation=evalkit.score(predictions("validation"), split="validation", seed=settings.seed),
        test=evalkit.score(replace(test, rows=test.human), seed=settings.seed),
        predictions=test,
    )

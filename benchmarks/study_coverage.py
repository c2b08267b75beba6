"""How often a cross-validated study's interval holds the truth, on corpora drawn from Widmann's.

    uv run python -m benchmarks.study_coverage fit ANSWERS --work DIR [--corpora 0 200]
    uv run python -m benchmarks.study_coverage judge ANSWERS --work DIR [--corpora 0 200]

`fit` plans a quick study of the Bundestag pool for each corpus, with the study's own examples, picks, folds
and arms, and stores what its linear heads answer. It skips the corpora that it has, and calls no LLM. `judge`
has the study choose among those heads and give its verdicts. The truth is the mean gain of the folds' chosen
heads on the sentences that were not drawn. The LLM's trial is left out, and so is TF-IDF, which is never the
best control. Both can only withhold "helps".
"""

import argparse
import gc
import pickle
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from truegain import evalkit, synthgen, trainer
from truegain.classifier.windows import pool_windows
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.gold import GoldMatrix
from truegain.core.storage.cache import TextCache
from truegain.core.storage.files import atomic_path
from truegain.core.text.keys import match_key, signs
from truegain.study.arms.choice import BEST_OTHER_CONTROL, compare
from truegain.study.arms.comparison import Evaluation
from truegain.study.arms.design import CONTROL, MODEL_LABELLED, SELF_TRAINING, Arm, plan_arms
from truegain.study.arms.scores import Fit, SeedRun, TrainedArm
from truegain.study.arms.trial import PoolRows
from truegain.study.data.answers import Answers
from truegain.study.data.folds import Fold, Folds
from truegain.study.plan import StudyPlan
from truegain.study.settings import Settings
from truegain.trainer import training
from truegain.trainer.data.tokens import Tokens
from truegain.trainer.model.ngrams import count_ngrams

VIEWS = ("plurality", "votes")


@dataclass
class Population:
    corpus: Corpus
    _features: Any = None

    @cached_property
    def place(self) -> dict[str, int]:
        """For each row's id, the number of its sentence."""
        return {row.id: n for n, sentence in enumerate(self.corpus.sentences) for row in sentence.rows}

    def draw(self, size: int, seed: int) -> Corpus:
        """So many sentences, without a split."""
        sentences = self.corpus.sentences
        drawn = np.random.default_rng(seed).permutation(len(sentences))[:size]
        return Corpus([row for n in drawn for row in sentences[n].rows], self.corpus.label_set)

    def answers(self, model: Any) -> Any:
        """The labels that a linear head chooses for every sentence, from features that are computed once."""
        head, manifest = model._head, model.classifier.manifest
        if self._features is None:
            tokens = Tokens.of([each.row.text for each in self.corpus.sentences], head.vocabulary.windows)
            counts = count_ngrams(tokens, head.vocabulary.letters, head.orders)
            self._features = head.embedder.embed(tokens), counts, np.bincount(tokens.owners)
        embedded, counts, sizes = self._features
        logits = head.coefficients.logits(embedded, head.ngrams.features(counts))
        return manifest.decide(pool_windows(logits, sizes, multi_label=manifest.multi_label))

    @cached_property
    def views(self) -> list[GoldMatrix]:
        """The gold labels by plurality and by votes."""
        sentences, names = self.corpus.sentences, self.corpus.label_set.names
        by_label = GoldMatrix.by_label(sentences, names, multi_label=self.corpus.kind == "multi")
        return [by_label, GoldMatrix.by_vote(sentences, names)]

    def score(self, chosen: Any, without: Any, view: int = 0) -> float:
        """The macro-F1 of `answers` on all sentences but those."""
        gold, rest = self.views[view], np.ones(len(chosen), bool)
        rest[without] = False
        return GoldMatrix(gold.positive[rest], gold.weight[rest]).macro_f1(chosen[rest])


def remember() -> None:
    """Spare the work that all heads would repeat. No result changes."""
    for function in (match_key, signs):
        kept = cache(function)
        for name, module in list(sys.modules.items()):
            if name.startswith("truegain") and vars(module).get(function.__name__) is function:
                setattr(module, function.__name__, kept)
    stored, read, select = dict[str, bytes](), TextCache.get, training.select
    selected: dict[Any, Any] = {}

    def get(self: TextCache, texts: Any) -> dict[str, bytes]:
        stored.update(read(self, lacking) if (lacking := [t for t in texts if t not in stored]) else {})
        return stored

    def select_once(corpus: Corpus, synthetic: None, settings: trainer.Settings) -> Any:
        if (key := (id(corpus), settings)) not in selected:
            if len(selected) > 20:
                selected.clear()
            # The corpus is kept, so that no other gets its id.
            selected[key] = corpus, select(corpus, synthetic, settings)
        return selected[key][1]

    TextCache.get, training.select = get, select_once  # type: ignore[method-assign, assignment]


def fit(world: Population, pool: Corpus, answered: dict[str, Row], given: Any, number: int) -> dict[str, Any]:
    llm = synthgen.Settings(models=("gpt-4o",))
    settings = Settings(quick=True, generator=llm, pool_rows=given.pool_rows, seed=number)
    with TemporaryDirectory() as out:
        plan = StudyPlan(world.draw(given.sentences, number), out, None, settings, "true", None, pool)
    corpus, source, folds = plan.corpus, plan.pool, plan.folds([])
    assert source
    asked = [*source.picked, *source.coded, *source.held_out("validation"), *source.held_out("test")]
    answers = Answers("the answers", [answered[row.text] for row in asked if row.text in answered], corpus)
    labelled = PoolRows(replace(source, answers=answers), None, answers.to(source.picked))
    arms = plan_arms(corpus, [], settings, labelled, folds)
    arms = [arm for arm in arms if arm.is_encoder and arm.name not in given.without]
    said, losses, teachers = {}, {}, {}
    for arm in arms:
        for part in arm.parts or [arm]:
            fold = part.fold or Fold(None, corpus)
            rows = teachers[fold.number].predict(part.pool_rows) if part.is_self_trained else part.pool_rows
            head = trainer.fit_linear(
                fold.corpus,
                model_labelled=[Corpus(list(rows), corpus.label_set)] if rows else [],
                settings=replace(settings.training(number), **part.options),
            )
            if arm.name == CONTROL:
                teachers[fold.number] = head
            validation = Corpus(head.predict(fold.held_out("validation")), corpus.label_set)
            losses[arm.name, fold.number] = Fit(
                part, 0, Path(), True, "", {}, validation, validation
            ).log_loss
            said[arm.name, fold.number] = world.answers(head).argmax(axis=1).astype(np.int8)
    return {
        "arms": [replace(arm, train=[], pool_rows=arm.pool_rows[:1], parts=()) for arm in arms],
        "tested": {fold.number: fold.held_out("test") for fold in folds.parts},
        "drawn": [world.place[row.id] for row in corpus.rows],
        "said": said,
        "losses": losses,
    }


@dataclass
class StoredFit:
    """Stands in for the study's `Fit`."""

    world: Population
    arm: Arm
    log_loss: float
    said: Any
    tested: list[Row]

    @cached_property
    def test_predictions(self) -> Corpus:
        labels, place = self.world.corpus.label_set, self.world.place
        names = labels.names
        rows = [
            row.replace(prediction=names[self.said[place[row.id]]], model_split="test") for row in self.tested
        ]
        return Corpus(rows, labels)


class StoredHeads:
    """Stands in for the study's `ArmTrainer`."""

    def __init__(self, world: Population, stored: dict[str, Any], settings: Settings) -> None:
        self.world, self.stored, self.settings, self.collapsed = world, stored, settings, dict[str, str]()

    def train(self, arms: Sequence[Arm], **_: Any) -> dict[str, TrainedArm]:
        return {arm.name: self._trained(arm) for arm in arms}

    def _trained(self, arm: Arm) -> TrainedArm:
        losses, said, tested = (self.stored[key] for key in ("losses", "said", "tested"))
        fits: Any = [
            StoredFit(self.world, arm, losses[arm.name, n], said[arm.name, n], tested[n]) for n in tested
        ]
        return TrainedArm(replace(arm, parts=[arm] * len(fits)), [SeedRun(fits)], linear_head=True)


def judge(world: Population, stored: dict[str, Any], number: int) -> dict[str, Any]:
    """The effects of both sets of added rows beside their truths."""
    settings, one_hot = Settings(quick=True, seed=number), np.eye(len(world.corpus.label_set.names))
    heads: Any = StoredHeads(world, stored, settings)
    trained = vars(compare(heads, stored["arms"], 1))
    folds = Folds([Fold(n, Corpus(rows, world.corpus.label_set)) for n, rows in stored["tested"].items()])
    study = Evaluation(world.corpus, settings, [], collapsed={}, pool=None, folds=folds, **trained)

    def truth(name: str, view: int) -> float:
        fits: Any = study.heads[name].runs[0].fits
        return fmean(world.score(one_hot[each.said], stored["drawn"], view) for each in fits)

    found: dict[str, Any] = {"folds": folds.count}
    found["foreseen"] = evalkit.detectable_effect(Corpus(folds.tested, world.corpus.label_set))
    # With the control's own answers the rows are useless. Shuffled ones would hurt, which is easier to see.
    for source, baseline, name in (
        (MODEL_LABELLED, study.choice.control.arm.name, study.choice.uses[MODEL_LABELLED].arm.name),
        (SELF_TRAINING, BEST_OTHER_CONTROL, SELF_TRAINING),
    ):
        effect = study.contrast(baseline, name, linear=True).effect
        # The other controls can only withhold a verdict, so they are compared only if there is one.
        found[source, "helps"] = effect.macro.verdict == "helps" and study.effect_of(name).verdict == "helps"
        found[source, "detectable"] = effect.macro.detectable
        for view, each in enumerate(filter(None, (effect.macro, effect.vote_macro))):
            found[source, view] = (each.true, *each.true.interval, truth(name, view) - truth(baseline, view))
    return found


def report(results: list[dict[str, Any]]) -> None:
    columns: Any = {key: np.array([each[key] for each in results]) for key in results[0]}
    print(f"{len(results)} corpora, of which {(columns['folds'] > 1).sum()} got folds.")
    for name in (MODEL_LABELLED, SELF_TRAINING):
        print(f"{name}: “helps” {columns[name, 'helps'].mean():.1%}")
        for view, title in enumerate(VIEWS):
            gain, low, high, truth = columns[name, view].T
            held, held_mean = (((low <= each) & (each <= high)).mean() for each in (truth, truth.mean()))
            print(
                f"  by {title}: gain {gain.mean():+.4f}, truth {truth.mean():+.4f}, "
                f"width {(high - low).mean():.4f}, error {(gain - truth).std():.4f}, holds the truth "
                f"{held:.1%} (above it {(low > truth).mean():.1%}), and the mean truth {held_mean:.1%}"
            )
    _, low, _, truth = columns[MODEL_LABELLED, 0].T
    foreseen, found = columns["foreseen"], columns[MODEL_LABELLED, "detectable"]
    print(f"Detectable: foreseen {foreseen.mean():.4f}, afterwards {found.mean():.4f}.")
    print(f"A gain of the foreseen size would show {(low - truth + foreseen > 0).mean():.1%} of the time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["fit", "judge"])
    parser.add_argument("answers", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--corpora", type=int, nargs=2, default=[0, 200], metavar=("FROM", "TO"))
    parser.add_argument("--sentences", type=int, default=1_000)
    parser.add_argument("--pool-rows", type=int, default=500)
    parser.add_argument("--without", nargs="*", default=[], help="Controls to leave out, to save time.")
    given = parser.parse_args()
    widmann = Corpus.load(given.answers / "widmann_votes.jsonl")
    # Among the sentences without an answer are those whose labels the LLM was shown.
    coded = [row for each in widmann.sentences if each.row.probabilities for row in each.rows]
    rows = [Row(id=row.id, text=row.text, votes=row.votes, coders=row.coders) for row in coded]
    world = Population(Corpus(rows, widmann.label_set))
    paths = {n: given.work / f"{given.sentences}-{given.pool_rows}-{n}.pickle" for n in range(*given.corpora)}
    gc.set_threshold(100_000)
    if given.task == "judge":
        report(
            [judge(world, pickle.loads(path.read_bytes()), n) for n, path in paths.items() if path.exists()]
        )
        return
    pool = Corpus.load(given.answers / "bundestag_pool.jsonl")
    answered = {
        row.text: Row(text=row.text, prediction=row.prediction, probabilities=row.probabilities)
        for row in pool.rows + coded
    }
    pool = Corpus([Row(text=row.text) for row in pool.rows], widmann.label_set, "the pool")
    remember()
    given.work.mkdir(parents=True, exist_ok=True)
    for number, path in paths.items():
        if not path.exists():
            started, found = time.process_time(), fit(world, pool, answered, given, number)
            with atomic_path(path) as partial:
                partial.write_bytes(pickle.dumps(found))
            print(f"Corpus {number}: {time.process_time() - started:.1f} s", flush=True)


if __name__ == "__main__":
    main()

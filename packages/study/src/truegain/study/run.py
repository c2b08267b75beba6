"""`truegain study`: its steps, in order."""

from collections.abc import Sequence
from pathlib import Path

from truegain import lingmetrics
from truegain.core.corpus import Corpus
from truegain.core.runtime.console import notice
from truegain.study.arms.comparison import Choice
from truegain.study.arms.design import CONTROL, MODEL_1, MODEL_2B, plan_arms, shortlist
from truegain.study.arms.scores import TrainedArm
from truegain.study.arms.training import ArmTrainer
from truegain.study.data.sources import RowSource
from truegain.study.data.split import has_own_split, sentence_counts
from truegain.study.plan import StudyPlan
from truegain.study.report.page import write_report
from truegain.study.report.results import Results
from truegain.study.settings import Settings
from truegain.trainer import DEFAULT_METHOD


def run_study(
    corpus: Corpus,
    out: Path | str,
    *,
    synthetic: Corpus | Sequence[Corpus] | None = None,
    settings: Settings | None = None,
    scheduler: str | None = None,
) -> Results:
    """Train every arm, compare them, and write `report.html`, `results.json` and `model/`.

    Args:
        corpus: Human rows with one label each, or with votes. Synthetic rows in it count as given.
        out: The study's folder. Steps that an earlier run finished there on the same inputs are skipped.
        synthetic: Rows to use in place of generated ones. Several corpora are compared as generators.
        settings: The encoder, the seeds, the generator and any further experiments.
        scheduler: The address of a Dask scheduler, whose workers train the models and must see `out`.
    """
    plan = StudyPlan(corpus, out, synthetic, settings, "true", scheduler)
    human, folder = plan.corpus, plan.folder
    with plan.started() as sources:
        linguistics = {source.name: _compare_text(human, source, plan.settings) for source in sources}
        sentences = sentence_counts(human)["train"].total()
        settings = plan.settings.for_sizes(sentences, max(len(source.rows.usable) for source in sources))
        arms, collapsed = _train_arms(plan, sources, settings)
        choice = Choice.among(arms.values())
        notice(f"Exporting “{choice.winner.arm.name}”, the best encoder on the validation rows.")
        export, own_split = choice.winner.best_run.export(folder), has_own_split(corpus)
        results = Results(
            human, settings, sources, arms, collapsed, choice, linguistics, export, plan.warnings, own_split
        )
        folder.conclude(results.to_dict(), lambda path: write_report(path, results))
    return results


def _compare_text(corpus: Corpus, source: RowSource, settings: Settings) -> "lingmetrics.Comparison":
    notice(f"Comparing the synthetic text ({source.name}) with the corpus.")
    return lingmetrics.compare(
        Corpus(corpus.rows, corpus.label_set, "the corpus"),
        Corpus(source.rows.usable, corpus.label_set, "the synthetic rows"),
        seed=settings.seed,
        spacy_model=settings.spacy_model,
    )


def _train_arms(
    plan: StudyPlan, sources: Sequence[RowSource], settings: Settings
) -> tuple[dict[str, TrainedArm], dict[str, str]]:
    """The trained arms in the order of their list, and those that collapsed."""
    arms, seeds = plan_arms(plan.corpus, sources, settings), settings.all_seeds
    required = (MODEL_1, CONTROL, sources[0].arm(MODEL_2B), sources[0].arm(DEFAULT_METHOD))
    training = ArmTrainer(plan.corpus, plan.folder, settings, plan.scheduler)
    training.train(arms, seeds[:1] if settings.screen else seeds, required=required)
    if settings.screen:
        ranked = sorted(training.trained.values(), key=lambda each: -each.merit)
        chosen = shortlist([each.arm for each in ranked], sources)
        notice(f"The shortlist: {', '.join(arm.name for arm in arms if arm.name in chosen)}.")
        training.train([arm for arm in arms if arm.name in chosen], seeds[1:], required=required)
    trained = {arm.name: training.trained[arm.name] for arm in arms if arm.name in training.trained}
    return trained, training.collapsed

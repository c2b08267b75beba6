"""`truegain study`: its steps, in order."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from truegain import lingmetrics
from truegain.core.corpus import Corpus
from truegain.core.runtime.console import notice
from truegain.study.arms.choice import compare, on_the_standard_split
from truegain.study.arms.cross_prediction import write_folds
from truegain.study.arms.curve import learning_curve
from truegain.study.arms.design import CONTROL, Arm, plain_control, plan_arms
from truegain.study.arms.encoders import choose_encoder
from truegain.study.arms.findings import to_export
from truegain.study.arms.training import ArmTrainer
from truegain.study.arms.trial import PoolRows, label_pool
from truegain.study.data.pool import RowFile
from truegain.study.data.pool_source import PoolSource
from truegain.study.data.sources import RowSource
from truegain.study.plan import StudyPlan
from truegain.study.report.page import report_of
from truegain.study.report.results import Results
from truegain.study.settings import Settings


def run_study(
    corpus: Corpus,
    out: Path | str,
    *,
    synthetic: Corpus | Sequence[Corpus] | None = None,
    pool: RowFile | None = None,
    model_labelled: RowFile | None = None,
    settings: Settings | None = None,
    scheduler: str | None = None,
) -> Results:
    """Train every arm, compare them, and write `report.html`, `results.json` and `model/`.

    Args:
        corpus: Human rows with one label each, with several, or with votes. Synthetic ones count as given.
        out: The study's folder. Steps that an earlier run finished there on the same inputs are skipped.
        synthetic: Rows to use in place of generated ones. Several corpora are compared as generators.
        pool: Uncoded text or its file, for self-training and for the LLM of `settings` to label.
        model_labelled: Rows with a model's answers, or their file, to use in place of buying labels.
        settings: The encoder, the seeds, the LLM and any further experiments.
        scheduler: The address of a Dask scheduler, whose workers train the models and must see `out`.
    """
    plan = StudyPlan(corpus, out, synthetic, settings, "true", scheduler, pool, model_labelled)
    human, folder = plan.corpus, plan.folder
    with plan.started() as sources:
        settings, encoders = choose_encoder(human, folder, plan.sized(sources), scheduler)
        labelled, without_rows = None, None
        if plan.pool:
            labelled = _label(plan.pool, ArmTrainer(human, folder, settings, scheduler))
            sources, without_rows = _generate(sources, buy=not labelled.failed)
        measured = [] if plan.unmeasured else sources
        linguistics = {source.name: _compare_text(human, source, settings) for source in measured}
        plan.say_why_not(folds := plan.folds(sources))
        training = ArmTrainer(human, folder, settings.with_folds(folds.count), scheduler)
        arms = plan_arms(human, sources, settings, labelled, folds)
        trained = compare(training, arms, len(settings.all_seeds))
        # A trainer of its own, since a head of the curve that collapses is no finding.
        curve = learning_curve(
            ArmTrainer(human, folder, settings, scheduler), folds, trained.screened[CONTROL]
        )
        results = Results(
            corpus=human,
            settings=training.settings,
            sources=sources,
            folds=folds,
            **vars(trained),
            curve=curve,
            collapsed=training.collapsed,
            pool=labelled,
            without_rows=without_rows,
            linguistics=linguistics,
            unmeasured=plan.unmeasured,
            encoders=encoders,
            export={},
            warnings=plan.warnings,
            own_split=any(row.split == "test" for row in corpus.human),
        )
        write_folds(folder, training, results.folds, results.arms.values())
        results = _exported(results, training, arms)
        folder.conclude(results.to_dict(), lambda: report_of(results).files())
    return results


def _exported(results: Results, training: ArmTrainer, arms: Sequence[Arm]) -> Results:
    best = to_export(results, results.findings)
    winner = on_the_standard_split(training, arms, best)
    notice(f"Exporting “{winner.arm.name}”.")
    choice = replace(results.choice, best=best, winner=winner)
    export = training.export(winner.best_run)
    return replace(results, arms=results.arms | {winner.arm.name: winner}, choice=choice, export=export)


def _label(pool: PoolSource, training: ArmTrainer) -> PoolRows:
    """The LLM is tried against the plain control's linear head, on the standard split."""
    [control] = training.train([plain_control(training.standard)], linear=True, required=[CONTROL]).values()
    return label_pool(pool, control.runs[0].validation_predictions, training.settings.seed)


def _generate(sources: Sequence[RowSource], *, buy: bool) -> tuple[list[RowSource], RowSource | None]:
    """Have the LLM write rows with what labelling left of the cap. The study can go on without them.

    Returns the sources that have rows, and the LLM if it was asked and has none.
    """
    sources = [each.completed(buy=buy, required=False) if each.is_bought else each for each in sources]
    if not sources or sources[0].rows.train:
        return sources, None
    # Word replacement gets the paper's arms when it is all that is left.
    return [replace(each, named=False, secondary=False) for each in sources[1:]], sources[0] if buy else None


def _compare_text(corpus: Corpus, source: RowSource, settings: Settings) -> "lingmetrics.Comparison":
    notice(f"Comparing the synthetic text ({source.name}) with the corpus.")
    return lingmetrics.compare(
        Corpus(corpus.rows, corpus.label_set, "the corpus"),
        Corpus(source.rows.usable, corpus.label_set, "the synthetic rows"),
        seed=settings.seed,
        spacy_model=settings.spacy_model,
    )

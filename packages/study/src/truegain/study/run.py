"""`truegain study`: its steps, in order."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from truegain import lingmetrics
from truegain.core.corpus import Corpus
from truegain.core.runtime.console import notice
from truegain.study.arms.comparison import Choice
from truegain.study.arms.design import CONTROL, MODEL_1, MODEL_2B, plan_arms, shortlist
from truegain.study.arms.encoders import choose_encoder
from truegain.study.arms.training import ArmTrainer
from truegain.study.arms.trial import PoolRows, label_pool
from truegain.study.data.pool import RowFile
from truegain.study.data.pool_source import PoolSource
from truegain.study.data.sources import RowSource
from truegain.study.data.split import has_own_split
from truegain.study.plan import StudyPlan
from truegain.study.report.page import report_of
from truegain.study.report.results import Results
from truegain.study.settings import Settings
from truegain.trainer import DEFAULT_METHOD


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
        training, labelled, without_rows = ArmTrainer(human, folder, settings, scheduler), None, None
        if plan.pool:
            labelled = _label(plan.pool, training)
            sources, without_rows = _generate(sources, buy=not labelled.failed)
        measured = [] if plan.unmeasured else sources
        linguistics = {source.name: _compare_text(human, source, settings) for source in measured}
        arms = _train_arms(training, human, sources, labelled)
        choice = Choice.among(training.trained[name] for name in arms)
        results = Results(
            corpus=human,
            settings=settings,
            sources=sources,
            arms={name: training.trained[name] for name in arms},
            collapsed=training.collapsed,
            choice=choice,
            pool=labelled,
            without_rows=without_rows,
            linguistics=linguistics,
            unmeasured=plan.unmeasured,
            encoders=encoders,
            export={},
            warnings=plan.warnings,
            own_split=has_own_split(corpus),
        )
        notice(f"Exporting “{results.winner.arm.name}”.")
        results.export.update(results.winner.best_run.export(folder))
        folder.conclude(results.to_dict(), lambda: report_of(results).files())
    return results


def _label(pool: PoolSource, training: ArmTrainer) -> PoolRows:
    """The control comes first: the LLM is tried against it, and if it collapses, nothing has been bought."""
    seed = training.settings.seed
    control = [arm for arm in plan_arms(pool.corpus, [], training.settings) if arm.name == CONTROL]
    training.train(control, [seed], required=[CONTROL])
    return label_pool(pool, training.trained[CONTROL].runs[0].validation_predictions, seed)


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


def _train_arms(
    training: ArmTrainer, corpus: Corpus, sources: Sequence[RowSource], pool: PoolRows | None
) -> list[str]:
    """The names of the arms that gave a model, in the order of their list."""
    settings = training.settings
    arms, seeds = plan_arms(corpus, sources, settings, pool), settings.all_seeds
    required = [CONTROL]
    if sources:
        required += [MODEL_1, sources[0].arm(MODEL_2B), sources[0].arm(DEFAULT_METHOD)]
    training.train(arms, seeds[:1] if settings.screen else seeds, required=required)
    if settings.screen:
        ranked = sorted(training.trained.values(), key=lambda each: each.log_loss)
        chosen = shortlist([each.arm for each in ranked], sources)
        notice(f"The shortlist: {', '.join(arm.name for arm in arms if arm.name in chosen)}.")
        training.train([arm for arm in arms if arm.name in chosen], seeds[1:], required=required)
    return [arm.name for arm in arms if arm.name in training.trained]

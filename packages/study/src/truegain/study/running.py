"""The study's steps, in order."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from truegain import lingmetrics, trainer
from truegain.core.checks import check
from truegain.core.console import notice
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import exclusive, write_json
from truegain.core.project import from_sample
from truegain.study.arms import BASELINE, MODEL_1, MODEL_2B, Arm, plan_arms
from truegain.study.fitting import Fitted, fit, step_budget
from truegain.study.folder import StudyFolder
from truegain.study.mixed_test import Allocation, Demand, allocate
from truegain.study.report import write_report
from truegain.study.results import Contrast, Results, best
from truegain.study.settings import Settings
from truegain.study.supply import generate_rows


def run_study(
    corpus: Corpus, out: Path | str, *, synthetic: Corpus | None = None, settings: Settings | None = None
) -> Results:
    """Train every arm, compare them, and write `report.html`, `results.json` and `model/` into `out`.

    Synthetic rows are generated unless `synthetic` or the corpus itself brings some. Steps that an
    earlier run finished on the same inputs are skipped.
    """
    settings = settings or Settings()
    given = [row for row in corpus.rows if row.origin == "synthetic"] + (synthetic.rows if synthetic else [])
    human = replace(corpus, rows=corpus.human).split(need_validation=True)
    _require_an_answer(human)
    warnings = [f"{f.message} Found: {f.count:,}, such as {', '.join(f.examples)}." for f in check(human)]
    for warning in warnings:
        notice(warning)
    trainer.require_encoder(settings.encoder)
    lingmetrics.ensure_model(human.language, settings.spacy_model)
    folder = StudyFolder(Path(out))
    with exclusive(folder.record):
        folder.open(human)
        results = replace(_run(human, given, folder, settings), warnings=warnings)
        write_json(folder.results, results.to_dict())
        write_report(folder.report, results)
    return results


def _require_an_answer(corpus: Corpus) -> None:
    """Refuse, before anything is spent, a corpus on which the study cannot give an answer."""
    if corpus.kind == "unlabelled":
        raise TruegainError(f"{corpus.name} has no labelled human rows. See `corpus import --help`.")
    if corpus.kind == "multi":
        raise TruegainError(
            f"{corpus.name} has several labels a row, and the paper's variants need one label, or votes. "
            "Use `trainer train` with and without --synthetic, and then `evalkit effect`."
        )
    for split in ("train", "validation", "test"):
        if not any(row.split == split and row.labelled for row in corpus.rows):
            raise TruegainError(
                f'{corpus.name} has no labelled rows in the split "{split}". '
                'Remove its "split" field to have it split 70/15/15, or add rows.'
            )
    if not Demand.of(corpus).train:
        raise TruegainError(f"{corpus.name} has no class small enough to be filled with synthetic rows.")


def _run(corpus: Corpus, given: Sequence[Row], folder: StudyFolder, settings: Settings) -> Results:
    seed = settings.seed
    allocation, generation = _synthetic_rows(corpus, given, folder, settings)
    notice("Comparing the synthetic text with the corpus.")
    linguistics = lingmetrics.compare(
        replace(corpus, name="the corpus"),
        Corpus(allocation.usable, corpus.label_set, "the synthetic rows"),
        seed=seed,
        spacy_model=settings.spacy_model,
    )

    planned = plan_arms(corpus, allocation.train, seed=seed)
    settings = replace(settings, steps=settings.steps or step_budget(planned))
    arms, collapsed = _fit_all(planned, corpus, allocation.test, folder, settings)

    winner = best(arms.values())
    run = winner.best_run
    notice(f"Exporting “{winner.arm.name}”, the best model on the validation rows.")
    export = folder.step(
        folder.model, run.inputs, lambda: trainer.export(run.model, out=folder.model).to_dict()
    )
    controls = [fitted for fitted in arms.values() if not fitted.arm.uses_synthetic]
    challenger = best(fitted for fitted in arms.values() if fitted.arm.uses_synthetic)
    contrasts = {each.arm.name: Contrast.between(each, challenger, seed=seed) for each in controls}
    return Results(
        corpus=corpus,
        is_sample=from_sample(corpus.rows),
        settings=settings,
        synthetic=allocation,
        generation=generation,
        linguistics=linguistics,
        arms=arms,
        collapsed=collapsed,
        vs_model_1=Contrast.between(arms[MODEL_1], arms[MODEL_2B], seed=seed),
        vs_control=contrasts[best(controls).arm.name],
        vs_each_control=list(contrasts.values()),
        winner=winner,
        export=export,
    )


def _synthetic_rows(
    corpus: Corpus, given: Sequence[Row], folder: StudyFolder, settings: Settings
) -> tuple[Allocation, dict[str, Any] | None]:
    if given:
        allocation, generation = allocate(corpus, given, seed=settings.seed), None
    else:
        allocation, generation = generate_rows(
            corpus, folder.synthetic, settings.generator, seed=settings.seed
        )
    for reason, count in allocation.dropped.items():
        notice(f"Left out {count:,} synthetic rows, each {reason}.")
    if not allocation.train:
        raise TruegainError(
            f"There is no usable synthetic row for any class that needs some: {', '.join(allocation.short)}."
        )
    for label, count in allocation.short.items():
        notice(f'"{label}" stays {count:,} synthetic rows short of the target size.')
    return allocation, generation


def _fit_all(
    arms: Sequence[Arm],
    corpus: Corpus,
    synthetic_test: Sequence[Row],
    folder: StudyFolder,
    settings: Settings,
) -> tuple[dict[str, Fitted], dict[str, str]]:
    fitted, collapsed = {}, {}
    for number, arm in enumerate(arms, 1):
        runs = []
        try:
            for training in settings.training:
                seed = f", seed {training.seed}" if settings.seeds > 1 else ""
                notice(f"Model {number} of {len(arms)}{seed}: “{arm.name}” ({arm.description}).")
                runs.append(fit(arm, corpus, synthetic_test, folder, training))
            fitted[arm.name] = Fitted(arm, runs)
        except trainer.Collapsed as error:
            # That the unbalanced baseline collapses is a finding. Without any other arm there is no answer.
            if arm.name != BASELINE:
                raise
            notice(str(error))
            collapsed[arm.name] = str(error)
    return fitted, collapsed

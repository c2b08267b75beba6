"""The study's steps, in order."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from truegain import lingmetrics
from truegain.core.console import notice
from truegain.core.corpus import Corpus
from truegain.core.votes import pool
from truegain.study.answer import headline, recommendation
from truegain.study.arms import CONTROL, MODEL_1, MODEL_2B, Arm, plan_arms
from truegain.study.choice import Choice, shortlist
from truegain.study.fitting import Fitter
from truegain.study.opening import opened
from truegain.study.preparing import has_own_split, prepare
from truegain.study.report import write_report
from truegain.study.results import Results
from truegain.study.settings import Settings
from truegain.study.supply import Source
from truegain.trainer import DEFAULT_METHOD


def run_study(
    corpus: Corpus,
    out: Path | str,
    *,
    synthetic: Corpus | Sequence[Corpus] | None = None,
    settings: Settings | None = None,
    scheduler: str | None = None,
) -> Results:
    """Train every arm, compare them, and write `report.html`, `results.json` and `model/` into `out`.

    Synthetic rows are generated unless `synthetic` or the corpus itself brings some. Several corpora of them
    are compared as generators. Steps that an earlier run finished on the same inputs are skipped. With the
    address of a Dask `scheduler`, the models are trained by its workers, which must see `out`.
    """
    settings = settings or Settings()
    human, given = prepare(corpus, synthetic, out)
    with opened(human, given, out, settings, protocol="true", scheduler=scheduler) as begun:
        folder, sources, warnings = begun
        linguistics = {source.name: _compare(human, source, settings) for source in sources}
        sentences = len(pool(row for row in human.rows if row.split == "train"))
        settings = settings.for_sizes(sentences, max(len(source.rows.usable) for source in sources))
        arms, fitter = plan_arms(human, sources, settings), Fitter(human, folder, settings, scheduler)
        _fit(fitter, arms, sources, settings)

        fitted = {arm.name: fitter.fitted[arm.name] for arm in arms if arm.name in fitter.fitted}
        choice = Choice.among(fitted.values())
        notice(f"Exporting “{choice.winner.arm.name}”, the best encoder on the validation rows.")
        export = choice.winner.best_run.export(folder)
        results = Results(
            human, settings, sources, linguistics, fitted, fitter.collapsed, choice, export, warnings
        )
        results = replace(
            results,
            headline=headline(results.vs_control, results.vs_each_control, results.decisive),
            recommendation=recommendation(results),
            own_split=has_own_split(corpus),
        )
        folder.conclude(results.to_dict(), lambda path: write_report(path, results))
    return results


def _compare(corpus: Corpus, source: Source, settings: Settings) -> lingmetrics.Comparison:
    notice(f"Comparing the synthetic text ({source.name}) with the corpus.")
    return lingmetrics.compare(
        Corpus(corpus.rows, corpus.label_set, "the corpus"),
        Corpus(source.rows.usable, corpus.label_set, "the synthetic rows"),
        seed=settings.seed,
        spacy_model=settings.spacy_model,
    )


def _fit(fitter: Fitter, arms: Sequence[Arm], sources: Sequence[Source], settings: Settings) -> None:
    needed = (MODEL_1, CONTROL, sources[0].arm(MODEL_2B), sources[0].arm(DEFAULT_METHOD))
    seeds = settings.all_seeds
    fitter.fit(arms, seeds[:1] if settings.screen else seeds)
    fitter.require(*needed)
    if settings.screen:
        chosen = shortlist(fitter.fitted, sources)
        notice(f"The shortlist: {', '.join(arm.name for arm in arms if arm.name in chosen)}.")
        fitter.fit([arm for arm in arms if arm.name in chosen], seeds[1:])
        fitter.require(*needed)

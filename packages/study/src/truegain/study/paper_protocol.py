"""`truegain study --protocol paper`: the paper's procedure as we read it, and then with its leaks mended."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from truegain import evalkit
from truegain.core.contract import SPLITS, Row
from truegain.core.corpus import Corpus
from truegain.core.text.keys import match_key
from truegain.core.variants import Variant
from truegain.study.arms.comparison import ArmContrast
from truegain.study.arms.design import MODEL_1, MODEL_2B, Arm
from truegain.study.arms.scores import TrainedArm, mean_of
from truegain.study.arms.training import ArmTrainer
from truegain.study.data.sources import RowSource
from truegain.study.data.vote_rows import draw_variant, split_by_row, votes_as_rows
from truegain.study.plan import StudyPlan
from truegain.study.report.protocol import PaperProtocol
from truegain.study.settings import Settings

_AS_THE_PAPER = {"recipe": "paper", "unguarded": True}


def run_paper_protocol(
    corpus: Corpus,
    out: Path | str,
    *,
    synthetic: Corpus | Sequence[Corpus] | None = None,
    pool: None = None,
    model_labelled: None = None,
    settings: Settings | None = None,
    scheduler: str | None = None,
) -> PaperProtocol:
    """Train models 1 and 2b on votes as rows, split by row and then by sentence.

    The arguments are those of `run_study`, but with one generator, no pool and no further experiments.
    """
    plan = StudyPlan(corpus, out, synthetic, settings, "paper", scheduler, pool, model_labelled)
    with plan.started() as [source]:
        results = _run(plan, source)
        plan.folder.conclude(results.to_dict(), results.report.files)
    return results


def _run(plan: StudyPlan, source: RowSource) -> PaperProtocol:
    corpus, folder, seed, written = plan.corpus, plan.folder, plan.settings.seed, source.rows.usable
    votes = votes_as_rows(corpus.rows)
    by_row = split_by_row([*votes, *written], seed)
    by_sentence: dict[str, list[Row]] = {s: [row for row in votes if row.split == s] for s in SPLITS}
    settings = replace(plan.settings, folds=1, seeds=len(plan.settings.all_seeds))
    settings = settings.for_sizes(len(by_sentence["train"]), len(written))
    # These models train unguarded, and a split that the corpus or the folder brings may part near copies.
    by_sentence["train"] = [*votes_as_rows(corpus.audit.clean(corpus.training)), *written]

    def draw(rows: Sequence[Row], variant: Variant) -> list[Row]:
        return draw_variant(rows, variant, corpus.label_set.neutral, seed)[0]

    def train(parts: Mapping[str, list[Row]], unit: str) -> list[TrainedArm]:
        test = [row for row in parts["test"] if row.origin == "original"]
        mixed = [row for row in parts["test"] if row.origin == "synthetic"]
        cut, filled = draw(parts["train"], "1"), draw(parts["train"], "2b")
        description = f"votes, split by {unit}"
        arms = [
            Arm(f"{MODEL_1} by {unit}", description, "paper", cut, _AS_THE_PAPER),
            Arm(f"{MODEL_2B} by {unit}", description, "paper", filled, _AS_THE_PAPER, source, mixed),
        ]
        held_out = replace(corpus, rows=draw(parts["validation"], "1") + test)
        seeds = {arm.name: len(settings.all_seeds) for arm in arms}
        training = ArmTrainer(held_out, folder, settings, plan.scheduler)
        return list(training.train(arms, seeds=seeds, required=seeds).values())

    (one, two), honest = train(by_row, "row"), train(by_sentence, "sentence")
    cut, filled = draw(by_row["test"], "1"), draw(by_row["test"], "2b")
    steps = {
        "As the paper: split by row, synthetic test rows": (_score(one, cut), _score(two, filled)),
        "Both on model 1's human test rows": (_score(one, cut), _score(two, cut)),
        "Test classes at their real sizes": (one.test_macro_f1, two.test_macro_f1),
        "Split by sentence": (honest[0].test_macro_f1, honest[1].test_macro_f1),
    }
    learned = {match_key(row.text) for row in two.arm.train}
    seen = fmean(match_key(row.text) in learned for row in filled if row.origin == "original")
    _, short = draw_variant(by_row["train"], "2b", corpus.label_set.neutral, seed)
    if source.failed:
        folder.set_aside([folder.model], "of another run")
    export = None if source.failed else ArmTrainer(corpus, folder, settings, None).export(honest[1].best_run)
    true = ArmContrast.between(*honest, seed=seed)
    return PaperProtocol(corpus, settings, source, steps, seen, short, true, export)


def _score(trained: TrainedArm, rows: Sequence[Row]) -> evalkit.Estimate:
    """The arm's macro-F1 on these of its test rows."""
    ids, predictions = {row.id for row in rows}, (run.test_predictions for run in trained.runs)
    tested = (replace(each, rows=[row for row in each.rows if row.id in ids]) for each in predictions)
    return mean_of([evalkit.score(each, with_synthetic=True).macro_f1 for each in tested])

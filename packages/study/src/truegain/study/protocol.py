"""The paper's protocol as we read it, and the steps by which its score falls to the true one."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.leaks import audit
from truegain.core.project import SAMPLE_NOTE, from_sample
from truegain.core.report.blocks import Section, Table
from truegain.core.report.page import write_page
from truegain.core.text import match_key
from truegain.study.arms import MODEL_1, MODEL_2B, Arm
from truegain.study.fitting import Fitted, Fitter, mean_of
from truegain.study.folder import FORMAT, StudyFolder
from truegain.study.opening import opened
from truegain.study.paper_rows import split_by_row, variant, votes_as_rows
from truegain.study.preparing import prepare
from truegain.study.results import Contrast
from truegain.study.settings import Settings
from truegain.study.supply import Source
from truegain.study.tables import interval

_AS_THE_PAPER = {"recipe": "paper", "unguarded": True}


@dataclass(frozen=True)
class Step:
    """Both models' macro-F1, with every vote as a test row, once one more flaw is mended."""

    name: str
    model_1: evalkit.Estimate
    model_2b: evalkit.Estimate

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "model_1": float(self.model_1),
            "model_1_interval": list(self.model_1.interval),
            "model_2b": float(self.model_2b),
            "model_2b_interval": list(self.model_2b.interval),
            "gain": self.model_2b - self.model_1,
        }


@dataclass(frozen=True)
class PaperProtocol:
    corpus: Corpus
    settings: Settings
    steps: list[Step]
    seen: float
    """In the split by row, the share of model 2b's human test rows whose sentence it was trained on."""
    short: int
    """Synthetic training rows that its classes lack to reach the paper's size."""
    true: Contrast
    export: dict[str, Any] | None
    """None if the synthetic rows failed the test of independence."""
    source: Source

    @property
    def answer(self) -> list[str]:
        first, last, effect = self.steps[0], self.steps[-1], self.true.effect.macro
        check = self.source.rows.check
        return [
            "This is the paper's protocol, which leaks test rows into training on purpose"
            + ", with synthetic rows that cannot be traced to what they were made from"
            * (check == "untraced")
            + ". Publish none of its scores"
            + " but the last step's" * (check != "failed")
            + " as a model's quality.",
            *[self.source.failure] * (check == "failed"),
            *[SAMPLE_NOTE] * from_sample(self.corpus.rows),
            f"Under it, model 2b scores a macro-F1 of {first.model_2b:.3f} and seems to gain "
            f"{first.model_2b - first.model_1:+z.3f} over model 1. On human sentences that it has not seen, "
            f"it scores {last.model_2b:.3f} and gains {interval(effect.true, signed=True)}."
            + " Each model was trained once, so that says nothing of the synthetic rows; add --seeds 3."
            * self.true.effect.provisional,
            f"With the rows split at random, {self.seen:.1%} of model 2b's human test rows have their "
            "sentence in its training set."
            + f" Its classes stay {self.short:,} synthetic rows short of the paper's size."
            * bool(self.short),
            "The exported model is model 2b of the last step. " * bool(self.export)
            + "No control was trained: for those, run the study without --protocol paper.",
        ]

    @property
    def table(self) -> Table:
        return Table(
            "From the paper's protocol to the true score",
            ["Step", "Model 1", "Model 2b", "Gain"],
            [
                [
                    f"{n}. {s.name}",
                    interval(s.model_1),
                    interval(s.model_2b),
                    f"{s.model_2b - s.model_1:+z.3f}",
                ]
                for n, s in enumerate(self.steps, 1)
            ],
            note="Macro-F1 with every vote as a test row, and 95% intervals. Each step keeps the changes "
            "before it. The first three score the same two models; the last trains them anew.",
        )

    def to_dict(self) -> dict[str, Any]:
        names = ("encoder", "steps", "batch_size", "seed", "seeds")
        return {
            "format": FORMAT,
            "version": version("truegain-study"),
            "protocol": "paper",
            "warning": self.answer[0],
            "settings": {name: getattr(self.settings, name) for name in names},
            "steps": [step.to_dict() for step in self.steps],
            "test_rows_seen_in_training": self.seen,
            "synthetic_rows_short": self.short,
            "effects": {"vs_model_1": self.true.to_dict()},
            "synthetic_check": self.source.rows.check,
            "export": self.export,
        }


def run_paper_protocol(
    corpus: Corpus,
    out: Path | str,
    *,
    synthetic: Corpus | Sequence[Corpus] | None = None,
    settings: Settings | None = None,
    scheduler: str | None = None,
) -> PaperProtocol:
    """Train models 1 and 2b on votes as rows, split by row and then by sentence. Arguments: `run_study`."""
    settings = settings or Settings()
    human, given = prepare(corpus, synthetic, out)
    with opened(human, given, out, settings, protocol="paper", scheduler=scheduler) as (folder, sources, _):
        results = _run(human, sources[0], folder, settings, scheduler)
        title = f"The paper's protocol, with its leaks: {Path(corpus.name).name}"
        sections = [Section("Step by step", [results.table])]
        folder.conclude(
            results.to_dict(), lambda path: write_page(path, title, sections, lead=results.answer)
        )
    return results


def _run(
    corpus: Corpus, source: Source, folder: StudyFolder, settings: Settings, scheduler: str | None
) -> PaperProtocol:
    seed, neutral, written = settings.seed, corpus.label_set.neutral, source.rows.usable
    votes = votes_as_rows(corpus.rows)
    by_row = _by_split(split_by_row([*votes, *written], seed))
    # These models train unguarded, and a split that the corpus or the folder brings may part near copies.
    training = [row for row in votes if row.split == "train"]
    clean = [row for row, leak in zip(training, audit(training, corpus.rows).routes, strict=True) if not leak]
    by_sentence = _by_split(votes) | {"train": [*clean, *written]}
    settings = settings.for_sizes(len(training), len(written))

    def fit(parts: Mapping[str, list[Row]], unit: str) -> list[Fitted]:
        validation = variant(parts["validation"], "1", neutral, seed).rows
        test = [row for row in parts["test"] if row.origin == "original"]
        mixed = [row for row in parts["test"] if row.origin == "synthetic"]
        one, two = (variant(parts["train"], name, neutral, seed).rows for name in ("1", "2b"))
        arms = [
            Arm(f"{MODEL_1} by {unit}", f"votes, split by {unit}", "paper", one, _AS_THE_PAPER),
            Arm(
                f"{MODEL_2B} by {unit}", f"votes, split by {unit}", "paper", two, _AS_THE_PAPER, "rows", mixed
            ),
        ]
        fitter = Fitter(replace(corpus, rows=validation + test), folder, settings, scheduler)
        fitter.fit(arms, settings.all_seeds)
        fitter.require(*(arm.name for arm in arms))
        return [fitter.fitted[arm.name] for arm in arms]

    (one, two), honest = fit(by_row, "row"), fit(by_sentence, "sentence")
    cut, filled = (variant(by_row["test"], name, neutral, seed).rows for name in ("1", "2b"))
    steps = [
        Step("As the paper: split by row, synthetic test rows", _score(one, cut), _score(two, filled)),
        Step("Both on model 1's human test rows", _score(one, cut), _score(two, cut)),
        Step("Test classes at their real sizes", one.test_macro_f1, two.test_macro_f1),
        Step("Split by sentence", honest[0].test_macro_f1, honest[1].test_macro_f1),
    ]
    trained = {match_key(row.text) for row in two.arm.train}
    seen = Counter(match_key(row.text) in trained for row in filled if row.origin == "original")
    export = None
    if source.rows.check == "failed":
        folder.set_aside([folder.model], "of another run")
    else:
        export = honest[1].best_run.export(folder)
    short = variant(by_row["train"], "2b", neutral, seed).short
    true = Contrast.between(*honest, seed=seed)
    return PaperProtocol(corpus, settings, steps, seen[True] / seen.total(), short, true, export, source)


def _by_split(rows: Sequence[Row]) -> dict[str, list[Row]]:
    parts = defaultdict(list)
    for row in rows:
        parts[str(row.split)].append(row)
    return parts


def _score(fitted: Fitted, rows: Sequence[Row]) -> evalkit.Estimate:
    ids = {row.id for row in rows}
    tested = (
        replace(run.predictions, rows=[r for r in run.predictions.rows if r.id in ids]) for run in fitted.runs
    )
    return mean_of([evalkit.score(each, with_synthetic=True).macro_f1 for each in tested])

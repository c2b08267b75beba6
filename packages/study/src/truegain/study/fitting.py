"""Training arms, here or on a cluster, and taking their predictions on the held-out rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from truegain import evalkit, trainer
from truegain.core.console import notice
from truegain.core.contract import Row, SyntheticCheck
from truegain.core.corpus import Corpus
from truegain.core.fingerprints import files_fingerprint, fingerprint
from truegain.core.jobs import run_jobs
from truegain.core.jsonl import write_rows
from truegain.core.marks import match_held_out
from truegain.core.memory import no_collection
from truegain.core.reading import iter_rows
from truegain.study.arms import CONTROL, Arm
from truegain.study.folder import StudyFolder, files_in
from truegain.study.settings import Settings
from truegain.trainer import merit

_SPLITS = ("validation", "test")
# Raised when training or prediction changes. A finished arm then goes to the trainer again, which keeps its
# model only if it would train on the very same examples.
_RULES = 2


@dataclass(frozen=True)
class Run:
    """An arm trained with one seed, and its scores on human rows."""

    seed: int
    model: Path
    inputs: str
    training: dict[str, Any]
    validation: evalkit.Scores
    test: evalkit.Scores
    validated: Corpus
    predictions: Corpus
    """The human test rows and, for the paper's arms with synthetic rows, the held-out ones."""

    @property
    def merit(self) -> float:
        votes = self.validation.votes
        return merit(self.validation.macro_f1, votes.vote_macro_f1 if votes else None)

    def export(self, folder: StudyFolder) -> dict[str, Any]:
        """Make this run's model the study's, unless it is so already."""
        if not (folder.model.exists() and folder.finished(folder.model, self.inputs)):
            folder.vacate(folder.model)
        return folder.step(
            folder.model, self.inputs, lambda: trainer.export(self.model, out=folder.model).to_dict()
        )

    def to_dict(self) -> dict[str, Any]:
        scores = {"validation": self.validation.to_dict(), "test": self.test.to_dict()}
        return {"seed": self.seed, "training": self.training, **scores}


@dataclass(frozen=True)
class Fitted:
    """An arm with a run for each of its seeds. Its scores are means over them."""

    arm: Arm
    runs: list[Run]

    @property
    def merit(self) -> float:
        """What arms are chosen by. Test rows choose nothing."""
        return fmean(run.merit for run in self.runs)

    @property
    def validation_macro_f1(self) -> float:
        return fmean(run.validation.macro_f1 for run in self.runs)

    @property
    def test_macro_f1(self) -> evalkit.Estimate:
        return mean_of([run.test.macro_f1 for run in self.runs])

    @property
    def test_vote_macro_f1(self) -> evalkit.Estimate | None:
        by_votes = [run.test.votes.vote_macro_f1 for run in self.runs if run.test.votes]
        return mean_of(by_votes) if by_votes else None

    @property
    def best_run(self) -> Run:
        return max(self.runs, key=lambda run: run.merit)

    def to_dict(self) -> dict[str, Any]:
        by_votes = self.test_vote_macro_f1
        return {
            "kind": self.arm.kind,
            "description": self.arm.description,
            "uses_synthetic": self.arm.uses_synthetic,
            "generator": self.arm.source,
            "synthetic_rows": self.arm.synthetic_rows,
            "synthetic_check": self.arm.synthetic_check,
            "validation_merit": self.merit,
            "validation_macro_f1": self.validation_macro_f1,
            "test_macro_f1": float(self.test_macro_f1),
            "test_macro_f1_interval": list(self.test_macro_f1.interval),
            "test_vote_macro_f1": by_votes and float(by_votes),
            "test_vote_macro_f1_interval": None if by_votes is None else list(by_votes.interval),
            "runs": [run.to_dict() for run in self.runs],
        }


def mean_of(scores: Sequence[evalkit.Estimate]) -> evalkit.Estimate:
    """The mean of seeds' scores and of their bounds: the interval shows the luck of the test rows alone."""
    low, high = (fmean(bounds) for bounds in zip(*(score.interval for score in scores), strict=True))
    return evalkit.Estimate(fmean(scores), (low, high))


@dataclass(frozen=True)
class Job:
    """All that a worker needs for one run. Doing it twice does no harm."""

    title: str
    home: Path
    data: Corpus
    settings: trainer.Settings | None
    """None for the linear control."""
    teacher: Path | None
    asked: Mapping[str, list[Row]]
    """The rows to predict, by split."""
    synthetic_check: SyntheticCheck | None


def work(job: Job) -> dict[str, Any]:
    """Train, write the predictions, and return the record of the training or why it gave no model."""
    notice(job.title)
    predict: Callable[[Sequence[Row]], list[Row]]
    training: dict[str, Any] = {}
    if job.settings is None:
        predict = trainer.fit_tfidf(job.data)
    else:
        model = job.home / "model"
        try:
            run = trainer.train(job.data, model, settings=job.settings, teacher=job.teacher, export=False)
        except trainer.Collapsed as error:
            return {"collapsed": str(error)}
        training, predict = run.to_dict(), partial(trainer.predict_with_weights, model)
    answers = iter(predict([row for rows in job.asked.values() for row in rows]))
    for split, rows in job.asked.items():
        write_rows(
            job.home / f"{split}.jsonl",
            (next(answers).replace(synthetic_check=job.synthetic_check) for _ in rows),
        )
    return training


class Fitter:
    """Gathers the runs of arms on one corpus's held-out rows, skipping those that are finished."""

    def __init__(
        self, corpus: Corpus, folder: StudyFolder, settings: Settings, scheduler: str | None
    ) -> None:
        self.fitted: dict[str, Fitted] = {}
        self.collapsed: dict[str, str] = {}
        """Arms that gave no usable model, with the reason."""
        self._corpus, self._folder, self._settings, self._scheduler = corpus, folder, settings, scheduler
        self._held_out = [row for row in corpus.human if row.split != "train"]
        # An encoder's folder can get other weights under the same name.
        self._encoder_files = files_fingerprint(files_in(Path(settings.encoder)))

    def fit(self, arms: Sequence[Arm], seeds: Sequence[int]) -> None:
        """Add a run for each arm and seed. The control of a seed is its teacher, so it is trained first."""
        for taught in (False, True):
            if taught and any(arm.needs_teacher for arm in arms):
                self.require(CONTROL)
            self._fit(
                [
                    (arm, seed)
                    for arm in arms
                    for seed in seeds
                    if arm.needs_teacher == taught and (arm.kind != "linear" or seed == self._settings.seed)
                ]
            )

    def require(self, *names: str) -> None:
        """That an arm collapses is a finding, but without these there is no answer."""
        for name in names:
            if name in self.collapsed:
                raise trainer.Collapsed(f"“{name}”: {self.collapsed[name]}")

    def _fit(self, wanted: Sequence[tuple[Arm, int]]) -> None:
        folder = self._folder
        jobs = [self._job(arm, seed) for arm, seed in wanted]
        inputs = [self._fingerprint(job, seed) for job, (_, seed) in zip(jobs, wanted, strict=True)]
        # With few classes, two of the paper's variants have the same rows, and the first stands for both.
        distinct: dict[str, Job] = {}
        jobs = [distinct.setdefault(digest, job) for job, digest in zip(jobs, inputs, strict=True)]
        to_do = [(job, digest) for digest, job in distinct.items() if not self._finished(job, digest)]
        if kept := len(distinct) - len(to_do):
            notice(f"Models kept from an earlier run: {kept} of {len(distinct)}.")
        for job, _ in to_do:
            folder.forget(job.home, _outputs(job))
        numbered = [
            replace(job, title=f"Model {number} of {len(to_do)}, {job.title}")
            for number, (job, _) in enumerate(to_do, 1)
        ]
        results = run_jobs(work, numbered, scheduler=self._scheduler) if numbered else iter(())
        for job, (_, digest), result in zip(numbered, to_do, results, strict=True):
            folder.remember(job.home, digest, result, () if "collapsed" in result else _outputs(job))
            if self._scheduler:
                notice(f"Finished: {job.title}")
        for (arm, seed), job, digest in zip(wanted, jobs, inputs, strict=True):
            self._add(arm, seed, job, digest)

    def _finished(self, job: Job, inputs: str) -> bool:
        return self._folder.finished(job.home, inputs) and (
            "collapsed" in self._folder.result(job.home) or all(path.exists() for path in _outputs(job))
        )

    def _job(self, arm: Arm, seed: int) -> Job:
        arms = self._folder.arms
        asked = {s: [row for row in self._held_out if row.split == s and row.labelled] for s in _SPLITS}
        mixed = match_held_out(arm.mixed_test, arm.train, seed=self._settings.seed)
        return Job(
            title=f"seed {seed}: “{arm.name}” ({arm.description}).",
            home=arms / arm.slug / f"seed-{seed}",
            data=Corpus([*arm.train, *self._held_out], self._corpus.label_set, str(self._folder.split)),
            settings=None if arm.kind == "linear" else replace(self._settings.training(seed), **arm.options),
            teacher=arms / CONTROL / f"seed-{seed}" / "model" if arm.needs_teacher else None,
            asked=asked | {"test": [*asked["test"], *mixed]},
            synthetic_check=arm.synthetic_check,
        )

    def _fingerprint(self, job: Job, seed: int) -> str:
        teacher = job.teacher and next(run.inputs for run in self.fitted[CONTROL].runs if run.seed == seed)
        rows = [*job.data.rows, *job.asked["test"]]
        encoder = job.settings and (asdict(job.settings), self._encoder_files)
        return fingerprint(_RULES, encoder, job.data.label_set.names, teacher, rows=rows)

    @no_collection()
    def _add(self, arm: Arm, seed: int, job: Job, inputs: str) -> None:
        training = self._folder.result(job.home)
        if reason := training.get("collapsed"):
            notice(f"“{arm.name}”: {reason}")
            self.collapsed[arm.name] = reason
        if arm.name in self.collapsed:
            # The mean of the seeds that happened to work would flatter the arm.
            self.fitted.pop(arm.name, None)
            return
        validated, tested = (
            Corpus.of(iter_rows(path), label_set=self._corpus.label_set, name=self._folder.name_of(path))
            for path in _outputs(job)[:2]
        )
        run = Run(
            seed=seed,
            model=job.home / "model",
            inputs=fingerprint(inputs, training.get("fingerprint")),
            training=training,
            validation=evalkit.score(validated, split="validation", seed=seed),
            test=evalkit.score(replace(tested, rows=tested.human), seed=seed),
            validated=validated,
            predictions=tested,
        )
        self.fitted.setdefault(arm.name, Fitted(arm, [])).runs.append(run)


def _outputs(job: Job) -> list[Path]:
    return [*(job.home / f"{split}.jsonl" for split in _SPLITS), *[job.home / "model"] * bool(job.settings)]

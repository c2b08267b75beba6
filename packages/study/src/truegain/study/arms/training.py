"""Training arms, here or on a cluster, and reading their predictions on the held-out rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from truegain import trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.marks import match_held_out
from truegain.core.reading import iter_rows
from truegain.core.runtime.console import notice
from truegain.core.runtime.jobs import run_jobs
from truegain.core.storage.fingerprints import files_fingerprint, fingerprint
from truegain.core.storage.jsonl import write_rows
from truegain.study.arms.design import CONTROL, Arm, plain_control
from truegain.study.arms.scores import Fit, SeedRun, TrainedArm
from truegain.study.data.folder import StudyFolder, files_in
from truegain.study.data.folds import Fold
from truegain.study.settings import Settings

# Raise this when training or prediction changes. A finished arm then goes to the trainer again, which keeps
# its model only if it would train on the very same examples.
_TRAINING_VERSION = 3

Predict = Callable[[Sequence[Row]], list[Row]]


@dataclass(frozen=True)
class TrainingJob:
    """All that a worker needs for one model. It is safe to repeat."""

    title: str
    home: Path
    fingerprint: str
    data: Corpus
    """The arm's training rows and the held-out ones, with the study's audit of them."""
    settings: trainer.Settings | None
    """None for TF-IDF, and for the LLM alone."""
    to_predict: Mapping[str, list[Row]]
    """The validation and the test rows."""
    teacher: Path | None = None
    """The fine-tuned control. A linear head that needs a teacher fits its own."""
    pool_rows: Sequence[Row] = ()
    self_trained: bool = False
    """Whether the teacher answers the `pool_rows`."""
    answered: bool = False
    """Whether the rows `to_predict` have their answers, so that nothing is trained."""
    device: str = "auto"

    @property
    def model(self) -> Path:
        return self.home / "model"

    @property
    def fine_tunes(self) -> bool:
        return bool(self.settings and not self.settings.linear)

    @property
    def outputs(self) -> list[Path]:
        """A linear head is not saved, since it is fitted again in less time."""
        return [*(self.home / f"{split}.jsonl" for split in self.to_predict), *[self.model] * self.fine_tunes]

    def run(self) -> dict[str, Any]:
        """Train, write the predictions, and return the record of the training or why it gave no model."""
        if self.title:
            notice(self.title)
        with trainer.on_device(self.device):
            try:
                training, predict = self._train()
            except trainer.Collapsed as error:
                return {"collapsed": str(error)}
            answers = iter(predict([row for rows in self.to_predict.values() for row in rows]))
        for path, (split, rows) in zip(self.outputs, self.to_predict.items(), strict=False):
            marks: dict[str, Any] = {"synthetic_check": self.data.audit.check}
            marks |= {"model_split": split} if hasattr(rows[0], "fold") and rows[0].fold else {}
            write_rows(path, (next(answers).replace(**marks) for _ in rows))
        return training

    def head(self) -> trainer.LinearModel:
        assert self.settings
        return trainer.fit_linear(self.data, model_labelled=self._model_labelled(), settings=self.settings)

    def save(self) -> trainer.Training:
        assert self.settings
        return trainer.train(
            self.data,
            self.model,
            model_labelled=self._model_labelled(),
            settings=self.settings,
            teacher=None if self.self_trained else self.teacher,
            export=False,
        )

    def _train(self) -> tuple[dict[str, Any], Predict]:
        if self.settings is None:
            return {}, list if self.answered else trainer.fit_tfidf(self.data)
        if self.fine_tunes:
            return self.save().to_dict(), partial(trainer.predict_with_weights, self.model)
        head = self.head()
        return head.training.to_dict(), head.predict

    def _model_labelled(self) -> list[Corpus]:
        rows = list(self.pool_rows)
        if self.self_trained:
            predict: Predict = (
                partial(trainer.predict_with_weights, self.teacher)
                if self.teacher
                else replace(self, pool_rows=(), self_trained=False).head().predict
            )
            rows = [row.replace(predicted_by=CONTROL) for row in predict(rows)]
        return [Corpus(rows, self.data.label_set, "the pool")] if rows else []


class ArmTrainer:
    """Trains arms, and skips the models that are finished. `corpus` has the standard split."""

    def __init__(
        self, corpus: Corpus, folder: StudyFolder, settings: Settings, scheduler: str | None
    ) -> None:
        self.collapsed: dict[str, str] = {}
        """Arms that gave no usable model, with the reason."""
        self.standard, self.settings = Fold(None, corpus), settings
        self._folder, self._scheduler = folder, scheduler
        # An encoder's folder can get other weights under the same name.
        self._encoder_files = files_fingerprint(files_in(Path(settings.encoder)))

    def train(
        self,
        arms: Sequence[Arm],
        *,
        linear: bool = False,
        seeds: Mapping[str, int] | None = None,
        required: Collection[str] = (),
    ) -> dict[str, TrainedArm]:
        """Each arm that gives a model in all its folds, with as many `seeds` as its name has, or else one.

        A collapse is a finding, but in a `required` arm an error.
        """
        jobs: dict[str, TrainingJob] = {}
        planned = []
        for arm in arms:
            parts = arm.parts or [arm]
            earlier = range(0, (seeds or {}).get(arm.name, 1) * len(parts), len(parts))
            planned.append([[self._planned(part, n, linear, jobs) for part in parts] for n in earlier])
        self._run(list(jobs.values()))
        trained = {}
        for arm, runs in zip(arms, planned, strict=True):
            results = (self._folder.recorded(job.home).result for run in runs for *_, job in run)
            # The mean of the seeds that happened to work would flatter the arm.
            if reason := next(filter(None, (result.get("collapsed") for result in results)), None):
                if arm.name in required:
                    raise trainer.Collapsed(f"“{arm.name}”: {reason}")
                notice(f"“{arm.name}”: {reason}")
                self.collapsed[arm.name] = reason
                continue
            fits = [SeedRun([self._read(*each) for each in run]) for run in runs]
            trained[arm.name] = TrainedArm(arm, fits, linear and arm.is_encoder)
        return trained

    def model_of(self, fit: Fit) -> "Path | trainer.LinearModel":
        """A fine-tuned model's folder, or a linear head fitted once more."""
        return self._job(fit.arm, fit.seed, linear=True).head() if fit.is_head else fit.model

    def saved(self, fit: Fit) -> Path:
        """The model's folder. A linear head is fitted once more for it, unless it has been saved."""

        def work() -> dict[str, Any]:
            job = replace(self._job(fit.arm, fit.seed, linear=True), home=fit.model.parent)
            return {"fingerprint": job.save().fingerprint}

        if fit.is_head:
            self._folder.step(fit.model, fit.fingerprint, work)
        return fit.model

    def export(self, run: SeedRun) -> dict[str, Any]:
        """Make this run's model, which is one of the standard split, the study's, unless it is so already."""
        folder, [fit] = self._folder, run.fits

        def work() -> dict[str, Any]:
            if fit.is_head:
                replace(self._job(fit.arm, fit.seed, linear=True), home=fit.model.parent).save()
            return trainer.export(fit.model, out=folder.model).to_dict()

        if not folder.finished(folder.model, fit.fingerprint):
            folder.vacate(folder.model)
        return folder.step(folder.model, fit.fingerprint, work)

    def _planned(
        self, arm: Arm, earlier: int, linear: bool, jobs: dict[str, TrainingJob]
    ) -> tuple[Arm, int, TrainingJob]:
        """Add the arm's job to `jobs`, after its teacher's. Each of the `earlier` models has used a seed."""
        fold = arm.fold or self.standard
        seed = self.settings.seed + earlier + (fold.number or 1) - 1
        teacher = None
        if arm.needs_teacher and not linear:
            *_, teacher = self._planned(plain_control(fold), earlier, linear, jobs)
        job = self._job(arm, seed, linear=linear, teacher=teacher)
        # With few classes, two of the paper's variants have the same rows, and the first stands for both.
        return arm, seed, jobs.setdefault(job.fingerprint, job)

    def _job(self, arm: Arm, seed: int, *, linear: bool, teacher: TrainingJob | None = None) -> TrainingJob:
        fold = arm.fold or self.standard
        test = fold.held_out("test") + match_held_out(arm.mixed_test, arm.train, seed=self.settings.seed)
        data = fold.corpus.with_training(arm.train, check=arm.synthetic_check, name=str(self._folder.split))
        given = [*arm.pool_rows, *(row for rows in arm.answers.values() for row in rows)]
        settings = None
        if arm.is_encoder:
            settings = replace(self.settings.training(seed, linear=linear), **arm.options)
        inputs = settings and (asdict(settings), self._encoder_files, teacher and teacher.fingerprint)
        home = self._folder.arms / arm.slug / (f"fold-{fold.number}" if fold.number else "")
        return TrainingJob(
            title=f"“{arm.name}”, {f'fold {fold.number}, ' if fold.number else ''}seed {seed}",
            # A linear head has a folder of its own, so that it never replaces a fine-tuned model.
            home=home / f"{'linear' if linear and arm.is_encoder else 'seed'}-{seed}",
            fingerprint=fingerprint(
                _TRAINING_VERSION, inputs, data.label_set.names, rows=data.rows + test + given
            ),
            data=data,
            settings=settings,
            to_predict=arm.answers or {"validation": fold.held_out("validation"), "test": test},
            teacher=teacher.model if teacher else None,
            pool_rows=arm.pool_rows,
            self_trained=arm.is_self_trained,
            answered=bool(arm.answers),
            device=self.settings.device,
        )

    def _run(self, jobs: Sequence[TrainingJob]) -> None:
        folder = self._folder
        to_do = [job for job in jobs if not folder.finished(job.home, job.fingerprint)]
        if len(jobs) > max(1, len(to_do)):
            notice(f"Models that are already trained: {len(jobs) - len(to_do)} of {len(jobs)}.")
        to_do = _titled(sorted(to_do, key=lambda job: bool(job.teacher)))
        for job in to_do:
            folder.forget(job.home, job.outputs)
        for taught in (False, True):
            wave = []
            for job in (job for job in to_do if bool(job.teacher) == taught):
                # The job of a teacher that collapsed shares its fate.
                if job.teacher and "collapsed" in (failure := folder.recorded(job.teacher.parent).result):
                    folder.remember(job.home, job.fingerprint, failure)
                else:
                    wave.append(job)
            results = run_jobs(TrainingJob.run, wave, scheduler=self._scheduler) if wave else ()
            for job, result in zip(wave, results, strict=True):
                folder.remember(
                    job.home, job.fingerprint, result, () if "collapsed" in result else job.outputs
                )
                if self._scheduler and job.title:
                    notice(f"Finished: {job.title}")

    def _read(self, arm: Arm, seed: int, job: TrainingJob) -> Fit:
        training, label_set = self._folder.recorded(job.home).result, self.standard.corpus.label_set
        validation, test = (
            Corpus(list(iter_rows(path)), label_set, self._folder.name_of(path)) for path in job.outputs[:2]
        )
        return Fit(
            arm=arm,
            seed=seed,
            model=job.model,
            is_head=bool(job.settings and job.settings.linear),
            fingerprint=fingerprint(job.fingerprint, training.get("fingerprint")),
            training=training,
            validation_predictions=validation,
            test_predictions=test,
        )


def _titled(jobs: Sequence[TrainingJob]) -> list[TrainingJob]:
    """Each fine-tuning is announced, and every tenth of the linear models, which take a second or so."""
    titles = (
        f"Fine-tuning model {n} of {len(jobs)}: {job.title}."
        if job.fine_tunes
        else f"Fitting linear model {n} of {len(jobs)}." * (n % 10 == 1 and len(jobs) > 1)
        for n, job in enumerate(jobs, 1)
    )
    return [replace(job, title=title) for job, title in zip(jobs, titles, strict=True)]

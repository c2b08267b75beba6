"""Training arms, here or on a cluster, and scoring their predictions on the held-out rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from truegain import evalkit, trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.marks import match_held_out
from truegain.core.reading import iter_rows
from truegain.core.runtime.console import notice
from truegain.core.runtime.jobs import run_jobs
from truegain.core.storage.fingerprints import files_fingerprint, fingerprint
from truegain.core.storage.jsonl import write_rows
from truegain.study.arms.design import CONTROL, Arm
from truegain.study.arms.scores import SeedRun, TrainedArm
from truegain.study.data.folder import StudyFolder, files_in
from truegain.study.settings import Settings

# Raise this when training or prediction changes. A finished arm then goes to the trainer again, which keeps
# its model only if it would train on the very same examples.
_TRAINING_VERSION = 2


@dataclass(frozen=True)
class TrainingJob:
    """All that a worker needs for one run. It is safe to repeat."""

    title: str
    home: Path
    fingerprint: str
    data: Corpus
    """The arm's training rows and the held-out ones, with the study's audit of them."""
    settings: trainer.Settings | None
    """None for a linear arm, and for the LLM alone."""
    teacher: Path | None
    to_predict: Mapping[str, list[Row]]
    """The validation and the test rows."""
    pool_rows: Sequence[Row] = ()
    self_trained: bool = False
    """Whether the teacher answers the `pool_rows`."""
    answered: bool = False
    """Whether the rows `to_predict` have their answers, so that nothing is trained."""
    device: str = "auto"

    @property
    def outputs(self) -> list[Path]:
        predictions = [self.home / f"{split}.jsonl" for split in self.to_predict]
        return [*predictions, self.home / "model"] if self.settings else predictions

    def run(self) -> dict[str, Any]:
        """Train, write the predictions, and return the record of the training or why it gave no model."""
        notice(self.title)
        with trainer.on_device(self.device):
            return self._run()

    def _run(self) -> dict[str, Any]:
        predict: Callable[[Sequence[Row]], list[Row]]
        if self.settings is None:
            training, predict = {}, list if self.answered else trainer.fit_tfidf(self.data)
        else:
            model = self.home / "model"
            try:
                run = trainer.train(
                    self.data,
                    model,
                    model_labelled=self._model_labelled(),
                    settings=self.settings,
                    teacher=None if self.self_trained else self.teacher,
                    export=False,
                )
            except trainer.Collapsed as error:
                return {"collapsed": str(error)}
            training, predict = run.to_dict(), partial(trainer.predict_with_weights, model)
        answers = iter(predict([row for rows in self.to_predict.values() for row in rows]))
        for path, rows in zip(self.outputs, self.to_predict.values(), strict=False):
            write_rows(path, (next(answers).replace(synthetic_check=self.data.audit.check) for _ in rows))
        return training

    def _model_labelled(self) -> list[Corpus]:
        rows = list(self.pool_rows)
        if self.self_trained and self.teacher:
            rows = [
                row.replace(predicted_by=CONTROL) for row in trainer.predict_with_weights(self.teacher, rows)
            ]
        return [Corpus(rows, self.data.label_set, "the pool")] if rows else []


class ArmTrainer:
    """Gathers the runs of arms on one corpus's held-out rows, and skips those that are finished."""

    def __init__(
        self, corpus: Corpus, folder: StudyFolder, settings: Settings, scheduler: str | None
    ) -> None:
        self.trained: dict[str, TrainedArm] = {}
        self.collapsed: dict[str, str] = {}
        """Arms that gave no usable model, with the reason."""
        self._corpus, self._folder, self.settings, self._scheduler = corpus, folder, settings, scheduler
        # An encoder's folder can get other weights under the same name.
        self._encoder_files = files_fingerprint(files_in(Path(settings.encoder)))

    def train(self, arms: Sequence[Arm], seeds: Sequence[int], *, required: Sequence[str]) -> None:
        """Add a run for each arm and seed. A collapse is a finding, but in a `required` arm an error."""
        done = {(name, run.seed) for name, each in self.trained.items() for run in each.runs}
        runs = [(arm, seed) for arm in arms for seed in seeds if (arm.name, seed) not in done]
        runs = [(arm, seed) for arm, seed in runs if arm.is_encoder or seed == self.settings.seed]
        # The teacher is the control of the same seed, so the arms that need one come second.
        for taught in (False, True):
            self._train([(arm, seed) for arm, seed in runs if arm.needs_teacher == taught])
            for name in required:
                if name in self.collapsed:
                    raise trainer.Collapsed(f"“{name}”: {self.collapsed[name]}")

    def _train(self, runs: Sequence[tuple[Arm, int]]) -> None:
        # With few classes, two of the paper's variants have the same rows, and the first stands for both.
        distinct: dict[str, TrainingJob] = {}
        jobs = [distinct.setdefault(job.fingerprint, job) for job in (self._job(*run) for run in runs)]
        to_do = [job for job in distinct.values() if not self._folder.finished(job.home, job.fingerprint)]
        if kept := len(distinct) - len(to_do):
            notice(f"Models kept from an earlier run: {kept} of {len(distinct)}.")
        to_do = [
            replace(job, title=f"Model {n} of {len(to_do)}, {job.title}") for n, job in enumerate(to_do, 1)
        ]
        for job in to_do:
            self._folder.forget(job.home, job.outputs)
        results = run_jobs(TrainingJob.run, to_do, scheduler=self._scheduler) if to_do else iter(())
        for job, result in zip(to_do, results, strict=True):
            self._folder.remember(
                job.home, job.fingerprint, result, () if "collapsed" in result else job.outputs
            )
            if self._scheduler:
                notice(f"Finished: {job.title}")
        for (arm, seed), job in zip(runs, jobs, strict=True):
            self._score(arm, seed, job)

    def _job(self, arm: Arm, seed: int) -> TrainingJob:
        labelled = [row for row in self._corpus.rows if row.labelled]
        validation, test = ([row for row in labelled if row.split == name] for name in ("validation", "test"))
        test += match_held_out(arm.mixed_test, arm.train, seed=self.settings.seed)
        data = self._corpus.with_training(arm.train, check=arm.synthetic_check, name=str(self._folder.split))
        to_predict = arm.answers or {"validation": validation, "test": test}
        given = [*arm.pool_rows, *(row for rows in arm.answers.values() for row in rows)]
        settings = replace(self.settings.training(seed), **arm.options) if arm.is_encoder else None
        teacher = self.trained[CONTROL].runs[seed - self.settings.seed] if arm.needs_teacher else None
        inputs = settings and (asdict(settings), self._encoder_files, teacher and teacher.fingerprint)
        # A linear head has a folder of its own, so that it never replaces a fine-tuned model.
        return TrainingJob(
            title=f"seed {seed}: “{arm.name}” ({arm.description}).",
            home=self._folder.arms / arm.slug / (f"linear-{seed}" if self.settings.quick else f"seed-{seed}"),
            fingerprint=fingerprint(
                _TRAINING_VERSION, inputs, data.label_set.names, rows=data.rows + test + given
            ),
            data=data,
            settings=settings,
            teacher=teacher.model if teacher else None,
            to_predict=to_predict,
            pool_rows=arm.pool_rows,
            self_trained=arm.is_self_trained,
            answered=bool(arm.answers),
            device=self.settings.device,
        )

    def _score(self, arm: Arm, seed: int, job: TrainingJob) -> None:
        training = self._folder.recorded(job.home).result
        if reason := training.get("collapsed"):
            notice(f"“{arm.name}”: {reason}")
            self.collapsed[arm.name] = reason
        if arm.name in self.collapsed:
            # The mean of the seeds that happened to work would flatter the arm.
            self.trained.pop(arm.name, None)
            return
        validation, test = (
            Corpus.of(iter_rows(path), label_set=self._corpus.label_set, name=self._folder.name_of(path))
            for path in job.outputs[:2]
        )
        run = SeedRun(
            seed=seed,
            model=job.home / "model",
            fingerprint=fingerprint(job.fingerprint, training.get("fingerprint")),
            training=training,
            validation=evalkit.score(validation, split="validation", seed=seed),
            test=evalkit.score(replace(test, rows=test.human), seed=seed),
            validation_predictions=validation,
            test_predictions=test,
        )
        linear_head = arm.is_encoder and self.settings.quick
        self.trained.setdefault(arm.name, TrainedArm(arm, [], linear_head)).runs.append(run)

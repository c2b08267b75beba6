"""What both protocols and `--dry-run` share: a study's corpus, folder and sources, and the checks of them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from truegain import lingmetrics, synthgen, trainer
from truegain.core.checks import check
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.core.runtime.jobs import check_scheduler, run_jobs
from truegain.core.storage.files import exclusive
from truegain.study.arms.duration import Duration, duration, sized
from truegain.study.data.answers import without_bars
from truegain.study.data.budget import Budget
from truegain.study.data.folder import StudyFolder
from truegain.study.data.folds import Folds
from truegain.study.data.generators import NoRows
from truegain.study.data.pool import RowFile
from truegain.study.data.pool_source import plan_pool
from truegain.study.data.sources import RowSource, given_files, plan_sources
from truegain.study.data.split import require_small_class, split_corpus
from truegain.study.settings import DEFAULT_FOLDS, Protocol, Settings

_TRIAL_ROWS = 20


def estimate(
    corpus: Corpus,
    out: Path | str | None = None,
    *,
    synthetic: Corpus | Sequence[Corpus] | None = None,
    pool: RowFile | None = None,
    model_labelled: RowFile | None = None,
    settings: Settings | None = None,
    protocol: Protocol = "true",
    scheduler: str | None = None,
) -> Duration:
    """Refuse what the study would, and estimate its time here and its cost. Nothing is written or bought.

    The arguments are those of `run_study`, and without `out` the folder is taken to be a new one. With the
    `protocol` "paper", the study is that of `run_paper_protocol`.
    """
    with TemporaryDirectory() as empty:
        plan = StudyPlan(corpus, out or empty, synthetic, settings, protocol, scheduler, pool, model_labelled)
        return plan.check(key_needed=False)


class StudyPlan:
    """A study that has written and bought nothing yet. The arguments are those of `estimate`."""

    def __init__(
        self,
        corpus: Corpus,
        out: Path | str,
        synthetic: Corpus | Sequence[Corpus] | None,
        settings: Settings | None,
        protocol: Protocol,
        scheduler: str | None,
        pool: RowFile | None = None,
        model_labelled: RowFile | None = None,
    ) -> None:
        self.settings = settings = settings or Settings()
        self.protocol, self.scheduler, self._said = protocol, scheduler, ""
        given = given_files(corpus, synthetic)
        has_pool = pool is not None or model_labelled is not None
        several = len(given) > 1 or settings.other_encoders or (settings.folds or 1) > 1
        if protocol == "paper" and (
            settings.has_experiments or settings.linear_verdict or several or has_pool
        ):
            raise TruegainError(
                "The paper's protocol has two models and one generator. Leave out --method, --dose, "
                "--keyless, --screen, --quick, --folds, --pool, --model-labelled and any second "
                "--synthetic or --encoder."
            )
        if protocol == "paper" and corpus.kind == "multi":
            raise TruegainError(
                f"{corpus.name} has several labels a row, and the paper's protocol needs one label, or "
                "votes. Leave out --protocol."
            )
        keyless = not (given or settings.names_llm or model_labelled is not None)
        self.folder = StudyFolder(Path(out), protocol=protocol, keyless=keyless)
        self.folder.check()
        self.corpus = split_corpus(corpus, self.folder)
        if given or settings.keyless or not has_pool:
            require_small_class(self.corpus)
        self.folder.check_study(self.corpus)
        findings = check(self.corpus)
        self.warnings = [
            f"{f.message} Found: {f.count:,}, such as {', '.join(f.examples)}." for f in findings
        ]
        for warning in self.warnings:
            notice(warning)
        self._marked = {row.id for row in corpus.human if row.split == "train"}
        self._folds, self._why_not = self._wanted_folds(corpus)
        settings = replace(settings, generator=replace(settings.generator, few_examples=self._folds > 1))
        self.pool = plan_pool(self.corpus, pool, model_labelled, self.folder, settings)
        writer = without_bars(settings.generator, self.pool.barred if self.pool else [])
        self._sources = plan_sources(
            self.corpus, given, self.folder, replace(settings, generator=writer), pool=has_pool
        )
        if not self._sources and (settings.dose or settings.methods != Settings.methods):
            raise TruegainError(
                "--dose and --method are about synthetic rows, and this study has none. Leave them out, or "
                "add --synthetic, --model or --keyless."
            )

    def folds(self, sources: Sequence[RowSource], planned: Collection[str] = ()) -> Folds:
        """The folds that the `sources` and the pool's answers allow, with the `planned` examples too."""
        if self._folds == 1:
            return Folds.standard(self.corpus, self._why_not)
        answers = self.pool and self.pool.answers
        shown = answers.shown if answers else []
        untraced = [source.name for source in sources if source.rows.check]
        if untraced := untraced + ([answers.name] if answers and shown is None else []):
            return Folds.standard(
                self.corpus,
                f"“{untraced[0]}” does not say which rows of the corpus its model was shown, so folds could "
                "test on those rows.",
            )
        examples = self._marked.union(
            planned, (row.id for row in shown or ()), *(s.examples for s in sources)
        )
        return Folds.draw(self.corpus, self._folds, examples=examples, seed=self.settings.seed)

    def say_why_not(self, folds: Folds) -> None:
        """Once, if the study is not cross-validated though the user would expect it."""
        if folds.why_not and folds.why_not != self._said:
            seeds = self.settings.with_folds(1).seeds
            notice(f"{folds.why_not} The study uses the standard split{f' and {seeds} seeds' * (seeds > 1)}.")
        self._said = folds.why_not

    def _wanted_folds(self, corpus: Corpus) -> tuple[int, str]:
        """How many folds to draw and, if the user would expect some and gets none, why."""
        asked, has_test = self.settings.folds, any(row.split == "test" for row in corpus.human)
        if has_test and (asked or 1) > 1:
            raise TruegainError(
                f'{corpus.name} brings its own test rows. Leave out --folds, or remove its "split" field.'
            )
        if has_test or self.protocol == "paper":
            return 1, ""
        if not asked and self.folder.predates_folds:
            return 1, (
                "This folder was begun by version 0.1, and keeps its split. To cross-validate, add "
                "--folds 5; no row is bought again."
            )
        return asked or DEFAULT_FOLDS, ""

    @property
    def unmeasured(self) -> str:
        """Why the synthetic text is not compared with the corpus. Empty if it is."""
        language = self.corpus.language
        if self.settings.quick:
            return (
                "A quick study does not measure how the synthetic text differs. `lingmetrics compare` does."
            )
        if self.settings.spacy_model or language in lingmetrics.DEFAULT_MODELS:
            return ""
        return (
            f'There is no default spaCy model for the language "{language}", so the study does not measure '
            "how the synthetic text differs. The verdict does not need that. To have it, add --spacy-model."
        )

    def check(self, *, key_needed: bool) -> Duration:
        """Try each later step on a small scale, the quickest first, so that nothing is bought in vain."""
        check_scheduler(self.scheduler)
        with self._on_device():
            return self._check(key_needed=key_needed)

    def _on_device(self) -> AbstractContextManager[None]:
        """With a scheduler, the device is the workers', and this machine need not have it."""
        return trainer.on_device(None if self.scheduler else self.settings.device)

    def _check(self, *, key_needed: bool) -> Duration:
        corpus, settings, candidates = self.corpus, self.settings, self.settings.for_each_encoder
        for candidate in candidates:
            trainer.require_encoder(candidate.encoder)
        labelling = self.pool.check(key_needed=key_needed) if self.pool else None
        generation = self._check_generators(key_needed=key_needed)
        trainer.check_corpus(corpus, settings.training(settings.seed))
        if self._sources and self.unmeasured:
            notice(self.unmeasured)
        elif self._sources:
            self._check_parser()
        folds = self.folds(self._sources, [row["id"] for row in generation.sources] if generation else ())
        self.say_why_not(folds)
        durations = (duration(corpus, self._sources, self.pool, s, self.protocol, folds) for s in candidates)
        expected = max(durations, key=lambda each: each.seconds)
        models = expected.models + len(candidates) * bool(settings.other_encoders and expected.models)
        expected = replace(expected, models=models, generation=generation, labelling=labelling)
        fits = all(bought.within_cap for bought in (generation, labelling) if bought)
        if generation and labelling and expected.cost:
            fits &= expected.cost <= settings.generator.max_cost - Budget(self.folder).spent
        return replace(expected, within_cap=fits)

    def sized(self, sources: Sequence[RowSource]) -> list[Settings]:
        """For each encoder, the settings with the steps and the batch size that every arm gets."""
        return [sized(self.corpus, sources, self.pool, each) for each in self.settings.for_each_encoder]

    @contextmanager
    def started(self) -> Iterator[list[RowSource]]:
        """Check the study, lock its folder, and give its sources with their rows.

        With a pool, the LLM has yet to pass its trial, so it has written none.
        """
        expected = self.check(key_needed=True)
        if not self.scheduler:
            notice(expected.summary)
        with exclusive(self.folder.record), self._on_device():
            self.folder.open(self.corpus, folds=self._folds > 1)
            if self.scheduler:
                encoders = (each.training(each.seed).encoder for each in self.settings.for_each_encoder)
                trials = [(self.folder.record, encoder, self.settings.device) for encoder in encoders]
                list(run_jobs(_check_worker, trials, scheduler=self.scheduler))
            # Word replacement is the last source and is made first, so that nothing is bought if it fails.
            sources = reversed(self._sources)
            yield [each if self.pool and each.is_bought else each.completed() for each in sources][::-1]

    def _check_generators(self, *, key_needed: bool) -> "synthgen.CostEstimate | None":
        costs = []
        for generator in filter(None, (source.generator for source in self._sources)):
            try:
                costs.append(generator.check(key_needed=key_needed))
            except NoRows as error:
                if not self.pool:
                    raise
                notice(str(error))
        return next(filter(None, costs), None)

    def _check_parser(self) -> None:
        corpus = self.corpus
        model = lingmetrics.ensure_model(corpus.language, self.settings.spacy_model)
        rows = [*corpus.rows, *(row for source in self._sources for row in source.rows.usable)]
        trial = [
            max(rows, key=lambda row: len(row.text)),
            *corpus.rows[:: len(corpus.rows) // _TRIAL_ROWS + 1],
        ]
        name = f"The longest row of {corpus.name} and its synthetic rows"
        lingmetrics.profile(Corpus(trial, corpus.label_set, name), spacy_model=model.source)


def _check_worker(trial: tuple[Path, str, str]) -> None:
    record, encoder, device = trial
    if not record.is_file():
        raise TruegainError(
            f"A Dask worker does not see {record.parent}. Give --out a folder that the workers share."
        )
    with trainer.on_device(device):
        trainer.require_encoder(encoder)

"""What both protocols and `--dry-run` share: a study's corpus, folder and sources, and the checks of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from truegain import lingmetrics, trainer
from truegain.core.checks import check
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice
from truegain.core.runtime.jobs import check_scheduler, run_jobs
from truegain.core.storage.files import exclusive
from truegain.study.arms.duration import Duration, duration
from truegain.study.data.folder import StudyFolder
from truegain.study.data.sources import RowSource, given_files, plan_sources
from truegain.study.data.split import split_corpus
from truegain.study.settings import Protocol, Settings

_TRIAL_ROWS = 20


def estimate(
    corpus: Corpus,
    out: Path | str | None = None,
    *,
    synthetic: Corpus | Sequence[Corpus] | None = None,
    settings: Settings | None = None,
    protocol: Protocol = "true",
    scheduler: str | None = None,
) -> Duration:
    """Refuse what the study would, and estimate its time here and its cost. Nothing is written or bought.

    The arguments are those of `run_study`, and without `out` the folder is taken to be a new one. With the
    `protocol` "paper", the study is that of `run_paper_protocol`.
    """
    with TemporaryDirectory() as empty:
        return StudyPlan(corpus, out or empty, synthetic, settings, protocol, scheduler).check(
            key_needed=False
        )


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
    ) -> None:
        self.settings = settings = settings or Settings()
        self.protocol, self.scheduler = protocol, scheduler
        given = given_files(corpus, synthetic)
        if protocol == "paper" and (settings.has_experiments or len(given) > 1):
            raise TruegainError(
                "The paper's protocol has two models and one generator. Leave out --method, --dose, "
                "--keyless, --screen and any second --synthetic."
            )
        keyless = not given and settings.generator.method == "replace"
        self.folder = StudyFolder(Path(out), protocol=protocol, keyless=keyless)
        self.folder.check()
        self.corpus = split_corpus(corpus, self.folder)
        self.folder.check_study(self.corpus)
        findings = check(self.corpus)
        self.warnings = [
            f"{f.message} Found: {f.count:,}, such as {', '.join(f.examples)}." for f in findings
        ]
        for warning in self.warnings:
            notice(warning)
        self._sources = plan_sources(self.corpus, given, self.folder, settings)

    def check(self, *, key_needed: bool) -> Duration:
        """Try each later step on a small scale, the quickest first, so that nothing is bought in vain."""
        corpus, settings = self.corpus, self.settings
        check_scheduler(self.scheduler)
        trainer.require_encoder(settings.encoder)
        costs = [
            source.generator.check(key_needed=key_needed) for source in self._sources if source.generator
        ]
        trainer.check_corpus(corpus, settings.training(settings.seed))
        self._check_parser()
        expected = duration(corpus, self._sources, settings, self.protocol)
        return replace(expected, generation=next(filter(None, costs), None))

    @contextmanager
    def started(self) -> Iterator[list[RowSource]]:
        """Check the study, lock its folder, and give its sources with their rows."""
        expected = self.check(key_needed=True)
        if not self.scheduler:
            notice(expected.summary)
        with exclusive(self.folder.record):
            self.folder.open(self.corpus)
            if self.scheduler:
                trial = (self.folder.record, self.settings.training(self.settings.seed).encoder)
                list(run_jobs(_check_worker, [trial], scheduler=self.scheduler))
            # Word replacement is the last source and is made first, so that nothing is bought if it fails.
            yield [source.completed() for source in reversed(self._sources)][::-1]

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


def _check_worker(trial: tuple[Path, str]) -> None:
    record, encoder = trial
    if not record.is_file():
        raise TruegainError(
            f"A Dask worker does not see {record.parent}. Give --out a folder that the workers share."
        )
    trainer.require_encoder(encoder)

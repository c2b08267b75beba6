"""How a study begins under either protocol: its checks, its estimate, its folder and its synthetic rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from truegain import lingmetrics, synthgen, trainer
from truegain.core.console import notice
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import exclusive
from truegain.core.jobs import check_scheduler, run_jobs
from truegain.study.duration import Duration, duration
from truegain.study.folder import StudyFolder
from truegain.study.generating import Purchase, file_name, rows_to_generate
from truegain.study.preparing import prepare, warn_of_flaws
from truegain.study.settings import Protocol, Settings
from truegain.study.supply import Source, gather, given_sources, wants_keyless, word_replacement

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
    """Refuse what the study would, and estimate its time on this machine and its cost.

    The arguments are those of `run_study`, and without `out` the folder is a new one. Nothing is written
    there, and nothing is bought.
    """
    human, given = prepare(corpus, synthetic, out)
    warn_of_flaws(human)
    with TemporaryDirectory() as empty:
        folder = StudyFolder(Path(out or empty))
        return _checked(human, given, folder, settings or Settings(), protocol, scheduler, dry=True)[1]


@contextmanager
def opened(
    human: Corpus,
    given: Sequence[Corpus],
    out: Path | str,
    settings: Settings,
    *,
    protocol: Protocol,
    scheduler: str | None,
) -> Iterator[tuple[StudyFolder, list[Source], list[str]]]:
    """Hold the folder, and give it with the synthetic rows and the corpus's flaws."""
    warnings, folder = warn_of_flaws(human), StudyFolder(Path(out))
    sources, expected = _checked(human, given, folder, settings, protocol, scheduler, dry=False)
    if not scheduler:
        notice(expected.summary)
    with exclusive(folder.record):
        folder.open(human, protocol=protocol, keyless=_is_keyless(given, settings))
        if scheduler:
            trial = (folder.record, settings.training(settings.seed).encoder)
            list(run_jobs(_check_worker, [trial], scheduler=scheduler))
        yield folder, gather(human, sources, folder, settings), warnings


def _checked(
    human: Corpus,
    given: Sequence[Corpus],
    folder: StudyFolder,
    settings: Settings,
    protocol: Protocol,
    scheduler: str | None,
    *,
    dry: bool,
) -> tuple[list[Source], Duration]:
    """Try each later step in small, the quickest first, so that nothing is bought in vain."""
    experiments = settings.dose or settings.keyless or settings.screen or settings.methods != Settings.methods
    if protocol == "paper" and (experiments or len(given) > 1):
        raise TruegainError(
            "The paper's protocol has two models and one generator. Leave out --method, --dose, --keyless, "
            "--screen and any second --synthetic."
        )
    keyless = _is_keyless(given, settings)
    folder.check(human, protocol=protocol, keyless=keyless)
    check_scheduler(scheduler)
    trainer.require_encoder(settings.encoder)
    sources = given_sources(human, given, settings.seed)
    generation = None
    if not (given or keyless):
        generation = Purchase(human, folder, settings.generator).estimate(key_needed=not dry)
    if keyless or wants_keyless(sources, settings):
        _check_replacement(human, folder, word_replacement(settings.generator))
    trainer.check_corpus(human, settings.training(settings.seed))
    _check_parser(human, sources, settings)
    # Timing a few steps loads the encoder's weights.
    return sources, replace(duration(human, sources, settings, protocol), generation=generation)


def _is_keyless(given: Sequence[Corpus], settings: Settings) -> bool:
    return not given and settings.generator.method == "replace"


def _check_replacement(human: Corpus, folder: StudyFolder, generator: synthgen.Settings) -> None:
    path = folder.synthetic / file_name(generator)
    if not path.exists():
        synthgen.check(human, rows_to_generate(human), path, settings=generator)


def _check_parser(human: Corpus, sources: Sequence[Source], settings: Settings) -> None:
    model = lingmetrics.ensure_model(human.language, settings.spacy_model)
    rows = [*human.rows, *(row for source in sources for row in source.rows.usable)]
    trial = [max(rows, key=lambda row: len(row.text)), *human.rows[:: len(human.rows) // _TRIAL_ROWS + 1]]
    name = f"The longest row of {human.name} and its synthetic rows"
    lingmetrics.profile(Corpus(trial, human.label_set, name), spacy_model=model.source)


def _check_worker(trial: tuple[Path, str]) -> None:
    record, encoder = trial
    if not record.is_file():
        raise TruegainError(
            f"A Dask worker does not see {record.parent}. Give --out a folder that the workers share."
        )
    trainer.require_encoder(encoder)

"""How a study begins under either protocol: its checks, its folder, its estimate and its synthetic rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from truegain import lingmetrics, trainer
from truegain.core.console import notice
from truegain.core.corpus import Corpus
from truegain.core.files import exclusive
from truegain.core.jobs import check_scheduler
from truegain.study.duration import duration
from truegain.study.folder import StudyFolder
from truegain.study.preparing import warn_of_flaws
from truegain.study.settings import Protocol, Settings
from truegain.study.supply import Source, gather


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
    """Hold the folder, and give it with the synthetic rows and the corpus's flaws.

    Whatever the study needs later is looked for first, so that nothing is bought in vain.
    """
    warnings = warn_of_flaws(human)
    check_scheduler(scheduler)
    trainer.require_encoder(settings.encoder)
    lingmetrics.ensure_model(human.language, settings.spacy_model)
    folder = StudyFolder(Path(out))
    with exclusive(folder.record):
        folder.open(human, protocol=protocol, keyless=not given and settings.generator.method == "replace")
        if not scheduler:
            notice(duration(human, given, settings, protocol).summary)
        yield folder, gather(human, given, folder, settings), warnings

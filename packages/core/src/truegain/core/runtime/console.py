"""What goes to the terminal's error stream: notices and progress. Results go to stdout; see `command`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Protocol

_LOG_INTERVAL = 20.0


class Advance(Protocol):
    def __call__(self, steps: int = 1, /, *, note: str | None = None) -> None:
        """Count `steps` as done, and show `note` beside the count."""


def notice(message: str) -> None:
    """Tell the user something that is not the result."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Advance]:
    """Show a long step's progress: a bar in a terminal, a line every 20 seconds in a log."""
    with (_bar if sys.stderr.isatty() else _log_lines)(description, total) as advance:
        yield advance


@contextmanager
def _bar(description: str, total: int | None) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, note="")

        def advance(steps: int = 1, /, *, note: str | None = None) -> None:
            bar.advance(task, steps)
            if note is not None:
                bar.update(task, note=note)

        yield advance


@contextmanager
def _log_lines(description: str, total: int | None) -> Iterator[Advance]:
    done, shown_at, latest = 0, time.monotonic(), ""

    def advance(steps: int = 1, /, *, note: str | None = None) -> None:
        nonlocal done, shown_at, latest
        done, latest = done + steps, latest if note is None else note
        if time.monotonic() - shown_at >= _LOG_INTERVAL:
            shown_at = time.monotonic()
            notice(f"{description}: {done:,}{f' of {total:,}' if total else ''}  {latest}".rstrip())

    yield advance


@contextmanager
def silenced(logging: ModuleType) -> Iterator[None]:
    """Hold back the warnings and progress bars of transformers, whose `logging` module this is."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()

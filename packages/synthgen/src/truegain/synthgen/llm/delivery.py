"""The routes that a session can take, and cancelling what is open on them."""

from pathlib import Path
from typing import Any

from truegain.core.errors import TruegainError
from truegain.core.storage.files import exclusive
from truegain.synthgen.llm import batch, batch_files
from truegain.synthgen.llm.client import Client
from truegain.synthgen.llm.journal import Journal, Request, Route, journal_path
from truegain.synthgen.llm.live import Dispatcher
from truegain.synthgen.llm.session import Session
from truegain.synthgen.settings import DEFAULTS, Settings


def route_of(settings: Settings, file: Path | None) -> Route:
    """The route that `settings` choose, unless requests are exported to or imported from a `file`."""
    return "file" if file else "batch" if settings.batch else "live"


def deliver(session: Session[Any], *, export: Path | None = None, replies: Path | None = None) -> None:
    """Run `session` on its route. The route "file" writes to `export`, or reads from `replies`."""
    if export:
        batch_files.export_file(session, export)
    elif replies:
        batch_files.import_file(session, replies)
    else:
        batch.collect(session)
        if session.route == "batch":
            batch.submit(session)
        else:
            Dispatcher(session).run()


def cancel(out: Path, *, settings: Settings = DEFAULTS) -> int:
    """Cancel the open batches of the output `out`, at the server that `settings` name.

    Its exported requests are given up too. Return how many requests that is.
    """
    out = Path(out)
    if not journal_path(out).exists():
        raise TruegainError(f"Nothing was ordered for {out}. Give the --out of the run to cancel.")
    with exclusive(out):
        client, journal = Client(settings), Journal(out, Request)
        return batch_files.withdraw_exported(journal) + batch.cancel_all(client, journal)

"""Bringing a file up to the wanted number of rows of each label."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from truegain.core.console import notice, progress
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.files import exclusive
from truegain.core.variants import class_sizes, fills
from truegain.synthgen import batches, exchange
from truegain.synthgen.endpoint import Endpoint
from truegain.synthgen.harvest import Harvest
from truegain.synthgen.journal import Failure, Journal, Route, journal_path
from truegain.synthgen.live import Dispatcher
from truegain.synthgen.material import Material
from truegain.synthgen.method_choice import refuse_mixing, with_method
from truegain.synthgen.money import usd
from truegain.synthgen.output import Output, rejects_path, require_writable
from truegain.synthgen.planning import Planner
from truegain.synthgen.replacement import replace_words
from truegain.synthgen.results import Generation, result_of
from truegain.synthgen.settings import Settings
from truegain.synthgen.wording import counted

MAX_ROWS = 1_000_000
_FEWEST_TO_FILL = 5
_DEFAULTS = Settings()


def generate(
    corpus: Corpus, wanted: Mapping[str, int], out: Path, *, settings: Settings = _DEFAULTS
) -> Generation:
    """Bring `out` up to `wanted[label]` accepted rows of each label. Rows that are there are never changed.

    When nothing is lacking, it loads no model and needs no key. A run that the cap, the filters or the
    sources leave short returns normally, with `short` and `reasons` filled in.
    """

    def supply(harvest: Harvest) -> None:
        chosen = with_method(settings, harvest.journal, prompted=settings.batch)
        if chosen.method == "replace":
            replace_words(harvest, chosen)
            return
        planner = resume(harvest, chosen, "batch" if chosen.batch else "live")
        planner.rehearse()
        batches.collect(planner)
        if chosen.batch:
            batches.submit(planner)
        else:
            Dispatcher(planner).run()

    return _run(corpus, wanted, out, settings, supply, prompted=settings.batch)


def fill(corpus: Corpus, out: Path, *, settings: Settings = _DEFAULTS) -> Generation:
    """Generate for each small class as many rows as bring it to the paper's target size."""
    return generate(corpus, fill_sizes(corpus), out, settings=settings)


def fill_sizes(corpus: Corpus) -> dict[str, int]:
    """The rows that `fill` makes of each label. A tiny class may be a typing slip, and gets none."""
    if corpus.kind in ("multi", "unlabelled"):
        raise TruegainError(
            f"The paper's target size needs one label a row, or votes, and {corpus.name} has neither. "
            "Use `synthgen generate --label NAME --n COUNT`."
        )
    sizes = class_sizes(corpus)
    wanted = fills(sizes)
    for label in [label for label in wanted if sizes[label] < _FEWEST_TO_FILL]:
        notice(
            f'Not filling "{label}", which has only {counted(sizes[label], "training row")}. If the label is '
            f'right, run: synthgen generate --label "{label}" --n {wanted.pop(label)}'
        )
    return wanted


def export_requests(
    corpus: Corpus, wanted: Mapping[str, int], out: Path, requests: Path, *, settings: Settings = _DEFAULTS
) -> Generation:
    """Write the requests that `out` needs to a file in the Batch API's format, and send nothing."""
    out, requests = Path(out), Path(requests)
    require_exportable(out, requests, settings)

    def supply(harvest: Harvest) -> None:
        _withdraw_screened(harvest)
        planner = resume(harvest, settings, "file")
        planner.rehearse()
        exchange.write_requests(planner, requests)

    return _run(corpus, wanted, out, settings, supply, prompted=True)


def import_replies(
    corpus: Corpus, wanted: Mapping[str, int], out: Path, replies: Path, *, settings: Settings = _DEFAULTS
) -> Generation:
    """Make rows of the replies to exported requests, and send nothing."""

    def supply(harvest: Harvest) -> None:
        exchange.read_replies(resume(harvest, settings, "file"), Path(replies))
        for label in harvest.output.lacking:
            harvest.give_up(label, "the replies did not hold enough. Export further requests with --export")

    return _run(corpus, wanted, out, settings, supply, prompted=True, even_if_full=True)


def cancel(out: Path, *, settings: Settings = _DEFAULTS) -> int:
    """Cancel the open batches of `out` and give up its exported requests. Return how many requests."""
    out = Path(out)
    if not journal_path(out).exists():
        raise TruegainError(f"Nothing was ordered for {out}. Give the --out of the run to cancel.")
    with exclusive(out):
        return batches.cancel_open(Endpoint.of(settings), Journal(journal_path(out)))


def resolve(corpus: Corpus, wanted: Mapping[str, int]) -> dict[str, int]:
    """`wanted` under the label set's own names."""
    if corpus.kind == "unlabelled":
        raise TruegainError(f"{corpus.name} has no labels, so it has no examples of any class.")
    for name, count in wanted.items():
        if not 0 <= count <= MAX_ROWS:
            raise TruegainError(f'{count:,} rows of "{name}" are asked for. Give 0 to {MAX_ROWS:,}.')
    return {corpus.label_set.resolve(name, place="--label").name: int(n) for name, n in wanted.items()}


def require_exportable(out: Path, requests: Path, settings: Settings) -> None:
    if requests.exists() or requests.resolve() in map(Path.resolve, _files(out)):
        raise TruegainError(f"{requests} is taken. Give --export a new file name.")
    if len(settings.chat_models) > 1:
        raise TruegainError("A file of requests is for one model. Give one --model.")
    require_writable(requests)


def open_output(
    corpus: Corpus, wanted: Mapping[str, int], out: Path, settings: Settings, *, prompted: bool
) -> tuple[Output, Journal]:
    """An output and its journal, unless this run must not or cannot add to them."""
    output, journal = Output(out, corpus, wanted), Journal(journal_path(out))
    refuse_mixing(output, journal, settings, prompted=prompted)
    if output.lacking:
        require_writable(*_files(out))
    return output, journal


def _files(out: Path) -> tuple[Path, ...]:
    return out, journal_path(out), rejects_path(out)


def _withdraw_screened(harvest: Harvest) -> None:
    """Keep earlier requests that show a text which is now held back from being exported again."""
    exported = (order for order in harvest.journal.awaited() if order.route == "file")
    unfit = [order for order in exported if not harvest.material.may_resend(order.prompt, order.provenance)]
    if unfit:
        harvest.journal.record(*(Failure(id=order.id) for order in unfit))
        notice(f"Withdrew {counted(len(unfit), 'request')} exported before, for a barred or screened text.")


def resume(harvest: Harvest, settings: Settings, route: Route) -> Planner:
    """A planner for what is still lacking once the replies in the journal are used."""
    settings = with_method(settings, harvest.journal, prompted=True)
    if settings.method == "replace":
        raise TruegainError("Word replacement sends no requests. Choose another --method.")
    planner = Planner(harvest, settings, route)
    harvest.replay(planner.suits)
    if restored := harvest.output.added.total():
        notice(f"Found {counted(restored, 'row')} in replies already paid for, in {harvest.journal.path}.")
    return planner


def _run(
    corpus: Corpus,
    wanted: Mapping[str, int],
    out: Path,
    settings: Settings,
    supply: Callable[[Harvest], None],
    *,
    prompted: bool,
    even_if_full: bool = False,
) -> Generation:
    wanted, out = resolve(corpus, wanted), Path(out)
    with exclusive(out):
        output, journal = open_output(corpus, wanted, out, settings, prompted=prompted)
        before, stopped = replace(journal.spending), {}
        if output.lacking or even_if_full:
            material = Material(corpus, settings)
            material.require(output.lacking)
            with progress("Generating", sum(output.lacking.values())) as advance:
                harvest = Harvest(material, output, journal, advance)
                _supply(harvest, supply)
            stopped = harvest.stopped
        return result_of(output, journal, before, stopped)


def _supply(harvest: Harvest, supply: Callable[[Harvest], None]) -> None:
    try:
        supply(harvest)
    except (TruegainError, OSError, KeyboardInterrupt):
        if (spending := harvest.journal.spending).requests:
            rows, reserved = counted(len(harvest.output.rows), "row"), usd(spending.reserved)
            notice(f"Stopped at {rows}. Spent so far: {spending.brief()}; reserved: {reserved}.")
        raise
    finally:
        try:
            harvest.save()
        finally:
            harvest.journal.close()

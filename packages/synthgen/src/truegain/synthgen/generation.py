"""`generate` and `fill`: bringing a file up to the wanted number of rows of each label."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice, progress
from truegain.core.storage.files import exclusive
from truegain.core.variants import class_sizes, fills
from truegain.synthgen.llm.batch_files import withdraw_exported
from truegain.synthgen.llm.cost import Spending, usd
from truegain.synthgen.llm.delivery import deliver, route_of
from truegain.synthgen.llm.journal import Route
from truegain.synthgen.output.preflight import open_output
from truegain.synthgen.output.rows import Output
from truegain.synthgen.prompts.task import SentenceTask
from truegain.synthgen.replacement.rewriting import replace_words
from truegain.synthgen.settings import DEFAULTS, Settings
from truegain.synthgen.text.plurals import counted

_FEWEST_TO_FILL = 5


@dataclass(frozen=True)
class Generation:
    """An output file after a run."""

    out: Path
    rows: list[Row] = field(repr=False)
    """All rows of the file."""
    wanted: dict[str, int]
    counts: dict[str, int]
    added: dict[str, int]
    made_by: dict[str, int]
    """The file's rows, by method and model."""
    rejected: dict[str, int]
    """How many sentences this run rejected, by reason. They are listed in `NAME.rejects.jsonl`.

    The reasons:
        screened, barred: The sentence, or the row that it rewrites, is held back.
        copy, near copy: It repeats a corpus row or an accepted row, or quotes a held-out row. A rewrite may
            resemble its own source.
        made from a held-out row: Its source or an example has become a held-out row since it was ordered.
        wrong language: Another language is far likelier than that of the corpus.
        refusal, preamble: The model declines, or talks about its answer. This is recognised best in German
            and English.
        cut off: The reply ran out of tokens, or it lacks the capital or the ending that human rows have.
        escaped letters: It has codes in place of letters, or "fuer" where the corpus writes "für".
        too short, too long: Its length is far outside that of the corpus's rows.
        empty, broken reply: It has no letters, or it has broken JSON or markup.

    A class is given up when over 95% of its recent sentences are rejected.
    """
    short: dict[str, int]
    """Rows that could not be made."""
    reasons: dict[str, str]
    """For each label that is short, why."""
    pending: dict[str, int]
    """Rows that open batches and exported requests are to bring."""
    spent: Spending
    """By this run."""
    total: Spending
    """By all runs that wrote the file."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(replace(self, rows=[])) | {"out": str(self.out), "rows": len(self.rows)}


def generate(
    corpus: Corpus, wanted: Mapping[str, int], out: Path, *, settings: Settings = DEFAULTS
) -> Generation:
    """Bring a file up to the wanted rows. A run that ends short returns normally, with `short` filled in.

    Args:
        corpus: The labelled rows whose training split gives the examples and sources.
        wanted: How many accepted rows of each label the file is to hold.
        out: The JSONL file. Its rows are never changed, and if it lacks none, no key or model is needed.
        settings: The method, the model, the cap and the rest.
    """
    return _run(corpus, wanted, Path(out), settings)


def fill(corpus: Corpus, out: Path, *, settings: Settings = DEFAULTS) -> Generation:
    """`generate`, for as many rows as bring each small class of `corpus` to the paper's target size."""
    return generate(corpus, fill_sizes(corpus), out, settings=settings)


def fill_sizes(corpus: Corpus) -> dict[str, int]:
    """The rows that `fill` makes of each label of `corpus`. A tiny class may be a typo, and gets none."""
    if corpus.kind == "unlabelled":
        raise TruegainError(f"{corpus.name} has no labelled rows, so it has no small class to fill.")
    sizes = class_sizes(corpus)
    wanted = fills(sizes)
    for label in [label for label in wanted if sizes[label] < _FEWEST_TO_FILL]:
        notice(
            f'Not filling "{label}", which has only {counted(sizes[label], "training row")}. If the label is '
            f'right, run: synthgen generate --label "{label}" --n {wanted.pop(label)}'
        )
    return wanted


def export_requests(
    corpus: Corpus, wanted: Mapping[str, int], out: Path, requests: Path, *, settings: Settings = DEFAULTS
) -> Generation:
    """Write what `generate` would send to the new file `requests`, as Batch API input, and send nothing."""
    return _run(corpus, wanted, Path(out), settings, export=Path(requests))


def import_replies(
    corpus: Corpus, wanted: Mapping[str, int], out: Path, replies: Path, *, settings: Settings = DEFAULTS
) -> Generation:
    """`generate` from the file `replies`, the Batch API's output for exported requests. It sends nothing."""
    return _run(corpus, wanted, Path(out), settings, replies=Path(replies))


def _run(
    corpus: Corpus,
    wanted: Mapping[str, int],
    out: Path,
    settings: Settings,
    export: Path | None = None,
    replies: Path | None = None,
) -> Generation:
    route = route_of(settings, export or replies)
    with exclusive(out):
        output = open_output(corpus, wanted, out, settings, route, export)
        before = replace(total := output.journal.spending)
        if output.lacking or replies:
            with progress("Generating", output.lacking.total()) as output.advance, closing(output.journal):
                try:
                    _make_rows(output, route, export, replies)
                except (TruegainError, OSError, KeyboardInterrupt):
                    if total.requests:
                        rows, reserved = counted(len(output.rows), "row"), usd(total.reserved)
                        notice(f"Stopped at {rows}. Spent so far: {total.brief()}; reserved: {reserved}.")
                    raise
                finally:
                    output.save()
        return _result(output, before)


def _make_rows(output: Output, route: Route, export: Path | None, replies: Path | None) -> None:
    if output.settings.method == "replace":
        replace_words(output)
        return
    if export and (barred := withdraw_exported(output.journal, output.is_held_back)):
        notice(f"Withdrew {counted(barred, 'request')} exported before, for a barred or screened text.")
    task = SentenceTask(output, route)
    if not replies:
        task.check_prompts()
    deliver(task.session, export=export, replies=replies)
    task.finish()
    if replies:
        why = "the replies did not hold enough. Export further requests with --export"
        output.stopped = dict.fromkeys(output.lacking, why) | output.stopped


def _result(output: Output, before: Spending) -> Generation:
    lacking, ordered, stopped = output.lacking, output.on_order, output.stopped
    # What waits for room in the queue, or for a trial batch to end, is ordered by a later run.
    later = Counter({label: lack for label, lack in lacking.items() if ordered and label not in stopped})
    pending = (lacking & ordered) | later
    return Generation(
        out=output.path,
        rows=output.rows,
        wanted=dict(output.wanted),
        counts={label: output.counts[label] for label in output.wanted},
        added={label: output.added[label] for label in output.wanted},
        made_by=dict(Counter(f"{p.method} ({p.model})" for row in output.rows if (p := row.provenance))),
        rejected=dict(output.rejected.most_common()),
        short=dict(lacking - pending),
        reasons={name: stopped.get(name, "the run ended early. Run it again") for name in lacking - pending},
        pending=dict(pending),
        spent=output.journal.spending.since(before),
        total=output.journal.spending,
    )

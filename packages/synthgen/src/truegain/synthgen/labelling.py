"""`label`: a language model's answer for every row of a file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from truegain.core.contract import Row, derived_id
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.runtime.console import notice, progress
from truegain.core.storage.files import exclusive
from truegain.synthgen.coding.codebook import Codebook
from truegain.synthgen.coding.run import LabellingRun
from truegain.synthgen.coding.task import LabelTask
from truegain.synthgen.coding.texts import as_shown, screen_for, text_key
from truegain.synthgen.estimation import CostEstimate, Sampled, check_key, extrapolate
from truegain.synthgen.llm.cost import Spending
from truegain.synthgen.llm.delivery import deliver, route_of
from truegain.synthgen.settings import DEFAULTS, Settings
from truegain.synthgen.text.plurals import counted
from truegain.synthgen.text.tokens import likely_tokens

_SAMPLED_REQUESTS = 50


@dataclass(frozen=True)
class Labelling:
    """An output file after a run. All numbers count rows."""

    out: Path
    rows: int
    answered: int
    counts: dict[str, int]
    """Rows that were given each label."""
    blank: int
    """Rows without text."""
    failed: dict[str, int]
    """Rows for which the model gave no usable answer, by reason."""
    held_back: dict[str, int]
    """Rows that were not sent, as "screened" or "barred"."""
    pending: int
    """Rows that open batches and exported requests are to answer."""
    unasked: int
    """Rows that the run did not get to."""
    stopped: str | None
    """Why there are `unasked` rows, with the remedy."""
    examples: list[str]
    """The ids of the corpus's rows that the prompt shows with their labels."""
    spent: Spending
    """By this run."""
    total: Spending
    """By all runs that wrote the file."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"out": str(self.out)}


def label(
    source: Path | str,
    corpus: Corpus,
    out: Path | str,
    *,
    settings: Settings = DEFAULTS,
    text_column: str | None = None,
    export: Path | None = None,
    replies: Path | None = None,
) -> Labelling:
    """Write the rows of `source` to `out` as they are, with `prediction`, `probabilities` and `predicted_by`.

    A run that leaves rows without an answer returns normally. Answers are kept by text in the journal beside
    `out`, so a later call buys only those that are lacking, and needs no key if none is.

    Args:
        source: The file to label. Only its texts are sent.
        corpus: The coded rows, which give the classes. Its training split gives the examples.
        out: JSONL, or a table if it ends in .csv or .xlsx.
        settings: The model, the cap and the rest.
        text_column: The column to label. Default: found by its name.
        export: A new file to which the requests are written, as Batch API input, in place of being sent.
        replies: The Batch API's output for exported requests. Nothing is sent.
    """
    out, export, replies = Path(out), export and Path(export), replies and Path(replies)
    with exclusive(out):
        route = route_of(settings, export or replies)
        run = LabellingRun(Path(source), corpus, out, settings, route, text_column=text_column, export=export)
        before = replace(total := run.journal.spending)
        with closing(run.journal):
            if export:
                run.withdraw_outdated()
            task = run.task()
            lacking = len(task.texts.shown.keys() - task.answers.keys() - task.held_back.keys())
            try:
                with progress("Labelling", lacking) as task.advance:
                    if replies or not task.done:
                        deliver(task.session, export=export, replies=replies)
            except (TruegainError, OSError, KeyboardInterrupt) as error:
                if total.requests > before.requests:
                    if isinstance(error, TruegainError):
                        run.write(task)
                    notice(
                        f"Stopped with answers for {counted(len(task.answers), 'text')}, which the same "
                        f"command goes on from. Spent so far: {total.brief()}."
                    )
                raise
        counts = run.write(task)
        return _result(run, task, counts, before, imported=bool(replies))


def label_examples(corpus: Corpus, *, settings: Settings = DEFAULTS) -> list[Row]:
    """The rows of `corpus` whose labels `label` shows to the model under these `settings`."""
    return _example_rows(Codebook(corpus, screen_for(corpus, settings), settings))


def estimate_labelling(
    source: Path | str | Sequence[Row],
    corpus: Corpus,
    out: Path | str,
    *,
    settings: Settings = DEFAULTS,
    text_column: str | None = None,
    export: Path | None = None,
    key_needed: bool = False,
) -> CostEstimate:
    """One prompt of the run that `label` would make of the same arguments, with its tokens, cost and time.

    `source` may also be rows. It sends and writes nothing. It refuses what the run would, but without
    `key_needed` it only warns of a missing OpenAI key.
    """
    out, export = Path(out), export and Path(export)
    source = Path(source) if isinstance(source, str) else source
    with exclusive(out) if out.parent.is_dir() else nullcontext():
        route = route_of(settings, export)
        run = LabellingRun(source, corpus, out, settings, route, text_column=text_column, export=export)
    task = run.task()
    if not (plan := task.plan()):
        return CostEstimate("label", {}, 0.0)
    if not export:
        check_key(task.session.client, needed=key_needed)
    drawn = plan[:: len(plan) // _SAMPLED_REQUESTS + 1]
    weight, tokens = len(plan) / len(drawn), run.codebook.answer_tokens
    sample: list[Sampled] = [(task.request(keys), weight, len(keys) * tokens) for keys in drawn]
    estimate = extrapolate(task.session, sample, prefix_tokens=likely_tokens(run.codebook.instructions))
    blocked = None if task.session.next() or task.on_order else task.session.failure or task.session.capped
    keys = {key for keys in plan for key in keys}
    rows = {"to label": sum(task.texts.rows[key] for key in keys)}
    return replace(estimate, method="label", rows=rows, blocked=blocked, sources=list(_sent_rows(run, keys)))


def _sent_rows(run: LabellingRun, keys: set[str]) -> Iterator[dict[str, str]]:
    for example in run.codebook.examples:
        yield {"id": example.row.id, "label": ", ".join(example.votes), "text": example.row.text}
    for row in run.rows():
        if text_key(as_shown(row.text)) in keys:
            yield {"id": row.id or derived_id(row.text), "label": "", "text": row.text}


def _example_rows(codebook: Codebook) -> list[Row]:
    return [row for example in codebook.examples for row in example.rows]


def _result(
    run: LabellingRun, task: LabelTask, counts: Counter[str], before: Spending, *, imported: bool
) -> Labelling:
    answered = pending = unasked = 0
    failed, held_back = Counter[str](), Counter[str]()
    stopped = task.session.failure or task.session.capped
    for key, rows in task.texts.rows.items():
        if key in task.answers:
            answered += rows
        elif key in task.held_back:
            held_back[task.held_back[key]] += rows
        elif key in task.given_up and key not in task.on_order:
            failed[task.given_up[key]] += rows
        # What waits for room in the queue, or for a trial batch to end, is ordered by a later run.
        elif key in task.on_order or (task.on_order and not stopped):
            pending += rows
        else:
            unasked += rows
    ended = "Export further requests with --export" if imported else "Run the same command again"
    return Labelling(
        out=run.out,
        rows=run.size,
        answered=answered,
        counts=dict(counts),
        blank=run.size - task.texts.rows.total(),
        failed=dict(failed.most_common()),
        held_back=dict(held_back),
        pending=pending,
        unasked=unasked,
        stopped=(stopped or ended) if unasked else None,
        examples=[row.id for row in _example_rows(run.codebook)],
        spent=run.journal.spending.since(before),
        total=run.journal.spending,
    )

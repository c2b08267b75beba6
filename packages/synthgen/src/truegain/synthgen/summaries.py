"""Results as the command prints them."""

from collections.abc import Mapping

from truegain.core.report.blocks import Table
from truegain.synthgen.coding.run import failures_path
from truegain.synthgen.estimation import CostEstimate
from truegain.synthgen.generation import Generation
from truegain.synthgen.labelling import Labelling
from truegain.synthgen.llm.cost import Spending, usd
from truegain.synthgen.output.files import rejects_path
from truegain.synthgen.prompts.rendering import quoted
from truegain.synthgen.text.plurals import counted


def of_generation(result: Generation) -> list[Table | str]:
    if not result.wanted:
        return ["No class is below the target size, so there is nothing to generate."]
    rows = [(label, n, result.counts[label], result.added[label]) for label, n in result.wanted.items()]
    blocks: list[Table | str] = [Table(str(result.out), ["Label", "Wanted", "In the file", "New"], rows)]
    if result.made_by:
        blocks.append(f"Made by: {_listed(result.made_by)}.")
    if result.rejected:
        blocks.append(f"Rejected: {_listed(result.rejected)}. See {rejects_path(result.out)}.")
    return blocks + _orders_and_spending(result, sum(result.pending.values()))


def of_labelling(result: Labelling) -> list[Table | str]:
    blocks: list[Table | str] = []
    if result.answered:
        title = f"{result.out}: answers for {result.answered:,} of {counted(result.rows, 'row')}"
        rows = [(label, count, count / result.answered) for label, count in result.counts.items()]
        note = f"Rows without text: {result.blank:,}." * bool(result.blank)
        blocks.append(Table(title, ["Prediction", "Rows", "Share"], rows, note))
    if result.held_back:
        blocks.append(f"Not sent: {_listed(result.held_back)}. See {failures_path(result.out)}.")
    return blocks + _orders_and_spending(result, result.pending)


def unanswered(result: Labelling) -> str:
    failed = (
        f"No usable answer for {counted(sum(result.failed.values()), 'row')} ({_listed(result.failed)}). "
        f"See {failures_path(result.out)}. The same command asks for them again."
    )
    unasked = f"The run stopped with {counted(result.unasked, 'row')} still to label: {result.stopped}."
    return " ".join([failed] * bool(result.failed) + [unasked] * bool(result.unasked))


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _orders_and_spending(result: Generation | Labelling, pending: int) -> list[Table | str]:
    blocks: list[Table | str] = []
    if pending:
        blocks.append(
            f"On order: {counted(pending, 'row')}. Run the same command later to "
            "collect a batch, or with --import in place of --export. "
            f'To give the order up: synthgen cancel --out "{result.out}"'
        )
    blocks.append(f"Spent: {_spending(result.spent)}.")
    if result.total.requests > result.spent.requests:
        blocks.append(f"Spent on this file in all: {_spending(result.total)}.")
    if result.total.reserved > 1e-9:
        blocks.append(
            f"Up to {usd(result.total.reserved)} more may be charged for requests that are open, were lost "
            "or reported no usage. It counts against --max-cost."
        )
    return blocks


def shortfall(result: Generation) -> str:
    return " ".join(
        f'"{label}" has {result.counts[label]:,} of {result.wanted[label]:,} rows: {reason}.'
        for label, reason in result.reasons.items()
    )


def of_estimate(estimate: CostEstimate, *, list_rows: bool = False) -> list[Table | str]:
    """The figures of `estimate`, after its prompt, or with `list_rows` after the rows that may be sent."""
    minutes, labelling = estimate.seconds / 60, estimate.method == "label"
    figures = [
        ["Rows to label" if labelling else "Rows to make", f"{sum(estimate.rows.values()):,}"],
        ["Requests", f"{estimate.requests:,}"],
        ["Prompt tokens", f"{estimate.prompt_tokens:,}"],
        ["Completion tokens", f"{estimate.completion_tokens:,}"],
        ["Cost", "unknown price" if estimate.cost is None else usd(estimate.cost)],
        ["Time", f"up to {minutes / 60:.0f} hours" if minutes > 600 else f"{minutes:.1f} minutes"],
    ]
    note = "Nothing was sent." + " The run would stop at --max-cost." * (not estimate.within_cap)
    table = Table(
        "Estimate" if labelling else f"Estimate for the method {estimate.method}",
        ["", "About"],
        figures,
        note,
    )
    listed = [f"{row['id']}  {row['label']}  {quoted(row['text'])}" for row in estimate.sources]
    use = "would be sent, as examples or to be labelled" if labelling else "may serve as examples or sources"
    hint = f"{counted(len(listed), 'row')} {use}. --list-rows shows them all."
    prompt = [estimate.prompt + "\n"] if estimate.prompt else []
    return ["\n".join(listed) + "\n", table] if list_rows else [*prompt, table, hint]


def _spending(spending: Spending) -> str:
    if not spending.requests:
        return "nothing"
    tokens = f"{spending.prompt_tokens:,} prompt and {spending.completion_tokens:,} completion tokens"
    return f"{spending.brief()} ({counted(spending.requests, 'request')}, {tokens})"

"""What a run has made and spent, and what is still lacking."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from truegain.core.contract import Row
from truegain.synthgen.journal import Journal
from truegain.synthgen.money import Spending
from truegain.synthgen.output import Output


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
    """This run's rejects, by reason."""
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


def on_order(journal: Journal) -> Counter[str]:
    """The sentences of each label that open batches and exported requests ask for."""
    ordered: Counter[str] = Counter()
    for order in journal.awaited():
        ordered[order.label] += order.count
    return ordered


def result_of(output: Output, journal: Journal, before: Spending, stopped: Mapping[str, str]) -> Generation:
    ordered = on_order(journal)
    # What waits for room in the queue, or for a trial batch to end, is ordered by a later run.
    later = {label: lack for label, lack in output.lacking.items() if ordered and label not in stopped}
    pending = dict(Counter(output.lacking) & ordered) | later
    short = {label: gap for label, lack in output.lacking.items() if (gap := lack - pending.get(label, 0))}
    return Generation(
        out=output.path,
        rows=output.rows,
        wanted=dict(output.wanted),
        counts={label: len(output.texts[label]) for label in output.wanted},
        added={label: output.added[label] for label in output.wanted},
        made_by=dict(Counter(f"{p.method} ({p.model})" for row in output.rows if (p := row.provenance))),
        rejected=dict(output.rejected.most_common()),
        short=short,
        reasons={label: stopped.get(label, "the run ended early. Run it again") for label in short},
        pending=pending,
        spent=journal.spending.since(before),
        total=journal.spending,
    )

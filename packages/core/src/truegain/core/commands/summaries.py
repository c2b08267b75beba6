"""The results of the `corpus` commands as tables and sentences."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

from truegain.core.checks import Finding
from truegain.core.leaks import FAILURE, REMEDY
from truegain.core.report.blocks import Cell, Table
from truegain.core.stats import Stats
from truegain.core.variants import Balanced, Variant

if TYPE_CHECKING:
    from truegain.core.add import Added
    from truegain.core.pick import Picks

_KINDS = {
    "single": "one label a row",
    "multi": "several labels a row",
    "votes": "coders' votes",
    "unlabelled": "no labels",
}


def stats_blocks(stats: Stats) -> list[Table | str]:
    blocks: list[Table | str] = [
        f"Rows: {stats.rows:,}, with {_KINDS[stats.kind]}; {stats.unlabelled:,} unlabelled, "
        f"{stats.synthetic:,} synthetic.",
        f"Text: language {stats.language}, {stats.spelling}, a median of {stats.median_words:g} words.\n",
    ]
    if not stats.per_class:
        return blocks
    multi = stats.kind == "multi"
    columns = ["Label", "Sentences", "Share", "Train", "Validation", "Test", "Synthetic", "To fill"]
    rows: list[list[Cell]] = [
        [name, found.sentences, f"{found.share:.1%}", *astuple(found)[2:]]
        for name, found in stats.per_class.items()
    ]
    notes = [f"Distinct labelled human sentences: {stats.sentences:,}."]
    if stats.ties:
        notes.append(f"Of these, {stats.ties:,} have tied votes and count for no class.")
    if not stats.split_given:
        notes.append("The split is the one that every command gives this file.")
    if not multi:
        notes.append('"To fill" is the number of synthetic rows that variants 2a and 2b need.')
    width = len(columns) - multi
    return [*blocks, Table("Classes", columns[:width], [row[:width] for row in rows], " ".join(notes))]


def balance_blocks(balanced: Balanced, variant: Variant) -> list[Table | str]:
    rows: list[list[Cell]] = [
        [name, n, balanced.synthetic[name], n + balanced.synthetic[name], balanced.short.get(name, 0)]
        for name, n in balanced.original.items()
    ]
    original, synthetic = sum(balanced.original.values()), sum(balanced.synthetic.values())
    rows.append(["All", original, synthetic, original + synthetic, sum(balanced.short.values())])
    note = (
        f"Left out: {balanced.ties:,} sentences with tied votes, and {balanced.leaks:,} rows that leak a "
        "validation or test row."
    )
    columns = ["Label", "Original", "Synthetic", "All", "Short"]
    failure = [f"{FAILURE} {REMEDY}"] * (balanced.synthetic_check == "failed")
    return [Table(f"Training rows of variant {variant}", columns, rows, note), *failure]


def check_blocks(findings: Sequence[Finding], rows: int) -> list[Table | str]:
    faults = sum(finding.severity == "fault" for finding in findings)
    return [
        *(
            f"{f.severity.capitalize()} {f.code} ({f.count:,}): {f.message}\n"
            f"  Such as: {', '.join(f.examples)}"
            for f in findings
        ),
        f"Checked {rows:,} rows. Faults: {faults}. Warnings: {len(findings) - faults}.",
    ]


def pick_blocks(picks: "Picks", out: Path, record: Path | None) -> list[Table | str]:
    rows = [[name, f"{picks.predicted_in_pool[name]:.1%}", f"{p:.1%}"] for name, p in picks.predicted.items()]
    drawn = (picks.frame["picked"] == "random").sum()
    lines = [
        f"Wrote {len(picks.frame):,} of {picks.pool:,} rows to {out}"
        + (f"; {drawn:,} of them were drawn at random." if drawn else ".")
    ]
    if picks.sought:
        lines.append(f"The classes sought were {', '.join(picks.sought)}.")
    if picks.margin is not None:
        lines.append(f"Coded in full, they should give each share to within about {picks.margin:.3f}.")
    if record:
        target = "--out gold.jsonl" if picks.purpose == "audit" else "--to CORPUS --out NEW.jsonl"
        lines.append(f"Keep {record}, which is not for the coders. Then run `corpus add {out} {target}`.")
    return [Table("Shares that the model expects", ["Label", "Pool", "Picked"], rows), *lines]


def add_blocks(added: "Added", out: Path) -> list[Table | str]:
    lines = [f"Wrote {len(added.corpus.frame):,} rows to {out}, {added.coded:,} of them from the sheets."]
    if added.coders > 1:
        lines.append(f"The {added.coders} coders differ on {added.disputed:,} of these.")
    if added.uncoded:
        lines.append(f"Picked rows without a code are left out ({added.uncoded:,}).")
    return [Table("Coded rows with each label", ["Label", "Rows"], list(added.labels.items())), *lines]

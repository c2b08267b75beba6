"""The results of the `corpus` commands as tables and sentences."""

from collections.abc import Sequence
from dataclasses import astuple

from truegain.core.checks import Finding
from truegain.core.leaks import FAILURE, REMEDY
from truegain.core.report.blocks import Cell, Table
from truegain.core.stats import Stats
from truegain.core.variants import Balanced, Variant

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

"""The exports of annotation tools: Label Studio, doccano and Prodigy."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from truegain.core.file_options import Options
from truegain.core.reading import cells
from truegain.core.reading.columns.sources import Source
from truegain.core.reading.columns.targets import one_or_several
from truegain.core.reading.formats.json_files import json_table
from truegain.core.reading.table import Ambiguous, FileTable, Record, quoted
from truegain.core.rows.frame import FIELDS


def label_studio(table: FileTable, options: Options) -> tuple[FileTable, Options]:
    """An export of Label Studio as an ordinary table. Any other table stays as it is."""
    if table.is_json and {"data", "annotations"} <= set(table.columns) and "text" not in table.columns:
        return _from_tasks(table, options), replace(options, label_columns=None)
    # The minimal export is a table with a row a vote, whose ids repeat. The ids that we write are texts.
    if table.named("lead time") and any(isinstance(cell, int) for cell in table.sample("id")):
        return replace(table, is_json=False), options
    return table, options


def _from_tasks(table: FileTable, options: Options) -> FileTable:
    """Where some task has several annotations, all are votes."""
    tasks = [(line, *_task(table, line, task)) for line, task in table.records()]
    questions = list({name: None for _, _, answers in tasks for name in answers})
    asked = [name for name in questions if name in (options.label_columns or questions)]
    if questions and len(asked) != 1 and not options.unlabelled:
        raise Ambiguous(
            table.path, f"the labels may answer any of {quoted(questions)}", "--label-column NAME"
        )
    chosen = [answers[asked[0]] if asked and not options.unlabelled else [] for _, _, answers in tasks]
    voted = any(len(annotations) > 1 for annotations in chosen)
    several = any(len(labels) > 1 for annotations in chosen for labels in annotations)
    for (_, row, _), annotations in zip(tasks, chosen, strict=True):
        if annotations and voted:
            row |= {
                "votes": Counter(name for labels in annotations for name in labels),
                "coders": len(annotations),
            }
        elif annotations:
            row["label"] = annotations[0] if several else annotations[0][0]
    return json_table(table.path, table.unit, lambda: ((line, row) for line, row, _ in tasks)).held()


def _task(table: FileTable, line: int, task: Record) -> tuple[Record, dict[str, list[list[str]]]]:
    """A task's data, and for each question the labels that each annotation chose."""
    answers = defaultdict(list)
    try:
        for annotation in task["annotations"]:
            for result in () if annotation.get("was_cancelled") else annotation["result"]:
                value = result["value"]
                paths = ["/".join(path) for path in value.get("taxonomy", ())]
                rating = [value["rating"]] if "rating" in value else []
                # A choice with a start is about a span, and not about the text.
                if (labels := value.get("choices", paths + rating)) and "start" not in value:
                    answers[result["from_name"]].append(cells.names(labels))
        kept = ("text", "split", "group")
        data = {f"own_{k}" if k in FIELDS and k not in kept else k: v for k, v in task["data"].items()}
    except (KeyError, TypeError, AttributeError, ValueError):
        raise table.error(
            line, "this is not a task as Label Studio exports it. Export it as JSON again"
        ) from None
    return {"id": task.get("id"), **data}, answers


def is_doccano(table: FileTable) -> bool:
    """Whether the labels are lists, beside doccano's comments or with never more than one label."""
    labels = table.sample("label") or table.sample("cats")
    if not (table.is_json and labels and all(isinstance(cell, list) for cell in labels)):
        return False
    return "Comments" in table.columns or ("id" in table.columns and max(map(len, labels)) < 2)


def doccano(table: FileTable) -> dict[str, Source]:
    """doccano exports the texts that nobody has coded too, with no label. In CSV, "#" joins labels."""
    names = partial(cells.names, separator="#")
    columns = table.named("cats") or table.named("label", "labels")[:1] or [table.column("label")]
    return one_or_several(table, Source(columns, lambda cell: names(cell) or None))


def is_prodigy(table: FileTable) -> bool:
    answers = set(map(str, table.sample("answer")))
    return bool(answers and answers <= {"accept", "reject", "ignore"} and table.named("label", "accept"))


def prodigy(table: FileTable) -> dict[str, Source]:
    """Only what was accepted is a label. Where one label alone was asked about, a rejection says "none"."""
    column = table.column("accept" if table.named("accept") else "label")
    binary = column == "label" and len({str(record.get(column)) for _, record in table.records()}) == 1
    several = any(isinstance(c, dict) and c.get("choice_style") == "multiple" for c in table.sample("config"))

    def accepted(parsed: Record) -> Any:
        if parsed.get("answer") == ["accept"]:
            return parsed.get(column) or ([] if several else None)
        if binary and parsed.get("answer") == ["reject"]:
            return []
        table.notes.add("the tasks that were rejected or ignored in Prodigy are unlabelled")
        return None

    return one_or_several(
        table, Source([table.column("answer"), column], cells.names, accepted, literal=True)
    )

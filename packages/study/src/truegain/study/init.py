"""`truegain init`: a project's `truegain.toml` and label set, from a user's file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from truegain.core.checks import Finding, check
from truegain.core.corpus import Corpus, Kind
from truegain.core.errors import TruegainError
from truegain.core.labels import LabelSet, label_key
from truegain.core.project import PROJECT_FILE
from truegain.core.reading import Options
from truegain.core.stats import describe
from truegain.core.storage.files import exclusive, protect_inputs, write_text
from truegain.core.storage.jsonl import write_rows

LABELS_FILE = Path("labels.toml")
IMPORTED_FILE = Path("imported.jsonl")

# What people call the class of texts that show nothing of interest, the surest names first.
_NEUTRAL_NAMES = (
    "neutral|none|neither|keine|weder noch",
    "others?|misc|miscellaneous|unrelated|irrelevant|off.?topic|sonstige[rs]?|andere[rs]?",
    "(no|not|non|kein|keine|nicht|ohne)[ -].+",
)
_ENDPOINT = """
# Name a model here, and `truegain study` generates with it and spends money. Keys come from the environment.
# [endpoint]
# model = "gpt-4o"
# base_url = "http://localhost:8000/v1"  # only for a server other than OpenAI's
# max_cost = 20.0                        # USD
"""


class NewProject(BaseModel):
    """The project's files, and what was found in its corpus."""

    corpus: Path
    labels: Path
    written: list[Path]
    rows: int
    kind: Kind
    language: str
    label_set: LabelSet
    sentences: dict[str, int]
    """How many distinct human sentences each class has."""
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def init_project(
    file: Path | str, *, options: Options | None = None, labels: Path | str | None = None, force: bool = False
) -> NewProject:
    """Write `truegain.toml` and `labels.toml` into the working directory.

    Args:
        file: Labelled text, which becomes the project's corpus.
        options: How to read it. Other commands take none, so the corpus is then a copy, `imported.jsonl`.
        labels: The file of a label set that exists. No `labels.toml` is written then.
        force: Whether files that are there may be replaced.
    """
    file, options = Path(file), options or Options()
    label_file = Path(labels or LABELS_FILE)
    corpus_file = file if options == Options() else IMPORTED_FILE
    written = [PROJECT_FILE, *[LABELS_FILE] * (not labels), *[IMPORTED_FILE] * (options != Options())]
    with exclusive(PROJECT_FILE):
        _require_free(written, force=force)
        if IMPORTED_FILE in written and IMPORTED_FILE.resolve() == file.resolve():
            raise TruegainError(f"{file} would be replaced by its own copy. Give it another name.")
        protect_inputs(PROJECT_FILE, label_file)
        corpus = Corpus.load(file, label_set=LabelSet.load(label_file) if labels else None, options=options)
        split = corpus.split()
        stats = describe(split)
        sentences = {name: found.sentences for name, found in stats.per_class.items()}
        _require_classes(corpus, sentences)
        label_set = corpus.label_set
        if not labels:
            neutral = label_set.neutral or likely_neutral(sentences)
            label_set = label_set.model_copy(update={"language": stats.language, "neutral": neutral})
        findings = check(split)
        if IMPORTED_FILE in written:
            write_rows(IMPORTED_FILE, corpus.rows)
        if not labels:
            write_text(LABELS_FILE, label_set_toml(label_set))
        paths = {"corpus": corpus_file.as_posix(), "labels": label_file.as_posix()}
        write_text(PROJECT_FILE, tomlkit.dumps(paths) + _ENDPOINT)
    return NewProject(
        corpus=corpus_file,
        labels=label_file,
        written=written,
        rows=stats.rows,
        kind=stats.kind,
        language=stats.language,
        label_set=label_set,
        sentences=sentences,
        findings=findings,
    )


def likely_neutral(sizes: Mapping[str, int]) -> str | None:
    """The class with the surest name for a neutral one, and of several the largest."""
    for pattern in _NEUTRAL_NAMES:
        if named := [name for name in sizes if re.fullmatch(pattern, label_key(name))]:
            return max(named, key=sizes.__getitem__)
    return None


def label_set_toml(label_set: LabelSet) -> str:
    """A label set as a file to fill in: every key is there, with what it is for."""

    def line(key: str, value: object, comment: str = "") -> str:
        return f"{key} = {tomlkit.item(value).as_string()}" + (f"  # {comment}" if comment else "")

    neutral = line("neutral", label_set.neutral or "", "The class of texts that show nothing of interest.")
    lines = [
        line("language", label_set.language, "Told from the text."),
        line("domain", label_set.domain or "", 'Where the texts are from, such as "letters to the editor".'),
        neutral if label_set.neutral else f"# {neutral}",
        "",
        "# Describe each class in a sentence, as a codebook would. The LLM is given name and description.",
        "# To rename a class or to merge two, list the name that the corpus uses under `aliases`.",
    ]
    for label in label_set.labels:
        lines += ["", "[[labels]]", *(line(key, value) for key, value in label.model_dump().items())]
    return "\n".join(lines) + "\n"


def _require_free(paths: list[Path], *, force: bool) -> None:
    taken = [str(path) for path in paths if path.exists()]
    if taken and not force:
        keep = f" With --labels {LABELS_FILE}, your label set is kept." if str(LABELS_FILE) in taken else ""
        raise TruegainError(
            f"This folder has {' and '.join(taken)} already. Work in another, or replace with --force.{keep}"
        )


def _require_classes(corpus: Corpus, sentences: Mapping[str, int]) -> None:
    used = [name for name, count in sentences.items() if count]
    if not used:
        raise TruegainError(
            f"{corpus.name} has no labelled human sentences. Name the labels' column with --label-column."
        )
    if len(used) == 1 and corpus.kind != "multi":
        raise TruegainError(
            f'{corpus.name} has only the class "{used[0]}", and a classifier needs two. '
            "Give the other rows a label too, or name another column with --label-column."
        )

"""A text a line, perhaps with its label: in fastText's form, or after or before a sign such as "@"."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from truegain.core.file_options import Options
from truegain.core.reading import names
from truegain.core.reading.encoding import read_lines
from truegain.core.reading.table import FileTable, Record, batched
from truegain.core.rows.frame import LINE, from_records

_FASTTEXT = re.compile(r"(?:^|\s)__label__(\S+)")
# A label has up to three words and no punctuation.
_LABEL = r"(?P<label>[+-]?\w[\w/-]*(?: [\w/-]+){0,2})"
_TEXT = r"(?P<text>.*?\S)"
_SIGNS = ("@", " @ ", ";", r" ?(?:\|{1,4}|:{2,4}|#{2,4}|~{1,4}) ?")
_MARKED_FORMS = [*(_TEXT + sign + _LABEL for sign in _SIGNS), *(_LABEL + sign + _TEXT for sign in _SIGNS)]
# Sentences may have these forms too, so their labels must repeat even in a short file.
_PROSE_FORMS = [
    rf"{_TEXT}(?:,| ?; ){_LABEL}",
    rf"{_TEXT}, (?P<label>-?\d)",
    rf"{_LABEL}(?:,(?! )| ?; ){_TEXT}",
    rf"\[{_LABEL}\] {_TEXT}",
    rf"(?P<label>[a-z_]+): {_TEXT}",
    rf"(?P<label>[+-]?\d|[A-Z]+:[a-z]+) {_TEXT}",
]
_LABELLED_SHARE = 0.9
_FEW_LABELS = 10


def is_fasttext(top: list[str]) -> bool:
    """Whether the first line, and most others, have a label in fastText's form."""
    labelled = [bool(_FASTTEXT.search(line)) for line in top if line.strip()]
    return 2 * sum(labelled) > len(labelled) and labelled[0]


def read_plain_text(path: Path, encoding: str, top: list[str], options: Options) -> FileTable:
    """The lines that are not blank. `top` are the first, which show the file's form."""
    lines = [line.rstrip("\r\n") for line in top if line.strip()]
    parse = _unlabelled if options.unlabelled or options.labels_from else _form(lines)

    titles = parse(lines[0]) if lines else {}
    header = lines[0] if "label" in titles and titles["text"].lower() in names.of_text(None) else None

    def batches() -> Iterator[pl.DataFrame]:
        numbered = ((n, line.rstrip("\r\n")) for n, line in enumerate(read_lines(path, encoding), 1))
        for batch in batched((number, line) for number, line in numbered if line.strip() and line != header):
            numbers = pl.Series(LINE, [number for number, _ in batch], pl.UInt32)
            yield from_records([parse(line) for _, line in batch]).with_columns(numbers)

    columns = list({column: None for line in lines for column in parse(line)})
    note = "took a label from each line. If it is part of the text, use `corpus import --unlabelled`"
    return FileTable(path, "line", columns, batches, notes={note} if len(columns) > 1 else set())


def _unlabelled(line: str) -> Record:
    return {"text": line}


def _form(lines: list[str]) -> Callable[[str], Record]:
    if is_fasttext(lines):
        return _fasttext
    for form in [*_MARKED_FORMS, *_PROSE_FORMS]:
        match = re.compile(rf"{form}\s*").fullmatch
        labels = [found["label"] for found in map(match, lines) if found]
        repeats_needed = form in _PROSE_FORMS or len(labels) < 3
        most = max(len(labels) / 2, min(len(labels) - repeats_needed, _FEW_LABELS))
        if labels and len(labels) >= _LABELLED_SHARE * len(lines) and len(set(labels)) <= most:
            return lambda line: found.groupdict() if (found := match(line)) else _unlabelled(line)
    return _unlabelled


def _fasttext(line: str) -> Record:
    labels = _FASTTEXT.findall(line)
    text = _FASTTEXT.sub("", line).strip().removeprefix(", ")
    return {"text": text} | ({names.FASTTEXT: labels} if labels else {})

"""Small corpora whose labels one word gives away, so that a tiny encoder learns them in a few steps."""

import re
from collections import Counter
from itertools import product

from tests.encoders import write_counted_encoder
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.labels import LabelSet
from truegain.core.project import SAMPLE

WORDS = {"zorn": "Skandal", "angst": "Angst", "mut": "Hoffnung"}
PEOPLE = ("Wir", "Die Kinder", "Die Menschen", "Alle Familien", "Sie")
TIMES = ("heute", "jetzt", "wieder", "immer", "noch", "endlich")


def label_set(*names):
    return LabelSet(labels=[{"name": name} for name in names])


def easy_rows(words=WORDS):
    """Thirty rows a label, a fifth of them for validation. Those have another word order, as no near copy."""
    return [
        Row(text=f"{who} haben {when} {word}.", label=label, split="train")
        if number % 5
        else Row(text=f"{when} haben {who} {word}.", label=label, split="validation")
        for label, word in words.items()
        for number, (who, when) in enumerate(product(PEOPLE, TIMES))
    ]


def easy(rows=None, labels=WORDS):
    return Corpus.of(rows or easy_rows(), label_set=label_set(*labels))


def write_encoder(folder, width):
    """A random XLM-R of two layers that knows the words of these corpora and of the sample."""
    text = " ".join(row.text for row in [*easy_rows(), *Corpus.load(SAMPLE).rows])
    text += text.lower()
    words = [f"▁{word}" for word, _ in Counter(re.findall(r"\w+", text)).most_common(1500)]
    pieces = ["▁", *words, *sorted(set(text) - {" "})]
    return write_counted_encoder(folder, pieces, width=width, layers=2)

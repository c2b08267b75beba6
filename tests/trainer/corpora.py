"""Small corpora whose labels one word gives away, so that a tiny encoder learns them in a few steps."""

from itertools import product

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.labels import LabelSet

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

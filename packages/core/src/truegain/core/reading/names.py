"""What people call their columns, in English and German. Names are compared by `label_key`."""

import re
from collections.abc import Collection

from truegain.core.labels import label_key

TEXT = ("text", "sentence", "satz")
LIKELY_TEXT = (
    *("texts", "sentences", "content", "tweet", "post", "comment", "message", "review", "statement"),
    *("utterance", "body", "texte", "sätze", "inhalt", "beitrag", "kommentar", "nachricht", "aussage"),
    *("passage", "excerpt", "paragraph", "textstelle", "absatz"),
)
FASTTEXT = "__label__"
LABEL = ("label", "labels")
LIKELY_LABEL = (
    *("emotion", "emotions", "category", "class", "target", "sentiment", "stance", "gold", "gold label"),
    *("true label", "y true", "emotionen", "gefühl", "kategorie", "klasse", "kodierung", "codierung"),
)
# These as often stand beside the labels, so they count only where no other column does.
POSSIBLE_LABEL = (
    *("topic", "theme", "frame", "code", "coding", "intent", "annotation"),
    *("thema", "kode"),
)
LIKELY_SPLIT = ("set", "subset", "partition", "dataset", "datensatz")
PREDICTION = ("prediction", "predictions", "predicted", "predicted label", "pred", "y pred")
# What pandas and R call a row-number column when they have read it from a file, and save it again.
ROW_NUMBER = ("column 1", "unnamed: 0", "index level 0", "...1", "x")
TOTAL = ("total", "totals", "sum", "grand total", "summe", "gesamt", "gesamtergebnis", "ergebnis")
# What Label Studio adds to each row of a table.
LABEL_STUDIO = ("annotation id", "annotator", "created at", "updated at", "lead time")
# A title in a Qualtrics export, and what stands under it.
QUALTRICS = {("StartDate", "Start Date"), ("ResponseId", "Response ID"), ("V1", "ResponseID")}

UNTITLED = re.compile(r"column_\d+")
CODER = re.compile(r"(coder|rater|annotator|[ck]odierer(in)?)([ .-]?\d+|[ .-][a-z])")
# Columns may be named for their coders: by initials, a letter and a number, or a common first name.
PERSON = re.compile(
    r"[A-Z]\.? ?[A-Z]\.?|[ACKR]\d|(?i:alex|alice|ann[ae]|ben|bob|carol|chris|daniel|david|emma|eva|hannah?"
    r"|jane?|john|jonas|julia|laura|lea|lena|lisa|lu[ck]as|maria|mary|michael|paul|peter|sarah?|thomas|tim|tom)"
)
PROBABILITY = re.compile(r"(?:p|prob|proba|probability|probabilities)[ _.:](.+)", re.IGNORECASE)


def of_text(given: str | None) -> tuple[str, ...]:
    """The names that the text's column may have."""
    return (label_key(given),) if given else (*TEXT, *LIKELY_TEXT)


def own(column: str, taken: Collection[str]) -> str:
    """The name of a user's column that must make way for a field."""
    name = f"own_{column}"
    return own(name, taken) if name in taken else name

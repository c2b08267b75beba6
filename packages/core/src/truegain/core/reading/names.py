"""What people call their columns, in English and German. Names are compared by `label_key`."""

import re

TEXT = ("text", "sentence", "satz")
LIKELY_TEXT = (
    *("texts", "sentences", "content", "tweet", "post", "comment", "message", "review", "statement"),
    *("utterance", "body", "texte", "sätze", "inhalt", "beitrag", "kommentar", "nachricht", "aussage"),
    *("passage", "excerpt", "paragraph", "textstelle", "absatz"),
)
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

UNTITLED = re.compile(r"column_\d+")
CODER = re.compile(r"(coder|rater|annotator|[ck]odierer(in)?)([ .-]?\d+|[ .-][a-z])")
PROBABILITY = re.compile(r"(?:p|prob|proba|probability|probabilities)[ _.:](.+)", re.IGNORECASE)

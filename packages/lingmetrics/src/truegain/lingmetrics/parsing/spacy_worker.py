"""All that knows spaCy. It runs in worker processes, so that the caller never pays for importing it."""

import struct
import sys
import warnings
from functools import cache
from typing import Any

from truegain.core.errors import TruegainError

FIELDS = ("form", "lemma", "pos", "tag", "dep")
_UNUSED_COMPONENTS = ["ner", "senter"]
_BATCH_CHARACTERS = 10_000


def parse_texts(source: str, needs_torch: bool, texts: list[str]) -> dict[str, bytes]:
    """For each text, the number of tokens, each token's head, and a line of `FIELDS` for each token.

    The texts have single spaces, so no token is white space. Punctuation has no lemma.
    """
    batch_size = max(1, _BATCH_CHARACTERS // (1 + max(map(len, texts))))
    docs = _pipeline(source, needs_torch).pipe(texts, batch_size=batch_size)
    return dict(zip(texts, map(_record, docs), strict=True))


@cache
def _pipeline(source: str, needs_torch: bool) -> Any:
    warnings.simplefilter("ignore")
    if not needs_torch:
        # thinc imports torch wherever it is installed, at a cost of seconds and half a gigabyte.
        sys.modules["torch"] = None  # type: ignore[assignment]
    import spacy
    from thinc.api import NumpyOps, set_current_ops

    # numpy's matrix products are up to three times as fast as those that thinc brings.
    set_current_ops(NumpyOps(use_blis=False))
    try:
        pipeline = spacy.load(source, exclude=_UNUSED_COMPONENTS)
    except (OSError, ValueError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise TruegainError(f"spaCy cannot load the model {source}: {reason}") from None
    trial = pipeline("a b")
    if not (trial.has_annotation("DEP") and trial.has_annotation("POS")):
        raise TruegainError(
            f"The spaCy model {source} gives no parts of speech or no dependencies. "
            'Name one that does; those with "core" in their names do.'
        )
    return pipeline


def _record(doc: Any) -> bytes:
    tokens = list(doc)
    heads = struct.pack(f"<{len(tokens) + 1}i", len(tokens), *[token.head.i for token in tokens])
    return heads + "".join(map(_line, tokens)).encode()


def _line(token: Any) -> str:
    lemma = "" if token.is_punct else token.lemma_.lower() or token.lower_
    return f"{token.lower_}\t{lemma}\t{token.pos_}\t{token.tag_}\t{token.dep_}\n"

"""Cutting a multilingual vocabulary down to the language of some texts."""

import json
import unicodedata
from collections.abc import Sequence

from tokenizers import Tokenizer

from truegain.classifier.model import chunked

# Pieces that the texts do not use are added up to this size, for the words that they happen to lack.
VOCABULARY_SIZE = 50_000


def trim(tokenizer: Tokenizer, texts: Sequence[str], *, fixed: Sequence[int]) -> tuple[Tokenizer, list[int]]:
    """A tokenizer with fewer pieces, and the old id of each. It splits `texts` as before.

    Ids up to the highest of `fixed` keep their meaning. A BPE vocabulary is kept whole.
    """
    data = json.loads(tokenizer.to_str())
    model = data["model"]
    pieces = {number: piece for piece, number in tokenizer.get_vocab().items()}
    if model["type"] not in ("Unigram", "WordPiece"):
        return tokenizer, sorted(pieces)
    used = {
        number
        for chunk in chunked(texts, len)
        for encoding in tokenizer.encode_batch_fast(chunk)
        for number in encoding.ids
    }
    last_fixed = max([*fixed, *tokenizer.encode("").ids])
    needed = used | {*range(last_fixed + 1)} | {token["id"] for token in data["added_tokens"]}
    likely = [number for number in _likely(pieces, used, texts) if number not in needed]
    kept = sorted(needed.union(likely[: max(0, VOCABULARY_SIZE - len(needed))]))

    new = {old: number for number, old in enumerate(kept)}
    if model["type"] == "Unigram":
        model["vocab"] = [entry for old, entry in enumerate(model["vocab"]) if old in new]
    else:
        model["vocab"] = {piece: new[old] for piece, old in model["vocab"].items() if old in new}
    for token in data["added_tokens"]:
        token["id"] = new[token["id"]]
    return Tokenizer.from_str(json.dumps(data)), kept


def _likely(pieces: dict[int, str], used: set[int], texts: Sequence[str]) -> list[int]:
    """The pieces that other texts of the language may need, the likeliest first.

    Single characters lead, so that any word of the texts' scripts, and any emoji, can still be spelled.
    Longer pieces follow, by the share of their 4-grams that the texts lack, then by frequency.
    """
    words = {word for text in texts for word in text.lower().split()}
    ngrams = {ngram for word in words for length in (2, 3, 4) for ngram in _ngrams(word, length)}
    scripts = {_script(letter) for number in used for letter in pieces[number]} | {""}
    letters = {letter for number in used for letter in pieces[number]}
    ranks = {}
    for number, piece in pieces.items():
        bare = piece.removeprefix("##").removeprefix("▁")
        if len(bare) <= 1:
            if all(_script(letter) in scripts for letter in bare):
                ranks[number] = -1.0
        elif letters.issuperset(bare):
            own = _ngrams(bare.lower(), min(4, len(bare)))
            ranks[number] = sum(ngram not in ngrams for ngram in own) / len(own)
    return sorted(ranks, key=lambda number: (ranks[number], number))


def _ngrams(word: str, length: int) -> list[str]:
    return [word[start : start + length] for start in range(len(word) - length + 1)]


def _script(character: str) -> str:
    """ "LATIN", "CYRILLIC" and so on, and "" for what is not a letter."""
    return unicodedata.name(character, "").partition(" ")[0] if character.isalpha() else ""

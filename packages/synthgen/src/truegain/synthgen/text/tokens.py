"""How many tokens a text is likely to take, without a tokenizer."""

import regex

_BYTES_PER_TOKEN = 4.0
# Tokenizers join the letters of these scripts about as well as Latin ones, though each takes more bytes.
_ALPHABETS = regex.compile(
    r"[\p{L}\p{M}--\p{Latin}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]", regex.VERSION1
)
_LETTERS_PER_TOKEN = 2.6


def likely_tokens(text: str) -> float:
    rest, letters = _ALPHABETS.subn("", text)
    return len(rest.encode()) / _BYTES_PER_TOKEN + letters / _LETTERS_PER_TOKEN

"""Made-up sentences of which no two are alike."""

import random

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstwz" for vowel in "aeiou"]


def made_up(count, *, seed=0, words=10):
    rng = random.Random(seed)
    vocabulary = ["".join(rng.choices(_SYLLABLES, k=3)) for _ in range(3000)]
    return [" ".join(rng.sample(vocabulary, words)).capitalize() + "." for _ in range(count)]


def rewritten(text, rng, *, kept=6):
    """Some of a sentence's words in another order, among new ones: no near copy, but made from it."""
    words = rng.sample(text.rstrip(".").lower().split(), kept)
    words += ["".join(rng.choices(_SYLLABLES, k=3)) for _ in range(3)]
    return " ".join(rng.sample(words, len(words))).capitalize() + "."

"""Telling which language a corpus is in."""

from collections.abc import Sequence


def dominant_language(texts: Sequence[str]) -> str:
    """The ISO 639-1 code of the language of most texts, judged on about 300 evenly spaced ones."""
    import py3langid

    seen = texts[:: max(1, len(texts) // 300)]
    return str(py3langid.classify(" ".join(text[:200] for text in seen).lower())[0])

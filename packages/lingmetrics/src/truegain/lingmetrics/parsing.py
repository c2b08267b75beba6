"""Parsing each text once, on every core, into flat arrays."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import AnyStr

import numpy as np

from truegain.core.console import progress
from truegain.lingmetrics.cache import Cache
from truegain.lingmetrics.models import Model
from truegain.lingmetrics.spacy_worker import FIELDS, parse_texts
from truegain.lingmetrics.terms import Integers, Mask, Terms, offsets_of

OPENING_WORDS = 2
TEMPLATE_TAGS = 5

_CHUNK_CHARACTERS = 40_000
# Starting a worker takes as long as parsing about this many chunks.
_CHUNKS_PER_WORKER = 4
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


@dataclass(frozen=True)
class Parses:
    """The tokens of many texts. `heads` counts within a text, and a root is its own head."""

    form: Terms
    lemma: Terms
    pos: Terms
    tag: Terms
    dep: Terms
    heads: Integers

    @cached_property
    def is_word(self) -> Mask:
        """For each token, whether it is anything but punctuation."""
        return ~self.lemma.among("")

    @cached_property
    def words(self) -> Terms:
        """The lower-cased lemmas of the words."""
        return self.lemma.where(self.is_word)

    @cached_property
    def openings(self) -> Terms:
        return self.form.where(self.is_word).ngrams(OPENING_WORDS, opening=True)

    @cached_property
    def templates(self) -> Terms:
        return self.pos.ngrams(TEMPLATE_TAGS)

    @cached_property
    def pos_ngrams(self) -> dict[str, Terms]:
        return {"bigram": self.pos.ngrams(2), "trigram": self.pos.ngrams(3)}


def parse(texts: Sequence[str], model: Model, *, cache: bool) -> Parses:
    """Parse the texts that the cache lacks, and keep each chunk as it arrives."""
    store = Cache(f"parses-{model.fingerprint}", enabled=cache)
    records = {text: record for text, record in zip(texts, store.get(texts), strict=True) if record}
    if missing := [text for text in dict.fromkeys(texts) if text not in records]:
        with progress("Parsing", len(missing)) as advance:
            for parsed in _parse_in_workers(missing, model):
                store.put(parsed)
                records |= parsed
                advance(len(parsed))
    return _assemble([records[text] for text in texts])


def _parse_in_workers(texts: list[str], model: Model) -> Iterator[dict[str, bytes]]:
    import loky

    chunks = _chunks(texts)
    count = min(loky.cpu_count(), math.ceil(len(chunks) / _CHUNKS_PER_WORKER))
    workers = loky.ProcessPoolExecutor(count, env=_ONE_THREAD)
    try:
        results = workers.map(partial(parse_texts, model.source, model.needs_torch), chunks)
        for chunk, records in zip(chunks, results, strict=True):
            yield dict(zip(chunk, records, strict=True))
    finally:
        workers.shutdown(kill_workers=True)


def _chunks(texts: list[str]) -> list[list[str]]:
    """Texts of like length together, longest first, so that batches are even and workers end together."""
    ordered = sorted(texts, key=len, reverse=True)
    chunks = defaultdict(list)
    for text, end in zip(ordered, itertools.accumulate(map(len, ordered)), strict=True):
        chunks[end // _CHUNK_CHARACTERS].append(text)
    return list(chunks.values())


def _assemble(records: list[bytes]) -> Parses:
    lengths = [int.from_bytes(record[:4], "little") for record in records]
    sized = list(zip(records, lengths, strict=True))
    heads = np.frombuffer(b"".join(record[4 : 4 + 4 * n] for record, n in sized), dtype="<i4")
    lines, tokens = _number(
        itertools.chain.from_iterable(record[4 + 4 * n :].split(b"\n")[:-1] for record, n in sized)
    )
    cells = b"\t".join(lines).decode().split("\t")
    offsets = offsets_of(np.array(lengths))
    columns = {}
    for position, field in enumerate(FIELDS):
        names, numbers = _number(cells[position :: len(FIELDS)])
        columns[field] = Terms(numbers[tokens], offsets, len(names), names.__getitem__)
    return Parses(**columns, heads=heads)


def _number(items: Iterable[AnyStr]) -> tuple[list[AnyStr], Integers]:
    """The distinct items in order of appearance, and each item's place among them."""
    places: dict[AnyStr, int] = defaultdict(itertools.count().__next__)
    numbers = np.fromiter(map(places.__getitem__, items), dtype=np.int32)
    return list(places), numbers

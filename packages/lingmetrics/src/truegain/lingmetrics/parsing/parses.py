"""Parsing each text once, on every core, into flat arrays."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import loky
import numpy as np

from truegain.core.runtime.console import progress
from truegain.core.storage.cache import TextCache
from truegain.lingmetrics.parsing.cache import FOLDER
from truegain.lingmetrics.parsing.models import SpacyModel
from truegain.lingmetrics.parsing.spacy_worker import FIELDS, parse_texts
from truegain.lingmetrics.parsing.terms import Integers, Mask, Terms, numbered, offsets_of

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
    model: SpacyModel

    @cached_property
    def is_word(self) -> Mask:
        """For each token, whether it is anything but punctuation."""
        return ~self.lemma.among("")

    @cached_property
    def head_positions(self) -> Integers:
        """For each token, its head's position among the tokens of all texts."""
        return self.heads + self.dep.offsets[:-1].astype(np.int32).repeat(self.dep.lengths)


def parse(texts: Sequence[str], model: SpacyModel, *, cache: bool) -> Parses:
    """Parse the texts that the cache lacks, and keep each chunk as it arrives."""
    store = TextCache(FOLDER, f"parses-{model.fingerprint}", enabled=cache)
    records = store.get(texts)
    if missing := [text for text in dict.fromkeys(texts) if text not in records]:
        with progress("Parsing", len(missing)) as advance:
            for parsed in _parse_in_workers(missing, model):
                store.put(parsed)
                records |= parsed
                advance(len(parsed))
    return _assemble([records[text] for text in texts], model)


def _parse_in_workers(texts: list[str], model: SpacyModel) -> Iterator[dict[str, bytes]]:
    chunks = _chunks(texts)
    count = min(loky.cpu_count(), math.ceil(len(chunks) / _CHUNKS_PER_WORKER))
    workers = loky.ProcessPoolExecutor(count, env=_ONE_THREAD)
    try:
        yield from workers.map(partial(parse_texts, model.source, model.needs_torch), chunks)
    finally:
        workers.shutdown(kill_workers=True)


def _chunks(texts: list[str]) -> list[list[str]]:
    """Texts of like length together, longest first, so that batches are even and workers end together."""
    ordered = sorted(texts, key=len, reverse=True)
    chunks = defaultdict(list)
    for text, end in zip(ordered, itertools.accumulate(map(len, ordered)), strict=True):
        chunks[end // _CHUNK_CHARACTERS].append(text)
    return list(chunks.values())


def _assemble(records: list[bytes], model: SpacyModel) -> Parses:
    lengths = [int.from_bytes(record[:4], "little") for record in records]
    sized = list(zip(records, lengths, strict=True))
    heads = np.frombuffer(b"".join(record[4 : 4 + 4 * n] for record, n in sized), dtype="<i4")
    lines, tokens = numbered(
        itertools.chain.from_iterable(record[4 + 4 * n :].split(b"\n")[:-1] for record, n in sized)
    )
    cells = b"\t".join(lines).decode().split("\t")
    offsets = offsets_of(np.array(lengths))
    columns = {}
    for position, field in enumerate(FIELDS):
        names, numbers = numbered(cells[position :: len(FIELDS)])
        columns[field] = Terms(numbers[tokens], offsets, len(names), names.__getitem__)
    return Parses(**columns, heads=heads, model=model)

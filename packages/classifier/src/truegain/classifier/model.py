"""The classifier that applications load, and its answers."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from truegain.classifier.manifest import MANIFEST, REMEDY, Manifest, ModelError, Prediction
from truegain.classifier.session import GRAPH, OnnxSession
from truegain.classifier.windows import TOKENIZER, Windows, pool_windows

# Texts are tokenised this many at a time, which bounds memory and still finds many of each length.
CHUNK_TEXTS = 4096
CHUNK_CHARACTERS = 1_000_000

Item = TypeVar("Item")


class Runtime(Protocol):
    """What computes logits: an ONNX session or, in the trainer, PyTorch."""

    def logits(self, windows: Sequence[list[int]]) -> NDArray[np.float32]: ...


class Classifier:
    """An exported model. One instance may serve many threads at once."""

    def __init__(self, manifest: Manifest, windows: Windows, runtime: Runtime) -> None:
        self.manifest = manifest
        self._windows = windows
        self._runtime = runtime

    @classmethod
    def load(cls, folder: Path | str, *, threads: int | None = None) -> Self:
        """Open a model, or raise `ModelError`.

        Args:
            folder: A folder that `trainer train`, `export` or `distill` wrote.
            threads: The most cores that one call to `predict` uses. Default: all.
        """
        folder = Path(folder)
        manifest = Manifest.read(folder)
        if not (folder / GRAPH).is_file():
            raise ModelError(f"{folder} has no {GRAPH.as_posix()}. Write it with `trainer export {folder}`.")
        if threads is not None and threads < 1:
            raise ValueError(f"threads is {threads}. Give at least 1, or None for all cores.")
        session = OnnxSession(folder / GRAPH, threads=threads)
        windows = Windows.load(folder, manifest.max_length)
        # A graph of the first release records nothing.
        recorded = graph_metadata(manifest, windows).items()
        fits = all(session.metadata.get(key, value) == value for key, value in recorded)
        if session.width != len(manifest.labels) or not fits:
            raise ModelError(
                f"{folder} mixes the files of two models: {MANIFEST} or {TOKENIZER} does not belong to "
                f"{GRAPH.as_posix()}. {REMEDY}"
            )
        return cls(manifest, windows, session)

    @property
    def labels(self) -> list[str]:
        return self.manifest.labels

    def predict(self, texts: Iterable[str]) -> list[Prediction]:
        """An answer for each text, in order. It is the same whichever other texts come with it."""
        return self.manifest.interpret(self.logits(texts))

    def logits(self, texts: Iterable[str]) -> NDArray[np.floating]:
        """Decision scores, a row a text and a column a label."""
        parts: list[NDArray[np.floating]] = [np.empty((0, len(self.labels)), dtype=np.float32)]
        for chunk in chunked(_checked(texts), len):
            # A text that is repeated is computed once.
            places = {text: place for place, text in enumerate(dict.fromkeys(chunk))}
            split = self._windows.split(list(places))
            logits = self._runtime.logits([window for windows in split for window in windows])
            pooled = pool_windows(logits, list(map(len, split)), multi_label=self.manifest.multi_label)
            parts.append(pooled[[places[text] for text in chunk]])
        return np.concatenate(parts)


def graph_metadata(manifest: Manifest, windows: Windows) -> dict[str, str]:
    """What a graph records of the manifest and the tokenizer that it was exported with."""
    return {"labels": json.dumps(manifest.labels), "vocabulary": windows.digest}


def chunked(items: Iterable[Item], length: Callable[[Item], int]) -> Iterator[list[Item]]:
    """The items in lists of a size that is labelled at full speed, given the length of each one's text."""
    chunk: list[Item] = []
    characters = 0
    for item in items:
        chunk.append(item)
        characters += length(item)
        if len(chunk) == CHUNK_TEXTS or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _checked(texts: Iterable[str]) -> Iterator[str]:
    if isinstance(texts, str):
        raise TypeError("Give a list of texts, not one string: predict([text]).")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"The text at index {index} is {text!r:.60}. Give a string for every text.")
        # Half of a surrogate pair, as a cut-off emoji leaves in JSON, would stop the tokenizer.
        yield text.encode(errors="ignore").decode()

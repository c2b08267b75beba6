"""A linear head on a frozen encoder's embeddings and on character n-grams: running, storing, exporting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from tokenizers import Tokenizer

from truegain.classifier.manifest import MANIFEST, REMEDY, Manifest, reading
from truegain.classifier.windows import TOKENIZER, Windows
from truegain.core.errors import TruegainError
from truegain.trainer.data.tokens import Tokens
from truegain.trainer.folder.files import HEAD
from truegain.trainer.model.embeddings import Embedder
from truegain.trainer.model.ngrams import LEAST_NORM, Ngrams, count_ngrams
from truegain.trainer.model.pretrained import is_bert
from truegain.trainer.model.regression import Coefficients
from truegain.trainer.model.rule import Rule
from truegain.trainer.onnx.bert import bert_encoder_graph
from truegain.trainer.onnx.graph import HIDDEN, INPUTS, OUTPUT, Graph
from truegain.trainer.onnx.ngrams import BUCKETS, add_buckets, token_letters
from truegain.trainer.onnx.tracing import traced_graph

_FORMAT = 1
_REMEMBERED_CHARACTERS = 4_000_000


class _RememberingWindows(Windows):
    """A study fits dozens of heads on the same texts, and cutting them anew would be a third of each fit."""

    def __init__(self, tokenizer: Tokenizer, max_length: int) -> None:
        super().__init__(tokenizer, max_length)
        self._known: dict[str, list[list[int]]] = {}
        self._characters = 0

    def split(self, texts: Sequence[str]) -> list[list[list[int]]]:
        new = [text for text in texts if text not in self._known]
        found = dict(zip(new, super().split(new), strict=True))
        self._characters += sum(map(len, new))
        if self._characters <= _REMEMBERED_CHARACTERS:
            self._known |= found
        return [found.get(text) or self._known[text] for text in texts]


@dataclass(frozen=True)
class SpelledTokenizer:
    """A tokenizer, with the letters of its tokens."""

    windows: Windows
    letters: NDArray[np.uint16]


@lru_cache(maxsize=2)
def vocabulary_of(tokenizer_json: str, max_length: int) -> SpelledTokenizer:
    """It is kept, since a large tokenizer takes longer to load than a head takes to fit."""
    tokenizer = Tokenizer.from_str(tokenizer_json)
    return SpelledTokenizer(_RememberingWindows(tokenizer, max_length), token_letters(tokenizer))


@dataclass(frozen=True)
class LinearHead:
    """A `Runtime` of the classifier. It names its encoder, and holds none of the encoder's weights."""

    embedder: Embedder
    vocabulary: SpelledTokenizer
    orders: tuple[int, ...]
    ngrams: Ngrams
    coefficients: Coefficients

    def logits(self, windows: Sequence[list[int]]) -> NDArray[np.float32]:
        tokens = Tokens.of_windows([[window] for window in windows])
        counts = count_ngrams(tokens, self.vocabulary.letters, self.orders)
        return self.coefficients.logits(self.embedder.embed(tokens), self.ngrams.features(counts))

    def with_rule(self, rule: Rule) -> "LinearHead":
        """The head whose logits are decision scores."""
        dense, sparse, bias = vars(self.coefficients).values()
        scale = np.float32(rule.scale)
        folded = Coefficients(scale * dense, scale * sparse, rule.scores(bias).astype(np.float32))
        return replace(self, coefficients=folded)

    def save(self, folder: Path) -> None:
        np.savez(
            folder / HEAD,
            allow_pickle=False,
            format=_FORMAT,
            encoder=[self.embedder.name, self.embedder.digest],
            vocabulary=self.vocabulary.windows.digest,
            orders=self.orders,
            **vars(self.ngrams),
            **vars(self.coefficients),
        )

    @classmethod
    def load(cls, folder: Path) -> "LinearHead":
        """A folder's head, once it is known to fit the manifest and the tokenizer."""
        manifest = Manifest.read(folder)
        with reading(folder / TOKENIZER):
            vocabulary = vocabulary_of((folder / TOKENIZER).read_text(encoding="utf-8"), manifest.max_length)
        with reading(folder / HEAD), (folder / HEAD).open("rb") as file, np.load(file) as saved:
            if saved["format"] > _FORMAT:
                raise ValueError("it was written by a newer truegain")
            coefficients = Coefficients(saved["dense"], saved["sparse"], saved["bias"])
            name, digest = saved["encoder"].tolist()
            embedder, orders = Embedder(name, digest, len(coefficients.dense)), saved["orders"].tolist()
            ngrams, expected = Ngrams(saved["buckets"], saved["idf"]), saved["vocabulary"]
        if len(coefficients.bias) != len(manifest.labels):
            odd = MANIFEST
        elif expected != vocabulary.windows.digest:
            odd = TOKENIZER
        else:
            return cls(embedder, vocabulary, tuple(orders), ngrams, coefficients)
        raise TruegainError(f"{folder / odd} belongs to another model than {HEAD} does. {REMEDY}")

    def graph(self, window: list[int]) -> Graph:
        """The float graph of the encoder and the head. `window` is an example input."""
        model = self.embedder.load()
        graph = bert_encoder_graph(model) if is_bert(model.config) else traced_graph(model, window, HIDDEN)
        add, (dense, sparse, bias) = graph.add, vars(self.coefficients).values()

        def total(values: str) -> str:
            return add("ReduceSum", values, [1], keepdims=0)

        mask = add("Unsqueeze", INPUTS[1], [2])
        counted = add("Cast", mask, to=TensorProto.FLOAT)
        pooled = add("Div", total(add("Mul", HIDDEN, counted)), total(counted))

        letters = add("Cast", add("Gather", self.vocabulary.letters, INPUTS[0]), to=TensorProto.INT64)
        # Row 0 of the tables, which is zero, stands for every bucket that the head does not know.
        rows = np.zeros(BUCKETS + 1, np.int32)
        rows[self.ngrams.buckets] = np.arange(len(sparse)) + 1
        idf = self.ngrams.idf[:, None]
        found = add("Gather", rows, add_buckets(graph, add("Mul", letters, mask), self.orders))
        scores, squares = (
            total(add("Gather", np.pad(table, [(1, 0), (0, 0)]), found)) for table in (idf * sparse, idf**2)
        )
        by_ngrams = add("Div", scores, add("Max", add("Sqrt", squares), LEAST_NORM))
        add("Add", add("Gemm", pooled, dense, bias), by_ngrams, output=OUTPUT)
        return graph

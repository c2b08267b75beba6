"""A masked language model's stand-ins for words. The one file that knows torch and transformers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer
from transformers.utils import logging

from truegain.core.errors import TruegainError

Span = tuple[int, int]

_BATCH = 16
_OFFERED = 24
_MAX_TOKENS = 256
_WORD_STARTS = "▁Ġ"
_LIKENESS_WEIGHT = 10.0


class MaskedWords:
    """Proposes words for gaps in a sentence.

    A word's score adds three things: how well it fits the gap, how likely it is once the model has read
    the intact sentence first, and how near its embedding lies to that of the word that it replaces.
    """

    def __init__(self, name: str) -> None:
        try:
            with _quiet():
                self._tokenizer = AutoTokenizer.from_pretrained(name)
                self._model, report = AutoModelForMaskedLM.from_pretrained(name, output_loading_info=True)
        except (OSError, ValueError) as error:
            raise TruegainError(
                f'The model "{name}" cannot be loaded: {str(error).splitlines()[0]} '
                "Give --mask-model the name or the folder of a masked language model."
            ) from None
        if report["missing_keys"]:
            raise TruegainError(f'"{name}" has no masked-word head. Give --mask-model a model that has one.')
        self._limit = min(self._tokenizer.model_max_length, _MAX_TOKENS)
        self._words, ids = _whole_words(self._tokenizer.get_vocab())
        self._embeddings = self._model.get_input_embeddings().weight.detach()
        self._centre = self._embeddings.mean(0)
        self._meanings = torch.nn.functional.normalize(self._embeddings[ids] - self._centre)
        self._narrow_head(ids)

    def _narrow_head(self, ids: torch.Tensor) -> None:
        """Score whole words only, and only at the gaps: the full head costs twice the encoder."""
        head = self._model.get_output_embeddings()
        head.weight = torch.nn.Parameter(head.weight.detach()[ids])
        head.bias = None if head.bias is None else torch.nn.Parameter(head.bias.detach()[ids])
        head.register_forward_pre_hook(lambda _, inputs: inputs[0][self._gaps])

    @torch.inference_mode()
    def propose(self, tasks: Sequence[tuple[str, list[Span]]]) -> list[list[dict[str, float]]]:
        """For each text and each of its spans, words and their scores, the best first."""
        proposals: list[list[dict[str, float]]] = [[] for _ in tasks]
        by_length = sorted(range(len(tasks)), key=lambda number: len(tasks[number][0]))
        for start in range(0, len(tasks), _BATCH):
            numbers = by_length[start : start + _BATCH]
            for number, found in zip(numbers, self._batch([tasks[n] for n in numbers]), strict=True):
                proposals[number] = found
        return proposals

    def _batch(self, tasks: Sequence[tuple[str, list[Span]]]) -> Iterator[list[dict[str, float]]]:
        mask = self._tokenizer.mask_token
        # A text that spells out the mask token would add a gap of its own.
        texts = [text.replace(mask, "_" * len(mask)) for text, _ in tasks]
        masked = [_masked(text, spans, mask) for text, (_, spans) in zip(texts, tasks, strict=True)]
        for (text, spans), plain, hinted in zip(
            tasks, self._fill(masked), self._fill(texts, masked), strict=True
        ):
            # Truncation can drop a long text's last gaps.
            found = list(map(self._best, [text[start:end] for start, end in spans], plain, hinted))
            yield found + [{} for _ in spans[len(found) :]]

    def _fill(self, *segments: list[str]) -> Sequence[torch.Tensor]:
        """For each input, the log-probability of each word in each of its gaps."""
        inputs = self._tokenizer(
            *segments, padding=True, truncation=True, max_length=self._limit, return_tensors="pt"
        )
        self._gaps = inputs["input_ids"] == self._tokenizer.mask_token_id
        logits: torch.Tensor = self._model(**inputs).logits
        return list(logits.log_softmax(-1).split(self._gaps.sum(1).tolist()))

    def _best(self, word: str, plain: torch.Tensor, hinted: torch.Tensor) -> dict[str, float]:
        pieces = self._tokenizer(f" {word}", add_special_tokens=False)["input_ids"]
        meaning = torch.nn.functional.normalize((self._embeddings[pieces] - self._centre).sum(0), dim=0)
        top = hinted.topk(min(_OFFERED, len(hinted)))
        # The likeliest word is mostly the hint itself, and would dwarf all others.
        closeness = (top.values - top.values[1:].logsumexp(0)).clamp(max=0)
        likeness = self._meanings[top.indices] @ meaning
        scores = plain[top.indices] + closeness + _LIKENESS_WEIGHT * likeness
        ranked = sorted(zip(scores.tolist(), top.indices.tolist(), strict=True), reverse=True)
        return {self._words[number]: score for score, number in ranked}


def _whole_words(vocabulary: dict[str, int]) -> tuple[list[str], torch.Tensor]:
    """Tokens that start a word and are all letters. WordPiece marks the other kind, with ##."""
    marks_starts = not any(token.startswith("##") and token[2:].isalpha() for token in vocabulary)
    words = {
        number: token.lstrip(_WORD_STARTS)
        for token, number in vocabulary.items()
        if token.lstrip(_WORD_STARTS).isalpha() and (token[0] in _WORD_STARTS or not marks_starts)
    }
    ids = sorted(words)
    return [words[number] for number in ids], torch.tensor(ids)


def _masked(text: str, spans: list[Span], mask: str) -> str:
    for start, end in reversed(spans):
        text = text[:start] + mask + text[end:]
    return text


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)

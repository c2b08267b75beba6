"""A masked language model's stand-ins for words. The one file that needs torch."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch.nn.functional import linear, normalize
from transformers import AutoModelForMaskedLM, AutoTokenizer
from transformers.utils import logging

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import silenced
from truegain.core.runtime.encoders import encoder_config
from truegain.core.runtime.openmp import passive_waiting
from truegain.core.text.scripts import UNSPACED_RUN
from truegain.synthgen.replacement.vocabulary import WORD

Span = tuple[int, int]
TextWithSpans = tuple[str, list[Span]]

_BATCH = 12
_PASSES = 4
_OFFERED = 16
_MAX_TOKENS = 256
_WORD_STARTS = "▁Ġ"
_LIKENESS_WEIGHT = 10.0
_MISFIT_WEIGHT = 0.5


class MaskedWords:
    """Proposes words to stand in for a sentence's own. A good one scores about 0, and a poor one below -5.

    The score adds the word's log-probability in the masked gap, its log-probability at the same place of
    the intact sentence, and the cosine of its embedding with the old word's. It is lowered where the old
    word fitted the gap far better, which is how a wrong number or tense shows.
    """

    def __init__(self, name: str, alphabet: set[str]) -> None:
        self._tokenizer, self._model = _load(name)
        self._limit = min(self._tokenizer.model_max_length, _MAX_TOKENS)
        whole = _whole_words(self._tokenizer.get_vocab(), alphabet)
        self._words, self._ids = list(whole.values()), torch.tensor(list(whole), dtype=torch.long)
        self._positions = {token: position for position, token in enumerate(whole)}
        self._embeddings = self._model.get_input_embeddings().weight.detach()
        self._centre = self._embeddings.mean(0)
        # The head would score every token at every place, at twice the encoder's cost. We stop short of it.
        head = self._model.get_output_embeddings()
        self._weight = head.weight.detach()[self._ids]
        self._bias = None if head.bias is None else head.bias.detach()[self._ids]
        self._model.set_output_embeddings(_NoHead())
        self._bf16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def unspaced_tokens(self, text: str) -> list[Span]:
        """Where a text's tokens in a script without spaces are."""
        if not UNSPACED_RUN.search(text):
            return []
        encoded = self._tokenizer(text, return_offsets_mapping=True, truncation=True, max_length=self._limit)
        return [span for span in encoded["offset_mapping"] if UNSPACED_RUN.fullmatch(text[slice(*span)])]

    @passive_waiting()
    @torch.no_grad()
    def propose(self, texts: Sequence[TextWithSpans]) -> list[list[dict[str, float]]]:
        """For each text and each of its spans, words and their scores, the best first."""
        proposals: list[list[dict[str, float]]] = [[] for _ in texts]
        by_length = sorted((n for n, (_, spans) in enumerate(texts) if spans), key=lambda n: len(texts[n][0]))
        with torch.autocast("cpu", torch.bfloat16, enabled=self._bf16):
            for start in range(0, len(by_length), _BATCH):
                numbers = by_length[start : start + _BATCH]
                for number, found in zip(numbers, self._batch([texts[n] for n in numbers]), strict=True):
                    proposals[number] = found
        return proposals

    def _batch(self, texts: Sequence[TextWithSpans]) -> list[list[dict[str, float]]]:
        encoded = self._tokenizer([text for text, _ in texts], truncation=True, max_length=self._limit)
        inputs: list[list[int]] = encoded["input_ids"]
        # For each gap: its text, its span's number, its tokens in the intact text, and where its mask is.
        gaps: list[tuple[int, int, range, tuple[int, int]]] = []
        for text, (_, spans) in enumerate(texts):
            pieces = {n: found for n, span in enumerate(spans) if (found := _pieces(encoded, text, span))}
            # A few gaps share a pass, far enough apart to leave each its context.
            for group in filter(None, (list(pieces)[first::_PASSES] for first in range(_PASSES))):
                masked, places = _masked(
                    inputs[text], [pieces[n] for n in group], self._tokenizer.mask_token_id
                )
                gaps += [(text, n, pieces[n], (len(inputs), at)) for n, at in zip(group, places, strict=True)]
                inputs.append(masked)
        proposals: list[list[dict[str, float]]] = [[{} for _ in spans] for _, spans in texts]
        if not gaps:
            return proposals
        states = self._model(**self._tokenizer.pad({"input_ids": inputs}, return_tensors="pt")).logits.float()
        with torch.autocast("cpu", enabled=False):
            in_gap = self._log_probabilities([states[place] for *_, place in gaps])
            in_place = self._log_probabilities([states[text, list(at)].mean(0) for text, _, at, _ in gaps])
            for (text, number, at, _), fit, near in zip(gaps, in_gap, in_place, strict=True):
                proposals[text][number] = self._best(inputs[text][at.start : at.stop], fit, near)
        return proposals

    def _log_probabilities(self, states: list[torch.Tensor]) -> torch.Tensor:
        return linear(torch.stack(states), self._weight, self._bias).log_softmax(-1)

    def _best(self, old: list[int], fit: torch.Tensor, near: torch.Tensor) -> dict[str, float]:
        best = (fit + near).topk(min(_OFFERED, len(fit))).indices
        # In the intact sentence the old word itself dwarfs all others.
        closeness = (near[best] - near.topk(len(best)).values[1:].logsumexp(0)).clamp(max=0)
        meaning = normalize((self._embeddings[old] - self._centre).sum(0), dim=0)
        likeness = normalize(self._embeddings[self._ids[best]] - self._centre) @ meaning
        scores = fit[best] + closeness + _LIKENESS_WEIGHT * likeness
        if len(old) == 1 and old[0] in self._positions:
            scores += _MISFIT_WEIGHT * (fit[best] - fit[self._positions[old[0]]]).clamp(max=0)
        ranked = sorted(zip(scores.tolist(), best.tolist(), strict=True), reverse=True)
        return {self._words[position]: score for score, position in ranked}


class _NoHead(torch.nn.Identity):
    bias = None


def _load(name: str) -> tuple[Any, Any]:
    try:
        with silenced(logging):
            options = {"config": encoder_config(transformers, name), "trust_remote_code": False}
            tokenizer = AutoTokenizer.from_pretrained(name, **options)
            model, report = AutoModelForMaskedLM.from_pretrained(name, output_loading_info=True, **options)
    except Exception as error:  # A damaged file can fail anywhere in these libraries, with any error.
        cause = str(error).strip().partition("\n")[0]
        raise TruegainError(
            f'The model "{name}" cannot be loaded: {cause} '
            "Give --mask-model the name or the folder of a masked language model."
        ) from None
    if report["missing_keys"]:
        raise TruegainError(f'"{name}" has no masked-word head. Give --mask-model a model that has one.')
    return tokenizer, model


def _whole_words(vocabulary: dict[str, int], alphabet: set[str]) -> dict[int, str]:
    """Tokens that start a word and are written in `alphabet`. WordPiece marks the other kind, with ##.

    Without spaces any token may be a word, and no corpus shows all characters of its script.
    """
    marks_starts = not any(token.startswith("##") and token[2:].isalpha() for token in vocabulary)
    words = {
        number: token.lstrip(_WORD_STARTS)
        for token, number in vocabulary.items()
        if token.startswith(tuple(_WORD_STARTS)) or not marks_starts
    }
    words = {
        n: word for n, word in words.items() if alphabet.issuperset(word.lower()) and WORD.fullmatch(word)
    }
    unspaced = {
        n: t for t, n in vocabulary.items() if not alphabet.isdisjoint(t) and UNSPACED_RUN.fullmatch(t)
    }
    return dict(sorted((words | unspaced).items()))


def _pieces(encoded: Any, text: int, span: Span) -> range | None:
    """The positions of a span's tokens, or None if truncation has cut it off."""
    first, last = encoded.char_to_token(text, span[0]), encoded.char_to_token(text, span[1] - 1)
    return None if first is None or last is None else range(first, last + 1)


def _masked(tokens: list[int], gaps: list[range], mask: int) -> tuple[list[int], list[int]]:
    """The tokens with one mask for each gap, and the masks' positions."""
    masked: list[int] = []
    places, done = [], 0
    for gap in gaps:
        masked += [*tokens[done : gap.start], mask]
        places.append(len(masked) - 1)
        done = gap.stop
    return masked + tokens[done:], places

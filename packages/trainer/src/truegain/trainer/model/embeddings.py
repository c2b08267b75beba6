"""Mean-pooled embeddings of a frozen encoder. Each is computed once, and kept in the user's cache."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from truegain.core.errors import TruegainError
from truegain.core.runtime.console import progress
from truegain.core.storage.cache import TextCache
from truegain.core.storage.fingerprints import array_fingerprint
from truegain.trainer.data.batches import micro_batches
from truegain.trainer.data.tokens import Indices, Tokens
from truegain.trainer.model import pretrained
from truegain.trainer.model.devices import for_inference
from truegain.trainer.model.hardware import Hardware

_CACHE = "embeddings-1"
# The cache is read and written this many windows at a time, so a killed run loses no more.
_CHUNK = 256
_TIMED = 64


@dataclass(frozen=True)
class Embedder:
    """An encoder, which is loaded only for windows that the cache lacks."""

    name: str
    """A Hugging Face name, or a folder's full path."""
    digest: str
    """Changes with any weight."""
    width: int

    @staticmethod
    def of(name: str) -> "Embedder":
        return _embedder(*encoder_version(name))

    def load(self) -> Any:
        """The encoder, once it is known to have the same weights as before."""
        model = load_frozen(self.name)
        if _digest(model) != self.digest:
            raise TruegainError(
                f"The encoder {self.name} has changed since the linear head was fitted on it. "
                "Restore the encoder, or train the model again."
            )
        return model

    def embed(self, tokens: Tokens) -> NDArray[np.float32]:
        """A row for each window: the mean of its tokens' last hidden states, in float32."""
        cache, rows = TextCache(_CACHE, self.digest), np.empty((len(tokens), self.width), np.float32)
        if not len(missing := _read(cache, tokens, np.arange(len(tokens)), rows)):
            return rows
        model = for_inference(self.load())
        with progress(f"Embedding on {Hardware(model.device)}", len(missing)) as advance:
            for chunk in _chunks(missing[np.argsort(-tokens.lengths[missing], kind="stable")]):
                # Another process, or an earlier chunk, may have embedded some of them by now.
                keys = {window: _key(tokens, window) for window in _read(cache, tokens, chunk, rows).tolist()}
                distinct = {key: window for window, key in keys.items()}
                _compute(model, tokens, np.array(list(distinct.values()), np.intp), rows)
                rows[list(keys)] = rows[[distinct[key] for key in keys.values()]]
                if not np.isfinite(rows[chunk]).all():
                    raise TruegainError(f"The encoder {self.name} gives values that are not finite.")
                cache.put({key: rows[window].tobytes() for key, window in distinct.items()})
                advance(len(chunk))
        return rows

    def seconds_to_embed(self, tokens: Tokens) -> float:
        """The time that `embed` will take for the windows that the cache lacks, from timing a few."""
        rows = np.empty((len(tokens), self.width), np.float32)
        if not len(missing := _read(TextCache(_CACHE, self.digest), tokens, np.arange(len(tokens)), rows)):
            return 0.0
        few, model = missing[:: len(missing) // _TIMED + 1], for_inference(self.load())
        # The first pass is a warm-up.
        for _ in range(2):
            started = time.perf_counter()
            _compute(model, tokens, few, rows)
        return (time.perf_counter() - started) * len(missing) / len(few)


def encoder_version(name: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    """An encoder's full name, and what tells this process that its folder has been written since."""
    if not Path(name).is_dir():
        return name, ()
    files = [path.stat() for path in sorted(Path(name).iterdir()) if path.is_file()]
    return str(Path(name).resolve()), tuple((file.st_size, file.st_mtime_ns) for file in files)


def load_frozen(name: str) -> Any:
    """The encoder without any head, in float32."""
    with torch.random.fork_rng(devices=[]):
        config = pretrained.load_config(name)
        return pretrained.load_model(name, config=config, ignore_mismatched_sizes=True).base_model


@lru_cache
def _embedder(name: str, version: object) -> Embedder:
    model = load_frozen(name)
    return Embedder(name, _digest(model), model.config.hidden_size)


def _digest(model: Any) -> str:
    # The pooler is not used, and is random where the encoder's files have none.
    weights = [weight for name, weight in model.named_parameters() if "pooler" not in name]
    sums = {zlib.crc32(weight.detach().contiguous().numpy().data) for weight in weights}
    # Heads store it, so it must not depend on how a release of transformers names and orders the weights.
    return array_fingerprint([model.config.model_type, sorted(sums)])


def _chunks(windows: Indices) -> Sequence[Indices]:
    return np.split(windows, range(_CHUNK, len(windows), _CHUNK))


def _key(tokens: Tokens, window: int) -> str:
    """Token ids stand for the text, its spelling and the tokenizer at once."""
    start = tokens.starts[window]
    return tokens.ids[start : start + tokens.lengths[window]].tobytes().hex()


def _read(cache: TextCache, tokens: Tokens, windows: Indices, rows: NDArray[np.float32]) -> Indices:
    """Fill the rows of the windows that are cached, and return the other windows."""
    missing = []
    for chunk in _chunks(windows):
        keys = {window: _key(tokens, window) for window in chunk.tolist()}
        found = cache.get(keys.values())
        for window, key in keys.items():
            if key in found:
                rows[window] = np.frombuffer(found[key], np.float32)
            else:
                missing.append(window)
    return np.array(missing, np.intp)


def _compute(model: Any, tokens: Tokens, windows: Indices, rows: NDArray[np.float32]) -> None:
    for part in micro_batches(windows, tokens.lengths, Hardware(model.device).tokens_at_once):
        rows[part] = _mean_pooled(model, tokens, part)


@torch.inference_mode()
def _mean_pooled(model: Any, tokens: Tokens, batch: Indices) -> NDArray[np.float32]:
    padded = tokens.padded(batch, model.config.pad_token_id or 0)
    ids, mask = (torch.from_numpy(array).to(model.device) for array in padded)
    hidden = model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
    means: NDArray[np.float32] = ((hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).cpu().numpy()
    return means

"""Running the ONNX graph. Everything that knows onnxruntime is here."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Unless this is set before it loads, onnxruntime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

from truegain.classifier.manifest import reading

GRAPH = Path("onnx", "model.onnx")
# Enough tokens to keep the matrix kernels busy, and few enough for a layer's values to stay in the cache.
BATCH_TOKENS = 256
_ERRORS_ONLY = 3


class OnnxSession:
    """A graph that runs on several cores, each working through batches of its own.

    That is faster than sharing each operator among the cores, and the result cannot depend on their number.
    """

    def __init__(self, path: Path, *, threads: int | None = None) -> None:
        with reading(path):
            self._session = open_session(path)
            self.width = int(self._session.get_outputs()[0].shape[-1])
            """The number of logits."""
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._path, self._threads = path, threads or _usable_cores()

    def run(self, batch: Sequence[list[int]]) -> list[NDArray[np.float32]]:
        """All of the graph's outputs, for windows of one length."""
        ids = np.array(batch, dtype=np.int64)
        with reading(self._path):
            outputs: list[NDArray[np.float32]] = self._session.run(
                None, {"input_ids": ids, "attention_mask": np.ones_like(ids)}
            )
        return outputs

    def logits(self, windows: Sequence[list[int]]) -> NDArray[np.float32]:
        """A row of logits for each of one or more windows."""
        groups = list(batches(windows))
        inputs = [[windows[index] for index in group] for group in groups]
        if len(inputs) == 1:
            return self.run(inputs[0])[0]
        # The threads last for one call, so that a process may fork after it has loaded a model.
        with ThreadPoolExecutor(self._threads) as pool:
            logits = np.concatenate([outputs[0] for outputs in pool.map(self.run, inputs)])
        return logits[np.argsort(np.concatenate(groups))]


def open_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    """A session that runs a graph in the thread that calls it."""
    options = onnxruntime.SessionOptions()
    # With one thread a run there is no pool, and so no thread that spins while it waits.
    options.intra_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    # A memory plan would be kept for every shape of batch ever seen.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def weights_file(graph: Path) -> Path:
    """Where the weights lie if they are not in the graph's own file. transformers.js expects this name."""
    return graph.with_name(f"{graph.name}_data")


def batches(windows: Sequence[list[int]]) -> Iterator[list[int]]:
    """The windows' indices in batches of one length, longest first, so that no padding is computed."""
    by_length: dict[int, list[int]] = defaultdict(list)
    for index, window in enumerate(windows):
        by_length[len(window)].append(index)
    for length, indices in sorted(by_length.items(), reverse=True):
        size = max(1, BATCH_TOKENS // length)
        yield from (indices[start : start + size] for start in range(0, len(indices), size))


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

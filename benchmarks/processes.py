"""A command's time and peak memory, on an idle machine or a busy one."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import psutil


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    """The largest sum of resident memory over the process and its workers."""
    stdout: str
    processor_seconds: float


def measure(command: Sequence[object], *, exit_codes: Sequence[int] = (0,), **options: Any) -> Finished:
    """Run a command with `Popen`'s options. If it fails, raise `CalledProcessError` with its stderr."""
    start, peak, ended = time.perf_counter(), 0, threading.Event()
    words, used = list(map(str, command)), _used_by_children()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}

    def watch(parent: psutil.Process) -> None:
        nonlocal peak
        # Looking costs the command processor time, so a long one is looked at less often.
        while not ended.wait(min(0.1, max(0.01, (time.perf_counter() - start) / 20))):
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    with subprocess.Popen(words, **pipes, **options) as process:
        threading.Thread(target=watch, args=(psutil.Process(process.pid),), daemon=True).start()
        try:
            stdout, stderr = process.communicate()
        finally:
            ended.set()
            process.kill()
    if process.returncode not in exit_codes:
        raise subprocess.CalledProcessError(process.returncode, words, stdout, stderr)
    return Finished(time.perf_counter() - start, peak / 1e6, stdout, _used_by_children() - used)


@contextlib.contextmanager
def one_core_taken() -> Iterator[None]:
    """While the block runs, another program computes without a pause."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()


def _used_by_children() -> float:
    times = os.times()
    return times.children_user + times.children_system

"""Run a command as its script does, and time the API functions that it calls, less their imports.

    python -P benchmarks/every_command_probe.py SECONDS.json MODULE:FUNCTION,... MODULE:APP ARGUMENT...

A function or class method is wrapped when the command imports its module, so imports keep their order.
"""

import importlib
import json
import pkgutil
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Probe:
    def __init__(self, functions: list[str]) -> None:
        self.seconds: dict[str, float] = {}
        self._functions = functions
        self._import_seconds, self._importing, self._calling = 0.0, False, False
        # Private, but the one door through which statements and `import_module` both load a module.
        self._find_and_load = importlib._bootstrap._find_and_load
        importlib._bootstrap._find_and_load = self._load

    def _load(self, module: str, *rest: Any) -> Any:
        outermost = not self._importing and threading.current_thread() is threading.main_thread()
        self._importing |= outermost
        start, fresh = time.perf_counter(), module not in sys.modules
        try:
            loaded = self._find_and_load(module, *rest)
        finally:
            if outermost:
                self._import_seconds += time.perf_counter() - start
                self._importing = False
        for function in self._functions:
            if fresh and function.startswith(f"{module}:"):
                within, _, name = function.partition(":")[2].rpartition(".")
                owner = getattr(loaded, within) if within else loaded
                timed = self._timed(function, getattr(owner, name))
                setattr(owner, name, staticmethod(timed) if within else timed)
        return loaded

    def _timed(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any, **options: Any) -> Any:
            if self._calling:
                return function(*arguments, **options)
            self._calling, start = True, self._clock()
            try:
                return function(*arguments, **options)
            finally:
                self._calling = False
                self.seconds[name] = self.seconds.get(name, 0) + self._clock() - start

        return timed

    def _clock(self) -> float:
        return time.perf_counter() - self._import_seconds


if __name__ == "__main__":
    out, functions, app, *arguments = sys.argv[1:]
    probe = Probe(functions.split(","))
    try:
        pkgutil.resolve_name(app)(arguments)
    finally:
        Path(out).write_text(json.dumps(probe.seconds), encoding="utf-8")

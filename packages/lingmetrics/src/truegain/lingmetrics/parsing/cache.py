"""The results of lingmetrics in the user's cache."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from pydantic_core import to_json

from truegain import core
from truegain.core.storage.cache import TextCache
from truegain.core.storage.fingerprints import files_fingerprint, fingerprint

FOLDER = "lingmetrics-1"


def remembered(inputs: object, compute: Callable[[], bytes], *, enabled: bool) -> bytes:
    """What `compute` gave for these inputs before, unless truegain's code has changed since."""
    store = TextCache(FOLDER, "results", enabled=enabled)
    key = fingerprint(_code_version(), to_json(inputs, fallback=repr).decode())
    if not (found := store.get([key])):
        found = {key: compute()}
        store.put(found)
    return found[key]


@cache
def _code_version() -> str:
    folders = (Path(core.__file__).parent, Path(__file__).parents[1])
    return files_fingerprint(path for folder in folders for path in sorted(folder.rglob("*.py")))

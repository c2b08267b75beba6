"""Slow results, kept in the user's cache folder under the hash of what they were computed from."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from pydantic_core import to_json

from truegain import core
from truegain.core.console import notice
from truegain.core.files import cache_folder

FORMAT_VERSION = 1
_KEYS_PER_QUERY = 900


class Cache:
    """Bytes by the text that they were computed from. A cache that fails is done without."""

    def __init__(self, name: str, *, enabled: bool) -> None:
        self._path = cache_folder() / f"lingmetrics-{FORMAT_VERSION}" / f"{name}.sqlite"
        self._enabled = enabled

    def get(self, texts: Sequence[str]) -> list[bytes | None]:
        """What is stored for each text, or None."""
        keys = [_key(text) for text in texts]
        found: dict[bytes, bytes] = {}
        if self._enabled:
            with self._tolerating_failure(), self._connection() as database:
                for start in range(0, len(keys), _KEYS_PER_QUERY):
                    some = keys[start : start + _KEYS_PER_QUERY]
                    query = f"SELECT key, value FROM entries WHERE key IN ({','.join('?' * len(some))})"
                    found.update(database.execute(query, some))
        return [found.get(key) for key in keys]

    def put(self, entries: Mapping[str, bytes]) -> None:
        if self._enabled:
            with self._tolerating_failure(), self._connection() as database:
                rows = [(_key(text), value) for text, value in entries.items()]
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # The cache holds the words of corpora that may be private.
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)")
            yield database

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self._enabled = False
            notice(f"Going on without the cache {self._path}: {error}. It is safe to delete.")


def remembered(inputs: object, compute: Callable[[], bytes], *, enabled: bool) -> bytes:
    """What `compute` gave for these inputs before, unless truegain's code has changed since."""
    store = Cache("results", enabled=enabled)
    key = hashlib.sha256(_code_version() + to_json(inputs, fallback=repr)).hexdigest()
    [found] = store.get([key])
    if found is None:
        found = compute()
        store.put({key: found})
    return found


@cache
def _code_version() -> bytes:
    sources = sorted(path for file in (__file__, core.__file__) for path in Path(file).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()

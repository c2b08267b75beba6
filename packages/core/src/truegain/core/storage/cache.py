"""Slow results, kept in the user's cache folder under the hash of what they were computed from."""

import hashlib
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing

from truegain.core.runtime.console import notice
from truegain.core.storage.files import cache_folder


class TextCache:
    """Bytes by the text that they were computed from. After a failure, the work goes on without it."""

    def __init__(self, folder: str, name: str, *, enabled: bool = True) -> None:
        self._path = cache_folder() / folder / f"{name}.sqlite"
        self._enabled = enabled

    def get(self, texts: Iterable[str]) -> dict[str, bytes]:
        """What is stored for these texts. Texts without an entry are left out."""
        return self._run("SELECT ?, value FROM entries WHERE key = ?", ((text, _key(text)) for text in texts))

    def put(self, entries: Mapping[str, bytes]) -> None:
        self._run("REPLACE INTO entries VALUES (?, ?)", ((_key(text), entries[text]) for text in entries))

    def _run(self, statement: str, arguments: Iterable[tuple[str | bytes, bytes]]) -> dict[str, bytes]:
        """Execute the statement for each pair of arguments in one transaction, and return its rows."""
        if not self._enabled:
            return {}
        try:
            # The cache holds the words of corpora that may be private.
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)")
                database.execute("BEGIN")
                return dict(row for pair in arguments for row in database.execute(statement, pair))
        except (sqlite3.Error, OSError) as error:
            self._enabled = False
            notice(f"Going on without the cache {self._path}: {error}. It is safe to delete.")
            return {}


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()

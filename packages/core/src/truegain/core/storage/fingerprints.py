"""Digests that tell whether inputs or files have changed.

Study folders, training records, checkpoints and caches store them, so each must keep its value.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from truegain.core.contract import Row


def fingerprint(*parts: object, rows: "Iterable[Row]" = ()) -> str:
    """A digest of values and rows.

    Args:
        parts: Values that JSON can hold. Any other counts by its `str`.
        rows: Rows, which count with all their fields and in their order.
    """
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode())
    for row in rows:
        digest.update(row.to_json().encode())
    return digest.hexdigest()


def array_fingerprint(description: object, *arrays: "np.ndarray") -> str:
    """A digest of arrays, short enough for a file's name.

    Args:
        description: A value that JSON can hold.
        arrays: Arrays, which count by their bytes and not by their shape.
    """
    digest = hashlib.blake2b(json.dumps(description, sort_keys=True).encode(), digest_size=12)
    for array in arrays:
        digest.update(array.ravel().data)
    return digest.hexdigest()


def files_fingerprint(paths: Iterable[Path], *, salt: str = "") -> str:
    """A digest of the content of files, short enough for a file's name.

    Args:
        paths: The files. Their order counts, and their names do not.
        salt: A text that counts too, such as a library's version.
    """
    digest = hashlib.sha256(salt.encode())
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]

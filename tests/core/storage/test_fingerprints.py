"""Users' folders store these digests. The expected ones are those that version 0.1 gives."""

from pathlib import Path

import numpy as np

from truegain.core.contract import Row
from truegain.core.storage.fingerprints import array_fingerprint, files_fingerprint, fingerprint


def test_values_and_rows():
    rows = [Row(id="a", text="Grüße", label="joy", split="train")]
    assert (
        fingerprint({"b": 1, "a": None}, Path("x"), rows=rows)
        == "5dd87243adfb0abb2a4e25b6b003b539e571d1669f3a7dd7ff7e489f49213ede"
    )


def test_arrays_in_any_order_in_memory():
    array = np.arange(6, dtype="<i4").reshape(2, 3).T
    assert array_fingerprint([1, {"b": 1, "a": "ü"}], array, array[:, 0]) == "357738a27090da8d8c1863f4"


def test_files():
    Path("a").write_bytes(b"one")
    assert files_fingerprint([Path("a")], salt="s") == "9570fdf3e809017c"

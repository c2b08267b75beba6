"""Making many objects quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_collection() -> Iterator[None]:
    """Pause the search for reference cycles. Rows hold none, and searching them doubles the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@contextmanager
def set_aside() -> Iterator[None]:
    """Leave all objects made so far, such as rows and large libraries, out of the search for cycles."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()

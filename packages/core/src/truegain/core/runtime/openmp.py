"""Making torch's OpenMP threads sleep while they wait for each other.

By default they spin, and training is over ten times slower as soon as another program takes a core.
Importing `truegain.core` sets the policy, unless the user has. OpenMP reads it once, when torch is loaded.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_TOO_LATE = "torch" in sys.modules and "OMP_WAIT_POLICY" not in os.environ
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@contextmanager
def passive_waiting() -> Iterator[None]:
    """Stop the spinning in a program that imported torch before truegain.

    GNU OpenMP hardly spins once it has more threads than the machine has processors. Each thread that has
    run a parallel operation keeps a sleeping team of its own, and two such teams are enough.
    """
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for idle in (first, second) if _TOO_LATE else ():
            idle.submit(sys.modules["torch"].ones, 2**20).result()
        yield

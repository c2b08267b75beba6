"""How the tests are run. Their fixtures are in tests/."""

import gc
import os
import sys
from pathlib import Path

import pytest

# Each worker holds PyTorch and spaCy, and trains the shared models for itself.
_MOST_WORKERS = 4

# The workers fill the cores, and the tests' models are too small to gain from threads.
for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

# Where Python may not write bytecode beside the sources, each process would compile PyTorch anew.
if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
    folder = os.environ.setdefault("PYTHONPYCACHEPREFIX", str(Path(__file__).with_name(".pycache")))
    sys.dont_write_bytecode, sys.pycache_prefix = False, folder


def pytest_xdist_auto_num_workers(config):
    """Workers are worth their start only for folders of tests, and with several cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = cores > 1 and not config.option.keyword and any(map(os.path.isdir, config.args))
    return min(cores, _MOST_WORKERS) if wanted else 0


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Training collects garbage. Spare it the million objects that the imports have left."""
    gc.collect()
    gc.freeze()

import multiprocessing
import os
import sys

import pytest

from tests.synthgen.loopback import Loopback
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.synthgen import Settings, generate


@pytest.fixture(scope="session")
def corpus():
    """A third of the sample, split, which is quick to index. Tests only read it."""
    return Corpus.of(Corpus.load(SAMPLE).rows[:500], name="corpus.jsonl").split()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.jsonl"


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


@pytest.fixture
def run(corpus, out, server):
    """`run(50, recipe="paper")` brings `out` to 50 rows of fear, from the loopback server."""

    def call(n, **settings):
        wanted = n if isinstance(n, dict) else {"fear": n}
        return generate(corpus, wanted, out, settings=Settings(base_url=server.url, **settings))

    return call


@pytest.fixture
def forkserver(monkeypatch):
    """Starts processes quickly. A plain fork would hang, since polars's threads do not survive one."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "tests.synthgen.preloaded"])
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    return context

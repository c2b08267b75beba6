import shutil

import pytest

from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.lingmetrics import compare, ensure_model


@pytest.fixture(scope="session")
def warm_cache(tmp_path_factory):
    """A cache of the tests' own, with a copy of the German model, so that it is fetched once at most."""
    folder, model = tmp_path_factory.mktemp("cache"), ensure_model("de")
    if model.folder.parent.name == "models":
        shutil.copytree(model.folder, folder / "models" / model.folder.name)
    return folder


@pytest.fixture(autouse=True)
def own_cache(warm_cache, monkeypatch):
    monkeypatch.setenv("TRUEGAIN_CACHE", str(warm_cache))


@pytest.fixture(scope="session")
def halves():
    """Two random parts of the sample, which one writer wrote in one way."""
    corpus = Corpus.load(SAMPLE)
    return Corpus.of(corpus.rows[:900], name="first"), Corpus.of(corpus.rows[900:], name="second")


@pytest.fixture(scope="session")
def alike(halves, warm_cache):
    """Their comparison. After it, every sentence of the sample is in the cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRUEGAIN_CACHE", str(warm_cache))
        return compare(*halves, pairs=2000)

"""Small trained models, made once for all tests of export and of the classifier."""

from functools import cache

import pytest

from truegain import trainer
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE


# A fixture that two conftest.py files import is set up once for each.
@cache
def _train(encoder, multi_label):
    out = encoder.with_name(f"deploy-{'multi' if multi_label else 'single'}")
    settings = trainer.Settings(
        encoder=encoder, steps=150, epochs=1, learning_rate=2e-3, multi_label=multi_label
    )
    trainer.train(Corpus.load(SAMPLE), out, settings=settings, export=False)
    return out


@cache
def _export(model):
    return trainer.export(model, out=model.with_name(f"{model.name}-onnx")).folder


@pytest.fixture(scope="session")
def trained(tiny_encoder):
    """A folder as `trainer train --no-export` writes it."""
    return _train(tiny_encoder, multi_label=False)


@pytest.fixture(scope="session")
def exported(trained):
    """The same model, with only what the runtime needs."""
    return _export(trained)


@pytest.fixture(scope="session")
def multi_label(tiny_encoder):
    return _export(_train(tiny_encoder, multi_label=True))

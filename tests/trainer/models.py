"""Small trained models, made once for all tests of export and of the classifier."""

from functools import cache

import pytest

from tests.trainer.corpora import write_encoder
from truegain import trainer
from truegain.core.corpus import Corpus
from truegain.core.project import SAMPLE
from truegain.core.text.spelling import Spelling


# A fixture that two conftest.py files import is set up once for each.
@cache
def _encoder(folder):
    return write_encoder(folder, width=64)


@cache
def _train(encoder, multi_label):
    corpus = Corpus.load(SAMPLE)
    if multi_label:
        # Such a corpus makes the tokenizer drop capitals and punctuation, which the other model keeps.
        plain = Spelling(lowercased=True, unpunctuated=True)
        corpus = Corpus.of(row.replace(text=plain.apply(row.text)) for row in corpus.split().rows)
    out = encoder.with_name(f"deploy-{'multi' if multi_label else 'single'}")
    settings = trainer.Settings(
        encoder=encoder,
        steps=60 if multi_label else 150,
        epochs=1,
        learning_rate=2e-3,
        multi_label=multi_label,
    )
    trainer.train(corpus, out, settings=settings, export=False)
    return out


@cache
def _export(model):
    # The int8 form is the one to test, even if a few labels of so weak a model hang by a thread.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("truegain.trainer.onnx.fidelity.MIN_AGREEMENT", 0.9)
        result = trainer.export(model, out=model.with_name(f"{model.name}-onnx"))
    assert result.form == "int8"
    return result.folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder as `trainer train --no-export` writes it."""
    return _train(_encoder(tmp_path_factory.getbasetemp() / "deploy-encoder"), multi_label=False)


@pytest.fixture(scope="session")
def exported(trained):
    """The same model, with only what the runtime needs."""
    return _export(trained)


@pytest.fixture(scope="session")
def multi_label(trained):
    return _export(_train(trained, multi_label=True))

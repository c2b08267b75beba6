import pytest

from truegain.core.errors import TruegainError
from truegain.lingmetrics import ensure_model


@pytest.mark.parametrize(
    ("language", "name", "message"),
    [("fr", None, "--spacy-model"), ("de", "no/such/folder", "neither a folder"), ("de", ".", "not a spaCy")],
)
def test_a_model_that_cannot_be_had_is_a_clear_error(language, name, message):
    with pytest.raises(TruegainError, match=message):
        ensure_model(language, name)

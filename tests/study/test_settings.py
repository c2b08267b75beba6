from pathlib import Path

import pytest

from truegain import synthgen
from truegain.core.errors import TruegainError
from truegain.study import Settings


def choose_generator(**given):
    """As the command does."""
    return Settings(generator=synthgen.Settings.from_project(**given)).generator


def test_a_key_or_an_address_in_the_environment_alone_chooses_no_llm(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    assert choose_generator(models=None, base_url=None, max_cost=5).method == "replace"
    assert Settings(generator=synthgen.Settings(max_cost=5)).generator.method == "replace"


@pytest.mark.parametrize("named", [{"models": ("gpt-4o",)}, {"base_url": "http://127.0.0.1:9/v1"}])
def test_an_option_chooses_an_llm(named):
    assert choose_generator(**named).method == "few-shot"


def test_the_project_file_chooses_an_llm():
    Path("truegain.toml").write_text('[endpoint]\nmodel = "gpt-4o-mini"\nmax_cost = 3\n')
    generator = choose_generator(models=None, max_cost=None)
    assert (generator.method, generator.models, generator.max_cost) == ("few-shot", ("gpt-4o-mini",), 3)


def test_an_unknown_method_is_named():
    with pytest.raises(TruegainError, match='"best" is not one of mixed'):
        Settings(methods=("best",))

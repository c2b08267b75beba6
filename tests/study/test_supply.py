from collections import Counter
from pathlib import Path

import pytest

from tests.synthgen.loopback import Loopback
from truegain import synthgen
from truegain.core.corpus import Corpus
from truegain.core.variants import class_sizes, fills
from truegain.study.folder import StudyFolder
from truegain.study.settings import Settings, choose_generator
from truegain.study.supply import gather, generate_rows


def test_a_key_or_an_address_in_the_environment_alone_chooses_no_llm(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    assert choose_generator(models=None, base_url=None, max_cost=5).method == "replace"


@pytest.mark.parametrize("named", [{"models": ("gpt-4o",)}, {"base_url": "http://127.0.0.1:9/v1"}])
def test_an_option_chooses_an_llm(named):
    assert choose_generator(**named).method == "few-shot"


def test_the_project_file_chooses_an_llm():
    Path("truegain.toml").write_text('[endpoint]\nmodel = "gpt-4o-mini"\nmax_cost = 3\n')
    generator = choose_generator(models=None, max_cost=None)
    assert (generator.method, generator.models, generator.max_cost) == ("few-shot", ("gpt-4o-mini",), 3)


def test_an_llm_fills_every_class_and_is_not_asked_twice(sample, tmp_path):
    corpus = sample.split()
    with Loopback() as server:
        generator = choose_generator(base_url=server.url)
        first, _ = generate_rows(corpus, tmp_path, generator, seed=0)
        asked = len(server.requests)
        second, _ = generate_rows(corpus, tmp_path, generator, seed=0)

    assert Counter(row.label for row in first.train) == fills(class_sizes(corpus))
    assert first.test
    assert (second, len(server.requests)) == (first, asked)
    held_out = [row.text for row in corpus.rows if row.split != "train"]
    assert not any(text in request.prompt for request in server.requests for text in held_out)


def test_nothing_is_bought_for_a_label_that_stands_in_one_row(sample, tmp_path):
    slip = sample.rows[0].replace(id="slip", text="Die Klinik schließt im Herbst.", label="Helth")
    corpus = Corpus.of([*sample.rows, slip]).split()
    with Loopback() as server:
        allocation, _ = generate_rows(corpus, tmp_path, choose_generator(base_url=server.url), seed=0)

    assert list(allocation.short) == ["Helth"]
    assert "Helth" not in {row.label for row in allocation.usable}


def test_a_class_that_one_request_would_fill_gets_rows_for_the_mixed_test_set_too(sample, tmp_path):
    sizes = {"anger": 60, "no emotion": 60, "hope": 50, "fear": 34}
    rows = [row for label, n in sizes.items() for row in [r for r in sample.rows if r.label == label][:n]]
    with Loopback() as server:
        generator = choose_generator(base_url=server.url)
        allocation, _ = generate_rows(Corpus.of(rows).split(), tmp_path, generator, seed=0)

    assert (allocation.short, allocation.short_in_test) == ({}, {})
    assert {row.label for row in allocation.test} == {"fear"}


def test_a_rerun_replaces_no_further_words(sample, tmp_path, monkeypatch):
    """Like word replacement on a small class, this generator falls short, and finds more at each try."""
    corpus, folder, generate, calls = sample.split(), StudyFolder(tmp_path), synthgen.generate, []

    def a_few_more(corpus, wanted, out, settings):
        calls.append(wanted)
        few = dict.fromkeys(wanted, 5 * len(calls))
        return generate(corpus, few, out, settings=choose_generator(base_url=server.url))

    monkeypatch.setattr(synthgen, "generate", a_few_more)
    with Loopback() as server:
        first = gather(corpus, [], folder, Settings())
        assert first[0].rows.short
        assert gather(corpus, [], folder, Settings()) == first

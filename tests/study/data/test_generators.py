from collections import Counter
from pathlib import Path

import pytest

from tests.synthgen.loopback import Loopback
from truegain import synthgen
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.variants import class_sizes, fills
from truegain.study import Settings
from truegain.study.data.folder import StudyFolder
from truegain.study.data.generators import Purchase, WordReplacement

COMMANDS_FILE, RELEASED_PYTHON_FILE = "few-shot-diverse-gpt-4o.jsonl", "None-diverse-gpt-4o.jsonl"


def choose_generator(**given):
    """As the command does."""
    return Settings(generator=synthgen.Settings.from_project(**given)).generator


def generate_rows(corpus, out, generator, *, seed=0):
    folder = StudyFolder(out)
    folder.open(corpus)
    return Purchase(corpus, folder, generator, seed).make()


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
        first = WordReplacement(corpus, folder, Settings().generator, 0).make()
        assert first[0].short
        assert WordReplacement(corpus, folder, Settings().generator, 0).make() == first


@pytest.fixture
def server():
    with Loopback() as running:
        yield running


@pytest.fixture
def buy(human, server):
    """Bring the folder `study` up to the rows that it needs, and return those that can be used."""

    def call(**options):
        generator = synthgen.Settings(**{"models": ("gpt-4o",), "base_url": server.url} | options)
        return generate_rows(human, Path("study"), Settings(generator=generator).generator)[0].usable

    return call


def as_released(name):
    """The rows and their journal under this name, in a folder whose record does not mention them."""
    for ending in ("", ".journal"):
        Path("study/synthetic", COMMANDS_FILE + ending).rename(Path("study/synthetic", name + ending))
    Path("study/study.json").write_text('{"format": 1, "protocol": "true", "keyless": false, "steps": {}}')


def test_the_python_call_and_the_command_share_one_file(buy, human, server):
    rows, asked = buy(), len(server.requests)
    again, _ = generate_rows(human, Path("study"), choose_generator(models=("gpt-4o",), base_url=server.url))

    assert (again.usable, len(server.requests)) == (rows, asked)
    assert [path.name for path in Path("study/synthetic").glob("*4o.jsonl")] == [COMMANDS_FILE]


@pytest.mark.parametrize("name", [COMMANDS_FILE, RELEASED_PYTHON_FILE])
def test_rows_that_the_last_release_bought_are_not_bought_again(buy, server, name):
    rows, asked = buy(), len(server.requests)
    as_released(name)
    assert (buy(), len(server.requests)) == (rows, asked)


def test_rows_under_both_names_are_all_used(buy, human, server):
    first = buy()
    as_released(RELEASED_PYTHON_FILE)
    settings = synthgen.Settings(base_url=server.url)
    second = synthgen.generate(human, {"fear": 5}, Path("study/synthetic", COMMANDS_FILE), settings=settings)
    asked = len(server.requests)

    assert {row.text for row in buy()} == {row.text for row in [*first, *second.rows]}
    assert len(server.requests) == asked


@pytest.mark.parametrize("journal", ["kept", "deleted"])
def test_one_cap_holds_for_all_generators_of_a_folder(buy, server, journal):
    buy()
    spent = server.billed
    if journal == "deleted":
        Path("study/synthetic", COMMANDS_FILE + ".journal").unlink()
    # The paper's recipe asks for one sentence at a time, and would cost several times as much.
    cap = spent + 0.02
    assert buy(recipe="paper", max_cost=cap)
    assert spent < server.billed <= cap


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-40],
        lambda content: b"".join(content.splitlines(keepends=True)[:10]),
        lambda content: b"\xff\x00",
        lambda content: b'{"text": "Mein Satz.", "label": "fear"}\n',
    ],
    ids=["cut in a row", "cut between rows", "binary", "human rows"],
)
def test_a_damaged_file_of_paid_rows_is_refused_and_the_remedy_buys_nothing(buy, server, damage):
    rows, asked, path = buy(), len(server.requests), Path("study/synthetic", COMMANDS_FILE)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(TruegainError, match="Move it out of the folder"):
        buy()

    path.unlink()
    assert (len(buy()), len(server.requests)) == (len(rows), asked)


def test_an_emptied_file_of_paid_rows_is_restored(buy, server):
    rows, asked = buy(), len(server.requests)
    Path("study/synthetic", COMMANDS_FILE).write_bytes(b"")
    assert (len(buy()), len(server.requests)) == (len(rows), asked)

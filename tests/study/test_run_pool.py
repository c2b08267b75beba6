"""Studies with a pool, against an LLM on the loopback interface."""

import html
import json
import re
import shutil
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.study.conftest import hasten, macro_f1, results_of
from tests.study.pools import labelled
from tests.synthgen.loopback import Loopback, Response
from truegain import study, synthgen
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.storage.jsonl import write_rows
from truegain.study.cli import app

SIDES = ("baseline", "augmented")
CONTROLS = ["control", "class weights", "oversampled", "TF-IDF", "self-training"]


def runs(results, arm):
    keys = ("steps", "model_labelled_sentences", "combined_sentences")
    return [(run["seed"], *map(run["training"].get, keys)) for run in results["arms"][arm]["runs"]]


@pytest.fixture(scope="module")
def pooled(tmp_path_factory, project, counted_encoder):
    """A quick study. Its pool also holds copies of test rows, and a text that the LLM cannot answer."""
    home = tmp_path_factory.mktemp("pooled")
    tested = sorted(project.texts("test"))
    copies = [Row(text=text) for text in (*tested[:5], *(f"{text} Ja." for text in tested[5:10]))]
    write_rows(home / "small.jsonl", project.corpus.rows)
    write_rows(home / "pool.jsonl", [*project.pool, *copies])
    with project.llm(without=[project.pool[0].text]) as server, pytest.MonkeyPatch.context() as patch:
        hasten(patch)
        generator = synthgen.Settings(models=("gpt-4o",), base_url=server.url)
        settings = study.Settings(encoder=counted_encoder, quick=True, generator=generator)
        corpus = Corpus.load(home / "small.jsonl")
        study.run_study(corpus, home / "study", pool=home / "pool.jsonl", settings=settings)
    return SimpleNamespace(home=home, out=home / "study", server=server, results=results_of(home / "study"))


@pytest.fixture
def rerun(pooled, counted_encoder, command, no_report):
    """The command on the same corpus, with the finished study's models."""
    shutil.copytree(pooled.out, "study")
    options = ("--encoder", counted_encoder)
    return lambda *more: command(app, "study", pooled.home / "small.jsonl", *options, *more)


def test_labels_that_teach_new_words_help_and_are_recommended(pooled):
    results = pooled.results
    effect = results["effects"]["model_labelled_vs_control"]
    sides = [macro_f1(pooled.out, effect[f"{side}_arm"], run="linear") for side in SIDES]

    assert effect["macro"]["true"] == pytest.approx(sides[1] - sides[0])
    assert effect.keys() == results["effects"]["vs_control"].keys()
    assert (effect["macro"]["verdict"], results["recommended_source"]) == ("helps", "model-labelled")
    assert list(results["effects"]["model_labelled_vs_each_control"]) == ["baseline", "model 1", *CONTROLS]
    # The LLM writes sentences without any class's words.
    assert results["verdict"] != "helps"
    assert not results["arms"][results["effects"]["vs_control"]["augmented_arm"]]["model_labelled_rows"]


def test_the_llm_alone_is_compared_and_not_shipped_though_it_is_never_wrong(pooled):
    assert pooled.results["arms"]["LLM alone"]["test_macro_f1"] == 1
    assert pooled.results["winner"]["arm"].startswith("model-labelled")


def test_self_training_has_the_same_rows_and_no_copy_of_a_test_row(pooled, project):
    coded = pooled.results["pool"]["combined_rows"]
    for arm in ("self-training", "model-labelled"):
        assert runs(pooled.results, arm) == [(0, 0, len(project.pool) - 1, coded)]
    assert coded > 0
    assert sum(pooled.results["pool"]["dropped"].values()) == 10
    assert pooled.results["arms"]["self-training"]["runs"][0]["training"]["predicted_by"] == ["control"]


def test_held_out_rows_are_sent_once_as_bare_texts_in_requests_of_their_own(pooled, project):
    validation, test, requests = project.texts("validation"), project.texts("test"), labelled(pooled.server)

    assert set([*chain(*requests)][: len(validation)]) == validation
    for held_out in (validation, test):
        assert all(held_out.issuperset(texts) or held_out.isdisjoint(texts) for texts in requests)
    sent = "\n".join(request.prompt for request in pooled.server.requests)
    assert {sent.count(text) for text in validation | test} == {1}
    assert "anna@example.org" not in sent


def test_each_source_stands_beside_its_share_of_the_bill(pooled):
    sources, page = pooled.results["sources"], (pooled.out / "report.html").read_text(encoding="utf-8")
    costs = {name: each["cost"] for name, each in sources.items()}

    assert costs["model-labelled"] + costs["synthetic"] == pytest.approx(pooled.server.billed)
    assert costs["model-labelled and synthetic"] == pytest.approx(pooled.server.billed)
    assert min(costs["model-labelled"], costs["synthetic"]) > costs["self-training"] == 0
    new = pooled.results["pool"]["model_labelled_rows"]
    assert sources["model-labelled"]["rows"] == sources["self-training"]["rows"] == new <= 400
    assert re.search(r"<p>(.*?)</p>", page)[1].startswith(f"Adding {new} model-labelled rows helps")
    assert synthgen.usd(costs["model-labelled"]) in page


def test_the_first_screen_and_the_methods_say_what_was_paid_for_and_learned(pooled, project):
    page = html.unescape((pooled.out / "report.html").read_text(encoding="utf-8"))
    first_screen = page[: page.index("The verdicts hold for linear heads")]
    methods = (pooled.out / "paper/methods.txt").read_text(encoding="utf-8")
    combined = pooled.results["pool"]["combined_rows"]
    coded = len(project.texts("validation") | project.texts("test")) + combined
    texts = coded + len(project.pool) - 1

    assert f"includes the LLM's answers to {coded} coded texts ({texts} texts in all)" in first_screen
    assert f"also joined to the coders' for {combined} training sentences" in first_screen
    assert "The best control was chosen on validation rows." in first_screen
    assert "On the 60 rows that it answered" in methods
    assert f"For the {combined} coded training texts" in methods
    assert f"In all it answered {texts} texts, {coded} of them coded, at a cost of" in methods
    assert " --" not in methods


def test_a_rerun_buys_and_trains_nothing_and_prints_the_first_screen(pooled, project, rerun, trained):
    with project.llm() as server:
        options = ("--quick", "--model", "gpt-4o", "--base-url", server.url)
        done = rerun("--pool", pooled.home / "pool.jsonl", *options)

    assert (done.returncode, server.requests, trained) == (0, [], [])
    assert results_of("study")["effects"] == pooled.results["effects"]
    printed, ours = " ".join(done.stdout.split()), pooled.results["sources"]["model-labelled"]
    assert pooled.results["answer"] in printed
    assert f"Model-labelled {ours['rows']} {synthgen.usd(ours['cost'])}" in printed
    assert "helps (recommended)" in printed


def test_fine_tuning_on_given_answers_learns_no_held_out_row_and_keeps_the_linear_heads(
    pooled, project, rerun
):
    answers = Corpus.load(pooled.out / "model-labelled/answers-gpt-4o.jsonl").rows
    write_rows(Path("given.jsonl"), (row.replace(label="secret", split=None) for row in answers))
    done = rerun("--model-labelled", "given.jsonl", "--steps", 60, "--seeds", 2, "--json")

    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert list(results["arms"]) == [*CONTROLS, "model-labelled", "LLM alone"]
    taught = (len(project.pool) - 1, pooled.results["pool"]["combined_rows"])
    assert runs(results, "model-labelled") == [(seed, 60, *taught) for seed in (0, 1)]
    assert [each["arms"]["model-labelled"]["fit"] for each in (results, pooled.results)] == [
        "fine-tuned",
        "linear",
    ]
    assert {path.name for path in Path("study/arms/model-labelled").iterdir()} == {
        "linear-0",
        "seed-0",
        "seed-1",
    }
    assert (results["effects"]["vs_control"], results["sources"]["model-labelled"]["cost"]) == (None, None)


def test_with_shuffled_answers_it_stops_after_the_validation_rows_and_ships_a_control(pooled, project, rerun):
    for paid in ("model-labelled", "synthetic"):
        shutil.rmtree(Path("study", paid))
    with project.llm(shuffle=True) as server:
        done = rerun("--pool", pooled.home / "pool.jsonl", "--quick", "--base-url", server.url)

    assert done.returncode == 0, done.stderr
    assert sorted(chain(*labelled(server))) == sorted(project.texts("validation"))
    assert len(labelled(server)) == len(server.requests)
    results = results_of("study")
    assert list(results["arms"]) == CONTROLS
    assert results["pool"]["trial"]["failure"] == "worse than the control"
    assert (results["effects"]["model_labelled_vs_control"], results["recommended_source"]) == (None, None)
    assert "No gain is claimed for model-labelled rows" in done.stdout
    assert Path("study/model/onnx/model.onnx").is_file()


def test_an_llm_that_writes_no_usable_row_is_reported_with_its_cost(pooled, rerun):
    shutil.rmtree("study/synthetic")
    record = json.loads(Path("study/study.json").read_text(encoding="utf-8"))
    steps = {name: step for name, step in record["steps"].items() if not name.startswith("synthetic")}
    Path("study/study.json").write_text(json.dumps(record | {"steps": steps}), encoding="utf-8")
    with Loopback(lambda *_: Response("No.")) as server:
        done = rerun("--pool", pooled.home / "pool.jsonl", "--quick", "--base-url", server.url)

    assert done.returncode == 0, done.stderr
    results = results_of("study")
    assert results["sources"]["synthetic (gpt-4o)"]["cost"] == pytest.approx(server.billed)
    assert (results["effects"]["vs_control"], results["recommended_source"]) == (None, "model-labelled")


def test_a_key_alone_spends_nothing_and_the_pool_gives_self_training(pooled, project, rerun, monkeypatch):
    record = json.loads(Path("study/study.json").read_text(encoding="utf-8"))
    assert "Name them again" in rerun("--pool", pooled.home / "pool.jsonl").stderr
    Path("study/study.json").write_text(json.dumps(record | {"keyless": True}), encoding="utf-8")
    with project.llm() as server:
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        done = rerun("--pool", pooled.home / "pool.jsonl", "--quick")

    assert (done.returncode, server.requests) == (0, [])
    results = results_of("study")
    assert (list(results["arms"]), list(results["sources"])) == (CONTROLS, ["self-training"])
    assert results["sources"]["self-training"]["against"] != "self-training"

"""Which rows of a pool are used, and what their labels cost. No encoder is trained here."""

import json
import random
import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pytest

from benchmarks.replay_server import Replay, serve
from tests.study.pools import labelled
from tests.synthgen.loopback import Response
from truegain import evalkit, synthgen
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.storage.jsonl import write_rows
from truegain.study import Settings
from truegain.study.arms.trial import Trial, label_pool
from truegain.study.cli import app
from truegain.study.data.folder import StudyFolder, stored_rows
from truegain.study.data.generators import Purchase
from truegain.study.data.pool import Pool
from truegain.study.data.pool_source import plan_pool
from truegain.study.report.pool import without_an_answer

ANSWERS = Path("study/model-labelled/answers-gpt-4o.jsonl")


def guessing(project, right, seed=0):
    """Validation predictions, of which about the share `right` are known and the rest guessed."""
    rng, names = random.Random(seed), project.corpus.label_set.names
    rows = [row for row in project.corpus.rows if row.split == "validation"]
    rows = [r.replace(prediction=r.label if rng.random() < right else rng.choice(names)) for r in rows]
    return Corpus(rows, project.corpus.label_set)


@pytest.fixture
def label(project):
    """Plan and label the pool as a run in the folder `study` does."""

    def call(url, *, corpus=project.corpus, pool=project.pool, pool_rows=5000, **options):
        generator = synthgen.Settings(models=("gpt-4o",), base_url=url, **options)
        folder = StudyFolder(Path("study"))
        folder.open(corpus)
        settings = Settings(generator=generator, pool_rows=pool_rows)
        source = plan_pool(corpus, Corpus(pool, corpus.label_set), None, folder, settings)
        source.check(key_needed=True)
        return label_pool(source, guessing(project, 0.5), 0)

    return call


@pytest.mark.parametrize(
    ("llm", "control", "failure"),
    [(0.9, 0.5, None), (0.6, 0.6, None), (0.3, 1, "worse than the control"), (0, 0, "no better than chance")],
)
def test_the_trial_stops_an_llm_that_is_clearly_worse_or_guesses(project, llm, control, failure):
    assert Trial.of(guessing(project, llm, 1).rows, guessing(project, control, 2), 0).failure == failure


def test_the_trial_says_what_it_scored_and_has_no_verdict_beside_its_own(project):
    def with_votes(corpus):
        """60 sentences, of which the first 4 are tied and the last 10 stand twice."""
        rows = [row.replace(label=None, votes={row.label: 2}) for row in corpus.rows]
        rows[:4] = [row.replace(votes={"fear": 1, "hope": 1}) for row in rows[:4]]
        rows += [row.replace(id=f"{row.id}-again") for row in rows[-10:]]
        return Corpus(rows, corpus.label_set)

    llm, control = guessing(project, 1), guessing(project, 0.3)
    trial = Trial.of(with_votes(llm).rows[:5] + with_votes(llm).rows[7:], with_votes(control), 0).to_dict()

    assert [trial[key] for key in ("rows", "answered", "sentences", "scored")] == [70, 68, 60, 60 - 4 - 2]
    assert trial["summary"].startswith("On 54 of the 60 validation sentences (those that it answered and")
    assert trial["passed"] and "verdict" not in trial["difference"]
    assert Trial.of(llm.rows[2:], control, 0).summary.startswith("On 58 of the 60 validation rows")


def test_nothing_more_is_bought_from_an_llm_that_skips_most_rows(project, label):
    validation = project.texts("validation")
    with project.llm(without=sorted(validation)[20:]) as server:
        assert label(server.url).trial.failure == "too few answers"
    assert set(chain(*labelled(server))) == validation


def test_a_test_row_without_an_answer_counts_against_the_llm(project, label):
    with project.llm(without=sorted(project.texts("test"))[:3]) as server:
        rows = label(server.url, pool=project.pool[:5]).held_out["test"]
    scores = evalkit.score(Corpus.of(rows, label_set=project.corpus.label_set))
    assert (scores.rows, scores.accuracy) == (100, pytest.approx(0.97))


def test_rows_that_were_never_sent_are_told_from_those_that_the_llm_skipped(project, label, capsys):
    barred, *skipped = [row for row in project.corpus.rows if row.split == "test"][:3]
    pool = [row.replace(id=f"pool-{number}") for number, row in enumerate(project.pool[:5])]
    with project.llm(without=[row.text for row in [*skipped, pool[1]]]) as server:
        label(server.url, pool=pool, barred_rows=(barred.id, "pool-0"))
        said = " ".join(capsys.readouterr().err.split())
        again = label(server.url, pool=pool, barred_rows=(barred.id, "pool-0"))

    listing = Path("study/model-labelled/unanswered-gpt-4o.jsonl")
    assert re.findall(r"without an answer: (.*?)\. You excluded", said) == ["1 pool text", "1 test text"]
    assert f"no usable answer for 2 test texts (skipped: 2). See {listing.resolve()}." in said
    assert {row.text: (row.part, row.reason) for row in stored_rows(listing)} == {
        pool[0].text: ("pool", "barred"),
        pool[1].text: ("pool", "skipped"),
        barred.text: ("test", "barred"),
        **{row.text: ("test", "skipped") for row in skipped},
    }
    tested = Corpus(again.held_out["test"], project.corpus.label_set)
    assert without_an_answer(tested, again.source.answers).endswith(
        "no usable reply from the LLM (2); never sent, since you barred them (1)."
    )


def test_the_pool_loses_what_would_leak_and_what_it_repeats(project):
    rows = [row.replace(group=f"speech {n}") for n, row in enumerate(project.corpus.rows)]
    corpus, (first, second, third, fourth, *_) = Corpus.of(rows), project.pool
    offered = [
        first.replace(label="fear", prediction="joy"),
        first.replace(text=first.text.upper()),
        second.replace(group=rows[-1].group),
        second,
        third.replace(split="test"),
        fourth.replace(origin="synthetic"),
        Row(text=rows[-1].text.lower()),
        Row(text=rows[0].text),
        Row(text=" "),
    ]
    pool = Pool.of("pool.csv", offered, corpus)

    assert [json.loads(row.to_json()).keys() - {"id", "weight"} for row in pool.rows] == [{"text"}]
    assert (pool.rows[0].text, sum(pool.dropped.values())) == (first.text, len(offered) - 1)


def test_picks_favour_the_small_class_and_are_only_topped_up(project, label):
    with project.llm() as server:
        few = {row.text for row in label(server.url, pool_rows=60).picked}
        more = {row.text for row in label(server.url, pool_rows=90, pool=project.pool[::-1]).picked}
        asked = len(server.requests)
        assert {row.text for row in label(server.url, pool_rows=60).picked} == few

    def share(texts):
        return sum(project.truth[text] == "fear" for text in texts) / len(texts)

    assert (len(few), len(more), few < more, len(server.requests)) == (60, 90, True, asked)
    assert share(few) > 1.5 * share([row.text for row in project.pool])


def test_a_run_that_breaks_off_buys_no_answer_twice(project, label):
    refusal = Response(status=401, error={"message": "The key has been revoked."})
    breaking = project.llm(before=lambda server: refusal if len(server.requests) > 4 else None)
    with breaking as first, pytest.raises(TruegainError):
        label(first.url, concurrency=1)
    with project.llm() as second:
        rows = label(second.url)

    sent = [*chain(*labelled(first)[:4], *labelled(second))]
    assert len(sent) == len(set(sent))
    assert {row.text: row.prediction for row in rows.picked}.items() <= project.truth.items()
    assert len(rows.picked) == len(project.pool)


def test_one_cap_covers_labelling_and_generating(project, label):
    with project.llm() as server:
        label(server.url, pool_rows=20)
        cap = server.billed + 0.09
        rows = label(server.url, max_cost=cap)
        folder, generator = StudyFolder(Path("study")), synthgen.Settings(base_url=server.url, max_cost=cap)
        folder.check()
        labels = server.billed
        for journal in Path("study/model-labelled").glob("*.journal"):
            journal.unlink()
        generator = replace(generator, method="few-shot", recipe="paper")
        Purchase(project.corpus, folder, generator, 0).make()

    assert "--max-cost" in rows.source.answers.stopped
    assert 20 < len(rows.picked) < len(project.pool)
    assert labels < server.billed <= cap


def test_answers_outlast_an_edit_and_a_lost_file_but_not_new_classes(project, label):
    with project.llm() as server:
        first = label(server.url).picked
        ANSWERS.write_bytes(b"".join(ANSWERS.read_bytes().splitlines(keepends=True)[:10]))
        with pytest.raises(TruegainError, match="Move it out of the folder"):
            label(server.url)
        ANSWERS.unlink()
        assert label(server.url).picked == first
        assert label(server.url, corpus=Corpus.of(project.corpus.rows[40:])).picked == first
        labels = [each.model_copy(update={"description": "New."}) for each in project.corpus.label_set.labels]
        described = project.corpus.label_set.model_copy(update={"labels": labels})
        with pytest.raises(TruegainError, match="descriptions have changed"):
            label(server.url, corpus=replace(project.corpus, label_set=described))

    sent = [*chain(*labelled(server))]
    assert len(sent) == len(set(sent))


def test_a_barred_row_of_the_pool_is_not_sent(project, label):
    pool = [row.replace(id=f"pool-{number}") for number, row in enumerate(project.pool[:30])]
    with project.llm() as server:
        assert len(label(server.url, pool=pool, barred_rows=("pool-3",)).picked) == 29
    assert not any(pool[3].text in request.prompt for request in server.requests)


@pytest.fixture
def study(project, counted_encoder, command):
    write_rows(Path("small.jsonl"), project.corpus.rows)
    write_rows(Path("pool.jsonl"), project.pool)
    answered = [row.replace(prediction="fear") for row in project.pool]
    write_rows(Path("foreign.jsonl"), [*answered, Row(text="Ein Satz.", prediction="envy")])
    seen = project.corpus.rows[-1].replace(prediction="fear", model_split="train")
    write_rows(Path("leaky.jsonl"), [*answered, seen])
    return lambda *more: command(app, "study", "small.jsonl", "--encoder", counted_encoder, *more)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--pool", "nope.csv"), "nope.csv"),
        (("--pool", "small.jsonl"), "no new text"),
        (("--pool", "pool.jsonl", "--max-cost", 0.001), "--max-cost"),
        (("--pool", "pool.jsonl", "--pool-rows", 0), "--pool-rows"),
        (("--pool", "pool.jsonl", "--protocol", "paper"), "Leave out"),
        (("--pool", "pool.jsonl", "--spacy-model", "./nope"), "nope"),
        (("--pool", "pool.jsonl", "--api-key-env", "TRUEGAIN_UNSET_KEY"), "TRUEGAIN_UNSET_KEY"),
        (("--model-labelled", "pool.jsonl"), "give this one with --pool"),
        (("--model-labelled", "foreign.jsonl"), "envy"),
        (("--model-labelled", "leaky.jsonl"), "has seen the label of the test row"),
    ],
)
def test_nothing_is_bought_for_a_study_that_would_be_refused(project, study, options, cause):
    with project.llm() as server:
        done = study("--base-url", server.url, *options)

    assert (done.returncode, server.requests) == (1, [])
    assert cause in " ".join(done.stderr.split())
    assert not Path("study").exists()


def test_a_dry_run_prices_labelling_too_and_writes_nothing(project, study, label):
    with serve(replay := Replay(project.truth)) as url:
        options = ("--model", "gpt-4o", "--base-url", url, "--quick", "--dry-run", "--json")
        done = study("--pool", "pool.jsonl", *options)
        assert (replay.cost, Path("study").exists()) == (0, False)
        summary = study("--pool", "pool.jsonl", *options[:-1]).stdout
        coded = len(label(url).coded)

    expected = json.loads(done.stdout)
    assert expected["labelling"]["cost"] == pytest.approx(replay.cost, rel=0.2)
    assert expected["cost"] == pytest.approx(expected["labelling"]["cost"] + expected["generation"]["cost"])
    assert (expected["models"], expected["heads"]) == (0, 20)
    parts = f"validation: 60, pool: 400, test: 100, coded training: {coded}"
    assert f"The LLM is to label {560 + coded} texts ({parts}), for" in " ".join(summary.split())
    assert "more rows" not in summary and "barred" not in done.stderr

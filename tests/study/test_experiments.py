"""The study as a runner of experiments: screening, generators, doses, the paper's protocol, a cluster."""

import json
import random
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits
from typer.main import get_command

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.jsonl import write_rows
from truegain.core.reading import iter_rows
from truegain.study import Settings, estimate, run_paper_protocol, run_study
from truegain.study.answer import answer, recommendation
from truegain.study.arms import plan_arms
from truegain.study.cli import app
from truegain.study.fitting import Fitter
from truegain.study.folder import StudyFolder
from truegain.study.paper_rows import split_by_row, variant, votes_as_rows
from truegain.study.supply import given_sources
from truegain.trainer.cli import app as trainer_app


@pytest.fixture(scope="module")
def settings(counted_encoder):
    return Settings(encoder=counted_encoder, steps=40)


@pytest.fixture(scope="module")
def shuffled(words):
    """Synthetic rows of all classes, whose labels were dealt out at random."""
    from tests.study.conftest import SIZES, sentence

    rng = random.Random(2)
    rows = (Row(text=sentence(c, rng, words), label=rng.choice([*SIZES])) for c in SIZES for _ in range(300))
    return Corpus.of(rows, name="shuffled.jsonl")


@pytest.fixture(scope="module")
def screened(tmp_path_factory, human, written, shuffled, settings):
    settings = replace(settings, seeds=2, screen=True, dose=True, methods=("mixed", "filtered"))
    out = tmp_path_factory.mktemp("screened")
    return run_study(human, out, synthetic=[written, shuffled], settings=settings), out


def test_rows_with_shuffled_labels_are_not_said_to_help_and_not_shipped(human, shuffled, settings):
    results = run_study(human, "study", synthetic=shuffled, settings=settings)

    assert results.verdict != "helps"
    assert "mixed" in results.collapsed or results.each_vs_control["mixed"].verdict != "helps"
    assert results.winner.arm.name not in ("mixed", "model 2a", "model 2b")
    assert "Synthetic data helps" not in Path("study/report.html").read_text(encoding="utf-8")


def test_only_the_shortlist_gets_further_seeds_and_only_it_competes(screened):
    results, _ = screened
    twice = {name for name, fitted in results.arms.items() if len(fitted.runs) == 2}
    pairs = {f"{arm} ({name})" for arm in ("model 2b", "soft-two-stage") for name in ("written", "shuffled")}

    assert {"model 1", "control", "dose 10%", *pairs} < twice
    assert len(twice) <= 11 < len(results.arms)
    assert {results.winner.arm.name, results.vs_control.augmented} <= twice


def test_the_estimate_counts_no_fewer_models_than_are_trained(screened, human, written, shuffled):
    results, out = screened
    expected = estimate(human, synthetic=[written, shuffled], settings=results.settings)
    assert expected.models - 3 <= len(list(out.glob("arms/*/*/model"))) <= expected.models
    assert expected.seconds_each > 0


def test_each_generator_has_its_own_measures_and_effect(screened):
    results, out = screened
    saved = json.loads((out / "results.json").read_text(encoding="utf-8"))
    control = saved["arms"][saved["effects"]["vs_control"]["baseline_arm"]]["test_macro_f1"]

    assert [each["usable"] for each in saved["generators"].values()] == [
        160,
        len(results.sources[1].rows.usable),
    ]
    for name, each in saved["generators"].items():
        own = saved["arms"][f"soft-two-stage ({name})"]["test_macro_f1"]
        assert each["vs_control"]["true"] == pytest.approx(own - control)
        assert each["lingmetrics"]["rows"]["synthetic"] == each["usable"]
    assert [point["rows"] for point in saved["dose"]["points"]] == [0, 16, 48, 160]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "The dose curve" in page
    assert "beside its true effect" in page


def test_the_filter_keeps_most_good_rows_and_few_shuffled_ones(screened):
    arms = screened[0].arms
    good, bad = (arms[f"filtered ({name})"].runs[0].training for name in ("written", "shuffled"))
    assert good["synthetic_sentences"] > 0.6 * 160
    assert bad["synthetic_sentences"] < 0.3 * 1500


def test_the_recommendation_names_the_winner_and_says_when_tf_idf_beat_it(screened):
    results, _ = screened
    assert results.recommendation.startswith(f"Use “{results.winner.arm.name}”")
    assert results.recommendation in answer(results)
    words = shlex.split(results.recommendation.split("“trainer train ")[1].split("”")[0])
    asked = get_command(trainer_app).commands["train"].make_context("train", words).params
    assert (asked["encoder"], asked["steps"]) == (results.settings.encoder, 40)

    linear, weak = results.arms["TF-IDF"], min(results.arms.values(), key=lambda fitted: fitted.merit)
    beaten = replace(results, choice=replace(results.choice, control=linear, winner=weak))
    assert "TF-IDF beat every encoder" in recommendation(beaten)
    assert results.winner.arm.kind != "linear"


def test_a_loss_to_tf_idf_alone_is_not_blamed_on_the_synthetic_rows(screened):
    results, _ = screened
    weak, linear = results.arms["mixed (shuffled)"], results.arms["TF-IDF"]
    choice = replace(results.choice, control=linear, encoder_control=weak, challenger=weak)
    beaten = replace(results, choice=choice)
    assert (beaten.vs_control.effect.macro.better, beaten.verdict) == ("baseline", "cannot tell")


def test_variants_with_the_same_rows_are_trained_once(human, written, settings):
    two = Corpus.of(row for row in human.rows if row.label in ("anger", "fear"))
    fitter = Fitter(two, StudyFolder(Path("study")), settings, None)
    arms = plan_arms(two, given_sources(two, [Corpus.of(written.rows[:80])], 0), settings)
    fitter.fit(arms[:2], [0])
    assert list(fitter.fitted) == ["baseline", "model 1"]
    assert [path.name for path in Path("study/arms").iterdir()] == ["baseline"]


def test_a_dry_run_writes_nothing(command, human, counted_encoder):
    write_rows(Path("toy.jsonl"), human.rows)
    done = command(
        app, "study", "toy.jsonl", "--encoder", counted_encoder, "--seeds", 3, "--dry-run", "--json"
    )
    assert json.loads(done.stdout)["models"] == 27
    assert [path.name for path in Path().iterdir()] == ["toy.jsonl"]


@pytest.fixture(scope="module")
def voted(human):
    """Five votes a sentence, one of them for another class."""
    other = {"anger": "fear", "fear": "anger", "hope": "joy", "joy": "hope", "no emotion": "anger"}
    rows = [row.replace(label=None, votes={row.label: 4, other[row.label]: 1}) for row in human.rows]
    return replace(human, rows=rows)


def test_votes_become_rows_that_are_split_and_balanced_as_in_the_paper(voted, written):
    rows = split_by_row(
        [*votes_as_rows(voted.rows), *(r.replace(origin="synthetic") for r in written.rows)], 0
    )
    train = [row for row in rows if row.split == "train"]
    # Hope has 4 × 80 + 30 votes, of which 350 − 2 × 52 train. Fear has 210, and 56 synthetic rows.
    assert Counter(row.label for row in variant(train, "1", "no emotion", 0).rows)["anger"] == 246
    drawn = variant(train, "2b", "no emotion", 0)
    sizes = Counter((row.label, row.origin) for row in drawn.rows)
    assert (sizes["no emotion", "original"], sizes["fear", "synthetic"]) == (492, 36)
    # Joy has 140 + 56.
    assert drawn.short == 50
    assert len({row.id for row in rows}) == 5 * len(voted.rows) + 160


def test_the_papers_protocol_is_marked_and_ends_at_the_true_score(voted, written, settings):
    results = run_paper_protocol(voted, "paper", synthetic=written, settings=settings)
    saved = json.loads(Path("paper/results.json").read_text(encoding="utf-8"))

    def human_score(arm):
        rows = [r for r in iter_rows(Path("paper/arms", arm, "seed-0/test.jsonl")) if r.origin == "original"]
        return f1_score([row.label for row in rows], [row.prediction for row in rows], average="macro"), rows

    assert saved["protocol"] == "paper"
    assert "leaks test rows into training on purpose" in Path("paper/report.html").read_text(encoding="utf-8")
    assert saved["steps"][2]["model_2b"] == pytest.approx(human_score("model-2b-by-row")[0])
    true, tested = human_score("model-2b-by-sentence")
    assert saved["steps"][3]["model_2b"] == pytest.approx(true)
    assert Counter(row.text for row in tested) == {row.text: 5 for row in voted.rows if row.split == "test"}
    assert saved["effects"]["vs_model_1"]["macro"]["true"] == pytest.approx(saved["steps"][3]["gain"])
    assert results.seen > 0.8
    with pytest.raises(TruegainError, match="another protocol"):
        run_study(voted, "paper", synthetic=written, settings=settings)


@pytest.fixture
def one_thread(monkeypatch):
    """Sums are rounded otherwise when they are split among threads."""
    threads = torch.get_num_threads()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(threads)


def test_a_study_on_two_workers_of_which_one_is_killed_gives_the_local_results(
    one_thread, cluster, human, written, settings
):
    settings = replace(settings, methods=("relabelled",))
    with cluster.killing(when=lambda: len(list(Path("far").glob("arms/*/*/test.jsonl"))) >= 3):
        run_study(human, "far", synthetic=written, settings=settings, scheduler=cluster.address)
    run_study(human, "near", synthetic=written, settings=settings)

    def content(folder):
        results = json.loads(Path(folder, "results.json").read_text(encoding="utf-8"))
        for run in (run for arm in results["arms"].values() for run in arm["runs"]):
            run["training"] = run["training"].get("rounds")
        return results | {"export": Path(folder, "model/onnx/model.onnx").read_bytes()}

    assert len(cluster.scheduler.workers) == 1
    assert content("far") == content("near")

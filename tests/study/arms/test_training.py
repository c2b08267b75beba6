from dataclasses import replace
from pathlib import Path

import pytest
import torch
from threadpoolctl import threadpool_limits

from tests.study.conftest import planned_sources
from truegain.core.corpus import Corpus
from truegain.core.leaks import HeldOut
from truegain.study.arms.design import plan_arms
from truegain.study.arms.training import ArmTrainer
from truegain.study.data.folder import StudyFolder
from truegain.study.data.folds import Folds


def test_variants_with_the_same_rows_are_trained_once(human, written, settings):
    two = Corpus.of(row for row in human.rows if row.label in ("anger", "fear"))
    training = ArmTrainer(two, StudyFolder(Path("study")), settings, None)
    arms = plan_arms(two, planned_sources(two, [Corpus.of(written.rows[:80])]), settings)
    assert list(training.train(arms[:2])) == ["baseline", "model 1"]
    assert [path.name for path in Path("study/arms").iterdir()] == ["baseline"]


def test_a_model_that_this_run_has_trained_is_not_put_down_to_an_earlier_one(human, settings, capsys):
    training = ArmTrainer(human, StudyFolder(Path("study")), settings, None)
    arms = [arm for arm in plan_arms(human, [], settings) if arm.name in ("control", "class weights")]
    training.train(arms[:1], linear=True)
    training.train(arms, linear=True)
    assert "Models that are already trained: 1 of 2." in capsys.readouterr().err


@pytest.fixture
def one_thread(monkeypatch):
    """Sums are rounded otherwise when they are split among threads."""
    threads = torch.get_num_threads()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(threads)


def test_folds_on_two_workers_of_which_one_is_killed_give_the_local_results(
    one_thread, cluster, human, written, settings
):
    folds = Folds.draw(human, 2)
    arms = plan_arms(
        human, planned_sources(human, [written]), replace(settings, methods=("relabelled",)), None, folds
    )
    arms = [arm for arm in arms if arm.name in ("control", "relabelled")]

    def predictions(folder, scheduler):
        training = ArmTrainer(human, StudyFolder(Path(folder)), settings, scheduler)
        trained = [*training.train(arms).values(), *training.train(arms[:1], linear=True).values()]
        return [[row.probabilities for row in each.runs[0].test_predictions.rows] for each in trained]

    with cluster.killing(when=lambda: any(Path("far").glob("arms/**/test.jsonl"))):
        far = predictions("far", cluster.address)

    assert len(cluster.scheduler.workers) == 1
    assert far == predictions("near", None)
    assert [len(rows) for rows in far] == [len(human.rows)] * 3


def test_no_arm_is_audited_again(human, written, settings, monkeypatch):
    sources = planned_sources(human, [written])
    monkeypatch.setattr(HeldOut, "audit", lambda *_: pytest.fail("The rows were audited again."))
    arms = [arm for arm in plan_arms(human, sources, settings) if arm.name == "model 2a"]
    training = ArmTrainer(human, StudyFolder(Path("study")), settings, None)
    assert training.train(arms)["model 2a"].runs[0].training["synthetic_sentences"] == len(
        sources[0].rows.train
    )

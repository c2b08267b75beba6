import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from threadpoolctl import threadpool_limits

from tests.study.conftest import planned_sources
from truegain.core.corpus import Corpus
from truegain.core.leaks import HeldOut
from truegain.study import run_study
from truegain.study.arms.design import plan_arms
from truegain.study.arms.training import ArmTrainer
from truegain.study.data.folder import StudyFolder


def test_variants_with_the_same_rows_are_trained_once(human, written, settings):
    two = Corpus.of(row for row in human.rows if row.label in ("anger", "fear"))
    training = ArmTrainer(two, StudyFolder(Path("study")), settings, None)
    arms = plan_arms(two, planned_sources(two, [Corpus.of(written.rows[:80])]), settings)
    training.train(arms[:2], [0], required=())
    assert list(training.trained) == ["baseline", "model 1"]
    assert [path.name for path in Path("study/arms").iterdir()] == ["baseline"]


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


def test_no_arm_is_audited_again(human, written, settings, monkeypatch):
    sources = planned_sources(human, [written])
    monkeypatch.setattr(HeldOut, "audit", lambda *_: pytest.fail("The rows were audited again."))
    arms = [arm for arm in plan_arms(human, sources, settings) if arm.name == "model 2a"]
    training = ArmTrainer(human, StudyFolder(Path("study")), settings, None)
    training.train(arms, [0], required=["model 2a"])
    assert training.trained["model 2a"].runs[0].training["synthetic_sentences"] == len(sources[0].rows.train)

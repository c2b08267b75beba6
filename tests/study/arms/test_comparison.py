from dataclasses import replace
from types import SimpleNamespace

from tests.study.conftest import planned_sources
from truegain.core.corpus import Corpus
from truegain.study.arms.comparison import Choice
from truegain.study.arms.design import plan_arms
from truegain.study.arms.scores import TrainedArm


def test_a_model_of_a_failed_file_does_not_win_with_the_best_validation_score(human, written, settings):
    failed = Corpus.of(row.replace(provenance=None, synthetic_check="failed") for row in written.rows)
    arms = plan_arms(human, planned_sources(human, [failed]), settings)
    fitted = [TrainedArm(arm, [SimpleNamespace(log_loss=0.3 if arm.uses_synthetic else 0.9)]) for arm in arms]
    assert not Choice.among(fitted).winner.arm.uses_synthetic


def test_a_loss_to_tf_idf_alone_is_not_blamed_on_the_synthetic_rows(screened):
    results, _ = screened
    weak, linear = results.arms["mixed (shuffled)"], results.arms["TF-IDF"]
    choice = replace(results.choice, control=linear, encoder_control=weak, challenger=weak)
    beaten = replace(results, choice=choice)
    assert (beaten.vs_control.effect.macro.better, beaten.verdict) == ("baseline", "cannot tell")

from types import SimpleNamespace

from truegain.study.arms.choice import Choice, best_in_each_fold
from truegain.study.arms.design import Arm
from truegain.study.arms.scores import SeedRun, TrainedArm
from truegain.study.data.allocation import Allocation
from truegain.study.data.sources import RowSource


def trained(name, *losses, check=None, source=None):
    """An arm with this validation log loss in each fold."""
    source = source and RowSource(source, Allocation(check=check))
    part = Arm(name, "", "method" if source else "control", [], source=source)
    arm = Arm(name, "", part.kind, [], source=source, parts=[part] * len(losses) if len(losses) > 1 else ())
    return TrainedArm(arm, [SeedRun([SimpleNamespace(arm=part, log_loss=loss) for loss in losses])])


def test_no_folds_validation_rows_have_a_say_in_another_fold():
    best = best_in_each_fold("best", [trained("a", 0.1, 0.9, 0.9), trained("b", 0.9, 0.8, 0.8)])
    assert (best.chosen, best.usual, [fit.log_loss for fit in best.runs[0].fits]) == (
        ["a", "b", "b"],
        "b",
        [0.1, 0.8, 0.8],
    )


def test_of_several_generators_each_fold_takes_its_own_best():
    uses = {"a": trained("a", 0.1, 0.9, source="a"), "b": trained("b", 0.9, 0.8, source="b")}
    assert Choice.among(trained("control", 1, 1), uses).challenger.chosen == ["a", "b"]


def test_a_model_of_a_failed_file_does_not_win_with_the_best_validation_score():
    failed, sound = trained("failed", 0.1, source="a", check="failed"), trained("sound", 0.95, source="b")
    alone, both = (
        Choice.among(trained("control", 0.9), uses) for uses in ({"a": failed}, {"a": failed, "b": sound})
    )
    assert (alone.best.arm.name, alone.challenger, both.challenger) == ("control", failed, sound)

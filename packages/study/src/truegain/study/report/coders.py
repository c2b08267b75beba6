"""How near the recommended model and the LLM come to another coder."""

from collections.abc import Iterable
from dataclasses import replace

from truegain import evalkit
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.report.blocks import Block
from truegain.study.arms.scores import TrainedArm
from truegain.study.data.answers import is_answered
from truegain.study.report.words import with_interval


def agreement(model: TrainedArm, llm: TrainedArm | None, seed: int) -> evalkit.Agreement | None:
    """On the test rows. None unless some of them have several votes."""
    tested = model.best_run.test_predictions
    if not any(sum((row.votes or {}).values()) > 1 for row in tested.human):
        return None

    def named(name: str, rows: Iterable[Row]) -> Corpus:
        return Corpus([row.replace(predicted_by=name) for row in rows], tested.label_set, name)

    files = [named("The model", tested.human)]
    if llm:
        files.append(named("The LLM", filter(is_answered, llm.best_run.test_predictions.rows)))
    found = evalkit.agreement(files, seed=seed)
    return found if found.coders else None


def summary(found: evalkit.Agreement) -> str:
    """Empty if the coders gave every text the same class."""
    if not found.coders or (among := found.coders.overall.alpha) is None:
        return ""
    sentences = [f"On the test rows, two coders agree at a Krippendorff's alpha of {with_interval(among)}."]
    for name, model in found.models.items():
        if (alpha := model.overall.alpha) is not None and (
            difference := model.overall.difference
        ) is not None:
            low, high = difference.interval
            how = "more" if low > 0 else "less" if high < 0 else "not measurably more or less"
            sentences.append(
                f"{name} agrees with a coder at {with_interval(alpha)}, {how} than another coder does."
            )
    return " ".join(sentences)


def agreement_blocks(found: evalkit.Agreement | None) -> list[Block]:
    if found is None:
        return []
    differences = (model.overall.difference for model in found.models.values())
    caution = " A model has no careless moments, so it can beat a coder in this and still be biased."
    title = "Agreement with the coders on the test rows (Krippendorff's alpha)"
    return [
        summary(found) + caution * any(each and each.interval[0] > 0 for each in differences),
        replace(evalkit.agreement_table(found), title=title, name="agreement"),
    ]

"""The report's section on the pool: which rows were used, how the LLM did, and what its labels changed."""

from truegain.core.report.blocks import Block, Cell, Table
from truegain.study.arms.comparison import ArmContrast, Evaluation
from truegain.study.arms.design import BOTH, LLM_ALONE, MODEL_LABELLED
from truegain.study.arms.trial import PoolRows
from truegain.study.data.answers import is_answered
from truegain.study.report import tables


def pool_blocks(results: Evaluation, pool: PoolRows) -> list[Block]:
    blocks: list[Block] = [_rows(pool), _labelling(pool), _llm_alone(results)]
    if effect := results.model_labelled:
        blocks += [_further_effects(results, effect.vs_control), tables.controls(effect)]
        blocks.append(_by_class(effect.vs_control))
    return [block for block in blocks if block]


def _rows(rows: PoolRows) -> str:
    pool, used = rows.source.pool, len(rows.source.picked)
    sentences = [f"The pool has {len(pool.rows):,} usable sentences."]
    sentences += [f"{count:,} more rows were left out, each {why}." for why, count in pool.dropped.items()]
    if used < len(pool.rows) and (rows.source.is_bought or not rows.source.answers):
        sentences.append(f"{used:,} were picked, by a TF-IDF model's chance that they are of a small class.")
    sentences.append(
        "Self-training learns the same sentences as any model with the LLM's labels, with the same settings, "
        "but from the answers of “control”. It shows what uncoded text gives without an LLM."
    )
    return " ".join(sentences)


def _labelling(rows: PoolRows) -> str:
    if (answers := rows.source.answers) is None:
        return ""
    sentences = [f"The answers are those of {', '.join(answers.models) or 'a model that is not named'}."]
    sentences.append(rows.trial.summary if rows.trial else "It was not tried on the validation rows.")
    if rows.taught:
        sentences.append(
            f"Its labels were learned for {len(rows.picked):,} sentences of the pool, and joined to the "
            f"coders' for {len(rows.coded):,} training sentences. No person has checked them."
        )
    if answers.stopped:
        sentences.append(f"Labelling stopped early: {answers.stopped.rstrip('.')}.")
    if rows.source.is_bought:
        sentences.append("The cost includes that of the held-out rows, which were sent without their labels.")
    return " ".join(sentences)


def _llm_alone(results: Evaluation) -> str:
    if LLM_ALONE not in results.arms:
        return ""
    alone = results.contrast(results.choice.control.arm.name, LLM_ALONE)
    lacking = sum(not is_answered(row) for row in results.arms[LLM_ALONE].arm.answers["test"])
    return (
        f"The LLM alone has a macro-F1 of {alone.effect.macro.augmented:.3f} on the test rows, a difference "
        f"of {alone.gain.in_words} from “{alone.baseline}”. It is not exported, since it would need a "
        "request for every new text."
        + f" The {lacking:,} test rows without an answer count as wrong."
        * bool(lacking)
    )


def _further_effects(results: Evaluation, ours: ArmContrast) -> str:
    sentences = []
    if votes := ours.effect.vote_macro:
        sentences.append(
            f"With every vote as a test row, model-labelled rows change macro-F1 by {votes.true.in_words}."
        )
    if BOTH in results.arms:
        gain = results.contrast(MODEL_LABELLED, BOTH).gain.in_words
        sentences.append(f"Beside model-labelled rows, synthetic ones change macro-F1 by {gain}.")
    return " ".join(sentences)


def _by_class(ours: ArmContrast) -> Table:
    rows: list[list[Cell]] = [
        [label, each.support, each.baseline, each.augmented, each.true.cell(signed=True), each.verdict]
        for label, each in ours.effect.per_class.items()
    ]
    return Table(
        f"“{ours.augmented}” against “{ours.baseline}”, by class",
        ["Class", "Test rows", f"F1, {ours.baseline}", f"F1, {ours.augmented}", "Difference", "Verdict"],
        rows,
        note="A class's verdict is corrected for testing every class (Holm); its 95% interval is not.",
    )

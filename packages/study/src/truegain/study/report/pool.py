"""The report's section on the pool: which rows were used, how the LLM did, and what its labels changed."""

from truegain.core.report.blocks import Block
from truegain.study.arms.comparison import Evaluation
from truegain.study.arms.design import LLM_ALONE, MODEL_LABELLED
from truegain.study.arms.trial import PoolRows
from truegain.study.data.answers import is_answered
from truegain.study.report.evidence import evidence
from truegain.study.report.words import counted, left_out


def pool_blocks(results: Evaluation, pool: PoolRows) -> list[Block]:
    blocks: list[Block] = [_rows(pool), _labelling(pool), _llm_alone(results)]
    if effect := results.model_labelled:
        blocks += [*evidence(effect, MODEL_LABELLED), _with_synthetic(results)]
    return [block for block in blocks if block]


def _rows(rows: PoolRows) -> str:
    pool, used = rows.source.pool, len(rows.source.picked)
    sentences = [f"The pool has {counted(len(pool.rows), 'usable sentence')}."]
    sentences += left_out(pool.dropped)
    if used < len(pool.rows) and (rows.source.is_bought or not rows.source.answers):
        sentences.append(f"{used:,} were picked, by a TF-IDF model's chance that they are of a small class.")
    sentences.append(
        "Self-training learns the same sentences as any model with the LLM's labels, with the same settings, "
        "but from the answers of the plain control. It shows what uncoded text gives without an LLM."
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
            "coders' for the training sentences that it answered. No person has checked them."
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
    lacking = sum(not is_answered(row) for row in results.arms[LLM_ALONE].best_run.test_predictions.rows)
    return (
        f"The LLM alone has a macro-F1 of {alone.effect.macro.augmented:.3f} on the test rows, a difference "
        f"of {alone.gain.in_words} from the best control. It is not exported, since it would need a "
        "request for every new text."
        + f" Test rows without an answer count as wrong ({lacking:,})."
        * bool(lacking)
    )


def _with_synthetic(results: Evaluation) -> str:
    if (both := results.synthetic_beside_model_labelled) is None:
        return ""
    return f"Beside model-labelled rows, synthetic ones change macro-F1 by {both.gain.in_words}."

"""The report's section on the pool: which rows were used, how the LLM did, and what its labels changed."""

from collections import Counter

from truegain.core.corpus import Corpus
from truegain.core.report.blocks import Block
from truegain.study.arms.comparison import Evaluation
from truegain.study.arms.design import LLM_ALONE, MODEL_LABELLED
from truegain.study.arms.trial import PoolRows
from truegain.study.data.answers import Answers, is_answered
from truegain.study.report.evidence import evidence
from truegain.study.report.words import counted, left_out

_NOT_SENT = {
    "screened": "never sent, since the built-in screen held them back",
    "barred": "never sent, since you barred them",
}


def pool_blocks(results: Evaluation, pool: PoolRows) -> list[Block]:
    blocks: list[Block] = [_rows(pool), _labelling(results, pool), _llm_alone(results, pool)]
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


def _labelling(results: Evaluation, rows: PoolRows) -> str:
    if (answers := rows.source.answers) is None:
        return ""
    sentences = [f"The answers are those of {', '.join(answers.models) or 'a model that is not named'}."]
    sentences.append(rows.trial.summary if rows.trial else "It was not tried on the validation rows.")
    if rows.taught:
        sentences.append(
            f"Its labels were learned for {len(rows.picked):,} sentences of the pool"
            + f", and joined to the coders' for {combined(results, rows)}" * bool(rows.coded)
            + ". No person has checked them."
        )
    if answers.stopped:
        sentences.append(f"Labelling stopped early: {answers.stopped.rstrip('.')}.")
    if rows.source.is_bought:
        sentences.append(
            f"The cost covers its answers to {counted(answers.texts, 'text')}, among them "
            f"{counted(answers.coded_texts, 'coded one')} that it was sent without their labels."
        )
    return " ".join(sentences)


def combined(results: Evaluation, pool: PoolRows) -> str:
    """The coded sentences that are learned with the LLM's answers too. Each fold has its own."""
    if results.folds.count > 1:
        return "the training sentences that it answered"
    return counted(len(pool.coded), "training sentence")


def without_an_answer(predictions: Corpus, answers: Answers) -> str:
    """A sentence on the scored test rows that have no answer, and why. Empty if all have one."""
    rows = predictions.rows
    if predictions.kind == "votes":
        rows = [sentence.row for sentence in predictions.sentences if sentence.label]
    reasons = Counter(
        _NOT_SENT.get(why, "no usable reply from the LLM")
        if (why := answers.why_unanswered(row))
        else "cause not recorded"
        if answers.was_asked(row)
        else "never asked about"
        for row in rows
        if not is_answered(row)
    )
    causes = "; ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
    return f"Test rows without an answer count as wrong: {causes}." if reasons else ""


def _llm_alone(results: Evaluation, pool: PoolRows) -> str:
    if LLM_ALONE not in results.arms or not pool.source.answers:
        return ""
    alone = results.contrast(results.choice.control.arm.name, LLM_ALONE)
    lacking = without_an_answer(results.arms[LLM_ALONE].best_run.test_predictions, pool.source.answers)
    return (
        f"The LLM alone has a macro-F1 of {alone.effect.macro.augmented:.3f} on the test rows, a difference "
        f"of {alone.gain.in_words} from the best control. It is not exported, since it would need a "
        f"request for every new text. {lacking}"
    ).strip()


def _with_synthetic(results: Evaluation) -> str:
    if (both := results.synthetic_beside_model_labelled) is None:
        return ""
    return f"Beside model-labelled rows, synthetic ones change macro-F1 by {both.gain.in_words}."

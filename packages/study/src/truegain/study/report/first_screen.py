"""What the report and the terminal open with: a verdict on each source of rows, and what to do next."""

from collections.abc import Iterator, Sequence
from textwrap import fill

from truegain import synthgen
from truegain.core.project import SAMPLE_NOTE
from truegain.core.report.blocks import Cell, Figure, Table
from truegain.core.report.drawing import COLOURS, drawing
from truegain.study.arms.comparison import ArmEffect, Evaluation, unbeaten
from truegain.study.arms.design import BOTH, LLM_ALONE, MODEL_LABELLED, SELF_TRAINING, SYNTHETIC
from truegain.study.arms.findings import Finding, recommended
from truegain.study.data.generators import WordReplacement
from truegain.study.report.curve import worth_in_words
from truegain.study.report.pool import combined
from truegain.study.report.words import capital, counted, encoder_name, kind_of_model, price, quoted, rows_of

_UNTRACED = "Untraced rows do not say which rows they were made from, so a leak cannot be ruled out."
_VERDICTS = {
    "helps": "{} helps",
    "hurts": "{} hurts",
    "cannot tell": "this study cannot tell whether {} helps",
}
_STYLES = {"helps": (COLOURS[0], "o"), "hurts": ("#B34700", "X"), "cannot tell": (COLOURS[-1], "s")}


def verdicts(results: Evaluation, findings: Sequence[Finding]) -> list[str]:
    """A sentence for each source, the recommended one first."""
    return [verdict(results, each) for each in _in_order(results, findings)]


def verdict(results: Evaluation, finding: Finding) -> str:
    """The verdict with the gain over the best control, and over another only if that withholds it."""
    if (effect := finding.effect) is None:
        return _without_a_model(results, finding)
    ours, check = effect.vs_control, effect.vs_control.effect.synthetic_check
    once, gain = ours.effect.provisional and check != "failed", ours.gain.in_words
    opening = (
        "the synthetic rows fail the test of independence, and " * (check == "failed")
        + "with one run of each model, " * once
        + _VERDICTS[effect.verdict].format(_action(finding, untraced=check == "untraced"))
    )
    control = f"the best {'other ' * (finding.name == SELF_TRAINING)}control"
    figures = f"against {control}, macro-F1 changes by {gain}"
    if effect.verdict == "helps":
        before, after = ours.effect.macro.baseline, ours.effect.macro.augmented
        figures = f"macro-F1 rises from {control}'s {before:.3f} to {after:.3f}, a true gain of {gain}"
    elif ours.effect.is_clear_gain and (other := unbeaten(effect.vs_each_control)):
        figures += f", but against {quoted(other.baseline)} by {other.gain.in_words}"
    elif ours.effect.macro.verdict != effect.verdict and (own := effect.without_the_rows):
        figures += f", but that control is self-trained, and against the plain one by {own.gain.in_words}"
    return f"{capital(opening)}: {figures}.{_better_model(effect) if once else ''}"


def caveats(results: Evaluation) -> list[str]:
    """What qualifies the verdicts."""
    untraced = any(source.rows.check == "untraced" for source in results.sources)
    failures = [source.failure for source in results.sources if source.failed]
    one_split = [f"The study is not cross-validated. {why}"] if (why := results.folds.why_not) else []
    return [*failures, *[_UNTRACED] * untraced, *one_split, *[SAMPLE_NOTE] * results.is_sample]


def next_steps(results: Evaluation, findings: Sequence[Finding]) -> list[str]:
    """Which model to use, which source of rows is worth its cost, and what else to try."""
    winner, scored = results.winner, results.scored
    score = scored.best_run.test.macro_f1
    use = f"Use {quoted(winner.arm.name)}, the {kind_of_model(winner)} in the folder “model”. " + (
        f"In cross-validation, models made in this way reach a macro-F1 of {score:.3f}."
        if scored.folds > 1
        else f"Its macro-F1 on {scored.best_run.test.rows:,} test rows is {score:.3f}."
    )
    return [
        use,
        _which_source(results, findings),
        *worth_in_words(results, findings),
        *_worth_trying(results),
    ]


def sources_table(results: Evaluation, findings: Sequence[Finding]) -> Table:
    control, best = results.choice.control, recommended(results, findings)
    rows: list[list[Cell]] = [["None (best control)", None, None, float(control.test_macro_f1), None, None]]
    for finding in _in_order(results, findings):
        row: list[Cell] = [_name(finding), finding.rows, price(finding.cost)]
        if effect := finding.effect:
            ours = effect.vs_control
            row += [ours.effect.macro.augmented, ours.gain.cell(signed=True)]
            row += [effect.verdict + " (recommended)" * (finding is best)]
        rows.append(row + [None, None, "no model"] * (effect is None))
    if LLM_ALONE in results.arms:
        alone = results.contrast(control.arm.name, LLM_ALONE)
        scores: list[Cell] = [alone.effect.macro.augmented, alone.gain.cell(signed=True)]
        rows.append([f"None ({LLM_ALONE})", None, None, *scores, None])
    return Table(
        "Each source of rows, with its cost and its true gain",
        ["Source of rows", "New rows", "Cost", "Macro-F1", "True gain", "Verdict"],
        rows,
        note=f"{_terms(results, findings)} 95% intervals are in brackets.",
        name="sources",
    )


def effects_figure(results: Evaluation, findings: Sequence[Finding]) -> Figure | None:
    """None if no source gave a model."""
    if not (effects := [(each, each.effect) for each in _in_order(results, findings) if each.effect]):
        return None
    with drawing(width=6, height=0.65 + 0.42 * len(effects)) as figure:
        axes = figure.subplots()
        axes.axvline(0, color="black", linewidth=0.8)
        for place, (_, effect) in enumerate(effects):
            gain, (colour, marker) = effect.vs_control.gain, _STYLES[effect.verdict]
            axes.hlines(place, *gain.interval, color=colour, linewidth=2)
            axes.plot(gain, place, marker, color=colour)
            words = f"{gain:+z.3f}, {effect.verdict}".replace("-", "−")
            axes.text(1.02, place, words, transform=axes.get_yaxis_transform(), va="center", color=colour)
        axes.set_yticks(range(len(effects)), [fill(_name(finding), 18) for finding, _ in effects])
        axes.set_ylim(len(effects) - 0.5, -0.5)
        axes.set_xlabel("Change in macro-F1 against the best control")
        axes.locator_params(axis="x", nbins=5)
        axes.spines["left"].set_visible(False)
        axes.tick_params(left=False)
    title = "The true gain of each source of rows, with its 95% interval"
    return Figure(title, figure, _terms(results, findings), "true gain")


def _terms(results: Evaluation, findings: Sequence[Finding]) -> str:
    """What a reader needs to know of macro-F1 and the controls."""
    control, names = results.choice.control, [each.name for each in findings]
    seeds, linear = len(control.runs), "" if control.linear_head else ", as a linear head,"
    pool = results.pool
    also = (
        f"; its labels were also joined to the coders' for {combined(results, pool)}"
        if pool and pool.coded
        else ""
    )
    return (
        f"Model-labelled rows are your own texts with an LLM's labels{also}. "
        * (MODEL_LABELLED in names)
        + "A control learns no synthetic rows and no LLM's labels; “helps” needs a clear gain over every "
        "control. The best control was chosen on validation rows. "
        f"Macro-F1 is the mean of the classes' F1 scores, from 0 to 1, of {kind_of_model(control)}s "
        f"({encoder_name(results.settings.encoder).rpartition('/')[2]}) on {control.best_run.test.rows:,} "
        f"coded test rows{f' in {control.folds} folds' * (control.folds > 1)}."
        + f" Scores are means of {seeds} seeds." * (seeds > 1)
        + f" † Itself a control, and so set{linear} against the best other one." * (SELF_TRAINING in names)
    )


def _name(finding: Finding) -> str:
    return capital(finding.name) + " †" * (finding.name == SELF_TRAINING)


def _in_order(results: Evaluation, findings: Sequence[Finding]) -> list[Finding]:
    best = recommended(results, findings)
    return sorted(findings, key=lambda each: each is not best)


def _which_source(results: Evaluation, findings: Sequence[Finding]) -> str:
    best, pool = recommended(results, findings), results.pool
    if best and best.name == SELF_TRAINING:
        return "Self-training is the source to use, and costs nothing."
    if best:
        needless = best.name != BOTH and any(each.name == BOTH and each.helps for each in findings)
        both = " Both sources together are not clearly better." * needless
        return f"{capital(rows_of(best.name))} are the source to use.{_cost(results, best)}{both}"
    once = any(each.effect and each.effect.vs_control.effect.provisional for each in findings)
    if once and not results.all_failed:
        return "For a verdict on the rows, run the study again with --seeds 3; what is finished is kept."
    if pool and pool.trial and pool.trial.beats_the_control:
        return "No source of rows has shown a gain. The LLM did well in its trial, so more of its labels may."
    return "No source of rows has shown a gain, so this study is no reason to pay for more."


def _cost(results: Evaluation, finding: Finding) -> str:
    if not finding.cost:
        return ""
    answers = results.pool and results.pool.source.answers
    if finding.name in (MODEL_LABELLED, BOTH) and answers and (coded := answers.coded_texts):
        return (
            f" The cost, {synthgen.usd(finding.cost)}, includes the LLM's answers to "
            f"{counted(coded, 'coded text')} ({answers.texts:,} texts in all)."
        )
    return f" These cost {synthgen.usd(finding.cost)}."


def _worth_trying(results: Evaluation) -> Iterator[str]:
    if LLM_ALONE in results.arms:
        alone = results.contrast(results.choice.best.arm.name, LLM_ALONE)
        if alone.better == LLM_ALONE:
            score = alone.effect.macro.augmented
            yield f"The LLM alone scores {score:.3f}. If you can pay for every text, have it label them all."
    if results.settings.quick:
        yield "The verdicts hold for linear heads. To fine-tune, run again without --quick."
    elif results.settings.only_winner:
        yield "The verdicts hold for linear heads. To compare fine-tuned models, run again with --seeds 1."
    if results.sources and all(isinstance(each.generator, WordReplacement) for each in results.sources):
        yield "These synthetic rows only replace words. To have an LLM generate new ones, add --model."
    if not results.pool:
        yield "If you have uncoded text, have an LLM label it: add --pool FILE and --model."
    elif not results.pool.source.answers:
        yield "To have an LLM label the pool, add --model."


def _without_a_model(results: Evaluation, finding: Finding) -> str:
    pool, outcome = results.pool, f"No gain is claimed for {rows_of(finding.name)}"
    if finding.name != MODEL_LABELLED and not finding.rows:
        return f"{outcome}: the LLM wrote no usable one, or the spending limit left nothing for them."
    if finding.name != MODEL_LABELLED or pool is None:
        return f"{outcome}: they gave no usable model."
    if pool.trial and pool.failed:
        ended = "Nothing more was bought" if pool.source.is_bought else "No model learned its answers"
        return f"{outcome}. {pool.trial.summary} {ended}."
    return f"{outcome}: {'they gave no usable model' if pool.taught else 'no row of the pool got an answer'}."


def _better_model(effect: ArmEffect) -> str:
    """What holds of the trained models, whatever the cause."""
    ours = effect.vs_control
    if not unbeaten(effect.vs_each_control):
        return f" As trained, the model {quoted(ours.augmented)} is better than every control."
    return f" As trained, the model {quoted(ours.better)} is better." if ours.better else ""


def _action(finding: Finding, *, untraced: bool) -> str:
    if finding.name == SELF_TRAINING:
        return "self-training (a model's own labels for the pool)"
    rows = rows_of(finding.name).replace(SYNTHETIC, "untraced " * untraced + SYNTHETIC, 1)
    rows = rows.replace(" rows", " row", finding.rows == 1)
    return f"adding {finding.rows:,} {rows}" if finding.rows and finding.name != BOTH else f"adding {rows}"

"""What the report and the terminal open with: a verdict on each source of rows, and what to do next."""

from collections.abc import Sequence

from truegain import synthgen
from truegain.core.project import SAMPLE_NOTE
from truegain.core.report.blocks import Cell, Figure, Table
from truegain.core.report.drawing import COLOURS, drawing
from truegain.study.arms.comparison import ArmEffect, Evaluation, unbeaten
from truegain.study.arms.design import BOTH, LLM_ALONE, MODEL_LABELLED, SELF_TRAINING
from truegain.study.arms.findings import SYNTHETIC, Finding, recommended

_CHECKS = {
    "untraced": "for rows that cannot be traced to what they were made from, ",
    "failed": "the synthetic rows fail the test of independence, and ",
    None: "",
}
_VERDICTS = {
    "helps": "{} helps",
    "hurts": "{} hurts",
    "cannot tell": "this study cannot tell whether {} helps",
}
_STYLES = {"helps": (COLOURS[0], "o"), "hurts": (COLOURS[1], "X"), "cannot tell": (COLOURS[-1], "s")}


def paragraphs(results: Evaluation, findings: Sequence[Finding]) -> list[str]:
    """A sentence for each source, the recommended one first, then what qualifies them, and the advice."""
    failures = [source.failure for source in results.sources if source.failed]
    sample = [SAMPLE_NOTE] if results.is_sample else []
    best = recommended(results, findings)
    verdicts = [verdict(results, each) for each in sorted(findings, key=lambda each: each is not best)]
    return [*verdicts, *failures, *sample, advice(results, findings)]


def verdict(results: Evaluation, finding: Finding) -> str:
    """The verdict, the gain over the comparator, and any other figure that the verdict rests on."""
    if (effect := finding.effect) is None:
        return _without_a_model(results, finding)
    ours, check = effect.vs_control, effect.vs_control.effect.synthetic_check
    others = [effect.decisive] if ours.effect.macro.better == "baseline" or effect.verdict == "hurts" else []
    others += [unbeaten(effect.vs_each_control) or ours] if effect.verdict == "cannot tell" else []
    further = {each.baseline: each for each in others if each.baseline != ours.baseline}
    once = effect.decisive.effect.provisional and check != "failed"
    subject = SELF_TRAINING if finding.name == SELF_TRAINING else f"adding {_rows(finding)}"
    opening = (
        _CHECKS[check] + "with one run of each model, " * once + _VERDICTS[effect.verdict].format(subject)
    )
    return (
        f"{_capital(opening)}: macro-F1 changes by {ours.gain.in_words} against “{ours.baseline}”"
        + "".join(f", and by {each.gain.in_words} against “{name}”" for name, each in further.items())
        + f".{_better_model(effect) if once else ''}"
    )


def advice(results: Evaluation, findings: Sequence[Finding]) -> str:
    """Which model to use, and which source of rows is worth its cost."""
    winner, best = results.winner, recommended(results, findings)
    effects = [each.effect for each in findings if each.effect]
    if best and best.name == SELF_TRAINING:
        source = "Self-training is the source to use, and costs nothing."
    elif best:
        source = f"{_capital(_rows(best))} are the source to use."
    elif any(each.decisive.effect.provisional for each in effects) and not results.all_failed:
        source = "For a verdict on the rows, run the study again with --seeds 3; what is finished is kept."
    elif results.pool and results.pool.trial and results.pool.trial.beats_the_control:
        source = "No source of rows has shown a gain. The LLM beats the control, so more of its labels may."
    else:
        source = "No source of rows has shown a gain, so this study is no reason to pay for more."
    if results.settings.quick:
        source += (
            " These models are linear heads; to fine-tune, run again with --seeds 3 in place of --quick."
        )
    if not results.pool:
        source += " If you have uncoded text, have an LLM label it: add --pool FILE and --model."
    elif not results.pool.source.answers:
        source += " To have an LLM label the pool, add --model."
    chose = "The validation rows chose it" if winner is results.choice.winner else "The verdicts chose it"
    return (
        f"Use “{winner.arm.name}”, the model in the folder “model”. {chose}, and its "
        f"macro-F1 on the test rows is {winner.best_run.test.macro_f1:.3f}. {source}"
    )


def sources_table(results: Evaluation, findings: Sequence[Finding]) -> Table:
    comparator, best = results.choice.control, recommended(results, findings)
    rows: list[list[Cell]] = [
        [
            "None (the comparator)",
            None,
            None,
            comparator.arm.name,
            float(comparator.test_macro_f1),
            None,
            None,
        ]
    ]
    for finding in findings:
        row: list[Cell] = [_capital(finding.name), finding.rows, _price(finding.cost)]
        if effect := finding.effect:
            ours, mark = effect.vs_control, " (recommended)" * (finding is best)
            row += [ours.augmented, ours.effect.macro.augmented, ours.gain.cell(signed=True)]
            row += [effect.verdict + mark + _other_comparator(results, effect)]
        rows.append(row + [None, None, None, "no model"] * (effect is None))
    if LLM_ALONE in results.arms:
        alone = results.contrast(comparator.arm.name, LLM_ALONE)
        scores: list[Cell] = [alone.effect.macro.augmented, alone.gain.cell(signed=True)]
        rows.append(["(The LLM itself)", None, None, LLM_ALONE, *scores, "compared, not exported"])
    seeds = results.settings.seeds
    return Table(
        "Each source of rows, with its cost and its true gain",
        ["Source of rows", "Rows", "Cost", "Model", "Macro-F1", "True gain", "Verdict"],
        rows,
        note="Macro-F1 is the mean of the classes' F1 scores on human test rows, from 0 to 1. The comparator "
        "is the best of the controls, the models that owe nothing to a generator or an LLM. “Helps” needs a "
        "clear gain over every control. 95% intervals are in brackets."
        + f" Scores are means of {seeds} seeds, and the intervals include their spread."
        * (seeds > 1),
    )


def effects_figure(results: Evaluation, findings: Sequence[Finding]) -> Figure | None:
    """None if no source gave a model."""
    if not (effects := [(each, each.effect) for each in findings if each.effect]):
        return None
    with drawing(width=8.5, height=0.75 + 0.36 * len(effects)) as figure:
        axes = figure.subplots()
        axes.axvline(0, color="black", linewidth=0.8)
        for place, (_, effect) in enumerate(effects):
            gain, (colour, marker) = effect.vs_control.gain, _STYLES[effect.verdict]
            axes.hlines(place, *gain.interval, color=colour, linewidth=2)
            axes.plot(gain, place, marker, color=colour)
            words = f"{gain:+z.3f}, {effect.verdict}{_other_comparator(results, effect)}"
            axes.text(1.02, place, words, transform=axes.get_yaxis_transform(), va="center", color=colour)
        axes.set_yticks(range(len(effects)), [_capital(finding.name) for finding, _ in effects])
        axes.set_ylim(len(effects) - 0.5, -0.5)
        axes.set_xlabel(f"Change in macro-F1 against “{results.choice.control.arm.name}”, the best control")
        axes.spines["left"].set_visible(False)
        axes.tick_params(left=False)
    return Figure("The true gain of each source of rows, with its 95% interval", figure)


def _without_a_model(results: Evaluation, finding: Finding) -> str:
    pool, outcome = results.pool, f"No gain is claimed for {_rows(finding)}"
    if finding.name != MODEL_LABELLED and not finding.rows:
        return f"{outcome}: the LLM wrote no usable one, or --max-cost left nothing for them."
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
        return f" As trained, the model “{ours.augmented}” is better than every control."
    return f" As trained, the model “{ours.better}” is better." if ours.better else ""


def _other_comparator(results: Evaluation, effect: ArmEffect) -> str:
    """Self-training may be the comparator itself, and is then set against the next best control."""
    baseline = effect.vs_control.baseline
    return "" if baseline == results.choice.control.arm.name else f", against “{baseline}”"


def _rows(finding: Finding) -> str:
    if finding.name in (MODEL_LABELLED, BOTH):
        return f"{finding.name} rows"
    return finding.name.replace(SYNTHETIC, f"{SYNTHETIC} rows", 1)


def _price(cost: float | None) -> str:
    return "not known" if cost is None else synthgen.usd(cost) if cost else "none"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]

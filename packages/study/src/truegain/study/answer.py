"""A study's answer in plain words."""

from truegain.core.project import SAMPLE_NOTE
from truegain.study.arms import MODEL_1, MODEL_2A, MODEL_2B
from truegain.study.results import Contrast, Results

_HEADLINES = {
    "helps": "Synthetic data helps on human text",
    "hurts": "Synthetic data hurts on human text",
    "cannot tell": "This study cannot tell whether synthetic data helps on human text",
}


def answer(results: Results) -> list[str]:
    """The paragraphs that open the report, the verdict first."""
    ours, paper = results.vs_control, results.vs_model_1
    winner = results.winner
    return [
        headline(results),
        *([SAMPLE_NOTE] if results.is_sample else []),
        f"The best model with synthetic rows is “{ours.augmented}”, with a macro-F1 of "
        f"{results.arms[ours.augmented].test_macro_f1:.3f} on the human test rows. The best without them is "
        f"“{ours.baseline}”, with {results.arms[ours.baseline].test_macro_f1:.3f}. "
        "Both were chosen on the validation rows.",
        f"In the paper's comparison, {paper.augmented} against {paper.baseline}, the true effect is "
        f"{_true_effect(paper)}. {_apparent_effect(paper)} {_neutral_rows(results)}".strip(),
        f"The exported model is “{winner.arm.name}”: {winner.arm.description}. {_seeds(results)}",
    ]


def headline(results: Results) -> str:
    opening, ours = _HEADLINES[results.verdict], results.vs_control
    other = results.unbeaten
    if other and other.baseline != ours.baseline and results.verdict == "cannot tell":
        return (
            f"{opening}: macro-F1 changes by {_true_effect(ours)} against “{ours.baseline}”, but by "
            f"{_true_effect(other)} against “{other.baseline}”, which has no synthetic rows either."
        )
    return f"{opening}: against the best model trained without it, macro-F1 changes by {_true_effect(ours)}."


def _neutral_rows(results: Results) -> str:
    before, after = (len(results.arms[name].arm.train) for name in (MODEL_2A, MODEL_2B))
    if after == before:
        return ""
    change = results.arms[MODEL_2A].test_macro_f1 - results.arms[MODEL_1].test_macro_f1
    return (
        f"Model 2b also has {after - before:,} more human rows; with the synthetic rows alone (model 2a), "
        f"macro-F1 changes by {change:+z.3f}."
    )


def _seeds(results: Results) -> str:
    if results.vs_control.effect.provisional:
        return (
            "Each model was trained once, so the verdict is provisional: the intervals leave out the luck of "
            "training. A rerun with --seeds 3 includes it."
        )
    return f"Scores are means of {results.settings.seeds} seeds, and the intervals include their spread."


def _true_effect(contrast: Contrast) -> str:
    low, high = contrast.effect.macro.true_interval
    return f"{contrast.effect.macro.true:+z.3f} (95% interval {low:+z.3f} to {high:+z.3f})"


def _apparent_effect(contrast: Contrast) -> str:
    apparent, true = contrast.effect.macro.apparent, contrast.effect.macro.true
    if apparent is None:
        return ""
    seems = (
        f"On a test set that includes synthetic rows, as the paper's does, it appears to be {apparent:+z.3f}"
    )
    if apparent <= 0 or true >= apparent:
        return f"{seems}."
    if true <= 0:
        return f"{seems}; none of that gain shows on human text."
    if contrast.effect.macro.verdict != "helps":
        return f"{seems}; less shows on human text, and that could be chance."
    return f"{seems}; about {true / apparent:.0%} of that gain shows on human text."

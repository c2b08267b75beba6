"""A study's answer in plain words."""

import shlex
from collections.abc import Sequence

from truegain.core.project import SAMPLE_NOTE
from truegain.study.arms import MODEL_1, MODEL_2A, MODEL_2B, Arm
from truegain.study.results import Contrast, Results, unbeaten, verdict
from truegain.study.settings import Settings
from truegain.trainer import DEFAULT_METHOD

_FEW = 10
_HEADLINES = {
    "helps": "synthetic data helps on human text",
    "hurts": "synthetic data hurts on human text",
    "cannot tell": "this study cannot tell whether synthetic data helps on human text",
}
_CHECKS = {
    "untraced": "for rows that cannot be traced to what they were made from, ",
    "failed": "the synthetic rows fail the test of independence, and ",
    None: "",
}
_KEYLESS = {"helps": "help", "hurts": "hurt", "cannot tell": "get no verdict"}


def answer(results: Results) -> list[str]:
    """The paragraphs that open the report, the verdict first."""
    ours, paper = results.vs_control, results.vs_model_1
    return [
        results.headline,
        *(source.failure for source in results.sources if source.rows.check == "failed"),
        *([SAMPLE_NOTE] if results.is_sample else []),
        f"With synthetic rows, the validation rows chose {_chosen(results, ours.augmented)} "
        f"Without them, they chose {_chosen(results, ours.baseline)}{_luck(results)}",
        "The paper that this study follows cuts the largest classes down (model 1), and then fills the "
        f"smaller ones with synthetic rows (models 2a and 2b). For {paper.augmented} against "
        f"{paper.baseline}, the change in macro-F1 on human text is {_true_effect(paper)}"
        f"{', which the leak inflates' * (paper.effect.synthetic_check == 'failed')}. "
        f"{_apparent_effect(paper)} {_neutral_rows(results)}".strip(),
        *_against_model_1(results),
        *_keyless(results),
        *filter(None, [dose(results)]),
        results.recommendation,
        *_seeds(results),
    ]


def headline(ours: Contrast, against_each: Sequence[Contrast], decisive: Contrast | None = None) -> str:
    """The verdict, the gain over the best control, and any other figure that the verdict rests on."""
    found = verdict(decisive or ours, against_each)
    others = [decisive] if ours.effect.macro.better == "baseline" or found == "hurts" else []
    others += [unbeaten(against_each)] if found == "cannot tell" else []
    further = {each.baseline: each for each in others if each and each.baseline != ours.baseline}
    once = (decisive or ours).effect.provisional and ours.effect.synthetic_check != "failed"
    opening = _CHECKS[ours.effect.synthetic_check] + "with one run of each model, " * once + _HEADLINES[found]
    return (
        f"{opening[0].upper()}{opening[1:]}: “{ours.augmented}” changes macro-F1 by {_true_effect(ours)} "
        f"against “{ours.baseline}”, the best model without it on the validation rows"
        + "".join(f", and by {_true_effect(each)} against “{name}”" for name, each in further.items())
        + "."
        + _one_run(ours, against_each) * once
    )


def _one_run(ours: Contrast, against_each: Sequence[Contrast]) -> str:
    """What holds of the trained models, and how to learn whether the rows are the cause."""
    if not unbeaten(against_each):
        found = f" The model “{ours.augmented}” is better than every model without synthetic rows."
    else:
        better = {"augmented": ours.augmented, "baseline": ours.baseline}.get(str(ours.effect.macro.better))
        found = f" Of “{ours.augmented}” and “{ours.baseline}”, the model “{better}” is better." * bool(
            better
        )
    return (
        f"{found} The intervals leave out the luck of training, so they say nothing of the synthetic rows. "
        "For a verdict, run the study again with --seeds 3."
    )


def recommendation(results: Results) -> str:
    """The arm to use, how to train it again, and how far the test rows bear that out."""
    winner, control = results.winner, results.choice.control
    sentences = [
        f"Use “{winner.arm.name}”: {winner.arm.description}. It is the exported model. "
        f"To train such a model again, run {_command(winner.arm, results.settings)}."
    ]
    if not winner.arm.uses_synthetic:
        failed = any(source.rows.check == "failed" for source in results.sources)
        sentences.append(
            "Models trained on a file that failed the test of independence did not compete."
            if failed
            else "No model with synthetic rows beat it on the validation rows."
        )
        better = [f"“{name}”" for name, gain in results.each_vs_control.items() if gain.better == "augmented"]
        if better and winner is control:
            sentences.append(
                f"The test rows favour {', '.join(better)}, but a model that is picked by its test score "
                "needs new test rows."
            )
    elif results.decisive.effect.macro.better == "baseline":
        sentences.append(
            f"It won on the validation rows, but test rows favour “{results.decisive.baseline}”."
        )
    elif results.verdict != "helps":
        sentences.append("Its lead could be chance, so this study is no reason to pay for more such rows.")
    if control.arm.kind == "linear" and control.merit > winner.merit:
        sentences.append(
            f"{control.arm.name} beat every encoder on the validation rows, but cannot be exported. "
            "The encoders may need more --steps, or more data."
        )
    return " ".join(sentences)


def dose(results: Results) -> str:
    if results.enough is None:
        why = "their file failed" if results.sources[0].rows.check == "failed" else "each was trained once"
        return f"The doses cannot tell how many synthetic rows are enough, since {why}." * bool(results.doses)
    most = results.doses[-1].arm.synthetic_rows
    if results.enough == most:
        return (
            f"On the validation rows, all {most:,} synthetic rows beat each smaller dose, so more may help."
        )
    if results.enough == 0:
        return "On the validation rows, no dose of synthetic rows is clearly better than none."
    return f"On the validation rows, synthetic rows beyond the first {results.enough:,} bring no clear gain."


def _command(arm: Arm, settings: Settings) -> str:
    encoder = shlex.quote(settings.encoder)
    budget = f"--encoder {encoder} --steps {settings.steps} --batch-size {settings.batch_size}"
    rows = " --synthetic ROWS" * arm.uses_synthetic
    if arm.kind == "paper":
        variant = arm.name.removeprefix("model ").split()[0]
        return (
            f"“corpus balance CORPUS --variant {variant}{rows} --out balanced.jsonl” and then "
            f"“trainer train balanced.jsonl --out MODEL --recipe paper {budget}”"
        )
    own = (
        f" --{name.replace('_', '-')}" + f" {value}" * (value is not True)
        for name, value in arm.options.items()
    )
    return f"“trainer train CORPUS --out MODEL{rows}{''.join(own)} {budget}”"


def _chosen(results: Results, name: str) -> str:
    fitted = results.arms[name]
    level = sum(
        other.merit == fitted.merit and other.arm.uses_synthetic == fitted.arm.uses_synthetic
        for other in results.arms.values()
    )
    tie = f", the first of {level} with the same score" * (level > 1)
    return (
        f"“{name}” ({fitted.arm.description}){tie}. "
        f"Its macro-F1 on the human test rows is {fitted.test_macro_f1:.3f}."
    )


def _luck(results: Results) -> str:
    sizes = {label: size for label, size in results.sentences["validation"].items() if label}
    label = min(sizes, key=sizes.__getitem__)
    few = f" The validation rows hold only {sizes[label]} of “{label}”, so these choices are partly luck."
    return few * (sizes[label] < _FEW)


def _against_model_1(results: Results) -> list[str]:
    """The best arm against the paper's start, unless that figure has been given."""
    ours = results.vs_control
    given = ours.baseline == MODEL_1 or ours.augmented == results.vs_model_1.augmented
    if given or ours.effect.synthetic_check == "failed":
        return []
    gain = _true_effect(results.contrast(MODEL_1, ours.augmented))
    return [f"Against model 1, “{ours.augmented}” changes macro-F1 by {gain}."]


def _keyless(results: Results) -> list[str]:
    control = results.vs_control.baseline
    names = [source.arm(DEFAULT_METHOD) for source in results.sources if source.aside]
    contrasts = [results.contrast(control, name) for name in names if name in results.arms]
    return [
        f"The keyless generator's rows {_KEYLESS[each.effect.macro.verdict]}: against “{control}”, macro-F1 "
        f"changes by {_true_effect(each)}."
        for each in contrasts
    ]


def _neutral_rows(results: Results) -> str:
    filled, doubled = (results.arms.get(results.sources[0].arm(name)) for name in (MODEL_2A, MODEL_2B))
    if not (filled and doubled and (more := len(doubled.arm.train) - len(filled.arm.train))):
        return ""
    change = filled.test_macro_f1 - results.arms[MODEL_1].test_macro_f1
    return (
        f"Model 2b also has {more:,} more human rows; with the synthetic rows alone (model 2a), "
        f"macro-F1 changes by {change:+z.3f}."
    )


def _seeds(results: Results) -> list[str]:
    seeds = results.settings.seeds
    whose = "The shortlist's scores" if results.settings.screen else "Scores"
    means = f"{whose} are means of {seeds} seeds, and the intervals of their effects include their spread."
    return [means] * (seeds > 1)


def _true_effect(contrast: Contrast) -> str:
    low, high = contrast.effect.macro.true_interval
    return f"{contrast.effect.macro.true:+z.3f} (95% interval {low:+z.3f} to {high:+z.3f})"


def _apparent_effect(contrast: Contrast) -> str:
    apparent, true = contrast.effect.macro.apparent, contrast.effect.macro.true
    if apparent is None or contrast.effect.synthetic_check == "failed":
        return ""
    seems = (
        f"On a test set that includes synthetic rows, as the paper's does, it appears to be {apparent:+z.3f}"
    )
    if apparent <= 0 or true >= apparent:
        return f"{seems}."
    if true <= 0:
        return f"{seems}; none of that gain shows on human text."
    if contrast.effect.macro.verdict != "helps":
        return f"{seems}; the gain on human text is smaller, and could be chance."
    return f"{seems}; about {true / apparent:.0%} of that gain shows on human text."

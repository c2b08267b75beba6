"""A study's answer in plain words."""

import shlex

from truegain.core.project import SAMPLE_NOTE
from truegain.study.arms.comparison import ArmContrast, Evaluation, unbeaten
from truegain.study.arms.design import MODEL_1, MODEL_2A, MODEL_2B, Arm
from truegain.study.settings import Settings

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


def paragraphs(results: Evaluation) -> list[str]:
    """The paragraphs that open the report, the verdict first."""
    ours, paper = results.vs_control, results.vs_model_1
    every = [
        headline(results),
        *(source.failure for source in results.sources if source.failed),
        SAMPLE_NOTE if results.is_sample else "",
        f"With synthetic rows, the validation rows chose {_chosen(results, ours.augmented)} "
        f"Without them, they chose {_chosen(results, ours.baseline)}{_luck(results)}",
        "The paper that this study follows cuts the largest classes down (model 1), and then fills the "
        f"smaller ones with synthetic rows (models 2a and 2b). For {paper.augmented} against "
        f"{paper.baseline}, the change in macro-F1 on human text is {paper.gain.in_words}"
        f"{', which the leak inflates' if results.sources[0].failed else ''}. "
        f"{_apparent_effect(paper)} {_neutral_rows(results)}".strip(),
        _against_model_1(results),
        *_keyless(results),
        dose(results),
        recommendation(results),
        _seeds(results.settings),
    ]
    return [paragraph for paragraph in every if paragraph]


def headline(results: Evaluation) -> str:
    """The verdict, the gain over the best control, and any other figure that the verdict rests on."""
    ours, decisive, verdict = results.vs_control, results.decisive, results.verdict
    others = [decisive] if ours.effect.macro.better == "baseline" or verdict == "hurts" else []
    others += [unbeaten(results.vs_each_control) or ours] if verdict == "cannot tell" else []
    further = {each.baseline: each for each in others if each.baseline != ours.baseline}
    once = decisive.effect.provisional and ours.effect.synthetic_check != "failed"
    opening = _CHECKS[ours.effect.synthetic_check] + ("with one run of each model, " if once else "")
    opening += _HEADLINES[verdict]
    return (
        f"{opening[0].upper()}{opening[1:]}: “{ours.augmented}” changes macro-F1 by {ours.gain.in_words} "
        f"against “{ours.baseline}”, the best model without it on the validation rows"
        + "".join(f", and by {each.gain.in_words} against “{name}”" for name, each in further.items())
        + f".{_one_run(results) if once else ''}"
    )


def _one_run(results: Evaluation) -> str:
    """What holds of the trained models, and how to learn whether the rows are the cause."""
    ours, found = results.vs_control, ""
    if not unbeaten(results.vs_each_control):
        found = f" The model “{ours.augmented}” is better than every model without synthetic rows."
    elif ours.better:
        found = f" Of “{ours.augmented}” and “{ours.baseline}”, the model “{ours.better}” is better."
    return (
        f"{found} The intervals leave out the luck of training, so they say nothing of the synthetic rows. "
        "For a verdict, run the study again with --seeds 3."
    )


def recommendation(results: Evaluation) -> str:
    """The arm to use, how to train it again, and how far the test rows bear that out."""
    winner, control = results.winner, results.choice.control
    sentences = [
        f"Use “{winner.arm.name}”: {winner.arm.description}. It is the exported model. "
        f"To train such a model again, run {_command(winner.arm, results.settings)}."
    ]
    if not winner.arm.uses_synthetic:
        sentences.append(
            "Models trained on a file that failed the test of independence did not compete."
            if any(source.failed for source in results.sources)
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


def dose(results: Evaluation) -> str:
    """How many synthetic rows are enough. Empty if no doses were trained."""
    if not results.doses:
        return ""
    if results.enough is None:
        why = "their file failed" if results.sources[0].failed else "each was trained once"
        return f"The doses cannot tell how many synthetic rows are enough, since {why}."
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
    rows = " --synthetic ROWS" if arm.uses_synthetic else ""
    if arm.kind == "paper":
        variant = arm.name.removeprefix("model ").split()[0]
        return (
            f"“corpus balance CORPUS --variant {variant}{rows} --out balanced.jsonl” and then "
            f"“trainer train balanced.jsonl --out MODEL --recipe paper {budget}”"
        )
    own = (
        f" --{name.replace('_', '-')}" + ("" if value is True else f" {value}")
        for name, value in arm.options.items()
    )
    return f"“trainer train CORPUS --out MODEL{rows}{''.join(own)} {budget}”"


def _chosen(results: Evaluation, name: str) -> str:
    trained = results.arms[name]
    level = sum(
        other.merit == trained.merit and other.arm.uses_synthetic == trained.arm.uses_synthetic
        for other in results.arms.values()
    )
    tie = f", the first of {level} with the same score" if level > 1 else ""
    return (
        f"“{name}” ({trained.arm.description}){tie}. "
        f"Its macro-F1 on the human test rows is {trained.test_macro_f1:.3f}."
    )


def _luck(results: Evaluation) -> str:
    sizes = {label: size for label, size in results.sentences["validation"].items() if label}
    label = min(sizes, key=sizes.__getitem__)
    few = f" The validation rows hold only {sizes[label]} of “{label}”, so these choices are partly luck."
    return few if sizes[label] < _FEW else ""


def _against_model_1(results: Evaluation) -> str:
    """The best arm against the paper's start, unless that figure has been given."""
    ours = results.vs_control
    given = ours.baseline == MODEL_1 or ours.augmented == results.vs_model_1.augmented
    if given or ours.effect.synthetic_check == "failed":
        return ""
    gain = results.contrast(MODEL_1, ours.augmented).gain.in_words
    return f"Against model 1, “{ours.augmented}” changes macro-F1 by {gain}."


def _keyless(results: Evaluation) -> list[str]:
    control = results.vs_control.baseline
    return [
        f"The keyless generator's rows {_KEYLESS[gain.verdict]}: against “{control}”, macro-F1 "
        f"changes by {gain.true.in_words}."
        for source in results.sources
        if source.secondary and (gain := results.effects_of(source)["vs_control"])
    ]


def _neutral_rows(results: Evaluation) -> str:
    filled, doubled = (results.arms.get(results.sources[0].arm(name)) for name in (MODEL_2A, MODEL_2B))
    if not (filled and doubled and (more := len(doubled.arm.train) - len(filled.arm.train))):
        return ""
    change = filled.test_macro_f1 - results.arms[MODEL_1].test_macro_f1
    return (
        f"Model 2b also has {more:,} more human rows; with the synthetic rows alone (model 2a), "
        f"macro-F1 changes by {change:+z.3f}."
    )


def _seeds(settings: Settings) -> str:
    whose, seeds = "The shortlist's scores" if settings.screen else "Scores", settings.seeds
    means = f"{whose} are means of {seeds} seeds, and the intervals of their effects include their spread."
    return means if seeds > 1 else ""


def _apparent_effect(contrast: ArmContrast) -> str:
    apparent, true = contrast.effect.macro.apparent, contrast.gain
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

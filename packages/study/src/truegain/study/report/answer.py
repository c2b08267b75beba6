"""A study's findings in plain words, beyond its first screen."""

import math
import shlex

from truegain.study.arms.choice import Choice
from truegain.study.arms.comparison import ArmContrast, Evaluation
from truegain.study.arms.design import CONTROL, MODEL_1, MODEL_2A, MODEL_2B, TFIDF, Arm
from truegain.study.report.words import kind_of_model, listed, quoted
from truegain.study.settings import Settings

_FEW = 10
_WEAK_F1 = 0.3


def recommendation(results: Evaluation) -> str:
    """The arm to use, how to train it again, and how far the test rows bear that out."""
    winner, choice, settings = results.winner, results.choice, results.settings
    preferred = Choice.among(choice.control, choice.uses).best
    sentences = [
        f"Use {quoted(winner.arm.name)}: {winner.arm.description}. It is the exported model"
        + ", trained on the standard split" * (choice.best.folds > 1)
        + ".",
        "The validation rows chose it."
        if preferred is choice.best
        else f"The validation rows preferred {quoted(preferred.usual)}, but this is the model of the "
        "recommended source. So the test rows had a part in its choice.",
    ]
    if choice.best is choice.control:
        if any(source.failed for source in results.sources):
            sentences.append("Models trained on a file that failed the test of independence did not compete.")
        elif choice.uses and preferred is choice.best:
            sentences.append("No model with synthetic or model-labelled rows beat it on the validation rows.")
        gains = ((use, results.contrast(choice.best.arm.name, use.arm.name)) for use in choice.uses.values())
        if better := [quoted(use.usual) for use, gain in gains if gain.better == use.arm.name]:
            sentences.append(
                f"The test rows favour {listed(better)}, but a model that is picked by its test score "
                "needs new test rows."
            )
    elif (effect := results.effect_of(choice.best.arm.name)).vs_control.effect.macro.better == "baseline":
        sentences.append("The test rows favour the best control.")
    elif effect.verdict != "helps":
        sentences.append("Its lead could be chance, so this study is no reason to pay for more such rows.")
    if TFIDF in results.screened and results.screened[TFIDF].log_loss < choice.best.log_loss:
        sentences.append(f"{TFIDF} did better on the validation rows, but cannot be exported.")
        sentences.append(
            "A fine-tuned model may do better still."
            if settings.linear_verdict
            else "The encoder may need more --steps, or more data."
        )
    return " ".join([*sentences, f"To train such a model again, run {_command(winner.arm, settings)}."])


def weak_classes(results: Evaluation) -> str:
    """The classes that the exported model fails on, and what it takes them for."""
    scores, sentences = results.scored.best_run.test, []
    names = list(scores.per_class)
    confusion = scores.confusion or [[0] * len(names)] * len(names)
    for (label, own), answers in zip(scores.per_class.items(), confusion, strict=True):
        if not own.support:
            sentences.append(f"No test row is of “{label}”, so nothing is known of that class.")
        elif own.f1 < _WEAK_F1:
            wrong = {name: n for name, n in zip(names, answers, strict=True) if n and name != label}
            others = [f"“{name}”" for name, n in wrong.items() if math.isclose(n, max(wrong.values()))]
            equally = ", each as often" * (len(others) > 1)
            sentences.append(
                f"The model fails on “{label}”: it finds {own.recall:.0%} of its {own.support:,.0f} test "
                f"rows, and {own.precision:.0%} of its answers “{label}” are right."
                + f" It most often takes the class for {listed(others, 'or')}{equally}."
                * bool(others)
            )
    return " ".join(sentences) or f"The model fails on no class: each has an F1 of {_WEAK_F1} or more."


def luck(results: Evaluation) -> str:
    """Empty unless a class has too few validation rows to choose by."""
    sizes = {label: size for label, size in results.sentences["validation"].items() if label}
    label = min(sizes, key=sizes.__getitem__)
    rows = "A fold's validation rows hold only about" if results.folds.count > 1 else "Validation has only"
    few = f"{rows} {sizes[label]} of “{label}”, so the choices are partly luck."
    return few if sizes[label] < _FEW else ""


def replication(results: Evaluation) -> list[str]:
    """The paper's comparison, with the first source's rows."""
    paper, model_1 = results.vs_model_1, results.arms[MODEL_1]
    every = [
        "The paper that this study follows cuts the largest classes down (model 1), and then fills the "
        f"smaller ones with synthetic rows (models 2a and 2b). Here they are {kind_of_model(model_1)}s"
        f"{', on the standard split' * (results.folds.count > 1)}. For {paper.augmented} against "
        f"{paper.baseline}, the change in macro-F1 on human text is {paper.gain.in_words}"
        f"{', which the leak inflates' if results.sources[0].failed else ''}. "
        f"{_apparent_effect(paper)} {_neutral_rows(results)}".strip()
    ]
    ours = results.synthetic and results.vs_control
    if ours and ours.baseline != MODEL_1 and ours.effect.synthetic_check != "failed":
        found = results.contrast(MODEL_1, ours.augmented)
        how = f", both as linear heads in {found.effect.folds} folds," * (found.effect.folds > 1)
        every.append(
            f"Set against model 1{how or ','} the best use of the synthetic rows changes macro-F1 by "
            f"{found.gain.in_words}."
        )
    return every


def dose(results: Evaluation) -> str:
    """How many synthetic rows are enough. Empty if no doses were trained."""
    if not results.doses:
        return ""
    if results.enough is None:
        return "The doses cannot tell how many synthetic rows are enough, since their file failed."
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
    budget = f"--encoder {encoder} "
    budget += "--linear" if settings.quick else f"--steps {settings.steps} --batch-size {settings.batch_size}"
    rows = " --synthetic ROWS" if arm.uses_synthetic else ""
    rows += " --model-labelled ANSWERS" if arm.pool_rows else ""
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
    first = f"“trainer predict {CONTROL.upper()} POOL --out ANSWERS” and then " * arm.is_self_trained
    return f"{first}“trainer train CORPUS --out MODEL{rows}{''.join(own)} {budget}”"


def _neutral_rows(results: Evaluation) -> str:
    filled, doubled = (results.arms.get(results.sources[0].arm(name)) for name in (MODEL_2A, MODEL_2B))
    if not (filled and doubled and (more := len(doubled.arm.train) - len(filled.arm.train))):
        return ""
    change = filled.test_macro_f1 - results.arms[MODEL_1].test_macro_f1
    return (
        f"Model 2b also has {more:,} more human rows; with the synthetic rows alone (model 2a), "
        f"macro-F1 changes by {change:+z.3f}."
    )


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

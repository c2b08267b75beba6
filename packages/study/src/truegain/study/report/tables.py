"""The tables that describe a study's data and arms, among them the paper's Tables 1 to 3."""

from collections import Counter
from collections.abc import Mapping, Sequence

from truegain import lingmetrics
from truegain.core.contract import SPLITS
from truegain.core.report.blocks import Cell, Table
from truegain.study.arms.comparison import Evaluation
from truegain.study.arms.design import BEST_CONTROL
from truegain.study.arms.scores import TrainedArm
from truegain.study.report.words import counted, encoder_name, listed, shown
from truegain.trainer import DEFAULT_METHOD

_TIED = "(tied votes)"
_MARKS = {"failed": " (leaks)", "untraced": " (untraced)", None: ""}
_MEASURES = {"detector_auc": "Detector AUC", "mattr": "MATTR", "pos_jsd_bigram": "POS bigram JSD"}


def overview(results: Evaluation) -> Table:
    """The models that the verdicts rest on."""
    return models(results)[0]


def models(results: Evaluation) -> list[Table]:
    """The fine-tuned models that are compared, if any, and the linear ones that screened them."""
    choice = results.choice
    chosen = [results.heads[each.arm.name] for each in (choice.control, *choice.uses.values())]
    heads = [*results.screened.values(), *(each for each in chosen if len(set(each.chosen)) > 1)]
    screening = _scores(results, "Macro-F1 of the linear models", heads, chosen, linear=True)
    if choice.control.linear_head:
        return [screening]
    alike = (choice.control.fit, choice.control.folds)
    tuned = [each for each in results.arms.values() if (each.fit, each.folds) == alike]
    return [_scores(results, "Macro-F1 of the fine-tuned models", tuned, [], linear=False), screening]


def _scores(
    results: Evaluation, title: str, arms: Sequence[TrainedArm], chosen: Sequence[TrainedArm], *, linear: bool
) -> Table:
    name = results.choice.control.arm.name
    control, seeded = (results.heads if linear else results.arms)[name], any(each.runs[1:] for each in arms)
    picks = Counter(pick for each in chosen for pick in each.chosen)

    def role(trained: TrainedArm) -> str:
        picked, is_best = picks[trained.arm.name], trained.runs is control.runs
        if trained.is_choice:
            return (
                listed(map(shown, dict.fromkeys(trained.chosen)), "or")
                if not linear
                else "the folds' choices"
            )
        if is_best:
            return BEST_CONTROL
        chosen = "chosen" + f" in {counted(picked, 'fold')}" * (trained.folds > 1)
        return ", ".join(filter(None, ["control" * trained.arm.is_control, chosen * bool(picked)]))

    def gain(trained: TrainedArm) -> Cell:
        if trained.runs is control.runs:
            return None
        return results.contrast(name, trained.arm.name, linear=linear).gain.cell(signed=True)

    rows: list[list[Cell]] = [
        [
            shown(each.arm.name) + " (leaks)" * (each.arm.synthetic_check == "failed"),
            role(each),
            *[len(each.runs)] * seeded,
            each.log_loss,
            each.test_macro_f1.cell(),
            gain(each),
        ]
        for each in arms
    ]
    columns = ["Model", "Role", *["Seeds"] * seeded, "Validation log loss", "Test macro-F1"]
    columns += ["Against the best control"]
    failed = (each for each in results.collapsed if linear != (each in results.screened))
    rows += [[f"{each} (collapsed)", *[None] * (len(columns) - 1)] for each in failed]
    note = "Models are chosen by their validation log loss, for which lower is better."
    if control.folds > 1:
        note += f" Each of the {control.folds} folds makes its own choice, and their test rows are pooled."
    if results.corpus.kind == "votes":
        note += " For macro-F1, a sentence's label is the one with most votes, and ties are left out."
    if any(source.failed for source in results.sources):
        note += " Scores marked “leaks” are too high: the synthetic rows failed the test of independence."
    note += " Each figure is the mean of a model's seeds." * seeded
    note += " The 95% intervals in brackets are not widened for the number of models."
    return Table(title, columns, rows, note, "linear models" if linear else "fine-tuned models")


def encoders(results: Evaluation) -> Table:
    rows: list[list[Cell]] = [
        [
            encoder_name(name),
            each.log_loss,
            each.validation_macro_f1,
            "yes" * (name == results.settings.encoder),
        ]
        for name, each in results.encoders.items()
    ]
    columns = ["Encoder", "Validation log loss", "Validation macro-F1", "Chosen"]
    note = "Every other model uses the encoder with the lowest log loss."
    return Table("The plain control with each encoder", columns, rows, note, "encoders")


def generators(results: Evaluation, linguistics: "Mapping[str, lingmetrics.Comparison]") -> Table:
    rows: list[list[Cell]] = []
    for source in results.sources:
        measures = linguistics[source.name].matched.measures if linguistics else {}
        effects = results.effects_of(source).values()
        rows.append(
            [
                source.name + _MARKS[source.rows.check],
                len(source.rows.usable),
                *(measures[key].synthetic if key in measures else None for key in _MEASURES),
                *(effect.true.cell(signed=True) if effect else None for effect in effects),
            ]
        )
    measures = linguistics[results.sources[0].name].matched.measures if linguistics else {}
    rows.append(
        ["Human text", None, *(measures[k].human if k in measures else None for k in _MEASURES), None, None]
    )
    return Table(
        "Each generator's text beside its true gain",
        ["Generator", "Usable rows", *_MEASURES.values(), "Against the best control", "Model 2b against 1"],
        rows,
        note=f"The first gain is that of “{DEFAULT_METHOD}”. The detector tells synthetic from human text, "
        "and is at 0.5 when it cannot. The measures depend on a sample's size, which is smaller for a "
        "generator with few rows; the human figures are at the first generator's.",
        name="generators",
    )


def main_arms(results: Evaluation) -> dict[str, TrainedArm]:
    """On the standard split: the paper's four with the first generator, the two sides and the winner."""
    choice, first = results.choice, next(iter(results.sources), None)
    return {
        shown(name): trained
        for name, trained in results.arms.items()
        if trained.folds == 1
        if any(trained is each for each in (choice.control, choice.challenger, results.winner))
        or (trained.arm.kind == "paper" and (trained.arm.source or first) is first)
    }


def label_distribution(results: Evaluation) -> Table:
    splits = results.sentences
    whole, total = sum(splits.values(), Counter()), results.sizes.total()
    rows: list[list[Cell]] = [
        [
            label or _TIED,
            whole[label],
            f"{whole[label] / total:.1%}",
            *(splits[s][label] for s in SPLITS),
        ]
        for label in _classes(results, whole)
    ]
    rows.append(["All", total, "100.0%", *(results.sizes[split] for split in SPLITS)])
    return Table(
        "Classes of the corpus",
        ["Class", "Sentences", "Share", "Training", "Validation", "Test"],
        rows,
        note="A repeated sentence counts once, with its votes pooled." + _of_standard_split(results),
    )


def arm_design(results: Evaluation) -> Table:
    available, joined = results.sentences["train"], len(results.pool.coded) if results.pool else 0
    rows: list[list[Cell]] = []
    for name, trained in results.arms.items():
        arm, names = trained.arm, results.corpus.label_set.names
        if arm.kind == "llm" or trained.is_choice:
            continue
        human = arm.sizes("original") if arm.kind == "paper" else available
        cut = [f"{label} to {human[label]:,}" for label in names if human[label] < available[label]]
        decision = "highest probability" if arm.kind == "paper" else "fitted"
        added = [
            arm.synthetic_rows,
            *[len(arm.pool_rows) - joined * bool(arm.pool_rows)] * bool(results.pool),
        ]
        rows.append([shown(name), arm.description, ", ".join(cut) or "no", *added, decision])
    columns = ["Model", "Trained on", "Coded rows cut", "Synthetic rows", *["Pool rows"] * bool(results.pool)]
    for name, why in results.collapsed.items():
        rows.append([name, f"no usable model: {why}", *[None] * (len(columns) - 1)])
    return Table(
        "How the models differ",
        [*columns, "Decision rule"],
        rows,
        note="The baseline and models 1, 2a and 2b are the paper's. Any further neutral rows of model 2b "
        "are new ones, not repeats. "
        * results.has_paper_models
        + "A fitted rule is fitted on the validation rows."
        + _of_standard_split(results),
    )


def training_rows(results: Evaluation) -> Table:
    arms = main_arms(results)
    sizes = [(f.arm.sizes("original"), f.arm.sizes("synthetic")) for f in arms.values()]
    rows: list[list[Cell]] = [
        [label or _TIED, *(_sum(human[label], synthetic[label]) for human, synthetic in sizes)]
        for label in _classes(results, results.sentences["train"])
    ]
    if results.corpus.kind != "multi":
        rows.append(["All", *(_sum(human.total(), synthetic.total()) for human, synthetic in sizes)])
    return Table(
        "Training sentences of the main models",
        ["Class", *arms],
        rows,
        note="Where two numbers stand, they are coded + synthetic. Repeats and the pool are not counted."
        + _of_standard_split(results),
    )


def _of_standard_split(results: Evaluation) -> str:
    return " The numbers are those of the standard split, not of a fold." * (results.folds.count > 1)


def _classes(results: Evaluation, counts: Counter[str | None]) -> list[str | None]:
    return [*results.corpus.label_set.names, *([None] if counts[None] else [])]


def _sum(human: int, synthetic: int) -> str:
    return f"{human:,} + {synthetic:,}" if synthetic else f"{human:,}"

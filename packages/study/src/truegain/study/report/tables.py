"""The tables that describe a study's data and arms, among them the paper's Tables 1 to 3."""

from collections import Counter
from collections.abc import Mapping

from truegain import lingmetrics
from truegain.core.contract import SPLITS
from truegain.core.report.blocks import Cell, Table
from truegain.study.arms.comparison import Evaluation
from truegain.study.arms.scores import TrainedArm
from truegain.study.report.words import encoder_name, shown
from truegain.trainer import DEFAULT_METHOD

_TIED = "(tied votes)"
_MARKS = {"failed": " (leaks)", "untraced": " (untraced)", None: ""}
_MEASURES = {"detector_auc": "Detector AUC", "mattr": "MATTR", "pos_jsd_bigram": "POS bigram JSD"}


def overview(results: Evaluation) -> Table:
    """Every arm's scores. The report adds what each was trained on."""
    gains = results.each_vs_control
    rows: list[list[Cell]] = [
        [
            shown(name) + " (leaks)" * (trained.arm.synthetic_check == "failed"),
            _role(results, trained),
            trained.fit,
            len(trained.runs),
            trained.log_loss,
            trained.validation_macro_f1,
            trained.test_macro_f1.cell(),
            gains[name].true.cell(signed=True) if name in gains else None,
        ]
        for name, trained in results.arms.items()
    ]
    columns = ["Model", "Role", "Fit", "Seeds", "Validation log loss", "Validation macro-F1", "Test macro-F1"]
    columns += ["Against the best control"]
    rows += [[f"{name} (collapsed)", *[None] * (len(columns) - 1)] for name in results.collapsed]
    note = "Models are chosen by their validation log loss, for which lower is better."
    if results.corpus.kind == "votes":
        note += " For macro-F1, a sentence's label is the one with most votes, and ties are left out."
    if any(source.failed for source in results.sources):
        note += " Scores marked “leaks” are too high: the synthetic rows failed the test of independence."
    if results.settings.seeds > 1:
        note += " Each figure is the mean of a model's seeds."
    return Table(
        "Macro-F1 of each model",
        columns,
        rows,
        note=f"{note} The 95% intervals in brackets are not widened for the number of models.",
        name="models",
    )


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
    """The paper's four with the first generator's rows, the verdict's two sides and the winner."""
    choice, first = results.choice, next(iter(results.sources), None)
    return {
        shown(name): trained
        for name, trained in results.arms.items()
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
        note="A repeated sentence counts once, with its votes pooled.",
    )


def arm_design(results: Evaluation) -> Table:
    available, joined = results.sentences["train"], len(results.pool.coded) if results.pool else 0
    rows: list[list[Cell]] = []
    for name, trained in results.arms.items():
        arm, names = trained.arm, results.corpus.label_set.names
        if arm.kind == "llm":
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
        + "A fitted rule is fitted on the validation rows.",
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
        note="Where two numbers stand, they are coded + synthetic. Repeats and the pool are not counted.",
    )


def _role(results: Evaluation, trained: TrainedArm) -> str:
    control = "best control" if trained is results.choice.control else "control" * trained.arm.is_control
    return ", ".join(filter(None, [control, "exported" * (trained is results.winner)]))


def _classes(results: Evaluation, counts: Counter[str | None]) -> list[str | None]:
    return [*results.corpus.label_set.names, *([None] if counts[None] else [])]


def _sum(human: int, synthetic: int) -> str:
    return f"{human:,} + {synthetic:,}" if synthetic else f"{human:,}"

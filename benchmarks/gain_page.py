"""Write docs/results.md and its figure from the experiments of `gain_experiments`.

uv run python -m benchmarks.gain_page DIR
"""

import argparse
import json
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from truegain import evalkit
from truegain.core.corpus import Corpus
from truegain.core.report.blocks import IntervalCell, Table
from truegain.core.report.drawing import COLOURS, drawing, save
from truegain.core.report.formats import to_markdown
from truegain.core.storage.files import write_text
from truegain.trainer import DEFAULT_METHOD

DOCS = Path(__file__).parent.parent / "docs"
XLMR = {
    "xlmr_control": "The control: no synthetic rows, and the same steps",
    "xlmr": "The default, with the synthetic rows",
    "xlmr_batch_32": "The same, with 32 a batch at twice the rate",
    "xlmr_frozen": "That, with six frozen layers",
}


def cell(record: dict, key: str, *, signed: bool = True) -> IntervalCell:
    return IntervalCell(record[key], *record[f"{key}_interval"], signed=signed)


def arms(study: dict, title: str) -> Table:
    control, gains = study["effects"]["vs_control"]["baseline_arm"], study["effects"]["each_vs_control"]
    votes = study["arms"][control]["test_vote_macro_f1"] is not None
    rows = [
        [
            name,
            arm["synthetic_rows"],
            len(arm["runs"]),
            arm["validation_merit"],
            cell(arm, "test_macro_f1", signed=False),
            *([cell(arm, "test_vote_macro_f1", signed=False)] if votes else []),
            cell(gains[name], "true") if name in gains else None,
        ]
        for name, arm in study["arms"].items()
    ]
    tests = ["Test, plurality", "Test, votes"] if votes else ["Test"]
    collapsed = ", ".join(study["collapsed"])
    note = f"These gave no usable model: {collapsed}." if collapsed else ""
    return Table(
        title, ["Arm", "Synthetic rows", "Seeds", "Validation", *tests, f"Against {control}"], rows, note
    )


def generators(studies: dict[str, dict]) -> Table:
    rows = []
    for corpus, study in studies.items():
        for name, own in study["generators"].items():
            measures = own["lingmetrics"]["measures"]
            effects = [own[key] and cell(own[key], "true") for key in ("vs_control", "vs_model_1")]
            differing = sum(measure["verdict"] != "within" for measure in measures.values())
            detector = measures["detector_auc"]["synthetic"]
            rows.append([corpus, name, own["usable"], detector, f"{differing} of {len(measures)}", *effects])
    columns = ["Corpus", "Generator", "Usable rows", "Detector AUC", "Measures unlike human text"]
    effects = ["Default method against the best control", "Model 2b against model 1"]
    return Table("Generators", columns + effects, rows)


def targets(widmann: dict, single: dict[str, evalkit.Scores]) -> Table:
    default = widmann["arms"][DEFAULT_METHOD]
    best = single["xlmr"]
    found = [
        ("Widmann, MiniLM, plurality", 0.56, cell(default, "test_macro_f1", signed=False)),
        ("Widmann, MiniLM, votes", 0.39, cell(default, "test_vote_macro_f1", signed=False)),
        (
            "Widmann, MiniLM, plurality above the best control",
            0.03,
            cell(widmann["effects"]["each_vs_control"][DEFAULT_METHOD], "true"),
        ),
        ("Widmann, XLM-R, plurality", 0.60, best.macro_f1.cell()),
        ("Widmann, XLM-R, votes", 0.41, best.votes.vote_macro_f1.cell()),
        *(
            (
                f"Widmann, {encoder} with --multi-label, any vote",
                0.66,
                single[name].votes.any_vote_f1.cell(),
            )
            for encoder, name in (("MiniLM", "any_vote"), ("XLM-R", "xlmr_any_vote"))
        ),
        ("BRIGHTER German dev, XLM-R", 0.60, single["brighter"].macro_f1.cell()),
        ("GoEmotions dev, XLM-R", 0.50, single["goemotions"].macro_f1.cell()),
    ]
    rows = [
        [name, f"{aim:.2f}", got, "met" if got.numbers[0] >= aim else "missed"] for name, aim, got in found
    ]
    return Table("Macro-F1 of the trainer's defaults", ["Score", "Target", "Result", "Target was"], rows)


def xlmr(work: Path, single: dict[str, evalkit.Scores]) -> Table:
    rows = []
    for name, title in XLMR.items():
        run = json.loads((work / name / "training.json").read_text(encoding="utf-8"))
        validation = (run["validation_macro_f1"] + run["validation_vote_macro_f1"]) / 2
        scores = single[name]
        rows.append([title, validation, scores.macro_f1.cell(), scores.votes.vote_macro_f1.cell()])
    columns = ["Run", "Validation", "Test, plurality", "Test, votes"]
    gain = evalkit.effect(*([Corpus.load(work / name / "test.jsonl")] for name in ("xlmr_control", "xlmr")))
    note = (
        f"Against its control, the default changes macro-F1 by {gain.macro.true.cell(signed=True)} by "
        f"plurality, and by {gain.vote_macro.true.cell(signed=True)} by votes."
    )
    return Table("XLM-R base, one seed", columns, rows, note)


def protocol(study: dict) -> Table:
    rows = [
        [
            f"{number}. {step['name']}",
            *(cell(step, model, signed=False) for model in ("model_1", "model_2b")),
            f"{step['gain']:+z.3f}",
        ]
        for number, step in enumerate(study["steps"], 1)
    ]
    return Table("Macro-F1 by votes, one seed", ["Step", "Model 1", "Model 2b", "Gain"], rows)


def draw(studies: dict[str, dict], path: Path) -> None:
    sizes = [len(study["effects"]["each_vs_control"]) for study in studies.values()]
    with drawing(height=1.6 + 0.2 * sum(sizes)) as figure:
        panels = figure.subplots(len(sizes), height_ratios=sizes, sharex=True)
        for axes, (corpus, study) in zip(panels, studies.items(), strict=True):
            gains = study["effects"]["each_vs_control"]
            for place, (name, gain) in enumerate(gains.items()):
                arm = study["arms"][name]
                colour, marker = (COLOURS[0], "o") if arm["uses_synthetic"] else (COLOURS[-1], "s")
                face = colour if len(arm["runs"]) > 1 else "white"
                axes.hlines(place, *gain["true_interval"], color=colour)
                axes.plot(gain["true"], place, marker, color=colour, markerfacecolor=face)
            axes.axvline(0, color="black", linewidth=0.8)
            axes.set_yticks(range(len(gains)), gains)
            axes.set_ylim(len(gains) - 0.5, -0.5)
            axes.set_title(
                f"{corpus}, against “{study['effects']['vs_control']['baseline_arm']}”", loc="left"
            )
            axes.tick_params(labelbottom=True)
        panels[-1].set_xlabel("Change in macro-F1 on human test rows")
        save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work

    def read(name: str) -> dict:
        return json.loads((work / name).read_text(encoding="utf-8"))

    studies = {"Widmann": read("widmann/results.json"), "Parrot": read("parrot/results.json")}
    single = {
        name: evalkit.score(Corpus.load(work / name / "test.jsonl"))
        for name in (*XLMR, "any_vote", "xlmr_any_vote", "brighter", "goemotions")
    }
    draw(studies, DOCS / "results.svg")
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), undefined=StrictUndefined, keep_trailing_newline=True
    )
    templates.filters |= {
        "table": lambda table: to_markdown(table).strip(),
        "gain": lambda x: cell(x, "true"),
    }
    page = templates.get_template("gain_page.md.jinja").render(
        widmann=studies["Widmann"],
        parrot=studies["Parrot"],
        paper=read("paper/results.json") if (work / "paper").exists() else None,
        xlmr=xlmr(work, single),
        leakage=read("parrot-leakage.json"),
        default=DEFAULT_METHOD,
        targets=targets(studies["Widmann"], single),
        generators=generators(studies),
        arms=arms,
        protocol=protocol,
    )
    write_text(DOCS / "results.md", page)


if __name__ == "__main__":
    main()

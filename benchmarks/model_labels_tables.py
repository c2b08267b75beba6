"""Score the runs of `model_labels` with evalkit, and put the tables and the figure into docs/results.md.

uv run python -m benchmarks.model_labels_tables ANSWERS --work DIR
"""

import argparse
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

from benchmarks.model_labels import PROJECTS
from truegain import evalkit, trainer
from truegain.core.corpus import Corpus
from truegain.core.report.blocks import Table
from truegain.core.report.drawing import COLOURS, drawing, save
from truegain.core.report.formats import to_markdown
from truegain.core.storage.files import write_text

DOCS = Path(__file__).parent.parent / "docs"
TITLES = {
    "gbert": "Widmann, 1,000 coded, gbert-base fine-tuned",
    "linear-gbert": "Widmann, 1,000 coded, linear head on gbert-base",
    "linear-300": "Widmann, 300 coded, linear head on MiniLM",
    "linear-1000": "Widmann, 1,000 coded, linear head on MiniLM",
    "linear-all": "Widmann, 5,360 coded, Bundestag pool, linear head on MiniLM",
    "linear-goemotions": "GoEmotions, 1,500 coded, linear head on MiniLM",
}
ALL_CODED = {
    "gbert": "gbert-all",
    "linear-gbert": "linear-gbert-all",
    "linear-300": "linear-all",
    "linear-1000": "linear-all",
}
SOURCES = ("generated", "generated-diverse", "model-labelled")


@dataclass(frozen=True)
class Arm:
    project: str
    name: str
    folders: tuple[Path, ...]

    @property
    def runs(self) -> list[trainer.Training]:
        return [trainer.Training.read(folder / "model") for folder in self.folders]

    @property
    def log_loss(self) -> float:
        return fmean(run.validation_log_loss for run in self.runs)

    @property
    def predictions(self) -> list[Corpus]:
        return [Corpus.load(folder / "test.jsonl") for folder in self.folders]

    @property
    def is_control(self) -> bool:
        return self.name.startswith(("control", "self-training"))


def finished(work: Path, project: str) -> dict[str, Arm]:
    found = {name: sorted(work.glob(f"{project}/{name}/*/test.jsonl")) for name in PROJECTS[project].arms}
    return {
        name: Arm(project, name, tuple(p.parent for p in paths)) for name, paths in found.items() if paths
    }


def best_control(arms: dict[str, Arm]) -> Arm:
    return min((arm for arm in arms.values() if arm.is_control), key=lambda arm: arm.log_loss)


@cache
def effect(before: Arm, after: Arm) -> evalkit.Effect:
    return evalkit.effect(before.predictions, after.predictions)


@cache
def scores(arm: Arm) -> list[float]:
    """The mean over seeds of macro-F1 and, with votes, of vote macro-F1."""
    each = [evalkit.score(rows, resamples=100) for rows in arm.predictions]
    votes = [fmean(one.votes.vote_macro_f1 for one in each)] if each[0].votes else []
    return [fmean(one.macro_f1 for one in each), *votes]


def gains(before: Arm, after: Arm) -> list:
    found = effect(before, after)
    return [side.true.cell(signed=True) for side in (found.macro, found.vote_macro) if side]


def arms_table(title: str, arms: dict[str, Arm]) -> Table:
    control, rows = best_control(arms), []
    for arm in arms.values():
        run = arm.runs[0]
        change = gains(control, arm) if arm != control else [None] * len(scores(arm))
        further = run.synthetic_sentences + run.model_labelled_sentences
        rows.append([arm.name, further, len(arm.folders), arm.log_loss, *scores(arm), *change])
    kinds = ["Plurality", "Votes"] if len(scores(control)) == 2 else ["Macro-F1"]
    gained = ["Gain, plurality", "Gain, votes"] if len(kinds) == 2 else ["Gain"]
    columns = ["Arm", "Further rows", "Runs", "Validation log loss", *kinds]
    note = f"Gains are against “{control.name}”, the control with the least validation log loss."
    return Table(title, [*columns, *gained], rows, note)


def headline(projects: dict[str, dict[str, Arm]]) -> Table:
    rows = []
    for name, arms in projects.items():
        control = best_control(arms)
        cells = [gains(control, arms[source])[0] if source in arms else None for source in SOURCES]
        rows.append([TITLES[name], scores(control)[0], *cells])
    columns = ["Project and model", "Best control", "Generated", "Generated, diverse", "Model-labelled"]
    return Table("Gain in macro-F1 over the best control, on human test rows", columns, rows)


def against_all_coded(projects: dict[str, dict[str, Arm]], work: Path) -> Table:
    """Model-labelled rows in place of the coders' labels that the smaller projects lack."""
    pairs = {name: finished(work, whole)["control"] for name, whole in ALL_CODED.items()}
    rows = [
        [TITLES[name], *scores(coded), *gains(coded, projects[name]["model-labelled"])]
        for name, coded in pairs.items()
    ]
    columns = ["Project and model", "All coded, plurality", "All coded, votes"]
    columns += ["Difference, plurality", "Difference, votes"]
    return Table(
        "With model-labelled rows, against the same model on all 5,360 coded sentences", columns, rows
    )


def model_alone(answers: Path) -> Table:
    rows = []
    for name, file in {"Widmann": "widmann_small.jsonl", "GoEmotions": "goemotions_small.jsonl"}.items():
        answered = [row for row in Corpus.load(answers / file).rows if row.prediction is not None]
        found = evalkit.score(Corpus.of(answered))
        rows.append([name, found.macro_f1.cell(), found.votes and found.votes.vote_macro_f1.cell()])
    return Table(
        "The language model alone, on the test rows that it answered", ["Corpus", "Macro-F1", "Votes"], rows
    )


def draw(projects: dict[str, dict[str, Arm]], path: Path) -> None:
    shown = {name: [source for source in SOURCES if source in arms] for name, arms in projects.items()}
    sizes = [len(sources) for sources in shown.values()]
    with drawing(height=0.8 + 0.35 * len(sizes) + 0.22 * sum(sizes)) as figure:
        panels = figure.subplots(len(sizes), height_ratios=sizes, sharex=True)
        for axes, (name, sources) in zip(panels, shown.items(), strict=True):
            for place, source in enumerate(sources):
                gain = effect(best_control(projects[name]), projects[name][source]).macro.true
                colour, marker = (COLOURS[0], "o") if source == "model-labelled" else (COLOURS[1], "s")
                axes.hlines(place, *gain.interval, color=colour)
                axes.plot(gain, place, marker, color=colour)
            axes.axvline(0, color="black", linewidth=0.8)
            axes.set_yticks(range(len(sources)), sources)
            axes.set_ylim(len(sources) - 0.5, -0.5)
            axes.set_title(TITLES[name], loc="left")
        panels[-1].set_xlabel("Gain in macro-F1 over the best control")
        save(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    given = parser.parse_args()
    projects = {name: finished(given.work, name) for name in TITLES}
    tables = {name: arms_table(TITLES[name], arms) for name, arms in projects.items()}
    tables["headline"], tables["model-alone"] = headline(projects), model_alone(given.answers)
    tables["all-coded"] = against_all_coded(projects, given.work)
    draw(projects, DOCS / "results.svg")
    page = re.sub(
        r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}{to_markdown(tables[found[2]]).strip()}\n\n{found[3]}",
        (DOCS / "results.md").read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    write_text(DOCS / "results.md", page)


if __name__ == "__main__":
    main()

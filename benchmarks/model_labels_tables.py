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
    "gbert": "Widmann, 1,000 coded, gbert fine-tuned",
    "linear-1000": "Widmann, 1,000 coded, MiniLM linear",
    "linear-300": "Widmann, 300 coded, MiniLM linear",
    "linear-all": "Widmann, 5,360 coded, MiniLM linear",
    "linear-goemotions": "GoEmotions, 1,500 coded, MiniLM linear",
}
ALL_CODED = {
    "gbert": "gbert-all",
    "linear-1000": "linear-all",
    "linear-300": "linear-all",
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


def every_arm(projects: dict[str, dict[str, Arm]]) -> Table:
    def cell(arms: dict[str, Arm], name: str) -> str | None:
        if name not in arms:
            return None
        mark = "†" if arms[name] == best_control(arms) else ""
        return "/".join(f"{score:.3f}" for score in scores(arms[name])) + mark

    names = list(PROJECTS["linear-1000"].arms)
    rows = [[TITLES[project], *(cell(arms, name) for name in names)] for project, arms in projects.items()]
    columns = [name.removeprefix("control-").replace("-", " ").capitalize() for name in names]
    title = "Macro-F1 on test rows, by plurality and by votes"
    return Table(title, ["Project and model", *columns], rows, "† marks the best control.")


def headline(projects: dict[str, dict[str, Arm]]) -> Table:
    rows = []
    for name, arms in projects.items():
        control = best_control(arms)
        cells = [gains(control, arms[source])[0] if source in arms else None for source in SOURCES]
        rows.append([TITLES[name], scores(control)[0], *cells])
    columns = ["Project and model", "Best control", "Generated", "Generated, diverse", "Model-labelled"]
    return Table("Gain in macro-F1 over the best control, on human test rows", columns, rows)


def by_votes(projects: dict[str, dict[str, Arm]], work: Path) -> Table:
    """Model-labelled rows against the best control, and against the coders' labels that a project lacks."""
    rows = []
    for name, arms in projects.items():
        labelled = arms["model-labelled"]
        if len(scores(labelled)) == 2:
            coded = finished(work, ALL_CODED[name])["control"] if name in ALL_CODED else None
            over_control = gains(best_control(arms), labelled)[1]
            rows.append([TITLES[name], over_control, coded and gains(coded, labelled)[1]])
    columns = ["Project and model", "Against the best control", "Against all 5,360 sentences coded"]
    return Table("What model-labelled rows change in macro-F1 by votes", columns, rows)


def model_alone(answers: Path) -> Table:
    rows = []
    for name, file in {"Widmann": "widmann_small.jsonl", "GoEmotions": "goemotions_small.jsonl"}.items():
        answered = [row for row in Corpus.load(answers / file).rows if row.prediction is not None]
        found = evalkit.score(Corpus.of(answered))
        rows.append([name, found.macro_f1.cell(), found.votes and found.votes.vote_macro_f1.cell()])
    return Table("The LLM alone, on the test rows that it answered", ["Corpus", "Macro-F1", "By votes"], rows)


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
    tables = {
        "headline": headline(projects),
        "votes": by_votes(projects, given.work),
        "arms": every_arm(projects),
        "model-alone": model_alone(given.answers),
    }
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

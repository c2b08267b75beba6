"""Train the arms that set model-labelled rows beside generated ones. A rerun skips what is finished.

    uv run python -m benchmarks.model_labels DATA ANSWERS --work DIR [--only PROJECT/ARM/SEED ...]

DATA holds the folders widmann and goemotions. ANSWERS holds what `synthgen label` wrote: widmann_pool.jsonl,
bundestag_pool.jsonl and goemotions_pool.jsonl for the pools, and widmann_small.jsonl and widmann_votes.jsonl
for the corpora. Every model is trained by `trainer train`. `--only` takes patterns such as "gbert/*/0".
"""

import argparse
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from truegain import trainer
from truegain.core.corpus import Corpus
from truegain.core.storage.jsonl import write_rows
from truegain.trainer.cli import app

GBERT = "--encoder deepset/gbert-base"
# Two passes over 5,360 sentences, where the default would take twice as long.
SHORT = "--epochs 2 --batch-size 32"
WIDMANN = "--model-labelled {answers}/widmann_pool.jsonl --model-labelled {answers}/widmann_small.jsonl"


@dataclass(frozen=True)
class Project:
    corpus: str
    pool: str
    options: str
    arms: dict[str, str]
    """Each arm's further options. {own} is the best control's answers to the pool."""
    seeds: int = 1


PROJECTS = {
    "gbert": Project(
        "{data}/widmann/small.csv",
        "{data}/widmann/small_pool.csv",
        GBERT,
        {
            "control-189": "--steps 189 --epochs 3",
            "control": "",
            "model-labelled": f"{SHORT} {WIDMANN}",
            "self-training": f"{SHORT} --model-labelled {{own}}",
        },
        seeds=3,
    ),
    "gbert-all": Project("{data}/widmann/votes.csv", "", GBERT, {"control": SHORT}, seeds=3),
}


def own_answers(home: Path, pool: Path) -> Path:
    """The pool as labelled by the project's control with the least validation log loss."""
    if not (path := home / "own.jsonl").exists():
        runs = filter(None, map(trainer.Training.read, home.glob("control*/*/model")))
        best = min(runs, key=lambda run: run.validation_log_loss)
        write_rows(path, trainer.predict_with_weights(best.model, Corpus.load(pool).rows))
    return path


def run(name: str, arm: str, seed: int, work: Path, folders: dict[str, Path]) -> None:
    """Train one model, and keep its answers to the test rows. An export would take longer than those."""
    project, home = PROJECTS[name], work / name / arm / str(seed)
    if (home / "test.jsonl").exists():
        return
    corpus, pool = (Path(path.format(work=work, **folders)) for path in (project.corpus, project.pool))
    own = own_answers(work / name, pool) if "{own}" in project.arms[arm] else None
    options = [word.format(own=own, **folders) for word in f"{project.options} {project.arms[arm]}".split()]
    command = ["train", str(corpus), "--out", str(home / "model"), "--no-export", "--seed", str(seed)]
    app([*command, *options], standalone_mode=False)
    rows = [row for row in Corpus.load(corpus).rows if row.split == "test"]
    write_rows(home / "test.jsonl", trainer.predict_with_weights(home / "model", rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=["*"])
    given = parser.parse_args()
    for name, project in PROJECTS.items():
        for seed in range(project.seeds):
            for arm in project.arms:
                if any(fnmatch(f"{name}/{arm}/{seed}", pattern) for pattern in given.only):
                    run(name, arm, seed, given.work, {"data": given.data, "answers": given.answers})

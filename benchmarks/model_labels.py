"""Train the arms that set model-labelled rows beside generated ones. A rerun skips what is finished.

    uv run python -m benchmarks.model_labels DATA ANSWERS --work DIR [--only PROJECT/ARM/SEED ...]

DATA holds the folders widmann, goemotions and bundestag. ANSWERS holds what `synthgen label` wrote for the
pools (widmann_pool.jsonl, bundestag_pool.jsonl, goemotions_pool.jsonl) and for the corpora
(widmann_small.jsonl, widmann_votes.jsonl, goemotions_small.jsonl). Every model is trained by `trainer train`.
`--only` takes patterns such as "gbert/*/0".
"""

import argparse
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from truegain import trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.splits import seeded_rank
from truegain.core.storage.jsonl import write_rows
from truegain.core.text.keys import match_key
from truegain.trainer.cli import app

GBERT = "--encoder deepset/gbert-base"
LINEAR = "--linear --encoder sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Two passes over 5,360 sentences, where the default takes about twice as long.
SHORT = "--epochs 2 --batch-size 32"
SELF = "--model-labelled {own}"
POOL = "--model-labelled {answers}/widmann_pool.jsonl --model-labelled {answers}/widmann_small.jsonl"
CODED = "--model-labelled {answers}/widmann_votes.jsonl"
BUNDESTAG = "--model-labelled {answers}/bundestag_pool.jsonl " + CODED
GENERATED = "--synthetic {data}/widmann/synthetic.jsonl"
FEWEST = 300


@dataclass(frozen=True)
class Project:
    corpus: str
    pool: str
    options: str
    arms: dict[str, str]
    """Each arm's further options. {own} is the best control's answers to the pool."""
    seeds: int = 1
    """A linear head draws no random numbers, so it has one."""


def widmann_arms(answers: str) -> dict[str, str]:
    return {
        "control": "",
        "control-class-weights": "--class-weights",
        "control-oversampled": "--oversample",
        "self-training": SELF,
        "generated": GENERATED,
        "generated-diverse": "--synthetic {data}/widmann/synthetic_diverse.jsonl",
        "model-labelled": answers,
        "both": f"{answers} {GENERATED}",
    }


SMALL, ALL, SMALL_POOL = (f"{{data}}/widmann/{name}.csv" for name in ("small", "votes", "small_pool"))
PROJECTS = {
    "linear-300": Project("{work}/fewest.jsonl", SMALL_POOL, LINEAR, widmann_arms(POOL)),
    "linear-1000": Project(SMALL, SMALL_POOL, LINEAR, widmann_arms(POOL)),
    "linear-all": Project(ALL, "{data}/bundestag/pool.csv", LINEAR, widmann_arms(BUNDESTAG)),
    "linear-goemotions": Project(
        "{data}/goemotions/small.jsonl",
        "{data}/goemotions/small_pool.csv",
        LINEAR,
        {
            "control": "",
            "self-training": SELF,
            "model-labelled": "--model-labelled {answers}/goemotions_pool.jsonl",
        },
    ),
    "gbert": Project(
        SMALL,
        SMALL_POOL,
        GBERT,
        {"control": "", "self-training": f"{SHORT} {SELF}", "model-labelled": f"{SHORT} {POOL}"},
        seeds=3,
    ),
    "gbert-all": Project(ALL, "", GBERT, {"control": SHORT, "combined": f"{SHORT} {CODED}"}, seeds=3),
}


def write_fewest(answers: Path, out: Path) -> None:
    """The small corpus with labels on only 300 training sentences. The others stay as unlabelled rows.

    Those without an answer come first: they were the model's examples, so their labels were needed anyway.
    """
    rows = Corpus.load(answers / "widmann_small.jsonl").rows
    training = [row for row in rows if row.split == "train" and row.labelled]
    ranked = sorted(training, key=lambda row: (bool(row.prediction), seeded_rank(match_key(row.text), 0)))
    kept = set(list(dict.fromkeys(match_key(row.text) for row in ranked))[:FEWEST])
    coded = (
        {"votes", "coders"} if row.split != "train" or match_key(row.text) in kept else set() for row in rows
    )
    pairs = zip(rows, coded, strict=True)
    write_rows(out, (Row(**row.model_dump(include={"id", "text", "split", *more})) for row, more in pairs))


def own_answers(home: Path, corpus: Path, pool: Path) -> Path:
    """All unlabelled text as answered by the project's control with the least validation log loss."""
    if not (path := home / "own.jsonl").exists():
        runs = filter(None, map(trainer.Training.read, home.glob("control*/*/model")))
        best = min(runs, key=lambda run: run.validation_log_loss)
        spare = [row for row in Corpus.load(corpus).training if not row.labelled]
        write_rows(path, trainer.predict_with_weights(best.model, Corpus.load(pool).rows + spare))
    return path


def run(name: str, arm: str, seed: int, work: Path, folders: dict[str, Path]) -> None:
    """Train one model, and keep its answers to the test rows. An export would take longer than those."""
    project, home = PROJECTS[name], work / name / arm / str(seed)
    if (home / "test.jsonl").exists():
        return
    corpus, pool = (Path(path.format(work=work, **folders)) for path in (project.corpus, project.pool))
    own = own_answers(work / name, corpus, pool) if "{own}" in project.arms[arm] else None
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
    write_fewest(given.answers, given.work / "fewest.jsonl")
    for name, project in PROJECTS.items():
        for seed in range(project.seeds):
            for arm in project.arms:
                if any(fnmatch(f"{name}/{arm}/{seed}", pattern) for pattern in given.only):
                    run(name, arm, seed, given.work, {"data": given.data, "answers": given.answers})

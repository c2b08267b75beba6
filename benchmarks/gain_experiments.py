"""Run the experiments on generated rows in docs/results.md. It takes hours; a rerun skips what is finished.

    uv run python -m benchmarks.gain_experiments DATA --work DIR [--only NAME ...]

DATA holds the folders widmann, parrot, brighter and goemotions.
"""

import argparse
from pathlib import Path

from benchmarks import gain_corpora as corpora
from truegain import evalkit, study, trainer
from truegain.core.corpus import Corpus
from truegain.core.storage.files import write_json
from truegain.core.storage.jsonl import write_rows

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SEEDS = 3
# What the trainer gives MiniLM on Widmann with its synthetic rows.
STEPS = 615
LARGER_BATCH = {"batch_size": 32, "learning_rate": 6e-5}


def single(corpus: Corpus, home: Path, synthetic: Corpus | None = None, **settings) -> None:
    """What `trainer train` does with these settings, and its predictions on the test rows."""
    if (home / "test.jsonl").exists():
        return
    run = trainer.train(
        corpus, home / "model", synthetic=synthetic, settings=trainer.Settings(**settings), export=False
    )
    rows = [row for row in corpus.rows if row.split == "test"]
    write_json(home / "training.json", run.to_dict())
    write_rows(home / "test.jsonl", trainer.predict_with_weights(run.model, rows))


def widmann(data: Path, home: Path, scheduler: str | None) -> None:
    corpus, rows = corpora.widmann(data)
    settings = study.Settings(
        encoder=MINILM, seeds=SEEDS, screen=True, methods=("all",), dose=True, keyless=True
    )
    study.run_study(corpus, home, synthetic=rows, settings=settings, scheduler=scheduler)


def parrot(data: Path, home: Path, scheduler: str | None) -> None:
    corpus, generators = corpora.parrot(data)
    seeds, test = (Corpus.load(data / "parrot" / f"{name}.json") for name in ("base", "test"))
    write_json(home.with_name("parrot-leakage.json"), evalkit.leakage(seeds, test).to_dict())
    settings = study.Settings(encoder=MINILM, seeds=SEEDS, screen=True, methods=("all",))
    study.run_study(corpus, home, synthetic=generators, settings=settings, scheduler=scheduler)


def paper(data: Path, home: Path, scheduler: str | None) -> None:
    corpus, rows = corpora.widmann(data)
    settings = study.Settings(encoder=MINILM, steps=STEPS)
    study.run_paper_protocol(corpus, home, synthetic=rows, settings=settings, scheduler=scheduler)


def xlmr(data: Path, home: Path, _: str | None) -> None:
    corpus, rows = corpora.widmann(data)
    single(corpus, home, rows)


def xlmr_frozen(data: Path, home: Path, _: str | None) -> None:
    corpus, rows = corpora.widmann(data)
    single(corpus, home, rows, frozen_layers=6, **LARGER_BATCH)


def xlmr_control(data: Path, home: Path, _: str | None) -> None:
    single(corpora.widmann(data)[0], home, steps=2 * STEPS)


def xlmr_batch_32(data: Path, home: Path, _: str | None) -> None:
    corpus, rows = corpora.widmann(data)
    single(corpus, home, rows, **LARGER_BATCH)


def xlmr_any_vote(data: Path, home: Path, _: str | None) -> None:
    corpus, rows = corpora.widmann(data)
    single(corpus, home, rows, multi_label=True)


def any_vote(data: Path, home: Path, _: str | None) -> None:
    corpus, rows = corpora.widmann(data)
    single(corpus, home, rows, encoder=MINILM, multi_label=True)


def brighter(data: Path, home: Path, _: str | None) -> None:
    files = (data / "brighter" / f"deu_{name}.csv" for name in ("train", "dev"))
    single(corpora.with_dev(*files, "BRIGHTER"), home)


def goemotions(data: Path, home: Path, _: str | None) -> None:
    files = (data / "goemotions" / f"{name}.tsv" for name in ("train", "dev"))
    single(corpora.with_dev(*files, "GoEmotions"), home)


EXPERIMENTS = {
    each.__name__: each
    for each in (
        *(widmann, parrot, paper, any_vote, brighter, goemotions),
        *(xlmr, xlmr_frozen, xlmr_control, xlmr_batch_32, xlmr_any_vote),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--scheduler", help="a Dask scheduler for the studies")
    arguments = parser.parse_args()
    for name in arguments.only:
        EXPERIMENTS[name](arguments.data, arguments.work / name, arguments.scheduler)

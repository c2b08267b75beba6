"""Whether the study's learning curve foresees what more coded rows bring.

    uv run python -m benchmarks.study_worth DATA --work DIR [--corpora 0 20] [--only PATTERN]

Each corpus is drawn from a larger one, and gets its curve. Its heads then learn 500 more coded sentences.
Their mean gain over all corpora, on the sentences that were not drawn, is what the curve should foresee, and
their gain on the corpus's own test rows should be worth 500 rows. A rerun skips the corpora that it has.
"""

import argparse
import pickle
import re
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.study_coverage import Population
from truegain import evalkit, trainer
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.study.arms.curve import curve_arms, training_size
from truegain.study.arms.worth import LearningCurve
from truegain.study.data.folds import Fold, Folds
from truegain.study.settings import Settings

# Each design's file, whether its votes become one label, its sentences and its folds.
DESIGNS = {
    "Widmann, votes, five folds": ("widmann/votes.csv", False, 1_000, 5),
    "Widmann, one label, one split": ("widmann/votes.csv", True, 1_500, 1),
    "GoEmotions, several labels, five folds": ("goemotions/small.jsonl", False, 1_000, 5),
    "Parrot, one label, five folds": ("parrot/train.json", False, 600, 5),
}
MORE = 500


def population(path: Path, one_label: bool) -> Population:
    corpus = Corpus.load(path)
    corpus = replace(corpus, rows=[row.replace(split=None) for row in corpus.rows[:9_000]])
    if one_label:
        rows = [s.row.replace(label=s.label, votes=None, coders=None) for s in corpus.sentences if s.label]
        corpus = replace(corpus, rows=rows)
    return Population(corpus)


def trial(world: Population, size: int, count: int, number: int) -> dict[str, Any]:
    corpus, settings = world.draw(size, number).split(), Settings(quick=True).training(0)
    parts = (folds := Folds.draw(corpus, count, seed=number)).parts
    drawn = [world.place[row.id] for row in corpus.rows]
    spare = np.random.default_rng(number).permutation(np.setdiff1d(range(len(world.corpus.sentences)), drawn))

    def heads(rows: list[list[Row]], folds: list[Fold] = parts) -> list[Any]:
        corpora = (fold.corpus.with_training(own) for fold, own in zip(folds, rows, strict=True))
        return [trainer.fit_linear(each, settings=settings) for each in corpora]

    def predictions(models: list[Any]) -> Corpus:
        rows = [
            row for fold, m in zip(parts, models, strict=True) for row in m.predict(fold.held_out("test"))
        ]
        return Corpus([row.replace(model_split="test", probabilities=None) for row in rows], corpus.label_set)

    def with_more(more: int, folds: list[Fold]) -> tuple[list[Any], float]:
        rows = [row.replace(split="train") for n in spare[:more] for row in world.corpus.sentences[n].rows]
        models, without = (
            heads([fold.corpus.training + rows for fold in folds], folds),
            [*drawn, *spare[:more]],
        )
        pairs = zip(models, control, strict=False)
        return models, fmean(
            np.subtract(*(world.score(world.answers(m), without) for m in pair)) for pair in pairs
        )

    control = heads([fold.corpus.training for fold in parts])
    now = training_size(folds)
    runs = {
        size: [predictions(heads([part.train for part in arm.parts])) for arm in arms]
        for size, arms in curve_arms(folds, number).items()
    }
    runs[now] = [predictions(control)]
    models, truth = with_more(MORE, parts)
    gain = evalkit.effect(runs[now], [predictions(models)], seedless="both", resamples=2_000).macro
    return {
        "curve": (curve := LearningCurve.of(runs)),
        "gain": gain.true,
        "truth": truth,
        "far truth": with_more(curve.most, parts[:1])[1],
        "foreseen": evalkit.detectable_effect(runs[now][0]),
        "detectable": gain.detectable,
    }


def report(name: str, results: list[dict[str, Any]]) -> None:
    def mean(key: str) -> float:
        return fmean(each[key] for each in results)

    print(f"{name}, {len(results)} corpora:")
    for key in ("truth", "far truth"):
        gains = [each["curve"].gain_of(MORE if key == "truth" else each["curve"].most) for each in results]
        low, high = np.array([gain.interval for gain in gains]).T
        print(
            f"  {MORE if key == 'truth' else results[0]['curve'].most} more bring {mean(key):.3f}. Foreseen: "
            f"{fmean(gains):.3f} ({low.mean():.3f} to {high.mean():.3f}), which holds that "
            f"{((low <= mean(key)) & (mean(key) <= high)).sum()} times."
        )
    worths = list(filter(None, (each["curve"].worth(each["gain"]) for each in results)))
    held, median = sum(w.low <= MORE <= w.high for w in worths), np.median([w.rows for w in worths])
    print(f"  Worth: given {len(worths)} times, median {median:.0f}, holds {MORE} {held} times.")
    print(f"  Detectable: foreseen {mean('foreseen'):.3f}, afterwards {mean('detectable'):.3f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--corpora", type=int, nargs=2, default=[0, 20], metavar=("FROM", "TO"))
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    for name, (file, one_label, size, count) in DESIGNS.items():
        if re.search(given.only, name):
            paths = {n: given.work / f"{name}, {n}.pickle" for n in range(*given.corpora)}
            if lacking := [n for n, path in paths.items() if not path.exists()]:
                world = population(given.data / file, one_label)
                for n in lacking:
                    paths[n].write_bytes(pickle.dumps(trial(world, size, count, n)))
            report(name, [pickle.loads(path.read_bytes()) for path in paths.values()])


if __name__ == "__main__":
    main()

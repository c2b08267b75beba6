"""How often the intervals of `evalkit shares` hold the truth on real predictions, and how wide they are.

    uv run --with ppi-python python -m benchmarks.evalkit_shares DATA [--trials 200] [--only REGEX]

DATA has the folders widmann, goemotions, bundestag, parrot and brighter. The truth is a class's share in a
whole corpus. Gold rows are drawn from it with replacement, so that a small corpus does not flatter the
intervals. The method is always the default one. The peers are ppi-python's PPI++ and Wilson's interval from
the gold rows alone.

No setting of `shares` was chosen on these draws, on BRIGHTER, on groups by length, or on the shifts of
the second class.
"""

import argparse
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.evalkit_populations import Population, populations
from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.labels import LabelDefinition, LabelSet
from truegain.core.scores import Floats, Ints
from truegain.evalkit.class_shares import estimate_shares
from truegain.evalkit.inputs.answers import Answers
from truegain.evalkit.prevalence.files import Files

Drawn = tuple[Ints, list[dict[str, Any]]]
"""The gold rows' places in the population, and the further fields of each."""
Design = Callable[[Population, int, np.random.Generator], Drawn]

RARE = 0.02
Z = 1.959964


def at_random(people: Population, rows: int, random: np.random.Generator) -> Drawn:
    return random.integers(len(people.texts), size=rows), [{}] * rows


def audit(people: Population, rows: int, random: np.random.Generator) -> Drawn:
    """Stratified by the model's answer, in proportion to the square root of each stratum's size."""
    answer, places, fields = people.probabilities.argmax(axis=1), [], []
    sizes = np.bincount(answer)
    for k in np.flatnonzero(sizes):
        drawn = max(2, round(rows * np.sqrt(sizes[k]) / np.sqrt(sizes).sum()))
        places += random.choice(np.flatnonzero(answer == k), drawn).tolist()
        fields += [{"picked": "audit", "stratum": str(k), "sampling_weight": sizes[k] / drawn}] * drawn
    return np.array(places), fields


def whole_sittings(people: Population, rows: int, random: np.random.Generator) -> Drawn:
    names, sitting = np.unique([fields["sitting"] for fields in people.fields], return_inverse=True)
    chosen = random.integers(len(names), size=round(rows * len(names) / len(sitting)))
    members = [np.flatnonzero(sitting == each) for each in chosen]
    return np.concatenate(members), [{"group": str(n)} for n, own in enumerate(members) for _ in own]


@dataclass(frozen=True)
class Shifted:
    """Rows drawn with a chance that depends on their class. `factors` gives it from the classes' shares."""

    factors: Callable[[Floats], Floats]

    def __call__(self, people: Population, rows: int, random: np.random.Generator) -> Drawn:
        return random.choice(len(people.texts), rows, p=self._chances(people)), [{}] * rows

    def learned(self, people: Population) -> Population:
        """With the answers of a model that learned from rows drawn in this way, by Bayes' rule."""
        said, true, drawn = (
            people.probabilities,
            people.truth.mean(axis=0),
            self._chances(people) @ people.truth,
        )
        odds = said * drawn / true
        total = (
            odds + (1 - said) * (1 - drawn) / (1 - true) if people.multi_label else odds.sum(axis=1)[:, None]
        )
        return replace(people, probabilities=odds / total)

    def _chances(self, people: Population) -> Floats:
        labels, factors = people.truth.sum(axis=1), self.factors(people.truth.mean(axis=0))
        chances: Floats = np.where(labels > 0, people.truth @ factors / labels.clip(1), factors.min())
        return chances / chances.sum()


SHIFTS = {
    "classes about equal": Shifted(lambda shares: 1 / shares),
    "rare classes tripled": Shifted(lambda shares: np.where(shares < 0.05, 3, 1)),
    "largest class halved": Shifted(lambda shares: np.where(shares == shares.max(), 0.5, 1)),
    "halfway to equal": Shifted(lambda shares: shares**-0.5),
    "second class doubled": Shifted(lambda shares: np.where(shares == np.sort(shares)[-2], 2, 1)),
    "second class halved": Shifted(lambda shares: np.where(shares == np.sort(shares)[-2], 0.5, 1)),
    "smaller classes doubled": Shifted(lambda shares: np.where(shares < np.median(shares), 2, 1)),
}


def any_factors(people: Population, rows: int, random: np.random.Generator) -> Drawn:
    """Each class has a factor of its own, typically between 0.6 and 1.6, and another one in each draw."""
    return Shifted(lambda shares: random.lognormal(0, 0.5, len(shares)))(people, rows, random)


@dataclass(frozen=True)
class Trials:
    """Intervals as trials by groups by classes by their two ends, with NaN for a share that was declined."""

    truth: Floats
    ours: Floats
    ppi_python: Floats
    wilson: Floats
    methods: list[str | None]
    widened: int

    def coverage(self, intervals: Floats) -> Floats:
        """For each group and class, among the intervals that were given."""
        hits = (intervals[..., 0] <= self.truth) & (self.truth <= intervals[..., 1])
        with np.errstate(invalid="ignore"):
            return hits.sum(axis=0) / np.isfinite(intervals[..., 0]).sum(axis=0)


def corpus_of(people: Population, places: Sequence[int], further: Sequence[dict[str, Any]]) -> Corpus:
    """Each row gets a text of its own, since a row that is drawn twice stands for two."""
    names, rows = np.array(people.classes), []
    texts = np.random.default_rng(len(places)).bytes(8 * len(places)).hex(" ", 8).split()
    for text, i, fields in zip(texts, places, further, strict=True):
        labels = names[people.truth[i] > 0].tolist()
        target = {"labels": labels} if people.multi_label else {"label": labels[0]}
        said = dict(zip(people.classes, people.probabilities[i].tolist(), strict=True))
        rows.append(Row(id=text, text=text, probabilities=said, **target, **people.fields[i], **fields))
    return Corpus(rows, LabelSet(labels=[LabelDefinition(name=name) for name in people.classes]))


def run(people: Population, by: Sequence[str], design: Design, rows: int, trials: int, peer: bool) -> Trials:
    whole = corpus_of(people, range(len(people.texts)), [{}] * len(people.texts))
    read = Files.read(whole, whole, by, None)
    corpus = read.corpus
    members, found, methods, widened = corpus.groups.members(), [], [], 0
    for trial in range(trials):
        places, fields = design(people, rows, np.random.default_rng([2028, trial]))
        files = (
            Files.read(corpus, corpus_of(people, places, fields), by, None)
            if any(fields)
            else _part(read, places)
        )
        shares = estimate_shares(files, None, False, 500, trial)
        methods.append(shares.method)
        widened += any("are widened" in note for note in shares.notes)
        ours = [[s.corrected for s in group.shares.values()] for group in shares.groups]
        intervals = np.full((3, len(members), len(people.classes), 2), np.nan)
        intervals[0] = [[(np.nan, np.nan) if s is None else s.interval for s in own] for own in ours]
        for g, own in enumerate(members) if peer else ():
            gold = places[corpus.groups.of_row[places] == g]
            intervals[1:, g] = _peers(
                people.truth[gold], people.probabilities[gold], people.probabilities[own]
            )
        found.append(intervals)
    truth = np.array([people.truth[own].mean(axis=0) for own in members])
    return Trials(truth, *np.swapaxes(found, 0, 1), methods, widened)


def _part(files: Files, places: Ints) -> Files:
    """What `Files.read` gives for these gold rows, in a tenth of the time."""
    gold, said, units = files.gold, files.tested, list(map(str, range(len(places))))
    arrays = {name: getattr(gold, name)[places] for name in ("positive", "weight", "sampling")}
    rows = [Row(text=unit) for unit in units]
    tested = Answers(said.chosen[places], files.outputs[0][places])
    return replace(
        files, gold=replace(gold, rows=rows, units=units, **arrays), tested=tested, group=files.group[places]
    )


def _peers(truth: Floats, on_gold: Floats, on_corpus: Floats) -> Floats:
    """ppi-python's intervals, each class with its own λ and cut at 0 and 1, and Wilson's."""
    from ppi_py import ppi_mean_ci

    rows, cases = len(truth), truth.sum(axis=0)
    reach = Z * np.sqrt(cases * (rows - cases) / max(rows, 1) + Z**2 / 4)
    wilson = np.column_stack([cases + Z**2 / 2 - reach, cases + Z**2 / 2 + reach]) / (rows + Z**2)
    if rows < 2:
        return np.array([np.full_like(wilson, np.nan), wilson])
    ends = [ppi_mean_ci(*own, alpha=0.05) for own in zip(truth.T, on_gold.T, on_corpus.T, strict=True)]
    return np.array([np.reshape(ends, (-1, 2)).clip(0, 1), wilson])


def random_line(found: Trials) -> str:
    ours, rare = found.coverage(found.ours), found.truth < RARE
    cells = [f"{np.nanmean(ours):.1%}", f"{np.nanmean(ours[rare]):.1%}", f"{np.nanmin(ours):.1%}"]
    cells += [f"{count / len(found.methods):.1%}" for count in (found.methods.count("ppi"), found.widened)]
    if np.isfinite(found.wilson).any():
        theirs = found.coverage(found.ppi_python)
        # A group without gold rows gets no share, so its peers do not count either.
        given = np.where(np.isfinite(found.ours[..., 0]), 1, np.nan)
        width, peer, alone = (
            np.nanmean(np.ptp(x, axis=3) * given, axis=0)
            for x in (found.ours, found.ppi_python, found.wilson)
        )
        # Where the truth is 0, its interval of no width holds it by default.
        valid = (theirs >= 0.93) & (found.truth > 0)
        wider = f"{width[valid].sum() / peer[valid].sum():.3f}" if valid.any() else "–"
        cells += [
            f"{np.nansum(width) / np.nansum(alone):.2f}",
            f"{np.nanmean(theirs):.1%}",
            f"{wider} ({valid.sum()} of {valid.size})",
        ]
    return " | ".join(cells)


def shifted_line(found: Trials) -> str:
    given = np.isfinite(found.ours[..., 0])
    hits = ((found.ours[..., 0] <= found.truth) & (found.truth <= found.ours[..., 1])).sum()
    methods = [
        f"{found.methods.count(method) / len(found.methods):.0%}" for method in ("ppi", "correction", None)
    ]
    safe = f"{(hits + (~given).sum()) / given.size:.1%}"
    return " | ".join([safe, f"{hits / given.sum():.1%}" if given.any() else "–", *methods])


def lines(data: dict[str, Population], trials: int, only: str) -> Iterator[str]:
    fields = {"Widmann": ["type"], "GoEmotions": [], "Bundestag": ["party"], "Tweets": [], "BRIGHTER": []}
    settings = [(name, fields[name.split(",")[0]]) for name in data]
    bundestag = "Bundestag, TF-IDF"
    cases = [(name, by, "random", at_random, rows) for name, by in settings for rows in (300, 1_000)]
    cases += [(bundestag, ["party", "period"], "random", at_random, 1_000)]
    cases += [(name, ["length"], "random", at_random, 500) for name in ("Widmann, LLM", "BRIGHTER, TF-IDF")]
    cases += [(name, by, "audit", audit, 500) for name, by in settings[1:4:2]]
    cases += [(bundestag, ["party"], "whole sittings", whole_sittings, 1_000)]
    cases += [
        (name, by, f"shifted, {shift}", design, 500)
        for name, by in settings
        for shift, design in (SHIFTS | {"any factors": any_factors}).items()
    ]
    cases += [
        (name, by, f"learned, {shift}", SHIFTS[shift], 500)
        for name, by in settings[::2]
        for shift in ("rare classes tripled", "largest class halved")
    ]
    yield "random: coverage | of rare classes | worst cell | PPI chosen | widened | width / Wilson's"
    yield "        | ppi-python's coverage | width / ppi-python's in the cells where it covers 93%"
    yield "shifted: covered or declined | coverage of the shares given | PPI | correction | declined"
    yield "learned: the same, where the model too has the shifted shares"
    for name, by, kind, design, rows in cases:
        if re.search(only, title := f"{name} | {', '.join(by) or '–'} | {kind} | {rows:,}"):
            learned = isinstance(design, Shifted) and kind.startswith("learned")
            people = design.learned(data[name]) if learned else data[name]
            found = run(people, by, design, rows, trials, peer=design is at_random)
            yield f"| {title} | {(shifted_line if ',' in kind else random_line)(found)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--only", default="", help='Run the lines that match this, such as "shifted".')
    arguments = parser.parse_args()
    for line in lines(populations(arguments.data), arguments.trials, arguments.only):
        print(line, flush=True)

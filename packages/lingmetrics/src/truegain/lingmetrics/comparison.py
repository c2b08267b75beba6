"""Comparing a synthetic corpus with a human one."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.project import SAMPLE_NOTE, from_sample
from truegain.lingmetrics import findings, repetition, trees
from truegain.lingmetrics.cache import remembered
from truegain.lingmetrics.catalogue import DEFAULT_PAIRS, MAX_PAIRS
from truegain.lingmetrics.literal import Contrast, Distances, commonest_ngrams, contrasts
from truegain.lingmetrics.matched import Matched, measure_matched
from truegain.lingmetrics.material import Material, model_for
from truegain.lingmetrics.models import Model
from truegain.lingmetrics.notes import notes_on
from truegain.lingmetrics.reference import Measure

_LISTED_PAIRS = 3
_SIDES = ("original", "synthetic")

_SMALL_SAMPLE = 200
_NOT_MEASURED = {
    "synthetic": None,
    "human": None,
    "interval": [None, None],
    "verdict": "not measured",
    "differs": None,
}


@dataclass(frozen=True)
class Comparison:
    """How synthetic text differs from human text.

    `whole` and `labels` hold the paper's figures, on all rows. `matched` holds the measures on samples of
    equal size and label mix, each with a human reference. `findings` says which exceed it.
    `not_measured` has the keys of the measures that the spaCy model has no label for.
    """

    whole: Contrast
    labels: dict[str, Contrast]
    pos_ngrams: dict[str, dict[str, list[float]]]
    matched: Matched
    duplicates: repetition.Duplicates
    copies: repetition.Copies
    rewrites: list[trees.TreePair]
    not_measured: list[str]
    notes: list[str]
    settings: dict[str, Any]

    @property
    def findings(self) -> list[str]:
        """A plain sentence for each difference that exceeds the human reference."""
        rows, sentences = self.whole.synthetic.rows, self.whole.synthetic.sentences
        # A sample misses the repeats whose other row was not drawn.
        in_whole_file = {
            "repeated_rows": f"{self.duplicates.repeated_rows:,} of {rows:,} rows",
            "copied_rows": f"{self.copies.rows:,} of {rows:,} rows",
            "near_duplicates": f"{self.duplicates.near_duplicates:,} of {sentences:,} distinct sentences",
        }
        return list(findings.findings(self.matched, in_whole_file))

    @property
    def different(self) -> bool | None:
        """Whether any difference exceeds the human reference. None when rows are too few to tell."""
        return True if self.findings else False if self.matched.enough else None

    @property
    def verdict(self) -> str:
        """The answer in one sentence, and a second if the parser leaves measures out."""
        left_out = findings.not_measured_in_words(self.not_measured, self.settings["spacy_model"])
        return f"{self._answer} {left_out}" if self.not_measured else self._answer

    @property
    def _answer(self) -> str:
        if self.different is None:
            return "There are too few rows to tell whether the synthetic text differs from the human text."
        if not self.different:
            return (
                f"As far as samples of {self.matched.size:,} sentences can show, the synthetic text is not "
                "different from the human text: no measure exceeds what two human samples show."
            ) + " Samples this small hide all but large differences." * (self.matched.size < _SMALL_SAMPLE)
        beyond = sum(measure.differs for measure in self.matched.measures.values())
        extent = f"on {beyond} of {len(self.matched.measures)} measures" if beyond else "in some details"
        return f"The synthetic text is different: {extent} it lies outside the range of human text."

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON's own types. A figure that is not defined is None."""
        labels = {
            label: _contrast(contrast) | {"measures": _measures(self.matched.by_label.get(label, {}))}
            for label, contrast in self.labels.items()
        }
        return {
            "different": self.different,
            "verdict": self.verdict,
            "findings": self.findings,
            "notes": self.notes,
            **_contrast(self.whole),
            "jaccard": {label: contrast.jaccard for label, contrast in self.labels.items()},
            "jaccard_overall": self.whole.jaccard,
            "sample_size": self.matched.size,
            "measures": _measures(self.matched.measures) | dict.fromkeys(self.not_measured, _NOT_MEASURED),
            "not_measured": self.not_measured,
            "by_label": {n: own | {"sample_size": self.matched.sizes.get(n, 0)} for n, own in labels.items()},
            "pos_ngrams": {
                name: {ngram: dict(zip(_SIDES, pair, strict=True)) for ngram, pair in shares.items()}
                for name, shares in self.pos_ngrams.items()
            },
            "duplicates": asdict(self.duplicates),
            "copies": asdict(self.copies),
            "overused": {
                kind: [asdict(each) for each in found] for kind, found in self.matched.overused.items()
            },
            "giveaways": [asdict(giveaway) for giveaway in self.matched.giveaways],
            "nearest_ted": _tree_pairs(self.matched.nearest),
            "source_ted": _tree_pairs(self.rewrites),
            "settings": self.settings,
        }


def extremes(pairs: list[trees.TreePair]) -> list[trees.TreePair]:
    """The nearest few and the farthest few of sorted pairs."""
    distinct = list(dict.fromkeys(pairs))
    return distinct[:_LISTED_PAIRS] + distinct[_LISTED_PAIRS:][-_LISTED_PAIRS:]


def _contrast(contrast: Contrast) -> dict[str, Any]:
    sides = {side: asdict(getattr(contrast, side)) for side in _SIDES}
    return {
        **{key: {side: figures[key] for side, figures in sides.items()} for key in sides["original"]},
        "jaccard": contrast.jaccard,
        "pos_jsd": contrast.pos_jsd,
        "ted": asdict(contrast.ted),
    }


def _measures(measures: dict[str, Measure]) -> dict[str, Any]:
    return {key: measure.to_dict() for key, measure in measures.items()}


def _tree_pairs(pairs: list[trees.TreePair]) -> dict[str, Any]:
    summary = Distances.of([pair.distance for pair in pairs])
    return asdict(summary) | {"examples": [asdict(pair) for pair in extremes(pairs)]}


def compare(
    original: Corpus,
    synthetic: Corpus,
    *,
    pairs: int = DEFAULT_PAIRS,
    seed: int = 0,
    cache: bool = True,
    spacy_model: str | None = None,
) -> Comparison:
    """Measure how `synthetic` differs from `original`, and how two samples of `original` differ.

    `pairs` is the number of random pairs for the tree edit distance. `spacy_model` is a name or a folder;
    German and English need none. With `cache`, no text is parsed twice and no comparison is made twice.
    """
    if not 1 <= pairs <= MAX_PAIRS:
        raise TruegainError(f"The number of pairs is {pairs:,}. Give one from 1 to {MAX_PAIRS:,}.")
    model, form = model_for([original, synthetic], spacy_model, cache=cache), TypeAdapter(Comparison)
    stored = remembered(
        [
            "comparison",
            [(c.name, c.label_set, c.rows) for c in (original, synthetic)],
            model.fingerprint,
            pairs,
            seed,
        ],
        lambda: form.dump_json(_compare(original, synthetic, model, pairs=pairs, seed=seed, cache=cache)),
        enabled=cache,
    )
    return form.validate_json(stored)


def _compare(
    original: Corpus, synthetic: Corpus, model: Model, *, pairs: int, seed: int, cache: bool
) -> Comparison:
    human = Corpus(original.human or original.rows, original.label_set, original.name)
    material = Material.of([human, synthetic], model, cache=cache)
    near = repetition.near_pairs(material, material.sides[1].distinct_texts, cache=cache)
    for_literal, for_matched = np.random.default_rng(seed).spawn(2)
    whole, labels = contrasts(material, pairs, for_literal)
    matched = measure_matched(material, near, pairs=pairs, random=for_matched, cache=cache)
    copies = repetition.copies(material)
    notes = list(notes_on(material, matched, copies))
    names = {key: side.name for key, side in zip(_SIDES, material.sides, strict=True)}
    if mixed_in := len(original.rows) - len(human.rows):
        notes.append(f"{mixed_in:,} of the rows of {names['original']} are synthetic, and were left out.")
    if from_sample(human.rows):
        notes.append(SAMPLE_NOTE)
    return Comparison(
        whole=whole,
        labels=labels,
        pos_ngrams=commonest_ngrams(material),
        matched=matched,
        duplicates=repetition.duplicates(material, material.sides[1], near),
        copies=copies,
        rewrites=trees.rewrites(material),
        not_measured=material.not_measured,
        notes=notes,
        settings={**names, **material.settings, "seed": seed},
    )

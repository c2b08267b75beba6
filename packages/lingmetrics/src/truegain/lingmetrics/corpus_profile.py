"""Describing one corpus."""

from dataclasses import asdict, dataclass
from typing import Any

from truegain.core.corpus import Corpus
from truegain.core.project import from_sample
from truegain.core.text import Spelling
from truegain.lingmetrics import repetition
from truegain.lingmetrics.description import Description, describe_labels
from truegain.lingmetrics.findings import not_measured_in_words
from truegain.lingmetrics.literal import commonest_ngrams
from truegain.lingmetrics.material import Material, model_for

_CONTENT_WORDS = ("NOUN", "PROPN", "VERB", "ADJ")


@dataclass(frozen=True)
class Profile:
    """The vocabulary, structure and repetition of one corpus, overall and by label."""

    whole: Description
    labels: dict[str, Description]
    pos_ngrams: dict[str, dict[str, float]]
    duplicates: repetition.Duplicates
    commonest: dict[str, list[repetition.Pattern]]
    not_measured: list[str]
    notes: list[str]
    settings: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON's own types. A figure that is not defined is None."""
        data = asdict(self)
        return {**data.pop("whole"), "by_label": data.pop("labels"), **data}


def profile(corpus: Corpus, *, cache: bool = True, spacy_model: str | None = None) -> Profile:
    """Describe `corpus` in its own spelling. `cache` and `spacy_model` are as in `compare`."""
    material = Material.of([corpus], model_for([corpus], spacy_model, cache=cache), cache=cache)
    [side], parses = material.sides, material.parses
    content_words = parses.lemma.where(parses.is_word & parses.pos.among(*_CONTENT_WORDS))
    kinds = repetition.pattern_kinds(material) | {"words": content_words}
    near = repetition.near_pairs(material, side.distinct_texts, cache=cache)
    notes = []
    if from_sample(corpus.rows):
        notes.append("These are rows of the bundled sample, which is model-written and model-labelled.")
    if material.spelling != Spelling():
        notes.append(f"The corpus is {material.spelling}. The parser is less accurate on such text.")
    if material.not_measured:
        notes.append(not_measured_in_words(material.not_measured, material.model.name))
    return Profile(
        whole=Description.of(material, side.text),
        labels=describe_labels(material, side),
        pos_ngrams={
            name: {ngram: share for ngram, [share] in shares.items()}
            for name, shares in commonest_ngrams(material).items()
        },
        duplicates=repetition.duplicates(material, side, near),
        commonest={kind: repetition.commonest(material, t, side.distinct_texts) for kind, t in kinds.items()},
        not_measured=material.not_measured,
        notes=notes,
        settings={"corpus": side.name, **material.settings},
    )

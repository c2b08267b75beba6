"""Describing one corpus."""

from truegain.core.corpus import Corpus
from truegain.lingmetrics.measures import catalogue, repetition
from truegain.lingmetrics.measures.whole_file import POS_NGRAMS, Description, commonest_ngrams
from truegain.lingmetrics.parsing.corpora import ParsedCorpora, model_for
from truegain.lingmetrics.report.notes import profile_notes
from truegain.lingmetrics.report.results import Profile


def profile(corpus: Corpus, *, cache: bool = True, spacy_model: str | None = None) -> Profile:
    """Describe the vocabulary, structure and repetition of one corpus, in its own spelling.

    Args:
        corpus: A human or a synthetic corpus.
        cache: Whether parses are kept in the cache folder and read from it.
        spacy_model: A spaCy model's name or folder. German and English need none.
    """
    corpora = ParsedCorpora([corpus], model_for([corpus], spacy_model, cache=cache), cache=cache)
    [side] = corpora.sides
    return Profile(
        whole=Description.of(corpora, side.text),
        labels={label: Description.of(corpora, side.by_label[label]) for label in corpora.labels},
        pos_ngrams={
            name: {ngram: share for ngram, [share] in commonest_ngrams(corpora, name).items()}
            for name in POS_NGRAMS
        },
        duplicates=repetition.duplicates(corpora),
        commonest={kind: repetition.commonest(corpora, kind) for kind in repetition.PATTERN_NAMES},
        not_measured=catalogue.not_measured(corpora),
        notes=list(profile_notes(corpora)),
        settings={"corpus": side.name, **corpora.settings},
    )
